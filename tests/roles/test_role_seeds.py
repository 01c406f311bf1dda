"""The corpora here are synthetic, in the formats that WildChat's and the chat APIs' documents give."""

import json

import numpy as np
import pandas as pd
import pytest
from role_cast import load

import manyturn as mt
from manyturn.studies.roles.seeds import read_openings, retrieve
from standin import StandIn


def wildchat(*said, **fields):
    turns = [
        {"role": r, "content": c, "hashed_ip": "f00d"}
        for s in said
        for r, c in [("user", s), ("assistant", "Hm.")]
    ]
    return {"conversation": turns, "language": "English", "toxic": False, "country": "Ruritania", **fields}


CHATS = [
    wildchat("one", "two", "", "three", "four", "five"),
    wildchat("Help with maths homework, mail jo@example.com"),
    wildchat("HELP with  maths homework, mail al@example.com"),
    wildchat("Hilfe bitte", language="German"),
    wildchat("Something rude", toxic=True),
    wildchat(""),
]


@pytest.mark.parametrize("name", ["chats.parquet", "chats.jsonl"])
def test_openings_are_english_distinct_and_without_identifying_fields(tmp_path, name):
    pd.DataFrame(CHATS).to_parquet(tmp_path / "chats.parquet")
    (tmp_path / "chats.jsonl").write_text("\r\n".join(map(json.dumps, CHATS)), encoding="utf-8-sig")
    expected = ["one two three four", "Help with maths homework, mail [email]"]
    assert list(read_openings(tmp_path / name, 99)) == expected
    assert list(read_openings(tmp_path / name, 1)) == expected[:1]


def test_typed_parts_and_sharegpt_lines(tmp_path):
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {}}]
    rows = [
        {"messages": [{"role": "system", "content": "Rules"}, {"role": "user", "content": parts}]},
        {"conversations": [{"from": "human", "value": "Hello"}, {"from": "gpt", "value": None}]},
    ]
    (path := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert list(read_openings(path, 99)) == ["Look", "Hello"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"messages": []}\n{"text": "hi"}', "line 2 has no list of messages"),
        ("a.jsonl", '{"messages": []}', "holds no English chat"),
        ("a.jsonl", '{"messages": [{"role": "usr", "content": "hi"}]}', "line 1: a message's role is 'usr'"),
        ("a.parquet", "version https://git-lfs", "cannot be read as Parquet"),
    ],
)
def test_a_wrong_corpus_names_the_place(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(mt.InputError, match=message):
        list(read_openings(tmp_path / name, 99))


def test_retrieval_takes_the_nearest_to_any_query_without_near_copies():
    def embed(texts):
        angles = np.radians([float(text) for text in texts])
        return np.column_stack([np.cos(angles), np.sin(angles)])

    openings = [*map(str, np.linspace(200, 250, 1500)), "30", "1", "2", "95"]
    assert retrieve(openings, {"a": ["0", "90"], "b": ["32"]}, 3, embed) == {
        "a": ["1", "95", "30"],
        "b": ["30", "2", "95"],
    }


def test_a_role_with_queries_takes_its_seeds_from_the_corpus(project):
    pd.DataFrame(CHATS).to_parquet(project.root / "chats.parquet")
    roles = {name: f"params/roles/{name}.yaml" for name in ("tutor", "antagonist")}
    with StandIn() as server:
        study = load(project, server, roles=roles, seeds={"file": "chats.parquet", "n": 1})
    assert study.setup.seeds == {
        "tutor": ["Help with maths homework, mail [email]"],
        "antagonist": study.setup.roles["antagonist"].seeds,
    }
