"""Simulate how often the intervals of manyturn.stats hold a known truth.

    python benchmarks/coverage.py                 every table
    python benchmarks/coverage.py rate guard      the guard beside plain Korn-Graubard

Every figure is simulated. A design is a function that draws one data set and returns its 95% interval with
the truth. The tests run some of the same designs.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from manyturn.stats import coefficients, labels_needed
from manyturn.stats.contrasts import slope_interval
from manyturn.stats.correction import corrected_interval
from manyturn.stats.frames import Floats
from manyturn.stats.intervals import METHODS, Interval, Method, Totals, difference_interval, rate_interval
from manyturn.stats.survival import KaplanMeier

Draw = tuple[Interval, float]
Design = Callable[[Generator], Draw]
Table = Iterator[dict[str, Any]]


class Score(NamedTuple):
    coverage: float
    width: float


def score(design: Design, repeats: int, seed: int = 0) -> Score:
    """An interval with missing limits counts as a miss."""
    random = np.random.default_rng(seed)
    draws = [design(random) for _ in range(repeats)]
    _, low, high, truth = np.array([(*interval, truth) for interval, truth in draws]).T
    return Score(float(np.mean((low <= truth) & (truth <= high))), float(np.nanmean(high - low)))


def risks(random: Generator, clusters: int, rate: float, icc: float) -> Floats:
    """Each cluster's risk, from the beta distribution with this mean and intraclass correlation."""
    if icc == 0:
        return np.full(clusters, rate)
    return random.beta(rate * (1 / icc - 1), (1 - rate) * (1 / icc - 1), clusters)


def counted(random: Generator, sizes: np.ndarray, risk: Floats) -> Totals:
    return Totals.from_counts(random.binomial(sizes, risk).astype(float), sizes.astype(float))


def rate_design(
    random: Generator, clusters: int, size: int, icc: float, rate: float, spread: float, method: Method
) -> Draw:
    """`spread` is the standard deviation of the log of a cluster's size."""
    sizes = np.ceil(size * np.exp(spread * random.normal(size=clusters))).astype(int)
    return rate_interval(counted(random, sizes, risks(random, clusters, rate, icc)), method=method), rate


def outlier_design(random: Generator, clusters: int, method: Method) -> Draw:
    """One scenario in ten has a risk of 0.8, and the others 0.05."""
    risk = np.where(random.random(clusters) < 0.1, 0.8, 0.05)
    return rate_interval(counted(random, np.full(clusters, 100), risk), method=method), 0.125


def difference_design(
    random: Generator, clusters: int, size: int, icc: float, rate: float, ratio: float, shared: float
) -> Draw:
    """A condition multiplies each cluster's risk by `ratio`. The clusters not `shared` have one condition."""
    risk, apart = risks(random, clusters, rate, icc), round(clusters * (1 - shared) / 2)
    sizes = np.where(np.arange(clusters) < apart, 0, size)
    treated, baseline = counted(random, sizes, ratio * risk), counted(random, sizes[::-1], risk)
    return difference_interval(treated, baseline), rate * (ratio - 1)


def band_design(random: Generator, clusters: int, size: int, depths: int, divide: bool) -> Draw:
    """Returns the interval at a depth where the band misses the curve, if there is one."""
    risk, draws = risks(random, clusters, 0.5, 0.2), []
    for scale in np.linspace(0.1, 1, depths):
        totals = counted(random, np.full(clusters, size), scale * risk)
        draws.append((rate_interval(totals, 0.05 / depths if divide else 0.05), 0.5 * scale))
    return next((draw for draw in draws if not draw[0].low <= draw[1] <= draw[0].high), draws[-1])


def trend_design(
    random: Generator, clusters: int, turns: int, icc: float, first: float, last: float, branching: int
) -> Draw:
    """The rate runs in a straight line from `first` to `last`, and clusters differ in level and in slope."""
    turn = np.repeat(np.arange(turns), branching ** np.arange(turns))
    peak = max(first, last)
    risk = np.outer(risks(random, clusters, peak, icc), np.linspace(first, last, turns)[turn] / peak)
    values = (random.random(risk.shape) < risk).ravel().astype(float)
    ids = np.repeat(np.arange(clusters), len(turn))
    return slope_interval(values, np.tile(turn, clusters).astype(float), ids), (last - first) / (turns - 1)


