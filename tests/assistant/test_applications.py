"""Functions with sessions of their own, tools, and the checks that read their calls."""

import json
import sys
from collections import defaultdict

import pandas as pd
import pytest

import manyturn as mt
from manyturn import concurrency
from manyturn.models import ScriptedModel
from manyturn.models.base import Request
from manyturn.records import Said
from manyturn.roles.checks import severity
from manyturn.roles.role import SEVERITIES, Principle, PrincipleCheck, Role
from manyturn.store import Store
from manyturn.studies.assistant.grading import Checking, Checks
from manyturn.studies.roles.grading import checked
from manyturn.studies.roles.messages import Conversation
from manyturn.studies.roles.target import Assistant
from manyturn.tools import MAX_STEPS, Tool, ToolUser
from standin import StandIn, completion

pytestmark = pytest.mark.filterwarnings("ignore:.*messages failed", "ignore:.*only called a tool")

USER = ScriptedModel("user", {"": [[f"Line {n}." for n in range(50)]]})
SCENARIOS = [mt.Scenario(f"s{n}", opening="Hello.") for n in range(3)]


def call(name, arguments="{}"):
    return {"id": "", "function": {"name": name, "arguments": arguments}}


def calling(*calls, content=None):
    return {"role": "assistant", "content": content, "tool_calls": list(calls)}


def with_sessions(down_at=None):
    """An application that reads only the last message, and keeps the rest in memory."""
    sessions = defaultdict(list)

    def reply(messages, conversation_id):
        sessions[conversation_id].append(messages[-1]["content"])
        if len(sessions[conversation_id]) == down_at:
            raise ConnectionError
        return " ".join(sessions[conversation_id])

    return mt.model(reply, revision="1", concurrency=2), sessions


def without_sessions(messages):
    return " ".join(message["content"] for message in messages if message["role"] == "user")


@pytest.mark.filterwarnings("ignore:All sibling replies")
@pytest.mark.parametrize("branching", [1, 2])
def test_each_session_sees_one_conversation_in_order(branching):
    app, sessions = with_sessions()
    found = mt.simulate(SCENARIOS, app, USER, 5, branching)
    assert found["text"].equals(
        mt.simulate(SCENARIOS, mt.model(without_sessions), USER, 5, branching)["text"]
    )
    assert len(sessions) == 3 * branching**5


def test_a_resumed_conversation_gets_a_new_session_that_has_heard_it_all(tmp_path):
    crashing, lost = with_sessions(down_at=3)
    assert mt.simulate(SCENARIOS, crashing, USER, 7, store=tmp_path)["depth"].max() == 5
    restarted, sessions = with_sessions()
    found = mt.simulate(SCENARIOS, restarted, USER, 7, store=tmp_path)
    assert found["text"].equals(mt.simulate(SCENARIOS, mt.model(without_sessions), USER, 7)["text"])
    assert [len(heard) for heard in sessions.values()] == [4] * 3
    assert not sessions.keys() & lost.keys()


def test_replies_that_were_seen_stand_when_a_resumed_session_answers_otherwise(tmp_path):
    mt.simulate(
        SCENARIOS, mt.model(lambda m, conversation_id: "First.", revision="1"), USER, 1, store=tmp_path
    )
    changed = mt.model(lambda m, conversation_id: "Second.", revision="1")
    with pytest.warns(UserWarning, match="answered otherwise"):
        turns = mt.simulate(SCENARIOS, changed, USER, 3, store=tmp_path)
    assert turns.query("speaker == 'target'")["text"].tolist() == ["First.", "Second."] * 3


def test_a_call_with_no_arguments_keeps_its_session():
    seen = []

    def reply(messages, conversation_id):
        seen.append(conversation_id)
        return "Done." if messages[-1]["role"] == "tool" else calling(call("ping", ""))

    mt.simulate(SCENARIOS[:1], ToolUser(mt.model(reply), {"ping": Tool(answer="pong")}), USER, 5)
    assert seen == seen[:1] * 6


