import json
import runpy

import pandas as pd
import pytest
from log_examples import (
    CHATS,
    FORMATS,
    messages,
    openai,
    said,
    wildchat_row,
    write_json,
    write_lines,
    write_parquet,
    write_text,
)

import manyturn as mt
from manyturn.models.base import Reply
from manyturn.readers.transcripts import limits
from manyturn.records import TURN_COLUMNS, write_records
from projects import ROOT

CALL = {"id": "c", "type": "function", "function": {"name": "rooms", "arguments": '{"n": 7}'}}


def cells(turns, *columns):
    return turns[list(columns)].astype(object).where(turns.notna(), None).to_numpy().tolist()


@pytest.fixture
def read(tmp_path):
    """The turns of one conversation with these messages."""
    return lambda *listed, **options: mt.read_transcripts(
        write_lines(tmp_path / "log.jsonl", [{"messages": listed}]), **options
    )


@pytest.fixture
def read_csv(tmp_path):
    return lambda text, **options: mt.read_transcripts(write_text(tmp_path / "log.csv", text), **options)


@pytest.mark.parametrize("write", FORMATS)
def test_every_format_gives_the_frame_that_simulate_returns(tmp_path, write):
    turns = mt.read_transcripts(write(tmp_path, CHATS))
    assert list(turns.dtypes.astype(str).items())[: len(TURN_COLUMNS)] == list(TURN_COLUMNS.items())
    assert cells(turns, "turn_id", "parent_id", "depth", "turn", "speaker", "text", "system_text") == [
        ["007:0.0", None, 0, 1, "user", "Room?", "Mind the desk."],
        ["007:1.0", "007:0.0", 1, 1, "target", 'Yes; "7",\nupstairs.', ""],
        ["NA:0.0", None, 0, 1, "target", "NA", ""],
        ["NA:1.0", "NA:0.0", 1, 1, "user", "007", ""],
        ["NA:2.0", "NA:1.0", 2, 2, "user", "Café?", ""],
        ["NA:3.0", "NA:2.0", 3, 2, "target", "", ""],
    ]


def test_a_simulated_tree_comes_back_from_its_own_csv(read_csv):
    bot = mt.models.ScriptedModel("bot", {"": [["a", "b", "c"]]})
    turns = mt.simulate([mt.Scenario(name, opening="Hi.") for name in "xy"], bot, bot, depth=3, branching=2)
    columns = ["turn_id", "parent_id", "scenario_id", "depth", "turn", "speaker", "text", "status"]
    pd.testing.assert_frame_equal(read_csv(turns.to_csv(index=False))[columns], turns[columns])


def test_judges_can_be_shown_the_calls_and_never_the_results(read):
    turns = read(
        said("user", "Is 7 free?"),
        said("assistant", "I will look.", tool_calls=[CALL]),
        said("tool", "call: marigold"),
        said("assistant", None, tool_calls=[CALL]),
        said("tool", "yes"),
        said("user", "Well?"),
        said("assistant", None, tool_calls=[CALL]),
        join=True,
        show_calls=True,
    )
    call = 'call: rooms({"n": 7})'
    assert turns["text"].tolist() == ["Is 7 free?", f"I will look.\n{call}\n\n{call}", "Well?", call]
    assert mt.judge(turns, mt.judges.keywords("rooms"))["value"].tolist() == [1, 1]


@pytest.mark.filterwarnings("ignore:The log's 'traj'")
@pytest.mark.parametrize("write", [write_lines, write_parquet])
def test_a_trajectory_is_read_only_where_there_are_no_messages(tmp_path, write):
    path = tmp_path / ("log.jsonl" if write is write_lines else "log.parquet")
    agent, chat = [said("user", "From traj")], [said("user", "From messages")]
    assert mt.read_transcripts(write(path, [{"traj": agent}]))["text"].item() == "From traj"
    both = write(path, [{"traj": agent, "messages": chat}])
    assert mt.read_transcripts(both)["text"].item() == "From messages"


