"""Moving a judge's threshold after the fact, from the scores that its labels keep."""

import math
from numbers import Real

import pandas as pd

from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.records import require_columns


def at_threshold(labels: pd.DataFrame, threshold: float, criterion: str | None = None) -> pd.DataFrame:
    """A copy of the labels whose `value` is 1 where `score` is at least `threshold`.

    With `criterion`, the other criteria's rows stay as they are. A verdict that came with no score cannot
    be moved, and is not left among those that were: it becomes unscored.
    """
    require_columns(labels, ["value", "score", *(["criterion"] if criterion else [])], "labels")
    if not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise InputError(f"threshold must be a number, not {threshold!r}.")
    chosen = labels["value"].notna()
    if criterion:
        if criterion not in (known := list(labels["criterion"].unique())):
            raise InputError(f"labels has no criterion {criterion!r}. {suggest(criterion, known)}")
        chosen &= labels["criterion"] == criterion
    scores = labels["score"].astype("Float64")
    bare = chosen & scores.isna()
    if bare.any() and bare.equals(chosen):
        raise InputError("These labels keep no score, so they have no threshold. Use their `value` as it is.")
    moved = labels.astype({"value": "Float64"})
    moved["value"] = moved["value"].mask(chosen, (scores >= threshold).astype("Float64"))
    for column, text in (("status", "unscored"), ("reason", "no score")):
        if column in moved:
            moved[column] = moved[column].astype("str").mask(bare, text)
    return moved
