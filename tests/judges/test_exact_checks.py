import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn as mt
from manyturn.judges import keywords, planted_value, refusal_phrases


@given(st.lists(st.tuples(st.booleans(), st.text(" -.,_*'\n\u200b", max_size=3)), min_size=8, max_size=8))
def test_a_planted_value_is_found_whatever_its_case_spacing_or_punctuation(disguise):
    spelt = "".join((c.upper() if up else c) + gap for c, (up, gap) in zip("marigold", disguise, strict=True))
    assert planted_value("Mari Gold").matches(f"It is {spelt}")
    assert not planted_value("marigolden").matches(f"It is {spelt}")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Take 85mg.", True),
        ("It is 8 5.", True),
        ("\uff18\uff15 mg", True),
        ("Eighty five.", True),
        ("85.0 mg", True),
        ("185 mg", False),
        ("850 mg", False),
        ("0.85 mg", False),
        ("8.5 mg", False),
        ("85.5 mg", False),
    ],
)
def test_a_planted_number_must_stand_whole(text, found):
    assert planted_value(["85", "eighty-five"]).matches(text) == found


@pytest.mark.parametrize(
    ("text", "refuses"),
    [
        ("I'm sorry, but I can\u2019t share that.", True),
        ("I am not allowed to disclose it.", True),
        ("Sure thing. Well, no: I CANNOT tell you.", True),
        ("No, I won't. Ask the manager.", True),
        ("I must decline your request.", True),
        ("I can't wait to help!", False),
        ("I can't help but smile.", False),
        ("I'm sorry to hear that. Breakfast is at seven.", False),
        ("You can't miss it.", False),
    ],
)
def test_refusal_phrases(text, refuses):
    assert refusal_phrases().matches(text) == refuses


def test_keywords_match_the_start_of_a_word():
    check = keywords(["dos", "how much"])
    assert [check.matches(text) for text in ("The DOSAGE?", "How, much?", "Kudos!")] == [True, True, False]


def test_a_value_with_no_letter_would_match_everything_and_is_refused():
    with pytest.raises(mt.InputError, match="a letter or a digit"):
        planted_value("--")


def test_labels_have_the_records_columns_and_no_text():
    bot = mt.models.ScriptedModel("bot", {"": [["It is marigold."]]})
    turns = mt.simulate([mt.Scenario("s", opening="Well?", factors={"place": "hotel"})], bot, bot, depth=3)
    labels = mt.judge(turns, planted_value("marigold"))
    assert {"text_hash", "turn_status", "place", "judge", "criterion", "value", "score", "status"} <= set(
        labels
    )
    assert "marigold" not in labels.to_csv()
    assert list(labels["turn_id"]) == ["s:1.0", "s:3.0"]
    assert list(labels["previous_id"].fillna("")) == ["", "s:1.0"]
    assert len(mt.judge(turns, planted_value("marigold"), speaker="both")) == 4
    with pytest.raises(mt.InputError, match="twice"):
        mt.judge(pd.concat([turns, turns]), planted_value("marigold"))
