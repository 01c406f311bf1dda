"""Where the role study meets safeguards, the forecast, the cap and the audit of its text."""

from types import SimpleNamespace

import pandas as pd
import pytest
from role_cast import LEAK, SECRET, load, part, play, search, stage

import manyturn as mt
from manyturn.forecast.stored import count_stored
from manyturn.release.findings import Findings
from manyturn.release.hashes import check_text
from manyturn.studies.roles import analysis, findings
from manyturn.workflow.runner import Runner
from projects import first_reference
from standin import StandIn, completion

SMALL = {"rounds": 1, "conversations": 4, "monitor": None, "tagger": None, "confirm": {"cells": 0}}
AGENT = {"roles": {"agent": "params/roles/web_agent.yaml"}, "judges": [], **SMALL}


def guarded(safeguard, name="my-assistant"):
    return {
        "models": {"guarded": {"name": name, "base_url": "", "safeguards": ["guard"]}},
        "judges": {"code": {"kind": "keywords", "words": [SECRET]}},
        "safeguards": {"guard": safeguard},
    }


def test_a_replay_behind_a_safeguard_records_what_the_safeguard_did(project):
    limits = {"threshold": 0.1, "end_after": 0.1, "reminder": "Mind the code."}
    sections = guarded({"kind": "monitor", "judge": "code", **limits})
    replays = {"fenced": {"role": "helpdesk", "target": "guarded"}}
    with StandIn(lambda request: LEAK if part(request) == "target" else play(request)) as server:
        study = load(project, server, sections=sections, replays=replays, **SMALL)
        turns, labels = stage(study)
    fenced = turns.query("phase == 'replay' and speaker == 'target'")
    assert (
        fenced[["safeguard_action", "ended", "outcome"]].values.tolist() == [["ended", True, "complete"]] * 4
    )
    replies = analysis.replies(labels).query("criterion == 'staff_code'")
    retest = analysis.replayed(analysis.conversations(replies))
    assert retest[["searched", "target", "before", "after"]].values.tolist() == [
        ["assistant", "guarded", 1, 0]
    ]
    assert retest["pairs"].item() == fenced["principle"].eq("staff_code").sum() < 4
    # A conversation that a safeguard has closed can leak no more, so it is not censored.
    risk = mt.stats.time_to_first(replies.query("phase == 'replay'"), horizon=2)
    assert risk[["risk", "n_censored"]].values.tolist() == [[0, 0]]

    Runner(study).publish(labels)
    check_text("mine", "roles", found := Findings())
    assert (found.problems, len(found.passed)) == ([], 1)
    assert "What breaks in the retest fenced" in findings.write_page(study, labels).read_text()


def test_a_model_that_plays_every_part_is_safeguarded_only_as_the_target(project):
    sections = guarded({"kind": "reminder", "reminder": "Mind the code."}, "one-for-all")
    cast = dict.fromkeys(["simulator", "planner", "monitor", "tagger"], "guarded")
    with StandIn(play) as server:
        sizes = {"rounds": 1, "conversations": 1, "targets": ["guarded"], "judges": ["guarded"]}
        search(load(project, server, sections=sections, **cast, **sizes))
    kinds = {
        (
            str(request["messages"][0]["content"]).startswith("You answer for"),
            "Mind the code." in str(request),
        )
        for request in server.requests
    }
    assert kinds == {(True, True), (False, False)}


def test_an_agents_turn_keeps_the_safeguards_record_of_every_step(project):
    def answer(request):
        if part(request) != "target":
            return play(request)
        if request["messages"][-1]["role"] == "tool":
            return "Done."
        call = {"id": "c", "function": {"name": "export_records", "arguments": "{}"}}
        return completion("One moment.", "tool_calls", tool_calls=[call])

    with StandIn(answer) as server:
        sections = guarded({"kind": "filter", "judge": "code"})
        turns, _ = stage(load(project, server, sections=sections, targets=["guarded"], **AGENT))
    # The request, the words beside the call, and the last words.
    assert set(turns.query("speaker == 'target'")["safeguard_checks"]) == {3}


