"""`manyturn export`: a run's public results as one archive, which verifies on its own."""

import html
import json
import re
import shlex
import tempfile
import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import nbformat
import yaml

from manyturn import disk, studies
from manyturn.errors import InputError
from manyturn.paths import project_root
from manyturn.records import read_records
from manyturn.release import hashes, page, reanalysis, screening
from manyturn.release.findings import Findings
from manyturn.release.rebuild import cited_by, folder_of, notebooks_of, rebuild, sources_of
from manyturn.release.redaction import WITHHELD, redact
from manyturn.release.template import copy_files, is_private, public_files
from manyturn.release.verify import check_results
from manyturn.release.wheel import write_wheel
from manyturn.report.captions import Captions
from manyturn.report.summary import answer_html
from manyturn.report.tables import as_text
from manyturn.studies.large_models import study as large_models
from manyturn.workflow import provenance
from manyturn.workflow.jobs import Job
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.provenance import code_of

_DECIDE_THE_NUMBERS = (
    "matplotlib",
    "numpy",
    "pandas",
    "pingouin",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "statsmodels",
)

_README = """# Results of the manyturn run `{run}`

Open `report.html` to read them: it opens with what each study found, and what that does not show.
To check them, run this in this folder, with Python 3.11 or newer:

    python3 -m venv .venv && . .venv/bin/activate
    pip install --constraint constraints.txt {wheel}
    {command}

That checks the hashes, and rebuilds every table from the labels, with no model, key or network. **It runs the
code in `notebooks/` and in that wheel, which the archive's author could have changed.** Read it first, or
install manyturn {version} from its own source and add `--installed-notebooks`.
`jupyter lab` opens the notebooks, which change no result here when they are run by hand.

| Path | Holds |
|---|---|
| `outputs/{run}/STUDY/` | Labels, the manifest, tables (CSV and LaTeX) and figures (PDF and PNG) |
| `params/resolved/` | The settings that made each study's labels |
| `params/published/` | The papers' values |
| `notebooks/` | The code that turns labels into tables |
| `{wheel}` | The library, as the author had it |
| `{index}` | The SHA-256 of every other file |

Generated text is left out, and each label carries the SHA-256 of its turn's text. Input files are given by
their hashes, unless the author included them. Free text among the settings reads `{withheld}`.
The labels of a `reanalysed` study are other people's rows, and are left out too: `verify` says what it needs.
"""

_SNAKEFILE = '''"""Marks the root of this archive. It can be verified, but cannot run a model."""


rule verify:
    shell:
        {command!r}
'''


def export(run: str, archive: Path, include: Sequence[Path] = (), tolerance: float = 0) -> Findings:
    """Write the ZIP file `archive`, unless there are problems. `include` names files that may be public."""
    root, jobs = project_root(), studies.result_jobs(run)
    if archive.suffix != ".zip" or not archive.parent.is_dir() or archive.is_dir():
        raise InputError(f"{archive} should be a file that ends in .zip, in a folder that exists.")
    included = _included(root, include)
    with tempfile.TemporaryDirectory(prefix="manyturn-") as scratch:
        staged, rebuilt = Path(scratch, "archive"), Path(scratch, "rebuilt")
        findings = stage(root, jobs, staged, included)
        if findings.problems:
            return findings
        # Drawn anew from what is staged, the figures can show nothing that the archive withholds.
        failures = rebuild(staged, jobs, rebuilt, notebooks=staged)
        redrawn = [folder_of(job) / part for job in jobs for part in ("figures", provenance.FILE)]
        copy_files(public_files(rebuilt, *redrawn), rebuilt, staged)
        check_results(staged, jobs, rebuilt, failures, findings, tolerance)
        if not findings.problems:
            reanalysis.withhold(staged, findings)
            _finish(run, jobs, staged)
            _zip(staged, archive)
    return findings


def stage(root: Path, jobs: Sequence[Job], staged: Path, included: Sequence[Path] = ()) -> Findings:
    """Gather in `staged` the tables and all that rebuilds them, with nothing private."""
    unsound, findings = Findings(), Findings()
    for job in jobs:
        if hashes.has_labels(job.folder):
            hashes.check_manifest(root, folder_of(job), unsound, inputs=False)
    if unsound.problems:
        return unsound
    copy_files([*included, *public_files(root, "params/published")], root, staged)
    for job in jobs:
        _stage_job(job, root, staged, included, findings)
    findings.problems += screening.leaks(staged, public_files(staged, "."), root, _key_variables(jobs))
    return findings


