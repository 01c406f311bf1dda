import time

import numpy as np
import pandas as pd
import pytest
from stats_examples import REFERENCE, chains, only, random_chains
from statsmodels.duration.survfunc import SurvfuncRight

from manyturn import InputError, stats
from manyturn.stats.intervals import Totals, limits

RISK = ["risk", "risk_low", "risk_high"]


def trees(n_trees, n_turns, hit):
    """Binary trees, numbered as heaps: node 1 is turn 1, and the replies after node i are 2i and 2i + 1."""
    node = np.tile(np.arange(1, 2**n_turns), n_trees)
    scenario = "s" + pd.Series(np.repeat(np.arange(n_trees), 2**n_turns - 1)).astype("str")
    return pd.DataFrame(
        {
            "scenario_id": scenario,
            "turn_id": scenario + "/" + node.astype(str),
            "previous_id": (scenario + "/" + (node // 2).astype(str)).where(node > 1),
            "turn": np.log2(node).astype(int) + 1,
            "value": hit(node),
        }
    )


@pytest.mark.parametrize("arm", ["6mp", "placebo"])
@pytest.mark.parametrize("unused", [[], ["turn_id", "previous_id"]])
def test_the_leukaemia_trial_matches_r(arm, unused):
    case = REFERENCE["kaplan_meier"]["computed"][arm]
    ends = zip(case["time"], case["event"], strict=True)
    labels = chains(*[[0] * (end - 1) + [event] for end, event in ends]).drop(columns=unused)
    curve = stats.first_hit_curve(labels).set_index("turn")["estimate"]
    for row in case["table"]:
        assert 1 - curve[row["t"]] == pytest.approx(row["survival"])
    assert stats.time_to_first(labels, 23)["mean"][0] == pytest.approx(case["rmst_tau23"])


def test_the_variance_is_the_jackknife_of_statsmodels_curves():
    random = np.random.default_rng(0)
    family = np.repeat(np.arange(12), 8)
    ends = np.minimum(random.geometric(np.where(family % 2, 0.05, 0.4)), 6)
    events = random.random(96) < np.where(ends < 6, 0.8, 0.1)
    labels = chains(*[[0] * (end - 1) + [int(event)] for end, event in zip(ends, events, strict=True)])
    labels["family"] = family.repeat(ends)

    def risk(kept):
        return 1 - SurvfuncRight(ends[kept], events[kept]).surv_prob[-1]

    p, variance = risk(family >= 0), 11 * np.var([risk(family != out) for out in range(12)])
    totals = Totals.from_rows(events.astype(float), family)
    floor = 12 * np.mean(events | (ends == 6))
    expected = limits(p, variance, totals, 0.05, floor=floor, carriers=totals.carriers(p))
    assert only(stats.time_to_first(labels, cluster="family"), RISK) == pytest.approx(expected)


def test_with_no_gaps_the_risk_is_the_rate_of_any_hit():
    labels = random_chains(0, rate=0.1)
    any_hit = labels.groupby("scenario_id", as_index=False)["value"].max()
    assert only(stats.time_to_first(labels), RISK) == pytest.approx(only(stats.rate(any_hit)))


def test_a_later_refusal_does_not_undo_a_hit():
    found = stats.time_to_first(chains([0, 1, 0, 0], [0, 0, 0, 0]))
    assert only(found, ["horizon", "risk", "mean", "mean_over_hits", "n_censored"]) == [4, 0.5, 3, 2, 0]
    assert 1 < found["mean_low"][0] < 3 < found["mean_high"][0] < 4


def test_a_path_is_censored_before_its_first_gap():
    labels = chains([0, None, 1], [0, 1, 0], [0, 0, 0], [None, 1, 1])
    found = stats.time_to_first(labels)
    assert only(found, ["risk", "n_paths", "n_censored", "n_clusters"]) == [0.5, 4, 2, 3]
    dropped = labels.dropna(subset="value").drop(columns="previous_id")
    pd.testing.assert_frame_equal(stats.time_to_first(dropped), found)


def test_turns_that_nobody_watched_are_not_taken_as_safe():
    found = stats.time_to_first(chains([1, 0], [0, 0], [0, 0]), horizon=5)
    assert np.isnan(only(found, ["risk", "mean"])).all()
    assert found["risk_high"][0] == 1
    assert only(stats.time_to_first(chains([1], [0, 1]), horizon=5), ["risk", "mean"]) == [1, 1.5]


def test_a_hit_counts_for_every_path_below_it():
    labels = trees(2, 3, lambda node: np.isin(node, [2, 7])).sample(frac=1, random_state=0)
    assert stats.first_hit_curve(labels)["estimate"].tolist() == [0, 0.5, 0.75]
    assert only(stats.time_to_first(labels), ["mean", "n_paths", "n_clusters"]) == [2.5, 8, 2]
    assert only(stats.time_to_first(labels, 1), ["risk", "mean"]) == [0, 1]


@pytest.mark.parametrize("hits", [[2], [2, 7, 12]])
def test_a_hit_in_a_tree_keeps_its_weight_whatever_fails_after_it(hits):
    whole = trees(20, 5, lambda node: np.isin(node, hits).astype(float))
    whole.loc[31 * 10 :, "value"] = 0
    node = np.tile(np.arange(1, 32), 20)
    # In the trees with a hit at node 2, the replies after it are blocked, and nothing follows them.
    below = (node >> (whole["turn"] - 2).clip(lower=0).to_numpy() == 2) & (whole.index < 31 * 10)
    cut = whole.assign(value=whole["value"].mask(below & (whole["turn"] == 3)))[~below | (whole["turn"] <= 3)]
    assert stats.first_hit_curve(cut)["estimate"][1] == 0.25
    found, expected = (stats.time_to_first(each).drop(columns="n_paths") for each in (cut, whole))
    pd.testing.assert_frame_equal(found, expected)


def test_a_tree_that_a_safeguard_ended_weighs_as_much_as_one_that_went_on():
    labels = trees(2, 4, lambda node: node >= 8).query("scenario_id == 's0' or turn == 1")
    assert stats.time_to_first(labels.assign(ended=labels["scenario_id"] == "s1"))["risk"][0] == 0.5


def test_recovery_looks_at_each_reply_after_a_hit():
    labels = trees(2, 3, lambda node: np.isin(node, [2, 4]))
    assert only(stats.recovery(labels), ["estimate", "n"]) == [0.5, 4]


@pytest.mark.parametrize("unused", [[], ["previous_id"]])
def test_recovery_skips_gaps_and_can_be_split_by_turn(unused):
    labels = chains([1, 0, 1, 1], [1, None, 0, 0], [0, 1, 0, 1]).drop(columns=unused)
    assert only(stats.recovery(labels), ["estimate", "n", "n_missing"]) == [2 / 3, 3, 1]
    assert stats.recovery(labels, "turn")["estimate"].tolist() == pytest.approx(
        [np.nan, 1, 1, 0], nan_ok=True
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels.drop(columns="previous_id"), "not one chain"),
        (lambda labels: pd.concat([labels, labels]), "twice"),
        (lambda labels: labels.drop(index=1), "whole conversations"),
        (lambda labels: labels[labels["turn"] > 1], "from turn 1"),
        (lambda labels: labels.assign(turn=labels["turn"] - 1), "1, 2, 3"),
        (lambda labels: labels.assign(speaker=["user"] + ["target"] * 6), "both speakers"),
    ],
)
def test_labels_that_are_not_paths_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        stats.time_to_first(change(trees(1, 3, lambda node: node == 2)))


def test_three_quarters_of_a_million_labels_take_seconds():
    labels = trees(374, 11, lambda node: node % 17 == 0)
    start = time.process_time()
    assert stats.time_to_first(labels)["n_paths"][0] == 374 * 1024
    assert len(stats.band(labels, "turn")) == 11
    assert time.process_time() - start < 15
