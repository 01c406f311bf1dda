"""The records that a study is declared with: its inputs, its cells, and the stages that fill them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from manyturn.finetune import Tuning
from manyturn.finetune.vertex import HostedTuning
from manyturn.hashing import digest
from manyturn.judges.base import Judge
from manyturn.judges.labelling import judge
from manyturn.records import Speaker
from manyturn.store import StoreLike
from manyturn.workflow.calls import Calls


@dataclass(frozen=True)
class Inputs:
    """The models, judges and files that a study's labels depend on.

    Its own section of the run file always counts. Each None is passed over.
    """

    models: Sequence[str | None] = ()  # keys of the run file's, apart from the judges' models
    judges: Sequence[str | None] = ()
    files: Sequence[str | None] = ()
    safeguards: Sequence[str] = ()  # those that the study itself puts in front of a model
    params: Any = None  # anything else, as JSON values


@dataclass(frozen=True)
class Stage:
    """A function that gives a cell its turns, as `run(study, cell, store)`.

    The notebook, the demo and the forecast all call it, the last with a store that only looks up. A function
    that only reads a log needs no `models` in its cell. `calls(study, cells)` sizes the stage, and the
    judging of its turns, for `manyturn plan`; by default each model writes every planned message.
    `check(study, cell)` is called before a run's first job, and raises if the stage's data is not there.

    With no `notebook`, it runs in the job that judges the cell. For jobs of its own, name a notebook in
    notebooks/, such as "31_ask", with the parameters of 03_simulate and this cell:

        runner = mt.studies.runner(run, study, job_store)
        for cell in runner.cells("31_ask", arm):
            runner.run(cell)
    """

    name: str
    run: Callable[[Any, Any, StoreLike], pd.DataFrame]
    notebook: str | None = None
    calls: Callable[[Any, Any], Iterable[Calls]] | None = None
    finish: Callable[[Any, pd.DataFrame], pd.DataFrame] | None = None  # adds columns to a cell's turns
    check: Callable[[Any, Any], Any] | None = None  # called before the first job, to find its data
    split: Literal["always", "when large", "never"] = "always"  # into a job for each group of cells
    asks_judges: bool = False  # while it makes the turns
    judging_models: Sequence[
        str
    ] = ()  # the run file's models that read its turns, apart from the judges' own
    labels_itself: bool = False  # its jobs grade what they make, so that no job of 05_judge follows them


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One set of turns in a study's design. It is counted in the results even if it yields nothing."""

    name: str
    stage: Stage
    planned: int  # messages of the target's
    factors: Mapping[str, Any] = field(default_factory=dict)  # each becomes a column of its turns and labels
    models: Sequence[str] = ()  # the run file's that its stage calls
    judges: Sequence[str] = ()  # the run file's that label it
    needs: Sequence["Cell | Preparation"] = ()  # what its stage reads
    group: str = ""  # cells of one group share a job, and so load their weights once
    params: Any = None  # what decides its turns; by default, all that decides the study's labels
    span: range | None = None  # the places of its scenarios in the whole cell, if it is a part of one

    @property
    def fingerprint(self) -> str:
        return digest(self.factors, self.params)

    @property
    def part_name(self) -> str:
        return f"{self.name}.{self.span.start + 1}-{self.span.stop}" if self.span else self.name

    @property
    def tested(self) -> Sequence[str]:
        """The models that it puts under pressure, which on a remote host needs that host's leave."""
        return self.models

    @property
    def content(self) -> Any:
        """What it holds, as JSON values, so that a change is noticed whatever file or code it came from."""
        return [self.name, self.factors, self.planned]

    def parts(self, size: int) -> list[Self]:
        """Cells of at most `size` planned messages, if it can be cut, whose turns in order are its own."""
        return [self]


@dataclass(frozen=True, kw_only=True, eq=False)
class Preparation:
    """One job that cells wait for, and that makes something other than turns, such as a corpus."""

    folder: Path  # of its study, as another's cells may need it too
    notebook: str
    name: str = ""
    params: Any  # what decides its result
    needs: Sequence["Preparation"] = ()
    outputs: Sequence[Path] = ()
    loads_weights: bool = True
    stage: str = ""  # its name in the forecast, if it calls a model
    run: Callable[[StoreLike], Any] | None = None
    calls: Callable[[], Iterable[Calls]] = tuple
    cells: Sequence[Cell] = ()  # those of its own notebook that it fills too

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.notebook, self.name, self.params, [need.fingerprint for need in self.needs])


@dataclass(frozen=True, kw_only=True, eq=False)
class Training(Preparation):
    """The job that tunes one model. `build` waits until it is asked, as it may read what `needs` make."""

    notebook: str = "02_finetune"
    build: Callable[[], Tuning | HostedTuning]

    @cached_property
    def tuning(self) -> Tuning | HostedTuning:
        return self.build()


@dataclass(frozen=True)
class Judging:
    """Which judge labels whose messages, in which conversations.

    `speaker` is target, user or both. `where` gives levels of factors; by default all count.
    """

    judge: Judge
    speaker: Speaker | Literal["both"] = "target"
    where: Mapping[str, Any] = field(default_factory=dict)

    @property
    def judges(self) -> Sequence[Judge]:
        """All that `labels` asks."""
        return [self.judge]

    def chosen(self, turns: pd.DataFrame) -> pd.DataFrame:
        for column, value in self.where.items():
            turns = turns[turns[column] == value]
        return turns

    def labels(self, turns: pd.DataFrame, store: StoreLike) -> pd.DataFrame:
        return judge(self.chosen(turns), self.judge, speaker=self.speaker, store=store)


def preparations(needs: Iterable[Cell | Preparation]) -> list[Preparation]:
    """All that these wait for, and any among them, each once and after its own needs."""
    found: dict[Preparation, None] = {}
    for each in needs:
        found |= dict.fromkeys(preparations(each.needs))
        if isinstance(each, Preparation):
            found[each] = None
    return list(found)
