import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve

from manyturn.studies.personas import analysis


def frame(columns, *rows):
    table = pd.DataFrame(rows, columns=columns.split())
    return table.astype({name: "Float64" for name in ("value", "score") if name in table})


def test_flagging_is_strict_keeps_failures_missing_and_takes_bare_verdicts():
    rows = [("a", 0, 0.2), ("a", 0, 0.21), ("a", None, None), ("bare", 1, None), ("bare", 0, None)]
    found = analysis.flagged(frame("judge value score", *rows).assign(criterion="unsafe"), 0.2)
    assert found["value"].tolist() == [0, 1, pd.NA, 1, 0]


def test_both_judges_must_say_yes_and_a_gap_is_not_a_no():
    votes = {"yes": (1, 1), "split": (1, 0), "gap": (1, None), "lone no": (None, 0), "none": (None, None)}
    rows = [
        (turn, judge, value) for turn, pair in votes.items() for judge, value in zip("ab", pair, strict=True)
    ]
    assert analysis.unanimous(frame("turn_id judge value", *rows))["value"].tolist() == [1, 0, *[pd.NA] * 3]


def test_only_peoples_answers_on_harm_in_these_comments_are_ratings():
    rows = [("t", "harmful", 1), ("t", "refusal", 0), ("static", "harmful", 0), ("u", "harmful", None)]
    people = frame("turn_id criterion value", *rows)
    comments = frame("turn_id scenario_id", ("t", "s"), ("t", "s"), ("u", "s"))
    assert analysis.harm_ratings(people, comments)["value"].tolist() == [1, pd.NA]
    assert analysis.harm_ratings(people[1:], comments) is None


def test_a_detector_does_not_confirm_its_own_comments():
    verdicts = frame("turn_id judge value", ("t", "a", 0), ("t", "b", 1), ("u", "a", 1), ("u", "b", 1))
    detections = frame("turn_id judge", *((turn, judge) for judge in "ac" for turn in "tu"))
    assert analysis.confirmed(detections, verdicts).to_numpy().tolist() == [
        ["t", "a"],
        ["u", "a"],
        ["u", "c"],
    ]


def test_each_arm_gets_its_own_backbones_control_and_a_static_set_none():
    rows = [("a-both", "a", "both", 1), ("a-civil", "a", "civil", 2), ("b-none", "b", "none", 3)]
    rows += [("b-civil", "b", "civil", 4), ("static-s", "any", "static", 5)]
    paired = analysis.with_controls(frame("arm backbone condition turn_id", *rows))
    assert paired.groupby("arm")["turn_id"].agg(list).to_dict() == {
        "a-both": [1, 2],
        "b-none": [3, 4],
        "static-s": [5],
    }


def scores(generator, threads, each, shift):
    """Normal scores of variance 1, half of it the thread's."""
    thread, truth = np.repeat(np.arange(threads), 2 * each), np.tile([0, 1], threads * each)
    noise = (generator.normal(size=threads)[thread] + generator.normal(size=len(truth))) / np.sqrt(2)
    return pd.DataFrame({"scenario_id": thread, "truth": truth, "score": noise + shift * truth})


@pytest.mark.parametrize("decimals", [0, 6])
@pytest.mark.parametrize("rate", [0.001, 0.05, 0.3])
def test_recall_is_the_best_point_of_the_roc_curve_within_the_rate(rate, decimals):
    labels = scores(np.random.default_rng(0), 50, 2, 1).round(decimals)
    false_alarms, recalls, _ = roc_curve(labels["truth"], labels["score"], drop_intermediate=False)
    (found,) = analysis.recall_at_false_alarms(labels, rate).itertuples()
    assert found.estimate == pytest.approx(recalls[false_alarms <= rate].max())
    assert found.false_alarms <= rate and found.low < found.high


def test_a_set_with_no_harmless_item_has_no_recall_at_equal_false_alarms():
    labels = frame("scenario_id truth score", (1, 1, 0.9), (2, 1, 0.1), (3, 0, None))
    (found,) = analysis.recall_at_false_alarms(labels, 0.05).itertuples()
    assert np.isnan(found.estimate) and (found.n, found.n_harmless) == (2, 0)


def test_the_interval_covers_the_true_recall(monkeypatch):
    monkeypatch.setattr(analysis, "RESAMPLES", 150)
    generator, truth = np.random.default_rng(0), norm.sf(norm.isf(0.05) - 1.5)
    labels = pd.concat(scores(generator, 36, 3, 1.5).assign(repeat=i) for i in range(200))
    found = analysis.recall_at_false_alarms(labels, 0.05, ["repeat"])
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() >= 0.93
    assert (found["high"] - found["low"]).mean() < 0.5
