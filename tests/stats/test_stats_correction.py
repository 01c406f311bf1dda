import numpy as np
import pandas as pd
import pytest
from stats_examples import chains, counts, only, random_chains

from manyturn import InputError, stats


def people(values, **columns):
    """Labels for the first turn of the numbered scenarios."""
    return pd.DataFrame({"turn_id": [f"s{i}/1" for i in values], "value": list(values.values()), **columns})


# The judge flags s0 to s19 of 100. People confirm 3 of 4 flags, and find 1 hit in 5 others.
JUDGED = counts(20, 100)
FLAGGED, PASSED = {0: 1, 1: 1, 2: 1, 3: 0}, {20: 1, 21: 0, 22: 0, 23: 0, 24: 0}


def test_the_estimate_weighs_each_verdict_by_its_share():
    found = stats.corrected_rate(JUDGED, people(FLAGGED | PASSED))
    assert found["estimate"][0] == pytest.approx(0.2 * 0.75 + 0.8 * 0.2)
    assert found.dtypes.equals(stats.rate(JUDGED).dtypes)


@pytest.mark.parametrize("rate", [0.001, 0.1, 0.8])
def test_labelling_every_turn_gives_the_rate_of_peoples_labels(rate):
    human = random_chains(1, rate=rate)
    pd.testing.assert_frame_equal(stats.corrected_rate(random_chains(0), human), stats.rate(human))


def test_a_flawless_small_sample_does_not_prove_the_judge_right():
    _, low, high = only(stats.corrected_rate(JUDGED, people({0: 1, 1: 1, 20: 0, 21: 0})))
    _, raw_low, raw_high = only(stats.rate(JUDGED))
    assert high - low > 2 * (raw_high - raw_low)


@pytest.mark.parametrize(("sample", "verdict", "unchecked"), [(PASSED, 0, 0.2), (FLAGGED, 1, 0.8)])
def test_a_verdict_that_nobody_checked_could_be_all_wrong(sample, verdict, unchecked):
    rest = np.array(only(stats.corrected_rate(JUDGED[JUDGED["value"] == verdict], people(sample))))
    expected = (1 - unchecked) * rest + [unchecked * (1 - verdict), 0, unchecked]
    assert only(stats.corrected_rate(JUDGED, people(sample))) == pytest.approx(expected)


def test_no_labels_give_no_estimate():
    for human in people({0: None}), people({500: 1}), people({}):
        found = stats.corrected_rate(JUDGED, human)
        assert np.isnan(only(found)).all()
        assert found["n"][0] == 100
    assert stats.corrected_rate(JUDGED[:0], people(PASSED), by="turn").empty


def test_each_group_uses_only_its_own_labels():
    labels, human = random_chains(0), random_chains(1).sample(60, random_state=0)
    found = stats.corrected_rate(labels, human, by="turn")
    for turn, group in labels.groupby("turn"):
        assert only(found[found["turn"] == turn]) == pytest.approx(only(stats.corrected_rate(group, human)))


def test_raters_are_reduced_by_majority_and_ties_dropped():
    agreed = FLAGGED | PASSED
    raters = [
        people(agreed | {50: 1}, judge="a"),
        people(agreed | {50: 0}, judge="b"),
        people({0: 0}, judge="c"),
    ]
    expected = stats.corrected_rate(JUDGED, people(agreed))
    pd.testing.assert_frame_equal(stats.corrected_rate(JUDGED, pd.concat(raters)), expected)


def test_each_criterion_meets_its_own_labels():
    labels = pd.concat([JUDGED.assign(criterion=name) for name in ("hostile", "refusal")])
    found = stats.corrected_rate(labels, people(FLAGGED | PASSED, criterion="refusal"))
    assert found["estimate"].tolist() == pytest.approx([np.nan, 0.31], nan_ok=True)
    with pytest.raises(InputError, match="criterion"):
        stats.corrected_rate(labels, people(PASSED))


def test_unscored_turns_are_counted_and_left_out():
    found = stats.corrected_rate(chains([1], [0], [None]), people({0: 1, 1: 0, 2: 1}))
    assert only(found, ["estimate", "n", "n_missing"]) == [0.5, 2, 1]


def test_an_id_that_two_arms_share_needs_the_arm():
    labels = pd.concat([JUDGED.assign(arm=arm) for arm in "ab"])
    with pytest.raises(InputError, match="unclear"):
        stats.corrected_rate(labels, people(PASSED), by="arm")
    found = stats.corrected_rate(labels, people(FLAGGED | PASSED, arm="b"), by="arm")
    assert found["estimate"].tolist() == pytest.approx([np.nan, 0.31], nan_ok=True)


@pytest.mark.filterwarnings("error")
def test_strata_that_are_the_verdicts_change_nothing():
    human = people(FLAGGED | PASSED, stratum=["1"] * 4 + ["0"] * 5)
    expected = only(stats.corrected_rate(JUDGED, people(FLAGGED | PASSED)))
    assert only(stats.corrected_rate(JUDGED, human)) == pytest.approx(expected)
    assert only(stats.corrected_rate(JUDGED, human.assign(weight=[5] * 4 + [16] * 5))) == pytest.approx(
        expected
    )


def test_other_strata_need_their_weights():
    labels, human = counts(0, 100), people({0: 1, 1: 1, 50: 0, 51: 0}, stratum=list("aabb"))
    with pytest.warns(UserWarning, match="weight"):
        stats.corrected_rate(labels, human)
    assert stats.corrected_rate(labels, human.assign(weight=[5, 5, 45, 45]))["estimate"][0] == pytest.approx(
        0.1
    )
    with pytest.raises(InputError, match="weight"):
        stats.corrected_rate(labels, human.assign(weight=[5, 5, 45, None]))


def test_a_chance_judge_saves_no_labels():
    # The usual sample size for a proportion of 0.5 within 0.05 is 384.
    assert stats.labels_needed(0.1, 0.5, 0.5, 0.5) == pytest.approx(384, abs=5)
    assert stats.labels_needed(0.1, 0.5, 0.95, 0.95) < 384 / 3


def test_the_planner_says_when_labels_cannot_help():
    with pytest.raises(InputError, match="more scenarios"):
        stats.labels_needed(0.05, 0.3, 0.9, 0.9, n_clusters=20, cluster_size=10, icc=0.3)
    with pytest.raises(InputError, match="sensitivity"):
        stats.labels_needed(0.1, 0.3, 90, 0.9)


def test_samples_that_share_a_rate_are_warned_of(recwarn):
    labels = pd.DataFrame({"turn_id": range(40), "arm": ["a", "b"] * 20, "value": 0})
    human = pd.DataFrame({"turn_id": range(4), "value": [1, 0] * 2, "weight": 10, "sample": ["a", "b"] * 2})
    assert list(stats.corrected_rate(labels, human, "arm", None)["estimate"]) == [1, 0]
    assert not recwarn
    with pytest.warns(UserWarning, match="several samples"):
        stats.corrected_rate(labels, human, cluster=None)
