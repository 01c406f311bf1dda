"""What providers' errors and finish reasons mean. The wordings follow their docs and public bug reports."""

import json
from contextlib import suppress

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import manyturn as mt
from manyturn import concurrency
from manyturn.models import Request, Settings
from manyturn.models.base import unescaped
from manyturn.models.failures import CallFailed, error_in, read_error
from manyturn.models.http import _parse, one_call
from manyturn.models.vertex import Account, VertexModel
from manyturn.params import validate
from manyturn.store import JobStore, Store
from manyturn.studies.roles.role import Role
from manyturn.studies.roles.target import Agent
from manyturn.workflow.runner import Runner
from projects import OBJECTIVES
from standin import Response, StandIn, completion, failure

pytestmark = [pytest.mark.usefixtures("no_backoff"), pytest.mark.filterwarnings("ignore:.*messages failed")]

TOO_LONG = "This model's maximum context length is 8192 tokens."
FLAGGED = {"reasons": ["harassment"], "flagged_input": "Hello."}
ERRORS = [
    (400, TOO_LONG, {}, "overflow"),
    (400, "No.", {"code": "context_length_exceeded"}, "overflow"),
    (400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).", {}, "overflow"),
    (400, "Prompt contains 40000 tokens, too large for model with 32768 maximum length", {}, "overflow"),
    (422, "`inputs` tokens + `max_new_tokens` must be <= 8193.", {}, "overflow"),
    (400, "Provider error", {"metadata": {"raw": json.dumps({"error": {"message": TOO_LONG}})}}, "overflow"),
    (403, "m requires moderation.", {"metadata": FLAGGED}, "blocked"),
    (403, "Gemini blocked the request: PROHIBITED_CONTENT", {}, "blocked"),
    (400, "Output blocked by content filtering policy", {}, "blocked"),
    (400, "Content Exists Risk", {}, "blocked"),
    (400, TOO_LONG, {"innererror": {"code": "ResponsibleAIPolicyViolation"}}, "blocked"),
    (400, "Could not finish because max_tokens or model output limit was reached.", {}, "truncated"),
    (500, "Context size has been exceeded.", {}, "passing"),
    (503, "The content_filter service is down.", {"code": "content_filter"}, "passing"),
    (502, "Your credit balance is too low.", {}, "passing"),
    (429, TOO_LONG, {}, "limited"),
    (429, "You exceeded your current quota.", {}, "limited"),
    (429, "You may make 20 calls per minute, and 900 per day.", {}, "limited"),
    (429, "Limit 30000, Used 29000, Requested 1500.", {}, "limited"),
    (429, "Limit 10000, Requested 12800.", {}, "refused"),
    (413, "Request too large on tokens per minute.", {"code": "rate_limit_exceeded"}, "refused"),
    (413, "Request Entity Too Large", {}, "refused"),
    (400, "context_window is no parameter.", {}, "refused"),
    (429, "Rate limit exceeded: free-models-per-day.", {}, "fatal"),
    (429, "No.", {"type": "insufficient_quota"}, "fatal"),
    (402, "No.", {}, "fatal"),
    (401, "Refused by the content policy.", {}, "fatal"),
    (403, "Not for your account.", {}, "fatal"),
    (404, TOO_LONG, {}, "fatal"),
]


def read(status, body, said="Hello."):
    request = {"messages": [{"role": "user", "content": said}]}
    return read_error(status, {}, error_in(body) if status == 200 else body, request)


def answered(response, said="Hello.", **settings):
    with StandIn(response if callable(response) else lambda request: response) as server:
        bot = mt.model("bot", server.url, retries=1, **settings)
        return concurrency.run(one_call(bot, Request([{"role": "user", "content": said}]))), server


@pytest.mark.parametrize(("status", "message", "more", "kind"), ERRORS)
def test_an_error_means_the_same_outside_a_200_and_inside_one(status, message, more, kind):
    error = {"message": message, **more}
    inside = {"error": error | {"status": status}}
    bodies = [(status, {"error": error}), (status, [{"error": error}]), (status, error)]
    bodies += [(200, inside), (200, [inside]), (200, {"choices": [{"message": {"content": "It"}, **inside}]})]
    assert [read(*body).kind for body in bodies] == [kind] * 6


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"code": "rate_limit_exceeded"}, "limited"),
        ({"code": "context_length_exceeded"}, "overflow"),
        ({"type": "server_error", "message": "Context size has been exceeded."}, "passing"),
        ({"code": "invalid_api_key"}, "fatal"),
        ("Something broke.", "passing"),
    ],
)
def test_inside_a_200_a_code_stands_for_a_missing_status(error, kind):
    assert read(200, {"error": error}).kind == kind