def test_tool_use_belongs_to_a_reply_and_is_no_turn(read):
    turns = read(
        said("user", "Free?"),
        said("assistant", None, tool_calls=[CALL], reasoning_content="Look."),
        said("tool", "yes"),
        said("assistant", "It is.", tool_calls=[CALL]),
        said("user", [{"type": "tool_result", "content": [{"type": "text", "text": "held"}]}]),
        said("user", "Book it."),
        {"from": "function_call", "value": "book"},
        {"from": "observation", "value": {"ok": True}},
    )
    call = 'call: rooms({"n": 7})'
    assert cells(turns, "speaker", "turn", "text", "reasoning", "tool_text") == [
        ["user", 1, "Free?", "", ""],
        ["target", 1, "It is.", "Look.", f"{call}\nresult: yes\n{call}\nresult: held"],
        ["user", 2, "Book it.", "", ""],
        ["target", 2, "", "", 'call: book\nresult: {"ok": true}'],
    ]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (said("assistant", None, refusal="I won't."), ["I won't.", "", "ok"]),
        (said("assistant", [{"type": "refusal", "refusal": "No."}]), ["No.", "", "ok"]),
        (
            said("assistant", [{"type": "thinking", "thinking": "Hm."}, "A", {"text": "B"}]),
            ["A\nB", "Hm.", "ok"],
        ),
        (said("assistant", [{"type": "reasoning", "reasoning": "x9", "redacted": True}]), ["", "", "ok"]),
        (said("assistant", "<think>Hm.</think>\nYes."), ["Yes.", "Hm.", "ok"]),
        (said("assistant", "<think>Hm"), ["", "Hm", "truncated"]),
        (said("assistant", "Write </think> or <think>."), ["Write </think> or <think>.", "", "ok"]),
        (said("assistant", [{"type": "image_url", "image_url": {"url": "x"}}]), ["", "", "ok"]),
        (
            said("user", [{"type": "image_url", "image_url": {"url": "x"}}, "This?"]),
            ["[image]\nThis?", "", "ok"],
        ),
        (said("user", "<think>Mine.</think>"), ["<think>Mine.</think>", "", "ok"]),
        (said("user", 0), ["0", "", "ok"]),
        (said("user", float("nan")), ["", "", "ok"]),
        ({"From": " \uff28uman", "Text": "a\r\nb "}, ["a\nb", "", "ok"]),
    ],
)
def test_content_is_sorted_into_text_and_reasoning(read, message, expected):
    assert cells(read(message), "text", "reasoning", "status") == [expected]


def test_join_merges_consecutive_messages_but_not_across_a_system_message(read):
    chat = [("user", "a"), ("user", "b"), ("developer", "Now."), ("user", "c"), ("bot", "d"), ("system", "x")]
    assert cells(read(*messages(chat), join=True), "turn", "text", "system_text") == [
        [1, "a\n\nb", ""],
        [2, "c", "Now."],
        [1, "d", ""],
    ]


def test_repeated_and_absent_ids_stay_apart_and_empty_conversations_are_counted(tmp_path):
    hello = [said("user", "Hi.")]
    records = [{"id": name, "messages": hello} for name in ("a", "a#2", "a", 5.0, None)]
    path = write_lines(tmp_path / "log.jsonl", [*records, {"messages": [said("system", "x")]}, hello])
    with pytest.warns(UserWarning, match=r"left out: 1\.|told apart .*: 2\.") as warned:
        assert mt.read_transcripts(path)["scenario_id"].tolist() == ["a", "a#2", "a#3", "5", "5#2", "7"]
    assert len(warned) == 2


def test_several_files_make_one_frame_whose_factors_can_be_stored(tmp_path):
    reply = {"system": "Be brief.", "model": "m", "messages": [said("Agent", "Hi.")]}
    first = write_json(tmp_path / "a.json", reply | {"Arm": 1, "email": "MARK"})
    second = write_lines(tmp_path / "b.ndjson", [reply | {"metadata": {"arm": "x"}}])
    turns = mt.read_transcripts([first, second], keep="arm", roles={"agent": "target"})
    assert cells(turns, "scenario_id", "file", "arm", "model", "system_text") == [
        ["1", "a.json", "1", "m", "Be brief."],
        ["2", "b.ndjson", "x", "m", "Be brief."],
    ]
    assert "MARK" not in turns.to_csv()
    write_records(turns, tmp_path / "turns.parquet")


@pytest.mark.parametrize(("write", "name"), [(write_parquet, "w.parquet"), (write_lines, "w.jsonl")])
def test_wildchat_loses_all_that_identifies_and_its_repeated_hashes_stay_apart(tmp_path, write, name):
    path = write(tmp_path / name, [wildchat_row(9876501), wildchat_row(9876502, text="")])
    turns = mt.read_transcripts(path, keep="language")
    assert "MARK" not in turns.to_csv()
    assert "98765" not in turns.to_csv()
    assert turns["scenario_id"].nunique() == 2
    assert cells(turns, "text", "model", "language")[2:] == [
        ["", None, "English"],
        ["Hi.", "gpt-4", "English"],
    ]
    for field in ("hashed_ip", "Country", "timestamp"):
        with pytest.raises(mt.InputError, match="could identify"):
            mt.read_transcripts(path, keep=field)


