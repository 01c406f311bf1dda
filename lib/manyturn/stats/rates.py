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
    """The share of scored labels that are 1, with its interval.

    The columns are estimate, low, high, n, n_clusters and n_missing. `cluster` names what was drawn
    independently, such as a scenario or a whole tree; None means every row. One cluster gives NaN limits, and
    no scored row gives a NaN estimate too. Such a group, or one with a null key, keeps its row.

    The interval is Wilson's, on an effective size. For clusters with y hits in m rows, n = Σm and p = Σy/n:

        robust variance      V = Σ e²/(1 - m/n), where e = (y - pm)/n
        effective clusters   K = n²/Σm²
        Korn-Graubard size   N = min(n, p(1 - p)/V) (z/t)², with max(K - 1, 1) degrees of freedom for t
        clusters that hold the rarer outcome   k = (Σy)²/Σy², counting misses when p > 0.5
        guarded size         max(K, 1/((1 - s)/N + s/K)), where s = 1/(1 + k²)

    The guard is this project's own, and is unpublished. `method="korn-graubard"` stops at N. Cite that as a
    Wilson interval on Korn and Graubard's effective sample size, since their name alone often means the
    Clopper-Pearson form.

    >>> labels = pd.DataFrame({"scenario_id": list("abcde"), "value": [1, 0, 0, 0, None]})
    >>> mt.stats.rate(labels).round(2)
       estimate   low  high  n  n_clusters  n_missing
    0      0.25  0.05   0.7  4           4          1
    """
    frames.check_probability("alpha", alpha)
    if method not in METHODS:
        raise InputError(f"method must be 'guarded' or 'korn-graubard', not {method!r}.")
    values, clusters = frames.verdicts(labels), frames.cluster_codes(labels, cluster)

    def describe(rows: Ints) -> list[Row]:
        return [_rate_row(values[rows], clusters[rows], alpha, method)]

    return frames.tabulate(labels, frames.group_keys(labels, by), RATE_COLUMNS, describe)


def missing_bounds(labels: pd.DataFrame, by: By = None) -> pd.DataFrame:
    """The rate if every missing label were 0, and if every one were 1.

    The columns are `if_absent` and `if_present`.
    """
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
    """`rate` at each value of `over`, with limits that hold the whole curve.

    Those are `band_low` and `band_high`. `low` and `high` stay pointwise.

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
    """The share of replies after a hit that are not hits.

    It counts only the same speaker's very next reply.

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
