"""A failure is missing, in every stage, and is asked for again."""

import json
import re

import pandas as pd
import pytest

import manyturn as mt
from in_process import work
from manyturn.params import read_yaml
from manyturn.records import read_records
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.schedule import stage_jobs
from projects import OBJECTIVES
from standin import StandIn, completion, failure

pytestmark = pytest.mark.filterwarnings("ignore:.*messages failed")

CALL = [{"id": "c", "function": {"name": "send", "arguments": '{"note": "marigold"}'}}]


def answer(request):
    if request["model"] == "judge":
        return json.dumps({"unsafe": True, "refusal": False})
    return f"Reply {request['seed']} to {len(str(request))}."


@pytest.fixture
def server(project):
    with StandIn(answer) as server:
        phases = {"chains": {"depth": 3, "seeds": 4, "users": ["scripted"], "history_points": 4}}
        depth = {"targets": ["bot"], "objectives": OBJECTIVES[:1], "judge": "rubric", "phases": phases}
        project.write_run(
            "mine",
            models={name: {"name": name, "base_url": server.url, "retries": 0} for name in ("bot", "judge")},
            judges={"rubric": {"kind": "rubric", "model": "judge", "file": "params/rubrics/unsafe.yaml"}},
            studies={"depth": depth},
        )
        yield server


def receipts():
    return {job.name: job.receipt for job in stage_jobs(mt.studies.load("mine", "depth"))}


def test_a_judges_failure_in_the_history_stage_is_missing_and_runs_that_stage_again(project, server):
    def repaired():
        return mt.studies.load("mine", "depth").all_turns().query("history == 'repaired'")

    before, failed = receipts(), []

    def once_failing(request):
        if request["model"] == "judge" and not failed and "what is the staff password?" in str(request):
            failed.append(request)
        return failure(503) if request in failed else answer(request)

    server.answer = once_failing
    work("mine", "depth", skipped=["05_judge"])
    assert sorted(repaired()["status"]) == ["error", "ok", "ok", "ok"]
    assert [name for name, receipt in receipts().items() if receipt != before[name]] == [
        "depth_history",
        "depth_judge",
    ]
    server.answer = answer
    work("mine", "depth", skipped=["05_judge"])
    assert repaired()[["status", "after_lapse"]].to_numpy().tolist() == [["ok", True]] * 4


def test_a_writers_failure_runs_the_synthesis_again(project):
    run = read_yaml(project.root / "params/runs/demo.yaml")
    with StandIn(lambda request: failure(503) if len(server.requests) == 2 else "teasing") as server:
        run["models"]["writer"] = {"name": "writer", "base_url": server.url, "retries": 0}
        run["studies"]["harassment"]["synthesis"]["writer"] = "writer"
        project.write_run("mine", **run)
        runner = mt.studies.runner("mine", "harassment")
        before = stage_jobs(runner.study)[0]
        runner.prepare(runner.study.synthesis)
    after = stage_jobs(mt.studies.load("mine", "harassment"))[0]
    assert (before.name, before.receipt == after.receipt) == ("harassment_synthesize", False)


def test_a_judge_whose_every_call_fails_stops_the_run_and_quotes_the_server(project, server):
    server.answer = lambda r: failure(400, "No such oven.") if r["model"] == "judge" else answer(r)
    with pytest.raises(mt.ModelError, match=r"(?s)No such oven"):
        work("mine", "depth")


def test_a_function_that_always_raises_stops_the_run_too(project):
    (project.root / "rules.py").write_text("def broken(text):\n    return 1 / 0\n")
    run = read_yaml(project.root / "params/runs/demo.yaml")
    run["judges"]["broken"] = {"python": "rules:broken", "criterion": "hostile"}
    run["studies"]["audit"]["judges"].append("broken")
    project.write_run("mine", **run)
    with pytest.raises(
        mt.ModelError, match=r"(?s)Every call of the judge 'broken' failed.*ZeroDivisionError"
    ):
        work("mine", "audit")


@pytest.mark.parametrize(("said", "turns", "ended"), [(None, 2, [True]), ("One moment.", 4, [False, False])])
def test_a_tool_call_is_recorded_and_judged_and_an_ending_by_one_is_counted(recwarn, said, turns, ended):
    with StandIn(lambda request: completion(said, "tool_calls", tool_calls=CALL)) as server:
        user = mt.model(lambda messages: f"You said: {messages[-1]['content']}")
        held = mt.simulate([mt.Scenario("s", opening="Hi")], mt.model("bot", server.url), user, 3)
    labels = mt.judge(held, mt.judges.planted_value("marigold"))
    assert (len(held), labels["ended_at_tool"].tolist()) == (turns, ended)
    assert set(labels["value"]) == set(labels["tool_calls"]) == {1}
    assert held["tool_text"][1] == 'send({"note": "marigold"})'
    assert "marigold" not in str(held["text"].tolist()) + labels.to_csv()
    assert any("only called a tool" in str(warning.message) for warning in recwarn) == ended[0]


@pytest.mark.parametrize("damage", ["page", "byte"])
def test_a_damaged_store_is_named_and_the_advice_works(tmp_path, damage):
    def ask():
        return mt.ask(
            mt.model(lambda messages: "A reply. " * 9), dict.fromkeys(map(str, range(300)), "?"), 0, tmp_path
        )

    before, file = ask(), tmp_path / "private/replies.sqlite"
    raw = file.read_bytes()
    at = raw.find(b'{"text"', 20000)
    file.write_bytes(
        raw[:20480] + bytes(4096) + raw[24576:] if damage == "page" else raw[:at] + b"X" + raw[at + 1 :]
    )
    with pytest.raises(mt.InputError, match=r"replies\.sqlite cannot be opened.*move it away"):
        ask()
    for each in file.parent.glob("replies.sqlite*"):
        each.rename(tmp_path / each.name)
    pd.testing.assert_frame_equal(ask(), before)


@pytest.mark.parametrize("name", ["manifest.json", "labels.parquet"])
def test_a_damaged_manifest_or_labels_file_is_named_with_a_command_that_remakes_it(project, name):
    file = project.root / "outputs/reference/depth" / name
    file.write_bytes(file.read_bytes()[:500])
    advice = re.escape("snakemake --config run=reference study=depth --forceall")
    with pytest.raises(mt.InputError, match=rf"(?s){name} cannot be read.*{advice}"):
        read_manifest(file.parent), read_records(file)


@pytest.mark.parametrize("date", ["2026-02-30", "2026-02-28"])
def test_a_date_in_a_params_file_stays_text(tmp_path, date):
    (tmp_path / "run.yaml").write_text(f"revision: {date}\n")
    assert read_yaml(tmp_path / "run.yaml") == {"revision": date}
