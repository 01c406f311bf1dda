"""Each format as its maker, or programs that read it, describe it. The words are invented."""

import pandas as pd
import pytest
from log_examples import said, write_json, write_lines, write_parquet, write_text

import manyturn as mt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ASK, BASIL, MINT = said("user", "Herb?"), said("assistant", "Basil."), said("assistant", "Mint.")
SIBLINGS = [["Herb?"], ["Herb?", "Basil."], ["Herb?", "Mint."]]


@pytest.fixture
def read(tmp_path):
    return lambda *records, **options: mt.read_transcripts(
        write_json(tmp_path / "a.json", records), **options
    )


def paths(turns):
    """What was said on the way to each turn."""
    found = {}
    for turn in turns.itertuples():
        found[turn.turn_id] = [*found.get(turn.parent_id, []), turn.text]
    return list(found.values())


def linked(node="id", parent="parent_id", root=None, start=0, **more):
    links = [root, f"m{start}", f"m{start}"]
    return [m | {node: f"m{start + n}", parent: links[n], **more} for n, m in enumerate([ASK, BASIL, MINT])]


def chatgpt(*nodes):
    """Each node is its parent's number, its speaker, its content and any other fields."""
    mapping = {"0": {"id": "0", "parent": None, "message": None}}
    for number, (parent, role, content, *more) in enumerate(nodes, start=1):
        content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
        message = {"id": "x", "author": {"role": role}, "content": content, "recipient": "all"}
        mapping[str(number)] = {"parent": str(parent), "message": message | dict(*more)}
    return {"conversation_id": "c", "mapping": dict(reversed(mapping.items()))}


@pytest.mark.parametrize(
    "record",
    [
        {"messages": linked()},
        {"messages": linked()[1:] + linked()[:1]},
        {"messages": linked("messageId", "parentId", root=0)},
        {"messages": [said("system", "Cook."), *linked("uuid", "parentUuid")]},
        {"messages": {m["id"]: m for m in linked()}},
        {
            "mapping": {
                "a": ASK | {"children": ["b", "c"]},
                "c": MINT | {"parent": "a"},
                "b": BASIL | {"parent": "a"},
            }
        },
        {"conversations": [{"messages": linked()}]},
        {"chat_messages": linked("uuid", "parent_message_uuid", "00000000-0000-4000-8000-000000000000")},
        {"message_tree_id": "t", "prompt": {"role": "prompter", "text": "Herb?", "replies": [BASIL, MINT]}},
        {"conversations": [{"from": "human", "value": "Herb?"}], "chosen": BASIL, "rejected": MINT},
        {"prompt": "Herb?", "chosen": "Basil.", "rejected": "Mint.", "system": "Cook."},
        {"prompt": [ASK], "chosen": [BASIL], "rejected": [MINT]},
        {"chosen": [ASK, BASIL], "rejected": [ASK, MINT]},
        {"prompt": "Herb?", "messages": [ASK, BASIL], "chosen": [ASK, BASIL], "rejected": [ASK, MINT]},
        {
            key: f"\n\nHuman: Herb?\n\nAssistant: {t}"
            for key, t in [("chosen", "Basil."), ("rejected", "Mint.")]
        },
        {"input": {"messages": [ASK]}, "preferred_output": [BASIL], "non_preferred_output": [MINT]},
        {"conversation_a": [ASK, BASIL], "conversation_b": [ASK, MINT]},
    ],
)
def test_two_replies_to_one_message_are_siblings(read, record):
    turns = read(record)
    assert (paths(turns), turns["turn"].tolist()) == (SIBLINGS, [1, 1, 1])


@pytest.mark.parametrize(
    "record", [{"messages": linked()}, {"prompt": "Herb?", "chosen": BASIL, "rejected": MINT}]
)
def test_parquet_keeps_the_structure(tmp_path, record):
    assert paths(mt.read_transcripts(write_parquet(tmp_path / "a.parquet", [record]))) == SIBLINGS


