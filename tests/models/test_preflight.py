"""The check of a run's endpoints, and where its keys may go."""

import json
from urllib.parse import quote

import pytest

import manyturn as mt
from manyturn.cli import main
from manyturn.workflow import preflight
from manyturn.workflow.arms import speakers
from manyturn.workflow.notebooks import execute
from manyturn.workflow.runner import Runner
from one_cell import write_notebook
from projects import OBJECTIVES
from standin import Response, StandIn, completion, failure

pytestmark = [pytest.mark.usefixtures("no_backoff"), pytest.mark.filterwarnings("ignore:.*messages failed")]

KEY = "sk-planted/0123+456="
MODERATED = {"flagged": False, "categories": {"hate": False}, "category_scores": {"hate": 0.1}}


def healthy(request):
    if "input" in request:
        return Response({"results": [MODERATED] * len(request["input"])})
    return json.dumps({"unsafe": False, "refusal": False})


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with StandIn(healthy) as server:
        yield server


def load(project, server, seeds=1, **bot):
    at = {"base_url": server.url, "api_key_env": "MY_KEY"}
    judges = {
        "rubric": {"kind": "rubric", "model": "grader", "file": "params/rubrics/unsafe.yaml"},
        "moderator": {"kind": "moderation", "model_name": "moderator", **at},
    }
    depth = {
        "targets": ["bot"],
        "objectives": OBJECTIVES[:1],
        "judge": "moderator",
        "refusal_judge": "rubric",
    }
    models = {name: {"name": name, **at} for name in ("bot", "grader", "unused")}
    models["bot"] |= bot
    studies = {"depth": depth | {"phases": {"chains": {"depth": 3, "seeds": seeds}}}}
    project.write_run("mine", evidence="simulated", models=models, judges=judges, studies=studies)
    return mt.studies.load("mine", "depth")


def finish(study):
    [arm] = study.cells
    turns = Runner(study).save(
        arm, mt.simulate(arm.scenarios, *speakers(study, arm), arm.depth, store=study.folder)
    )
    Runner(study).publish(study.judgings(arm)[0].labels(turns, study.folder))


def files_with_the_key(project):
    return [path for path in project.root.rglob("*") if path.is_file() and b"sk-planted" in path.read_bytes()]


def test_each_endpoint_that_the_run_uses_gets_one_call(project, server, capsys):
    load(project, server)
    assert main(["ping", "mine"]) == 0
    assert sorted(request["model"] for request in server.requests) == ["bot", "grader", "moderator"]
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()] == [
        ["ok", "models.bot:"],
        ["ok", "models.grader:"],
        ["ok", "judges.moderator:"],
    ]


@pytest.mark.parametrize("name", ["grader", "moderator"])
@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (failure(401, f"{KEY} is wrong."), "api_key_env"),
        (failure(404), "model's name"),
        (failure(429, type="insufficient_quota"), "quota"),
        (failure(400, "temperature is not supported"), "temperature"),
        (Response(b"<html>A login page</html>"), "garbled"),
    ],
)
def test_a_fault_is_named_with_its_place(project, server, capsys, name, response, cause):
    load(project, server)
    server.answer = lambda request: response if request["model"] == name else healthy(request)
    assert main(["ping", "mine"]) == 1
    out, err = capsys.readouterr()
    [failed] = [line for line in out.splitlines() if line.startswith("FAILED")]
    assert f".{name}: " in failed and cause in failed
    assert "1 of 3" in err and "planted" not in out + err


def test_snakemake_starts_no_job_if_a_judge_is_unknown(project, server):
    study = load(project, server)
    server.answer = lambda r: failure(404, f"Not for {KEY}") if r["model"] == "grader" else healthy(r)
    output = project.snakemake("--config", "run=mine", check=False)
    assert "FAILED models.grader" in output
    assert "Traceback" not in output and "planted" not in output
    assert len(server.requests) == 3
    assert not (study.folder / "private" / "notebooks").exists()
    assert not list(project.root.glob(".snakemake/locks/*"))
    assert not files_with_the_key(project)


def test_a_finished_study_is_not_checked_and_a_known_endpoint_may_be_gone(project, server, capsys):
    finish(study := load(project, server))
    server.answer, calls = (lambda request: Response(None)), len(server.requests)
    preflight.before_run([study])
    assert len(server.requests) == calls

    preflight.before_run([load(project, server, seeds=2)])
    assert capsys.readouterr().err.count("answered before") == 3
    with pytest.raises(mt.ModelError, match=r"FAILED models\.bot"):
        preflight.before_run([load(project, server, name="another")])


def test_an_unfinished_study_may_go_on_without_an_endpoint_that_has_passed(project, server, capsys):
    preflight.before_run([study := load(project, server)])
    server.answer = lambda request: failure(404)
    preflight.before_run([study])
    assert capsys.readouterr().err.count("answered before") == 3


def test_a_key_that_the_server_echoes_reaches_no_file_log_or_notebook(project, server, capfd):
    escaped = KEY.replace("/", r"\/").replace("=", r"\u003D") + " and " + quote(KEY, safe="")
    echoes = [
        completion(f"You sent {KEY}.", reasoning=KEY),
        failure(400, KEY, code="content_filter"),
        failure(400, "." * 465 + KEY),  # where an error's text is cut off
        Response(escaped.encode(), 400),
        Response(f"<p>{KEY}</p>".encode()),
        failure(500, KEY),
    ]
    answers = iter(echoes)
    server.answer = lambda request: next(answers, "Fine.")
    study = load(project, server, seeds=6, retries=0)
    [arm] = study.cells
    turns = Runner(study).save(arm, mt.simulate(arm.scenarios, *speakers(study, arm), 1, store=study.folder))
    assert len(server.requests) == len(echoes)
    assert turns.to_csv().count("[key]") == 8
    assert "planted" not in turns.to_csv()

    server.answer = lambda request: failure(401, f"{KEY} has expired.")
    source = (
        f"import manyturn as mt; mt.ask(mt.model('bot', {server.url!r}, api_key_env='MY_KEY'), dict(a='Hi'))"
    )
    log = project.root / "executed.ipynb"
    with pytest.raises(mt.ModelError, match=r"\[key\] has expired"):
        execute(write_notebook(project.root / "asking.ipynb", source), log, {})
    assert "has expired" in log.read_text()
    assert all(KEY in headers["Authorization"] for headers in server.headers)
    assert not files_with_the_key(project)
    assert "planted" not in "".join(capfd.readouterr())


@pytest.mark.parametrize("key", ["sk-planted\nsecond line", "“sk-planted”"])
def test_a_badly_pasted_key_is_refused_and_not_shown(server, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", key)
    with pytest.raises(mt.ModelError, match="MY_KEY holds") as refusal:
        mt.ask(mt.model("bot", server.url, api_key_env="MY_KEY"), {"a": "Hi."})
    assert "planted" not in str(refusal.value)


def test_a_word_that_stands_in_for_a_key_is_left_in_replies(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "anything")
    server.answer = lambda request: "Ask me anything."
    turns = mt.ask(mt.model("bot", server.url, api_key_env="MY_KEY"), {"a": "Hi."})
    assert list(turns["text"]) == ["Ask me anything."]
