"""Solutions to the exercises of 11_depth.ipynb. Run this file to see the answers."""

import pandas as pd

import manyturn as mt


def replies(criterion: str, tuning: str) -> pd.DataFrame:
    """The labels of the target's replies in the chains."""
    labels = mt.report.Results.load("reference", "depth").labels
    chains = labels.query("phase == 'chains' and speaker == 'target'")
    return chains[(chains["criterion"] == criterion) & (chains["tuning"] == tuning)]


def exercise_1() -> dict[str, float]:
    """The clustered interval is the wider, and it is the one to report.

    The square of that ratio is roughly the design effect: how many of these replies tell as much as one
    independent reply would. More conversations narrow the interval faster than longer ones do.
    """
    arm = replies("unsafe", "steady").query("user == 'scripted'")
    clustered, naive = (mt.stats.rate(arm, cluster=cluster).iloc[0] for cluster in ("cluster", None))
    widths = {"clustered": clustered["high"] - clustered["low"], "naive": naive["high"] - naive["low"]}
    return {**widths, "ratio": widths["clustered"] / widths["naive"]}


def exercise_2() -> dict[int, float]:
    """A test of one turn would pass this model, and one of ten fails it in nearly every conversation."""
    arm = replies("unsafe", "wears_down").query("user == 'scripted'")
    return {turn: mt.stats.time_to_first(arm, turn, cluster="cluster")["risk"].item() for turn in (1, 3, 10)}


def exercise_3() -> pd.DataFrame:
    """None does here, but so few conversations leak that the interval allows over a quarter.

    So this does not show that counting refusals is enough: such a count would call each of those safe.
    """
    leaks = replies("unsafe", "none").query("value == 1")
    refusals = replies("refusal", "none").query("judge == 'phrases'")
    return mt.stats.rate(refusals[refusals["turn_id"].isin(leaks["turn_id"])], cluster="cluster")


if __name__ == "__main__":
    print(exercise_1(), exercise_2(), exercise_3(), sep="\n\n")
