"""A table in its three forms: in the notebook, as CSV and as LaTeX. In each, text stays text."""

import re
from html import escape as escape_html
from pathlib import Path

import pandas as pd
from IPython.display import HTML, display

from manyturn import disk
from manyturn.expectations import FAILED
from manyturn.report.latex import escape

DECIMALS = 6  # in the CSV; the last digits of a float differ between machines
MAX_TABULAR_ROWS, ROWS_A_PAGE = 1000, 40  # TeX cannot measure a box that is much taller than the first


def show(table: pd.DataFrame, decimals: int = 2) -> None:
    """Display every row. nbval would compare only the rows that pandas chose to print."""
    html = (
        readable(table, decimals).to_html(index=False, border=0)
        if len(table)
        else "<p>No rows in this run.</p>"
    )
    if note := warning(table):  # the last column of a wide table is off the screen
        html = f"<p><b>{escape_html(note)}</b></p>{html}"
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'))


def warning(table: pd.DataFrame) -> str:
    """A sentence that names the failed checks on which the table's rows rest, or an empty string."""
    marks = table[FAILED].dropna().astype("str") if FAILED in table else pd.Series([], dtype="str")
    counts = marks[marks != ""].str.split(", ").explode().value_counts(sort=False)
    named = ", ".join(f"{check} ({n:,} of {len(table):,} rows)" for check, n in counts.items())
    return f"Rests on failed checks: {named}." if named else ""


def write(table: pd.DataFrame, stem: Path, decimals: int = 2) -> None:
    cells = table.round(DECIMALS).astype(object).map(_csv_cell).rename(columns=_csv_cell)
    disk.write(Path(f"{stem}.csv"), cells.to_csv(index=False, lineterminator="\n"))
    disk.write(Path(f"{stem}.tex"), _latex(readable(table, decimals)))


def readable(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    """All cells as text, with each interval in brackets after its estimate."""
    text = table.astype(object).map(lambda value: _cell(value, decimals)).astype(object)
    for column in table.columns:
        low, high = ("low", "high") if column == "estimate" else (f"{column}_low", f"{column}_high")
        if low in text and high in text:
            text[column] = [
                f"{value} ({lower}, {upper})" if lower else value
                for value, lower, upper in zip(text[column], text.pop(low), text.pop(high), strict=True)
            ]
    return text


def _cell(value: object, decimals: int) -> str:
    if pd.isna(value) is True:  # a list gives an array
        return ""
    return f"{value:z.{decimals}f}" if isinstance(value, float) else str(value)


def _csv_cell(value: object) -> object:
    if isinstance(value, float):
        return value + 0.0  # rounding leaves -0.0
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value


def _latex(text: pd.DataFrame) -> str:
    header, *rows = (
        " & ".join(escape(str(cell)) for cell in row) + r" \\" for row in [text.columns, *text.to_numpy()]
    )
    begin = rf"\begin{{tabular}}{{{'l' * len(text.columns)}}}"
    pages = [rows]
    if len(rows) > MAX_TABULAR_ROWS:
        pages = [rows[start : start + ROWS_A_PAGE] for start in range(0, len(rows), ROWS_A_PAGE)]
    return "\n".join(
        "\n".join([begin, r"\hline", header, r"\hline", *page, r"\hline", r"\end{tabular}", ""])
        for page in pages
    )
