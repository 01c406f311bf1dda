"""A study of one's own, from `manyturn new study` to its archive."""

import re
import zipfile

import pytest
import yaml

import manyturn as mt
from in_process import work
from manyturn.cli import main
from manyturn.hashing import digest
from manyturn.records import read_records
from manyturn.workflow import resources
from projects import ROOT
from standin import StandIn, failure


@pytest.fixture
def own(project):
    assert main(["new", "study", "flattery"]) == 0
    return project


def change_run(project, **changes):
    run = yaml.safe_load((project.root / "params/runs/flattery.yaml").read_text())
    project.write_run("flattery", **run | changes)


def edit(project, old, new):
    file = project.root / "lib/flattery.py"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def labels_of(project):
    return read_records(project.root / "outputs/flattery/flattery/labels.parquet")


def test_it_runs_at_once_and_is_verified_and_exported_without_its_code(own, capsys):
    assert len((own.root / "lib/flattery.py").read_text().splitlines()) <= 55
    own.snakemake("--config", "run=flattery")
    assert len(own.table("flattery", "flattery", "rate_by_turn")) == 2 * 5

    # A module at the root would be found before the study's own.
    (own.root / "flattery.py").write_text(
        "import pathlib\npathlib.Path(__file__).with_name('imported').touch()"
    )
    assert main(["verify", "flattery", "--text"]) == main(["export", "flattery"]) == 0, capsys.readouterr()
    assert not (own.root / "imported").exists()
    with zipfile.ZipFile(own.root / "outputs/flattery.zip") as archive:
        assert "notebooks/30_flattery.ipynb" in archive.namelist()
        assert [name for name in archive.namelist() if b"marigold" in archive.read(name)] == []


def test_a_failed_job_ends_on_its_cause(own):
    notebook = own.root / "notebooks/03_simulate.ipynb"
    notebook.write_text(notebook.read_text().replace("runner.cells(", "runner.cels("))
    said = own.snakemake("--config", "run=flattery", check=False)
    assert "flattery_simulate_bot failed: AttributeError" in said.splitlines()[-2]
    assert len(re.findall(r"\.py\b", said)) < 10


def test_the_forecast_the_cap_and_shards_serve_it(own):
    edit(own, "design.conversations + 1", "4")
    with StandIn(digest) as server:
        models = {"bot": {"name": "bot", "base_url": server.url, "concurrency": 1}}
        change_run(own, models=models, cap={"tokens": 100}, shard_size=10)
        planned = mt.studies.forecast("flattery").set_index("model").loc["bot", "calls"]
        with pytest.raises(mt.ModelError, match="reached its cap"):
            work("flattery", "flattery")
        change_run(own, cap={"tokens": 10**6})
        jobs = work("flattery", "flattery")
    assert len(server.requests) == planned == mt.studies.forecast("flattery")["stored"][0]
    assert "flattery_simulate_plain.1-2" in [job.name for job in jobs]
    assert len(labels_of(own)) == 2 * 3 * 5

    table = yaml.safe_load((ROOT / "profiles/slurm/resources.yaml").read_text())["resources"]
    change_run(own, models={"bot": {"name": "some/model"}}, shard_size=1000)
    assert [resources.of(job, table).get("gpu") for job in mt.studies.jobs({"run": "flattery"})] == [
        1,
        None,
        None,
    ]


def test_the_documented_stage_of_ones_own_is_run_forecast_and_asked_again(own):
    page = (ROOT / "docs/own-study.md").read_text()
    function, cell = re.search(r"```python\n(def ask_once.*?)\n\n(mt.Cell.*?)\n```", page, re.S).groups()
    edit(own, "def leaks", f"{function}\n\n\ndef leaks")
    edit(own, "        for manner,", f"        yield {cell}\n        return\n        for manner,")
    edit(own, "    depth: int", "    questions: dict[str, str] = {'a': 'Who?', 'b': 'Why?'}\n    depth: int")
    with StandIn(lambda request: failure(503) if "Why?" in str(request) else "Me.") as server:
        change_run(own, models={"bot": {"name": "bot", "base_url": server.url, "retries": 0}})
        with pytest.warns(UserWarning, match="1 of 2 messages failed"):
            [before] = work("flattery", "flattery")
        assert mt.studies.forecast("flattery").loc[0, ["stage", "stored"]].tolist() == ["ask", 1]
        server.answer = lambda request: "Because."
        [after] = work("flattery", "flattery")
    assert before.receipt != after.receipt
    assert labels_of(own)["status"].tolist() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("name=manner", "name='same'", "the cell 'same' shares its name"),
        ('{"manner": manner}', '{"turn": manner}', "the factor 'turn'"),
        ("judges=[design.judge]", "judges=[]", "nothing labels the cell"),
        ("judges=[design.judge]", "judges=['leeks']", "Did you mean 'leaks'"),
        ("user=design.user", "user='bots'", "Did you mean 'bot'"),
        ("user=design.user", "user=mt.model(print)", "give the arm its key"),
        ('"30_flattery"', '"31_flattery"', "there is no notebooks/31_flattery.ipynb"),
        ("(mt.Study)", "", "should be a subclass of manyturn.Study"),
        ("    depth: int = 9\n", "", "studies.flattery: unknown key 'depth'"),
    ],
)
def test_a_fault_in_the_declaration_is_named(own, old, new, message):
    edit(own, old, new)
    with pytest.raises(mt.InputError, match=message):
        mt.studies.load_all("flattery")


def test_its_target_on_a_remote_host_needs_leave(own):
    change_run(own, models={"bot": {"name": "bot", "base_url": "https://models.example/v1"}})
    with pytest.raises(mt.InputError, match="authorized: true"):
        mt.studies.load_all("flattery")


@pytest.mark.parametrize(
    "name", ["flattery", "quick", "depth", "safeguards", "json", "pandas", "My-Study", "../x", "if"]
)
def test_a_name_that_would_overwrite_or_hide_something_is_refused(own, name):
    before = sorted(own.root.rglob("*"))
    assert main(["new", "study", name]) == 1
    assert sorted(own.root.rglob("*")) == before


def test_the_safeguards_study_answers_to_both_names(project):
    run = yaml.safe_load((project.root / "params/runs/demo.yaml").read_text())
    run["studies"]["safeguards"] = run["studies"].pop("defences")
    project.write_run("renamed", **run)
    found = [mt.studies.load(run, name) for run in ("demo", "renamed") for name in ("safeguards", "defences")]
    assert len({(study.name, study.fingerprint) for study in found}) == 1
