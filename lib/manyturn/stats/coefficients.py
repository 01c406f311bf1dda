"""Agreement coefficients and their bootstrap intervals, on arrays.

Each is 1 - observed disagreement / disagreement by chance, a function of sums over the rated turns. Working
on those sums gives all resamples in one matrix product, where the libraries would be called for each.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr, stdtrit

from manyturn.stats.frames import Floats, Ints
from manyturn.stats.intervals import Interval, kish

Level = Literal["nominal", "ordinal", "interval", "ratio"]
LEVELS: tuple[Level, ...] = ("nominal", "ordinal", "interval", "ratio")
RESAMPLES_AT_ONCE = 250


@dataclass(frozen=True)
class Coefficient:
    """A row for each turn with two ratings or more.

    `first` and `second` hold each value's share of the turn's ratings, on the two sides of a chance pairing.
    Chance disagreement is multiplied by `chance_scale`; None means that chance is not allowed for.
    """

    weight: Floats
    disagreement: Floats
    first: Floats
    second: Floats
    distances: Floats
    chance_scale: float | None = 1.0

    def terms(self) -> Floats:
        columns = [np.ones(len(self.weight)), self.disagreement, self.first, self.second]
        return np.column_stack(columns) * self.weight[:, None]

    def from_sums(self, sums: Floats) -> Floats:
        means = sums[..., 1:] / sums[..., :1]
        if self.chance_scale is None:
            return 1 - means[..., 0]
        first, second = np.split(means[..., 1:], 2, axis=-1)
        by_chance = self.chance_scale * np.sum((first @ self.distances) * second, axis=-1)
        return 1 - means[..., 0] / by_chance


def fleiss(counts: Floats) -> Coefficient:
    """`counts` has a row a turn and a column a value. Turns weigh the same, however many rated them."""
    return _pooled(counts, 1 - np.eye(counts.shape[1]))


def percent(counts: Floats) -> Coefficient:
    return replace(fleiss(counts), chance_scale=None)


def krippendorff(counts: Floats, domain: Floats, level: Level) -> Coefficient:
    pooled = _pooled(counts, _distances(domain, counts.sum(axis=0), level))
    return replace(pooled, weight=counts.sum(axis=1), chance_scale=counts.sum() / (counts.sum() - 1))


def cohen(first: Floats, second: Floats) -> Coefficient:
    """Each rater's counts, with a single 1 in each row."""
    return replace(fleiss(first + second), first=first, second=second)


def bootstrap(
    coefficient: Coefficient, clusters: Ints, alpha: float = 0.05, resamples: int = 2000, seed: int = 0
) -> Interval:
    """A Bayesian bootstrap over clusters, with one imagined contrary turn behind each limit.

    Resampling cannot show a disagreement that the sample lacks. So the lower limit adds a turn of complete
    disagreement, and the upper one a turn of agreement on the rarest value. For the share of independent
    turns on which two raters agree, that is the Clopper-Pearson interval.
    """
    terms = coefficient.terms()
    estimate = float(coefficient.from_sums(terms.sum(axis=0)))
    ids, codes = np.unique(clusters, return_inverse=True)
    if len(ids) < 2:
        return Interval(estimate, np.nan, np.nan)
    sums = np.zeros((len(ids), terms.shape[1]))
    np.add.at(sums, codes, terms)

    random = np.random.default_rng(seed)
    drawn = _resample(sums, resamples, random)
    worst, best = (
        coefficient.from_sums(drawn + random.exponential(size=(resamples, 1)) * contrary)
        for contrary in _contrary_turns(coefficient, sums)
    )
    tail = _expanded_tail(kish(sums[:, 0]), alpha)
    low, high = float(np.quantile(worst, tail)), float(np.quantile(best, 1 - tail))
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _pooled(counts: Floats, distances: Floats) -> Coefficient:
    raters = counts.sum(axis=1)
    disagreement = np.sum((counts @ distances) * counts, axis=1) / (raters * (raters - 1))
    shares = counts / raters[:, None]
    return Coefficient(np.ones(len(counts)), disagreement, shares, shares, distances)


def _distances(domain: Floats, frequencies: Floats, level: Level) -> Floats:
    if level == "nominal":
        return 1 - np.eye(len(domain))
    points = frequencies.cumsum() - frequencies / 2 if level == "ordinal" else domain
    gaps = np.subtract.outer(points, points)
    if level == "ratio":
        gaps = np.divide(gaps, np.add.outer(points, points), out=np.zeros_like(gaps), where=gaps != 0)
    return gaps**2


def _resample(sums: Floats, resamples: int, random: np.random.Generator) -> Floats:
    # Equal clusters share one gamma draw, the sum of their exponential weights. Most turns are alike.
    kinds, copies = np.unique(sums, axis=0, return_counts=True)
    sizes = np.diff([*range(0, resamples, RESAMPLES_AT_ONCE), resamples])
    return np.concatenate([random.gamma(copies, size=(size, len(kinds))) @ kinds for size in sizes])


def _contrary_turns(coefficient: Coefficient, sums: Floats) -> tuple[Floats, Floats]:
    """The terms of a disagreeing and an agreeing turn. Each grows to a cluster if no cluster has its like."""
    farthest = coefficient.distances.max() or 1.0
    n_values = len(coefficient.distances)
    rarest = np.eye(n_values)[(coefficient.first + coefficient.second).sum(axis=0).argmin()]
    turn, cluster = coefficient.weight.mean(), sums[:, 0].mean()

    def size(seen: Floats) -> float:
        return turn + (cluster - turn) / (1 + kish(seen) ** 2)

    disagreeing = np.concatenate([[1, farthest], np.full(2 * n_values, 1 / n_values)])
    agreeing = np.concatenate([[1, 0], rarest, rarest])
    return size(sums[:, 1]) * disagreeing, size(farthest * sums[:, 0] - sums[:, 1]) * agreeing


def _expanded_tail(clusters: float, alpha: float) -> float:
    """Percentiles of few clusters are too close together. Move them out to where a t interval would be."""
    freedom = max(clusters - 1, 1)
    return float(ndtr(np.sqrt((clusters + 1) / freedom) * stdtrit(freedom, alpha / 2)))