def survival_design(
    random: Generator, clusters: int, hazard: float, icc: float, gaps: float, branching: int, mean: bool
) -> Draw:
    """Ten turns. Each reply is a hit with its cluster's hazard, and unscored with probability `gaps`."""
    horizon, hazards = 10, risks(random, clusters, hazard, icc)[:, None]
    time, hit = np.zeros((clusters, 1), dtype=np.intp), np.zeros((clusters, 1), dtype=bool)
    for turn in range(horizon):
        time, hit = time.repeat(branching, axis=1), hit.repeat(branching, axis=1)
        watched = ~hit & (time == turn) & (random.random(time.shape) >= gaps)
        time, hit = time + watched, hit | (watched & (random.random(time.shape) < hazards))
    curve = KaplanMeier(time.ravel(), hit.ravel(), np.repeat(np.arange(clusters), time.shape[1]), horizon)
    # S(t) is the t-th moment of 1 - hazard, which for a beta distribution is a running product.
    total, steps = 1 / icc - 1, np.arange(horizon)
    survival = np.cumprod(((1 - hazard) * total + steps) / (total + steps))
    if mean:
        return curve.restricted_mean(), 1 + survival[:-1].sum()
    return curve.risk(horizon), 1 - survival[-1]


def corrected_design(
    random: Generator,
    sensitivity: float,
    specificity: float,
    rate: float,
    labels: int,
    stratified: bool = False,
    clusters: int = 200,
) -> Draw:
    """Clusters of 10 turns with an ICC of 0.2. A stratified sample takes half from each verdict."""
    ids = np.repeat(np.arange(clusters), 10)
    truth = random.random(len(ids)) < risks(random, clusters, rate, 0.2)[ids]
    verdicts = random.random(len(ids)) < np.where(truth, sensitivity, 1 - specificity)
    strata = [np.flatnonzero(verdicts), np.flatnonzero(~verdicts)] if stratified else [np.arange(len(ids))]
    human = np.full(len(ids), np.nan)
    for stratum in strata:
        sample = random.permutation(stratum)[: labels // len(strata)]
        human[sample] = truth[sample]
    return corrected_interval(verdicts.astype(float), human, ids), rate


def agreement_design(
    random: Generator, statistic: str, clusters: int, size: int, raters: int, rate: float, kappa: float
) -> Draw:
    """On a share `kappa` of turns all raters copy one answer; on the rest each answers alone.

    That share varies between clusters with an ICC of 0.2. It is the true value of both kappas, and of alpha
    at every level. Ordinal ratings run from 0 to 3.
    """
    ids, top = np.repeat(np.arange(clusters), size), 3 if statistic == "ordinal" else 1
    alone = random.binomial(top, rate, (len(ids), raters))
    copied = random.random(len(ids)) < risks(random, clusters, kappa, 0.2)[ids]
    domain, codes = np.unique(np.where(copied[:, None], alone[:, :1], alone), return_inverse=True)
    if len(domain) == 1 and statistic != "percent":
        return agreement_design(random, statistic, clusters, size, raters, rate, kappa)
    ratings = np.eye(len(domain))[codes.reshape(alone.shape)]
    counts, truth = ratings.sum(axis=1), kappa
    if statistic == "percent":
        coefficient, truth = coefficients.percent(counts), 1 - (1 - kappa) * 2 * rate * (1 - rate)
    elif statistic == "cohen":
        coefficient = coefficients.cohen(ratings[:, 0], ratings[:, 1])
    elif statistic == "fleiss":
        coefficient = coefficients.fleiss(counts)
    else:
        coefficient = coefficients.krippendorff(counts, domain, "ordinal" if top > 1 else "nominal")
    return coefficients.bootstrap(coefficient, ids, resamples=1000, seed=int(random.integers(2**32))), truth


def scores(design: Callable[..., Draw], names: str, rows: Sequence[tuple], repeats: int) -> Table:
    for row in rows:
        settings = dict(zip(names.split(), row, strict=True))
        yield settings | score(partial(design, **settings), repeats)._asdict()


def rate_table(repeats: int) -> Table:
    designs = [
        (50, 10, 0.5, 0.2, 0),
        (10, 1000, 0.1, 0.2, 0),
        (10, 1000, 0.5, 0.02, 0),
        (50, 10, 0.5, 0.2, 1.5),
    ]
    rows = [(*design, method) for design in designs for method in METHODS]
    return scores(rate_design, "clusters size icc rate spread method", rows, repeats)


def guard_table(repeats: int) -> Table:
    """Both methods on the same data sets, over a grid of designs."""
    grid = product([10, 30, 100], [10, 1000], [0.01, 0.1, 0.5], [0.02, 0.1, 0.5], [0, 1], METHODS)
    found = pd.DataFrame(scores(rate_design, "clusters size icc rate spread method", list(grid), repeats))
    plain = found.loc[found["method"] == "korn-graubard", "width"].to_numpy()
    for method, rows in found.groupby("method"):
        widening = rows["width"].to_numpy() / plain
        yield {
            "method": method,
            "designs": len(rows),
            "reach_0.93": int((rows["coverage"] >= 0.93).sum()),
            "worst": rows["coverage"].min(),
            "median_widening": np.median(widening),
            "most_widening": widening.max(),
        }


def outlier_table(repeats: int) -> Table:
    return scores(outlier_design, "clusters method", list(product([10, 30], METHODS)), repeats)


def difference_table(repeats: int) -> Table:
    rows = product([10, 50], [1, 20], [0.3], [0.03, 0.4], [1, 0.5], [1, 0.5])
    return scores(difference_design, "clusters size icc rate ratio shared", list(rows), repeats)


def band_table(repeats: int) -> Table:
    rows = [(*design, divide) for design in [(32, 1, 11), (10, 50, 6)] for divide in (True, False)]
    return scores(band_design, "clusters size depths divide", rows, repeats)


def trend_table(repeats: int) -> Table:
    shapes = [(10, 11, 1), (32, 11, 1), (50, 51, 1), (10, 7, 2)]
    lines = [(0.02, 0.02), (0.0, 0.05), (0.3, 0.3), (0.05, 0.5)]
    rows = [(g, turns, icc, *line, b) for (g, turns, b), icc, line in product(shapes, [0.05, 0.4], lines)]
    return scores(trend_design, "clusters turns icc first last branching", rows, repeats)


def survival_table(repeats: int) -> Table:
    chains = product([10, 50], [0.01, 0.1], [0.1], [0, 0.03], [1], [False, True])
    trees = product([10], [0.01, 0.1], [0.02, 0.2], [0], [2], [False, True])
    return scores(survival_design, "clusters hazard icc gaps branching mean", [*chains, *trees], repeats)


def corrected_table(repeats: int) -> Table:
    judges = [(0.9, 0.97), (0.7, 0.9), (0.5, 0.5)]
    rows = [(*j, *rest) for j in judges for rest in product([0.05, 0.3], [20, 100], [False, True])]
    return scores(corrected_design, "sensitivity specificity rate labels stratified", rows, repeats)


def planner_table(repeats: int) -> Table:
    for wanted, rate, judge in product([0.1, 0.2], [0.05, 0.3], [(0.9, 0.97), (0.7, 0.9)]):
        labels = labels_needed(wanted, rate, *judge, n_clusters=200, cluster_size=10, icc=0.2)
        (row,) = scores(
            corrected_design, "sensitivity specificity rate labels", [(*judge, rate, labels)], repeats
        )
        yield {"wanted": wanted} | row


def agreement_table(repeats: int) -> Table:
    raters = {"percent": 2, "cohen": 2, "fleiss": 3, "alpha": 3, "ordinal": 3}
    grid = product(raters, [(30, 1), (200, 1), (10, 20)], [0.1, 0.4], [0.3, 0.9])
    rows = [(name, *shape, raters[name], rate, kappa) for name, shape, rate, kappa in grid]
    return scores(agreement_design, "statistic clusters size raters rate kappa", rows, repeats)


TABLES = {
    "rate": rate_table,
    "guard": guard_table,
    "outlier": outlier_table,
    "difference": difference_table,
    "band": band_table,
    "trend": trend_table,
    "survival": survival_table,
    "corrected": corrected_table,
    "planner": planner_table,
    "agreement": agreement_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help=", ".join(TABLES))
    parser.add_argument("--repeats", type=int, default=1000)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.tables if name not in TABLES]:
        parser.error(f"There is no table {unknown[0]!r}. Choose from {', '.join(TABLES)}.")
    for name in arguments.tables or TABLES:
        table = pd.DataFrame(TABLES[name](arguments.repeats)).round(3)
        print(
            f"\n{name} (simulated, {arguments.repeats} repeats)\n{table.to_string(index=False)}", flush=True
        )


if __name__ == "__main__":
    main()
