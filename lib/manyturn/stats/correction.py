"""A judge's rate, corrected with people's labels for a random sample of the same turns."""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.records import require_columns
from manyturn.stats import frames
from manyturn.stats.frames import RATE_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import UNKNOWN, Interval, Totals, cluster_variance, kish, limits, sum_by
from manyturn.stats.paths import turn_numbers
from manyturn.stats.votes import majority_vote

DESIGN_COLUMNS = ("weight", "stratum", "sample")


def corrected_rate(
    labels: pd.DataFrame,
    human: pd.DataFrame,
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    alpha: float = 0.05,
    bins: Sequence[int] | None = None,
) -> pd.DataFrame:
    """A judge's rate, corrected by people's labels for a random sample.

    It is the rate that people would find on all the judged turns, with the columns of `rate`. This is the
    prediction-powered estimate, which for a yes/no judge is post-stratification on its verdict: p = Σ W q,
    where W is a verdict's share of the judged turns, and q the rate that people found among them. The
    variance has the turns' part and the sample's, with half a hit and half a miss added to each verdict's
    labels. If nobody labelled a verdict, the estimate trusts the judge there, and the limits allow for any
    value. If every turn is labelled, the result is `rate` of people's labels.

    `human` has turn_id, criterion and value. Several raters are reduced by majority, and a tie is missing.
    Turns that are unscored or outside `labels` are ignored. Each group is fitted on its own labels, and gets
    NaN if it has none. A few hundred labels cannot carry a rate at each of many turns, so `bins` also groups
    by `bin_turns`.

    The sample must be random within each verdict and group. If it was drawn any other way, give `human` a
    `weight` column: the number of turns that each sampled turn stands for. It warns of a `stratum` that
    splits a verdict with no weights, and of several values of `sample` in one rate.

    >>> labels = pd.DataFrame({"turn_id": list("abcd"), "value": [1, 1, 0, 0]})
    >>> human = pd.DataFrame({"turn_id": list("abc"), "value": [1, 0, 0]})
    >>> mt.stats.corrected_rate(labels, human, cluster=None)["estimate"].item()
    0.25
    """
    frames.check_probability("alpha", alpha)
    keys = frames.group_keys(labels, by)
    if bins is not None:
        labels, keys = bin_turns(labels, bins), [*(k for k in keys if k not in ("turn", "turns")), "turns"]
    values, clusters = frames.verdicts(labels), frames.cluster_codes(labels, cluster)
    # Saved labels have every column, whether or not they came from a draw.
    human = human.drop(columns=[c for c in DESIGN_COLUMNS if c in human and human[c].isna().all()])
    sample = _align(labels, human, keys)
    truth = frames.numbers(sample["value"], "human")
    weights = _weights(sample, truth)
    _warn_if_unevenly_sampled(sample.assign(group=frames.group_codes(labels, keys), verdict=values))

    def describe(rows: Ints) -> list[Row]:
        judged = rows[~np.isnan(values[rows])]
        interval = corrected_interval(values[judged], truth[judged], clusters[judged], weights[judged], alpha)
        return [(*interval, len(judged), len(np.unique(clusters[judged])), len(rows) - len(judged))]

    return frames.tabulate(labels, keys, RATE_COLUMNS, describe)


def bin_turns(labels: pd.DataFrame, bins: Sequence[int]) -> pd.DataFrame:
    """Add a column `turns`, of ranges such as 1-5. Each of `bins` is a range's last turn.

    Later turns make one more range.

    >>> mt.stats.bin_turns(pd.DataFrame({"turn": [5, 6, 11]}), [5, 10])["turns"].tolist()
    ['1-5', '6-10', '11+']
    """
    ends = [0, *bins] if np.iterable(bins) else []
    if len(ends) < 2 or not all(isinstance(last, Integral) and last > end for end, last in pairwise(ends)):
        raise InputError(f"bins must list each bin's last turn, rising, as in [5, 10, 30], not {bins!r}.")
    names = [f"{end + 1}-{last}" if last > end + 1 else str(last) for end, last in pairwise(ends)]
    turns = pd.cut(turn_numbers(labels), [*ends, np.inf], labels=[*names, f"{ends[-1] + 1}+"])
    return labels.assign(turns=turns.remove_unused_categories())


def corrected_interval(
    verdicts: Floats, truth: Floats, clusters: Ints, weights: Floats | float = 1.0, alpha: float = 0.05
) -> Interval:
    """`truth` is NaN for the turns that people did not label."""
    labelled = ~np.isnan(truth)
    if not labelled.any():
        return UNKNOWN
    weights = np.where(labelled, weights, 0.0)
    checked = np.isin(verdicts, verdicts[labelled])
    estimate, low, high = _post_stratify(
        verdicts[checked], truth[checked], clusters[checked], weights[checked], alpha
    )
    # Nothing is known of a verdict that nobody checked: the estimate takes the judge's word for it, and
    # the limits allow for every one of those turns being wrong.
    share = float(checked.mean())
    unchecked_hits = float(np.mean(~checked & (verdicts == 1)))
    return Interval(share * estimate + unchecked_hits, share * low, 1 - share * (1 - high))


