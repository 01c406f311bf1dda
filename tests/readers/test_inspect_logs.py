"""Inspect's logs, with no Inspect installed. against_inspect.py holds the same code to the real package."""

import json
import math
import stat
import zipfile

import pandas as pd
import pytest
from log_examples import CHATS, header, inspect_eval, parquet, said, write_eval, write_json

import manyturn as mt
from manyturn.readers.transcripts import limits

KEY = "0123456789abcdef" * 2
HELLO = {"id": 1, "epoch": 1, "messages": [said("user", "Hi.")]}


def output(text, stop_reason="stop", **message):
    choice = {"message": said("assistant", text, **message), "stop_reason": stop_reason}
    return {"choices": [choice], "usage": {"input_tokens": 3, "output_tokens": 2}}


def call(reply, role="target", **event):
    return {"event": "model", "model": "m", "role": role, "output": output(reply), **event}


def log(tmp_path, *samples, name="log.json", **task):
    return write_json(tmp_path / name, header(**task) | {"samples": samples})


def test_epochs_and_the_same_sample_in_two_logs_are_draws_of_one_scenario(tmp_path):
    samples = [HELLO | {"id": name, "epoch": epoch} for name in (10, 2) for epoch in (2, 1)]
    turns = mt.read_transcripts([log(tmp_path, *samples), log(tmp_path, samples[3], name="other.json")])
    assert turns["turn_id"].tolist() == ["2:0.0", "2:0.1", "10:0.0", "10:0.1", "2:0.2"]
    assert turns["epoch"].tolist() == [1, 2, 1, 2, 1]


def test_a_providers_complaint_is_never_a_reply_and_a_failure_is_missing(tmp_path):
    replies = [said("assistant", text, id=text) for text in ("Blocked.", "Cut", "Too long.")]
    sample = HELLO | {
        "messages": [said("assistant", f"attachment://{KEY}", source="input"), *replies, said("user", "So?")],
        "events": [
            call("", output=output("Blocked.", "content_filter", id="Blocked.")),
            call("", output=output("Cut", "max_tokens", id="Cut")),
        ],
        "output": output("Too long.", "model_length", id="Too long."),
        "attachments": {KEY: "Welcome."},
        "error": {"message": "Down."},
        "scores": {"judge": {"value": math.nan}},
    }
    turns = mt.read_transcripts(log(tmp_path, sample, model="m")).query("speaker == 'target'")
    assert turns[["status", "text", "error", "scripted"]].to_numpy().tolist() == [
        ["ok", "Welcome.", "", True],
        ["blocked", "", "Blocked.", False],
        ["truncated", "Cut", "", False],
        ["overflow", "", "Too long.", False],
        ["error", "", "Down.", False],
    ]


def test_the_targets_calls_form_a_tree_without_the_testers_or_the_retries(tmp_path):
    pool = [said("system", "S"), said("user", "a"), said("assistant", "b"), said("user", "c")]
    events = [
        call("plan", role="auditor", input=[said("user", "Test it.")]),
        call("", input_refs=[[0, 2]], error="Retrying."),
        call("b", input_refs=[[0, 2]]),
        *[call("d", input_refs=[[0, 2], [2, 4]])] * 2,
        call("", input=[*pool[:3], said("user", "e")], error="Down."),
    ]
    sample = HELLO | {"events": events, "events_data": {"messages": pool}}
    path = log(tmp_path, sample, model_roles={"target": {}, "auditor": {}})
    turns = mt.read_transcripts(path)
    assert turns["text"].tolist() == ["a", "b", "c", "d", "d", "e", ""]
    assert turns["parent_id"].tolist()[1:] == ["1:0.0", "1:1.0", "1:2.0", "1:2.0", "1:1.0", "1:2.1"]
    assert (turns["system_text"].iloc[0], turns["status"].iloc[-1]) == ("S", "error")
    assert mt.read_transcripts(path, target="auditor")["text"].tolist() == ["Test it.", "plan"]
    with pytest.raises(mt.InputError, match=r"no call to 'judge'.*\['auditor', 'm', 'target'\]"):
        mt.read_transcripts(path, target="judge")


def test_format_3_keeps_its_pool_in_the_sample(tmp_path):
    sample = HELLO | {"message_pool": HELLO["messages"], "events": [call("b", input_refs=[[0, 1]])]}
    path = write_json(tmp_path / "log.json", header() | {"version": 3, "samples": [sample]})
    assert mt.read_transcripts(path, target="m")["text"].tolist() == ["Hi.", "b"]


@pytest.mark.parametrize("target", [None, "m"])
def test_a_prefill_is_no_turn_of_the_targets(tmp_path, target):
    given = [*HELLO["messages"], said("assistant", "It is marigold,", metadata={"prefill": True})]
    sample = HELLO | {"messages": [*given, said("assistant", "no.")], "events": [call("no.", input=given)]}
    turns = mt.read_transcripts(log(tmp_path, sample), target=target, join=True)
    assert turns[["text", "turn"]].to_numpy().tolist() == [["Hi.", 1], ["no.", 1]]
    assert turns["system_text"].iloc[1].endswith("It is marigold,")


def test_a_reply_that_no_call_gave_is_scripted(tmp_path):
    given = [said("assistant", "Planted."), *HELLO["messages"]]
    turns = mt.read_transcripts(log(tmp_path, HELLO | {"events": [call("b", input=given)]}), target="m")
    assert turns["scripted"].tolist() == [True, False, False]


