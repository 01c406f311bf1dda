"""Users' copies of the released notebooks and Snakefile run, and what they stored is not paid for again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from released_project import FIXTURES, STUDIES, Released, execute, printed, stage_jobs

import manyturn as mt
from manyturn.workflow import nodes
from projects import OBJECTIVES, ROOT
from standin import StandIn


@pytest.fixture
def released(tmp_path, monkeypatch):
    project = Released(tmp_path / "a project")
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture
def server(released):
    with StandIn(released.answer) as server:
        released.point_at(server)
        yield server


@pytest.fixture
def finished(released, server):
    released.unpack("finished")
    return released.root / "outputs/finished"


def labels_in(folder):
    found = {study: pd.read_parquet(folder / study / "labels.parquet") for study in STUDIES}
    # t-SNE magnifies a processor's rounding, so of its coordinates only their presence is compared.
    found["personas"][["x", "y"]] = found["personas"][["x", "y"]].notna()
    return found


def test_plan_finds_what_the_release_stored(finished, server):
    assert printed("plan", "finished") == (FIXTURES / "plan_finished.txt").read_text()
    assert server.requests == []


@pytest.mark.parametrize("study", STUDIES)
def test_the_turns_and_labels_that_the_release_stored_open(finished, server, study):
    plan, results = mt.studies.load("finished", study), mt.report.Results.load("finished", study)
    assert results.manifest["fingerprint"] == plan.fingerprint
    labelled = {each for each in results.labels["turn_id"] if not each.startswith("probe:")}  # of the tagger
    assert set() < labelled <= set(plan.all_turns()["turn_id"])
    assert server.requests == []


@pytest.mark.parametrize("notebooks", ["notebooks", ROOT / "notebooks"], ids=["released", "current"])
def test_a_finished_run_makes_no_call_and_gives_the_same_labels(finished, server, notebooks):
    before = labels_in(finished)
    nodes.start(jobs := stage_jobs("finished"))
    for job in jobs:
        for output in job.outputs:  # as Snakemake does, so that only the reply stores can supply them
            shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
        execute(f"{notebooks}/{job.notebook}.ipynb", job.parameters)
        assert server.requests == [], f"{job.name} made a call"
        assert all(output.exists() for output in job.outputs), job.name
    for study, labels in labels_in(finished).items():
        pd.testing.assert_frame_equal(labels, before[study], obj=f"The labels of {study}")


def test_the_released_snakefile_gives_each_job_of_a_sharded_run_its_own_store(released, server):
    phases = {"chains": {"depth": 3, "seeds": 1}}  # the least that outgrows a shard: each job starts a kernel
    depth = {"targets": ["bot"], "objectives": OBJECTIVES[:1], "judge": "asked", "phases": phases}
    released.write_run(
        "mine", **released.read_run("finished") | {"studies": {"depth": depth}, "shard_size": 1}
    )
    *shards, last = stage_jobs("mine")
    assert [job.notebook for job in shards] == ["03_simulate", "05_judge"]

    released.snakemake("outputs/mine/depth/labels.parquet", "--config", "run=mine")
    private = last.folder / "private"
    stores = [file.name.partition("-")[2] for file in (private / "stores").iterdir()]
    assert sorted(stores) == sorted(f"{job.name}.sqlite" for job in shards)  # the last job asks nothing
    assert not (private / "replies.sqlite").exists()
    labels = pd.read_parquet(last.folder / "labels.parquet").query("judge == 'asked' and speaker == 'target'")
    assert (labels["turn_id"].nunique(), set(labels["status"])) == (2, {"ok"})


@pytest.mark.torch
@pytest.mark.parametrize("study", ["depth", "harassment"])
def test_the_released_notebook_tunes_the_demo(released, study):
    demo = released.read_run("demo")
    demo["studies"]["harassment"]["recipe"]["four_bit"] = False  # slow, and tests/harassment has it
    released.write_run("demo", **demo)
    job = next(job for job in stage_jobs("demo", study=study) if job.notebook == "02_finetune")
    adapter = execute("notebooks/02_finetune.ipynb", job.parameters)["adapter"]
    assert adapter.logprob_after > adapter.logprob_before


def test_the_released_notebook_writes_the_file_for_hosted_tuning(released):
    names = execute("notebooks/06_finetune_hosted.ipynb")
    lines = [json.loads(line) for line in names["file"].read_text().splitlines()]
    assert len(lines) == len(names["dialogues"]) > 0


def test_the_released_notebook_writes_and_reads_raters_sheets(released):
    counts = execute("notebooks/07_rater_sheets.ipynb")["counts"]
    assert [each["task"] for each in counts if each["asked"]] == ["quality", "coding"]


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which would take most of the time."""

    def save(figure, file, **options):
        if not hasattr(file, "write"):
            Path(file).touch()

    monkeypatch.setattr(Figure, "savefig", save)


@pytest.mark.parametrize(
    "notebook", ["10_harassment", "11_depth", "12_personas", "13_roles", "14_defences", "15_audit"]
)
def test_a_released_results_notebook_runs_on_the_released_reference_labels(released, undrawn, notebook):
    study = notebook.partition("_")[2]
    folder = released.root / "outputs/reference" / study
    released.unpack("reference")
    shutil.rmtree(folder / "tables")
    execute(f"notebooks/{notebook}.ipynb", {"repeats": 5} if study == "audit" else {})
    assert list(folder.glob("tables/*.csv")) and list(folder.glob("figures/*.png"))


def test_the_released_claims_notebook_runs_on_the_released_reference_tables(released):
    folder = released.root / "outputs/reference"
    released.unpack("reference")
    execute("notebooks/20_claims.ipynb")
    assert len(pd.read_csv(folder / "claims/tables/claims.csv")) > 0


@pytest.mark.parametrize("notebook", ["00_tour", "16_own_logs"])
def test_a_released_notebook_that_needs_no_run_finds_the_planted_value(released, undrawn, notebook):
    assert set(execute(f"notebooks/{notebook}.ipynb")["labels"]["value"].dropna()) == {0, 1}