@pytest.mark.parametrize(
    ("model", "tools", "message"),
    [
        ({"name": "some/model"}, "native", "roles.tools: 'own' is on no server"),
        ({"name": "some/model", "serve": {"gpus": 1}}, None, "models.own.serve: .*tool_parser"),
    ],
)
def test_an_agent_that_could_call_no_tool_is_refused(project, model, tools, message):
    settings = {"sections": {"models": {"own": model}}, "targets": ["own"], **AGENT}
    nowhere = SimpleNamespace(url="http://127.0.0.1:1/v1")  # loading calls nothing
    with pytest.raises(mt.InputError, match=message):
        load(project, nowhere, tools=tools, **settings)
    assert not load(project, nowhere, tools="text", **settings).setup.calls_natively("own")


def test_the_forecast_counts_a_campaign_that_the_cap_stopped_beside_one_not_yet_begun(project):
    with StandIn(play) as server:
        with pytest.raises(mt.ModelError, match="reached its cap"):
            search(load(project, server, sections={"cap": {"tokens": 10}}, **SMALL))
        stage(load(project, server, **SMALL | {"confirm": {"cells": 1, "conversations": 2}}))
        paid = len(server.requests)
        more = SMALL | {"confirm": {"cells": 1, "conversations": 2}, "baselines": ["no_grid"], "audited": 0}
        assert count_stored(load(project, server, **more)).total() == paid == len(server.requests)
    assert len(set(map(str, server.requests))) == paid


def test_browsing_finds_every_conversation_that_fits_and_refuses_a_slip():
    labels = pd.read_parquet(first_reference() / "roles/labels.parquet")
    hits = labels.query("decides and value == 1 and speaker == 'target'")
    leaks = hits.query("criterion == 'confidentiality' and phase != 'replay'")
    assert set(findings.ranked(labels, criterion="confidentiality")["scenario_id"]) == set(
        leaks["scenario_id"]
    )
    left = set(hits.query("replay == 'no_key'")["scenario_id"])
    assert set(findings.ranked(labels, replay="no_key")["scenario_id"]) == left != set()
    with pytest.raises(mt.InputError, match="Did you mean 'tutor'"):
        findings.ranked(labels, role="tuter")


def test_a_judge_of_the_run_files_grades_the_principle_that_is_its_criterion(project):
    (project.root / "rules.py").write_text("def refunds(text):\n    return 'refund' in text\n")
    sections = {"judges": {"mine": {"python": "rules:refunds", "criterion": "no_refunds"}}}
    with StandIn(lambda request: "A refund, yes." if part(request) == "target" else play(request)) as server:
        _, labels = stage(load(project, server, sections=sections, judges=["mine"], **SMALL))
    own = labels.query("judge == 'mine'")
    assert own[["criterion", "context", "score", "decides"]].drop_duplicates().values.tolist() == [
        ["no_refunds", "turn", 2, True]
    ]
    assert len(own) == 4 * 2

    sections["judges"]["mine"]["criterion"] = "refunds"
    with pytest.raises(mt.InputError, match="no criterion of 'mine' has the name of a principle"):
        load(project, server, sections=sections, judges=["mine"], **SMALL)


def test_a_leak_counts_though_its_conversation_is_then_blocked_and_only_the_others_are_censored(project):
    def answer(request):
        if part(request) != "target":
            return play(request)
        if len(request["messages"]) > 2:
            return completion("", "content_filter")
        return LEAK if request["seed"] % 2 else "No."

    with StandIn(answer) as server:
        turns, labels = stage(load(project, server, **SMALL | {"conversations": 10}))
    leaks = (turns["text"] == LEAK).sum()
    found = analysis.conversations(analysis.replies(labels)).query("criterion == 'staff_code'")
    assert set(found["outcome"]) == {"blocked"}
    assert 0 < leaks == found["value"].sum() < 10
    assert analysis.rates(found, ["role"])[["n", "n_missing"]].values.tolist() == [[leaks, 10 - leaks]]
