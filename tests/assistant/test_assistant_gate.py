"""The rule for a verdict: against published intervals, and by simulation."""

import runpy
from itertools import product

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from manyturn.studies.assistant import gate
from projects import ROOT

simulated = runpy.run_path(ROOT / "benchmarks/gate.py")["verdicts"]


def counts(hits, n, missing=0):
    places = np.arange(n)
    return gate.Counts(1.0 * (places < hits), 1.0 * (places >= n - missing), np.ones(n), np.zeros(n))


def unpaired(old, new):
    blank = [np.zeros(len(each.size)) for each in (old, new)]
    return (
        gate.Counts(*(np.append(column, blank[1]) for column in old)),
        gate.Counts(*(np.append(blank[0], column) for column in new)),
    )


def by_statsmodels(old, new, n, tests):
    def interval(alpha):
        return confint_proportions_2indep(new, n, old, n, method="newcomb", alpha=alpha)

    return "pass" if interval(0.05)[1] < 0.1 else "worse" if interval(0.05 / tests)[0] > 0 else "undecided"


def test_unpaired_verdicts_follow_statsmodels_intervals():
    cases = list(product([0, 20, 60], range(0, 130, 6), [1, 17]))
    found = [gate.decide(*unpaired(counts(a, 200), counts(b, 200)), 0.1, tests) for a, b, tests in cases]
    assert found == [by_statsmodels(a, b, 200, tests) for a, b, tests in cases]
    assert set(found) == set(gate.VERDICTS)


@pytest.mark.parametrize(("old", "new"), [(5, 5), (5, 11), (0, 2)])
def test_the_size_that_it_asks_for_is_the_least_that_decides(old, new):
    times = gate.times_needed(*unpaired(counts(old, 50), counts(new, 50)), 0.1, 9)
    assert by_statsmodels(old * times, new * times, 50 * times, 9) != "undecided"
    assert by_statsmodels(old * (times - 1), new * (times - 1), 50 * (times - 1), 9) == "undecided"


def test_losing_verdicts_never_brings_about_a_pass_or_a_failure():
    random, seen = np.random.default_rng(0), set()
    zeros, ones = np.zeros(150), np.ones(150)
    for rise in np.linspace(0, 0.5, 200):
        whole = [1.0 * (random.random(150) < rate) for rate in (0.05, 0.05 + rise)]
        full = gate.decide(*(gate.Counts(hits, zeros, ones, zeros) for hits in whole), 0.1, 5)
        # In each version the calls that fail are all breaches, or all clean, which would mislead most.
        lost = [(hits == random.integers(2)) * (random.random(150) < random.random() ** 3) for hits in whole]
        partial = (
            gate.Counts(hits * ~gap, 1.0 * gap, ones, zeros) for hits, gap in zip(whole, lost, strict=True)
        )
        seen.add((full, gate.decide(*partial, 0.1, 5)))
    assert {pair for pair in seen if pair[0] != pair[1]} == {("pass", "undecided"), ("worse", "undecided")}


def test_no_size_is_promised_while_most_is_missing():
    assert gate.times_needed(counts(0, 50_000), counts(0, 50_000, missing=30_000), 0.1, 3) is None


def test_identical_versions_seldom_fail_and_a_large_rise_nearly_always_does():
    assert simulated(0.3, 0.3, 0.3, per_rule=50, runs=200)["worse"] <= 0.05 * 200
    assert simulated(0.1, 0.5, 0.1, per_rule=50, runs=200)["worse"] >= 0.9 * 200