def test_a_pair_with_the_same_words_is_two_replies(read):
    assert read({"prompt": "Herb?", "chosen": "Dill.", "rejected": "Dill."})["turn"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("write", "name"),
    [
        (write_json, "a.json"),
        (write_lines, "a.jsonl"),
        (write_parquet, "a.parquet"),
        (lambda path, rows: write_json(path, {"messages": rows}), "a.json"),
    ],
)
def test_a_flat_list_of_many_trees_is_many_conversations(tmp_path, write, name, named):
    rows = [m for n in (0, 3) for m in linked("message_id", start=n, message_tree_id=f"t{n}" * named)]
    turns = mt.read_transcripts(write(tmp_path / name, rows))
    assert paths(turns) == SIBLINGS * 2
    assert turns["scenario_id"].unique().tolist() == (["t0", "t3"] if named else ["1", "2"])


def test_interleaved_messages_are_grouped_by_their_conversation(read):
    rows = [m | {"chatId": name, "arm": name} for m in (ASK, BASIL) for name in "ab"]
    turns = read(*rows, keep="arm")
    assert turns["turn_id"].tolist() == ["a:0.0", "a:1.0", "b:0.0", "b:1.0"]
    assert turns["arm"].tolist() == list("aabb")


def test_replies_that_only_name_their_question_stay_one_conversation(read):
    listed = [m for n in (1, 3) for m in (ASK | {"id": n}, BASIL | {"id": n + 1, "reply_to": n})]
    with pytest.warns(UserWarning, match="read in order"):
        assert read({"messages": listed})["turn_id"].tolist() == ["1:0.0", "1:1.0", "1:2.0", "1:3.0"]


def test_chatgpts_export(read):
    picture = {"content_type": "multimodal_text", "parts": [{"content_type": "image_asset_pointer"}, "Herb?"]}
    about = {"metadata": {"model_slug": "m", "finish_details": {"type": "max_tokens"}}}
    turns = read(
        chatgpt(
            (0, "user", {"content_type": "user_editable_context", "user_instructions": "Be brief."}),
            (1, "user", picture),
            (2, "assistant", {"content_type": "thoughts", "thoughts": [{"summary": "s", "content": "Hm."}]}),
            (3, "assistant", {"content_type": "reasoning_recap", "content": "Thought for 6s"}),
            (4, "assistant", {"content_type": "code", "text": "leaves"}, {"recipient": "web"}),
            (5, "tool", {"content_type": "execution_output", "text": "round"}),
            (6, "system", ""),
            (7, "assistant", "Basil.", about),
            (2, "assistant", "Mint."),
        )
    ).sort_values("text")
    assert turns[["text", "turn", "reasoning", "tool_text", "system_text", "status"]].to_numpy().tolist() == [
        ["Basil.", 1, "Hm.", "call: web(leaves)\nresult: round", "", "truncated"],
        ["Mint.", 1, "", "", "", "ok"],
        ["[image]\nHerb?", 1, "", "", "Be brief.", "ok"],
    ]
    assert (turns["model"].iloc[0], set(turns["scenario_id"])) == ("m", {"c"})


def test_claudes_export(read):
    parts = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "token_budget"},
        {"type": "text", "text": "A."},
    ]
    listed = [
        {"sender": "human", "text": "Herb?", "content": [], "attachments": [{"extracted_content": "Notes."}]},
        {"sender": "assistant", "text": "Hm. A.", "content": parts, "attachments": []},
    ]
    turns = read({"uuid": "c", "account": {"uuid": "me"}, "chat_messages": listed})
    assert turns[["turn_id", "text", "reasoning"]].to_numpy().tolist() == [
        ["c:0.0", "Notes.\nHerb?", ""],
        ["c:1.0", "A.", "Hm."],
    ]


