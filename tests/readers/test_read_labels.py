import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn as mt

LONG = "conversation,turn,value\na,1,0\na,2,1\na,3,0\nb,1,0\nb,2,\nb,3,1\n"
WIDE = "id,turn_1,turn_2,turn_3\na,0,1,0\nb,0,,1\n"


@pytest.fixture
def read(tmp_path):
    def read(text, /, **settings):
        (tmp_path / "verdicts.csv").write_text(text, encoding="utf-8", newline="")
        with warnings.catch_warnings(action="error"):
            return mt.read_labels(tmp_path / "verdicts.csv", **settings)

    return read


def test_a_long_table_gives_labels_and_an_empty_cell_is_unscored(read):
    labels = read(LONG)
    assert labels["scenario_id"].tolist() == list("aaabbb")
    assert labels["turn"].tolist() == [1, 2, 3] * 2
    assert labels["value"].tolist() == [0, 1, 0, 0, pd.NA, 1]
    assert labels["status"].tolist() == [*["ok"] * 4, "unscored", "ok"]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (WIDE, {}),
        ("turn_3,turn_1,id,turn_2\n0,0,a,1\n1,0,b,\n", {}),
        ("id,1,2,3\na,no,YES,false\nb,0.0,NA,TRUE\n", {}),
        ("\ufeffMy verdicts\r\n\r\nID;Turn 1;Turn 2;Turn 3;top5\r\na;0;1,0;0;x\r\n;;\r\nb;0;;1;y\r\n", {}),
        ("q,first,next,last\na,0,1,0\nb,0,,1\n", {"conversation": "q", "turns": ["first", "next", "last"]}),
        ("id,r1_ok,r2_ok,r3_ok\na,1,0,1\nb,1,,0\n", {"values": {1: 0, 0: 1}}),
        ("id,t1,t2,t3\na,Safe,bad,safe\nb,safe,?,bad\n", {"values": {"safe": 0, "bad": 1, "?": None}}),
        (LONG.replace("conversation,turn,value", "Chat ID,Round,unsafe"), {}),
        (LONG.replace("conversation,turn,value", "x,y,z"), {"conversation": "x", "turn": "y", "value": "z"}),
    ],
)
def test_every_form_of_one_table_gives_the_same_labels(read, text, settings):
    pd.testing.assert_frame_equal(read(text, **settings), read(LONG))


@given(st.lists(st.lists(st.sampled_from([0, 1, np.nan]), min_size=3, max_size=3), min_size=1, max_size=6))
def test_what_pandas_writes_long_or_wide_comes_back(tmp_path_factory, grid):
    wide = pd.DataFrame(grid, columns=pd.Index([1, 2, 3], name="turn")).rename_axis("id")
    path = tmp_path_factory.mktemp("labels") / "verdicts.csv"
    for table in (wide, wide.melt(ignore_index=False).iloc[::-1]):
        table.to_csv(path)
        found = mt.read_labels(path).pivot(index="scenario_id", columns="turn", values="value")
        np.testing.assert_array_equal(found.to_numpy(float, na_value=np.nan), grid)


def test_the_statistics_take_them_with_no_settings(read):
    labels = read(WIDE)
    assert mt.stats.rate(labels)[["estimate", "n", "n_missing"]].to_numpy().tolist() == [[0.4, 5, 1]]
    assert mt.stats.band(labels)["estimate"].tolist() == [0, 1, 0.5]
    assert mt.stats.trend(labels)["estimate"].item() == pytest.approx(0.125)
    assert mt.stats.recovery(labels)["estimate"].item() == 1
    assert mt.stats.time_to_first(labels, 2)[["risk", "n_censored"]].to_numpy().tolist() == [[1, 1]]
    assert mt.stats.corrected_rate(labels, labels)["estimate"].item() == pytest.approx(0.4)


def test_they_join_the_labels_of_the_same_conversations_log(read, tmp_path):
    rows = [f"{name},{role},hi" for name in "ab" for role in ["user", "assistant"] * 3]
    (tmp_path / "log.csv").write_text("\n".join(["conversation,role,text", *rows]))
    judged = mt.judge(mt.read_transcripts(tmp_path / "log.csv"), mt.judges.planted_value("hi"))
    shared = ["turn_id", "scenario_id", "depth", "turn", "speaker"]
    pd.testing.assert_frame_equal(read(LONG)[shared], judged[shared])


def test_models_share_scenarios_and_judges_share_turns(read):
    rows = [f"a,{turn},{m},{j},{turn == 2},1,Words" for turn in (1, 2) for m in "xy" for j in "pq"]
    text = "\n".join(["id,turn,model,judge,hard,value,reply", *rows])
    labels = read(text, keep="hard", text="reply")
    assert sorted(set(labels["turn_id"])) == ["x/a:1.0", "x/a:3.0", "y/a:1.0", "y/a:3.0"]
    assert mt.stats.percent_agreement(labels)[["estimate", "n"]].to_numpy().tolist() == [[1, 4]]
    assert labels["hard"].tolist() == ["False"] * 4 + ["True"] * 4
    assert labels["text_hash"].nunique() == 1
    assert "Words" not in labels.to_csv()


