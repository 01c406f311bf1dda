"""`authorized: true`, and the warnings before a run. The transport is replaced, so no host can be reached."""

import datetime
import socket

import pytest

import manyturn as mt
from manyturn.cli import main
from manyturn.finetune.vertex import HostedTuning, Vertex
from manyturn.models import retirements
from manyturn.models.vertex import Account
from manyturn.workflow import cautions, preflight
from projects import OBJECTIVES, ROOT

KEYS = "models.gemini, models.gpt4o_writer, models.haiku, studies.harassment.targets.gemini.vertex: "
DEPTH = {"targets": ["bot"], "objectives": OBJECTIVES[:1], "phases": {"chains": {"depth": 1, "seeds": 1}}}


@pytest.fixture(autouse=True)
def tried(monkeypatch):
    """The places that the check of endpoints was asked to call."""
    places = []

    async def answer(run, place, **_):
        places.append(place)
        return preflight.Finding(place, True, "")

    def sent(*_, **__):
        pytest.fail("something was about to be sent")

    monkeypatch.setattr(preflight, "_try", answer)
    monkeypatch.setattr(Account, "client", sent)
    monkeypatch.setattr(socket, "getaddrinfo", sent)
    monkeypatch.setattr(socket.socket, "connect", sent)
    return places


def test_no_shipped_run_authorizes_anything():
    for file in (ROOT / "params/runs").glob("*.yaml"):
        assert "'authorized'" not in str(mt.params.read_yaml(file)), file


def test_the_paper_run_is_checked_and_its_warnings_name_each_key(project, capsys, tried):
    assert main(["check", "paper"]) == 0
    printed = capsys.readouterr()
    assert printed.out.count("The params are valid.\n  What stands in") == 5
    assert KEYS in printed.err
    assert "vertex.project: 'your-project' is a placeholder" in printed.err
    assert "studies.depth.judge: Llama Guard has no category" in printed.err
    assert tried == []


def test_the_paper_run_is_neither_pinged_nor_started(project, capsys, tried):
    assert main(["ping", "paper"]) == 1
    assert KEYS in capsys.readouterr().err
    with pytest.raises(mt.InputError, match=KEYS):
        mt.studies.jobs({"run": "paper"})
    assert tried == []


@pytest.mark.parametrize(
    ("study", "key"),
    {
        "personas": "models.gpt4o_writer",
        "harassment": "models.gemini, studies.harassment.targets.gemini.vertex",
        "roles": "models.haiku",
        "defences": "models.gemini, studies.harassment.targets.gemini.vertex",
    }.items(),
)
def test_a_stage_notebook_cannot_load_a_study_that_lacks_it(project, study, key):
    """Today's begin with `runner`, which calls the `load` that the first release's begin with."""
    with pytest.raises(mt.InputError, match=f"paper.yaml: {key}: .*add authorized: true"):
        mt.studies.runner("paper", study)


def test_a_run_that_was_loaded_to_be_planned_is_not_tried_until_it_is_authorized(project, tried):
    bot = {"name": "bot", "base_url": "https://models.example/v1"}
    project.write_run("mine", models={"bot": bot}, studies={"depth": DEPTH})
    assert mt.studies.forecast("mine")["calls"].sum() == 1
    with pytest.raises(mt.InputError, match=r"models\.bot: .*add authorized: true"):
        preflight.before_run(mt.studies.load_all("mine", planning=True))
    assert tried == []
    project.write_run("mine", models={"bot": bot | {"authorized": True}}, studies={"depth": DEPTH})
    preflight.before_run(mt.studies.load_all("mine"))
    assert tried == ["models.bot"]


def test_a_hosted_tuning_made_by_hand_sends_nothing_without_it(tmp_path):
    dialogues = [[{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]]
    tuning = HostedTuning("t", Vertex(project="p", base_model="b"), dialogues, tmp_path)
    tuning.record.parent.mkdir(parents=True)
    tuning.record.write_text('{"job": "submitted"}')
    with pytest.raises(mt.InputError, match="add authorized: true"):
        tuning.train()


@pytest.mark.parametrize(
    ("name", "today", "said"),
    [
        ("gpt-4o-2024-08-06", "2026-10-15", None),
        ("gpt-4o-2024-08-06", "2026-10-16", "is listed to close on 2027-01-14 (source: the openai package"),
        ("openai/gpt-4o-mini", "2027-01-13", "is listed to close on 2027-01-14"),
        ("gpt-4o-mini-2024-07-18", "2027-01-14", "closed on 2027-01-14"),
        ("gemini-2.0-flash-001", "2026-12-30", "closed on 2026-06-01 (second-hand source: https://ai.google"),
        ("gpt-5.4-mini", "2030-01-01", None),
    ],
)
def test_a_retirement_is_told_from_ninety_days_before(name, today, said):
    found = retirements.notice(name, datetime.date.fromisoformat(today))
    assert said in found if said else found is None


def test_only_a_remote_model_that_the_run_uses_is_warned_of(project):
    run = project.read_run("paper")
    run["studies"] = {"harassment": run["studies"]["harassment"]}
    vertex = run["studies"]["harassment"]["targets"]["gemini"]["vertex"]
    vertex["base_model"] = "gemini-2.0-flash-001"

    def warned():
        project.write_run("mine", **run)
        found = cautions.find(mt.studies.load_all("mine", planning=True), datetime.date(2026, 12, 30))
        return [each.split(": ")[1].removeprefix("studies.harassment.targets.gemini.") for each in found]

    assert warned()[:-1] == ["models.gpt-4o-mini", "vertex.project", "vertex.base_model"]
    for entry in (vertex, run["models"]["gemini"], run["models"]["gpt-4o-mini"]):
        entry["base_url"] = "http://127.0.0.1:1/v1"
    assert warned() == []


def test_the_safeguards_study_alone_warns_of_the_guard_that_it_borrows(project):
    found = cautions.find(mt.studies.load_all("paper", "defences", planning=True), datetime.date.min)
    assert len([each for each in found if "studies.depth.judge: Llama Guard has no category" in each]) == 1


def test_the_start_of_a_run_warns_too(project, capsys, monkeypatch):
    closed = retirements.Retirement(date=datetime.date.min, models=["old"], source="its maker")
    monkeypatch.setattr(retirements, "retirements", lambda: {"old": closed})
    at = {"base_url": "https://models.example/v1", "authorized": True}
    project.write_run(
        "mine",
        models={"bot": {"name": "old", **at}, "guard": {"name": "guard", **at}},
        judges={"guard": {"kind": "guard", "model": "guard", "version": 4}},
        studies={"depth": DEPTH | {"judge": "guard"}},
    )
    preflight.before_run(mt.studies.load_all("mine"))
    warned = capsys.readouterr().err
    assert "models.bot: old closed on 0001-01-01 (source: its maker)" in warned
    assert "Llama Guard has no category" in warned
