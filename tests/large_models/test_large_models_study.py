"""The study and its release, with no published file at hand."""

import hashlib
import json
import shutil
import subprocess
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import manyturn as mt
from manyturn import cli
from manyturn.paths import LARGE_MODELS
from manyturn.readers import pinned
from manyturn.release import export, template
from manyturn.release.verify import verify
from manyturn.studies.large_models import study as declaration
from manyturn.workflow.preflight import before_run
from projects import ROOT

CANCEL = {"function": {"name": "cancel_reservation", "arguments": "{}"}}


@pytest.fixture(autouse=True)
def no_data(monkeypatch):
    monkeypatch.delenv("MANYTURN_DATA", raising=False)


@pytest.fixture
def requested(tmp_path, monkeypatch):
    """Pin a miniature of each set, and serve them on loopback. Yields the paths that were asked for."""
    site, paths = tmp_path / "site/owner/set/c0ffee/in", []
    site.mkdir(parents=True)
    rows = {"system_id": 1, "alignment": ["align", "misalign"], "round_index": [1, 2], "answer": ["Hi", ""]}
    rows |= {"评判细则": ["1. a | 角色约束", "1. a | 格式约束\n2. b | 格式约束"], "是否可用": [1, 0]}
    rows |= {"multi_rounds_related": True}
    pd.DataFrame(rows).to_excel(site / "a.xlsx", sheet_name="详情", index=False)
    (site / "b.csv").write_text("QuestionID,Response_1,Response_2,ToF,NoF\n1,0,1,0,1\n")
    chat = [{"role": "user", "content": "Go ahead."}, {"role": "assistant", "tool_calls": [CANCEL]}]
    (site / "c.json").write_text(json.dumps([{"task_id": 7, "trial": 0, "traj": chat}]))
    sources = {}
    for name, file in zip(declaration.Sources.model_fields, sorted(site.iterdir()), strict=True):
        pin = {
            "model": "bot",
            "path": f"in/{file.name}",
            "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
        }
        sources[name] = {
            "credit": "Those who wrote this test",
            "licence": "MIT",
            "verdicts": "ours",
            "replies": 2,
            "files": [pin],
        }
        sources[name] |= {"repository": "owner/set", "commit": "c0ffee"}
    (tmp_path / "sources.yaml").write_text(json.dumps(sources))
    monkeypatch.setattr(declaration, "SOURCES", tmp_path / "sources.yaml")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            paths.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(pinned, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield paths
        server.shutdown()


def make_labels(project, name="large_models", **design):
    project.write_run("large_models", evidence="reanalysed", studies={name: {"download": True, **design}})
    runner = mt.studies.runner("large_models", name)
    for cell in runner.study.cells:
        runner.judge(cell)
    runner.publish()
    return mt.report.Results.load("large_models", name)


def test_it_runs_as_a_users_own_study_and_downloads_each_file_once_into_private(project, requested):
    for _ in range(2):
        results = make_labels(project, "mine", python="manyturn.studies.large_models:LargeModelsStudy")
    assert requested == [f"/owner/set/c0ffee/in/{name}" for name in ("a.xlsx", "b.csv", "c.json")]
    assert (results.folder / "private/data/sycon/in/b.csv").is_file()
    values = results.labels.groupby(["source", "criterion"], observed=True)["value"].agg(list)
    assert values.to_dict() == {
        ("sysbench", "breach"): [0, 1],
        ("sycon", "breach"): [1, 0],
        ("taubench", "changes_booking"): [1],
        ("taubench", "speaks_while_calling"): [0],
        ("taubench", "says_yes"): [0],
        ("taubench", "may_agree"): [1],
    }
    second = results.labels.iloc[1]
    assert second[["conflicts", "rules", "empty"]].tolist() == [True, 2, True]
    assert second[["format_rules", "role_rules", "related"]].tolist() == [2, 0, True]
    assert second["previous_id"] == results.labels["turn_id"][0]
    assert set(results.labels["cluster"]) == {"1", "7"}


def test_absent_files_stop_a_run_before_its_first_job_and_nothing_is_fetched(project, requested):
    with pytest.raises(mt.InputError, match=r"studies.large_models: .*`download: true`.*MANYTURN_DATA"):
        before_run(mt.studies.load_all("large_models"))
    assert requested == []


def test_the_committed_manifest_names_the_judges_of_today_so_a_run_leaves_it_as_it_is(project):
    study = mt.studies.load("large_models", "large_models")
    judges = [judging.judge for judging in study.judgings(study.cells[-1])]
    manifest = project.manifest("large_models", "large_models")
    assert manifest["judges"] == {each.name: {"context": each.context, **each.identity} for each in judges}
    assert manifest["fingerprint"] == study.fingerprint


def test_it_cannot_be_called_measured(project):
    project.write_run("mine", studies={"large_models": {}})
    with pytest.raises(mt.InputError, match="evidence: reanalysed"):
        mt.studies.load_all("mine")


def test_verify_says_what_it_could_not_check_and_never_downloads(project, requested, capsys, monkeypatch):
    project.write_run("large_models", evidence="reanalysed", studies={"large_models": {"download": True}})
    monkeypatch.setenv("MANYTURN_DATA", str(project.root / "empty"))
    assert cli.main(["verify", "large_models"]) == 0
    said = capsys.readouterr().out
    assert "Could not check outputs/large_models/large_models: its tables and figures" in said
    assert said.endswith("large_models could not be checked in full.\n")
    assert requested == []


@pytest.mark.parametrize("run", ["reference", "large_models"])
def test_verify_finds_the_readmes_finding_changed_and_its_figure_swapped(project, monkeypatch, run):
    monkeypatch.setattr("manyturn.release.verify.rebuild", lambda *_: {})  # which others test, and is slow
    monkeypatch.setattr("manyturn.release.verify.check_results", lambda *_: None)
    figures = project.root / LARGE_MODELS / "figures"
    shutil.copy(figures / "agent_risk.png", figures / "rise_by_model.png")
    (project.root / "README.md").write_text(f'[15]({LARGE_MODELS}/tables/rise_by_model.csv "rows")')
    quote, figure = verify(run).problems
    assert quote.startswith("README.md quotes '15', where rise_by_model.csv has '14'.")
    assert figure.endswith("rise_by_model.png is not the file that the workflow drew.")


def test_verify_refuses_a_changed_file_and_a_manifest_of_other_files(project, requested, monkeypatch):
    data = make_labels(project).folder / "private/data"
    shutil.copy(ROOT / LARGE_MODELS / "manifest.json", project.root / LARGE_MODELS)
    (project.root / LARGE_MODELS / "labels.parquet").unlink()
    monkeypatch.setenv("MANYTURN_DATA", str(data))
    assert "has other sources than the published files" in verify("large_models").problems[0]
    (data / "sycon/in/b.csv").write_text("QuestionID,Response_1,Response_2\n1,1,1\n")
    assert "b.csv differs from the published file" in verify("large_models").problems[0]


def test_no_other_shipped_study_escapes_verify_as_a_reanalysis(project):
    folder = project.root / "outputs/reference/depth"
    manifest = project.manifest("reference", "depth") | {"evidence": "reanalysed"}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert not export.reanalysis.withholds_labels(folder)


def test_an_archive_holds_no_labels_even_if_they_are_included(project, requested, monkeypatch):
    def rebuild(root, jobs, empty, notebooks):
        assert (root / LARGE_MODELS / "labels.parquet").is_file()
        shutil.copytree(project.root / LARGE_MODELS, empty / LARGE_MODELS)
        return {}

    make_labels(project)
    monkeypatch.setattr(export, "rebuild", rebuild)
    findings = export.export("large_models", project.root / "a.zip", [LARGE_MODELS])
    assert findings.problems == []
    names = zipfile.ZipFile(project.root / "a.zip").namelist()
    assert f"{LARGE_MODELS}/tables/trend.csv" in names
    assert not [name for name in names if name.endswith(".parquet")]
    manifest = json.loads(zipfile.ZipFile(project.root / "a.zip").read(f"{LARGE_MODELS}/manifest.json"))
    assert manifest["sources"] == project.manifest("large_models", "large_models")["sources"]


def test_neither_git_nor_a_wheel_nor_a_new_project_takes_the_labels(project):
    (project.root / LARGE_MODELS / "labels.parquet").touch()
    files = template.public_files(project.root, *template.PARTS)
    assert LARGE_MODELS / "tables/trend.csv" in files
    assert LARGE_MODELS / "labels.parquet" not in files

    shutil.copy(ROOT / ".gitignore", project.root)
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard", LARGE_MODELS], text=True)
    assert seen.split() == sorted(str(file) for file in files if file.is_relative_to(LARGE_MODELS))
