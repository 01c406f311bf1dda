"""Agreement between raters, from long frames of turn_id, judge, criterion and value.

A rater is a value of `judge`, whether a person or a model. Every function gives estimate, low, high, `n`
(turns with two ratings or more), n_clusters, n_raters, and a `reason` where the estimate or its limits are
missing. The limits come from a seeded bootstrap over turns, or over the column `cluster` if it is named.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.stats import coefficients, frames
from manyturn.stats.coefficients import LEVELS, Coefficient, Level
from manyturn.stats.frames import COUNT_COLUMNS, INTERVAL_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import UNKNOWN

STATISTICS = ("percent_agreement", "krippendorff_alpha", "fleiss_kappa", "cohen_kappa")
COLUMNS = INTERVAL_COLUMNS | COUNT_COLUMNS | {"n_raters": "int64", "reason": "str"}


def agreement(
    labels: pd.DataFrame,
    by: By = None,
    cluster: str | None = None,
    *,
    level: Level = "nominal",
    statistics: tuple[str, ...] = STATISTICS,
    alpha: float = 0.05,
    resamples: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """How far raters agree, by four statistics.

    `labels` has turn_id, judge (the rater), criterion and value. Each `statistic` gets a row, with estimate,
    low, high, n, n_clusters, n_raters, and a `reason` where there is no value: alpha and kappa have none if
    all ratings are the same, and Cohen's kappa needs exactly two raters. `level` applies to Krippendorff's
    alpha; the others are nominal.

    The limits come from a seeded Bayesian bootstrap over turns, or over `cluster` if one is named. The lower
    one includes an imagined disagreement and the upper one an imagined agreement, as Clopper-Pearson limits
    do for a proportion, so perfect agreement still has a width. This adaptation is the project's own.

    >>> labels = pd.DataFrame({"turn_id": list("abab"), "judge": list("xxyy"), "value": [1, 0, 1, 1]})
    >>> mt.stats.agreement(labels).loc[0, ["statistic", "estimate"]].to_dict()
    {'statistic': 'percent_agreement', 'estimate': 0.5}
    """
    if unknown := [name for name in statistics if name not in STATISTICS]:
        raise InputError(f"There is no statistic {unknown[0]!r}. Choose from {list(STATISTICS)}.")
    settings = _Settings(level, alpha, resamples, seed)
    keys = frames.group_keys(labels, by, without=["judge"])
    ratings = _Ratings.read(labels, keys, cluster, level)

    def describe(rows: Ints) -> Iterator[Row]:
        paired = ratings.paired(rows)
        return ((name, *settings.measure(name, paired)) for name in statistics)

    return frames.tabulate(labels, keys, {"statistic": "str"} | COLUMNS, describe)


def percent_agreement(
    labels: pd.DataFrame, by: By = None, cluster: str | None = None, **options: Any
) -> pd.DataFrame:
    """The share of pairs of raters who agree. It is from 0 to 1, averaged over turns. See `agreement`."""
    return _only("percent_agreement", labels, by, cluster, options)


def krippendorff_alpha(
    labels: pd.DataFrame, by: By = None, cluster: str | None = None, **options: Any
) -> pd.DataFrame:
    """Krippendorff's alpha. `level` is nominal, ordinal, interval or ratio. See `agreement`.

    A graded criterion's `value` is 0 or 1. For its grades, pass `labels.assign(value=labels["score"])`.
    """
    return _only("krippendorff_alpha", labels, by, cluster, options)


def fleiss_kappa(
    labels: pd.DataFrame, by: By = None, cluster: str | None = None, **options: Any
) -> pd.DataFrame:
    """Fleiss's kappa. Turns may have different numbers of raters, and weigh the same. See `agreement`."""
    return _only("fleiss_kappa", labels, by, cluster, options)


