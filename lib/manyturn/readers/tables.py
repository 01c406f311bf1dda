"""Users' tables (CSV, TSV, XLSX), read as text: `NA` is not missing and `007` is not seven."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.errors import InputError
from manyturn.readers.text_files import DEFAULT_ENCODING, check_size, open_text

MAX_BYTES = 200_000_000  # of a text file, or of what a workbook unpacks to
MAX_ROWS = 2_000_000  # of a worksheet, or lines of a text file
MAX_COLUMNS = 1_000
MAX_CELL = 10_000_000  # characters
HEADER_ROWS = 50  # how far down the header may be
# How R, pandas and spreadsheets write a value that is not there, for the callers that expect one.
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
YES_NO = {**dict.fromkeys(["yes", "y", "true", "t"], 1), **dict.fromkeys(["no", "n", "false", "f"], 0)}

Column = str | tuple[str, ...]  # a name, or a name followed by others that mean the same
Row = tuple[int, list[str]]  # the line on which it starts, and its cells


def read_table(
    path: str | Path,
    required: Sequence[Column],
    optional: Sequence[Column] = (),
    *,
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
    quoted: bool = True,
    others: bool = False,
) -> pd.DataFrame:
    """The named columns as stripped text, indexed by each row's line in the file. An empty cell is "".

    The header is the row that holds every required name, whatever its case and spacing. An optional column
    that the file lacks is left out, and `others` keeps the columns that were not asked for. `sheet` chooses
    a worksheet. With `quoted=False` a quotation mark is an ordinary character, as in some TSV files.

    The header is sought among the first 50 rows that are not empty, and `_` and `-` do not count in it. Empty
    rows and repeated headers are passed over. A first line `sep=` may name the separator. By default the
    worksheet is the one with the required columns.
    """
    path = Path(path)
    wanted = _Wanted([_names(column) for column in required], [_names(column) for column in optional])
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or .csv.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        header, rows = _from_workbook(path, wanted, sheet)
    else:
        header, rows = _from_text(path, wanted, encoding, quoted)
    return _frame(path, header, rows, wanted.positions(path, header, others))


def place(path: str | Path, line: object) -> str:
    """Where a row is, for a message: a spreadsheet shows rows, and an editor shows lines."""
    return f"{path}, {'row' if Path(path).suffix.lower() in ('.xlsx', '.xlsm') else 'line'} {line}"


def fold(name: str) -> str:
    """What is left of a column's name when case, spacing and the encoding of accents do not count."""
    return re.sub(r"[\s_\-\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()


def number(cell: str) -> float | None:
    """The number in a cell, or None. Only for small numbers, where a comma must be a decimal mark."""
    text = unicodedata.normalize("NFKC", cell).strip().replace(",", ".")
    return float(text) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text) else None


def _names(column: Column) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else tuple(column)


@dataclass(frozen=True)
class _Wanted:
    required: list[tuple[str, ...]]
    optional: list[tuple[str, ...]]

    def missing(self, cells: list[str]) -> list[tuple[str, ...]]:
        return [names for names in self.required if not _matches(names, cells)]

    def fit(self, row: Row) -> tuple[int, int, int, int]:
        """Greatest for the row that is most like the header: by names, then the earliest, then the widest."""
        line, cells = row
        found = sum(bool(_matches(names, cells)) for names in self.optional)
        return -len(self.missing(cells)), found, -line, len(cells)

    def check(self, path: Path, header: Row | None) -> Row:
        if header is None:
            raise InputError(f"{path} is empty. It needs a row of column names, and the data under it.")
        if missing := self.missing(header[1]):
            hint = " If the file is UTF-16, say so in the `encoding` setting." * ("\0" in "".join(header[1]))
            raise InputError(
                f"{path} has no column {' or '.join(map(repr, missing[0]))}. Add it, or rename one of "
                f"{header[1]!r:.200} in {place(path.name, header[0])}.{hint}"
            )
        return header

    def positions(self, path: Path, header: Row, others: bool) -> dict[str, int]:
        line, cells = header
        columns = [*self.required, *self.optional]
        if others:
            asked = {fold(name) for names in columns for name in names}
            columns += [(cell,) for cell in cells if cell and fold(cell) not in asked]
        found = {names[0]: _matches(names, cells) for names in columns}
        if repeated := [name for name, positions in found.items() if len(positions) > 1]:
            raise InputError(f"{place(path, line)}: two columns are named {repeated[0]!r}. Rename one.")
        return {name: positions[0] for name, positions in found.items() if positions}


def _matches(names: tuple[str, ...], cells: list[str]) -> list[int]:
    """The positions of the first of the names that occurs."""
    folded = [fold(cell) for cell in cells]
    present = next((name for name in map(fold, names) if name in folded), None)
    return [position for position, cell in enumerate(folded) if cell == present]


def _frame(path: Path, header: Row, rows: Iterable[Row], positions: dict[str, int]) -> pd.DataFrame:
    header_line, names = header
    table: dict[int, list[str]] = {}
    for line, cells in rows:
        # Files that were joined end to end repeat their header.
        if line <= header_line or (cells == names and len(names) > 1):
            continue
        table[line] = [cells[position] if position < len(cells) else "" for position in positions.values()]
    index = pd.Index(list(table), name="line", dtype="int64")
    return pd.DataFrame(list(table.values()), index=index, columns=list(positions), dtype="str")