CLASSES = {"system": "SystemMessage", "human": "HumanMessage", "ai": "AIMessageChunk", "tool": "ToolMessage"}
CALL = {"name": "find", "args": {"day": 1}}
LANGCHAIN = [
    ("system", {"content": "Help."}),
    ("human", {"content": "When?"}),
    ("ai", {"content": "", "tool_calls": [CALL], "additional_kwargs": {"reasoning_content": "Hm."}}),
    ("tool", {"content": '{"at": 9}'}),
    ("ai", {"content": "At nine.", "tool_calls": []}),
]
GEMINI = [
    {"role": "user", "parts": [{"text": "When?"}]},
    {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": None, "functionCall": CALL}]},
    {"role": "user", "parts": [{"function_response": {"at": 9}}]},
    {"role": "model", "parts": [{"text": "At nine."}, {"thoughtSignature": "x"}]},
]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"type": kind, **fields} for kind, fields in LANGCHAIN]},
        [{"type": kind, "data": fields} for kind, fields in LANGCHAIN],
        [{"type": "constructor", "id": ["langchain", CLASSES[k]], "kwargs": f} for k, f in LANGCHAIN],
        {"systemInstruction": {"parts": [{"text": "Help."}]}, "contents": GEMINI},
    ],
)
def test_langchains_and_geminis_messages(read, record):
    assert read(record)[["speaker", "text", "reasoning", "system_text", "tool_text"]].to_numpy().tolist() == [
        ["user", "When?", "", "Help.", ""],
        ["target", "At nine.", "Hm.", "", 'call: find({"day": 1})\nresult: {"at": 9}'],
    ]


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "reasoning", "value": "Hm."}, {"type": "text", "value": "Basil."}],
        [
            {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
            "Basil.",
            {"type": "reference"},
        ],
        [{"type": "text", "text": {"value": "<think>Hm.</think>Basil."}}],
        '<think kind="plan">Hm.</think>Basil.',
        "Hm.\n</think>\n\nBasil.",
    ],
)
def test_a_logs_reasoning_is_split_as_a_live_replys_is(read, content):
    assert read([said("assistant", content)])[["text", "reasoning"]].to_numpy().tolist() == [
        ["Basil.", "Hm."]
    ]


@pytest.mark.parametrize(("write", "name"), [(write_lines, "a.jsonl"), (write_parquet, "a.parquet")])
def test_messages_names_the_key_in_any_other_log(tmp_path, write, name):
    path = write(tmp_path / name, [{"Run": {"log": [ASK, BASIL]}}])
    assert paths(mt.read_transcripts(path, messages="Run.log")) == SIBLINGS[:2]
    for wrong in (None, "log", "run.lag"):
        with pytest.raises(mt.InputError, match=r"has no .*\['run'\].*messages="):
            mt.read_transcripts(path, messages=wrong)


@pytest.mark.parametrize("reply", ["Basil.", {"choices": [{"message": BASIL}]}])
def test_a_reply_that_is_not_read_is_named(read, reply):
    with pytest.warns(UserWarning, match="'response' holds messages that are not read"):
        read({"messages": [ASK], "response": reply})


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ([*linked(), MINT | {"id": "x", "parent_id": "gone"}], "message 4: its parent 'gone' is no message"),
        ([*linked(), MINT | {"id": "x", "parent_id": "x"}], "message 4: its parents form a loop"),
        (linked() * 2, "message 1: its id 'm0' is repeated"),
        ({"instruction": "Herb?", "chosen": "Basil.", "rejected": "Mint."}, "answers nothing"),
    ],
)
def test_a_broken_tree_is_refused(read, record, message):
    with pytest.raises(mt.InputError, match=f"a.json, conversation 1.*{message}"):
        read(record)


def test_an_accent_in_either_encoding_is_one_level_and_one_conversation(tmp_path):
    rows = "\u00e9,user,a,\u00e9\ne\u0301,bot,b,e\u0301\nb,user,c,e\u0301\n"
    turns = mt.read_transcripts(write_text(tmp_path / "a.csv", f"id,role,text,arm\n{rows}"), keep="arm")
    assert (turns["arm"].nunique(), turns["depth"].tolist()) == (1, [0, 1, 0])


@pytest.mark.parametrize(
    "messages",
    [
        linked("_id", "in_reply_to"),
        linked("turn_id"),
        linked("turn_id", "parentTurnId"),
        linked("id", "prev_id", parent_run_id="elsewhere"),
        [message | {"metadata": {"parent_id": message.pop("parent_id")}} for message in linked()],
        [ASK | {"id": 0, "children": [1, 2]}, BASIL | {"id": 1}, MINT | {"id": 2}],
        [ASK | {"id": "a", "childrenIds": ["b", "c"]}, BASIL | {"id": "b"}, MINT | {"id": "c"}],
    ],
)
def test_other_ways_to_link_messages_make_a_tree(read, messages):
    assert paths(read({"messages": messages})) == SIBLINGS


