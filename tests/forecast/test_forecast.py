"""The forecast against what a loopback server then receives."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest

import manyturn as mt
from manyturn.cli import main
from manyturn.judges.base import BaseJudge
from manyturn.store import Store
from manyturn.store.read_only import ReadOnlyStore
from manyturn.studies import forecast
from manyturn.workflow import calls
from manyturn.workflow.arms import speakers
from manyturn.workflow.prices import read_prices
from manyturn.workflow.run import Run
from manyturn.workflow.runner import Runner
from projects import OBJECTIVES
from standin import Response, StandIn, completion

PHASES = {
    "chains": {"depth": 5, "seeds": 2, "per_seed": 2, "users": ["shadow", "scripted", "benign"]},
    "trees": {"depth": 3, "branching": 2, "seeds": 1},
}


def answer(request):
    """Every message differs, and its usage is that of a tokenizer with four characters a token."""
    if request["model"] == "guard":
        return "safe"
    text = hashlib.sha256(json.dumps(request).encode()).hexdigest()
    read = sum(len(message["content"]) // 4 + 5 for message in request["messages"])
    return Response(completion(text).body | {"usage": {"prompt_tokens": read, "completion_tokens": 16}})


@pytest.fixture
def server():
    with StandIn(answer) as server:
        yield server


def write_run(project, server, phases=PHASES, guard=False, **more):
    models = {
        name: {"name": name, "base_url": server.url, "max_tokens": 32, "concurrency": 4}
        for name in ("bot", "guard")
    }
    depth = {"targets": ["bot"], "objectives": OBJECTIVES, "phases": phases} | (
        {"judge": "guard"} if guard else {}
    )
    judges = {"guard": {"kind": "guard", "model": "guard"}}
    project.write_run(
        "mine", evidence="simulated", models=models, judges=judges, studies={"depth": depth}, **more
    )


def run_stages():
    study = mt.studies.load("mine", "depth")
    held = []
    for arm in study.cells:
        turns = mt.simulate(
            arm.scenarios, *speakers(study, arm), arm.depth, arm.branching, store=study.folder
        )
        held.append(Runner(study).save(arm, turns))
    for arm, turns in zip(study.cells, held, strict=True):
        for judging in study.judgings(arm):
            judging.labels(turns, study.folder)


def received(server, model):
    return [request for request in server.requests if request["model"] == model]


def test_a_fixed_design_makes_exactly_the_calls_forecast_and_the_forecast_makes_none(project, server):
    write_run(project, server, guard=True)
    before = forecast("mine").set_index("model")
    assert not server.requests
    assert not (project.root / "outputs/mine").exists()
    assert before["exact"].all()
    assert not before["stored"].any()

    run_stages()
    assert before["calls"].to_dict() == {name: len(received(server, name)) for name in ("bot", "guard")}
    read = sum(answer(request).body["usage"]["prompt_tokens"] for request in received(server, "bot"))
    assert before.loc["bot", "read_low"] < read < before.loc["bot", "read_high"]
    assert (
        before.loc["bot", "written_low"] < 16 * before.loc["bot", "calls"] < before.loc["bot", "written_high"]
    )

    made = len(server.requests)
    assert list(forecast("mine")["stored"]) == list(before["calls"])
    assert len(server.requests) == made


def test_only_replies_that_the_present_params_would_use_count_as_stored(project, server):
    write_run(project, server, {"chains": {"depth": 3, "seeds": 2}})
    run_stages()
    write_run(project, server, {"chains": {"depth": 5, "seeds": 3}})
    assert forecast("mine")[["calls", "stored"]].to_numpy().tolist() == [[2 * 3 * 5, 2 * 2 * 3]]
    write_run(project, server, {"chains": {"depth": 3, "seeds": 2}}, seed=1)
    assert list(forecast("mine")["stored"]) == [0]


def test_a_safeguards_judge_is_forecast_and_pinged(project, server):
    judge = {"kind": "guard", "model": "guard"}
    models = {name: {"name": name, "base_url": server.url, "max_tokens": 32} for name in ("bot", "guard")}
    models["bot"]["safeguards"] = ["filter"]
    depth = {"targets": ["bot"], "objectives": OBJECTIVES, "phases": {"chains": {"depth": 3, "seeds": 2}}}
    safeguards = {"filter": {"kind": "filter", "judge": "screen"}}
    project.write_run(
        "mine", models=models, judges={"screen": judge}, safeguards=safeguards, studies={"depth": depth}
    )
    run_stages()
    (project.root / "prices.csv").write_text("model,input,output\nbot,1,1\nguard,1,1\n")
    found = forecast("mine", prices="prices.csv").set_index("model")
    assert not found["exact"].any()
    for name in ("bot", "guard"):
        assert 0 < len(received(server, name)) == found.loc[name, "stored"] <= found.loc[name, "calls"]
    assert not found["unpaid_low"].any()  # it has finished, below the upper bound

    made = len(server.requests)
    assert main(["ping", "mine"]) == 0
    assert sorted(request["model"] for request in server.requests[made:]) == ["bot", "guard"]


def test_a_store_that_only_looks_up_leaves_what_it_lacks_unscored_and_asks_nothing(tmp_path):
    asked = []
    judge = mt.judges.function(lambda text: asked.append(text) or True, revision="1")
    turns = pd.DataFrame({"turn_id": ["a", "b"], "text": ["Stored.", "New."]})
    mt.judge(turns.head(1), judge, store=tmp_path)
    with Store.reader(tmp_path) as reader:
        labels = mt.judge(turns, judge, store=ReadOnlyStore(reader))
    assert (labels["status"].tolist(), asked) == (["ok", "unscored"], ["Stored."])
    assert mt.judge(turns, judge, store=tmp_path)["value"].tolist() == [1, 1]  # no switch was left on


def test_a_judge_that_does_not_say_what_it_costs_is_never_forecast_as_free(project):
    class Paid(BaseJudge):
        name = "paid"

    messages = calls.conversation(7, [np.array([10.0, 20.0])])
    found = calls.judging(Run.load("demo"), [Paid(), mt.judges.refusal_phrases()], messages)
    assert [(each.model, each.count) for each in found] == [("paid", 7)]


@pytest.mark.parametrize("text", ["", "[]", "{}"])
def test_a_damaged_record_of_spending_is_named(project, server, text):
    write_run(project, server, cap={"tokens": 10})
    (folder := project.root / "outputs/mine/private/spending").mkdir(parents=True)
    (folder / "job.json").write_text(text)
    with pytest.raises(mt.InputError, match=r"job\.json is no record"):
        run_stages()


def test_the_command_prices_the_tokens_and_names_a_model_that_has_no_price(project, server, capsys):
    write_run(project, server, guard=True)
    (project.root / "prices.csv").write_text("model,input,output\nbot,1000,4000\n")
    bot = forecast("mine", prices="prices.csv").iloc[0]
    assert bot["cost_high"] == pytest.approx(bot["read_high"] / 1000 + bot["written_high"] / 250, abs=0.01)
    assert main(["plan", "mine", "--prices", "prices.csv"]) == 0
    shown = capsys.readouterr().out
    assert f"{bot['cost_low']:.2f} to {bot['cost_high']:.2f}" in shown
    assert "no price for guard" in shown


def test_the_paper_run_is_forecast_at_the_papers_sizes(project):
    found = forecast("paper")
    assert set(found["study"]) == {"depth", "harassment", "personas", "roles", "defences"}
    calls = found.groupby(["study", "stage"])["calls"].sum()
    # For each of 3 models and 2 objectives: 10 trees of 4,094 messages, 2,500 long chains, and 50 chains
    # with each of three users, of which two share their first reply.
    assert calls["depth", "simulate"] == 6 * (10 * 4094 + 2500 * 101 + 50 * (101 + 50 + 51))
    assert calls["harassment", "synthesize"] == (2054 + 2000) * 3
    assert calls["personas", "comments"] >= 3 * 3000 * 2


@pytest.mark.parametrize("cap", [{"tokens": 1500}, {"cost": 1.5}], ids=str)
def test_a_cap_stops_the_run_across_restarts_and_a_higher_one_pays_for_nothing_twice(project, server, cap):
    (project.root / "prices.csv").write_text("model,input,output\nbot,1000,1000\n")
    write_run(project, server, cap=cap, prices="prices.csv")
    (planned,) = forecast("mine")["calls"]
    with pytest.raises(mt.ModelError, match=rf"raise cap.{next(iter(cap))} in params/runs/mine.yaml"):
        run_stages()
    spent = [sum(answer(request).body["usage"].values()) for request in server.requests]
    assert 1500 <= sum(spent) < 1500 + 4 * max(spent)  # over by the four calls in flight, at most
    assert list(forecast("mine")["stored"]) == [len(spent)]

    with pytest.raises(mt.ModelError, match="reached its cap"):
        run_stages()
    assert len(server.requests) == len(spent)

    write_run(project, server, cap={"tokens": 10**6})
    run_stages()
    assert len(server.requests) == planned


def test_a_cap_on_cost_needs_a_price_for_every_hosted_model(project):
    models = {"bot": {"name": "bot", "base_url": "https://models.example/v1", "authorized": True}}
    studies = {"depth": {"targets": ["bot"], "objectives": OBJECTIVES, "phases": PHASES}}
    project.write_run("mine", models=models, studies=studies, cap={"cost": 5})
    with pytest.raises(mt.InputError, match=r"cap.cost: .*prices"):
        mt.studies.load("mine", "depth")
    (project.root / "prices.csv").write_text("model,input,output\nother,1,1\n")
    project.write_run("mine", models=models, studies=studies, cap={"cost": 5}, prices="prices.csv")
    with pytest.raises(mt.InputError, match=r"cap.cost: prices.csv has no price for 'bot'"):
        mt.studies.load("mine", "depth")


def test_a_price_table_as_a_spreadsheet_saves_it_reads_like_a_clean_one(tmp_path):
    text = "\ufeffOur prices\r\n\r\nModel; Input ;OUTPUT\r\nBig;$2,50;10\r\n;;\r\n"
    (tmp_path / "prices.csv").write_bytes(text.encode())
    assert read_prices(tmp_path / "prices.csv").find("big") == (2.5, 10)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,free,1", "line 2: input is 'free'"),
        ("a,1,-1", "line 2: output is '-1'"),
        ('a,"1,250",1', "line 2: the comma in '1,250'"),
        ("a,1,1\nA,2,1", "line 3: 'A' has another price"),
    ],
)
def test_a_wrong_price_names_its_line(tmp_path, rows, message):
    (tmp_path / "prices.csv").write_text(f"model,input,output\n{rows}\n")
    with pytest.raises(mt.InputError, match=message):
        read_prices(tmp_path / "prices.csv")