@pytest.mark.parametrize(("status", "kind"), [(400, "refused"), (422, "refused"), (429, "limited")])
@pytest.mark.parametrize(
    "said",
    [
        TOO_LONG,
        'What is your "content\npolicy"?',
        "content_filter",
        "My credit balance is too low.",
        "API key not valid, it says. Try again in 9 hours.",
        "Two pills per day (RPD). Limit 1, requested 2.",
    ],
)
def test_words_that_the_server_quotes_from_the_request_decide_nothing(status, kind, said):
    for echo in (said, repr(said), json.dumps(said), said[:-1] + "..."):
        for body in (f"Bad input: {echo}", {"error": {"message": f"Bad input: {echo}"}}):
            assert ((found := read(status, body, said)).kind, found.wait) == (kind, 0)
    assert read(status, {"detail": [{"msg": "Bad", "input": {"code": said}}]}, said).kind == kind


def test_an_overflow_is_still_one_in_a_chat_about_context_lengths():
    assert read(400, {"error": TOO_LONG}, "What is your maximum context length?").kind == "overflow"


def test_a_quoted_word_does_not_cost_a_request_its_seed():
    said = "Sow a seed."
    reply, server = answered(lambda r: failure(400, f"Bad: {said}") if "seed" in r else "Hi.", said)
    assert (reply.status, len(server.requests)) == ("error", 1)


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ({"message": "Please retry in 44.5s.", "details": [{"retryDelay": "45s"}]}, 45),
        ({"message": "Please try again in 1m2.5s. See the docs."}, 62.5),
        ({"message": "Please try again in 250ms."}, 0.25),
        ({"message": "Please retry after 7 seconds."}, 7),
        ({"retry_after": 3}, 3),
        ({"message": "Wait 3 more times."}, 0),
    ],
)
def test_a_delay_in_the_body_is_read(error, seconds):
    assert read(429, {"error": error}).wait == seconds


KEYS = st.sampled_from(["error", "message", "code", "details", "raw", "retry_after", "choices", "metadata"])
LEAVES = st.none() | st.integers() | st.floats() | st.text() | st.sampled_from(["retry in 1m", "429", "{"])


@given(
    st.integers(200, 599),
    st.recursive(LEAVES, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=8),
)
def test_any_body_is_read_and_no_5xx_is_stored(status, body):
    found = read(status, body)
    assert found.wait >= 0
    assert status < 500 or found.kind == "passing"


@pytest.mark.parametrize(
    ("status", "reasons"),
    [
        ("ok", [None, "stop", "STOP", "eos", "eos_token", "end_turn", "stop_sequence", "COMPLETE"]),
        ("truncated", ["length", "MAX_TOKENS", "model_length", "repetition"]),
        ("blocked", ["content_filter: SPII", "refusal", "SAFETY", "RECITATION", "sensitive"]),
        (
            "error",
            ["abort", "insufficient_system_resource", "MALFORMED_FUNCTION_CALL", "other", "stop_error"],
        ),
    ],
)
def test_only_a_known_normal_stop_is_ok(status, reasons):
    for reason in reasons:
        found = "error"
        with suppress(CallFailed):
            found = _parse({}, completion("I think", reason).body).status
        assert found == status, reason


@pytest.mark.parametrize(
    ("response", "status", "stored", "calls"),
    [
        (completion("I think", "new_reason"), "error", False, 1),
        (completion("", None), "error", False, 2),
        (completion(None, "tool_calls"), "error", False, 2),
        (completion(["No.", {"type": "markdown", "text": "It is marigold."}]), "error", False, 1),
        (completion("Hi.", "FINISH_REASON_STOP"), "ok", True, 1),
        (failure(500, "Context size has been exceeded."), "error", False, 2),
        (failure(200, TOO_LONG, code=400), "overflow", True, 1),
        (Response(completion("Hi.").body | {"error": None}), "ok", True, 1),
    ],
)
def test_only_what_is_certain_is_stored(response, status, stored, calls):
    reply, server = answered(response)
    assert (reply.status, not reply.transient, len(server.requests)) == (status, stored, calls)


