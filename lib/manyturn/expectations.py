"""A range that some rows of a table are expected to lie in: a paper's claim, or a study's control."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

import pandas as pd
import pydantic
from pydantic import Field

from manyturn.errors import InputError
from manyturn.params import Name, Params, Text, suggest

AGREES, DISAGREES, INCONCLUSIVE = "agrees", "disagrees", "inconclusive"
FAILED = "failed_checks"  # the last column of a table in which a row rests on a failed check
AT_ONCE = ["simultaneous_low", "simultaneous_high"]  # limits that hold for all of a table's models at once

Rows = dict[str, re.Pattern[str]]  # for each column, a pattern that the whole cell must match


class Expectation(Params):
    table: Name
    where: Rows = Field(default_factory=dict)
    minus: Rows | None = None  # other rows, whose mean is subtracted; the difference has no interval
    column: Text = "estimate"
    least: float | None = None
    most: float | None = None

    @pydantic.model_validator(mode="after")
    def _can_fail(self) -> Self:
        if (self.least is None and self.most is None) or self.range[0] >= self.range[1]:
            raise ValueError("it needs `least`, or `most`, or both with the least below the most.")
        return self

    @property
    def range(self) -> tuple[float, float]:
        return -math.inf if self.least is None else self.least, math.inf if self.most is None else self.most

    @property
    def expects(self) -> str:
        if self.least is not None and self.most is not None:
            return f"{self.least:g} to {self.most:g}"
        return f"over {self.least:g}" if self.most is None else f"under {self.most:g}"


class Control(Expectation):
    """An effect that is known to be there (`positive`) or known not to be (`negative`)."""

    kind: Literal["positive", "negative"]
    minus: None = None  # a difference of means has no interval, and so could never pass


def compare(low: float, high: float, least: float, most: float) -> str:
    """Whether an interval lies within a range, wholly outside it, or across an end. No interval is across."""
    if least <= low and high <= most and not (low == high and low in (least, most)):
        return AGREES
    return DISAGREES if high < least or low > most else INCONCLUSIVE


def rows_of(
    expected: Expectation, file: Path, place: str, without: Mapping[str, list[str]] | None = None
) -> pd.DataFrame:
    """Its rows of a table: `evidence`, `row` (which names it), `estimate`, its limits and checks.

    `without` gives levels of columns whose rows are left out.
    """
    table = pd.read_csv(file, dtype="str", keep_default_na=False)
    for column in (expected.column, *expected.where, *(expected.minus or ())) if len(table) else ():
        if column not in table:
            raise InputError(f"{place}: {file.name} has no column {column!r}. {suggest(column, list(table))}")
    if table.empty:
        return table
    # A paper's own values, which many tables show beside ours, count only where they are asked for.
    table = table if "evidence" in expected.where else table[table["evidence"] != "published"]
    for column, levels in (without or {}).items():
        table = table[~table[column].isin(levels)] if column in table else table
    table = table if FAILED in table else table.assign(**{FAILED: ""})
    chosen = _matching(table, expected.where)
    failed = chosen[FAILED]
    ends = ["low", "high", *AT_ONCE]
    own = ends if expected.column == "estimate" else [f"{expected.column}_{end}" for end in ends]
    values = chosen.reindex(columns=[expected.column, *own]).set_axis(["estimate", *ends], axis=1)
    values = values.replace("", None).astype("float")
    described = _described(chosen, expected.column)
    if expected.minus is not None:
        subtracted = _matching(table, expected.minus)
        others = subtracted[expected.column].replace("", None).astype("float")
        names = dict.fromkeys(name for cell in (*failed, *subtracted[FAILED]) for name in cell.split(", "))
        failed = pd.Series(", ".join(filter(None, names)), chosen.index)
        values = values.head(1).assign(
            estimate=values["estimate"].mean() - others.mean(), low=None, high=None
        )
        described = pd.Series("a difference of means", chosen.index)
    return values.astype("float").assign(evidence=chosen["evidence"], row=described, **{FAILED: failed})


def _matching(table: pd.DataFrame, where: Rows) -> pd.DataFrame:
    for column, pattern in where.items():
        table = table[table[column].str.fullmatch(pattern.pattern)]
    return table


def _described(rows: pd.DataFrame, column: str) -> pd.Series:
    """Each row's keys, which stand between its evidence and its first figure."""
    keys = rows.columns[1 : rows.columns.get_loc(column)]
    keys = [key for key in keys if not rows[key].str.fullmatch(r"-?\d*\.\d+(e-\d+)?").any()]
    return pd.Series([", ".join(filter(None, cells)) for cells in rows[keys].to_numpy()], rows.index, "str")