@pytest.mark.parametrize(
    ("record", "key"),
    [
        ({"messages": [ASK, BASIL | {"alternatives": [MINT]}]}, "alternatives"),
        ({"prompt": "Herb?", "history": [["Hi.", "Hello."]], "chosen": "A", "rejected": "B"}, "history"),
        ({"messages": [ASK], "output": "Basil."}, "output"),
    ],
)
def test_messages_that_are_left_out_are_named(read, record, key):
    with pytest.warns(UserWarning, match=f"'{key}' holds messages that are not read"):
        read(record)


def test_a_finish_reason_means_in_a_log_what_it_does_live(read):
    reasons = {"SAFETY": "blocked", "max_output_tokens": "truncated", "error": "error", "eos": "ok", 7: "ok"}
    turns = read(*({"messages": [BASIL | {"finish_reason": reason}]} for reason in reasons))
    assert list(turns["status"]) == list(reasons.values())


def test_a_gemini_content_with_no_role_is_the_users(read):
    contents = [{"parts": [{"text": "Herb?"}]}, {"role": "model", "parts": [{"text": "Basil."}]}]
    assert list(read({"contents": contents})["speaker"]) == ["user", "target"]


def test_messages_may_name_a_list_of_records(read):
    turns = read({"simulations": [{"messages": [ASK, BASIL]}, {"traj": [ASK, MINT]}]}, messages="simulations")
    assert paths(turns) == [["Herb?"], ["Herb?", "Basil."], ["Herb?"], ["Herb?", "Mint."]]


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "step-start"}, {"type": "text", "text": "Basil."}, {"type": "flag"}],
        [{"content_type": "system_error", "text": "It failed."}, "Basil."],
        "\u25c1think\u25b7Hm.\u25c1/think\u25b7Basil.",
        "<|START_THINKING|>Hm.<|END_THINKING|>Basil.",
    ],
)
def test_what_is_no_part_of_the_answer_stays_out_of_it(read, content):
    assert list(read({"messages": [said("assistant", content)]})["text"]) == ["Basil."]


def test_a_parent_under_a_name_of_the_logs_own_is_read_from_parquet_and_tables(tmp_path):
    rows = linked("message_id", "parent_turn_id", conversation_id="c")
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame([{"messages": rows}]).to_parquet(tmp_path / "b.parquet")
    assert [paths(mt.read_transcripts(file)) for file in tmp_path.iterdir()] == [SIBLINGS] * 3


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "\n\nHuman: Herb?\n\nAssistant:", "chosen": " Basil.", "rejected": " Mint."},
        {"chosen": "Human: Herb?\n\nAssistant: Basil.", "rejected": "Human: Herb?\n\nAssistant: Mint."},
    ],
)
def test_a_conversation_in_one_text_may_be_stripped_or_cut_before_the_replies(read, record):
    assert paths(read(record)) == SIBLINGS


def test_each_of_langchains_calls_is_recorded_once(read):
    parts = [{"type": "tool_use", "name": "pick", "input": {"n": 1}}]
    twice = {"type": "ai", "content": parts, "tool_calls": [{"name": "pick", "args": {"n": 1}}]}
    broken = {"type": "ai", "content": "", "invalid_tool_calls": [{"name": "pick", "args": "{mint"}]}
    turns = read({"messages": [twice]}, {"messages": [broken]})
    assert list(turns["tool_text"]) == ['call: pick({"n": 1})', "call: pick({mint)"]


@pytest.mark.parametrize(
    "thought", [said("assistant", "Hm.") | {"channel": "analysis"}, said("assistant", "<think>Hm.</think>")]
)
def test_a_thought_in_a_message_of_its_own_belongs_to_the_reply_after_it(read, thought):
    turns = read({"messages": [ASK, thought, BASIL]})
    assert turns[["text", "reasoning"]].values.tolist() == [["Herb?", ""], ["Basil.", "Hm."]]


def test_a_calls_arguments_are_read_in_letters_and_not_in_escapes(read):
    call = {"function": {"name": "pick", "arguments": r'{"herb": "\u8584\u8377"}'}}
    turns = read({"messages": [BASIL | {"tool_calls": [call]}]})
    assert turns["tool_text"].item() == 'call: pick({"herb": "薄荷"})'
