"""A job: one execution of one notebook. The Snakefile makes a rule of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from manyturn.hashing import digest


@dataclass(frozen=True)
class Job:
    folder: Path  # outputs/RUN/STUDY
    notebook: str
    shard: str = ""  # the part of the stage that this job takes, if the stage is split
    needs: Sequence["Job"] = ()
    params: Any = None  # the slice of the params that decides its outputs, input files' hashes included
    outputs: Sequence[Path] = ()
    heavy: bool = False  # it may run torch, and so takes every core
    gpu: bool = False  # it loads a model's weights, or has vLLM do so
    inputs: Sequence[Path] = ()  # files that no job of this workflow writes
    sharded: bool = False  # its study has outgrown the run's shard_size
    own_store: bool = False  # it writes its replies to a file of its own

    @property
    def name(self) -> str:
        study, stage = self.folder.name, self.notebook.partition("_")[2]
        return "_".join(filter(None, (study, "results" if stage == study else stage, self.shard)))

    @property
    def makes_results(self) -> bool:
        return self.folder / "tables" in self.outputs

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.notebook, self.shard, self.params, [job.fingerprint for job in self.needs])

    @property
    def receipt(self) -> Path:
        """An output whose name changes with the params.

        Snakemake notices changed params only through its own metadata, which a fresh clone lacks. It
        always notices a missing output.
        """
        return self.folder / "private" / "receipts" / self.name / self.fingerprint[:16]

    @property
    def log(self) -> Path:
        """The executed notebook. As an output it would be deleted just when its traceback is needed."""
        return self.folder / "private" / "notebooks" / f"{self.name}.ipynb"

    @property
    def cause(self) -> Path:
        """Why it failed, if it has failed since the run began."""
        return self.log.with_suffix(".error")

    @property
    def parameters(self) -> Mapping[str, str]:
        return {
            "run": self.folder.parent.name,
            "study": self.folder.name,
            **({"arm": self.shard} if self.shard else {}),
            **({"job_store": self.name} if self.own_store else {}),
        }
