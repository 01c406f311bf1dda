"""The released run files keep their cells, jobs, fingerprints and forecasts."""

import json
import lzma

import pytest
from released_names import resolve
from released_project import FIXTURES, PLANNED, RUNS, Released, describe_run, printed

import manyturn as mt
from manyturn.workflow.run import Run

PINNED = json.loads(lzma.decompress((FIXTURES / "runs.json.xz").read_bytes()))


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    Released(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("run", RUNS)
def test_a_run_has_the_released_cells_and_jobs(run):
    """Cells come before jobs, and jobs after their needs, so the first to differ is nearest the cause."""
    found = describe_run(run)
    for name, pinned in PINNED[run].items():
        assert name in found, f"{run}: the {name} is gone"
        differing = [key for key in pinned if found[name][key] != pinned[key]]
        assert found[name] == pinned, f"{run}: the {name} differs in {', '.join(differing)}"
    assert [name for name in found if name not in PINNED[run]] == []


@pytest.mark.parametrize("run", PLANNED)
def test_plan_prints_the_released_forecast(run):
    assert printed("plan", run) == (FIXTURES / f"plan_{run}.txt").read_text()


@pytest.mark.parametrize(
    ("study", "name"),
    [
        ("depth", "DepthStudy"),
        ("harassment", "HarassmentStudy"),
        ("personas", "PersonaStudy"),
        ("roles", "RoleStudy"),
        ("audit", "AuditStudy"),
        ("defences", "DefencesStudy"),
    ],
)
def test_a_studys_class_is_built_from_a_run(study, name):
    others = [lambda other: mt.studies.load("demo", other)] if study == "defences" else []
    built = resolve(f"manyturn.studies.{study}:{name}")(Run.load("demo"), *others)
    assert built.fingerprint == PINNED["demo"][f"study {study}"]["fingerprint"]
    for cell in built.cells:
        assert cell.fingerprint == PINNED["demo"][f"cell {study}/{cell.name}"]["fingerprint"]
