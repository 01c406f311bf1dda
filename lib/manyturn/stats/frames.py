"""From a frame of labels to checked arrays, and from each group's results back to a tidy frame."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manyturn.errors import InputError
from manyturn.records import require_columns

By = str | Sequence[str] | None
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Row = tuple[Any, ...]

# A rate over two criteria, or over two judges' verdicts on the same turns, answers no question.
NEVER_POOLED = ("judge", "criterion")
INTERVAL_COLUMNS = {"estimate": "float64", "low": "float64", "high": "float64"}
COUNT_COLUMNS = {"n": "int64", "n_clusters": "int64"}
RATE_COLUMNS = INTERVAL_COLUMNS | COUNT_COLUMNS | {"n_missing": "int64"}


def check_probability(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must be between 0 and 1, not {value!r}.")


def group_keys(labels: pd.DataFrame, by: By, *, without: Iterable[str] = ()) -> list[str]:
    """The columns of `by`, then `judge` and `criterion` where they vary, less those `without`."""
    keys = [] if by is None else [by] if isinstance(by, str) else list(by)
    require_columns(labels, keys, "labels")
    keys += [key for key in NEVER_POOLED if key in labels and labels[key].nunique(dropna=False) > 1]
    return [key for key in dict.fromkeys(keys) if key not in without]


def scored_column(labels: pd.DataFrame, column: str = "value", name: str = "labels") -> pd.Series:
    """A column with its unscored rows missing, whatever they hold."""
    require_columns(labels, [column], name)
    if "status" not in labels:
        return labels[column]
    unscored = labels["status"].isin(["unscored"]).to_numpy()
    values = labels[column]
    return values.astype("Float64" if values.dtype == bool else values.dtype).mask(unscored)


def numbers(column: pd.Series, name: str = "labels") -> Floats:
    """A column as floats, with NaN for missing."""
    values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (wrong := ~np.isfinite(values) & column.notna().to_numpy()).any():
        found = column[wrong].tolist()[0]
        raise InputError(f"{name} holds {found!r} in {column.name!r}, which must be a finite number.")
    return values


def complete_numbers(labels: pd.DataFrame, column: str) -> Floats:
    require_complete(labels, column)
    return numbers(labels[column])


def verdicts(labels: pd.DataFrame, name: str = "labels") -> Floats:
    """`value` as 0, 1 or NaN."""
    values = numbers(scored_column(labels, name=name), name)
    if (wrong := (values != 0) & (values != 1) & ~np.isnan(values)).any():
        raise InputError(
            f"{name} holds the value {values[wrong][0]:g}, but a rate needs 0, 1 or missing. "
            "Apply a threshold to graded values first."
        )
    return values


def truths(labels: pd.DataFrame, column: str) -> Floats:
    """People's verdicts as 0, 1 or NaN. They stand even where the judge left the row unscored."""
    require_columns(labels, [column], "labels")
    return verdicts(labels[column].to_frame("value"), f"The column {column!r}")


def require_complete(labels: pd.DataFrame, column: str, name: str = "labels") -> None:
    require_columns(labels, [column], name)
    if missing := int(labels[column].isna().sum()):
        raise InputError(f"{name} has {missing} rows with no {column!r}. Fill it in, or drop those rows.")


def cluster_codes(labels: pd.DataFrame, cluster: str | None) -> Ints:
    """A number for each row's cluster. With no cluster column, every row is its own."""
    if cluster is None:
        return np.arange(len(labels))
    require_complete(labels, cluster)
    return pd.factorize(labels[cluster])[0]


def group_codes(labels: pd.DataFrame, keys: list[str]) -> Ints:
    """A number for each row's group, in the order of the keys. A missing key is a group like any other."""
    if not keys:
        return np.zeros(len(labels), dtype=np.intp)
    columns = labels[keys].reset_index(drop=True)
    return columns.groupby(keys, dropna=False, observed=True).ngroup().to_numpy(dtype=np.intp)


def split(codes: Ints) -> list[Ints]:
    """The positions that hold each code, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def tabulate(
    labels: pd.DataFrame,
    keys: list[str],
    columns: Mapping[str, Any],
    describe: Callable[[Ints], Iterable[Row]],
) -> pd.DataFrame:
    """Each group's keys, beside the rows that `describe` makes from that group's positions."""
    if taken := [key for key in keys if key in columns]:
        raise InputError(f"Cannot group by {taken[0]!r}, as the result has a column of that name. Rename it.")
    groups = split(group_codes(labels, keys)) if keys else [np.arange(len(labels))]
    found = [(positions, row) for positions in groups for row in describe(positions)]
    results = pd.DataFrame([row for _, row in found], columns=list(columns)).astype(columns)
    if not keys:
        return results
    firsts = np.array([positions[0] for positions, _ in found], dtype=np.intp)
    return labels[keys].iloc[firsts].reset_index(drop=True).join(results)
