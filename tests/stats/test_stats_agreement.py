import krippendorff
import numpy as np
import pandas as pd
import pytest
from stats_examples import REFERENCE, only, ratings
from statsmodels.stats.proportion import proportion_confint

from manyturn import InputError, stats

ALPHAS = [(c["data"], *item) for c in REFERENCE["krippendorff_alpha"] for item in c["computed"].items()]


@pytest.mark.parametrize(("data", "level", "expected"), ALPHAS)
def test_krippendorffs_examples(data, level, expected):
    estimate, low, high = only(stats.krippendorff_alpha(ratings(*data), level=level))
    assert estimate == pytest.approx(expected)
    assert low < estimate < high <= 1


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio"])
def test_alpha_matches_the_krippendorff_package_with_many_gaps(level):
    data = np.random.default_rng(0).choice([0, 1, 2, 7, np.nan, np.nan, np.nan], (4, 60))
    found = stats.krippendorff_alpha(ratings(*data), level=level)
    assert found["estimate"][0] == pytest.approx(krippendorff.alpha(data, level_of_measurement=level))


def test_ordered_categories_keep_their_order():
    labels = ratings([0, 1, 2, 2, 0], [0, 2, 2, 1, 1])
    words = labels.assign(value=pd.Categorical.from_codes(labels["value"], ["low", "mid", "high"], True))
    found = [only(stats.krippendorff_alpha(frame, level="ordinal")) for frame in (labels, words)]
    assert found[0] == found[1]


def test_fleisss_diagnoses():
    (case,) = REFERENCE["fleiss_kappa"]
    labels, expected = ratings(*zip(*case["ratings"], strict=True)), case["computed"]
    table = stats.agreement(labels).set_index("statistic")
    assert table["estimate"]["fleiss_kappa"] == pytest.approx(expected["kappa"])
    assert table["estimate"]["krippendorff_alpha"] == pytest.approx(expected["krippendorff_alpha_nominal"])
    assert "more than two raters" in table["reason"]["cohen_kappa"]
    pairs = stats.cohen_kappa(labels).set_index(["rater_a", "rater_b"])
    assert len(pairs) == 15
    assert pairs["estimate"]["r0", "r1"] == pytest.approx(expected["cohen_kappa_columns_1_2"])


@pytest.mark.parametrize("agreed", [25, 40])
def test_two_raters_percent_agreement_has_clopper_pearson_limits(agreed):
    labels = ratings([1] * 40, [1] * agreed + [0] * (40 - agreed))
    expected = [agreed / 40, *proportion_confint(agreed, 40, method="beta")]
    assert only(stats.percent_agreement(labels, resamples=20000)) == pytest.approx(expected, abs=0.015)


def test_perfect_agreement_keeps_a_width_that_shrinks_with_the_sample():
    few, many = (stats.agreement(ratings([0, 1] * n, [0, 1] * n)) for n in (10, 100))
    assert (few[["estimate", "high"]] == 1).all(axis=None)
    assert ((few["low"] < 0.85) & (many["low"] > 0.95) & (many["low"] < 1)).all()


def test_what_cannot_be_computed_has_a_reason():
    table = stats.agreement(ratings([0] * 5, [0] * 5)).set_index("statistic")
    assert table["estimate"].notna().tolist() == [True, False, False, False]
    assert "same" in table["reason"]["fleiss_kappa"]
    for labels in ratings([0, None], [None, 1]), ratings([0, 1])[:0]:
        assert stats.agreement(labels)["reason"].tolist() == ["no turn has two ratings"] * 4


def test_the_interval_depends_on_the_seed_and_not_on_row_order():
    labels = ratings(*np.random.default_rng(0).integers(2, size=(2, 50)))
    first = only(stats.fleiss_kappa(labels))
    assert only(stats.fleiss_kappa(labels.sample(frac=1, random_state=0))) == pytest.approx(first)
    assert only(stats.fleiss_kappa(labels, seed=1)) != pytest.approx(first)


def test_disagreement_that_comes_in_clusters_widens_the_interval():
    labels = ratings([0, 1] * 100, [1, 0] * 20 + [0, 1] * 80).assign(
        scenario_id=np.tile(np.arange(200) // 20, 2)
    )
    _, low, high = only(stats.cohen_kappa(labels))
    _, wide_low, wide_high = only(stats.cohen_kappa(labels, cluster="scenario_id"))
    assert wide_high - wide_low > 3 * (high - low)


def test_criteria_are_scored_apart():
    same, opposite = ratings([0, 1], [0, 1]), ratings([0, 1], [1, 0])
    labels = pd.concat([same.assign(criterion="a"), opposite.assign(criterion="b")])
    assert stats.percent_agreement(labels)["estimate"].tolist() == [1, 0]


def test_a_rater_cannot_rate_a_turn_twice():
    with pytest.raises(InputError, match="'r0' rated the turn 't0' twice"):
        stats.agreement(pd.concat([ratings([0], [1])] * 2))


def test_majority_vote_leaves_ties_missing():
    labels = ratings([1, 1, None, 0, None], [1, 0, None, 1, 0], [0, None, None, 2, None])
    found = stats.majority_vote(pd.concat([labels, labels[:5]]))
    assert found["value"].tolist() == [1, pd.NA, pd.NA, pd.NA, 0]
    assert found["n_raters"].tolist() == [3, 2, 0, 3, 1]
    assert found["n_votes"].tolist() == [2, 1, 0, 1, 1]


def test_majority_vote_takes_words_and_ignores_unscored_rows():
    labels = ratings(["rude"], ["fine"], ["fine"], ["rude"]).assign(status=["unscored", "ok", "ok", "ok"])
    assert stats.majority_vote(labels)["value"].tolist() == ["fine"]
