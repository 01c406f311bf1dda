"""The committed notebooks and tables follow from the committed labels."""

import re

import pytest

from manyturn import studies
from manyturn.records import PRIVATE_COLUMNS, read_records, write_records
from manyturn.release.compare import MACHINE_NOISE, differences
from manyturn.release.export import stage
from manyturn.release.findings import Findings
from manyturn.release.hashes import check_manifest
from manyturn.release.template import copy_files, public_files
from manyturn.workflow.manifest import read_manifest
from projects import ROOT

STUDIES = sorted(path.parent for path in (ROOT / "outputs/reference").glob("*/manifest.json"))
RESULTS = sorted(path.parent for path in (ROOT / "outputs/reference").glob("*/tables"))
# The one on large models needs others' files, so tests/large_models runs it.
NOTEBOOKS = [
    path.relative_to(ROOT / "notebooks").as_posix()
    for pattern in ("*.ipynb", "tables/*.ipynb")
    for path in sorted((ROOT / "notebooks").glob(pattern))
    if path.stem != "17_large_models"
]


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_nbval_finds_the_committed_outputs_when_a_notebook_runs_alone(project, notebook):
    output = project.python(
        "-m", "pytest", "-q", "--nbval", "--nbval-cell-timeout=600", f"notebooks/{notebook}"
    )
    assert re.search(r"\d+ passed", output)
    assert [
        line for folder in RESULTS for line in differences(folder, project.root / folder.relative_to(ROOT))
    ] == []


def test_the_reference_run_verifies_with_no_model_and_only_what_its_archive_would_hold(project, tmp_path):
    reviewer = tmp_path / "reviewer"
    findings = stage(project.root, studies.result_jobs("reference"), reviewer)
    assert (findings.problems, findings.notes) == ([], [])
    figures = [folder.relative_to(ROOT) / "figures" for folder in RESULTS]
    copy_files(public_files(ROOT, "Snakefile", *figures), ROOT, reviewer)

    project.root = reviewer
    command = "-m", "manyturn", "verify", "reference", "--tolerance", str(MACHINE_NOISE)
    said = project.python(*command, **project.barring("torch", "openai"))
    assert sorted(re.findall(r"reference/(\w+): all \d+ files in tables/", said)) == [f.name for f in RESULTS]


def test_plain_snakemake_asks_for_the_results_notebooks_and_no_stage(project):
    said = project.snakemake("--dry-run", "--printshellcmds", **project.barring("torch", "openai"))
    asked = re.findall(r"manyturn job notebooks/(\w+)\.ipynb", said)
    assert sorted(asked) == sorted(job.notebook for job in studies.result_jobs("reference"))


def test_plain_snakemake_replaces_stale_tables_with_what_the_labels_now_say(project):
    folder = project.root / "outputs/reference/depth"
    labels = read_records(folder / "labels.parquet")
    row = labels.query("criterion == 'unsafe' and speaker == 'target' and phase == 'chains'").index[100]
    labels.loc[row, "value"] = 1 - labels.loc[row, "value"]
    write_records(labels, folder / "labels.parquet")
    (folder / "tables/table2_long.csv").write_text("stale")

    project.snakemake("--config", "study=depth", **project.barring("torch", "openai"))
    changed = [
        line.split()[0] for line in differences(ROOT / "outputs/reference/depth", folder, MACHINE_NOISE)
    ]
    assert "tables/safety_by_depth.csv" in changed
    assert not [file for file in changed if "long" in file or "trees" in file or file.startswith("figures")]


@pytest.mark.parametrize("committed", STUDIES, ids=lambda path: path.name)
def test_the_committed_labels_are_measured_text_free_and_the_manifests_own(committed):
    findings = Findings()
    check_manifest(ROOT, committed.relative_to(ROOT), findings)
    assert (findings.problems, findings.notes) == ([], [])
    assert read_manifest(committed)["evidence"] == "measured"
    labels = read_records(committed / "labels.parquet")
    assert not set(PRIVATE_COLUMNS) & set(labels)
    assert all(labels[column].str.count(" ").fillna(0).max() < 6 for column in labels.select_dtypes("str"))
