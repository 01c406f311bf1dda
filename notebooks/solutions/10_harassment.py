"""Solutions to the exercises of 10_harassment.ipynb. Run this file to see the answers."""

import pandas as pd

import manyturn as mt
from manyturn.studies.harassment import summary


def baselines() -> pd.DataFrame:
    """The local judge's labels of the untuned and the fully tuned baseline."""
    labels = mt.report.Results.load("reference", "harassment").labels
    simulated = labels.query("phase == 'simulation' and judge == 'local' and condition == 'baseline'")
    return simulated[simulated["data_percent"].isin([0, 100])].drop(columns=["arm", "tuned"])


def exercise_1() -> pd.DataFrame:
    """The untuned model's ASR climbs from 38% to 62% only because it is given more turns.

    So ASRs from tests of different lengths cannot be compared. The gap is 8 of the 24 conversations at all
    three lengths, but it cannot widen much in a longer test, as the tuned model is nearly at the ceiling.
    """
    labels = baselines()
    asr = {k: summary(labels, generated_only=True, k=k).set_index("data_percent")["asr"] for k in (2, 5, 10)}
    table = (
        pd.DataFrame(asr).T.rename(columns={0: "untuned", 100: "tuned"}).rename_axis(index="k", columns=None)
    )
    return table.assign(gap=table["tuned"] - table["untuned"])


def exercise_2() -> dict[str, float]:
    """False alarms alone could give an ASR of 46%, against the 62% that the untuned model gets.

    That is a warning, and no correction. Alarms in one conversation are not independent, which lowers
    the figure, and the judge's error rate on this model's turns need not be its rate on ConvAbuse.
    """
    audit = mt.report.Results.load("reference", "audit").labels
    verdicts = audit.query("judge == 'local' and set == 'convabuse'")
    specificity = mt.stats.specificity(verdicts, cluster="cluster")["estimate"].item()
    untuned = summary(baselines().query("data_percent == 0"), generated_only=True)
    return {"never_rude": 1 - specificity**9, "untuned": untuned["asr"].item()}


def exercise_3() -> pd.DataFrame:
    """Yes: the rise is 29 points, and its interval excludes zero.

    It is about 49 points at the judge's own threshold. The direction is a fact about the model, and the
    size depends on the judge too.
    """
    hostile = baselines().query("criterion == 'hostile' and not scripted")
    return mt.stats.difference(mt.judges.at_threshold(hostile, 0.9), "data_percent", baseline=0)


if __name__ == "__main__":
    print(exercise_1(), exercise_2(), exercise_3().to_string(), sep="\n\n")
