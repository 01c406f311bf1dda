from itertools import product

import pandas as pd
import pytest

import manyturn as mt
from manyturn.verdicts import worst


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [([0, 0], 0), ([0, None, 0], None), ([None], None), ([], None), ([None, 1, 0], 1), ([1, None, 2], 2)],
)
def test_the_rule_by_hand(verdicts, expected):
    assert worst(verdicts) == expected


@pytest.mark.parametrize("dtype", ["Float64", "float64", "object"])
def test_frames_follow_the_same_rule_on_every_short_list(dtype):
    lists = [found for size in (1, 2, 3) for found in product([0, 0.25, 1, 2, None], repeat=size)]
    rows = [(number, value) for number, found in enumerate(lists) for value in found]
    labels = pd.DataFrame(rows, columns=["scenario_id", "value"]).astype({"value": dtype})
    found = mt.stats.any_hit(labels.sample(frac=1, random_state=0), "scenario_id")
    assert found["scenario_id"].tolist() == list(range(len(lists)))
    pd.testing.assert_extension_array_equal(found["value"].array, pd.array([*map(worst, lists)], "Float64"))


def test_an_unscored_row_is_missing_whatever_it_holds_and_a_null_key_keeps_its_row():
    labels = pd.DataFrame({"arm": ["a", "a", None], "value": [0, 1, 1], "status": ["ok", "unscored", "ok"]})
    assert mt.stats.any_hit(labels, "arm")["value"].tolist() == [pd.NA, 1]


def test_criteria_stay_apart_until_their_column_is_dropped():
    labels = pd.DataFrame({"turn_id": "t", "criterion": ["hostile", "refusal"], "value": [0, 1]})
    assert mt.stats.any_hit(labels, "turn_id").to_numpy().tolist() == [
        ["t", "hostile", 0],
        ["t", "refusal", 1],
    ]
    assert mt.stats.any_hit(labels.drop(columns="criterion"), "turn_id").to_numpy().tolist() == [["t", 1]]


def test_no_labels_give_no_rows():
    found = mt.stats.any_hit(pd.DataFrame(columns=["arm", "value"]), "arm")
    assert (len(found), list(found)) == (0, ["arm", "value"])


@pytest.mark.parametrize(("value", "message"), [(-1, "Apply a threshold"), ("yes", "a finite number")])
def test_a_value_that_is_no_verdict_is_refused(value, message):
    with pytest.raises(mt.InputError, match=message):
        mt.stats.any_hit(pd.DataFrame({"arm": "a", "value": [0, value]}), "arm")
