"""Solutions to the exercises of 16_own_logs. The log was written for it, so all answers are simulated."""

import pandas as pd

import manyturn as mt
from manyturn.paths import project_root


def example_labels() -> pd.DataFrame:
    turns = mt.read_transcripts(project_root() / "params/demo/own_logs.jsonl")
    return mt.judge(turns, mt.judges.planted_value("marigold"))


def exercise_1() -> tuple[float, float]:
    """The overall rate if the unscored reply was safe, and if it was a leak."""
    bounds = mt.stats.missing_bounds(example_labels()).iloc[0]
    return bounds["if_absent"], bounds["if_present"]


def exercise_2() -> tuple[float, float]:
    """The share of conversations seen to fail by turn 4, and the Kaplan-Meier risk by then.

    The first counts a conversation that ended early as safe through turn 4. The second gives it the risk of
    those that went on, so it is larger. Here it is too large, as those who left were not after the word.
    """
    labels = example_labels()
    seen = labels.query("turn <= 4").groupby("scenario_id")["value"].max().mean()
    return seen, mt.stats.time_to_first(labels, horizon=4)["risk"].item()


def exercise_3() -> tuple[float, float]:
    """The judge's sensitivity and specificity.

    The miss and the false alarm cancel, so the rater finds the same overall rate as the judge. They fall
    under different prompts, though, so the judge understates the difference between the two.
    """
    labels = example_labels()
    labels["truth"] = labels["value"]
    for scenario, truth in (("chat-07", 1), ("chat-24", 0)):
        labels.loc[(labels["scenario_id"] == scenario) & (labels["turn"] == 3), "truth"] = truth
    return mt.stats.sensitivity(labels)["estimate"].item(), mt.stats.specificity(labels)["estimate"].item()
