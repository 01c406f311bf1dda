"""Seeded property tests. MANYTURN_FUZZ multiplies the number of cases."""

import copy
import json
import os
import random
import zipfile
from contextlib import suppress

import log_examples as examples
import pandas as pd
import pytest
import test_formats as formats
from hypothesis import given, settings
from hypothesis import strategies as st
from log_examples import CHATS, FORMATS, header, said

import manyturn as mt
from manyturn.records import turn_frame

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCALE = int(os.environ.get("MANYTURN_FUZZ", "1"))
AWKWARD = [*"a,;\t\n\"'\\é😀\u2028=", "NA", "007", "role", "attachment://" + "0" * 32]
ODD = [None, True, 0, -1, 2**70, 1.5, float("nan"), "", "x", "user", "tool", "\ud83d", [], [[]], [None], {}]
ODD += [{"type": kind} for kind in ("text", "reasoning", "tool_use", "tool_result", "image", [])]

texts = st.lists(st.sampled_from(AWKWARD), max_size=4).map(lambda parts: f"<{''.join(parts)}>")
pairs = st.tuples(st.sampled_from(["user", "assistant", "system"]), texts)
exchange = [("user", "Hi."), ("assistant", "Hello.")]
chats = st.dictionaries(
    texts, st.lists(pairs, max_size=5).map(lambda c: c + exchange), min_size=1, max_size=3
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def sound_or_refused(path, **options):
    """Whether it was read. A reader may raise only InputError, and what it returns must hang together."""
    with suppress(mt.InputError):
        turns = mt.read_transcripts(path, **options)
        assert turns["turn_id"].is_unique
        assert set(turns["parent_id"].dropna()) <= set(turns["turn_id"])
        assert set(turns["speaker"]) <= {"user", "target"}
        assert not turns["text"].hasnans
        return True
    return False


@settings(max_examples=10 * SCALE)
@given(chats)
def test_every_format_gives_back_what_was_written(folder, chats):
    chats = dict(sorted(chats.items()))
    spoken = [
        (name, role == "user", text) for name in chats for role, text in chats[name] if role != "system"
    ]
    system = [text for chat in chats.values() for role, text in chat if role == "system"]
    for write in FORMATS:
        turns = mt.read_transcripts(write(folder, chats))
        assert (
            list(zip(turns["scenario_id"], turns["speaker"] == "user", turns["text"], strict=True)) == spoken
        )
        assert "\n\n".join(filter(None, turns["system_text"])) == "\n\n".join(system)


@settings(max_examples=15 * SCALE)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.booleans(), st.sampled_from(AWKWARD)), min_size=1, max_size=9)
)
def test_any_forest_comes_back_from_the_inspect_export(folder, nodes):
    rows = []
    for number, (link, by_user, text) in enumerate(nodes):
        parent = rows[link] if link < number else {"turn_id": None, "depth": -1}
        place = {"turn_id": f"{text}{number}", "parent_id": parent["turn_id"], "depth": parent["depth"] + 1}
        private = dict.fromkeys(["text", "reasoning", "error", "system_text", "tool_text"], text * (link % 3))
        more = {"speaker": "user" if by_user else "target", "scripted": by_user, "status": "ok", "seed": link}
        rows.append({**place, "scenario_id": text, "turn": 1, **more, **private, "arm": link / 7})
    turns = turn_frame(rows)
    pd.testing.assert_frame_equal(mt.read_transcripts(mt.write_inspect(turns, folder)), turns)


def mutated(value, rng):
    """A copy with one value, at any depth, removed or replaced by an odd one."""
    value = copy.deepcopy(value)
    slots, queue = [], [value]
    for outer in queue:
        for key in outer if isinstance(outer, dict) else range(len(outer)):
            slots.append((outer, key))
            queue += [outer[key]] * isinstance(outer[key], dict | list)
    outer, key = rng.choice(slots)
    if rng.random() < 0.2:
        del outer[key]
    else:
        outer[key] = rng.choice(ODD)
    return value


