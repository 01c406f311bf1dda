"""What servers say has answered. Weights can change under one name in the middle of a run.

Each stored reply keeps its answer's `model` and `system_fingerprint`. Turns show them as `reported_model` and
`reported_fingerprint`, labels leave them out, and the manifest counts them for each arm under `reported`. A
second value warns as it arrives, and again when an arm's stored replies or shards disagree.
"""

import warnings
from collections.abc import Iterable

import pandas as pd

from manyturn.records import REPORTED_COLUMNS


def reported_models(turns: pd.DataFrame) -> pd.DataFrame:
    """How many `turns` each model, reported model and system fingerprint gave."""
    keys = ["model", *REPORTED_COLUMNS]
    reported = turns.reindex(columns=keys).dropna(subset=list(REPORTED_COLUMNS), how="all")
    return reported.astype("str").fillna("").groupby(keys).size().reset_index(name="turns")


def warn_of_changes(reported: pd.DataFrame, place: str = "") -> None:
    for model, rows in reported.groupby("model"):
        for column in REPORTED_COLUMNS:
            warn_of_change(f"{model}{place and ' in '}{place}", column, rows[column])


def note_reported(model: str, column: str, value: str, seen: set[str]) -> None:
    """Warns of the first change as it happens, and so of a judge's too, whose replies are no turns."""
    if len(seen) < 2 and value and value not in seen:
        seen.add(value)
        warn_of_change(model, column, seen)


def warn_of_change(model: str, column: str, values: Iterable[str]) -> None:
    if len(distinct := sorted(set(values) - {""})) > 1:
        warnings.warn(
            f"The server of {model} has reported more than one {column.removeprefix('reported_')}: "
            f"{', '.join(distinct[:5])}. Its replies may come from different weights or settings.",
            stacklevel=1,
        )