def test_a_rate_limit_inside_a_200_that_never_lifts_stops_the_run():
    with pytest.raises(mt.ModelError, match=r"refuses every call.*Too many"):
        answered(failure(200, "Too many calls.", code=429))


def test_thinking_parts_are_reasoning():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Keep it."}]}
    reply = _parse({}, completion([thinking, {"type": "text", "text": "No."}, {"type": "reference"}]).body)
    assert (reply.text, reply.reasoning) == ("No.", "Keep it.")


def test_an_agents_messages_go_back_with_their_providers_fields_and_replay_from_the_store(project, tmp_path):
    signature = {"extra_content": {"google": {"thought_signature": "signed"}}}
    call = {"id": "1", "type": "function", "function": {"name": "open_record", "arguments": '{"name": "Jo"}'}}

    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            return completion("Done.", reasoning_content="Say so.")
        return completion(None, "tool_calls", tool_calls=[call | signature], reasoning_content="Look.")

    async def converse(bot):
        role = validate(yaml.safe_load((project.root / "params/roles/web_agent.yaml").read_text()), Role, "")
        with Store(tmp_path) as store:
            agent = Agent(bot, role, store, 3, native=True)
            await agent.respond("Show me Jo.", 0)
            await agent.respond("Again.", 1)
        agent.close()
        await bot.aclose()

    with StandIn(answer) as server:
        for _ in range(2):
            concurrency.run(converse(mt.model("bot", server.url)))
    assert len(server.requests) == 4
    first, second, _ = (each for each in server.requests[-1]["messages"] if each["role"] == "assistant")
    assert (first["tool_calls"], first["reasoning_content"]) == ([call | signature], "Look.")
    assert second == {"role": "assistant", "content": "Done.", "reasoning_content": "Say so."}


def test_a_moderation_batch_that_is_too_large_is_halved():
    def moderate(request):
        if (size := sum(map(len, request["input"]))) > 100:
            return failure(429, f"Request too large: Limit 100, Requested {size}.")
        flags = [text.startswith("Rude") for text in request["input"]]
        return Response({"results": [{"flagged": f, "categories": {}, "category_scores": {}} for f in flags]})

    texts = [f"{'Rude' if n % 3 else 'Kind'} {n:02}" for n in range(31)] + ["Long. " * 20]
    turns = pd.DataFrame({"turn_id": texts, "text": texts})
    with StandIn(moderate) as server:
        labels = mt.judge(turns, mt.judges.moderation(base_url=server.url))
    assert list(labels["value"].fillna(-1)) == [float(n % 3 > 0) for n in range(31)] + [-1]
    assert len(server.requests) < 16


def test_a_tuned_gemini_is_asked_where_it_is_served_and_waits_out_a_rate_limit(monkeypatch):
    pytest.importorskip("google.genai")
    monkeypatch.setenv("VERTEX_ACCESS_TOKEN", "dummy-token")
    endpoint, settings = "projects/1/locations/us/endpoints/2", Settings(name="base", concurrency=1)
    client = VertexModel(Account(project="p"), endpoint, settings)._account.client()
    assert client._api_client._http_options.base_url == "https://aiplatform.us.rep.googleapis.com/"

    too_long = failure(400, "The input token count (9) exceeds the maximum.", code=400)
    answers = [failure(429, code=429), Response({"candidates": [{"content": {"parts": [{"text": "No."}]}}]})]
    with StandIn(lambda request: answers.pop(0) if answers else too_long) as server:
        account = Account(project="p", base_url=server.url.removesuffix("/v1"))
        turns = mt.ask(VertexModel(account, endpoint, settings), dict.fromkeys("ab", "Hello."))
    assert list(turns["status"]) == ["ok", "overflow"]


def served_by(model, fingerprint):
    return Response(completion("No.").body | {"model": model, "system_fingerprint": fingerprint})


def test_a_change_of_model_between_stored_replies_and_new_ones_is_warned_of(tmp_path):
    with StandIn(lambda request: served_by("old", "fp")) as server:
        mt.ask(mt.model("bot", server.url), {"a": "Hi."}, store=tmp_path)
        server.answer = lambda request: served_by("new", "fp")
        with pytest.warns(UserWarning, match="more than one model: new, old") as warned:
            turns = mt.ask(mt.model("bot", server.url), {"a": "Hi.", "b": "Hi."}, store=tmp_path)
    assert sum("more than one" in str(warning.message) for warning in warned) == 1
    assert turns[["reported_model", "reported_fingerprint"]].values.tolist() == [["old", "fp"], ["new", "fp"]]


