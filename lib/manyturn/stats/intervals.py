"""Intervals for clustered proportions, on arrays. Every rate in the package ends in `limits`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from manyturn.stats.frames import Floats, Ints

Method = Literal["guarded", "korn-graubard"]
METHODS: tuple[Method, ...] = ("guarded", "korn-graubard")
ROUNDING = 1e-12


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


UNKNOWN = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Totals:
    """Hits and rows for each cluster. Both may be weighted, and a cluster may be empty.

    `n` is what the rows would be worth if they were independent.
    """

    hits: Floats
    rows: Floats
    n: float

    @classmethod
    def from_counts(cls, hits: Floats, rows: Floats) -> Self:
        return cls(hits, rows, float(rows.sum()))

    @classmethod
    def from_rows(cls, values: Floats, clusters: Ints, weights: Floats | float = 1.0) -> Self:
        """Sum the scored rows. Totals made from the same `clusters` line up, whatever their weights."""
        codes = np.unique(clusters, return_inverse=True)[1]
        kept = np.where(np.isnan(values), 0.0, weights)
        return cls(sum_by(codes, kept * (values == 1)), sum_by(codes, kept), kish(kept))

    @property
    def rate(self) -> float:
        return float(self.hits.sum() / self.rows.sum()) if self.n else np.nan

    @property
    def n_clusters(self) -> int:
        return int(np.count_nonzero(self.rows))

    @property
    def residuals(self) -> Floats:
        """Each cluster's part in the error of the rate."""
        return (self.hits - self.rate * self.rows) / self.rows.sum()

    def carriers(self, rate: float) -> float:
        """The effective number of clusters that hold the rarer outcome."""
        return kish(self.rows - self.hits if rate > 0.5 else self.hits)


def sum_by(codes: Ints, values: Floats) -> Floats:
    return np.bincount(codes, values).astype(float)


def kish(weights: Floats) -> float:
    """Kish's effective count: the number of equal weights that would be as informative."""
    squares = float(weights @ weights)
    return float(weights.sum()) ** 2 / squares if squares else 0.0


def cluster_variance(residuals: Floats, rows: Floats) -> float:
    """The cluster-robust variance, with each residual enlarged for its cluster's leverage."""
    return float(np.sum(residuals**2 / (1 - rows / rows.sum())))


def korn_graubard_size(rate: float, variance: float, n: float, clusters: float, alpha: float) -> float:
    """The number of independent rows with this variance, at most n, reduced for few clusters."""
    spread = rate * (1 - rate)
    unit_variance = max(variance / spread, 1 / n) if spread > ROUNDING else 1 / n
    t_over_z = stdtrit(max(clusters - 1, 1), 1 - alpha / 2) / ndtri(1 - alpha / 2)
    return float(1 / (unit_variance * t_over_z**2))


def guarded_size(size: float, carriers: float, floor: float) -> float:
    """Pull an effective size toward `floor`, one row a cluster, when few clusters hold the rarer outcome.

    Such a sample says little about how much clusters differ, and its variance is usually too small.
    """
    doubt = 1 / (1 + carriers**2)
    return max(floor, 1 / ((1 - doubt) / size + doubt / floor))


def wilson(rate: float, size: float, alpha: float) -> Interval:
    """Equal to statsmodels' `proportion_confint`, whose overhead would be a third of any simulation here."""
    shrinkage = float(ndtri(1 - alpha / 2)) ** 2 / size
    centre = (rate + shrinkage / 2) / (1 + shrinkage)
    margin = np.sqrt(shrinkage * rate * (1 - rate) + shrinkage**2 / 4) / (1 + shrinkage)
    low, high = max(centre - margin, 0.0), min(centre + margin, 1.0)
    # At a rate of 0 or 1, rounding can leave the limit on the wrong side of the estimate.
    return Interval(rate, min(float(low), rate), max(float(high), rate))


def limits(
    rate: float, variance: float, totals: Totals, alpha: float, *, floor: float, carriers: float
) -> Interval:
    """Wilson's interval on the guarded effective size, for any estimate of a proportion."""
    size = korn_graubard_size(rate, variance, totals.n, kish(totals.rows), alpha)
    return wilson(rate, guarded_size(size, carriers, floor), alpha)


def rate_interval(totals: Totals, alpha: float = 0.05, method: Method = "guarded") -> Interval:
    rate = totals.rate
    if totals.n_clusters < 2:
        return Interval(rate, np.nan, np.nan)
    variance, clusters = cluster_variance(totals.residuals, totals.rows), kish(totals.rows)
    if method == "korn-graubard":
        return wilson(rate, korn_graubard_size(rate, variance, totals.n, clusters, alpha), alpha)
    return limits(rate, variance, totals, alpha, floor=clusters, carriers=totals.carriers(rate))


def difference_interval(first: Totals, second: Totals, alpha: float = 0.05) -> Interval:
    """Newcombe's paired interval for the first rate minus the second. Their clusters must line up."""
    if not (first.n and second.n):
        return UNKNOWN
    one, two = rate_interval(first, alpha), rate_interval(second, alpha)
    correlation = _correlation(first, second)

    def margin(a: float, b: float) -> float:
        return float(np.sqrt(a**2 + b**2 - 2 * correlation * a * b))

    estimate = one.estimate - two.estimate
    below = margin(one.estimate - one.low, two.high - two.estimate)
    above = margin(one.high - one.estimate, two.estimate - two.low)
    return Interval(estimate, estimate - below, estimate + above)


def _correlation(first: Totals, second: Totals) -> float:
    """The correlation of two rates' errors, shrunk so that a few clusters never give a zero width.

    A cluster that only one rate has adds to that rate's variance and nothing to the covariance.
    """
    one, two = first.residuals, second.residuals
    norms = np.linalg.norm(one), np.linalg.norm(two)
    if min(norms) < ROUNDING:
        return 0.0
    shared = np.count_nonzero(first.rows * second.rows)
    return float(shared / (shared + 2) * (one @ two) / (norms[0] * norms[1]))
