"""Running the results notebooks in an empty folder, which gets the labels and nothing private."""

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import papermill

from manyturn.concurrency import notify
from manyturn.release.template import copy_files, installed_project, public_files
from manyturn.workflow.jobs import Job
from manyturn.workflow.provenance import with_companion

# Jobs run side by side, so each gets one thread.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "TQDM_DISABLE": "1"}


def folder_of(job: Job) -> Path:
    """Relative to the root of any project."""
    return Path("outputs", job.folder.parent.name, job.folder.name)


def notebook_of(job: Job) -> Path:
    return Path("notebooks", f"{job.notebook}.ipynb")


def sources_of(root: Path, job: Job) -> list[Path]:
    """The labels, the manifest and whatever else lies beside them."""
    folder = folder_of(job)
    files = public_files(root, folder)
    return [file for file in files if file.relative_to(folder).parts[0] not in ("tables", "figures")]


def cited_by(job: Job) -> list[Path]:
    """The tables of another run that it reads."""
    outputs = job.folder.parents[1]
    return [file.relative_to(outputs.parent) for file in job.inputs if file.is_relative_to(outputs)]


def notebooks_of(root: Path, job: Job) -> list[Path]:
    """Its notebook under `root`, after any companion."""
    return [file.relative_to(root) for file in with_companion(root / notebook_of(job))]


def rebuild(root: Path, jobs: Sequence[Job], empty: Path, notebooks: Path) -> dict[Path, str]:
    """Rebuild from the labels under `root`, or any that `empty` has, and return why each failed folder did.

    The notebooks and the papers' values come from the project `notebooks`. All other params are the installed
    ones, which only the viewers' demo run reads: so a rebuild cannot come to depend on a private input.
    """
    copy_files(public_files(installed_project(), "params"), installed_project(), empty)
    code = [file for job in jobs for file in notebooks_of(notebooks, job)]
    copy_files([*public_files(notebooks, "params/published"), *code], notebooks, empty)
    audit = Job(jobs[0].folder.with_name("audit"), "")  # every study's checks read its labels, if it has run
    sources = [file for job in (*jobs, audit) for file in (*sources_of(root, job), *cited_by(job))]
    copy_files([file for file in sources if not (empty / file).exists()], root, empty)
    (empty / "Snakefile").touch()

    notify(f"Running {', '.join(job.notebook for job in jobs)} in an empty folder.")
    started: dict[Path, Future[str | None]] = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for job in jobs:  # each comes after its needs, so no worker waits for a job that has not begun
            needs = [started[folder_of(need)] for need in job.needs]
            started[folder_of(job)] = pool.submit(_run, job, needs, empty)
    return {folder: cause for folder, future in started.items() if (cause := future.result())}


def _run(job: Job, needs: Sequence[Future[str | None]], root: Path) -> str | None:
    if any(need.result() for need in needs):
        return "A notebook that it needs has failed."
    notebook, private = root / notebook_of(job), root / folder_of(job) / "private"
    log, receipt = private / "notebooks" / notebook.name, private / "receipts" / "done"
    for file in (log, receipt):
        file.parent.mkdir(parents=True, exist_ok=True)
    # An author may have saved the notebook with its viewer on a private run.
    offered, known = {**job.parameters, "viewer_run": "demo"}, papermill.inspect_notebook(str(notebook))
    parameters = [f"{name}={value}" for name, value in offered.items() if name in known]
    done = subprocess.run(
        [sys.executable, "-m", "manyturn", "job", notebook, log, receipt, *parameters, "--results"],
        cwd=root,
        env=os.environ | _ENVIRONMENT,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if not done.returncode:
        return None
    # The executed notebook that the message points to goes with the folder.
    said = [line for line in done.stderr.rpartition("manyturn: ")[2].splitlines() if log.name not in line]
    return " ".join(said)[-600:].replace(f"{root}{os.sep}", "") or f"It ended with status {done.returncode}."