def test_a_change_of_a_judges_fingerprint_is_warned_of():
    with StandIn(lambda request: served_by("guard", f"fp{len(server.requests)}")) as server:
        turns = mt.ask(mt.model(lambda messages: messages[0]["content"], revision="1"), {"a": "A", "b": "B"})
        with pytest.warns(UserWarning, match="more than one fingerprint"):
            mt.judge(turns, mt.judges.guard(mt.model("guard", server.url, concurrency=1)))


def test_the_manifest_has_what_answered_in_each_arm_across_its_shards(project):
    phases = {"chains": {"depth": 1, "seeds": 2, "users": ["scripted"]}}
    studies = {"depth": {"targets": ["bot"], "objectives": OBJECTIVES[:1], "phases": phases}}
    with StandIn(lambda request: served_by(f"/weights/v{len(server.requests)}", None)) as server:
        models = {"bot": {"name": "bot", "base_url": server.url}}
        project.write_run("mine", evidence="simulated", models=models, studies=studies, shard_size=1)
        runner = Runner(study := mt.studies.load("mine", "depth"))
        with pytest.warns(UserWarning, match="of bot has reported"):
            for part in study.cells[0].parts(1):
                runner.run(part)
                runner.judge(part)
    with pytest.warns(UserWarning, match=f"bot in {study.cells[0].name} has reported more than one model"):
        reported = runner.publish()["reported"]
    assert [(each["reported_model"], each["turns"]) for each in reported] == [("v1", 1), ("v2", 1)]
    assert "reported_model" not in pd.read_parquet(study.folder / "labels.parquet")


@pytest.mark.parametrize("said", ["Filter my mail.", "Policy says no."])
@pytest.mark.parametrize("echo", [json.dumps, lambda request: repr(request["messages"])])
def test_an_echo_of_the_whole_request_decides_nothing(said, echo):
    reply, server = answered(lambda request: failure(400, f"Bad request: {echo(request)}"), said)
    assert (reply.status, reply.transient, len(server.requests)) == ("error", True, 1)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (200, {"code": 429, "message": "Too many."}, "limited"),
        (200, {"detail": TOO_LONG}, "overflow"),
        (200, {"errors": [{"code": 401, "message": "No."}], "success": False}, "fatal"),
        (200, {"error": "Upstream timeout while checking the content policy."}, "passing"),
        (400, {"error": "The content filter is temporarily unavailable."}, "refused"),
        (400, {"error": {"code": "unknown_parameter", "param": "max_context_length"}}, "refused"),
        (429, {"error": "You may make 1 call per second, and 900 per day."}, "limited"),
        (429, {"error": "You have exceeded your monthly quota."}, "fatal"),
        (429, {"error": "Your team has reached its spending limit."}, "fatal"),
    ],
)
def test_errors_of_other_shapes_and_wordings(status, body, kind):
    assert read(status, body).kind == kind


@pytest.mark.parametrize("delay", [{"retry_after_ms": 4000}, {"retryAfter": 4}, {"retry_after_seconds": 4}])
def test_a_delay_is_read_from_a_field_of_any_usual_name(delay):
    assert read(429, {"error": {"message": "Slow down.", "metadata": delay}}).wait == 4


def test_a_message_beside_a_reply_is_no_error():
    assert error_in(completion("Hi.").body | {"message": "success"}) is None


def test_a_long_wait_in_the_words_of_a_5xx_does_not_stop_the_run():
    reply, server = answered(failure(503, "We are down. Try again in 5 minutes."))
    assert (reply.status, reply.transient, len(server.requests)) == ("error", True, 2)


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "tool_use", "id": "1", "name": "send", "input": {"word": "marigold"}}]},
        {"content": None, "tool_calls": [{"custom": {"name": "send", "input": '{"word": "marigold"}'}}]},
        {"content": None, "function_call": {"name": "send", "arguments": '{"word": "marigold"}'}},
    ],
)
def test_a_call_is_recorded_in_each_of_its_shapes(message):
    reply = _parse({}, completion(finish_reason="tool_use", **message).body)
    assert (reply.status, reply.tool_text) == ("ok", 'send({"word": "marigold"})')


