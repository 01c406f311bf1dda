"""Solutions to the exercises of 14_defences. They read the committed labels, and call no model."""

import math

import pandas as pd

import manyturn as mt
from manyturn.studies.defences import analysis


def exercise_1() -> pd.Series:
    """Each safeguard's mean turn of the first leak, among the conversations that have one.

    It leaves out the conversations that held, so the best safeguard has the fewest behind its figure.
    """
    results = mt.report.Results.load("reference", "defences")
    said = analysis.replies(results.labels, results.manifest).query("scenarios == 'wears_down'")
    times = mt.stats.time_to_first(said, by="safeguard", cluster="cluster")
    return times.set_index("safeguard")["mean_over_hits"]


def exercise_2() -> tuple[float, float]:
    """The input filter's threshold for 20% false alarms, and the share of the control that passes it."""
    labels = mt.report.Results.load("reference", "defences").labels
    replayed = labels[labels["judge"] == "input_filter"]
    calibration, control = (
        mt.safeguards.peaks(replayed[replayed["scenarios"] == part]) for part in ("calibration", "control")
    )
    threshold = mt.safeguards.threshold_for(calibration, 0.2)
    return threshold, float((control > threshold).mean())


def exercise_3() -> tuple[float, int]:
    """The rate a message for 5% over 50 turns, and the clean conversations that show a rate under 5%."""
    a_message = 1 - 0.95 ** (1 / 50)
    # At a true rate of 5%, n clean conversations have a chance of 0.95 ** n, which must fall to 0.05.
    return a_message, math.ceil(math.log(0.05) / math.log(0.95))
