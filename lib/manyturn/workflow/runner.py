"""`Runner`: does one job's share of any study, and keeps what it makes. The stage notebooks call it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.concurrency import notify
from manyturn.errors import InputError, ModelError
from manyturn.models.reasoning import EMPTY
from manyturn.params import suggest
from manyturn.paths import in_workflow, private_folder, scratch_folder
from manyturn.records import read_records, write_records
from manyturn.store import JobStore
from manyturn.workflow import files, gather, manifest, schedule
from manyturn.workflow.design import Cell, Preparation, preparations
from manyturn.workflow.study import JUDGE_NOTEBOOK, Study, with_factors

PATIENCE = 20  # failed calls of a judge that has not answered once, before its job stops early


class Runner:
    """With a name in `job_store`, its replies go into a file of that job's own, as a cluster needs."""

    def __init__(self, study: Study, job_store: str = "") -> None:
        self.study: Any = study
        self.store = study.store = JobStore(study.folder, job_store)
        self._judges = gather.JudgeCalls()

    def cells(self, notebook: str, shard: str = "") -> list[Cell]:
        """What the notebook's job for this shard takes, or all its jobs together. A large arm is in parts."""
        shards = schedule.shards_of(self.study, notebook)
        if not shard:
            return [part for parts in shards.values() for part in parts]
        if notebook == JUDGE_NOTEBOOK and shard == schedule.PUBLISH:
            return []
        if shard not in shards:
            raise InputError(f"{notebook} has no shard {shard!r}. {suggest(shard, sorted(shards))}")
        return shards[shard]

    def preparations(self, notebook: str, name: str = "") -> list[Any]:
        """The study's own that the notebook runs, such as its trainings: all, or the one with this name."""
        steps = [
            s
            for s in preparations(self.study.cells)
            if (s.folder, s.notebook) == (self.store.folder, notebook)
        ]
        if name and name not in (names := [step.name for step in steps]):
            raise InputError(f"{self.study.name} has no {name!r} for {notebook}. {suggest(name, names)}")
        return [step for step in steps if name in ("", step.name)]

    def prepare(self, step: Preparation) -> Any:
        """Run a preparation that calls a model, and return its result."""
        assert step.run
        result = step.run(self.store)
        self._retry_later(step.stage)
        return result

    def run(self, cell: Cell) -> pd.DataFrame:
        """Make the cell's turns with its stage's function, and save them."""
        turns, _ = self._write(cell, cell.stage.run(self.study, cell, self.store))
        self._retry_later(cell.part_name)  # by the store's count: a turn can be missing though no call failed
        return turns

    def save(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        """Write turns that were made by hand under private/, with the cell's factors."""
        turns, failed = self._write(cell, turns)
        self._retry_later(cell.part_name, failed)
        return turns

    def judge(self, part: Cell) -> None:
        """Label the part's turns with each of its judgings, and keep the labels until `publish`."""
        study = self.study
        if part.stage.notebook:
            turns = study.turns(part)
        else:
            turns, _ = self._write(part, part.stage.run(study, part, self.store))
        self.save_labels(part, [judging.labels(turns, self.store) for judging in study.judgings(part)])

    def save_labels(self, part: Cell, judged: Sequence[pd.DataFrame]) -> None:
        private_folder(self.study.folder)
        (folder := files.labels_folder(self.study, part)).mkdir(parents=True, exist_ok=True)
        for number, labels in enumerate(judged):
            write_records(labels, folder / f"{number}.parquet")
            self._judges.add(labels)
        self._stop_if(self._judges.never_answered(PATIENCE))
        if schedule.is_judged_in_shards(self.study):
            failed = {turn for labels in judged for turn in gather.judge_errors(labels)}
            self._retry_later(f"{files.JUDGING}-{part.part_name}", len(failed))

    def label_files(self, parts: Sequence[Cell] = ()) -> list[Path]:
        """What judging these parts saved, or all of them, in an order that no shard size changes."""
        study, taken = self.study, {part.part_name for part in parts}
        return [
            files.labels_folder(study, part) / f"{number}.parquet"
            for cell in study.cells
            if (
                own := [
                    p for p in cell.parts(study.run.params.shard_size) if not taken or p.part_name in taken
                ]
            )
            for number in range(len(study.judgings(cell)))
            for part in own
        ]

    def labels(self, part: Cell) -> pd.DataFrame:
        return pd.concat(map(read_records, self.label_files([part])), ignore_index=True)

    def publish(
        self, labels: pd.DataFrame | Sequence[Path] | None = None, *, keep_results: bool = False, **notes: Any
    ) -> dict[str, Any]:
        """Write labels.parquet and manifest.json, by default from all saved labels. Returns the manifest.

        With `keep_results`, only the workflow replaces those of a study that has its tables: by hand they go
        to scratch/RUN/STUDY.
        """
        folder, labels = self.study.folder, self.label_files() if labels is None else labels
        kept = keep_results and not in_workflow() and (folder / "tables").is_dir()
        written, counts = manifest.write(self.study, labels, notes, scratch_folder(folder) if kept else None)
        if kept and written["labels_sha256"] != manifest.read_manifest(folder)["labels_sha256"]:
            notify(f"These labels are in {scratch_folder(folder)}, as only snakemake replaces the run's own.")
        self._retry_later(files.JUDGING, counts.judge_errors)
        self._stop_if(counts.judges.never_answered())
        return written

    def _write(self, cell: Cell, turns: pd.DataFrame) -> tuple[pd.DataFrame, int]:
        private_folder(self.study.folder)
        drawn = turns.reindex(columns=["scripted", "speaker", "status", "error"]).query("scripted != True")
        failed = (drawn["status"] == "error") & (drawn["error"] != EMPTY)
        faults, targets = drawn.loc[failed, "error"], failed[drawn["speaker"] == "target"]
        # A simulated user who still speaks must not hide a target that never answers.
        if len(faults) == len(drawn) > 0 or targets.sum() == len(targets) > 0:
            cause = self.store.last_error() if self.store.failed else faults.iloc[0]
            raise ModelError(f"Every call of {cell.name} failed. Mend the cause, and rerun: {cause}")
        write_records(turns := with_factors(cell, turns), self.study.turns_file(cell))
        return turns, len(faults)

    def _stop_if(self, silent: Sequence[str]) -> None:
        if silent:
            cause = self.store.last_error()
            raise ModelError(
                f"Every call of the judge {silent[0]!r} failed. Mend the cause, and rerun: {cause}"
            )

    def _retry_later(self, part: str, seen: int = 0) -> None:
        """The store knows of every failed call, whichever model or judge a stage asked."""
        files.mark_failures(self.study.folder, part, max(seen, len(self.store.failed)))
        self.store.failed.clear()
