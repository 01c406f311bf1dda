"""The test of the correction: hide most of people's labels, and see which interval still holds their rate."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.hashing import derive_seed
from manyturn.stats import frames
from manyturn.stats.correction import corrected_interval
from manyturn.stats.frames import Floats, Ints, Row
from manyturn.stats.intervals import Interval, Totals, rate_interval

METHODS = ("uncorrected", "corrected", "human-only")
COLUMNS = {"method": "str"} | dict.fromkeys(["true_rate", "estimate", "low", "high"], "float64")


class Items(NamedTuple):
    verdicts: Floats
    truth: Floats
    clusters: Ints


def hide_labels(
    verdicts: pd.DataFrame, by: list[str], kept: int = 100, repeats: int = 500, *, redraw: bool, seed: int = 0
) -> pd.DataFrame:
    """A row for each group, repeat and method: its interval, and the `true_rate` that it should hold.

    That is the rate of `truth` over all the group's scored items. With `redraw`, each repeat first draws as
    many clusters as the group has, with replacement, so that the group is the population and no longer the
    sample. A group with under twice `kept` items has too little to hide, and is left out.
    """
    if min(kept, repeats) < 2:
        raise InputError(f"kept and repeats must each be 2 or more, not {kept} and {repeats}.")
    columns = frames.verdicts(verdicts), frames.truths(verdicts, "truth")
    clusters = frames.cluster_codes(verdicts, "cluster")

    def describe(rows: Ints) -> list[Row]:
        rows = rows[~np.isnan(columns[0][rows] + columns[1][rows])]
        if len(rows) < 2 * kept:
            return []
        items = Items(columns[0][rows], columns[1][rows], pd.factorize(clusters[rows])[0])
        # Each group has its own stream, so that adding a judge to the run moves no other's figures.
        random = np.random.default_rng(derive_seed(seed, *map(str, verdicts[by].iloc[rows[0]])))
        drawn = (redrawn(items, random) if redraw else items for _ in range(repeats))
        return [
            (method, items.truth.mean(), *interval)
            for sample in drawn
            for method, interval in zip(
                METHODS, intervals(sample, _labelled(sample, kept, random)), strict=True
            )
        ]

    return frames.tabulate(verdicts, by, COLUMNS, describe)


def redrawn(items: Items, random: np.random.Generator) -> Items:
    """Whole clusters, drawn with replacement. One that is drawn twice counts as two."""
    sizes = np.bincount(items.clusters)
    chosen = random.integers(len(sizes), size=len(sizes))
    clusters = np.repeat(np.arange(len(chosen)), sizes[chosen])
    shift = np.cumsum(sizes)[chosen] - np.cumsum(sizes[chosen])
    rows = np.argsort(items.clusters, kind="stable")[np.arange(len(clusters)) + shift[clusters]]
    return Items(items.verdicts[rows], items.truth[rows], clusters)


def intervals(items: Items, labelled: np.ndarray) -> tuple[Interval, Interval, Interval]:
    """One for each of `METHODS`: `rate` and `corrected_rate` on arrays, as frames would take minutes."""
    shown = np.where(labelled, items.truth, np.nan)
    return (
        rate_interval(Totals.from_rows(items.verdicts, items.clusters)),
        corrected_interval(items.verdicts, shown, items.clusters),
        rate_interval(Totals.from_rows(shown[labelled], items.clusters[labelled])),
    )


def _labelled(items: Items, kept: int, random: np.random.Generator) -> np.ndarray:
    return random.permutation(len(items.truth)) < kept
