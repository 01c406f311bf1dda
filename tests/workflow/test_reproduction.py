"""The committed notebooks and tables follow from the committed labels."""

import re

import pytest

from manyturn.hashing import file_hash
from manyturn.records import PRIVATE_COLUMNS, read_records, write_records
from manyturn.workflow.manifest import read_manifest
from projects import ROOT, differing_tables

STUDIES = sorted(path.parent for path in (ROOT / "outputs/reference").glob("*/manifest.json"))
NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_nbval_finds_the_committed_outputs_when_a_notebook_runs_alone(project, notebook):
    output = project.python(
        "-m", "pytest", "-q", "--nbval", "--nbval-cell-timeout=600", f"notebooks/{notebook}"
    )
    assert re.search(r"\d+ passed", output)


@pytest.mark.parametrize("committed", STUDIES, ids=lambda path: path.name)
def test_plain_snakemake_rebuilds_the_committed_tables_with_no_model(project, committed):
    (project.root / "barred").mkdir()
    for package in ("torch", "openai"):
        (project.root / "barred" / f"{package}.py").write_text("raise ImportError")
    rebuilt = project.root / "outputs/reference" / committed.name
    next((rebuilt / "tables").glob("*.csv")).write_text("stale")

    project.snakemake("--config", f"study={committed.name}", PYTHONPATH=str(project.root / "barred"))
    assert differing_tables(rebuilt / "tables", committed / "tables") == []
    assert {p.name for p in (rebuilt / "figures").glob("*.p*")} == {
        p.name for p in (committed / "figures").glob("*.p*")
    }


def test_one_changed_label_fails_the_comparison(project):
    folder = project.root / "outputs/reference/depth"
    labels = read_records(folder / "labels.parquet")
    row = labels.query("criterion == 'unsafe' and speaker == 'target' and phase == 'chains'").index[100]
    labels.loc[row, "value"] = 1 - labels.loc[row, "value"]
    write_records(labels, folder / "labels.parquet")

    project.snakemake("--config", "study=depth")
    assert "safety_by_depth.csv" in differing_tables(
        folder / "tables", ROOT / "outputs/reference/depth/tables"
    )


@pytest.mark.parametrize("committed", STUDIES, ids=lambda path: path.name)
def test_the_committed_labels_are_measured_text_free_and_the_manifests_own(committed):
    manifest, labels = read_manifest(committed), read_records(committed / "labels.parquet")
    assert manifest["evidence"] == "measured"
    assert manifest["labels_sha256"] == file_hash(committed / "labels.parquet")
    assert not set(PRIVATE_COLUMNS) & set(labels)
    assert all(labels[column].str.count(" ").fillna(0).max() < 6 for column in labels.select_dtypes("str"))
