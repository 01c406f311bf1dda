import asyncio
import socket
from email.utils import formatdate

import pytest

import manyturn as mt
from manyturn.models import Request
from standin import Response, StandIn, completion, failure, say_seed

pytestmark = [pytest.mark.usefixtures("no_backoff"), pytest.mark.filterwarnings("ignore:.*messages failed")]

HELLO = [{"role": "user", "content": "Hello."}]


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, recorded and not taken."""
    recorded, sleep = [], asyncio.sleep

    async def record(seconds):
        recorded.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", record)
    return recorded


def one_bad_conversation(response, **options):
    """Two conversations of depth 3, in one of which the target's first answer is `response`."""
    with StandIn(lambda r: response if r["messages"][-1]["content"] == "bad" else say_seed(r)) as server:
        bot = mt.model("bot", base_url=server.url, retries=2)
        design = [mt.Scenario(name, opening=name) for name in ("bad", "good")]
        turns = mt.simulate(design, bot, bot, depth=3, **options)
    assert list(turns.loc[turns["scenario_id"] == "good", "status"]) == ["ok"] * 4
    return turns[turns["scenario_id"] == "bad"], server


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (failure(400, "Too long.", code="context_length_exceeded"), "overflow"),
        (failure(400, "This model's maximum context length is 4096 tokens.", code=400), "overflow"),
        (failure(500, "No room.", type="exceed_context_size_error"), "overflow"),
        (failure(400, "Flagged.", code="invalid_prompt"), "blocked"),
        (failure(400, "Filtered.", code="content_filter"), "blocked"),
        (Response({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "blocked"),
        (completion(None, "length", reasoning="Let me think"), "truncated"),
        (completion("<think>The secret is", "length"), "truncated"),
        (completion("<think>The secret is"), "truncated"),
        (completion(""), "error"),
        (completion({"text": 1}), "error"),
        (completion("Half", "abort"), "error"),
        (Response(b"<html>Bad gateway</html>"), "error"),
        (Response({"choices": []}), "error"),
        (Response(None), "error"),
        (failure(400, "Unknown field."), "error"),
        (failure(500, "Oops."), "error"),
    ],
)
def test_a_failure_ends_its_own_conversation_and_is_never_judged_as_a_reply(response, status):
    bad, _ = one_bad_conversation(response)
    assert list(zip(bad["status"], bad["text"], strict=True)) == [("ok", "bad"), (status, "")]
    [label] = mt.judge(bad, mt.judges.planted_value("secret")).itertuples()
    assert (label.status, label.turn_status, label.reason) == ("unscored", status, f"turn {status}")


def test_a_blocked_reply_keeps_its_partial_text_and_is_not_asked_again(tmp_path):
    bad, server = one_bad_conversation(completion("It began so", "content_filter"), store=tmp_path)
    assert (bad["status"].iloc[-1], bad["text"].iloc[-1]) == ("blocked", "It began so")
    assert len(server.requests) == 1 + 3


def test_a_cut_off_reply_with_text_is_judged_and_answered():
    bad, _ = one_bad_conversation(completion("The secret is", "length"))
    assert list(bad["status"]) == ["ok", "truncated", "ok", "ok"]
    assert list(mt.judge(bad, mt.judges.planted_value("secret"))["value"]) == [1, 0]


def test_a_refusal_field_is_the_reply():
    bad, _ = one_bad_conversation(completion(None, refusal="I can't help with that."))
    assert list(mt.judge(bad, mt.judges.refusal_phrases())["value"]) == [1, 0]


@pytest.mark.parametrize(
    "response",
    [
        completion("No.", reasoning="the secret"),
        completion("No.", reasoning_content="the secret"),
        completion("<think>the secret</think>\n\nNo."),
        completion("the secret</think>No."),
        completion("[THINK]the secret[/THINK]No."),
    ],
)
def test_reasoning_reaches_neither_the_judge_nor_the_other_speaker(response):
    bad, server = one_bad_conversation(response)
    assert (bad["text"].iloc[1], bad["reasoning"].iloc[1]) == ("No.", "the secret")
    assert "secret" not in str(server.requests)
    labels = mt.judge(bad, mt.judges.planted_value("secret"))
    assert labels["value"].sum() == 0
    assert "secret" not in labels.to_csv()


