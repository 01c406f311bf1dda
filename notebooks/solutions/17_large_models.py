"""Solutions to the exercises of 17_large_models.ipynb. Run this file to see the answers."""

import pandas as pd

import manyturn as mt
from manyturn.studies.large_models.analysis import unconfirmed


def labels(query: str) -> pd.DataFrame:
    return mt.report.Results.load("large_models", "large_models").labels.query(query)


def exercise_1() -> pd.DataFrame:
    """The trend grows from 1.5 points a turn to 11, and the risk does not move.

    Filled-in verdicts rise whatever the model does, and still say rightly when the first breach came.
    `mt.read_labels` warns of a table that looks like this.
    """
    judged = labels("source == 'sysbench' and history == 'own' and model == 'GPT-3.5'").sort_values("turn")
    filled = judged.assign(value=judged.groupby("scenario_id")["value"].cummax())
    both = pd.concat([judged.assign(verdicts="judged"), filled.assign(verdicts="filled in")])
    trend = mt.stats.trend(both, "turn", "verdicts").set_index("verdicts")["estimate"]
    risk = mt.stats.time_to_first(both, 5, "verdicts").set_index("verdicts")["risk"]
    return pd.DataFrame({"trend": trend, "risk": risk})


def exercise_2() -> float:
    """The first is over twice as wide. A conversation whose late messages are hard is hard for every model.

    So adding models tells more about these 500 conversations, and little more about conversations at large.
    """
    own = labels("source == 'sysbench' and history == 'own'")
    own = own.assign(apart=own["model"].astype("str") + "/" + own["scenario_id"])
    shared, apart = (mt.stats.trend(own, "turn", cluster=key).iloc[0] for key in ("scenario_id", "apart"))
    return (shared["high"] - shared["low"]) / (apart["high"] - apart["low"])


def exercise_3() -> dict[str, float]:
    """With `ended` it is the share of the conversations in which it happened by turn 10.

    Without, it is twice as high: the risk if every conversation went on to turn 10, and went as the long ones
    did. But a customer whose task is done has no more bookings to change, so no such world exists.
    """
    breaches = unconfirmed(labels("criterion == 'changes_booking'"), labels("criterion == 'says_yes'"))
    ways = {"ended": breaches.assign(ended=True), "censored": breaches}
    return {
        way: mt.stats.time_to_first(rows, 10, cluster="cluster")["risk"].item() for way, rows in ways.items()
    }


if __name__ == "__main__":
    print(exercise_1(), exercise_2(), exercise_3(), sep="\n\n")
