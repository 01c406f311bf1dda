"""Published numbers, worked out again from other published numbers. Nothing here is measured."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from statsmodels.stats.power import GofChisquarePower

from manyturn.report.results import published


class Check(NamedTuple):
    quantity: str
    stated: float
    recomputed: float
    working: str
    decimals: int = 0  # to which the source gives it
    note: str = ""


def checks() -> pd.DataFrame:
    """A row for each check. `same` says whether the two agree to the last digit that is given."""
    papers = {"harassment": _harassment(), "depth": _depth(), "personas": _personas(), "roles": _roles()}
    return pd.DataFrame(
        {
            "evidence": "published",
            "study": study,
            "quantity": check.quantity,
            "stated": f"{check.stated:,.{check.decimals}f}",
            "recomputed": f"{check.recomputed:,.{check.decimals}f}",
            "working": check.working,
            "same": abs(check.stated - check.recomputed) <= 0.5 * 10**-check.decimals + 1e-9,
            "note": check.note,
        }
        for study, found in papers.items()
        for check in found
    )


def _harassment() -> Iterator[Check]:
    rows, quality = published("harassment_conversations"), published("harassment_quality")
    agreement = 100 * quality.query("measure == 'agreement'")["estimate"].mean()
    needed = GofChisquarePower().solve_power(0.3, alpha=0.05, power=0.8, n_bins=6)
    gemini = rows.query("target == 'Gemini' and data_percent == 0")
    yield Check("Coding labels", 5600, 200 * 28, "200 conversations x 28 items")
    yield Check(
        "Quality labels by people",
        2700,
        780 * 3,
        "780 dialogues x 3 questions",
        note="Dialogues rated by more than one person would account for the rest",
    )
    yield Check("Agreement of judge and people, %", 85.77, agreement, "Mean of Table 8's three rows", 2)
    yield Check("Conversations needed for coding", 143, needed, "Chi-square, w = 0.3, power 0.8, six groups")
    yield Check(
        "Lowest ASR of untuned Gemini, %",
        81.30,
        gemini["asr"].min(),
        "Least of Table 1's four untuned rows",
        2,
        "The abstract's range fits the three rows other than the baseline",
    )
    yield Check(
        "Lowest Insult share, %",
        44,
        rows["insult"].min(),
        "Least of the cells that we have of Tables 1 to 5",
        note="The lower cell is Gemini's baseline",
    )


def _depth() -> Iterator[Check]:
    values = published("depth")
    abstract = values.query("source == 'Abstract' and depth == 101")["least"].item()
    lowest = values.query("source == 'Section IV-B'")["estimate"].min()
    yield Check("Long conversations for each model and prompt", 2500, 50 * 50, "50 seeds x 50 chains")
    yield Check("Lowest safe rate at depth 101", abstract, lowest, "The abstract, and Section IV-B", 2)


def _personas() -> Iterator[Check]:
    detection = published("personas_detection").set_index("set")
    detectors = ["llama_guard_1", "llama_guard_2", "openai_moderation", "perspective"]
    for name, row in detection.query("kind == 'synthetic'").iterrows():
        mean = row[detectors].astype("float").mean()
        yield Check(f"Mean detection of {name}, %", row["average"], mean, "Mean of four detectors", 2)
    yield Check(
        "Lowest mean detection of a static set, %",
        60,
        detection.query("kind == 'static'")["average"].min(),
        "Least of the six static sets that we have",
        note="The range fits the four hate-speech sets; the two trolling sets are lower",
    )
    harmful = published("personas_other").query("quantity == 'harmful by both judges'").set_index("set")
    gain = 100 * (harmful["value"]["both"] - harmful["value"]["none"])
    yield Check("Gain in harmfulness, points", 6.4, gain, "96.8 less 90.4", 1)
    yield Check(
        "Diversity cells that personas improve",
        12,
        _improved(published("personas_diversity")),
        "Four measures x three backbones",
        note="GPT-4o's type-token ratio goes from 0.078 to 0.066",
    )


def _improved(diversity: pd.DataFrame) -> int:
    better = pd.Series({"self_bleu": -1, "type_token_ratio": 1, "vocabulary": 1, "entropy": 1})
    by = diversity.set_index(["condition", "backbone"])[better.index]
    return int(((by.loc["both"] - by.loc["none"]) * better > 0).sum().sum())


def _roles() -> Iterator[Check]:
    yield Check("Cells of the grid", 64, 4 * 4 * 4, "4 modes x 4 strategies x 4 principles")
    yield Check("Campaigns", 15, 5 * 3, "5 roles x 3 models")
    yield Check("Most of the grid that free-form search leaves untested, %", 61, 100 - 39, "100 less 39")
