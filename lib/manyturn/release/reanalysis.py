"""A reanalysis's labels are other people's rows. They are never passed on, so a check must make them anew."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from manyturn import studies
from manyturn.errors import InputError
from manyturn.readers.pinned import DATA_FOLDER, DataMissing
from manyturn.release.findings import Findings
from manyturn.release.rebuild import folder_of
from manyturn.studies.large_models import LargeModelsStudy
from manyturn.workflow.jobs import Job
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.run import Run, RunFile
from manyturn.workflow.runner import Runner

LABELS = "labels.parquet"


def withholds_labels(folder: Path) -> bool:
    """The other shipped studies make their own labels, whatever a manifest says."""
    with suppress(InputError):
        can = folder.name == LargeModelsStudy.name or not studies.is_shipped(folder)
        return can and read_manifest(folder).get("evidence") == "reanalysed"
    return False


def with_labels(jobs: Sequence[Job], empty: Path, findings: Findings) -> list[Job]:
    """The jobs that can be rebuilt, once the labels that can be made again are under `empty`."""
    able: list[Job] = []
    for job in jobs:
        if not all(need in able for need in job.needs):
            findings.unchecked.append(f"{folder_of(job)}, which reads tables that could not be rebuilt.")
        elif not withholds_labels(job.folder) or _find_labels(job, empty, findings):
            able.append(job)
    return able


def withhold(staged: Path, findings: Findings) -> None:
    for file in sorted(staged.glob(f"outputs/*/*/{LABELS}")):
        if withholds_labels(file.parent):
            file.unlink()
            findings.notes.append(f"{file.relative_to(staged)} is left out, as it holds other people's rows.")


def _find_labels(job: Job, empty: Path, findings: Findings) -> bool:
    folder, why = folder_of(job), "only a study that ships with manyturn is run to check them"
    if job.folder.name == LargeModelsStudy.name:
        try:
            _make_again(job, empty / folder, findings)
            return True
        except DataMissing:
            why = f"{DATA_FOLDER} names no folder with the published files (see docs/large-models.md)"
        except InputError as error:
            findings.problems.append(f"The labels of {folder} cannot be made again. {error}")
            return False
    if here := (job.folder / LABELS).exists():
        findings.unchecked.append(f"{folder}: that its labels follow from their source, as {why}.")
    else:
        findings.unchecked.append(f"{folder}: its tables and figures. Its labels are not shipped, and {why}.")
    return here


def _make_again(job: Job, target: Path, findings: Findings) -> None:
    """With the default settings, so that nothing which is being checked can ask for a download."""
    params = RunFile(evidence="reanalysed", studies={job.folder.name: {}})
    study = LargeModelsStudy(Run(job.folder.parent.name, params))
    study.folder = target
    runner = Runner(study)
    for cell in study.cells:
        runner.judge(cell)
    made, promised, folder = runner.publish(), read_manifest(job.folder), folder_of(job)
    if wrong := [key for key in ("sources", "cells", "counts") if made[key] != promised.get(key)]:
        raise InputError(f"Its manifest has other {wrong[0]} than the published files give.")
    findings.passed.append(f"{folder}: its labels were made again from {len(study.cells)} published files.")
    if made["labels_sha256"] != promised.get("labels_sha256"):
        findings.notes.append(f"{folder}: they lack the manifest's hash, as under another pandas or pyarrow.")