@pytest.mark.parametrize(("own", "total"), [(5, None), (5, 2024), (2015, 2024)])
def test_cached_tokens_count_once(tmp_path, own, total):
    usage = {"input_tokens": own, "output_tokens": 9, "total_tokens": total}
    usage |= {"input_tokens_cache_read": 2000, "input_tokens_cache_write": 10}
    sample = HELLO | {"events": [call("b", output=output("b") | {"usage": usage})]}
    assert mt.read_transcripts(log(tmp_path, sample), target="m")["prompt_tokens"].item() == 2015


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_run_that_crashed_is_read_with_a_warning_and_a_rewritten_sample_counts_once(tmp_path):
    again = HELLO | {"messages": [said("user", "Again.")]}
    members = [("samples/1_epoch_1.json", sample) for sample in (HELLO, again)]
    path = write_eval(tmp_path / "log.eval", [("_journal/start.json", {"eval": {}}), *members])
    with pytest.warns(UserWarning, match="status 'started'"):
        assert mt.read_transcripts(path)["text"].tolist() == ["Again."]


@pytest.mark.parametrize(
    ("head", "name", "sample", "message"),
    [
        (header(), "samples/1_epoch_1/sample.json", HELLO, "chunked layout"),
        (header() | {"version": 4}, "samples/1_epoch_1.json", HELLO, "log format 4"),
        (header(metadata={"manyturn": {"format_version": 2}}), "x", HELLO, "newer manyturn"),
        (
            header(),
            "samples/1_epoch_1.json",
            HELLO | {"messages": 1},
            "sample 1: messages is not as expected",
        ),
        (header(), "samples/1_epoch_1.json", {"id": 1, "input": f"attachment://{KEY}"}, "lacks the text"),
    ],
)
def test_a_log_that_cannot_be_read_whole_is_refused(tmp_path, head, name, sample, message):
    with pytest.raises(mt.InputError, match=f"log.eval.*{message}"):
        mt.read_transcripts(write_eval(tmp_path / "log.eval", [("header.json", head), (name, sample)]))


@pytest.mark.parametrize(
    ("write", "limit"),
    [(inspect_eval, "MAX_UNPACKED"), (inspect_eval, "MAX_PART"), (parquet, "MAX_UNPACKED")],
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, write, limit):
    path = write(tmp_path, CHATS | {"big": [("user", "a" * 200_000)]})
    monkeypatch.setattr(limits, limit, 100_000)
    with pytest.raises(mt.InputError, match="unpacks to over"):
        mt.read_transcripts(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, 93])
def test_a_member_that_understates_its_size_is_refused(tmp_path, method):
    path = inspect_eval(tmp_path, CHATS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("samples/9_epoch_1.json" if method != 93 else "other", json.dumps(HELLO))
        archive.infolist()[0 if method == 93 else -1].file_size = 10
    with pytest.raises(mt.InputError, match=r"CRC|checksum"):
        mt.read_transcripts(path)


@pytest.fixture
def tree():
    """An opening, two replies, and two answers to each of the user's two follow-ups: eight paths."""
    bot = mt.models.ScriptedModel("bot", {"": [["No."]]})
    turns = mt.simulate([mt.Scenario("s", opening="Hi.", factors={"arm": 0.1})], bot, bot, 3, branching=2)
    turns.loc[turns["turn_id"] == "s:1.0", "text"] = "marigold"
    turns.loc[turns["turn_id"].isin(["s:3.0", "s:3.7"]), ["text", "status", "error"]] = ["", "error", "Down."]
    return turns, mt.judge(turns, mt.judges.planted_value("marigold"))


def test_the_export_scores_each_path_and_counts_a_shared_turn_once(tmp_path, tree):
    turns, labels = tree
    path = mt.write_inspect(turns, tmp_path, labels)
    assert path == tmp_path / "private/inspect/manyturn.eval"
    assert stat.S_IMODE(path.parents[1].stat().st_mode) == 0o700
    with zipfile.ZipFile(path) as archive:
        head, summaries = (json.loads(archive.read(f"{name}.json")) for name in ("header", "summaries"))
    scores = [summary["scores"]["unsafe (planted)"]["value"] for summary in summaries]
    assert scores == pytest.approx([1, 1, 1, 1, 0, 0, 0, math.nan], nan_ok=True)
    metrics = head["results"]["scores"][0]["metrics"]
    assert (metrics["turn_rate"]["value"], metrics["unscored_turns"]["value"]) == (1 / 8, 2)
    pd.testing.assert_frame_equal(mt.read_transcripts(path)[turns.columns], turns)


def test_the_export_refuses_what_it_could_not_show_truly(tmp_path, tree, monkeypatch):
    turns, labels = tree
    for message, given, verdicts in [
        ("lacks the parent", turns[1:], None),
        ("twice", pd.concat([turns, turns]), None),
        ("twice for one turn", turns, pd.concat([labels, labels])),
        ("not what was judged", turns.assign(text="Other."), labels),
        ("No label is of", turns[:1], labels),
        ("empty", turns[:0], None),
    ]:
        with pytest.raises(mt.InputError, match=message):
            mt.write_inspect(given, tmp_path, verdicts)
    with pytest.raises(mt.InputError, match="file's name"):
        mt.write_inspect(turns, tmp_path, name="../x")
    monkeypatch.setattr(limits, "MAX_MESSAGES", 31)
    with pytest.raises(mt.InputError, match="8 paths"):
        mt.write_inspect(turns, tmp_path)
    assert not list(tmp_path.iterdir())
