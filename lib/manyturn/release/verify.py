"""`manyturn verify`: do a run's tables follow from its labels, and are those the labels of its manifests?"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from manyturn import studies
from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.paths import LARGE_MODELS, project_root, study_name
from manyturn.release import hashes, quotes, reanalysis
from manyturn.release.compare import differences, figure_differences
from manyturn.release.findings import Findings
from manyturn.release.rebuild import folder_of, notebook_of, notebooks_of, rebuild
from manyturn.release.template import installed_project, public_files
from manyturn.report import captions
from manyturn.workflow import provenance
from manyturn.workflow.jobs import Job
from manyturn.workflow.provenance import Provenance, code_of


def verify(
    run: str,
    *,
    study: str | None = None,
    text: bool = False,
    installed_notebooks: bool = False,
    tolerance: float = 0,
) -> Findings:
    """Audit outputs/RUN, and change nothing there. With `text`, also hold the private text to its hashes."""
    root, findings = project_root(), Findings()
    every_job = studies.result_jobs(run)
    jobs = _chosen(every_job, study_name(study)) if study else every_job
    notebooks = installed_project() if installed_notebooks else root
    _note_edited(notebooks, jobs, findings)
    if (root / hashes.INDEX).exists():
        hashes.check_index(root, findings)
    if not study:
        _check_none_is_left_over(root, jobs, findings)
    _check_quotes(root, jobs[-1].folder if study else jobs[0].folder.parent, findings)
    if run == "reference" and not study and (root / LARGE_MODELS / "figures").is_dir():
        # The README opens with that run's finding and figure.
        _check_quotes(root, root / LARGE_MODELS, findings)
        _check_hashes_of_figures(root, LARGE_MODELS, findings)
        findings.notes.append(f"For the tables of {LARGE_MODELS}, run: manyturn verify large_models")
    for job in jobs:
        if text and reanalysis.withholds_labels(job.folder):
            findings.notes.append(f"{folder_of(job)} generated no text, so --text does not apply.")
        elif text and hashes.has_labels(job.folder):
            hashes.check_text(run, job.folder.name, findings)
    with tempfile.TemporaryDirectory(prefix="manyturn-") as empty:
        able = reanalysis.with_labels(jobs, Path(empty), findings)
        for job in (job for job in jobs if job not in able):
            _check_hashes_of_figures(root, folder_of(job), findings)
        failures = rebuild(root, able, Path(empty), notebooks) if able else {}
        check_results(root, able, Path(empty), failures, findings, tolerance)
    return findings


def check_results(
    root: Path,
    jobs: Sequence[Job],
    rebuilt: Path,
    failures: Mapping[Path, str],
    findings: Findings,
    tolerance: float = 0,
) -> None:
    """Hold each job's folder under `root` to its manifest, and to the same folder under `rebuilt`."""
    if tolerance:
        findings.notes.append(f"The numbers in a CSV table may differ by {tolerance}.")
    for job in jobs:
        folder = folder_of(job)
        withheld = (
            reanalysis.withholds_labels(root / folder) and not (root / folder / "labels.parquet").exists()
        )
        if hashes.has_labels(root / folder) and not withheld:
            hashes.check_manifest(root, folder, findings)
        if folder in failures:
            findings.problems.append(f"{folder} cannot be rebuilt by {notebook_of(job)}: {failures[folder]}")
            continue
        _check_figures(root, rebuilt, folder, findings)
        if found := differences(root / folder, rebuilt / folder, tolerance):
            findings.problems += [f"{folder}/{difference}" for difference in found]
        elif count := len(public_files(root / folder, "tables")):
            findings.passed.append(f"{folder}: all {count} files in tables/ are as rebuilt.")
        else:
            findings.problems.append(f"{folder} has no tables, and {notebook_of(job)} writes none.")


def _chosen(jobs: Sequence[Job], study: str) -> list[Job]:
    named = {job.folder.name: job for job in jobs}
    if study not in named:
        raise InputError(f"This run has no results for {study!r}. {suggest(study, list(named))}")
    wanted = {study}
    for job in reversed(jobs):
        if job.folder.name in wanted:
            wanted |= {need.folder.name for need in job.needs}
    return [job for job in jobs if job.folder.name in wanted]


def _note_edited(notebooks: Path, jobs: Sequence[Job], findings: Findings) -> None:
    for job in jobs:
        if not (notebook := notebooks / notebook_of(job)).exists():
            raise InputError(f"There is no {notebook}. A user's own study runs only its author's notebook.")
        for file in notebooks_of(notebooks, job):
            code, installed = [cell.source for cell in code_of(notebooks / file)], installed_project() / file
            if not installed.exists() or code != [cell.source for cell in code_of(installed)]:
                findings.notes.append(f"The code of {file} is not that of the installed manyturn. Read it.")
        made, now = Provenance.read(job.folder), Provenance.of(job.folder, notebook).notebooks
        findings.notes += [
            f"The code of notebooks/{name} differs from the code that made the tables of {folder_of(job)}."
            for name in (sorted({*now, *made.notebooks}) if made else ())
            if made and made.notebooks.get(name) != now.get(name)
        ]


def _check_figures(root: Path, rebuilt: Path, folder: Path, findings: Findings) -> None:
    """Hashes show a figure that was changed since, and a new drawing shows one whose hash was changed too."""
    made, redrawn = Provenance.read(root / folder), Provenance.read(rebuilt / folder)
    if not redrawn or not redrawn.figures:
        return
    if not made:
        # Captions came with the same release as this record.
        said = findings.problems if (root / folder / captions.FILE).exists() else findings.notes
        said.append(f"{folder} has no {provenance.FILE}, so its figures are not compared. Rebuild them.")
        return
    alike = made.matplotlib == redrawn.matplotlib
    if found := figure_differences(root / folder, rebuilt / folder, made.figures, redrawn=alike):
        findings.problems += [f"{folder}/{difference}" for difference in found]
    else:
        how = "and look as redrawn" if alike else f"but are not compared, as matplotlib was {made.matplotlib}"
        findings.passed.append(
            f"{folder}: all {len(made.figures)} files in figures/ have their hashes, {how}."
        )


def _check_hashes_of_figures(root: Path, folder: Path, findings: Findings) -> None:
    """All that can be checked of figures that are not drawn again."""
    if made := Provenance.read(root / folder):
        found = figure_differences(root / folder, root / folder, made.figures, redrawn=False)
        findings.problems += [f"{folder}/{difference}" for difference in found]


def _check_quotes(root: Path, within: Path, findings: Findings) -> None:
    found = [fault for page in quotes.pages(root) for fault in quotes.check(page, within)]
    findings.problems += [fault.replace(f"{root}{os.sep}", "") for fault in found if fault]
    if found and not any(found):
        quoted = f"{len(found)} quotes of {within.relative_to(root)}"
        findings.passed.append(f"All {quoted} in the README, the docs and the notebooks are the tables'.")


def _check_none_is_left_over(root: Path, jobs: Sequence[Job], findings: Findings) -> None:
    for tables in sorted(jobs[0].folder.parent.glob("*/tables")):
        if tables.parent not in [job.folder for job in jobs]:
            findings.problems.append(f"{tables.relative_to(root)} is here, and no notebook rebuilds it.")
