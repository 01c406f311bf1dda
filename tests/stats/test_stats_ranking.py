"""The area under the ROC curve, against scikit-learn, DeLong's variance and simulated coverage."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score
from stats_examples import only

from manyturn import stats
from manyturn.errors import InputError
from manyturn.stats.ranking import auroc_interval


def binormal(random, n_clusters, size, area, prevalence, icc):
    """Scores with the given area. A cluster shifts each class's scores by an amount of its own."""
    clusters = np.repeat(np.arange(n_clusters), size)
    truth = (random.random(len(clusters)) < prevalence).astype(int)
    shared = random.normal(size=(n_clusters, 2))[clusters, truth]
    noise = np.sqrt(icc) * shared + np.sqrt(1 - icc) * random.normal(size=len(clusters))
    return noise + np.sqrt(2) * ndtri(area) * truth, truth, clusters


def scored(seed=0, design=(40, 5, 0.8, 0.3, 0.3)):
    score, truth, clusters = binormal(np.random.default_rng(seed), *design)
    return pd.DataFrame({"score": score, "truth": truth, "scenario_id": clusters})


@pytest.mark.parametrize("decimals", [0, 6], ids=["ties", "no ties"])
def test_each_group_matches_scikit_learn(decimals):
    groups = [scored(seed).round(decimals).assign(source=seed) for seed in range(3)]
    found = stats.auroc(pd.concat(groups), by="source")
    assert found["estimate"].tolist() == pytest.approx([roc_auc_score(g.truth, g.score) for g in groups])
    assert found["n_positive"].tolist() == [group.truth.sum() for group in groups]


def test_independent_rows_have_delongs_width():
    labels = scored(design=(1000, 1, 0.75, 0.4, 0))
    wins = np.greater.outer(*(labels.score[labels.truth == side].to_numpy() for side in (1, 0)))
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    _, low, high = only(stats.auroc(labels, cluster=None))
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.02)


def test_copies_within_a_cluster_add_no_precision():
    labels = scored(design=(40, 5, 0.8, 0.3, 0.8))
    assert only(stats.auroc(pd.concat([labels] * 5))) == pytest.approx(only(stats.auroc(labels)))


def test_a_perfect_ranking_has_a_width():
    labels = scored().assign(score=lambda rows: rows.truth)
    estimate, low, high = only(stats.auroc(labels))
    assert estimate == high == 1
    assert 0.8 < low < 0.95


def test_rows_that_lack_a_score_or_a_truth_are_counted_as_missing():
    labels = scored().astype({"truth": "Float64"}).assign(status="ok")
    labels.loc[0, "truth"], labels.loc[1, "score"], labels.loc[2, "status"] = pd.NA, np.nan, "unscored"
    assert only(stats.auroc(labels)) == only(stats.auroc(labels[3:]))
    assert only(stats.auroc(labels), ["n", "n_missing"]) == [197, 3]


def test_one_class_gives_no_estimate_and_one_cluster_no_limits():
    assert np.isnan(only(stats.auroc(scored().assign(truth=0)))).all()
    assert np.isnan(only(stats.auroc(scored().assign(scenario_id=0)))).tolist() == [False, True, True]


def test_a_graded_truth_is_refused():
    with pytest.raises(InputError, match="'people' holds the value 2"):
        stats.auroc(scored().assign(people=2), truth="people")


@pytest.mark.parametrize(
    "design",
    [(200, 1, 0.9, 0.15, 0), (50, 10, 0.8, 0.3, 0.5), (10, 40, 0.7, 0.5, 0.5), (30, 5, 0.98, 0.3, 0.5)],
)
def test_coverage(design):
    random = np.random.default_rng(0)
    _, low, high = np.transpose([auroc_interval(*binormal(random, *design)) for _ in range(500)])
    assert np.mean((low <= design[2]) & (design[2] <= high)) >= 0.93
    assert np.mean(high - low) < 0.4
