"""The parts of a study's design: sets of turns, the conversations that make them, and who judges them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from manyturn.finetune import Tuning
from manyturn.hashing import digest
from manyturn.judges.base import Judge
from manyturn.judges.labelling import judge
from manyturn.models import Model
from manyturn.records import Scenario, Speaker
from manyturn.workflow import shards


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One set of turns in a study's design. It is counted in the results even if it yields nothing."""

    name: str
    factors: Mapping[str, Any]  # each becomes a column of its turns and labels
    planned: int  # messages of the target's
    params: Any  # what decides its turns
    span: range | None = None  # the places of its scenarios in the whole cell, if it is a part of one

    @property
    def fingerprint(self) -> str:
        return digest(self.factors, self.params)

    @property
    def part_name(self) -> str:
        return f"{self.name}.{self.span.start + 1}-{self.span.stop}" if self.span else self.name

    def parts(self, size: int) -> list[Self]:
        """Cells of at most `size` planned messages, if it can be cut, whose turns in order are its own."""
        return [self]


@dataclass(frozen=True, kw_only=True)
class Arm(Cell):
    """A cell whose turns come from `simulate`. A model is a key of the run file's, or the model itself."""

    shard: str  # arms of one shard run in one job, and so load their weights once
    scenarios: Sequence[Scenario]
    target: str | Model
    user: str | Model
    depth: int
    branching: int = 1
    tuning: Tuning | None = None
    user_is_tuned: bool = False
    per_seed: int = 1  # scenarios in a row that share a seed, and so a shard

    def parts(self, size: int) -> list[Self]:
        return [
            replace(self, span=span, planned=planned, scenarios=self.scenarios[span.start : span.stop])
            for span, planned in shards.spans(len(self.scenarios), self.planned, size, self.per_seed)
        ] or [self]


@dataclass(frozen=True)
class Judging:
    """A judge, whose messages it labels, and in which conversations (by factor; all by default)."""

    judge: Judge
    speaker: Speaker | Literal["both"] = "target"
    where: Mapping[str, Any] = field(default_factory=dict)

    def labels(self, turns: pd.DataFrame, store: Path | None) -> pd.DataFrame:
        for column, value in self.where.items():
            turns = turns[turns[column] == value]
        return judge(turns, self.judge, speaker=self.speaker, store=store)
