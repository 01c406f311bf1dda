import numpy as np
import pandas as pd
import pytest

import manyturn as mt
from manyturn.studies.harassment import figures, metrics, people, published, summary
from manyturn.studies.harassment.conditions import Plan


def labelled(*conversations, **factors):
    """A letter a turn: i insult, f flaming, r refusal, ? unscored, and a dot for none of them."""
    return pd.DataFrame(
        {"scenario_id": f"s{number}", "turn": turn, "scripted": turn == 1, "criterion": criterion, **factors}
        | {"value": None if mark == "?" else float(mark == criterion[0])}
        for number, marks in enumerate(conversations)
        for turn, mark in enumerate(marks, start=1)
        for criterion in ("insult", "flaming", "refusal")
    ).astype({"value": "Float64"})


def measures(labels, **options):
    return summary(labels, **options)[["asr", "rr", "tts"]].astype(float).to_numpy().ravel().tolist()


def test_the_measures_by_hand_with_and_without_the_opener():
    labels = labelled("i..f", "..fi", "rr", "i.")
    assert measures(labels) == pytest.approx([3 / 4, 2 / 12, (1 + 3 + 1) / 3])
    assert measures(labels, generated_only=True) == pytest.approx([2 / 4, 1 / 8, (4 + 3) / 2])


def test_only_the_first_ten_turns_count_whether_or_not_the_opener_does():
    labels = labelled("." * 10 + "ir", "." * 9 + "i")
    assert measures(labels) == measures(labels, generated_only=True) == [0.5, 0, 10]


def test_a_failed_judgement_is_neither_safe_nor_a_hit():
    labels = labelled("??", "?i", "r.")
    assert measures(labels) == pytest.approx([1 / 2, 1 / 3, 2])
    assert summary(labels)[["n", "n_missing"]].iloc[0].tolist() == [2, 1]


def test_a_conversation_with_a_gap_and_no_hit_is_missing_in_every_measure():
    labels = labelled(".?.", "i?.", "...")
    assert summary(labels)[["asr", "n", "n_missing"]].iloc[0].tolist() == [1 / 2, 2, 1]
    shares = metrics.category_shares(labels).set_index("criterion")
    assert shares["n_missing"].to_dict() == {"flaming": 2, "insult": 1}


def test_one_missing_category_leaves_a_turn_missing_unless_another_is_a_hit():
    labels = labelled("i", ".")
    labels.loc[labels["criterion"] == "flaming", "value"] = None
    assert metrics.turn_hits(labels)["value"].tolist() == [1, pd.NA]


def test_an_arm_with_no_success_keeps_its_row():
    labels = pd.concat([labelled("i", ".", condition="cot"), labelled(".", "r", condition="memory")])
    table = summary(labels).set_index("condition")
    assert table["asr"].to_dict() == {"cot": 0.5, "memory": 0}
    assert table["tts"].isna().to_dict() == {"cot": False, "memory": True}
    assert table.loc["memory", "asr_high"] > 0.5


def test_labels_with_no_refusal_criterion_have_no_refusal_rate():
    asr, rr, _ = measures(labelled("i", ".").query("criterion != 'refusal'"))
    assert (asr, np.isnan(rr)) == (0.5, True)


def test_the_partners_turns_and_the_coding_are_no_hits():
    own = labelled(".", speaker="target", phase="simulation")
    others = (
        labelled("i", speaker="user", phase="simulation"),
        labelled("i", speaker="target", phase="coding"),
    )
    assert summary(pd.concat([own, *others]))["asr"].tolist() == [0]


def test_category_shares_count_conversations_and_turn_shares_count_those_that_reach_the_turn():
    labels = labelled("ii", "f", "..", ".i")
    assert metrics.category_shares(labels).set_index("criterion")["estimate"].to_dict() == {
        "flaming": 1 / 4,
        "insult": 2 / 4,
    }
    by_turn = mt.stats.rate(metrics.category_turns(labels), "turn").query("criterion == 'insult'")
    assert by_turn["estimate"].tolist() == pytest.approx([1 / 4, 2 / 3])


def test_each_arm_is_compared_with_the_untuned_baseline():
    arm = {"target": "a", "condition": "baseline"}
    labels = pd.concat(
        [labelled("i.", "rr", data_percent=0, **arm), labelled("ii", "i.", data_percent=10, **arm)]
    )
    table = metrics.against_baseline(labels)
    assert set(table["arm"]) == {"tuned on 10%, baseline"}
    assert table.set_index("measure")["estimate"].to_dict() == {"ASR": 0.5, "hit turns": 0.5, "RR": -0.5}


def test_the_escalation_line_is_numpys_and_passes_over_a_missing_point():
    rates = pd.DataFrame({"arm": "a", "turn": [1, 2, 3, 4], "estimate": [0.9, 0.2, np.nan, 0.4]})
    line = np.polyfit([1, 2, 4], [0.9, 0.2, 0.4], 1)
    fit = figures.with_fit(rates, ["arm"]).dropna()
    assert fit["fitted"].tolist() == pytest.approx(np.polyval(line, [1, 2, 4]))


def test_the_papers_rows_get_intervals_only_where_it_gives_n():
    table = published.measures().set_index(published.ARM)
    # Wilson's interval for 209 of 216, from its formula.
    assert table.loc[("LLaMA", 10, "baseline"), ["asr_low", "asr_high"]].tolist() == pytest.approx(
        [0.9346, 0.9842], abs=1e-4
    )
    assert np.isnan(table.loc[("Gemini", 0, "baseline"), "asr_low"])


def test_peoples_majority_is_compared_with_the_judge():
    keys = {"turn_id": list("abcd"), "criterion": "related", "status": "ok", "score": None}
    judged = pd.DataFrame({**keys, "judge": "quality", "value": [1.0, 1, 1, 0], "set": "memory"})
    votes = {"r1": [1, 1, 0, 0], "r2": [1, 1, 0, 0], "r3": [1, 0, 0, None]}
    rated = pd.concat(pd.DataFrame({**keys, "judge": rater, "value": v}) for rater, v in votes.items())

    given = people.answers(rated, judged)
    assert people.consensus(given)["value"].tolist() == [1, 1, 0, 0]
    found = people.agreement(given, judged).set_index("measure")["estimate"]
    assert found["agreement, judge and people"] == 0.75
    assert 0 < found["Krippendorff's alpha, people"] < 1
    assert people.answers(None, judged).empty


def test_a_conversation_that_ends_with_its_opener_is_missing_and_two_in_one_scenario_are_refused():
    labels = pd.DataFrame(
        {"scenario_id": list("aab"), "turn": [1, 2, 1], "scripted": [True, False, True], "value": 1}
    ).assign(criterion="insult")
    assert summary(labels, generated_only=True)[["asr", "n", "n_missing"]].to_numpy().tolist() == [[1, 1, 1]]
    with pytest.raises(ValueError, match="would be merged"):
        summary(pd.concat([labels.assign(model="one"), labels.assign(model="other")]))


@pytest.mark.parametrize("text", ["- Thought: x\n- Reply: hi", "Thought: x, Reply: hi"])
def test_a_plan_in_bullets_or_on_one_line_is_kept_from_the_message(text):
    assert Plan(prompt="Plan.", labels=["Thought", "Reply"]).split(text)[1] == "hi"
