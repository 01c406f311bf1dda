"""What the Snakemake that submits jobs settles beforehand for those that run them on the nodes."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from manyturn import disk
from manyturn import store_files as files
from manyturn.errors import InputError
from manyturn.old_names import old_names
from manyturn.paths import private_folder
from manyturn.workflow.jobs import Job

FORMAT_VERSION = 1

__getattr__ = old_names(__name__)


def start(jobs: Sequence[Job]) -> None:
    """Called once, before the first job."""
    for job in jobs:
        job.cause.unlink(missing_ok=True)
    for folder in dict.fromkeys(job.folder for job in jobs):
        with disk.needing_room(folder):
            files.settle(private_folder(folder))
        names = {job.name: job.receipt.name for job in jobs if job.folder == folder}
        disk.write(_agreed(folder), json.dumps({"format_version": FORMAT_VERSION, "receipts": names}))


def receipts(jobs: Sequence[Job], on_node: bool) -> dict[str, Path]:
    """Each job's receipt, as it was named when the run started.

    A node reads the Snakefile anew, and by then a failed call in an earlier job may have renamed the
    receipts of the next run.
    """
    if not on_node:
        return {job.name: job.receipt for job in jobs}
    folders = dict.fromkeys(job.folder for job in jobs)
    names = {folder: json.loads(_agreed(folder).read_text())["receipts"] for folder in folders}
    if unknown := [job.name for job in jobs if job.name not in names[job.folder]]:
        raise InputError(
            f"The run file has gained the job {unknown[0]} since this run began. Start it again."
        )
    return {job.name: job.receipt.with_name(names[job.folder][job.name]) for job in jobs}


def with_stores(jobs: Sequence[Job], on_node: bool) -> list[Job]:
    """The jobs, with a store of its own for each stage's, unless this is a small run on one machine."""
    own = on_node or any(job.sharded for job in jobs)
    return [replace(job, own_store=own and not job.makes_results) for job in jobs]


def _agreed(folder: Path) -> Path:
    return folder / "private" / "receipts" / "agreed.json"