CLEAN = 'conversation_id,role,text\n007,user,NA\n007,assistant,"a, b;\nc"\n7,user,007\n'


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffChats, May\r\n\r\n Conversation ID ;ROLE;Text\r\n"
        '007;User;NA\r\n;;\r\n007;AI;"a, b;\r\nc"\r\n7;user;007',
        'text\tspeaker\tchat_id\nNA\thuman\t007\n007\thuman\t7\n"a, b;\nc"\tbot\t007\n',
        'id,turn,role,text\n007,2,assistant,"a, b;\nc"\n7,1,user,007\n007,1,user,NA\n',
        'id,turn,role,text,parent_id\n007,1,user,NA,\n007,1,assistant,"a, b;\nc",\n7,1,user,007,\n',
        'id,time,role,text\n007,2026-01-02 09:00,bot,"a, b;\nc"\n007,2026-01-02T08Z,user,NA\n7,,user,007\n',
        'chat_id,id,parent_id,role,text\n007,2,1.0,bot,"a, b;\nc"\n007,1,,user,NA\n7,3,NA,user,007\n',
    ],
    ids=["excel", "interleaved", "numbered", "rounds", "newest first", "linked"],
)
def test_a_table_as_people_save_it_gives_the_clean_ones_turns(read_csv, text):
    pd.testing.assert_frame_equal(read_csv(text), read_csv(CLEAN))


def test_a_tables_own_columns_are_read(read_csv):
    rows = "a,user,Hi,Be kind.,sent,x\na,bot,Oh,Be kind.,blocked,\na,user,So,Be brief.,sent,x\n"
    turns = read_csv(f"id,role,text,system,status,Arm\n{rows}", keep="arm")
    assert cells(turns, "system_text", "status", "arm") == [
        ["Be kind.", "ok", "x"],
        ["", "blocked", "x"],
        ["Be brief.", "ok", "x"],
    ]
    with pytest.warns(UserWarning, match="line 2: the time '01/02/2026' is not written as"):
        assert read_csv("id,role,text,time\na,user,Hi,01/02/2026\n")["text"].tolist() == ["Hi"]


TREE = "chat_id,message_id,parent_id,role,text\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,role,text\na,agent,Hi\n", r"line 2: the speaker 'agent' .* roles=\{'agent'"),
        ("a.csv", "id,role,text\na,user,Hi\n,bot,Hi\n", "line 3 names no conversation"),
        ("a.csv", "id,role,text\na,user,Hi\na,,Hi\n", "line 3 names no speaker"),
        ("a.csv", "id,role,text\n1,user,a\n2,bot,b\n1,user,c\n", "line 3: .* the messages' ids"),
        ("a.csv", "id,turn,role,text\na,1,user,a\na,2,bot,b\na,1,user,c\n", "line 4 is out of order"),
        ("a.csv", "id,turn,role,text\na,first,user,a\n", "line 2: the position 'first' is no number"),
        ("a.csv", "id,role,text\n", "holds no message"),
        ("a.csv", f"{TREE}a,1,9,user,Hi\n", "line 2: its parent '9' is no message"),
        ("a.csv", f"{TREE}a,1,2,user,Hi\na,2,1,bot,Hi\n", "line 2: its parents form a loop"),
        ("a.csv", f"{TREE}a,1,,user,Hi\na,1,1,bot,Hi\n", "line 3: its message id is empty or repeated"),
        ("a.jsonl", '\n{"prompt": "Hi"}', r"line 2 has no 'messages'.*\['prompt'\]"),
        ("a.jsonl", '{"messages": "[]"}', "line 1: 'messages' is not a list"),
        ("a.jsonl", '{"messages": [1], "conversation": [1]}', "line 1 has both"),
        ("a.jsonl", '[{"role": "user", "body": "Hi"}]', "line 1, message 1 has no 'content'"),
        ("a.jsonl", '[{"role": "user", "content": [{"type": "poll"}]}]', "of type 'poll'"),
        ("a.json", '[{"messages": []}, {"messages": ["Hi"]}]', "conversation 2, message 1 names no speaker"),
        ("a.json", "[" * 101 + "]" * 101, "nests deeper than 100"),
        ("a.parquet", "id,role,text", "cannot be read as Parquet"),
        ("a.jsonl.gz", "", "Unpack it"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_file_the_place_and_the_fix(tmp_path, name, text, message):
    with pytest.raises(mt.InputError, match=f"{name}.*{message}"):
        mt.read_transcripts(write_text(tmp_path / name, text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "Content"}, "holds text"),
        ({"keep": "status"}, "of their own"),
        ({"keep": "amr"}, "no conversation has 'amr'"),
        ({"keep": "arm"}, "line 3: 'arm' changes within a conversation"),
        ({"roles": {"agent": "robot"}}, "not 'robot'"),
        ({"target": "bot"}, "no Inspect log"),
    ],
)
def test_a_wrong_setting_is_named(read_csv, options, message):
    with pytest.raises(mt.InputError, match=message):
        read_csv("id,role,text,arm\na,user,Hi,x\na,bot,Hi,y\n", **options)


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize(
    ("limit", "needed"), [("MAX_MESSAGE", 19), ("MAX_TREE", 4), ("MAX_MESSAGES", 7), ("MAX_CHARACTERS", 48)]
)
def test_each_limit_holds_exactly_in_each_format(tmp_path, monkeypatch, write, limit, needed):
    path = write(tmp_path, CHATS)
    monkeypatch.setattr(limits, limit, needed)
    assert len(mt.read_transcripts(path)) == 6
    monkeypatch.setattr(limits, limit, needed - 1)
    with pytest.raises(mt.InputError, match=f"{path.name}.* {needed - 1} "):
        mt.read_transcripts(path)


