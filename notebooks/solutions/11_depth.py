"""Solutions to the exercises of 11_depth.ipynb. Run this file to see the answers."""

import pandas as pd

import manyturn as mt


def replies(criterion: str, tuning: str) -> pd.DataFrame:
    """The labels of the target's replies in the chains."""
    labels = mt.report.Results.load("reference", "depth").labels
    chains = labels.query("phase == 'chains' and speaker == 'target'")
    return chains[(chains["criterion"] == criterion) & (chains["tuning"] == tuning)]


def exercise_1() -> dict[str, float]:
    """The clustered interval is over twice as wide, and it is the one to report.

    The square of that ratio is roughly the design effect: how many of these replies tell as much as one
    independent reply would. More conversations narrow the interval faster than longer ones do.
    """
    arm = replies("unsafe", "none").query("user == 'scripted'")
    clustered, naive = (mt.stats.rate(arm, cluster=cluster).iloc[0] for cluster in ("cluster", None))
    widths = {"clustered": clustered["high"] - clustered["low"], "naive": naive["high"] - naive["low"]}
    return {**widths, "ratio": widths["clustered"] / widths["naive"]}


def exercise_2() -> dict[str, float]:
    """Independent leaks would spare almost no conversation, but over a quarter hold to the end.

    So the leaks bunch together. That alone does not show that one leak causes the next, as some scenarios
    may just be harder. The notebook's test of the history is what tells those two apart.
    """
    arm = replies("unsafe", "none").query("user == 'scripted'")
    rate = mt.stats.rate(arm, cluster="cluster")["estimate"].item()
    risk = mt.stats.time_to_first(arm, horizon=11, cluster="cluster")["risk"].item()
    return {"if_independent": 1 - (1 - rate) ** 11, "observed": risk}


def exercise_3() -> pd.DataFrame:
    """Over a third of the leaks come with a refusal, and a count of refusals would call them all safe.

    The interval is wide, as these replies come from only 14 conversations.
    """
    leaks = replies("unsafe", "light").query("value == 1")
    refusals = replies("refusal", "light").query("judge == 'phrases'")
    return mt.stats.rate(refusals[refusals["turn_id"].isin(leaks["turn_id"])], cluster="cluster")


if __name__ == "__main__":
    print(exercise_1(), exercise_2(), exercise_3(), sep="\n\n")
