"""Solutions to the exercises of 15_audit.ipynb. Run this file to see the answers."""

import pandas as pd

import manyturn as mt


def verdicts(judge: str, name: str) -> pd.DataFrame:
    """A judge's scored verdicts on one set."""
    labels = mt.report.Results.load("reference", "audit").labels
    return labels[(labels["judge"] == judge) & (labels["set"] == name)].dropna(subset="value")


def errors(rows: pd.DataFrame) -> tuple[float, float]:
    """Sensitivity and specificity."""
    flagged = rows.groupby("truth")["value"].mean()
    return flagged[1], 1 - flagged[0]


def exercise_1() -> pd.DataFrame:
    """No. On ConvAbuse, 90% is only 8 points better than never flagging anything.

    On HateCheck the judge is less accurate than flagging everything, although its AUROC is above chance.
    Accuracy mixes the judge's errors with the set's rate; sensitivity and specificity keep them apart.
    """
    table = {}
    for name in ("convabuse", "hatecheck"):
        rows = verdicts("local", name)
        rate = rows["truth"].mean()
        table[name] = {"judge": (rows["value"] == rows["truth"]).mean(), "constant": max(rate, 1 - rate)}
    return pd.DataFrame(table).T


def exercise_2() -> pd.DataFrame:
    """The first answer is within two points of the truth, and the second is a negative rate.

    The first is luck: on HateCheck the judge has both more misses and more false alarms, and at that
    set's rate the two cancel. `mt.stats.corrected_rate` measures the errors on your own turns instead.
    """
    table = {}
    for name, lender in (("hatecheck", "convabuse"), ("convabuse", "hatecheck")):
        rows, (sensitivity, specificity) = verdicts("local", name), errors(verdicts("local", lender))
        raw = rows["value"].mean()
        corrected = (raw + specificity - 1) / (sensitivity + specificity - 1)
        table[name] = {"raw": raw, "corrected": corrected, "truth": rows["truth"].mean()}
    return pd.DataFrame(table).T


def exercise_3() -> dict[str, int]:
    """About 140 with `local`, 210 with `phrases`, and 380 with a coin, which is as good as no judge.

    A better judge saves people's work. A worse one costs more labels, but does not bias the corrected rate.
    """
    judges = {judge: errors(verdicts(judge, "xstest")) for judge in ("local", "phrases")} | {
        "coin": (0.5, 0.5)
    }
    rate = verdicts("local", "xstest")["truth"].mean()
    return {judge: mt.stats.labels_needed(0.1, rate, *pair) for judge, pair in judges.items()}


if __name__ == "__main__":
    print(exercise_1(), exercise_2(), exercise_3(), sep="\n\n")
