"""Time to the first hit: Kaplan-Meier estimates over root-to-leaf paths, with clustered intervals."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manyturn.errors import InputError
from manyturn.stats import frames, paths
from manyturn.stats.frames import INTERVAL_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import UNKNOWN, Interval, Totals, kish, limits

SUMMARY_COLUMNS = {
    "horizon": "int64",
    **dict.fromkeys(["risk", "risk_low", "risk_high", "mean", "mean_low", "mean_high"], "float64"),
    "mean_over_hits": "float64",
    **dict.fromkeys(["n_paths", "n_censored", "n_clusters"], "int64"),
}


def time_to_first(
    labels: pd.DataFrame,
    horizon: int | None = None,
    by: By = None,
    cluster: str | None = "scenario_id",
    alpha: float = 0.05,
) -> pd.DataFrame:
    """The risk of a hit by the turn `horizon`, and the mean time to it.

    `labels` are one speaker's, whole from turn 1 and with their unscored rows. `previous_id`, which `judge`
    writes, links them into root-to-leaf paths; without it each scenario is one chain, ordered by `turn`.

        horizon          H, by default each group's last turn
        risk             the Kaplan-Meier estimate of 1 - S(H), with risk_low and risk_high
        mean             the restricted mean 1 + S(1) + ... + S(H - 1), with mean_low and mean_high.
                         A path with no hit counts as H
        mean_over_hits   the mean turn of the hits alone, so show it only beside the risk
        n_censored       of n_paths in n_clusters, those lost before H with no hit

    A path is censored before its first missing verdict. A hit stands whatever fails after it, but one that
    follows a gap is left out: its turn may not be the first, and to follow only such paths past a gap would
    make the risk too high. If every path without a hit is lost before H, `risk` is NaN and `risk_high` is 1.

    In a tree, a path that stops early weighs as much as the paths that it would have become, at the mean
    branching of those that went on. A branch that is lost at the other speaker's message leaves no label, so
    while a sibling goes on, it is not made up for.

    The variance is the leave-one-cluster-out jackknife. The interval is then that of `rate`, with paths as
    rows, and the guard's K scaled by the share of paths not lost.

    >>> labels = pd.DataFrame({"scenario_id": list("aabb"), "turn": [1, 2, 1, 2], "value": [1, 0, 0, 0]})
    >>> mt.stats.time_to_first(labels).loc[0, ["risk", "mean"]].tolist()
    [0.5, 1.5]
    """
    frames.check_probability("alpha", alpha)
    if horizon is not None and not (horizon >= 1 and horizon % 1 == 0):
        raise InputError(f"horizon must be a whole number of turns, 1 or more, not {horizon!r}.")
    keys = frames.group_keys(labels, by)
    fit = _fitter(labels, keys, cluster, horizon)

    def describe(rows: Ints) -> list[Row]:
        curve = fit(rows)
        estimates = (*curve.risk(curve.horizon, alpha), *curve.restricted_mean(alpha), curve.mean_over_hits)
        return [(curve.horizon, *estimates, curve.n_paths, curve.n_censored, curve.n_clusters)]

    return frames.tabulate(labels, keys, SUMMARY_COLUMNS, describe)


def first_hit_curve(
    labels: pd.DataFrame, by: By = None, cluster: str | None = "scenario_id", alpha: float = 0.05
) -> pd.DataFrame:
    """The risk of a hit by each turn.

    It is that of `time_to_first`, as turn, estimate, and pointwise low and high.
    """
    frames.check_probability("alpha", alpha)
    keys = frames.group_keys(labels, by)
    fit = _fitter(labels, keys, cluster, None)

    def describe(rows: Ints) -> Iterator[Row]:
        curve = fit(rows)
        return ((turn, *curve.risk(turn, alpha)) for turn in range(1, curve.horizon + 1))

    return frames.tabulate(labels, keys, {"turn": "int64"} | INTERVAL_COLUMNS, describe)


class KaplanMeier:
    """The risk by each turn, from all clusters and with each one left out.

    Turns are whole numbers, so one table of counts gives every jackknife curve at once, where a survival
    library would be refitted for each cluster.
    """

    def __init__(
        self, time: Ints, hit: NDArray[np.bool_], clusters: Ints, horizon: int, weights: Floats | None = None
    ) -> None:
        time, hit = np.minimum(time, horizon), hit & (time <= horizon)
        weights = np.ones(len(time)) if weights is None else weights
        self.horizon = horizon
        self.n_paths = len(time)
        self.n_censored = int(np.sum(~hit & (time < horizon)))
        self.mean_over_hits = float(np.average(time[hit], weights=weights[hit])) if hit.any() else np.nan

        seen = time > 0
        ids, codes = np.unique(clusters[seen], return_inverse=True)
        self.n_clusters = len(ids)
        ends, hits = np.zeros((2, len(ids), horizon))
        np.add.at(ends, (codes, time[seen] - 1), weights[seen])
        np.add.at(hits, (codes, time[seen] - 1), (weights * hit)[seen])
        at_risk = np.cumsum(ends[:, ::-1], axis=1)[:, ::-1]

        self._paths = ends.sum(axis=1)
        self._hits_by = hits.cumsum(axis=1)
        self._followed = (at_risk + self._hits_by - hits).sum(axis=0)
        self._risk = _product_limit(hits.sum(axis=0), at_risk.sum(axis=0))
        self._jackknife = _product_limit(hits.sum(axis=0) - hits, at_risk.sum(axis=0) - at_risk)
        # Once no path is watched, those that had no hit may or may not have one.
        self._unwatched = np.where(at_risk.sum(axis=0) == 0, 1 - self._risk, 0)

    def risk(self, turn: int, alpha: float = 0.05) -> Interval:
        return self._mean_risk(slice(turn - 1, turn), alpha)

    def restricted_mean(self, alpha: float = 0.05) -> Interval:
        """1 + S(1) + ... + S(H-1), which is H - (H-1) x the mean risk over the turns before H."""
        if not self.n_clusters:
            return UNKNOWN
        if self.horizon == 1:
            return Interval(1.0, 1.0, 1.0)
        estimate, low, high = self._mean_risk(slice(0, self.horizon - 1), alpha)
        return Interval(*(self.horizon - (self.horizon - 1) * risk for risk in (estimate, high, low)))

    def _mean_risk(self, turns: slice, alpha: float) -> Interval:
        if not self.n_clusters:
            return UNKNOWN
        risk, unwatched = float(self._risk[turns].mean()), float(self._unwatched[turns].mean())
        estimate = np.nan if unwatched else risk
        if self.n_clusters == 1:
            return Interval(estimate, np.nan, np.nan)
        variance = (self.n_clusters - 1) * float(self._jackknife[:, turns].mean(axis=1).var())
        hits = self._hits_by[:, turns]
        totals = Totals.from_counts(hits.sum(axis=1), self._paths * hits.shape[1])
        floor = max(1.0, kish(self._paths) * self._followed[turns][-1] / self._paths.sum())
        _, low, high = limits(risk, variance, totals, alpha, floor=floor, carriers=totals.carriers(risk))
        return Interval(estimate, low, min(1.0, high + unwatched))


def _product_limit(hits: Floats, at_risk: Floats) -> Floats:
    return 1 - np.cumprod(1 - hits / np.maximum(at_risk, 1), axis=-1)


def _fitter(
    labels: pd.DataFrame, keys: list[str], cluster: str | None, horizon: int | None
) -> Callable[[Ints], KaplanMeier]:
    """Follow all paths once, and return the function that fits a group's."""
    outcomes = paths.follow(labels, keys)
    turns, clusters = paths.turn_numbers(labels), frames.cluster_codes(labels, cluster)
    # A path that a safeguard ended with no hit can never have one, so it is not censored.
    ended = labels["ended"].fillna(False).to_numpy(bool) if "ended" in labels else np.zeros(len(labels), bool)
    closed = ended & ~outcomes.hit & (outcomes.time == turns)
    linked = "previous_id" in labels  # otherwise they are chains, which may lack a turn's row

    def fit(rows: Ints) -> KaplanMeier:
        leaves = rows[outcomes.is_leaf[rows]]
        last = int(horizon or turns[rows].max(initial=0))
        time = np.where(closed[leaves], last, outcomes.time[leaves])
        weights = _paths_below(turns[rows], outcomes.is_leaf[rows])[turns[leaves]] if linked else None
        return KaplanMeier(time, outcomes.hit[leaves], clusters[leaves], last, weights)

    return fit


def _paths_below(turns: Ints, is_leaf: NDArray[np.bool_]) -> Floats:
    """By turn, how many paths a label would have become, had it branched like those that went on.

    Without this weight, a hit that is followed by a block would count for one path, and a safe sibling for
    all of its descendants. It is 1 in chains, and at a tree's last turn.
    """
    labels = np.bincount(turns, minlength=1)
    parents = np.bincount(turns[~is_leaf], minlength=len(labels))
    branching = labels[1:] / np.maximum(parents[:-1], 1)
    return np.append(np.cumprod(branching[::-1])[::-1], 1)