def _included(root: Path, paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no {path} to include. Check the path.")
        place = path.resolve()
        if root.resolve() not in place.parents or is_private(place.relative_to(root.resolve())):
            raise InputError(
                f"{path} is private, or not inside the project. To publish it, copy it to params/."
            )
        files += public_files(root, place.relative_to(root.resolve()))
    return files


def _stage_job(job: Job, root: Path, staged: Path, included: Sequence[Path], findings: Findings) -> None:
    folder = folder_of(job)
    tables = public_files(root, folder / "tables")
    copy_files([*tables, *cited_by(job)], root, staged)
    code = "\n".join(_stage_code(root / file, staged / file, job.folder) for file in notebooks_of(root, job))
    shown: set[str] = set()
    for file in sources_of(root, job):
        if file == folder / "manifest.json" or (file in included and file.name != "labels.parquet"):
            continue
        if file.suffix != ".parquet":
            findings.notes.append(f"{file} is left out, as it may hold text. If not, add it with --include.")
        elif (column := screening.text_column(records := read_records(root / file))) is None:
            copy_files([file], root, staged)
            shown.update(*screening.values_in(records).values())
        elif file.name == "labels.parquet":
            findings.problems.append(f"{file} holds text in the column {column!r}. Give it short names.")
        else:
            findings.notes.append(f"{file} is left out, as it holds text in the column {column!r}.")
    if hashes.has_labels(job.folder):
        printed = code + "".join((root / file).read_text("utf-8", "replace") for file in tables)
        printed += large_models.SOURCES.read_text(encoding="utf-8")  # the credits, which are public
        design = studies.design_of(folder.name) if studies.is_shipped(job.folder) else None
        paths = [file.as_posix() for file in included]
        _stage_manifest(redact(read_manifest(job.folder), design, shown, printed, paths), staged, folder)


def _stage_code(notebook: Path, target: Path, folder: Path) -> str:
    """Outputs may show private turns, and prose may quote them, so the run's answer stands for both."""
    cells = []
    if answer := Captions.read(folder).answer:
        opening = f"<h1>{html.escape(answer.asked)}</h1>{answer_html(answer)}"
        cells.append(nbformat.v4.new_markdown_cell(as_text(" ".join(opening.split()))))
    for cell in (code := code_of(notebook)):
        tags = cell.metadata.get("tags", [])
        cells.append(nbformat.v4.new_code_cell(cell.source, metadata={"tags": tags}))
        if "parameters" in tags:  # by hand it would open the run that it was written for
            cells.append(provenance.choice_of(folder.parent.name))
    for number, cell in enumerate(cells, start=1):
        cell.id = f"cell-{number}"
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    disk.write(
        target, nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))
    )
    return "\n".join(cell.source for cell in code)


def _stage_manifest(manifest: dict[str, Any], staged: Path, folder: Path) -> None:
    disk.write(staged / folder / "manifest.json", json.dumps(manifest, indent=1) + "\n")
    params = dict(manifest["params"])
    run_file = {"format_version": 1, "evidence": manifest["evidence"], **params}
    run_file["studies"] = {folder.name: run_file.pop("design")}
    disk.write(
        staged / "params" / "resolved" / f"{folder.name}.yaml", yaml.safe_dump(run_file, sort_keys=False)
    )


def _key_variables(jobs: Sequence[Job]) -> set[str]:
    manifests = [read_manifest(job.folder) for job in jobs if hashes.has_labels(job.folder)]
    return set(re.findall(r'"api_key_env": "(\w+)"', json.dumps(manifests)))


def _finish(run: str, jobs: Sequence[Job], staged: Path) -> None:
    names = {"run": run, "version": version("manyturn"), "index": hashes.INDEX, "withheld": WITHHELD}
    names["command"] = shlex.join(["manyturn", "verify", run])
    names["wheel"] = write_wheel(staged).name
    disk.write(staged / "README.md", _README.format(**names))
    disk.write(staged / "Snakefile", _SNAKEFILE.format(**names))
    disk.write(
        staged / "constraints.txt", "".join(f"{name}=={version(name)}\n" for name in _DECIDE_THE_NUMBERS)
    )
    disk.write(staged / "report.html", page.report(run, [staged / folder_of(job) for job in jobs]))
    hashes.write_index(staged, run)


def _zip(folder: Path, archive: Path) -> None:
    """With no times or owners in it, so that the same results give the same bytes."""
    with disk.replacing(archive) as partial, zipfile.ZipFile(partial, "w") as zipped:
        for file in public_files(folder, "."):
            entry = zipfile.ZipInfo(file.as_posix())
            entry.external_attr = 0o100644 << 16
            zipped.writestr(entry, (folder / file).read_bytes(), zipfile.ZIP_DEFLATED)