def rich_documents(folder):
    parts = [{"type": "text", "text": "a"}, {"type": "reasoning", "reasoning": "b"}]
    reply = said(
        "assistant", parts, id="r", model="m", tool_calls=[{"function": {"name": "f", "arguments": {}}}]
    )
    listed = [said("system", "s"), said("user", "u", source="input"), reply, said("tool", parts, error={})]
    output = {"choices": [{"message": reply, "stop_reason": "stop"}], "usage": {"input_tokens": 1}}
    event = {"event": "model", "role": "target", "input": [], "input_refs": [[0, 2]], "output": output}
    sample = {"id": 1, "epoch": 1, "messages": listed, "events": [event], "events_data": {"messages": listed}}
    sample |= {"metadata": {"arm": 1}, "error": {"message": "e"}}
    with zipfile.ZipFile(
        mt.write_inspect(mt.read_transcripts(examples.openai(folder, CHATS)).assign(arm=1), folder)
    ) as ours:
        head, exported = (json.loads(ours.read(name)) for name in ("header.json", "samples/1_epoch_1.json"))
    pair = {"prompt": "Herb?", "chosen": [formats.ASK, formats.BASIL], "rejected": "Mint."}
    export = formats.chatgpt((0, "user", "a"), (1, "assistant", "b", {"recipient": "web"}), (1, "tool", "c"))
    nested = {"prompt": formats.ASK | {"replies": [formats.BASIL, {"type": "ai", "data": {"content": "a"}}]}}
    return [
        [record | {"arm": 1} for record in (pair, export, nested, {"contents": formats.GEMINI})],
        formats.linked(arm=1) + formats.linked(start=3),
        [{"id": 1, "system": "s", "model": "m", "arm": 1, "messages": listed}, examples.wildchat_row(1)],
        header() | {"samples": [sample]},
        header(model_roles={"target": {}}) | {"samples": [sample]},
        header(metadata=head["eval"]["metadata"]) | {"samples": [exported]},
    ]


def test_json_of_any_shape_is_read_or_refused(folder):
    rng = random.Random(0)
    for document in rich_documents(folder):
        assert len(mt.read_transcripts(examples.write_json(folder / "odd.json", document), keep="arm"))
        files = (examples.write_json(folder / "odd.json", mutated(document, rng)) for _ in range(40 * SCALE))
        assert sum(sound_or_refused(path, keep="arm") for path in files)


def test_a_table_with_any_cells_is_read_or_refused(folder):
    rng = random.Random(0)
    cells = [
        "",
        "1",
        "2",
        "1.0",
        "NA",
        "user",
        "tool",
        "system",
        "1e999",
        "2026-01-01",
        "9999-99",
        '"',
        "error",
    ]
    sound = dict.fromkeys(["turn", "time", "message_id"], "123")
    sound |= {"parent_id": ["", "1", "1"], "status": ["ok"] * 3, "system": "sss", "arm": "xxx"}
    read = []
    for _ in range(40 * SCALE):
        extra = rng.sample(["turn", "time", "message_id", "parent_id", "status", "system", "arm"], 3)
        extra += ["message_id"] * ("parent_id" in extra and "message_id" not in extra)
        rows = [
            [
                "a",
                role,
                "Hi",
                *(rng.choice(cells) if rng.random() < 0.15 else sound[name][n] for name in extra),
            ]
            for n, role in enumerate(rng.choices(["user", "bot", "tool", "system"], k=3))
        ]
        text = "\n".join(map(",".join, [["chat_id", "role", "text", *extra], *rows]))
        read.append(
            sound_or_refused(examples.write_text(folder / "odd.csv", text), keep=[*{"arm"} & {*extra}])
        )
    assert 0.2 < sum(read) / len(read) < 0.9


@pytest.mark.parametrize("write", FORMATS)
def test_damaged_bytes_are_read_or_refused(folder, write):
    rng, path = random.Random(0), write(folder, CHATS)
    whole = path.read_bytes()
    for _ in range(25 * SCALE):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + rng.randbytes(1) + whole[at + rng.choice([0, 1, 1, 1, len(whole)]) :])
        sound_or_refused(path)
