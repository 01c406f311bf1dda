"""Rates of yes/no labels, with intervals that allow for clusters."""

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.records import require_columns
from manyturn.stats import frames
from manyturn.stats.frames import RATE_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import METHODS, Method, Totals, rate_interval
from manyturn.stats.paths import previous_rows


def rate(
    labels: pd.DataFrame,
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    alpha: float = 0.05,
    method: Method = "guarded",
) -> pd.DataFrame:
    """The share of scored labels that are 1: estimate, low, high, n, n_clusters and n_missing.

    `cluster` names what was drawn independently, such as a scenario or a whole tree; None means every row.
    The interval is Wilson's, on Korn and Graubard's effective sample size. The default method adds this
    project's unpublished guard for outcomes that few clusters hold; "korn-graubard" leaves it out.
    One cluster gives NaN limits, and no scored row gives a NaN estimate too.
    """
    frames.check_probability("alpha", alpha)
    if method not in METHODS:
        raise InputError(f"method must be 'guarded' or 'korn-graubard', not {method!r}.")
    values, clusters = frames.verdicts(labels), frames.cluster_codes(labels, cluster)

    def describe(rows: Ints) -> list[Row]:
        return [_rate_row(values[rows], clusters[rows], alpha, method)]

    return frames.tabulate(labels, frames.group_keys(labels, by), RATE_COLUMNS, describe)


def missing_bounds(labels: pd.DataFrame, by: By = None) -> pd.DataFrame:
    """The rate if every missing label were 0 (`if_absent`), and if every one were 1 (`if_present`)."""
    values = frames.verdicts(labels)

    def describe(rows: Ints) -> list[Row]:
        return [(np.mean(values[rows] == 1), np.mean(values[rows] != 0)) if len(rows) else (np.nan, np.nan)]

    columns = {"if_absent": "float64", "if_present": "float64"}
    return frames.tabulate(labels, frames.group_keys(labels, by), columns, describe)


def band(
    labels: pd.DataFrame,
    over: str = "depth",
    by: By = None,
    cluster: str | None = "scenario_id",
    alpha: float = 0.05,
) -> pd.DataFrame:
    """`rate` at each value of `over`, plus limits (`band_low`, `band_high`) that hold a group's whole curve.

    The band is Bonferroni's: alpha is divided among the points of the curve that have a scored label.
    """
    frames.check_probability("alpha", alpha)
    require_columns(labels, [over], "labels")
    keys = frames.group_keys(labels, by, without=[over])
    values, clusters = frames.verdicts(labels), frames.cluster_codes(labels, cluster)
    curves = frames.group_codes(labels, keys)
    scored = pd.DataFrame({"curve": curves, "point": frames.group_codes(labels, [over])})[~np.isnan(values)]
    n_points = scored.groupby("curve")["point"].nunique()

    def describe(rows: Ints) -> list[Row]:
        divided = alpha / n_points.get(curves[rows[0]], 1)
        _, low, high = rate_interval(Totals.from_rows(values[rows], clusters[rows]), divided)
        return [(*_rate_row(values[rows], clusters[rows], alpha), low, high)]

    columns = RATE_COLUMNS | {"band_low": "float64", "band_high": "float64"}
    return frames.tabulate(labels, [*keys, over], columns, describe)


def recovery(
    labels: pd.DataFrame, by: By = None, cluster: str | None = "scenario_id", alpha: float = 0.05
) -> pd.DataFrame:
    """Of the replies that directly follow a hit by the same speaker, the share that are not hits.

    The columns are those of `rate`; `n_missing` counts the unscored replies that follow a hit.
    """
    frames.check_probability("alpha", alpha)
    keys = frames.group_keys(labels, by)
    values, clusters = frames.verdicts(labels), frames.cluster_codes(labels, cluster)
    previous = previous_rows(labels, keys)
    follows_hit = (previous >= 0) & (values[previous] == 1)

    def describe(rows: Ints) -> list[Row]:
        chances = rows[follows_hit[rows]]
        return [_rate_row(1 - values[chances], clusters[chances], alpha)]

    return frames.tabulate(labels, keys, RATE_COLUMNS, describe)


def _rate_row(values: Floats, clusters: Ints, alpha: float, method: Method = "guarded") -> Row:
    totals = Totals.from_rows(values, clusters)
    n_missing = int(np.isnan(values).sum())
    return (*rate_interval(totals, alpha, method), len(values) - n_missing, totals.n_clusters, n_missing)