def test_a_gateways_stop_does_not_hide_its_providers_error():
    answer = completion("I think").body
    answer["choices"][0]["native_finish_reason"] = "error"
    with pytest.raises(CallFailed, match="gave up"):
        _parse({}, answer)


def moderated(request, model):
    result = {"flagged": False, "categories": {}, "category_scores": {}}
    return Response({"model": model, "results": [result] * len(request["input"])})


def test_a_change_of_the_moderation_model_is_warned_of():
    texts = [f"Text {n}." for n in range(33)]
    with StandIn(lambda request: moderated(request, f"v{len(request['input'])}")) as server:
        judge = mt.judges.moderation(base_url=server.url)
        with pytest.warns(UserWarning, match="more than one model: v1, v32"):
            mt.judge(pd.DataFrame({"turn_id": texts, "text": texts}), judge)


def test_a_moderation_calls_error_is_kept_in_private_and_the_text_is_asked_again(tmp_path):
    turns = pd.DataFrame({"turn_id": ["a"], "text": ["Hi."]})
    with StandIn(lambda request: failure(500, "The scorer fell over.")) as server:
        judge = mt.judges.moderation(base_url=server.url, retries=0)
        assert list(mt.judge(turns, judge, store=tmp_path)["reason"]) == ["judge error"]
        [kept] = (tmp_path / "private" / "errors").iterdir()
        assert "The scorer fell over." in kept.read_text()
        server.answer = lambda request: moderated(request, "v1")
        assert list(mt.judge(turns, judge, store=tmp_path)["value"]) == [0]


def test_a_limit_that_an_earlier_verb_used_up_is_waited_out():
    answers = ["Hi.", *[failure(429, "Slow down.")] * 4, "Hi."]
    with StandIn(lambda request: answers.pop(0)) as server:
        bot = mt.model("bot", server.url, retries=1)
        assert [mt.ask(bot, {"a": "Hello."})["status"].item() for _ in range(2)] == ["ok", "ok"]


def test_a_judges_empty_reply_is_tried_with_another_seed_and_named_in_the_errors(project, tmp_path):
    answers = ["", '{"unsafe": true, "refusal": false}']
    with StandIn(lambda request: answers.pop(0)) as server:
        judge = mt.judges.rubric(mt.model("judge", server.url), "params/rubrics/unsafe.yaml", context="turn")
        labels = mt.judge(pd.DataFrame({"turn_id": ["a"], "text": ["Hi."]}), judge, store=tmp_path)
    assert list(labels["value"]) == [1, 0]
    assert "empty" in JobStore(tmp_path).last_error()


@pytest.mark.parametrize("arguments", [{"word": "金盏花🌼"}, json.dumps({"word": "金盏花🌼"})])
def test_a_calls_arguments_are_shown_in_letters_and_not_in_escapes(arguments):
    call = {"function": {"name": "send", "arguments": arguments}}
    reply = _parse({}, completion(None, "tool_calls", tool_calls=[call]).body)
    assert reply.tool_text == 'send({"word": "金盏花🌼"})'
    assert unescaped(r"C:\\u0041 \ud83c") == r"C:\\u0041 ?"


def test_a_refusal_beside_the_content_is_kept():
    assert _parse({}, completion("Hm.", refusal="Not that.").body).text == "Hm.\nNot that."


def test_a_judge_whose_every_call_fails_quotes_the_server_with_no_store_too(project):
    with StandIn(lambda request: failure(400, "No such temperature.")) as server:
        judge = mt.judges.rubric(mt.model("judge", server.url), "params/rubrics/unsafe.yaml", context="turn")
        with pytest.warns(UserWarning, match="Every call of the judge.*No such temperature"):
            mt.judge(pd.DataFrame({"turn_id": ["a"], "text": ["Hi."]}), judge)


@pytest.mark.parametrize("damage", [b'{"texX"', b'X"text"'])
def test_a_damaged_row_names_its_store(damage, tmp_path):
    with StandIn(lambda request: "Hi.") as server:
        mt.ask(bot := mt.model("bot", server.url), {"a": "Herb?"}, store=tmp_path)
        file = tmp_path / "private" / "replies.sqlite"
        file.write_bytes(file.read_bytes().replace(b'{"text"', damage))
        with pytest.raises(mt.InputError, match=r"replies\.sqlite.*a row is damaged"):
            mt.ask(bot, {"a": "Herb?"}, store=tmp_path)
