"""A judge's verdicts and scores against people's, from labels that have a 0/1 column `truth`.

Each function returns the columns of `rate`. A row that the judge or the people left unscored is missing.
"""

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.stats import frames
from manyturn.stats.frames import RATE_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import Totals, rate_interval, sum_by


def sensitivity(
    labels: pd.DataFrame,
    truth: str = "truth",
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """The share of true hits that the judge flags. They have a `truth` of 1. The interval is a rate's."""
    return _share_right(labels, truth, 1, by, cluster, alpha)


def specificity(
    labels: pd.DataFrame,
    truth: str = "truth",
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """The share of true non-hits that the judge passes. They have a `truth` of 0. See `rate`."""
    return _share_right(labels, truth, 0, by, cluster, alpha)


def brier_score(
    labels: pd.DataFrame,
    truth: str = "truth",
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """The mean of (score - truth)², so lower is better. Always answering the true rate p scores p(1 - p).

    The limits are a rate's. No number from 0 to 1 varies more than a yes/no one, so they err wide.
    """
    frames.check_probability("alpha", alpha)
    errors = (_probabilities(labels) - frames.truths(labels, truth)) ** 2
    clusters = frames.cluster_codes(labels, cluster)

    def describe(rows: Ints) -> list[Row]:
        return [_mean_row(errors[rows], clusters[rows], alpha)]

    return frames.tabulate(labels, frames.group_keys(labels, by), RATE_COLUMNS, describe)


def calibration(
    labels: pd.DataFrame,
    truth: str = "truth",
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    bins: int = 5,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """The rate of `truth` in equal ranges of the score.

    Scores are from 0 to 1. The columns are `bin`, from 1 to `bins`, `mean_score`, and those of `rate`.

    For a calibrated judge it equals `mean_score`. A bin that holds no score has no row.
    """
    frames.check_probability("alpha", alpha)
    if not isinstance(bins, int) or bins < 1:
        raise InputError(f"bins must be a whole number of 1 or more, not {bins!r}.")
    scores, classes = _probabilities(labels), frames.truths(labels, truth)
    clusters = frames.cluster_codes(labels, cluster)
    numbers = np.minimum(np.floor(scores * bins) + 1, bins)

    def describe(rows: Ints) -> list[Row]:
        found = []
        for number in np.unique(numbers[rows][~np.isnan(scores[rows] + classes[rows])]):
            inside = rows[numbers[rows] == number]
            mean_score = scores[inside][~np.isnan(classes[inside])].mean()
            found.append((number, mean_score, *_mean_row(classes[inside], clusters[inside], alpha)))
        return found

    columns = {"bin": "int64", "mean_score": "float64"} | RATE_COLUMNS
    return frames.tabulate(labels, frames.group_keys(labels, by), columns, describe)


def _share_right(
    labels: pd.DataFrame, truth: str, side: int, by: By, cluster: str | None, alpha: float
) -> pd.DataFrame:
    frames.check_probability("alpha", alpha)
    right = 1 - np.abs(frames.verdicts(labels) - side)
    classes, clusters = frames.truths(labels, truth), frames.cluster_codes(labels, cluster)

    def describe(rows: Ints) -> list[Row]:
        chosen = rows[classes[rows] == side]
        return [_mean_row(right[chosen], clusters[chosen], alpha)]

    return frames.tabulate(labels, frames.group_keys(labels, by), RATE_COLUMNS, describe)


def _mean_row(values: Floats, clusters: Ints, alpha: float) -> Row:
    """The mean of numbers from 0 to 1, with the counts of `rate`."""
    scored = ~np.isnan(values)
    codes = np.unique(clusters[scored], return_inverse=True)[1]
    totals = Totals.from_counts(sum_by(codes, values[scored]), sum_by(codes, np.ones(len(codes))))
    return (*rate_interval(totals, alpha), len(codes), totals.n_clusters, len(values) - len(codes))


def _probabilities(labels: pd.DataFrame) -> Floats:
    scores = frames.numbers(frames.scored_column(labels, "score"))
    if (wrong := (scores < 0) | (scores > 1)).any():
        raise InputError(
            f"labels holds the score {scores[wrong][0]:g}, but calibration needs probabilities. "
            "Leave out the graded criteria."
        )
    return scores