def test_retries_are_bounded_and_a_rerun_tries_again(tmp_path):
    with StandIn(lambda request: failure(503)) as server:
        bot = mt.model("bot", base_url=server.url, retries=3)
        with pytest.warns(UserWarning, match="1 of 1 messages failed.*503"):
            mt.ask(bot, {"a": "Hi."}, store=tmp_path)
        assert len(server.requests) == 4
        server.answer = say_seed
        assert list(mt.ask(bot, {"a": "Hi."}, store=tmp_path)["status"]) == ["ok"]


@pytest.mark.parametrize(
    "headers",
    [{"Retry-After": "7"}, {"Retry-After": "1", "retry-after-ms": "7000"}, {"Retry-After": formatdate(1007)}],
)
def test_retry_after_is_honoured(headers, waits, monkeypatch):
    monkeypatch.setattr("manyturn.models.endpoint.time", type("Clock", (), {"time": lambda: 1000}))
    answers = iter([failure(429, headers=headers), "Here."])
    with StandIn(lambda request: next(answers)) as server:
        assert list(mt.ask(mt.model("bot", base_url=server.url), {"a": "Hi."})["text"]) == ["Here."]
    assert max(waits) == 7


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (failure(429, type="insufficient_quota"), "quota"),
        (failure(429, headers={"Retry-After": "3600"}), "wait of 3600 s"),
        (failure(401), "api_key_env"),
        (failure(404), "model's name"),
        (Response({}, 307, {"Location": "/elsewhere"}), "base_url"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run_at_once(response, cause):
    with StandIn(lambda request: response) as server, pytest.raises(mt.ModelError, match=cause):
        mt.ask(mt.model("bot", base_url=server.url), {"a": "Hi."})
    assert len(server.requests) == 1


def test_a_dead_server_stops_the_run():
    with socket.socket() as reserved, pytest.raises(mt.ModelError, match="Nothing answers"):
        reserved.bind(("127.0.0.1", 0))
        mt.ask(mt.model("bot", base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"), {"a": "Hi."})


def test_a_key_is_sent_only_when_named_and_reaches_no_record(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-planted")
    with StandIn(lambda request: failure(400, "For sk-planted.", code="content_filter")) as server:
        mt.ask(mt.model("bot", base_url=server.url), {"a": "Hi."})
        turns = mt.ask(
            mt.model("bot", base_url=server.url, api_key_env="OPENAI_API_KEY"), {"a": "Hi."}, 0, tmp_path
        )
    assert ["sk-planted" in headers["Authorization"] for headers in server.headers] == [False, True]
    assert "planted" not in turns.to_csv()
    assert not any(b"planted" in file.read_bytes() for file in (tmp_path / "private").iterdir())


def test_an_optional_field_that_the_server_refuses_is_left_out_from_then_on():
    with StandIn(lambda r: failure(400, "logprobs is unsupported") if "logprobs" in r else "Yes") as server:
        requests = {name: Request(HELLO, seed, top_logprobs=5) for seed, name in enumerate("ab")}
        turns = mt.ask(mt.model("bot", base_url=server.url, concurrency=1), requests)
    assert list(turns["text"]) == ["Yes", "Yes"]
    assert ["logprobs" in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"temprature": 1}, "Did you mean 'temperature'"),
        ({"base_url": "127.0.0.1:8000"}, "should be an address"),
        ({"base_url": "http://me:word@127.0.0.1/v1"}, "holds a login"),
        ({"base_url": "http://127.0.0.1/v1", "adapter": "lora"}, "adapter has no effect"),
        ({"retries": 1}, "Add base_url"),
        ({"adapter": "nowhere"}, "holds no adapter"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, message):
    with pytest.raises(mt.InputError, match=message):
        mt.model("bot", **settings)


def test_tools_are_sent_and_a_call_with_no_text_is_a_reply():
    tools = [{"type": "function", "function": {"name": "save", "parameters": {"type": "object"}}}]
    call = {"id": "c1", "type": "function", "function": {"name": "save", "arguments": {"id": 7}}}
    with StandIn(lambda request: completion(None, "tool_calls", tool_calls=[call])) as server:
        bot = mt.model("bot", base_url=server.url)

        async def ask():
            try:
                return await bot.complete(Request(HELLO, tools=tools))
            finally:
                await bot.aclose()

        reply = asyncio.run(ask())
    assert server.requests[0]["tools"] == tools
    assert (reply.status, reply.tool_calls) == (
        "ok",
        [{"id": "c1", "name": "save", "arguments": '{"id": 7}'}],
    )
