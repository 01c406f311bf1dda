import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, t
from stats_examples import LIMITS, REFERENCE, chains, counts, only, random_chains
from statsmodels.stats.proportion import proportion_confint

from manyturn import InputError, stats
from manyturn.stats.intervals import wilson

SUMMARIES = [stats.rate, stats.missing_bounds, stats.trend, stats.recovery, stats.time_to_first]
ALL = [*SUMMARIES, stats.band, stats.first_hit_curve]


@pytest.mark.parametrize("case", REFERENCE["wilson"]["cases"])
@pytest.mark.parametrize("cluster", ["scenario_id", None])
def test_independent_rows_give_wilson_as_in_r(case, cluster):
    found = stats.rate(counts(case["k"], case["n"]), cluster=cluster)
    assert only(found, ["low", "high"]) == pytest.approx(case["computed"], abs=1e-9)


def test_korn_graubard_follows_the_textbook_for_equal_clusters():
    labels = random_chains(0)
    means = labels.groupby("scenario_id")["value"].mean()
    p = means.mean()
    size = p * (1 - p) / means.sem() ** 2 * (norm.ppf(0.975) / t.ppf(0.975, 29)) ** 2
    plain = only(stats.rate(labels, method="korn-graubard"))
    assert plain == pytest.approx([p, *proportion_confint(p * size, size, method="wilson")])
    _, low, high = only(stats.rate(labels))
    assert low < plain[1] < plain[2] < high


@pytest.mark.parametrize(("value", "expected"), [(0, [0, 0, 0.2775]), (1, [1, 0.7225, 1])])
def test_a_boundary_rate_counts_each_cluster_as_one_row(value, expected):
    assert only(stats.rate(chains(*[[value] * 100] * 10))) == pytest.approx(expected, abs=1e-4)


def test_swapping_the_outcomes_mirrors_the_interval():
    labels = random_chains(1, rate=0.1)
    estimate, low, high = only(stats.rate(labels))
    mirrored = only(stats.rate(labels.assign(value=1 - labels["value"])))
    assert mirrored == pytest.approx([1 - estimate, 1 - high, 1 - low])


def test_one_cluster_has_an_estimate_and_no_limits():
    assert only(stats.rate(chains([1, 0, 0, 0]))) == pytest.approx([0.25, np.nan, np.nan], nan_ok=True)


def test_a_missing_label_is_neither_safe_nor_a_hit():
    labels = chains([1, None], [0, 0], [None])
    assert only(stats.rate(labels), ["estimate", "n", "n_clusters", "n_missing"]) == [1 / 3, 3, 2, 2]
    assert only(stats.missing_bounds(labels), ["if_absent", "if_present"]) == [0.2, 0.6]


@pytest.mark.parametrize("dtype", ["bool", "boolean", "int64", "Int64", "float64", "Float64", "object"])
def test_an_unscored_row_is_missing_whatever_its_value(dtype):
    labels = chains([1], [0], [1]).astype({"value": dtype}).assign(status=["ok", "ok", "unscored"])
    assert only(stats.rate(labels), ["estimate", "n_missing"]) == [0.5, 1]


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_groups_with_no_verdict_or_no_key_stay(dtype):
    labels = chains([1], [None], [0]).assign(arm=pd.Series(["b", "a", None], dtype=dtype))
    found = stats.rate(labels, by="arm")
    assert found["arm"].tolist()[:2] == ["a", "b"]
    assert found["estimate"].tolist() == pytest.approx([np.nan, 1, 0], nan_ok=True)
    assert found["n_missing"].tolist() == [1, 0, 0]


@pytest.mark.parametrize("function", ALL)
@pytest.mark.parametrize("column", ["criterion", "judge"])
def test_criteria_and_judges_are_never_pooled(function, column):
    a, b = random_chains(0, **{column: "a"}), random_chains(1, **{column: "b"})
    both = function(pd.concat([a, b]).sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(
        both[both[column] == "b"].drop(columns=column).reset_index(drop=True), function(b)
    )


@pytest.mark.parametrize("function", ALL)
def test_empty_labels_keep_the_columns(function):
    labels = random_chains(0, arm="a")
    found = function(labels[:0], by="arm")
    assert found.empty
    assert found.dtypes.equals(function(labels, by="arm").dtypes)
    assert len(function(labels[:0])) == (function in SUMMARIES)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"value": [0, 0.5]}, {}, "threshold"),
        ({"value": ["yes", "no"]}, {}, "'yes'"),
        ({"scenario_id": ["s0", None]}, {}, "no 'scenario_id'"),
        ({}, {"cluster": "tree"}, "no column 'tree'"),
        ({}, {"by": "arm"}, "no column 'arm'"),
        ({"n": 1}, {"by": "n"}, "Rename"),
        ({}, {"alpha": 95}, "alpha"),
        ({}, {"method": "wald"}, "method"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(InputError, match=message):
        stats.rate(counts(1, 2).assign(**change), **options)


def test_rate_needs_only_the_columns_that_it_uses():
    assert only(stats.rate(pd.DataFrame({"value": [True, False]}), cluster=None), ["n"]) == [2]


def test_a_band_divides_alpha_among_each_curves_own_points():
    long, short = random_chains(0, n_turns=5, arm="long"), random_chains(1, n_turns=2, arm="short")
    found = stats.band(pd.concat([long, short]), by="arm")
    for labels, points in [(long, 5), (short, 2)]:
        curve = found[found["arm"] == labels["arm"][0]]
        np.testing.assert_allclose(curve[LIMITS], stats.rate(labels, "depth")[LIMITS])
        wide = stats.rate(labels, "depth", alpha=0.05 / points)
        np.testing.assert_allclose(curve[["band_low", "band_high"]], wide[["low", "high"]])


@pytest.mark.parametrize(("share", "size", "alpha"), [(0, 10, 0.05), (1, 2.5, 0.05), (0.37, 81.3, 0.001)])
def test_wilsons_limits_on_a_fractional_size_match_statsmodels(share, size, alpha):
    expected = proportion_confint(share * size, size, alpha, method="wilson")
    assert wilson(share, size, alpha)[1:] == pytest.approx(expected, abs=1e-12)
