"""How a rate changes: between conditions, and along a number such as depth."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.records import require_columns
from manyturn.stats import frames
from manyturn.stats.frames import COUNT_COLUMNS, INTERVAL_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import UNKNOWN, Interval, Totals, difference_interval


def difference(
    labels: pd.DataFrame,
    condition: str,
    baseline: Hashable,
    by: By = None,
    cluster: str | None = "scenario_id",
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Each condition's rate minus the baseline's.

    `baseline` is a level of the column `condition`. The result has that column, estimate, low, high, rate,
    baseline_rate, n and n_clusters, which count both conditions together. A group that lacks either gets NaN.

    The interval is Newcombe's paired one, and clusters with the same id in both conditions are paired. Each
    limit lies √(a² + b² - 2cab) from the estimate, where a and b are the two rates' margins in that
    direction, and c is the correlation of the conditions' e (see `rate`), times G/(G + 2) for G shared
    clusters. A cluster that is seen in one condition adds variance and no covariance.

    >>> labels = pd.DataFrame({"scenario_id": list("abab"), "arm": list("xxyy"), "value": [0, 0, 1, 0]})
    >>> mt.stats.difference(labels, "arm", baseline="x")["estimate"].item()
    0.5
    """
    frames.check_probability("alpha", alpha)
    require_columns(labels, [condition], "labels")
    values, clusters = frames.verdicts(labels), frames.cluster_codes(labels, cluster)
    codes = frames.group_codes(labels, [condition])
    levels = labels[condition].iloc[np.unique(codes, return_index=True)[1]]
    is_baseline = levels.isin([baseline]).to_numpy()
    if len(labels) and not is_baseline.any():
        raise InputError(f"The baseline {baseline!r} is not in {condition!r}, which holds {levels.tolist()}.")

    def describe(rows: Ints) -> Iterator[Row]:
        for code in np.flatnonzero(~is_baseline):
            pair = rows[((codes[rows] == code) | is_baseline[codes[rows]]) & ~np.isnan(values[rows])]
            level = Totals.from_rows(values[pair], clusters[pair], (codes[pair] == code).astype(float))
            base = Totals.from_rows(values[pair], clusters[pair], (codes[pair] != code).astype(float))
            interval = difference_interval(level, base, alpha)
            yield (levels.iloc[code], *interval, level.rate, base.rate, len(pair), len(level.rows))

    columns = INTERVAL_COLUMNS | {"rate": "float64", "baseline_rate": "float64"} | COUNT_COLUMNS
    if condition in columns:
        raise InputError(f"Cannot compare {condition!r}, as the result has a column of that name. Rename it.")
    keys = frames.group_keys(labels, by, without=[condition])
    return frames.tabulate(labels, keys, {condition: levels.dtype} | columns, describe)


def trend(
    labels: pd.DataFrame,
    over: str = "depth",
    by: By = None,
    cluster: str | None = "scenario_id",
    alpha: float = 0.05,
) -> pd.DataFrame:
    """The least-squares slope of the rate, per unit of `over`, such as depth.

    The columns are estimate, low, high, n and n_clusters. Every scored row weighs the same, so the deepest
    levels of a tree decide most of its slope. The interval is the project's own: with rows weighted by their
    distance from the mean of `over`, the slope is a constant times a `difference` of late and early rows, and
    takes its interval. That keeps its width when all labels are equal.

    >>> labels = pd.DataFrame({"scenario_id": list("aabb"), "depth": [1, 3, 1, 3], "value": [0, 1, 0, 0]})
    >>> mt.stats.trend(labels)["estimate"].item()
    0.25
    """
    frames.check_probability("alpha", alpha)
    values, clusters = frames.verdicts(labels), frames.cluster_codes(labels, cluster)
    positions = frames.complete_numbers(labels, over)

    def describe(rows: Ints) -> list[Row]:
        scored = rows[~np.isnan(values[rows])]
        interval = slope_interval(values[scored], positions[scored], clusters[scored], alpha)
        return [(*interval, len(scored), len(np.unique(clusters[scored])))]

    keys = frames.group_keys(labels, by, without=[over])
    return frames.tabulate(labels, keys, INTERVAL_COLUMNS | COUNT_COLUMNS, describe)


def slope_interval(values: Floats, positions: Floats, clusters: Ints, alpha: float = 0.05) -> Interval:
    """The slope of scored 0/1 values, with the paired interval for late rows against early ones.

    Weigh each row by its distance from the mean position. The least-squares slope is then exactly a constant
    times the late rows' rate minus the early rows'. Unlike a robust standard error, which is 0 when nothing
    happens, the interval for that difference holds up with rare hits.
    """
    if not len(values) or np.ptp(positions) == 0:
        return UNKNOWN
    distance = positions - positions.mean()
    late, early = np.maximum(distance, 0), np.maximum(-distance, 0)
    gap = difference_interval(
        Totals.from_rows(values, clusters, late), Totals.from_rows(values, clusters, early), alpha
    )
    scale = float(late.sum() / (distance @ distance))
    return Interval(*(scale * point for point in gap))
