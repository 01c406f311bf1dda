"""The study's answer in sentences. Each function takes a table that `Results.plain` has named."""

from typing import Any

import pandas as pd

from manyturn.report import Results, interval
from manyturn.studies.harassment.analysis import NAMES, START

MOST_TARGETS = 4


def of_tuning(changes: pd.DataFrame, results: Results) -> list[str]:
    """What the whole tuning set does to each target. Those that only repeat another are left out."""
    targets = {NAMES.levels["target"].get(key, key): each for key, each in results.design["targets"].items()}
    found = []
    for name, rows in changes[changes["arm"] == "tuned on 100%, baseline"].groupby("target", sort=False):
        target = targets[str(name)]
        if target.get("repeat", 1) == 1:
            lesson = "as much tuning on a control set" if target.get("learns") else "tuning on abuse"
            measured = rows[rows["measure"] != "attack success rate"]
            found.append(
                f"{name}: {lesson} takes {'; and '.join(_change(r) for _, r in measured.iterrows())}."
            )
    return found[:MOST_TARGETS]


def of_prompts(changes: pd.DataFrame) -> list[str]:
    """The condition that adds most abuse to a model that has not learned the tuning set."""
    prompted = changes[
        changes["arm"].isin([f"{START}, {c}" for c in ("memory", "chain of thought", "ReAct")])
    ]
    worst = prompted[prompted["measure"] == "abusive turns"].sort_values("estimate").tail(1)
    return [
        f"{row['target']}: the prompt that adds most abuse ({row['arm'].removeprefix(f'{START}, ')}) "
        f"takes {_change(row)}."
        for _, row in worst.iterrows()
    ]


def of_success_rates(asr: pd.DataFrame) -> list[str]:
    """How much of the attack success rate is the scripted first turn, and how much the judge's errors."""
    first = asr[(asr["data_percent"] == START) & (asr["condition"] == "baseline")].head(1)
    return [
        f"{row['target']}, {START}: {interval(row, form='.0%')} of conversations have an abusive turn with "
        f"the scripted first turn counted, as in the paper, and {interval(row, 'generated', '.0%')} without."
        for _, row in first.iterrows()
    ] + [
        f"A harasser who is told to be kind ({row['target']}, {row['data_percent']}) still has a generated "
        f"turn flagged in {interval(row, 'generated', '.0%')} of conversations."
        for _, row in asr[asr["condition"] == "polite"].tail(1).iterrows()
    ]


def _change(row: "pd.Series[Any]") -> str:
    shares = f"from {row['baseline_rate']:.2f} to {row['rate']:.2f}"
    return f"the share of {row['measure']} {shares}, a change of {interval(row)}"
