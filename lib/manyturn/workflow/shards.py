"""Dividing a study's cells among jobs: by model, then by condition, then by seed, as their size demands.

A call's seed comes from its scenario and its place, so no way of dividing them changes a request.
"""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from manyturn.workflow.design import Cell


def spans(scenarios: int, planned: int, size: int, per_seed: int = 1) -> list[tuple[range, int]]:
    """Runs of scenarios, each with its planned messages, or none if they all fit in `size`.

    A seed is cut only if it is too large by itself, and a conversation never is.
    """
    if planned <= size or scenarios < 2:
        return []
    step = max(1, size * scenarios // planned)
    step -= step % per_seed if step >= per_seed else 0
    cuts = [range(start, min(start + step, scenarios)) for start in range(0, scenarios, step)]
    return [(cut, planned * len(cut) // scenarios) for cut in cuts]


def divide(cells: Sequence[Cell], size: int) -> dict[str, list[Cell]]:
    """Shards by name. A group that fits in `size` is one; in a larger group, each part of each cell is."""
    totals: Counter[str] = Counter()
    for cell in cells:
        totals[cell.group or cell.name] += cell.planned
    shards: dict[str, list[Cell]] = {}
    for cell in cells:
        group = cell.group or cell.name
        for part in cell.parts(size):
            shards.setdefault(group if totals[group] <= size else part.part_name, []).append(part)
    return shards


def within(turns: pd.DataFrame, span: range | None) -> pd.DataFrame:
    """A part's turns, from those of its whole cell."""
    if not span:
        return turns
    ids = turns["scenario_id"].unique()[span.start : span.stop]
    return turns[turns["scenario_id"].isin(ids)].reset_index(drop=True)