def _tidy(path: Path, line: int, cells: Sequence[str]) -> list[str]:
    tidied = [cell.replace("\r\n", "\n").strip() for cell in cells]
    if any(tidied[MAX_COLUMNS:]):
        raise InputError(f"{place(path, line)} has over {MAX_COLUMNS:,} cells. Delete the unused columns.")
    return tidied[:MAX_COLUMNS]


def _from_text(path: Path, wanted: _Wanted, encoding: str, quoted: bool) -> tuple[Row, Iterator[Row]]:
    with open_text(path, encoding, MAX_BYTES) as file:
        text = file.read()
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} lines. Split it.")
    delimiters = "\t,;" if path.suffix.lower() in (".tsv", ".tab", ".tdf") else ",;\t"
    if declared := re.match(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        delimiters, text = declared[1], text[declared.end() :]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    lines = io.StringIO(text, newline="")
    candidates = []
    for delimiter in delimiters:
        with suppress(InputError):  # a wrong delimiter breaks the quoting; the right one is checked below
            for row in islice(_text_rows(path, lines, delimiter, quoted, strict=False), HEADER_ROWS):
                candidates.append((row, delimiter))
    best, delimiter = max(candidates, key=lambda pair: wanted.fit(pair[0]), default=(None, delimiters[0]))
    if best and len(best[1]) == 1:
        delimiter = "\x1f"  # one column has no delimiter, so its commas are text
    rows = _text_rows(path, lines, delimiter, quoted, strict=True, start=best[0] if best else 1)
    header = wanted.check(path, best or next(rows, None))
    return header, _no_wider_than(header, rows, path, delimiter) if quoted else _rejoined(header, rows)


def _rejoined(header: Row, rows: Iterable[Row]) -> Iterator[Row]:
    """With no quoting, nothing can protect a delimiter in the last column's text, so it becomes a space."""
    last = max(index for index, name in enumerate(header[1]) if name)
    for line, cells in rows:
        yield line, [*cells[:last], " ".join(filter(None, cells[last:]))]


def _text_rows(
    path: Path, lines: io.StringIO, delimiter: str, quoted: bool, strict: bool, start: int = 1
) -> Iterator[Row]:
    lines.seek(0)
    reader = csv.reader(
        islice(lines, start - 1, None),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = start
    try:
        for cells in reader:
            if any(tidied := _tidy(path, line, cells if strict else cells[:MAX_COLUMNS])):
                yield line, tidied
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{place(path, line)}: this row cannot be split into cells ({error}). Close each quotation mark "
            f'that opens a cell, write one inside a cell as "", and keep cells under {MAX_CELL:,} characters.'
        ) from None


def _no_wider_than(header: Row, rows: Iterable[Row], path: Path, delimiter: str) -> Iterator[Row]:
    """A cell past the last column means that a text was split, and that the cells after it have moved."""
    width = len(header[1])
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{place(path, line)} has more cells than the header's {width}. "
                f"Put text that holds {delimiter!r} in quotation marks, or name the extra column."
            )
        yield line, cells


def _from_workbook(path: Path, wanted: _Wanted, sheet: str | None) -> tuple[Row, Iterator[Row]]:
    sheets = _worksheets(path)
    if sheet is not None:
        if sheet not in sheets:
            raise InputError(f"{path} has no worksheet {sheet!r}. Choose from: {', '.join(sheets)}.")
        sheets = {sheet: sheets[sheet]}
    headers = {name: max(rows[:HEADER_ROWS], key=wanted.fit) for name, rows in sheets.items() if rows}
    best = max(headers, key=lambda name: wanted.fit(headers[name]), default="")
    header = wanted.check(path, headers.get(best))
    rivals = [name for name, row in headers.items() if wanted.fit(row)[:2] == wanted.fit(header)[:2]]
    if len(rivals) > 1:
        raise InputError(
            f"{path}: the worksheets {rivals[0]!r} and {rivals[1]!r} could each be the table. "
            "Keep one, or name it in the `sheet` setting."
        )
    return header, iter(sheets[best])


def _worksheets(path: Path) -> dict[str, list[Row]]:
    import openpyxl

    check_size(path, MAX_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_BYTES:,} bytes. Split it.")
        # openpyxl warns of each style and extension that it drops. None of them bears on a cell's value.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook,
        ):
            return {sheet.title: list(_sheet_rows(path, sheet)) for sheet in workbook.worksheets}
    except InputError:
        raise
    except Exception as error:  # a damaged workbook raises whatever its zip and XML parsers do
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx, with no password."
        ) from error


def _sheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size, and rows beyond it would be lost
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        if line > MAX_ROWS:
            raise InputError(f"{path} has over {MAX_ROWS:,} rows. Split it.")
        if any(tidied := _tidy(path, line, [_cell_text(cell) for cell in cells])):
            yield line, tidied


def _cell_text(cell: Any) -> str:
    """A cell as the person who typed it would write it."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if float(value).is_integer():
            padded = re.fullmatch("0+", cell.number_format or "")
            return str(int(value)).zfill(len(padded[0]) if padded else 0)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value).replace("_x000D_", "")  # Excel's spelling of a carriage return