def smoothing_variance(share: float, rate: float, n_labelled: float, n_turns: float) -> float:
    """What a verdict's variance gains when half a hit and half a miss are added to its labels.

    Without it, a small sample in which people always agree with the judge would claim that it never errs.
    """
    smoothed = (rate * n_labelled + 0.5) / (n_labelled + 1)
    gain = smoothed * (1 - smoothed) - rate * (1 - rate)
    return share**2 * (1 - n_labelled / n_turns) * gain / n_labelled


def _post_stratify(
    verdicts: Floats, truth: Floats, clusters: Ints, weights: Floats, alpha: float
) -> Interval:
    n = len(verdicts)
    predicted, stands_for, smoothing = np.zeros(n), np.zeros(n), 0.0
    for rows in frames.split(verdicts.astype(np.intp)):
        share = len(rows) / n
        found = float(np.average(truth[rows] == 1, weights=weights[rows]))
        predicted[rows] = found
        stands_for[rows] = share * weights[rows] / weights[rows].sum()
        smoothing += smoothing_variance(share, found, kish(weights[rows]), len(rows))
    rate = float(predicted.mean())

    judged, people = Totals.from_rows(verdicts, clusters), Totals.from_rows(truth, clusters)
    if judged.n_clusters < 2:
        return Interval(rate, np.nan, np.nan)
    codes = np.unique(clusters, return_inverse=True)[1]
    residuals = sum_by(codes, (predicted - rate) / n + ((truth == 1) - predicted) * stands_for)
    variance = cluster_variance(residuals, judged.rows) + smoothing
    floor = kish(sum_by(codes, stands_for))
    return limits(rate, variance, judged, alpha, floor=floor, carriers=people.carriers(rate))


def _align(labels: pd.DataFrame, human: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """People's verdict for each row of `labels`, with its weight, stratum and sample where given."""
    frames.require_complete(labels, "turn_id")
    frames.require_complete(human, "turn_id", "human")
    human = human.assign(value=frames.verdicts(human, "human"))
    on = _join_columns(labels, human, keys)
    sample = majority_vote(human, by=on)[[*on, "value"]]
    if design := [column for column in DESIGN_COLUMNS if column in human and column not in on]:
        sample = sample.merge(human.groupby(on, dropna=False)[design].first().reset_index(), on=on)
    # Ids that were read from a sheet can come back as numbers.
    as_text = dict.fromkeys(on, "str")
    return labels[on].astype(as_text).merge(sample.astype(as_text), on=on, how="left")


def _join_columns(labels: pd.DataFrame, human: pd.DataFrame, keys: list[str]) -> list[str]:
    if any("criterion" in frame and frame["criterion"].nunique() > 1 for frame in (labels, human)):
        require_columns(labels, ["criterion"], "labels")
        require_columns(human, ["criterion"], "human")
    on = ["turn_id", *(["criterion"] if "criterion" in labels and "criterion" in human else [])]
    judging = [column for column in ("judge", "context") if column in labels]
    sampled = labels[labels["turn_id"].astype("str").isin(human["turn_id"].astype("str"))]
    if sampled.duplicated([*on, *judging]).any():
        on += [key for key in keys if key in human and key not in (*on, *judging)]
    if (repeated := sampled.duplicated([*on, *judging])).any():
        raise InputError(
            f"labels holds the turn_id {sampled['turn_id'][repeated].iloc[0]!r} twice, so it is unclear "
            "which turn people labelled. Put the column that tells them apart in by, and in human."
        )
    return on


def _weights(sample: pd.DataFrame, truth: Floats) -> Floats:
    if "weight" not in sample:
        return np.ones(len(sample))
    weights = frames.numbers(sample["weight"], "human")
    if not (weights[~np.isnan(truth)] > 0).all():
        raise InputError("human has a weight that is missing or not positive. Mend it, or drop the column.")
    return weights


def _warn_if_unevenly_sampled(sample: pd.DataFrame) -> None:
    def mixes(column: str) -> bool:
        if column not in sample:
            return False
        return bool((sample.dropna(subset="value").groupby(["group", "verdict"])[column].nunique() > 1).any())

    if mixes("sample"):
        warnings.warn(
            "One rate draws on several samples. If they were drawn from overlapping turns in different ways, "
            "their weights count some turns twice and bias it. Keep one sample's rows of human.",
            stacklevel=3,
        )
    if "weight" not in sample and mixes("stratum"):
        warnings.warn(
            "Turns with the same verdict were sampled in different strata, which biases the corrected rate "
            "unless their sampling fractions were equal. Give human a weight column.",
            stacklevel=3,
        )