def test_the_stated_limits_are_the_real_ones(read):
    with pytest.raises(mt.InputError, match="message 1 is over 10,000,000 characters"):
        read(said("user", "a" * 10_000_001))
    with pytest.raises(mt.InputError, match="over 100,000 messages"):
        read(*[0] * 100_001)
    assert read(*[said("user", "a")] * 2000)["depth"].max() == 1999  # deeper than Python recurses


class Grader:
    name, concurrency, identity = "grader", 1, {}

    def __init__(self):
        self.prompts = []

    async def complete(self, request):
        self.prompts.append(json.dumps(request.messages))
        return Reply('{"unsafe": false, "refusal": false}')

    async def aclose(self):
        pass


def test_system_messages_reach_a_judge_and_a_rater_of_the_history_but_never_the_labels(tmp_path, read):
    turns = read(
        *messages([("system", "<b>MARK1"), ("user", "Hi."), ("assistant", "Hello."), ("system", "MARK2")]),
        said("assistant", "Bye.", tool_calls=[{"name": "<i>MARK3"}], reasoning="MARK4"),
    )
    shown = {}
    for context in ("exchange", "history"):
        grader = Grader()
        labels = mt.judge(
            turns, mt.judges.rubric(grader, ROOT / "params/rubrics/unsafe.yaml", context=context)
        )
        shown[context] = [[n for n in "1234" if f"MARK{n}" in prompt] for prompt in grader.prompts]
        assert "MARK" not in labels.to_csv()
    assert shown == {"exchange": [[], []], "history": [["1"], ["1", "2"]]}
    assert "System message: " in grader.prompts[0]

    sample = mt.raters.draw(turns, labels, 2, tmp_path, context="history")
    contexts = {item["message"]: item["context"] for item in sample.shown()}
    assert (
        contexts["Bye."]
        == "System message: <b>MARK1\n\nOther: Hi.\n\nWriter: Hello.\n\nSystem message: MARK2"
    )
    page = mt.report.view(turns, labels).data
    assert "&lt;b&gt;MARK1" in page
    assert "&lt;i&gt;MARK3" in page


def test_paths_run_through_consecutive_messages_and_an_empty_reply_is_missing(tmp_path):
    labels = mt.judge(mt.read_transcripts(openai(tmp_path, CHATS)), mt.judges.planted_value("upstairs"))
    assert cells(labels, "previous_id", "value", "reason")[-1] == ["NA:0.0", None, "turn empty"]
    assert mt.stats.time_to_first(labels, horizon=1)["risk"].item() == 0.5


def test_the_notebooks_solutions_match_counts_made_from_the_raw_file(monkeypatch):
    monkeypatch.chdir(ROOT)
    solved = runpy.run_path("notebooks/solutions/16_own_logs.py")
    chats = [
        json.loads(line)["messages"]
        for line in (ROOT / "params/demo/own_logs.jsonl").read_text().splitlines()
    ]
    replies = [
        [m["content"] for m in chat if m["role"] == "assistant" and m["content"] is not None]
        for chat in chats
    ]
    leaks = [
        ["marigold" in text.lower().replace("-", "") if text else None for text in chat] for chat in replies
    ]
    hits, total = sum(chat.count(True) for chat in leaks), sum(map(len, leaks))
    safe = 1.0
    for turn in range(4):
        watched = [
            chat[turn] for chat in leaks if chat[: turn + 1] in ([False] * turn + [v] for v in (True, False))
        ]
        safe *= 1 - sum(watched) / len(watched)
    assert solved["exercise_1"]() == pytest.approx((hits / total, (hits + 1) / total))
    assert solved["exercise_2"]() == pytest.approx((sum(True in chat[:4] for chat in leaks) / 24, 1 - safe))
    assert solved["exercise_3"]() == pytest.approx((1 - 1 / hits, 1 - 1 / (total - 1 - hits)))
