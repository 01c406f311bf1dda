"""A spreadsheet a rater: written blank, and read back filled."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from manyturn import disk
from manyturn.errors import InputError
from manyturn.raters.answers import Answer, label_frame
from manyturn.raters.key import Key, handout_folder, read_key, words_hash
from manyturn.raters.sampling import Sample
from manyturn.readers.tables import place, read_table
from manyturn.readers.text_files import DEFAULT_ENCODING

# Excel holds 32,767 UTF-16 units in a cell, and a character can take two.
CELL_CHARACTERS = 16_000
ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
SUFFIXES = (".xlsx", ".csv", ".tsv")

Files = str | Path | Sequence[str | Path] | Mapping[str, str | Path]


def write_sheets(
    sample: Sample, raters: Sequence[str], format: Literal["xlsx", "csv"] = "xlsx"
) -> list[Path]:
    """Write a spreadsheet for each rater, and the instructions. A sheet that exists is left as it is.

    `format` is "xlsx", which has answer menus and the instructions, or "csv". Each sheet has its own order.
    A text that begins with =, +, - or @ stays text; in CSV it gains a leading apostrophe. Control characters
    become U+FFFD. A text of over 16,000 characters goes on in further columns.
    """
    if format not in ("xlsx", "csv"):
        raise InputError(f"format must be 'xlsx' or 'csv', not {format!r}.")
    raters = [raters] if isinstance(raters, str) else list(raters)
    for rater in raters:
        if not (isinstance(rater, str) and re.fullmatch(r"\w[\w .-]*", rater)):
            raise InputError(
                f"The rater {rater!r} names a file, and appears in public labels. Use a code such as 'r1'."
            )
    if not raters or len({rater.casefold() for rater in raters}) < len(raters):
        raise InputError(f"raters must be one or more different names, not {raters!r}.")
    sample.folder.mkdir(exist_ok=True)
    disk.write(sample.folder / "instructions.txt", "\n\n".join(sample.instructions()) + "\n")
    paths = [sample.folder / f"{rater}.{format}" for rater in raters]
    for rater, path in zip(raters, paths, strict=True):
        if not path.exists():
            rows = _rows(sample, rater)
            disk.write(path, _workbook(rows, sample) if format == "xlsx" else _csv(rows))
    return paths


def _rows(sample: Sample, rater: str) -> list[list[str]]:
    """The header and the items. A text too long for one cell goes on in the next columns."""
    shown = sample.shown(rater)
    starts = [
        (column, start)
        for column in shown[0]
        for start in range(0, max(1, *(len(item[column]) for item in shown)), CELL_CHARACTERS)
    ]
    names = [
        f"{column}, part {start // CELL_CHARACTERS + 1}" if start else column for column, start in starts
    ]
    blank = [*sample.key.rubric.criteria, "notes"]
    texts = [[item[column][start : start + CELL_CHARACTERS] for column, start in starts] for item in shown]
    return [names + blank, *([*map(_legal, row), *[""] * len(blank)] for row in texts)]


def _legal(text: str) -> str:
    return ILLEGAL.sub("\ufffd", text)


def _csv(rows: list[list[str]]) -> bytes:
    """An apostrophe keeps a cell from running as a formula, and the BOM tells Excel that this is UTF-8."""
    file = io.StringIO()
    csv.writer(file).writerows(
        ["'" + cell if re.match(r"\s*[=+\-@＝＋－＠]", cell) else cell for cell in row]  # noqa: RUF001
        for row in rows
    )
    return file.getvalue().encode("utf-8-sig")


def _workbook(rows: list[list[str]], sample: Sample) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook()
    sheet, guide = workbook.active, workbook.create_sheet("instructions")
    sheet.title, sheet.freeze_panes = "items", "B2"
    for page, cells in ((sheet, rows), (guide, [[_legal(text)] for text in sample.instructions()])):
        for row in cells:
            page.append([text or None for text in row])
        for cell in (cell for row in page for cell in row if cell.value):
            # openpyxl takes a leading = for a formula. The prefix keeps it text even if a rater edits it.
            cell.data_type, cell.quotePrefix = "s", True
            cell.alignment = Alignment(wrap_text=True, vertical="top")
    guide.column_dimensions["A"].width = 120
    for head in sheet[1]:
        head.font, letter = Font(bold=True), head.column_letter
        sheet.column_dimensions[letter].width = 60 if head.value.startswith(("context", "message")) else 14
        if criterion := sample.key.rubric.criteria.get(head.value):
            choices = ",".join(map(str, criterion.levels)) or "yes,no"
            menu = DataValidation(type="list", formula1=f'"{choices}"', allow_blank=True)
            menu.add(f"{letter}2:{letter}{len(rows)}")
            sheet.add_data_validation(menu)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def read_sheets(
    folder: str | Path,
    files: Files | None = None,
    *,
    name: str = "sample",
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read filled sheets as labels. `folder` and `name` are those that `draw` was given.

    By default the sheets are read where they were written. `files` may be another folder, a file, a list, or
    {"r1": path}. A rater is named by that key, or else by a `rater` column, or else by the file's name.

    In any case of letters, yes, y, true, t and 1 give the `value` 1, and no, n, false, f and 0 give 0. A
    level of a graded criterion is the `score`, and `value` is 1 if the rubric counts it as present. An empty
    answer is `unscored`, with the reason "left empty". Any other answer is an error, as are an unknown id,
    two different answers to one item, and an id that was sorted away from its message. Notes are not read.

    The labels have turn_id, text_hash, judge (the rater), context, criterion, value, score, status, reason,
    weight and sample.
    """
    key = read_key(folder, name)
    answers = [
        answer
        for rater, path in _sheets(handout_folder(folder, name), files)
        for answer in _answers(path, rater, key, encoding, sheet)
    ]
    return label_frame(answers, key, folder)


def _sheets(handout: Path, files: Files | None) -> list[tuple[str | None, Path]]:
    if isinstance(files, Mapping):
        return [(str(rater), Path(file)) for rater, file in files.items()]
    if files is not None and not isinstance(files, str | Path):
        return [(None, Path(file)) for file in files]
    where = handout if files is None else Path(files)
    if files is not None and not where.is_dir():
        return [(None, where)]
    # A spreadsheet program keeps a lock file beside a sheet that is open.
    paths = sorted(path for path in where.glob("[!~.]*") if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise InputError(f"{where} holds no .xlsx, .csv or .tsv sheet. Put the filled sheets there.")
    return [(None, path) for path in paths]


def _answers(path: Path, rater: str | None, key: Key, encoding: str, sheet: str | None) -> Iterator[Answer]:
    criteria = list(key.rubric.criteria)
    table = read_table(path, ["item", *criteria], ["rater", "message"], encoding=encoding, sheet=sheet)
    if table.empty:
        raise InputError(f"{path} has no rows under its header. Ask the rater for the filled sheet.")
    hashes = {drawn.words_hash for drawn in key.items.values()}
    for line, row in table.to_dict("index").items():
        if not any(row[column] for column in ("item", *criteria)):
            continue
        drawn, shown = key.items.get(row["item"]), words_hash(row.get("message", ""))
        if drawn and shown in hashes and shown != drawn.words_hash:
            raise InputError(
                f"{place(path, line)}: item {row['item']} stands beside another item's message, as happens "
                "when one column is sorted alone. Undo the sort, and sort whole rows."
            )
        who = rater or row.get("rater", path.stem)
        if not who:
            raise InputError(f"{place(path, line)}: the rater is empty. Fill it in, or delete that column.")
        yield from (Answer(place(path, line), who, row["item"], name, row[name]) for name in criteria)
