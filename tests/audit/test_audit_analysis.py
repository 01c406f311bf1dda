"""The audit's agreement figures and its test of the correction."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from manyturn import stats
from manyturn.studies.audit import analysis, hiding
from manyturn.studies.audit.analysis import PAIR


def verdicts(n=400, judge="eager", false_alarms=0.3):
    """A judge that finds every true case, and flags some of the others too."""
    random = np.random.default_rng(0)
    truth = random.random(n) < 0.3
    value = truth | (random.random(n) < false_alarms)
    rows = pd.DataFrame({"value": value, "truth": truth}).astype(float)
    ids = rows.index.astype("str")
    return rows.assign(judge=judge, set="toy", question="hostile", turn_id=ids, cluster=rows.index // 2)


def test_counts_of_votes_give_the_alpha_of_the_ratings_themselves():
    random = np.random.default_rng(1)
    key = verdicts(60)
    ratings = np.abs(key["truth"].to_numpy() - (random.random((4, 60)) < 0.15))
    ratings[random.random(ratings.shape) < 0.3] = np.nan
    key = key.assign(n_raters=(~np.isnan(ratings)).sum(0), n_present=np.nansum(ratings, 0))
    expected = krippendorff.alpha(ratings, level_of_measurement="nominal")
    assert analysis.among_raters(key)["estimate"].item() == pytest.approx(expected)


def test_each_judge_gets_its_own_kappa():
    judges = [verdicts(judge="a", false_alarms=0.1), verdicts(judge="b", false_alarms=0.5)]
    expected = [cohen_kappa_score(rows["value"], rows["truth"]) for rows in judges]
    assert analysis.kappa(pd.concat(judges))["estimate"].tolist() == pytest.approx(expected)


def test_grades_and_bare_verdicts_are_not_read_as_probabilities():
    scores = {"graded": [0, 1, 3], "bare": [None] * 3, "detector": [0.1, None, 1]}
    rows = pd.concat(verdicts(3, judge).assign(score=pd.array(s, "Float64")) for judge, s in scores.items())
    assert analysis.probabilities(rows.reset_index())["judge"].tolist() == ["detector"] * 3


def test_the_intervals_under_test_are_the_ones_that_studies_report():
    rows = verdicts()
    labelled = (rows.index % 7 == 0) | (rows.index % 11 == 0)
    human = rows[labelled].assign(value=rows["truth"])
    expected = [
        stats.rate(rows, cluster="cluster"),
        stats.corrected_rate(rows, human, cluster="cluster"),
        stats.rate(human, cluster="cluster"),
    ]
    found = hiding.intervals(
        hiding.Items(*(rows[c].to_numpy() for c in ("value", "truth", "cluster"))), labelled
    )
    assert np.array(found) == pytest.approx(pd.concat(expected)[["estimate", "low", "high"]].to_numpy())


def test_clusters_are_redrawn_whole():
    clusters = np.array([2, 0, 1, 2, 1, 2, 3])
    items = hiding.Items(np.arange(7.0), clusters.astype(float), clusters)
    drawn = hiding.redrawn(items, np.random.default_rng(3))
    members = [tuple(drawn.verdicts[drawn.clusters == cluster]) for cluster in range(4)]
    assert set(members) < {(1,), (2, 4), (0, 3, 5), (6,)}
    assert (drawn.truth == clusters[drawn.verdicts.astype(int)]).all()


@pytest.mark.parametrize("redraw", [True, False])
def test_the_correction_covers_where_a_biased_judge_does_not(redraw):
    rows = verdicts()
    trials = hiding.hide_labels(rows, PAIR, 100, 200, redraw=redraw)
    assert set(trials["true_rate"]) == {rows["truth"].mean()}
    methods = trials.assign(
        covered=trials["true_rate"].between(trials["low"], trials["high"]),
        width=trials["high"] - trials["low"],
    ).groupby("method")
    coverage, width = methods["covered"].mean(), methods["width"].mean()
    assert coverage["uncorrected"] < 0.05
    assert coverage["corrected"] >= 0.92
    assert width["corrected"] < width["human-only"]
    assert (methods["estimate"].nunique()["uncorrected"] > 1) == redraw


def test_other_judges_and_small_sets_do_not_move_a_judges_trials():
    everyone = pd.concat([verdicts(judge="another"), verdicts(), verdicts(150, judge="few items")])
    together = hiding.hide_labels(everyone, PAIR, 100, 5, redraw=True)
    assert set(together["judge"]) == {"another", "eager"}
    alone = hiding.hide_labels(verdicts(), PAIR, 100, 5, redraw=True)
    pd.testing.assert_frame_equal(together.query("judge == 'eager'").reset_index(drop=True), alone)


def test_coverage_counts_the_intervals_that_hold_the_true_rate():
    trials = pd.DataFrame({"estimate": [0.2, 0.3, 0.3, 0.6], "low": [0.1, 0.2, 0.2, 0.4], "high": 0.7})
    trials = trials.assign(judge="eager", set="toy", question="hostile", method="corrected", true_rate=0.3)
    found = analysis.coverage(trials).loc[0, ["coverage", "mean_estimate", "width", "squared_error"]]
    assert list(found) == pytest.approx([0.75, 0.35, 0.475, 0.025])


def test_the_findings_stay_few_and_say_nothing_of_a_correction_that_was_not_tested():
    accuracy = pd.DataFrame({"judge": list("abcdefgh"), "sensitivity": 0.5, "specificity": 0.9})
    accuracy = accuracy.assign(set="toy", question="hostile")
    covered = pd.DataFrame(
        {"method": ["uncorrected", "uncorrected", "corrected"], "coverage": [0, 0.6, 0.94]}
    )
    correction, *rest = analysis.findings(accuracy, covered, 100)
    assert "0% to 60% of samples" in correction and correction.endswith("it did in 94%.")
    assert len(rest) == 6 and rest[-1].endswith("3 more.")
    assert analysis.findings(accuracy, covered[:0], 100) == rest