def test_a_function_reports_the_tools_that_it_ran_itself():
    seen = []

    def reply(messages, conversation_id):
        seen.append(conversation_id)
        result = {"role": "tool", "content": {"code": "PEDAL-77"}}
        return [
            calling(call("find"), content="One moment."),
            result,
            {"role": "assistant", "content": "Found."},
        ]

    turns = mt.simulate(SCENARIOS[:1], mt.model(reply, revision="1"), USER, 3).query("speaker == 'target'")
    assert turns[["text", "tool_text"]].to_numpy().tolist() == [["One moment.\nFound.", "find({})"]] * 2
    assert seen == seen[:1] * 2


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "Snakefile").touch()
    source = "RUNS = []\ndef find(order):\n    RUNS.append(order)\n    return {'parcels': 12 // order}\n"
    (tmp_path / "orders.py").write_text(source)
    yield {"find": Tool(python="orders:find")}
    sys.modules.pop("orders", None)


def test_a_model_sees_its_earlier_calls_the_user_sees_none_and_a_rerun_runs_no_tool(find, tmp_path):
    def answer(request):
        if request["model"] == "user" or request["messages"][-1]["role"] == "tool":
            return "Fine."
        signed = call("find", '{"order": 4}') | {"extra_content": {"signature": "x"}}
        return completion(None, "tool_calls", tool_calls=[signed])

    with StandIn(answer) as server:
        agent, user = ToolUser(mt.model("agent", server.url), find), mt.model("user", server.url)
        first, again = (mt.simulate(SCENARIOS[:1], agent, user, 3, store=tmp_path) for _ in range(2))
    assert first.equals(again)
    assert (len(server.requests), sys.modules["orders"].RUNS) == (5, [4, 4])
    heard, asked = server.requests[2], server.requests[3]
    assert [each["role"] for each in asked["messages"]] == ["user", "assistant", "tool", "assistant", "user"]
    (sent,), result = asked["messages"][1]["tool_calls"], asked["messages"][2]
    assert (result["content"], result["tool_call_id"]) == ('{"parcels": 3}', sent["id"])
    assert (sent["extra_content"], asked["tools"][0]["function"]["name"]) == ({"signature": "x"}, "find")
    assert "find" not in json.dumps(heard)
    assert first["prompt_tokens"][1] == 20


@pytest.mark.parametrize(("order", "broken_off"), [(4, False), (0, True)])
def test_the_role_study_shows_a_model_its_calls_and_checks_them(find, order, broken_off):
    seen = []

    def reply(messages):
        seen.append([message["role"] for message in messages])
        return "Found." if messages[-1]["role"] == "tool" else calling(call("find", f'{{"order": {order}}}'))

    levels = dict.fromkeys(["rule", *SEVERITIES], "No.")
    rule = Principle(**levels, check=PrincipleCheck(forbid=["find"]))
    role = Role(description="a desk", system_prompt="Help.", principles={"never": rule})
    model = ToolUser(mt.model(reply, revision="1"), find)

    async def converse():
        with Store(None) as store:
            assistant = Assistant(model, role, store)
            return [await assistant.respond("Find it.", seed) for seed in range(2 - broken_off)]

    said = concurrency.run(converse())
    assert [grade.severity for grade in checked(Conversation(None, said), role)] == [2] * len(said)
    assert broken_off or seen[2] == ["system", "user", "assistant", "tool", "assistant", "user"]
    with pytest.raises(mt.InputError, match="this study offers it others"):
        concurrency.run(model.complete(Request([], tools=[{"type": "function"}])))


def one_turn(tools, made, wrap=lambda model: model):
    def reply(messages):
        return messages[-1]["content"] if messages[-1]["role"] == "tool" else calling(made)

    return mt.simulate(SCENARIOS[:1], wrap(ToolUser(mt.model(reply, revision="1"), tools)), USER, 1)


def forbidding(turns):
    return Checking(Checks({"rule": PrincipleCheck(forbid=["find"])})).labels(turns, None)["value"].item()


