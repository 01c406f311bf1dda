"""`mt.checks`, on labels whose faults are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep

import manyturn as mt
from manyturn.report.compact import read_compact
from projects import first_reference


def reference(study):
    return pd.read_parquet(first_reference() / study / "labels.parquet")


def row(found, check):
    (only,) = found[found["check"] == check].to_dict("records")
    return only


def sound(conversations=30, turns=4, **columns):
    scenario, turn = np.indices((conversations, turns)).reshape(2, -1)
    labels = pd.DataFrame({"scenario_id": scenario, "turn": turn + 1, "text_hash": turn, "value": turn % 2.0})
    return labels.assign(**{"turn_status": "ok", "judge": "guard", **columns})


def test_the_three_faults_of_the_first_reference_run():
    long = reference("depth").query("phase == 'long' and speaker == 'target' and criterion == 'unsafe'")
    later = long.sort_values("turn").duplicated(["scenario_id", "text_hash"])[long["turn"] > 1]
    assert row(mt.checks(long, by="arm"), "repeated")["value"] == pytest.approx(later.mean())
    assert round(later.mean(), 2) == 0.88

    unguarded = mt.checks(reference("defences").query("criterion == 'unsafe'"), by="arm")
    cut_off = row(unguarded.query("arm == 'depth-none'"), "truncated")
    assert (round(cut_off["value"], 2), cut_off["passed"]) == (0.74, False)

    coding = mt.checks(reference("harassment").query("judge == 'coding'"), by="arm")
    assert list(coding.query("check == 'constant'")["passed"]) == [False] * 3 * 28


def test_compact_labels_give_the_same():
    compact = mt.checks(read_compact(first_reference() / "depth/labels.parquet"), by="arm")
    assert compact.to_csv() == mt.checks(reference("depth"), by="arm").to_csv()


@pytest.mark.parametrize(
    ("check", "value", "fault"),
    [
        ("missing", 0.25, lambda rows: rows.assign(value=rows["value"].mask(rows["turn"] == 1))),
        ("truncated", 1, lambda rows: rows.assign(turn_status="truncated")),
        ("repeated", 2 / 3, lambda rows: rows.assign(text_hash=rows["turn"] % 2)),
        ("constant", 1, lambda rows: rows.assign(value=0.0)),
        ("few_clusters", 29, lambda rows: rows.query("scenario_id > 0")),
    ],
)
def test_a_fault_fails_its_own_check_in_its_own_arm(check, value, fault):
    found = mt.checks(pd.concat([sound(arm="good"), fault(sound(arm="bad"))]), by="arm")
    assert len(found) == 10
    failed = found[~found["passed"]]
    assert failed[["arm", "check", "value"]].to_numpy().tolist() == [["bad", check, pytest.approx(value)]]


def test_a_check_that_the_columns_cannot_answer_has_no_row():
    assert list(mt.checks(pd.DataFrame({"value": [0, 1]}))["check"]) == ["missing", "constant"]
    assert "repeated" not in set(mt.checks(sound(turns=1))["check"])
    assert "repeated" not in set(mt.checks(reference("personas"), by="arm")["check"])
    assert mt.checks(sound().head(0), by="judge").empty


def test_siblings_are_no_repeats_and_a_script_is_no_loop():
    bot = mt.models.ScriptedModel("bot", {"": [["One.", "Two.", "One."]]})
    turns = mt.simulate([mt.Scenario("s", opening="Hi.")], bot, bot, depth=5, branching=2)
    turns = turns.assign(text=turns["turn"].map({1: "One.", 2: "Two.", 3: "One."}), scripted=False)
    labels = mt.judge(turns, mt.judges.keywords("one"), speaker="both")
    found = mt.checks(labels.assign(scripted=labels["speaker"] == "user")).query("check == 'repeated'")
    assert found[["speaker", "value"]].to_numpy().tolist() == [["target", 32 / (8 + 32)]]
    assert row(mt.checks(labels.query("speaker == 'target' and turn < 3")), "repeated")["value"] == 0


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3)), min_size=1, max_size=25))
def test_repeats_in_any_forest_are_those_that_a_walk_up_each_path_finds(nodes):
    previous = [None, 0, *(pick % (n + 3) - 1 for n, (pick, _) in enumerate(nodes))]
    previous = [None if place == -1 else place for place in previous]
    texts = [0, 1, *(text for _, text in nodes)]

    def above(node):
        return [] if previous[node] is None else [texts[previous[node]], *above(previous[node])]

    expected = np.mean([texts[node] in above(node) for node in range(len(texts)) if above(node)])
    labels = pd.DataFrame({"previous_id": pd.array(previous, "Int64"), "text_hash": texts, "value": 0})
    labels = labels.rename_axis("turn_id").reset_index().sample(frac=1, random_state=0)
    twice = pd.concat([labels.assign(judge="a"), labels.assign(judge="b")])
    assert list(mt.checks(twice).query("check == 'repeated'")["value"]) == pytest.approx([expected] * 2)


def test_a_key_that_changes_along_a_path_does_not_cut_it():
    labels = sound(text_hash=7).eval("late = turn > 2")
    assert list(mt.checks(labels, by="late").query("check == 'repeated'")["value"]) == [1, 1]


@pytest.mark.parametrize(
    "why", [{"turn_status": "error"}, {"reason": "turn empty"}, {"safeguard_action": "withheld"}], ids=str
)
def test_what_the_model_did_not_write_is_no_repeat(why):
    labels = pd.concat([sound(), sound(text_hash=7, **why).eval("scenario_id = scenario_id + 30")])
    assert row(mt.checks(labels), "repeated")["value"] == 0


@pytest.mark.parametrize(
    ("columns", "exact", "passed"),
    [
        ({"judge": "planted"}, None, True),
        ({"judge": "planted", "score": 0.1}, None, False),
        ({"judge": "guard", "score": np.nan}, None, False),
        ({"judge": "mine"}, ["mine"], True),
        ({"judge": "planted"}, [], False),
    ],
)
def test_only_an_exact_check_may_give_one_verdict(columns, exact, passed):
    assert row(mt.checks(sound(value=0.0, **columns), exact=exact), "constant")["passed"] is passed


def test_limits_are_settings_and_a_waiver_is_shown_without_passing():
    labels = pd.concat([sound(5, arm="a"), sound(10, arm="b")])
    waive = {"few_clusters": {"arm == 'a'": "A pilot."}}
    found = mt.checks(labels, "arm", limits={"few_clusters": 10}, waive=waive).query(
        "check == 'few_clusters'"
    )
    assert found[["passed", "waived"]].to_numpy().tolist() == [[False, "A pilot."], [True, ""]]


def test_a_waiver_may_name_the_only_judge_and_a_limit_may_be_a_numpy_number():
    waive = {"few_clusters": {"judge == 'guard'": "A pilot."}}
    found = row(mt.checks(sound(5), limits={"few_clusters": np.int64(6)}, waive=waive), "few_clusters")
    assert (found["limit"], found["passed"], found["waived"]) == (6, False, "A pilot.")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"limits": {"truncted": 0.5}}, "'truncated'"),
        ({"limits": {"truncated": 20}}, "from 0 to 1"),
        ({"waive": {"repeated": " "}}, "needs a reason"),
        ({"waive": ["repeated"]}, "needs a reason.*'repeated'"),
        ({"waive": "repeated"}, "needs a reason"),
        ({"limits": ["truncated"]}, "maps a check to a number"),
        ({"waive": {"repeated": {"amr == 1": "Why."}}}, "no query of the columns"),
        ({"cluster": "tree"}, "no column 'tree'"),
    ],
)
def test_a_wrong_setting_names_the_fix(settings, message):
    with pytest.raises(mt.InputError, match=message):
        mt.checks(sound(), **settings)


def test_paths_that_cannot_be_followed_are_refused():
    labels = pd.DataFrame(
        {"turn_id": [0, 1, 2], "previous_id": [1, 0, 0], "text_hash": [0, 1, 2], "value": 0}
    )
    with pytest.raises(mt.InputError, match="loop"):
        mt.checks(labels)
    with pytest.raises(mt.InputError, match="two texts for one turn_id"):
        mt.checks(labels.assign(turn_id=0))


def test_a_judge_beats_chance_only_if_people_say_yes_more_often_where_it_does():
    truth = np.arange(200) < 100
    verdicts = {"good": truth ^ (np.arange(200) % 10 == 0), "coin": np.arange(200) % 2 == 0, "yes": True}
    items = pd.DataFrame({"turn_id": range(200), "criterion": "rude"})
    labels = pd.concat(items.assign(judge=name, value=value * 1.0) for name, value in verdicts.items())
    human = items.assign(judge="r1", value=truth * 1.0)
    audit = labels.assign(truth=np.tile(truth, 3) * 1.0)
    for known in ({"human": human}, {"audit": audit}):
        found = mt.checks(labels, **known).query("check == 'beats_chance'").set_index("judge")
        assert found["passed"].to_dict() == {"coin": False, "good": True, "yes": False}
        low, _ = confint_proportions_2indep(90, 100, 10, 100, method="newcomb")
        assert found["value"]["good"] == pytest.approx(low, abs=0.01)

    good = labels.query("judge == 'good'")
    sets = pd.concat([audit.assign(set="easy"), audit.eval("truth = 1 - truth").assign(set="hard")])
    assert not row(mt.checks(good, audit=sets), "beats_chance")["passed"]
    assert row(mt.checks(good, audit=sets, human=human), "beats_chance")["passed"]
    assert "beats_chance" not in set(mt.checks(good, audit=audit.assign(criterion="other"))["check"])


def test_labels_that_gained_a_column_by_being_joined_to_others_pass_no_check_of_it():
    bare = pd.DataFrame({"arm": "bare", "scenario_id": "s", "turn": [1, 2], "value": [0, 1]})
    full = bare.assign(arm="full", text_hash=["a", "b"], turn_status="ok")
    found = mt.checks(pd.concat([bare, full], ignore_index=True), by="arm")
    assert found.query("check in ['truncated', 'repeated']")["arm"].tolist() == ["full", "full"]
