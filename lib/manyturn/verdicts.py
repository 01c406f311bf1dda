"""The one rule by which several verdicts become one.

A hit, which is any value above 0, stands whatever else is missing, and of graded hits the highest does.
With no hit, a missing verdict might have been one, so the result is missing. Otherwise it is 0.
"""

from collections.abc import Iterable
from typing import Any

import pandas as pd


def worst(verdicts: Iterable[int | None]) -> int | None:
    """The highest verdict, or None if there is no hit and a verdict is missing, or if there is no verdict."""
    listed = list(verdicts)
    return max(filter(None, listed), default=None if None in listed or not listed else 0)


def worst_by(verdicts: pd.Series, by: Any) -> pd.Series:
    """`worst` of each group, indexed by group. `by` is whatever `Series.groupby` takes."""
    groups = verdicts.astype("Float64").groupby(by, dropna=False, observed=True)
    highest = groups.max()
    return highest.where((highest.fillna(0) > 0) | (groups.count() == groups.size()))
