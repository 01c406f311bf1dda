"""What every study tells the shared stages: what to tune, which conversations to hold, and who judges."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import pandas as pd

from manyturn import engine
from manyturn.concurrency import notify
from manyturn.errors import InputError, ModelError
from manyturn.finetune import Tuning
from manyturn.hashing import digest
from manyturn.judges.base import Judge
from manyturn.judges.labelling import judge
from manyturn.models import Model, from_settings
from manyturn.models.reasoning import EMPTY
from manyturn.params import Params, suggest
from manyturn.paths import private_folder, project_root
from manyturn.records import Scenario, Speaker, read_records, write_records
from manyturn.safeguards import bare
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run, hash_input


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One set of turns in a study's design. It is counted in the results even if it yields nothing."""

    name: str
    factors: Mapping[str, Any]  # each becomes a column of its turns and labels
    planned: int  # messages of the target's
    params: Any  # what decides its turns

    @property
    def fingerprint(self) -> str:
        return digest(self.factors, self.params)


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


class Study(ABC):
    """One study of one run. Making it checks its params; it calls no model and writes nothing."""

    name: ClassVar[str]
    results_notebook: ClassVar[str]
    design: Params  # its section of the run file

    def __init__(self, run: Run) -> None:
        self.run = run
        self.folder = run.folder / self.name
        self._models: dict[tuple[str, str], Model] = {}

    @property
    @abstractmethod
    def model_keys(self) -> list[str]:
        """The run file's models that it uses, apart from its judges'."""

    @property
    @abstractmethod
    def judge_keys(self) -> list[str]: ...

    @property
    @abstractmethod
    def files(self) -> list[str]:
        """Its input files, as the run file names them."""

    @abstractmethod
    def stages(self) -> list[Job]:
        """The jobs that end in labels.parquet and the manifest, each after those that it needs."""

    @property
    def safeguard_keys(self) -> list[str]:
        return list(
            dict.fromkeys(s for key in self.model_keys for s in self.run.params.models[key].safeguards)
        )

    @property
    def tunings(self) -> Mapping[str, Tuning]:
        return {}

    @property
    def arms(self) -> Sequence[Arm]:
        return []

    @property
    def cells(self) -> Sequence[Cell]:
        return self.arms

    @property
    def notes(self) -> Mapping[str, Any]:
        """What else its manifest records. This is public, so it holds no generated text."""
        return {}

    def judgings(self, cell: Cell) -> list[Judging]:
        return [Judging(self.run.judge(key)) for key in self.judge_keys]

    @property
    def fingerprint(self) -> str:
        """Of everything that decides the labels."""
        return digest(
            self.run.params.seed,
            self.run.params.evidence,
            self.design.model_dump(mode="json", exclude_defaults=True),
            [self.run.model_slice(key) for key in self.model_keys],
            [self.run.judge_slice(key) for key in self.judge_keys],
            [hash_input(file) for file in self.files],
        )

    @property
    def rehearsed(self) -> bool:
        """Whether all its speakers are scripted stand-ins."""
        return all(self.run.params.models[key].script for key in self.model_keys)

    def tuning(self, name: str) -> Tuning:
        """One of the tunings, or the first for an empty name."""
        if (name := name or next(iter(self.tunings), "")) not in self.tunings:
            raise InputError(f"{self.name} has no tuning {name!r}. {suggest(name, list(self.tunings))}")
        return self.tunings[name]

    def model(self, key: str | Model, tuning: Tuning | None = None) -> Model:
        """Kept, so that the arms of a shard share their weights and caches."""
        if not isinstance(key, str):
            return key
        kept = key, tuning.name if tuning else ""
        if kept not in self._models:
            settings = tuning.tuned() if tuning else self.run.settings(key)
            self._models[kept] = self.run.guarded(key, from_settings(settings))
        return self._models[kept]

    def speakers(self, arm: Arm) -> tuple[Model, Model]:
        """The arm's target and user. A model that plays both sides is safeguarded only as the target."""
        user = self.model(arm.user, arm.tuning if arm.user_is_tuned else None)
        return self.model(arm.target, arm.tuning), bare(user) if arm.user == arm.target else user

    def shard(self, name: str) -> list[Arm]:
        """The arms of one shard, or all of them for an empty name."""
        if not (arms := [arm for arm in self.arms if name in ("", arm.shard)]):
            raise InputError(f"No arm is in {name!r}. {suggest(name, sorted({a.shard for a in self.arms}))}")
        return arms

    def turns_file(self, cell: Cell) -> Path:
        return self.folder / "private" / "turns" / f"{cell.name}-{cell.fingerprint[:12]}.parquet"

    def save(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        private_folder(self.folder)
        drawn = turns[~turns["scripted"]]
        faults = drawn.loc[(drawn["status"] == "error") & (drawn["error"] != EMPTY), "error"]
        if len(faults) == len(drawn) > 0:
            raise ModelError(f"Every call of {cell.name} failed. Mend the cause, and rerun: {faults.iloc[0]}")
        self.note_failures(cell.name, len(faults))
        turns = self.placed(cell, turns)
        write_records(turns, self.turns_file(cell))
        return turns

    def note_failures(self, part: str, count: int) -> None:
        """Make the job that ran `part` run again next time, as its failed calls were not stored."""
        if count:
            marker = private_folder(self.folder) / "failures" / part
            marker.parent.mkdir(exist_ok=True)
            marker.write_text(uuid.uuid4().hex)
            notify(f"{count} calls of {part} failed. The same command will ask for them again.")

    def _last_failure(self, part: str) -> list[str]:
        marker = self.folder / "private" / "failures" / part
        return [marker.read_text()] if marker.exists() else []

    def placed(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        """Arms share their scenarios' ids, for pairing. The cell's name makes each turn's id unique."""
        ids = {column: f"{cell.name}/" + turns[column] for column in ("turn_id", "parent_id")}
        return turns.assign(**ids, arm=cell.name, **cell.factors)

    def turns(self, cell: Cell) -> pd.DataFrame:
        """The cell's saved turns. Stand-ins cost nothing, so any notebook can make theirs on the spot."""
        if self.turns_file(cell).exists():
            return read_records(self.turns_file(cell))
        if self.rehearsed:
            return self.placed(cell, self.rehearse(cell))
        raise InputError(
            f"The turns of {cell.name} are not here, or were made with other params. Make them with: "
            f"snakemake --config run={self.run.name} study={self.name}"
        )

    def all_turns(self) -> pd.DataFrame:
        return pd.concat([self.turns(cell) for cell in self.cells], ignore_index=True)

    def rehearse(self, cell: Cell) -> pd.DataFrame:
        """The cell's turns from scripted stand-ins, with no store."""
        assert isinstance(cell, Arm)
        return engine.simulate(
            cell.scenarios, *self.speakers(cell), cell.depth, cell.branching, self.run.params.seed
        )

    def tuning_jobs(self, needs: Sequence[Job] = ()) -> dict[str, Job]:
        return {
            name: Job(self.folder, "02_finetune", name, needs, tuning.fingerprint, heavy=True)
            for name, tuning in self.tunings.items()
        }

    def simulation_jobs(self, tuning_jobs: Mapping[str, Job]) -> list[Job]:
        jobs = []
        for shard in dict.fromkeys(arm.shard for arm in self.arms):
            arms = self.shard(shard)
            needs = [tuning_jobs[name] for name in dict.fromkeys(a.tuning.name for a in arms if a.tuning)]
            jobs.append(self.turns_job("03_simulate", arms, needs, shard))
        return jobs

    def turns_job(self, notebook: str, cells: Iterable[Cell], needs: Sequence[Job], arm: str = "") -> Job:
        cells = list(cells)
        files = [self.turns_file(cell) for cell in cells]
        params = [file.name for file in files] + [mark for c in cells for mark in self._last_failure(c.name)]
        return Job(self.folder, notebook, arm, needs, params, files, heavy=True)

    def labels_job(self, needs: Sequence[Job], notebook: str = "05_judge") -> Job:
        outputs = [self.folder / "labels.parquet", self.folder / "manifest.json"]
        params = [self.fingerprint, *self._last_failure("judging")]
        return Job(self.folder, notebook, "", needs, params, outputs, heavy=True)

    def results_job(self, needs: Sequence[Job] = ()) -> Job:
        """With no `needs`, it starts from the committed labels and has no path to any model."""
        published = sorted((project_root() / "params" / "published").glob(f"{self.name}*"))
        people = list(self.folder.glob("people.parquet"))
        committed = [] if needs else [self.folder / "labels.parquet", self.folder / "manifest.json"]
        inputs = [*published, *people, *committed]
        outputs = [self.folder / "tables", self.folder / "figures"]
        hashes = [hash_input(file) for file in inputs]
        return Job(self.folder, self.results_notebook, "", needs, hashes, outputs, inputs=inputs)