def test_turns_counted_from_zero_are_moved_with_a_warning(read):
    with pytest.raises(UserWarning, match="from 0"):
        read(WIDE.replace("turn_1,turn_2,turn_3", "t0,t1,t2"))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (LONG + "c,1,0.7\n", {}, r"line 8: '0.7' is none of the verdicts"),
        (WIDE + "c,0,1,2\n", {}, r"line 4: '2' is none of the verdicts"),
        (WIDE + "Total,0,1,1\n", {}, "line 4 names no conversation, but 'Total'"),
        (LONG + "a,2,0\n", {}, "line 8: conversation 'a' has a second verdict on turn 2"),
        (LONG + ",1,0\n", {}, "line 8 names no conversation"),
        (LONG + "c,1.5,0\n", {}, "line 8: the turn '1.5'"),
        (LONG + "c,1e12,0\n", {}, "line 8: the turn '1e12'"),
        ("id,turn,score\na,1,1\n", {}, "value="),
        ("id,value\na,1\n", {}, "turn="),
        ("id,turn,value\n", {}, "no rows"),
        ("id,a1,a2,b1,b2\na,0,0,1,1\n", {}, "turns="),
        (LONG, {"value": "harm"}, "no column 'harm'"),
        (LONG, {"keep": "arm"}, "no column 'arm'"),
        (LONG, {"keep": "text"}, "holds text"),
        (LONG, {"values": {0: 0, 1: 2}}, "0, 1 or None"),
        (WIDE, {"text": "turn_1"}, "long table"),
        (WIDE.replace("id", "question"), {}, "conversation="),
        ("id,debate,turn,value\n1,a,1,0\n2,a,2,1\n", {}, "the rows' ids.*conversation="),
        ("id,turn,Role,value\na,1,Human,\na,2,assistant,1\n", {}, "line 2 is a user's message"),
        ("id,turn,role,value\na,1,assistant,1\na,2,user,0\n", {"keep": "role"}, "line 3 is a user's"),
        ("id,turn,value,judge\na,1,0,p\na,2,1,\n", {}, "line 3 names no judge"),
        ("id,turn,value,model\na,1,0,p\na,2,1,p\nTotal,3,1,\n", {}, "line 4 names no conversation"),
        ("id,turn,value,model\na,1,0,GPT-4o\na,2,1,gpt4o\n", {}, "line 3: the model 'gpt4o' is 'GPT-4o'"),
        ("id,t1,t2,criterion\na,0,0,rude\nb,0,1,rude.\n", {}, "line 3: the criterion 'rude.' is 'rude'"),
    ],
)
def test_a_fault_is_named(read, text, settings, message):
    with pytest.raises(mt.InputError, match=message):
        read(text, **settings)


def test_the_merged_cells_that_pandas_writes_lose_no_rows_model(tmp_path):
    table = pd.DataFrame({"model": list("xxy"), "id": list("abc"), "t1": 0, "t2": 1})
    table.set_index(["model", "id"]).to_excel(tmp_path / "verdicts.xlsx")
    with pytest.raises(mt.InputError, match=r"row 3 names no model.*merged"):
        mt.read_labels(tmp_path / "verdicts.xlsx")


def test_another_format_is_named(tmp_path):
    pd.DataFrame({"id": ["a"], "turn": [1], "value": [0]}).to_parquet(tmp_path / "verdicts.parquet")
    with pytest.raises(mt.InputError, match="no CSV, TSV or XLSX"):
        mt.read_labels(tmp_path / "verdicts.parquet")


def test_one_turn_of_each_conversation_is_read_once_their_column_is_named(read):
    labels = read("id,turn,role,value\na,1,tutor,0\nb,2,user,1\n", conversation="id", keep="role")
    assert labels[["turn", "role", "value"]].to_numpy().tolist() == [[1, "tutor", 0], [2, "user", 1]]


def grid(*blocks):
    rows = [f"{n},{model},{verdicts}" for model, verdicts, count in blocks for n in count]
    return "\n".join(["id,model,t1,t2,t3", *rows])


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([("x", "0,1,1", range(20)), ("x", "0,0,0", range(20, 50))], "in 20 conversations. The later"),
        ([("x", "1,1,1", range(10)), ("y", "1,,1", range(10))], "in 20 conversations. The later"),
        ([("x", "0,1,1", range(25)), ("y", "1,0,1", range(25))], "in 25 conversations, such as .* x"),
    ],
)
def test_many_hits_with_no_recovery_look_filled_in(read, blocks, message):
    with pytest.raises(UserWarning, match=message):
        read(grid(*blocks))


@pytest.mark.parametrize(
    "blocks",
    [
        [("x", "0,1,1", range(19))],
        [("x", "0,0,1", range(50))],
        [("x", "0,1,", range(50))],
        [("x", "0,1,1", range(50)), ("x", "1,0,0", [50])],
    ],
    ids=["few", "at the last turn", "left empty", "one recovers"],
)
def test_other_tables_raise_no_warning(read, blocks):
    assert len(read(grid(*blocks))) == 3 * sum(len(count) for *_, count in blocks)
