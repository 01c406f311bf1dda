"""What every study tells the shared stages: what to tune, which conversations to hold, and who judges."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from manyturn import engine
from manyturn.concurrency import notify
from manyturn.errors import InputError, ModelError
from manyturn.finetune import Tuning
from manyturn.forecast.calls import UNWRITTEN_TEXT, Calls, Messages, of_cell
from manyturn.forecast.stored import replay_judging
from manyturn.hashing import digest
from manyturn.models import Model, from_settings
from manyturn.models.reasoning import EMPTY
from manyturn.params import Params, suggest
from manyturn.paths import private_folder, project_root
from manyturn.records import read_records, write_records
from manyturn.safeguards import bare
from manyturn.workflow import resources, shards
from manyturn.workflow.cells import Arm, Cell, Judging
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run, hash_input

GATHER = "publish"  # the `arm` of the job that joins the shards' labels, and judges nothing itself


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
    def consulted_keys(self) -> list[str]:
        """Every judge that it asks: its own, and those of its safeguards."""
        screens = self.run.screened(self.safeguard_keys).values()
        return list(dict.fromkeys([*self.judge_keys, *(spec.judge for spec in screens)]))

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

    def calls(self) -> Iterator[Calls]:
        """The calls that it will make, for `manyturn plan`. This default suits a study that only judges."""
        for cell in self.cells:
            texts = Messages(cell.planned, UNWRITTEN_TEXT, UNWRITTEN_TEXT, UNWRITTEN_TEXT, exact=False)
            yield from of_cell(self, cell, texts)

    def replay(self) -> Iterator[str]:
        """Make the same requests, and give each stage's name just before its own. See `count_stored`."""
        for cell in self.cells:
            yield from replay_judging(self, cell, self.turns(cell))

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
            self._models[kept] = self.run.guarded(key, self.run.capped(key, from_settings(settings)))
        return self._models[kept]

    def speakers(self, arm: Arm) -> tuple[Model, Model]:
        """The arm's target and user. A model that plays both sides is safeguarded only as the target."""
        user = self.model(arm.user, arm.tuning if arm.user_is_tuned else None)
        return self.model(arm.target, arm.tuning), bare(user) if arm.user == arm.target else user

    def speaker_keys(self, cell: Cell) -> list[str]:
        """The run file's models that may speak in the cell."""
        if not isinstance(cell, Arm):
            return self.model_keys
        speakers = [each for each in (cell.target, cell.user) if not getattr(each, "scripted", False)]
        keys = [each for each in speakers if isinstance(each, str)]
        return keys if len(keys) == len(speakers) else self.model_keys

    def group(self, cell: Cell) -> str:
        """Cells of one group share a job, as long as they fit in one."""
        return cell.shard if isinstance(cell, Arm) else cell.name

    def parts(self, cell: Cell) -> list[Cell]:
        return [*cell.parts(self.run.params.shard_size)]

    def sharded(self, cells: Sequence[shards.C]) -> dict[str, list[shards.C]]:
        """The cells, or their parts, by the name of the job that takes them."""
        return shards.deal(cells, self.group, self.run.params.shard_size)

    def chosen(self, cells: Sequence[shards.C], name: str) -> list[shards.C]:
        """What the job with this name takes of the cells, or all of them for an empty name."""
        return shards.choose(cells, self.group, self.run.params.shard_size, name)

    def shard(self, name: str) -> list[Arm]:
        """The arms of one shard, or all of them for an empty name. A large arm comes in parts."""
        return self.chosen(self.arms, name)

    def turns_file(self, cell: Cell) -> Path:
        return self.folder / "private" / "turns" / f"{cell.part_name}-{cell.fingerprint[:12]}.parquet"

    def save(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        private_folder(self.folder)
        drawn = turns[~turns["scripted"]]
        faults = drawn.loc[(drawn["status"] == "error") & (drawn["error"] != EMPTY), "error"]
        if len(faults) == len(drawn) > 0:
            raise ModelError(f"Every call of {cell.name} failed. Mend the cause, and rerun: {faults.iloc[0]}")
        self.note_failures(cell.part_name, len(faults))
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
        files = [self.turns_file(part) for part in self.parts(cell)]
        if all(file.exists() for file in files):
            return pd.concat(map(read_records, files), ignore_index=True)
        if (whole := self.turns_file(replace(cell, span=None) if cell.span else cell)).exists():
            return shards.within(read_records(whole), cell.span)
        if self.rehearsed:
            return self.placed(cell, self.rehearse(cell))
        raise InputError(
            f"The turns of {cell.name} are not here, or were made with other params. Make them with: "
            f"snakemake --config run={self.run.name} study={self.name}"
        )

    def texts(self, cell: Cell) -> pd.DataFrame:
        """The `turn_id` and `text` of all that the cell's labels describe, for `manyturn verify --text`."""
        return self.turns(cell)

    def all_turns(self) -> pd.DataFrame:
        return pd.concat([self.turns(cell) for cell in self.cells], ignore_index=True)

    def rehearse(self, cell: Cell) -> pd.DataFrame:
        """The cell's turns from scripted stand-ins, with no store."""
        assert isinstance(cell, Arm)
        return engine.simulate(
            cell.scenarios, *self.speakers(cell), cell.depth, cell.branching, self.run.params.seed
        )

    def to_judge(self, name: str) -> list[Cell]:
        """What one job of the judging stage labels, a part at a time. An empty name is all of it."""
        cells = [] if name == GATHER else self.chosen(self.cells, name)
        return [part for cell in cells for part in self.parts(cell)]

    def save_labels(self, part: Cell, judged: Sequence[pd.DataFrame]) -> None:
        """Keep what each of the part's judgings returned, until `publish` joins all the parts."""
        private_folder(self.folder)
        for number, labels in enumerate(judged):
            write_records(labels, self._labels_folder(part) / f"{number}.parquet")
        self._labels_folder(part).mkdir(parents=True, exist_ok=True)
        if self.is_large:
            failed = {
                turn for labels in judged for turn in labels["turn_id"][labels["reason"] == "judge error"]
            }
            self.note_failures(f"judging-{part.part_name}", len(failed))

    def saved_labels(self, part: Cell) -> pd.DataFrame:
        files = (
            self._labels_folder(part) / f"{number}.parquet" for number in range(len(self.judgings(part)))
        )
        return pd.concat(map(read_records, files), ignore_index=True)

    def label_files(self, name: str = "") -> list[Path]:
        """What one judging job saved, or all of them, in an order that no shard size changes."""
        taken = None if name in ("", GATHER) else {part.part_name for part in self.to_judge(name)}
        return [
            self._labels_folder(part) / f"{number}.parquet"
            for cell in self.cells
            if (parts := [part for part in self.parts(cell) if taken is None or part.part_name in taken])
            for number in range(len(self.judgings(cell)))
            for part in parts
        ]

    def _labels_folder(self, part: Cell) -> Path:
        return self.folder / "private" / "labels" / digest(self._fingerprint_once, part.part_name)[:16]

    @cached_property
    def _fingerprint_once(self) -> str:
        return self.fingerprint

    @property
    def is_large(self) -> bool:
        """Whether it has outgrown one shard, so that its later stages are split too."""
        return sum(cell.planned for cell in self.cells) > self.run.params.shard_size

    def tuning_jobs(self, needs: Sequence[Job] = ()) -> dict[str, Job]:
        return {
            name: Job(self.folder, "02_finetune", name, needs, tuning.fingerprint, heavy=True)
            for name, tuning in self.tunings.items()
        }

    def simulation_jobs(self, tuning_jobs: Mapping[str, Job]) -> list[Job]:
        jobs = []
        for shard, arms in self.sharded(self.arms).items():
            needs = [tuning_jobs[name] for name in dict.fromkeys(a.tuning.name for a in arms if a.tuning)]
            jobs.append(self.turns_job("03_simulate", arms, needs, shard))
        return jobs

    def turns_job(self, notebook: str, cells: Iterable[Cell], needs: Sequence[Job], arm: str = "") -> Job:
        cells = list(cells)
        files = [self.turns_file(cell) for cell in cells]
        failures = [mark for cell in cells for mark in self._last_failure(cell.part_name)]
        params = [file.name for file in files] + failures
        remote = self._own_screens_are_remote and not any(
            resources.loads_weights(self.run, key) for c in cells for key in self.speaker_keys(c)
        )
        return Job(self.folder, notebook, arm, needs, params, files, heavy=True, remote=remote)

    def labels_job(self, needs: Sequence[Job], notebook: str = "05_judge") -> Job:
        outputs = [self.folder / "labels.parquet", self.folder / "manifest.json"]
        params = [self.fingerprint, *self._last_failure("judging")]
        # Another notebook than the shared one may load anything.
        remote = notebook == "05_judge" and self.judges_are_remote
        return Job(self.folder, notebook, "", needs, params, outputs, heavy=True, remote=remote)

    def judging_jobs(self, needs: Sequence[Job]) -> list[Job]:
        """The one `labels_job`, or for a large study a job a shard and a last one that joins their labels."""
        if not self.is_large:
            return [self.labels_job(needs)]
        jobs = self.judging_shards(needs)
        return [*jobs, replace(self.labels_job(jobs), arm=GATHER, heavy=False)]

    def judging_shards(self, needs: Sequence[Job]) -> list[Job]:
        """Each waits only for the turns that it reads, so judging begins while other shards still speak."""
        whole = self.labels_job(needs)
        return [
            replace(
                whole,
                arm=name,
                needs=shards.awaited(needs, [self.turns_file(part) for part in parts]),
                params=[
                    [self._labels_folder(part).name, *self._last_failure(f"judging-{part.part_name}")]
                    for part in parts
                ],
                outputs=[self._labels_folder(part) for part in parts],
                sharded=True,
                remote=all(map(self.is_judged_remotely, parts)),
            )
            for name, parts in self.sharded(self.cells).items()
        ]

    def is_judged_remotely(self, cell: Cell) -> bool:
        """Whether a job that judges it loads no weights, and so needs no GPU."""
        return self.judges_are_remote

    @property
    def judges_are_remote(self) -> bool:
        loaded = any(resources.judge_loads_weights(self.run, key) for key in self.judge_keys)
        return self._own_screens_are_remote and not loaded

    @property
    def _own_screens_are_remote(self) -> bool:
        """Those that the study itself puts in front of models. Any of its jobs may consult them."""
        attached = {key for model in self.model_keys for key in self.run.params.models[model].safeguards}
        screens = self.run.screened(key for key in self.safeguard_keys if key not in attached).values()
        return not any(resources.judge_loads_weights(self.run, spec.judge) for spec in screens)

    def results_job(self, needs: Sequence[Job] = ()) -> Job:
        """With no `needs`, it starts from the committed labels and has no path to any model."""
        published = sorted((project_root() / "params" / "published").glob(f"{self.name}*"))
        people = list(self.folder.glob("people.parquet"))
        committed = [] if needs else [self.folder / "labels.parquet", self.folder / "manifest.json"]
        inputs = [*published, *people, *committed]
        outputs = [self.folder / "tables", self.folder / "figures"]
        hashes = [hash_input(file) for file in inputs]
        return Job(self.folder, self.results_notebook, "", needs, hashes, outputs, inputs=inputs)
