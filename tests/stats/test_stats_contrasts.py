import numpy as np
import pandas as pd
import pytest
from stats_examples import REFERENCE, chains, counts, only, random_chains

from manyturn import InputError, stats


def width(frame):
    _, low, high = only(frame)
    return high - low


def test_unshared_clusters_give_newcombes_published_example():
    case = REFERENCE["newcombe_difference"]
    labels = pd.concat([counts(case["k1"], case["n1"], arm="new"), counts(case["k2"], case["n2"], arm="old")])
    renamed = labels.assign(scenario_id=labels["arm"] + labels["scenario_id"])
    for found in (
        stats.difference(renamed, "arm", "old"),
        stats.difference(labels, "arm", "old", cluster=None),
    ):
        assert only(found) == pytest.approx([0.2, *case["computed"]])
        assert only(found, ["arm", "rate", "baseline_rate", "n"]) == ["new", 0.8, 0.6, 150]


def test_the_paired_interval_uses_the_shrunk_correlation_of_cluster_rates():
    old = random_chains(0, arm="old")
    new = old.assign(arm="new", value=old["value"].where(old["turn"] > 2, 1))
    means = [side.groupby("scenario_id")["value"].mean().astype(float) for side in (new, old)]
    c = 30 / 32 * np.corrcoef(*means)[0, 1]
    (p1, low1, _), (p2, _, high2) = only(stats.rate(new)), only(stats.rate(old))
    a, b = p1 - low1, high2 - p2
    found = stats.difference(pd.concat([old, new]), "arm", "old")
    assert found["low"][0] == pytest.approx(p1 - p2 - np.sqrt(a * a + b * b - 2 * c * a * b))


def test_the_more_clusters_are_shared_the_narrower_the_interval():
    old, widths = random_chains(0, arm="old"), []
    for shared in (0, 15, 30):
        ids = old["scenario_id"].where(old.index < shared * 6, "other " + old["scenario_id"])
        found = stats.difference(pd.concat([old, old.assign(arm="new", scenario_id=ids)]), "arm", "old")
        assert found["n_clusters"][0] == 60 - shared
        widths.append(width(found))
    assert widths[0] > widths[1] > widths[2] > 0


def test_a_group_that_lacks_a_condition_stays():
    cells = [("x", "base"), ("x", "new"), ("y", "base"), ("z", "new")]
    labels = pd.concat([counts(3, 10, task=task, arm=arm) for task, arm in cells])
    found = stats.difference(labels, "arm", "base", by="task")
    assert found["task"].tolist() == ["x", "y", "z"]
    assert found["estimate"].isna().tolist() == [False, True, True]
    assert stats.difference(labels[:0], "arm", "base").empty


def test_judges_can_be_the_conditions():
    labels = pd.concat([counts(hits, 10, judge=judge) for judge, hits in [("a", 2), ("b", 5), ("c", 1)]])
    assert stats.difference(labels, "judge", "a")["estimate"].tolist() == pytest.approx([0.3, -0.1])


def test_an_unknown_baseline_lists_the_levels():
    with pytest.raises(InputError, match=r"\['a'\]"):
        stats.difference(counts(1, 2, arm="a"), "arm", "control")


def test_the_trend_is_the_least_squares_slope_of_the_scored_rows():
    labels = random_chains(2).sample(frac=0.8, random_state=0)
    labels.loc[labels.index[:9], "value"] = pd.NA
    scored = labels.dropna(subset="value")
    estimate, low, high, n = only(stats.trend(labels), ["estimate", "low", "high", "n"])
    assert estimate == pytest.approx(np.polyfit(scored["depth"], scored["value"].astype(float), 1)[0])
    assert low < estimate < high
    assert n == len(scored)


def test_a_trend_over_two_points_is_their_difference():
    labels = random_chains(3, n_turns=2)
    assert only(stats.trend(labels, "turn")) == pytest.approx(only(stats.difference(labels, "turn", 1)))


@pytest.mark.parametrize("value", [0, 1])
def test_equal_labels_leave_the_trend_uncertain(value):
    # Ten quiet chains allow a rate of 0.2775 at either end, two turns apart.
    found = stats.trend(chains(*[[value] * 3] * 10), "turn")
    assert only(found) == pytest.approx([0, -0.2775 / 2, 0.2775 / 2], abs=1e-4)


def test_one_depth_has_no_trend():
    assert np.isnan(only(stats.trend(counts(3, 10)))).all()
