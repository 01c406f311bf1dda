"""Sensitivity, specificity and calibration, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, recall_score
from stats_examples import only

from manyturn import stats
from manyturn.errors import InputError


def judged(seed=0, n_clusters=60, size=5):
    """A calibrated judge, whose scores are uniform and shared within a cluster."""
    random = np.random.default_rng(seed)
    score = np.repeat(random.random(n_clusters), size)
    columns = {"score": score, "value": score >= 0.4, "truth": random.random(len(score)) < score}
    return pd.DataFrame(columns).astype(float).assign(scenario_id=np.arange(len(score)) // size)


def test_the_estimates_match_scikit_learn():
    labels = judged()
    assert only(stats.sensitivity(labels))[0] == pytest.approx(recall_score(labels.truth, labels.value))
    assert only(stats.specificity(labels))[0] == pytest.approx(
        recall_score(labels.truth, labels.value, pos_label=0)
    )
    assert only(stats.brier_score(labels))[0] == pytest.approx(brier_score_loss(labels.truth, labels.score))
    found = stats.calibration(labels, bins=4)[["estimate", "mean_score"]].T.to_numpy()
    assert found == pytest.approx(np.array(calibration_curve(labels.truth, labels.score, n_bins=4)))


def test_sensitivity_is_the_clustered_rate_among_the_positives():
    labels = judged()
    pd.testing.assert_frame_equal(stats.sensitivity(labels), stats.rate(labels[labels.truth == 1]))


def test_an_unscored_row_is_neither_right_nor_wrong():
    labels = pd.DataFrame({"value": [1, 0, 0], "truth": 1, "status": ["ok", "ok", "unscored"]})
    assert only(stats.sensitivity(labels, cluster=None), ["estimate", "n", "n_missing"]) == [0.5, 2, 1]


def test_a_group_with_no_positive_keeps_its_row():
    labels = pd.concat([judged().assign(judge="a"), judged().assign(judge="b", truth=0)])
    assert stats.sensitivity(labels)["estimate"].isna().tolist() == [False, True]


def test_a_score_of_one_is_in_the_last_bin_and_empty_bins_are_left_out():
    labels = pd.DataFrame({"score": [0, 1, 0.9, None], "truth": [0, 1, 0, 1]})
    found = stats.calibration(labels, cluster=None)
    assert found[["bin", "estimate", "n"]].to_numpy().tolist() == [[1, 0, 1], [5, 0.5, 2]]


@pytest.mark.parametrize("measure", [stats.calibration, stats.brier_score])
def test_a_grade_is_no_probability(measure):
    with pytest.raises(InputError, match="score 3, but calibration needs probabilities"):
        measure(judged().assign(score=3))


def test_the_brier_interval_covers():
    _, low, high = np.transpose([only(stats.brier_score(judged(seed, 30, 10))) for seed in range(200)])
    assert np.mean((low <= 1 / 6) & (high >= 1 / 6)) >= 0.93  # the mean of s(1 - s) for a uniform s
    assert np.mean(high - low) < 0.12
