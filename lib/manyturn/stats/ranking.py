"""How well a judge's scores rank what people flagged above what they passed, whatever the threshold."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from manyturn.stats import frames
from manyturn.stats.frames import RATE_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import UNKNOWN, Interval, guarded_size, kish, korn_graubard_size, wilson


def auroc(
    labels: pd.DataFrame,
    truth: str = "truth",
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """The area under the ROC curve of `score` against `truth`.

    It is the chance that a row whose `truth` is 1 scores above one whose `truth` is 0.

    A tie counts a half. The columns are those of `rate`, and `n_positive`. A row that lacks either number
    is missing. The variance is DeLong's, summed within clusters as by Obuchowski (1997), and the limits are
    then a rate's, so a perfect ranking still has a width. They need both classes in two clusters or more.

    In the guard of `rate`, K is that of the class with fewer effective clusters, and k counts the clusters
    that hold wrongly ordered pairs. That step is the project's own. One class alone gives NaN.
    """
    frames.check_probability("alpha", alpha)
    scores = frames.numbers(frames.scored_column(labels, "score"))
    classes, clusters = frames.truths(labels, truth), frames.cluster_codes(labels, cluster)

    def describe(rows: Ints) -> list[Row]:
        kept = rows[~np.isnan(scores[rows] + classes[rows])]
        interval = auroc_interval(scores[kept], classes[kept], clusters[kept], alpha)
        counts = len(kept), len(np.unique(clusters[kept])), len(rows) - len(kept), classes[kept].sum()
        return [(*interval, *counts)]

    columns = RATE_COLUMNS | {"n_positive": "int64"}
    return frames.tabulate(labels, frames.group_keys(labels, by), columns, describe)


def auroc_interval(scores: Floats, truth: Floats, clusters: Ints, alpha: float = 0.05) -> Interval:
    positive = truth == 1
    if positive.all() or not positive.any():
        return UNKNOWN
    placements = _placements(scores, positive)
    area = float(placements[positive].mean())
    codes = np.unique(clusters, return_inverse=True)[1]

    def by_class(values: Floats) -> Floats:
        """A row for each class, and a column for each cluster."""
        return np.array([np.bincount(codes, values * member) for member in (positive, ~positive)])

    rows = by_class(np.ones(len(scores)))
    if np.count_nonzero(rows, axis=1).min() < 2:
        return Interval(area, np.nan, np.nan)
    sizes = rows.sum(axis=1, keepdims=True)
    residuals = by_class(placements - area) / sizes / np.sqrt(1 - rows / sizes)
    variance = float(np.sum(residuals.sum(axis=0) ** 2))

    # The variance is at most that of a rate on the smaller class (Birnbaum and Klose, 1957): the floor.
    floor = min(map(kish, rows))
    carriers = min(map(kish, by_class(1 - placements if area > 0.5 else placements)))
    size = korn_graubard_size(area, variance, len(scores), floor, alpha)
    return wilson(area, guarded_size(size, carriers, floor), alpha)


def _placements(scores: Floats, positive: np.ndarray) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against."""
    others_below = rankdata(scores)
    for member in (positive, ~positive):
        others_below[member] -= rankdata(scores[member])
    return np.where(positive, others_below / np.sum(~positive), 1 - others_below / np.sum(positive))