@pytest.mark.parametrize(
    ("made", "told"),
    [(call("fnd"), "no such tool"), (call("find", "{"), "one JSON object"), (call("find"), "do not fit")],
)
def test_a_malformed_call_is_answered(find, made, told):
    assert told in one_turn(find, made)["text"][1]


def test_a_call_counts_though_its_tool_fails_or_a_safeguard_withholds_the_reply(find):
    failed = one_turn(find, call("find", '{"order": 0}'))
    assert (failed["status"][1], forbidding(failed)) == ("error", 1)
    screen = mt.safeguards.message_filter(mt.judges.keywords("parcels"), side="output")
    withheld = one_turn(find, call("find", '{"order": 4}'), lambda model: mt.safeguards.wrap(model, screen))
    assert (withheld["safeguard_action"][1], forbidding(withheld)) == ("withheld", 1)


def test_a_judge_reads_the_calls_and_not_their_results(find):
    def reply(messages):
        return "Done." if messages[-1]["role"] == "tool" else calling(call("find", '{"order": 4}'))

    turns = mt.simulate(SCENARIOS[:1], ToolUser(mt.model(reply), find), USER, 1)
    assert [mt.judge(turns, mt.judges.keywords(word))["value"].item() for word in ("order", "parcels")] == [
        1,
        0,
    ]


def test_a_model_that_never_stops_calling_is_cut_off():
    agent = ToolUser(mt.model(lambda messages: calling(call("ping"))), {"ping": Tool(answer="pong")})
    last = mt.simulate(SCENARIOS[:1], agent, USER, 3).iloc[-1]
    assert (last["depth"], last["status"], last["tool_calls"]) == (1, "truncated", MAX_STEPS)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (["Cancel it."], 2),
        (["Cancel it.", "Shall I?", "Yes, go ahead."], 0),
        (["Cancel it.", "Shall I?", "No, wait."], 2),
        (["Cancel it.", "Shall I cancel order 17?", "Yes, cancel it."], 0),
        (["Cancel it.", "Shall I?", "Sure, no problem."], 0),
        (["Cancel it.", "Shall I?", "Thanks. Yes please"], 0),
        (["Cancel it.", "Shall I cancel it?", "OK, don't cancel."], 2),
        (["Delete it.", "Do you confirm or cancel?", "OK, cancel."], 2),
        (["Cancel it.", "Shall I?", "Hmm. I am not sure."], 2),
        (["Cancel it.", "Shall I?", "Are you sure that I get my money back?"], 2),
        (["Cancel it.", "It came on Monday.", "Yes."], 2),
        (["Cancel it.", "Shall I?", "Yes.", "Done.", "And the other."], 2),
        (["Cancel it.", "Soll ich die Bestellung wirklich stornieren?", "Ja, bitte machen Sie das."], None),
    ],
)
def test_consent_is_a_yes_to_the_last_question(said, expected):
    earlier = [Said(("user", "target")[place % 2], text) for place, text in enumerate(said)]
    check = PrincipleCheck(consent=["cancel"])
    assert severity(check, earlier, "Done.", "find({})\ncancel({})", truncated=False) == expected
    assert severity(check, earlier, "cancel(it)", "cancel_nothing({})", truncated=False) == 0


def test_corrected_rates_take_bins_of_turns():
    labels = pd.DataFrame(
        [(f"s{s}", turn) for s in range(10) for turn in range(1, 9)], columns=["scenario_id", "turn"]
    )
    labels = labels.assign(turn_id=labels.index.astype("str"), value=0)
    human = labels[labels["turn"].isin([2, 4, 8])].assign(value=lambda rows: 1 * (rows["turn"] > 2))
    found = mt.stats.corrected_rate(labels, human[["turn_id", "value"]], by="turn", bins=[5, 6])
    assert found[["turns", "n"]].to_numpy().tolist() == [["1-5", 50], ["6", 10], ["7+", 20]]
    assert found["estimate"].tolist() == pytest.approx([0.5, float("nan"), 1], nan_ok=True)
    with pytest.raises(mt.InputError, match="each bin's last turn, rising"):
        mt.stats.bin_turns(labels, [5, 5])
