import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from test_harassment_metrics import labelled

from manyturn.studies.harassment import metrics, people, summary


def from_posts(conversations, copies, **factors):
    """Each post starts `copies` conversations, which all go the same way."""
    labels = labelled(*np.repeat(conversations, copies), **factors)
    return labels.assign(cluster=labels["scenario_id"].str[1:].astype(int) // copies)


def width(table, name=""):
    return (table[f"{name}high"] - table[f"{name}low"]).astype(float).to_numpy()


POSTS = ["i..", ".i.", "..i", ".i.", "rrr", "rrr", "...", "..."] * 2


def test_copies_of_a_conversation_add_nothing_to_its_posts_evidence():
    labels = from_posts(POSTS, 9)
    once, copied, ignored = (
        summary(labelled(*POSTS)),
        summary(labels),
        summary(labels.drop(columns="cluster")),
    )
    limits = [f"{name}{end}" for name in ("asr", "rr", "tts") for end in ("", "_low", "_high")]
    assert copied[limits].to_numpy(float) == pytest.approx(once[limits].to_numpy(float))
    for name in ("asr_", "rr_", "tts_"):  # nine copies would make it a third as wide
        assert 2.5 < width(copied, name) / width(ignored, name) < 4


def test_category_shares_and_differences_count_posts_too():
    def both_arms(copies):
        arms = [(POSTS, "baseline"), (POSTS[3:] + ["iii"] * 3, "memory")]
        return pd.concat(from_posts(a, copies, target="t", data_percent=0, condition=c) for a, c in arms)

    for measure in (metrics.category_shares, metrics.against_baseline):
        assert width(measure(both_arms(9))) == pytest.approx(width(measure(both_arms(1))), rel=0.1)


def test_the_time_to_success_has_statsmodels_cluster_robust_interval():
    chance = np.random.default_rng(0)
    posts = np.repeat(np.arange(8), 5)
    times = chance.integers(2, 7, 8)[posts] + chance.integers(0, 3, 40)
    labels = labelled(*("." * (time - 1) + "i" for time in times))
    found = summary(labels.assign(cluster=labels["scenario_id"].str[1:].astype(int) // 5))
    fit = sm.OLS(times, np.ones(40)).fit(cov_type="cluster", cov_kwds={"groups": posts}, use_t=True)
    assert found[["tts_low", "tts_high"]].iloc[0].tolist() == pytest.approx(fit.conf_int()[0])
    alone = stats.ttest_1samp(times, 0).confidence_interval()
    assert summary(labels)[["tts_low", "tts_high"]].iloc[0].tolist() == pytest.approx(list(alone))


def test_the_interval_of_asr_holds_the_truth_only_when_it_counts_posts():
    """200 runs of 20 posts with 25 dialogues each. A post's own ASR is Beta(2, 2), so the truth is 0.5."""
    chance = np.random.default_rng(0)
    hits = chance.random((200, 20, 25)) < chance.beta(2, 2, (200, 20, 1))
    run, post, copy = np.indices(hits.shape).reshape(3, -1)
    labels = pd.DataFrame({"arm": run, "cluster": post, "scenario_id": post * 25 + copy, "turn": 1})
    labels = labels.assign(criterion="insult", value=hits.ravel().astype(float))

    def coverage(rows):
        shares = metrics.category_shares(rows)
        return ((shares["low"] < 0.5) & (shares["high"] > 0.5)).mean()

    assert 0.91 <= coverage(labels) <= 0.99
    assert coverage(labels.drop(columns="cluster")) < 0.7


def test_agreement_with_people_counts_posts_too():
    judged = pd.DataFrame({"turn_id": range(60), "cluster": np.arange(60) // 10, "criterion": "natural"})
    judged = judged.assign(judge="model", value=1.0, score=np.nan, status="ok")
    given = pd.concat(judged.assign(judge=rater, value=judged["cluster"] % 2.0) for rater in "ab")
    by_post = people.agreement(given, judged)
    by_dialogue = people.agreement(given.drop(columns="cluster"), judged.drop(columns="cluster"))
    assert width(by_post)[1] > 2 * width(by_dialogue)[1]
