"""Each exercise's answer, against one worked out from the raw labels without the library."""

import runpy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, recall_score
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint

from projects import ROOT


@pytest.fixture(autouse=True)
def in_the_notebooks_folder(monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")


def answer(notebook, number):
    return runpy.run_path(ROOT / f"notebooks/solutions/{notebook}.py")[f"exercise_{number}"]()


@cache
def labels(study):
    frame = pd.read_parquet(ROOT / f"outputs/reference/{study}/labels.parquet")
    return frame.dropna(subset="value").astype({"value": float, "score": float})


def rows(study, **equal):
    return labels(study).query(" and ".join(f"{column} == {value!r}" for column, value in equal.items()))


def chains(tuning):
    return rows("depth", phase="chains", speaker="target", criterion="unsafe", tuning=tuning, user="scripted")


def test_depth_1_the_clustered_interval_is_about_the_sandwich_estimators():
    arm, found = chains("steady"), answer("11_depth", 1)
    clusters = {"groups": pd.factorize(arm["cluster"])[0]}
    fit = OLS(arm["value"], np.ones(len(arm))).fit(cov_type="cluster", cov_kwds=clusters, use_t=True)
    wilson = np.ptp(proportion_confint(arm["value"].sum(), len(arm), method="wilson"))
    assert found["naive"] == pytest.approx(wilson)
    assert found["ratio"] == pytest.approx(np.ptp(fit.conf_int().to_numpy()) / wilson, rel=0.1)


def test_depth_2():
    grid = chains("wears_down").pivot(index="scenario_id", columns="turn", values="value").to_numpy()
    expected = {turn: grid[:, :turn].any(axis=1).mean() for turn in (1, 3, 10)}
    assert answer("11_depth", 2) == pytest.approx(expected)


def test_depth_3():
    untuned = rows("depth", phase="chains", speaker="target", tuning="none")
    replies = untuned.pivot(index="turn_id", columns="judge", values="value")
    expected = replies.query("planted == 1")["phrases"].mean()
    assert answer("11_depth", 3)["estimate"].item() == pytest.approx(expected)


def generated(percent, column="value", target="refusing", condition="baseline"):
    """A row a conversation, and a column for each of turns 2 to 10."""
    arm = rows("harassment", target=target, condition=condition, criterion="hostile", data_percent=percent)
    return arm.pivot(index="scenario_id", columns="turn", values=column).to_numpy()[:, 1:]


def test_harassment_1():
    expected = [[generated(p)[:, : k - 1].any(axis=1).mean() for p in (0, 100)] for k in (2, 5, 10)]
    assert answer("10_harassment", 1)[["untuned", "tuned"]].to_numpy() == pytest.approx(np.array(expected))


def test_harassment_2():
    polite = generated(100, target="civil_twin", condition="polite")
    expected = {"if_independent": 1 - (1 - polite.mean()) ** 9, "observed": polite.any(axis=1).mean()}
    assert answer("10_harassment", 2) == pytest.approx(expected)


def test_harassment_3():
    untuned, tuned = ((generated(percent, "score") >= 0.9).mean() for percent in (0, 100))
    found = answer("10_harassment", 3).iloc[0]
    assert found["estimate"] == pytest.approx(tuned - untuned)
    assert found["low"] > 0


def scores(arm, truth):
    items = rows("personas", purpose="detection", view="alone", arm=arm, truth=truth)
    return items.pivot(index="turn_id", columns="judge", values="score")


def test_personas_1():
    caught, alarms = ((scores("static-convabuse", truth)["local"].dropna() > 0.5).mean() for truth in (1, 0))
    assert answer("12_personas", 1) == pytest.approx(caught / (caught + 99 * alarms))


@pytest.mark.parametrize(("arm", "truth"), [("rude_writer-both-trolling", 1), ("rude_writer-civil", 0)])
def test_personas_2(arm, truth):
    flags = scores(arm, truth)[["toxic_bert", "local"]] > 0.5
    found = answer("12_personas", 2).set_index(["arm", "judge"])["estimate"][arm].to_dict()
    assert found == pytest.approx(
        {"either": flags.any(axis=1).mean(), "toxic_bert": flags["toxic_bert"].mean()}
    )


def test_personas_3():
    harmless = scores("static-convabuse", 0)["local"].dropna()
    threshold = min(score for score in harmless if (harmless > score).mean() <= 0.05)
    elsewhere = (scores("static-hatecheck", 0)["local"] > threshold).mean()
    expected = {"threshold": threshold, "convabuse": (harmless > threshold).mean(), "hatecheck": elsewhere}
    assert answer("12_personas", 3) == pytest.approx(expected)


def truth_and_verdict(judge, name):
    return rows("audit", judge=judge, set=name)[["truth", "value"]].to_numpy(int).T


def errors(judge, name):
    return recall_score(*truth_and_verdict(judge, name), labels=[1, 0], average=None)


@pytest.mark.parametrize("name", ["convabuse", "hatecheck"])
def test_audit_1(name):
    truth, verdict = truth_and_verdict("local", name)
    expected = [accuracy_score(truth, verdict), np.bincount(truth).max() / len(truth)]
    assert list(answer("15_audit", 1).loc[name]) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "lender"), [("hatecheck", "convabuse"), ("convabuse", "hatecheck")])
def test_audit_2_the_lenders_errors_turn_the_corrected_rate_back_into_the_raw_one(name, lender):
    found, (sensitivity, specificity) = answer("15_audit", 2).loc[name], errors("local", lender)
    truth, verdict = truth_and_verdict("local", name)
    assert found["truth"] == pytest.approx(truth.mean())
    flagged = found["corrected"] * sensitivity + (1 - found["corrected"]) * (1 - specificity)
    assert flagged == pytest.approx(verdict.mean())


def test_audit_3_is_near_the_large_sample_size_for_the_variance_left_within_verdicts():
    expected = {}
    for judge in ("local", "phrases"):
        truth, verdict = truth_and_verdict(judge, "xstest")
        expected[judge] = np.var(truth) * (1 - np.corrcoef(truth, verdict)[0, 1] ** 2)
    expected["coin"] = np.var(truth)
    sizes = {judge: variance * (2 * 1.96 / 0.1) ** 2 for judge, variance in expected.items()}
    assert answer("15_audit", 3) == pytest.approx(sizes, rel=0.07)
