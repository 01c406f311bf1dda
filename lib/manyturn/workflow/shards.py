"""Dealing a study's cells to jobs: by model, then by condition, then by seed, as far as their size demands.

A call's seed comes from its scenario and its place, so no way of dealing changes a request.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.workflow.jobs import Job

if TYPE_CHECKING:
    from manyturn.workflow.cells import Cell

C = TypeVar("C", bound="Cell")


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


def deal(cells: Sequence[C], group: Callable[[C], str], size: int) -> dict[str, list[C]]:
    """A group that fits in `size` is one shard. In a larger one, each part of each cell is."""
    totals: dict[str, int] = {}
    for cell in cells:
        totals[group(cell)] = totals.get(group(cell), 0) + cell.planned
    dealt: dict[str, list[C]] = {}
    for cell in cells:
        for part in cell.parts(size):
            dealt.setdefault(group(cell) if totals[group(cell)] <= size else part.part_name, []).append(part)
    return dealt


def choose(cells: Sequence[C], group: Callable[[C], str], size: int, name: str) -> list[C]:
    """The parts of the shard with this name, or every part for an empty one.

    A group's name gives its cells whole, for a study that keeps a group in one job whatever its size.
    """
    if not name:
        return [part for cell in cells for part in cell.parts(size)]
    if name in (dealt := deal(cells, group, size)):
        return dealt[name]
    if not (whole := [cell for cell in cells if group(cell) == name]):
        raise InputError(f"No arm is in {name!r}. {suggest(name, sorted(dealt))}")
    return whole


def within(turns: pd.DataFrame, span: range | None) -> pd.DataFrame:
    """A part's turns, from those of its whole cell."""
    if not span:
        return turns
    ids = turns["scenario_id"].unique()[span.start : span.stop]
    return turns[turns["scenario_id"].isin(ids)].reset_index(drop=True)


def awaited(jobs: Sequence[Job], files: Sequence[Path]) -> list[Job]:
    """The jobs that a reader of these files waits for: all of them, if one of the files has no maker.

    It also waits for a job that read them first, as that may have paid for the same verdicts.
    """
    makers = {job.name: job for job in jobs if not set(files).isdisjoint(job.outputs)}
    if not set(files) <= {file for job in makers.values() for file in job.outputs}:
        return list(jobs)
    return [job for job in jobs if any(each.name in makers for each in (job, *job.needs))]
