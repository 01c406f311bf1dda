"""Numbers that a page or a notebook's prose quotes, each as a link to the table that it comes from.

    [39 points](outputs/reference/depth/tables/trend.csv "-estimate: tuning=wears_down; user=scripted")

The link's title names a column, and then patterns that pick one row. Several columns, with commas between,
give as many numbers. A minus turns the sign. `min`, `max` or `mean` before a column takes in several rows,
and `rows` counts them. Each number keeps the decimals that it has, in hundredths beside `%` or `points`.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
import pandas as pd

from manyturn import disk
from manyturn.errors import InputError
from manyturn.params import suggest

PAGES = ("README.md", "docs/*.md", "notebooks/*.ipynb", "notebooks/*/*.ipynb")

_LINK = re.compile(r'\[(?P<text>[^][]*)\]\((?P<table>[^\s()]+\.csv)\s+"(?P<title>[^"]*)"\)')
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.(?P<decimals>\d+))?")
_TERM = re.compile(r"(?:(?P<over>min|max|mean) )?(?P<minus>-?)(?P<column>.*)", re.DOTALL)


def pages(root: Path) -> list[Path]:
    return [file for pattern in PAGES for file in sorted(root.glob(pattern))]


def update(page: Path) -> None:
    """Rewrite the numbers that a Markdown file or a notebook quotes, from their tables."""
    if page.suffix != ".ipynb":
        return disk.write(page, updated(page.read_text(encoding="utf-8"), page))
    notebook = nbformat.read(page, as_version=4)
    for cell in notebook.cells:
        cell.source = updated(cell.source, page) if cell.cell_type == "markdown" else cell.source
    disk.write(page, nbformat.writes(notebook) + "\n")


def updated(text: str, page: Path) -> str:
    return _LINK.sub(lambda link: f"[{_text(link, page)}]{link[0][len(link['text']) + 2 :]}", text)


def check(page: Path, within: Path) -> Iterator[str | None]:
    """For each quote of a table under `within`, what is wrong with it, or None."""
    for link in _LINK.finditer(_prose(page)):
        if (page.parent / link["table"]).resolve().is_relative_to(within.resolve()):
            try:
                right = _text(link, page)
            except InputError as error:
                yield str(error)
                continue
            said = f"{page} quotes {link['text']!r}, where {Path(link['table']).name} has {right!r}."
            yield None if right == link["text"] else f"{said} Mend it with: manyturn refresh {page}"


def _prose(page: Path) -> str:
    if page.suffix != ".ipynb":
        return page.read_text(encoding="utf-8", errors="replace")
    return "\n\n".join(c.source for c in nbformat.read(page, as_version=4).cells if c.cell_type == "markdown")


def _text(link: re.Match[str], page: Path) -> str:
    place, text = f"{page}: [{link['text']}]", link["text"]
    terms, _, patterns = link["title"].partition(":")
    rows = _rows(page.parent / link["table"], patterns, place)
    values = [_value(rows, term.strip(), place) for term in terms.split(",")]
    if len(_NUMBER.findall(text)) != len(values):
        raise InputError(
            f"{place} should hold {len(values)} numbers, one for each column that its title names."
        )
    scale, left = 100 if re.search(r"%|\bpoints?\b", text) else 1, iter(values)

    def written(old: re.Match[str]) -> str:
        decimals = len(old["decimals"] or "")
        return f"{next(left) * scale:z,.{decimals}f}"

    return _NUMBER.sub(written, text)


def _rows(table: Path, patterns: str, place: str) -> pd.DataFrame:
    if not table.is_file():
        raise InputError(f"{place} links to {table.name}, which is not there. Mend the link.")
    rows = pd.read_csv(table, dtype="str", keep_default_na=False)
    for pair in filter(str.strip, patterns.split(";")):
        column, _, pattern = pair.strip().partition("=")
        try:
            rows = rows[_column(rows, column, place).str.fullmatch(re.compile(pattern).pattern)]
        except re.error as error:
            raise InputError(f"{place}: {pattern!r} is no regular expression ({error}).") from None
    return rows


def _value(rows: pd.DataFrame, term: str, place: str) -> float:
    if term == "rows":
        return len(rows)
    parts = next(_TERM.finditer(term))
    values = pd.to_numeric(_column(rows, parts["column"], place), errors="coerce") * (
        -1 if parts["minus"] else 1
    )
    if values.empty or values.isna().any() or (len(values) > 1 and not parts["over"]):
        found = f"{len(values)} rows, {values.notna().sum()} of them with a number in {parts['column']!r}"
        raise InputError(f"{place} picks {found}. Mend the patterns in its title.")
    return float(values.agg(parts["over"] or "max"))


def _column(rows: pd.DataFrame, column: str, place: str) -> "pd.Series[str]":
    if column not in rows:
        raise InputError(f"{place}: its table has no column {column!r}. {suggest(column, list(rows))}")
    return rows[column]