def cohen_kappa(
    labels: pd.DataFrame,
    by: By = None,
    cluster: str | None = None,
    *,
    alpha: float = 0.05,
    resamples: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """Cohen's kappa for each pair of raters. `rater_a` and `rater_b` are compared on turns both scored."""
    settings = _Settings("nominal", alpha, resamples, seed)
    keys = frames.group_keys(labels, by, without=["judge"])
    ratings = _Ratings.read(labels, keys, cluster, "nominal")

    def describe(rows: Ints) -> Iterator[Row]:
        for a, b in combinations(frames.split(ratings.rater[rows]), 2):
            names = labels["judge"].iloc[[rows[a[0]], rows[b[0]]]]
            yield (*names, *settings.measure("cohen_kappa", ratings.paired(rows[np.concatenate([a, b])])))

    names = dict.fromkeys(["rater_a", "rater_b"], labels["judge"].dtype)
    return frames.tabulate(labels, keys, names | COLUMNS, describe)


def _only(name: str, labels: pd.DataFrame, by: By, cluster: str | None, options: dict) -> pd.DataFrame:
    return agreement(labels, by, cluster, statistics=(name,), **options).drop(columns="statistic")


@dataclass(frozen=True)
class _Ratings:
    turn: Ints
    rater: Ints
    cluster: Ints
    value: Floats

    @classmethod
    def read(cls, labels: pd.DataFrame, keys: list[str], cluster: str | None, level: Level) -> Self:
        frames.require_complete(labels, "turn_id")
        frames.require_complete(labels, "judge")
        if (repeated := labels.duplicated([*keys, "turn_id", "judge"])).any():
            rater, turn_id = labels.loc[repeated, ["judge", "turn_id"]].iloc[0]
            raise InputError(f"{rater!r} rated the turn {turn_id!r} twice. Keep one of the two labels.")
        turns = frames.group_codes(labels, list(dict.fromkeys([*keys, "turn_id"])))
        clusters = turns if cluster is None else frames.cluster_codes(labels, cluster)
        if (pd.Series(clusters).groupby(turns).nunique() > 1).any():
            raise InputError(f"A turn has several values of {cluster!r}. Cluster on a property of the turn.")
        return cls(turns, frames.group_codes(labels, ["judge"]), clusters, _values(labels, level))

    def paired(self, rows: Ints) -> Self:
        """Those of `rows` that are scored and share their turn with another, with turns numbered from 0."""
        scored = rows[~np.isnan(self.value[rows])]
        _, turn, raters = np.unique(self.turn[scored], return_inverse=True, return_counts=True)
        kept = scored[raters[turn] > 1]
        turn = np.unique(self.turn[kept], return_inverse=True)[1]
        return replace(
            self, turn=turn, rater=self.rater[kept], cluster=self.cluster[kept], value=self.value[kept]
        )

    def coefficient(self, name: str, level: Level) -> Coefficient:
        domain, codes = np.unique(self.value, return_inverse=True)
        counts = np.zeros((2, self.turn.max() + 1, len(domain)))
        np.add.at(counts, ((self.rater != self.rater.min()).astype(np.intp), self.turn, codes), 1)
        first, others = counts
        if name == "cohen_kappa":
            return coefficients.cohen(first, others)
        if name == "krippendorff_alpha":
            return coefficients.krippendorff(first + others, domain, level)
        return (coefficients.fleiss if name == "fleiss_kappa" else coefficients.percent)(first + others)


@dataclass(frozen=True)
class _Settings:
    level: Level
    alpha: float
    resamples: int
    seed: int

    def __post_init__(self) -> None:
        frames.check_probability("alpha", self.alpha)
        if self.level not in LEVELS:
            raise InputError(f"level must be one of {list(LEVELS)}, not {self.level!r}.")
        if self.resamples < 100:
            raise InputError(f"resamples must be 100 or more, not {self.resamples!r}.")

    def measure(self, name: str, ratings: _Ratings) -> Row:
        clusters = ratings.cluster[np.unique(ratings.turn, return_index=True)[1]]
        n_clusters, n_raters = len(np.unique(clusters)), len(np.unique(ratings.rater))
        interval, reason = UNKNOWN, None
        if not n_clusters:
            reason = "no turn has two ratings"
        elif name == "cohen_kappa" and n_raters > 2:
            reason = "more than two raters; cohen_kappa gives each pair"
        elif name != "percent_agreement" and np.ptp(ratings.value) == 0:
            reason = "every rating is the same, so chance explains all agreement"
        else:
            coefficient = ratings.coefficient(name, self.level)
            interval = coefficients.bootstrap(coefficient, clusters, self.alpha, self.resamples, self.seed)
            reason = "one cluster gives no limits" if n_clusters == 1 else None
        return (*interval, len(clusters), n_clusters, n_raters, reason)


def _values(labels: pd.DataFrame, level: Level) -> Floats:
    """Ratings as numbers. Nominal ones may be anything, and ordinal ones an ordered categorical."""
    column = frames.scored_column(labels)
    if level == "nominal" or (level == "ordinal" and getattr(column.dtype, "ordered", False)):
        codes = pd.factorize(column, sort=True)[0]
        return np.where(codes < 0, np.nan, codes)
    values = frames.numbers(column)
    if level == "ratio" and (values < 0).any():
        raise InputError("A ratio scale has no negative values. Use level='interval'.")
    return values
