"""Simulated coverage of 95% intervals, on the designs of benchmarks/coverage.py.

The figures beside each design come from a separate simulation of the same formulas.
"""

import runpy
from functools import partial
from pathlib import Path

import pytest

from manyturn import stats

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "coverage.py"))
ENOUGH = 0.93


def simulate(design, repeats, *settings):
    return SIMULATION["score"](partial(_draw, SIMULATION[f"{design}_design"], settings), repeats, seed=1)


def _draw(design, settings, random):
    return design(random, *settings)


@pytest.mark.parametrize(
    ("design", "coverage", "width"),
    [
        ((50, 10, 0.5, 0.2), 0.95, 0.17),
        ((10, 1000, 0.1, 0.2), 0.96, 0.18),
        ((10, 1000, 0.5, 0.02), 0.97, 0.22),
    ],
)
def test_rate(design, coverage, width):
    found = simulate("rate", 2000, *design, 0, "guarded")
    assert found.coverage == pytest.approx(coverage, abs=0.03)
    assert found.width == pytest.approx(width, rel=0.2)


def test_plain_korn_graubard_fails_where_few_clusters_hold_the_hits():
    assert simulate("rate", 500, 10, 1000, 0.5, 0.02, 0, "korn-graubard").coverage < 0.6


@pytest.mark.parametrize(
    ("design", "coverage", "width"),
    [
        ((0.9, 0.97, 0.3, 100), 0.95, 0.11),
        ((0.9, 0.97, 0.05, 50), 0.98, 0.12),
        ((0.7, 0.9, 0.3, 100), 0.96, 0.15),
        ((0.7, 0.9, 0.05, 100), 0.96, 0.09),
        ((0.5, 0.5, 0.3, 100), 0.95, 0.18),
    ],
)
def test_corrected_rate(design, coverage, width):
    found = simulate("corrected", 1000, *design)
    assert found.coverage == pytest.approx(coverage, abs=0.03)
    assert found.width == pytest.approx(width, rel=0.2)


@pytest.mark.parametrize(
    ("design", "settings"),
    [
        pytest.param("corrected", (0.7, 0.9, 0.05, 100, True), id="sample stratified by verdict"),
        pytest.param("corrected", (0.9, 0.97, 0.05, 10), id="ten human labels"),
        pytest.param("difference", (10, 20, 0.3, 0.03, 0.5, 1), id="rare paired difference"),
        pytest.param("difference", (50, 20, 0.3, 0.4, 0.5, 0.5), id="partly shared clusters"),
        pytest.param("band", (10, 50, 6, True), id="band"),
        pytest.param("trend", (32, 11, 0.4, 0.0, 0.05, 1), id="rare trend in chains"),
        pytest.param("trend", (10, 7, 0.05, 0.05, 0.5, 2), id="trend in trees"),
        pytest.param("survival", (50, 0.1, 0.1, 0.03, 1, False), id="risk with gaps"),
        pytest.param("survival", (10, 0.1, 0.1, 0.03, 1, True), id="restricted mean with gaps"),
        pytest.param("survival", (10, 0.1, 0.02, 0, 2, False), id="risk in trees"),
        pytest.param("agreement", ("cohen", 30, 1, 2, 0.1, 0.9), id="kappa near 1"),
        pytest.param("agreement", ("alpha", 10, 20, 3, 0.4, 0.3), id="clustered alpha"),
    ],
)
def test_other_methods(design, settings):
    assert simulate(design, 600, *settings).coverage >= ENOUGH


@pytest.mark.parametrize(("width", "rate", "judge"), [(0.1, 0.3, (0.9, 0.97)), (0.1, 0.05, (0.7, 0.9))])
def test_the_planned_sample_gives_the_wanted_width(width, rate, judge):
    labels = stats.labels_needed(width, rate, *judge, n_clusters=200, cluster_size=10, icc=0.2)
    assert simulate("corrected", 200, *judge, rate, labels).width == pytest.approx(width, rel=0.1)
