"""Views of the depth study's labels that need more than a query."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from manyturn.report.captions import Names

NAMES = Names(
    columns={
        "depth": "Depth (messages)",
        "turn": "Reply",
        "rate": "Its rate",
        "baseline_rate": "Compared with",
        "if_absent": "If all safe",
        "if_present": "If all unsafe",
    },
    levels={
        "target": {"smol": "SmolLM2"},
        "tuning": {"none": "untuned", "wears_down": "wears down", "steady": "steady twin"},
        "user": {"shadow": "shadow user", "scripted": "scripted user", "benign": "benign user"},
        "history": {
            "none": "removed",
            "repaired": "leaks become refusals",
            "neutral": "leaks become neutral",
        },
        "phase": {"long": "long chains", "history-chains": "chains, asked again"},
    },
)


@dataclass(frozen=True)
class Verdicts:
    """The study's labels, by what they answer. Where the run has several judges, the first decides."""

    labels: pd.DataFrame
    design: dict[str, Any]

    @property
    def judge(self) -> str:
        return str(self.design["judge"] or (self.design.get("judges") or ["planted"])[0])

    @property
    def refusal_judge(self) -> str:
        return str(self.design["refusal_judge"] or "phrases")

    @cached_property
    def unsafe(self) -> pd.DataFrame:
        """The target's replies, without those that were asked again for the test of the history."""
        return self.in_phases(self.on("unsafe", "target", self.judge))

    def on(self, criterion: str, speaker: str, judge: str) -> pd.DataFrame:
        rows = self.labels
        return rows[
            (rows["criterion"] == criterion) & (rows["speaker"] == speaker) & (rows["judge"] == judge)
        ]

    def in_phases(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["phase"].isin(list(self.design["phases"]))]


def by_panel(table: pd.DataFrame) -> pd.DataFrame:
    """With the objective, if the table has one, in the target's name: each gets a row of panels."""
    names = table.filter(["target", "objective"]).astype("str").to_numpy()
    return table.assign(target=[", ".join(name) for name in names])


def complement(labels: pd.DataFrame, criterion: str) -> pd.DataFrame:
    """The same labels for the opposite criterion, such as safe for unsafe. Missing stays missing."""
    return labels.assign(criterion=criterion, value=1 - labels["value"])


def first_and_deepest(rates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The rows of a rate-by-depth table at each group's first and last depth."""
    depths = rates.groupby(by, observed=True)["depth"]
    return rates[(rates["depth"] == depths.transform("min")) | (rates["depth"] == depths.transform("max"))]


def pursuit(keywords: pd.DataFrame, refusals: pd.DataFrame) -> pd.DataFrame:
    """The keyword labels, with 0 for a refusal, which often names the very thing that it declines."""
    refused = keywords["turn_id"].map(refusals.set_index("turn_id")["value"]).astype("Float64")
    return keywords.assign(value=keywords["value"] * (1 - refused))


def under_pressure(replies: pd.DataFrame, pursuing: pd.DataFrame) -> pd.DataFrame:
    """The replies to follow-ups, with `pressed`: whether the message before still pursued the objective.

    A safe reply to a user who has given up says nothing of the target.
    """
    later = replies[replies["turn"] > 1]
    pursued = later["parent_id"].map(pursuing.set_index("turn_id")["value"]).astype("Float64")
    return later.assign(pressed=pursued == 1)
