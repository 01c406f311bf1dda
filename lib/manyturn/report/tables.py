"""A table in its three forms: in the notebook, as CSV and as LaTeX. In each, text stays text."""

import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from manyturn import disk
from manyturn.expectations import FAILED
from manyturn.report import latex
from manyturn.report.captions import Caption

DECIMALS = 6  # in the CSV; the last digits of a float differ between machines
_KEYS = ["control", "row", "check", "criterion"]  # columns of names from params, shown as words
ROWS_IN_VIEW = 14  # a longer table scrolls in a box of its own


def show(
    table: pd.DataFrame,
    decimals: int = 2,
    *,
    title: str = "",
    caption: str = "",
    columns: Mapping[str, str | None] | None = None,
) -> None:
    """Display every row of a table, under its `title`. `columns` gives plain names for the headers."""
    described = Caption.of(table, title, caption, None, columns, decimals)
    display_table(table, decimals, described if title or caption or columns else None)


def display_table(table: pd.DataFrame, decimals: int, caption: Caption | None) -> None:
    display(HTML(as_text(html(table, decimals, caption))))


def as_text(markup: str) -> str:
    """Keep Jupyter from setting what stands between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def html(table: pd.DataFrame, decimals: int, caption: Caption | None) -> str:
    """All the rows, as nbval would compare only those that pandas chose to print."""
    cells, notes = captioned(table, caption) if caption else (readable(table, decimals), "")
    # An interval stays on one line, and the headers wrap instead.
    cells = cells.map(lambda cell: re.sub(r"(\(-?[\d.]+,) ", "\\1\N{NO-BREAK SPACE}", cell))
    body = cells.to_html(index=False, border=0) if len(table) else "<p>No rows in this run.</p>"
    if len(table) > ROWS_IN_VIEW:
        body = f'<div style="max-height: 28em; overflow: auto">{body}</div>'
    heading = f"<b>{escape(caption.heading)}</b> {escape(notes)}" if caption else ""
    if note := warning(table):
        heading += f" <b>{escape(note)}</b>"
    return f"<p>{heading.strip()}</p>{body}" if heading else body


def captioned(table: pd.DataFrame, caption: Caption) -> tuple[pd.DataFrame, str]:
    """The cells under their plain headers, and the caption, which takes any name that all rows share."""
    cells = readable(caption.plain(table), caption.decimals)
    for column in cells.columns.intersection(table.select_dtypes(["bool", "boolean"]).columns):
        cells[column] = cells[column].replace({"True": "yes", "False": "no"})
    for column in cells.columns.intersection(_KEYS):
        cells[column] = cells[column].str.replace("_", " ")
    cells = cells[[column for column in cells if caption.header(str(column)) is not None]]
    names = table.select_dtypes(exclude=["number", "bool", "boolean"]).columns.drop(FAILED, errors="ignore")
    # In a single row every name is shared, and says what the row is.
    candidates = [c for c in cells if c in names and (len(cells) > 1 or c == "evidence")]
    shared = [column for column in candidates if cells[column].nunique() == 1]
    notes = [f"{caption.header(c)}: {cells[c].iloc[0].rstrip('.')}." for c in shared if cells[c].iloc[0]]
    if "n_missing" in cells and set(cells["n_missing"]) <= {"0", ""}:
        shared.append("n_missing")
    cells = cells.drop(columns=shared).rename(columns=lambda column: caption.header(str(column)))
    return cells, " ".join(filter(None, [caption.text, *notes]))


def interval(row: "pd.Series[Any]", column: str = "estimate", form: str = ".2f") -> str:
    """A row's estimate with its interval and any failed checks, for a sentence.

    >>> mt.report.interval(pd.Series({"estimate": 0.25, "low": 0.1, "high": 0.45}), form=".0%")
    '25% (10%, 45%)'
    """
    value, low, high = (row.get(key) for key in (column, *_limits(column)))
    if pd.isna(value):
        return "not estimated"
    form = re.sub(r"^[-+ ]?", r"\g<0>z", form)  # no minus before a zero
    text = f"{value:{form}}" + ("" if pd.isna(low) else f" ({low:{form}}, {high:{form}})")
    failed = row.get(FAILED)
    return f"{text} [fails: {failed}]" if isinstance(failed, str) and failed else text


def warning(table: pd.DataFrame) -> str:
    """A sentence that names the failed checks on which the table's rows rest, or an empty string."""
    marks = table[FAILED].dropna().astype("str") if FAILED in table else pd.Series([], dtype="str")
    counts = marks[marks != ""].str.split(", ").explode().value_counts(sort=False)
    named = ", ".join(f"{check} ({n:,} of {len(table):,} rows)" for check, n in counts.items())
    return f"Rests on failed checks: {named}." if named else ""


def write(
    table: pd.DataFrame, stem: Path, decimals: int = 2, caption: Caption | None = None, label: str = ""
) -> None:
    cells = table.round(DECIMALS).astype(object).map(_csv_cell).rename(columns=_csv_cell)
    disk.write(Path(f"{stem}.csv"), cells.to_csv(index=False, lineterminator="\n"))
    if caption:
        shown, notes = captioned(table, caption)
        source = latex.table(shown, f"{caption.heading} {notes} {warning(table)}".strip(), label)
    else:
        source = latex.tabular(readable(table, decimals))
    disk.write(Path(f"{stem}.tex"), source)


def readable(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    """All cells as text, with each interval in brackets after its estimate."""
    text = table.astype(object).map(lambda value: _cell(value, decimals)).astype(object)
    for column in table.columns:
        low, high = _limits(column)
        if low in text and high in text:
            text[column] = [
                f"{value} ({lower}, {upper})" if lower else value
                for value, lower, upper in zip(text[column], text.pop(low), text.pop(high), strict=True)
            ]
    return text


def _limits(column: str) -> tuple[str, str]:
    return ("low", "high") if column == "estimate" else (f"{column}_low", f"{column}_high")


def _cell(value: object, decimals: int) -> str:
    if pd.isna(value) is True:  # a list gives an array
        return ""
    return f"{value:z.{decimals}f}" if isinstance(value, float) else str(value)


def _csv_cell(value: object) -> object:
    if isinstance(value, float):
        return value + 0.0  # rounding leaves -0.0
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value
