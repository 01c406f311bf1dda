"""A last look at an archive's files: no prose among the records, and no key or local path anywhere."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd
import pyarrow.parquet

from manyturn.records import PRIVATE_COLUMNS, read_records

MAX_WORDS, MAX_CHARACTERS = 10, 300  # of a value in a file of records; more is taken for prose
_LEAST_KEY = 8  # characters; local servers take stand-ins such as EMPTY


def values_in(records: pd.DataFrame) -> dict[str, list[str]]:
    """The distinct values of each column that does not hold numbers."""
    texts = records.select_dtypes(exclude=["number", "bool", "boolean"])
    return {column: list(texts[column].dropna().map(str).unique()) for column in texts}


def text_column(records: pd.DataFrame) -> str | None:
    """The first column that is private by its name or by what it holds."""
    for column, values in values_in(records).items():
        long = (len(value) > MAX_CHARACTERS or len(value.split()) > MAX_WORDS for value in values)
        if column in PRIVATE_COLUMNS or any(long):
            return column
    return None


def leaks(root: Path, files: Iterable[Path], project: Path, key_variables: Collection[str]) -> list[str]:
    """A line for each file that holds a key or a local path. No line quotes a key."""
    folders = "|".join(re.escape(str(folder)) for folder in (project, Path.home()) if folder.name)
    sought = {"a local path": rf"(?<![\w.])(?:(?:{folders})\b|/home/\w|/Users/\w|[A-Za-z]:\\+Users\\)"}
    for name, value in os.environ.items():
        looks_like_a_key = name.endswith(("_KEY", "_TOKEN", "_SECRET")) and len(value) >= 2 * _LEAST_KEY
        if looks_like_a_key or (name in key_variables and len(value) >= _LEAST_KEY):
            sought[f"the value of {name}"] = re.escape(value)
    found = []
    for file in files:
        text = _text(root / file)
        found += [f"{file} holds {what}." for what, pattern in sought.items() if re.search(pattern, text)]
    return found


def _text(path: Path) -> str:
    if path.suffix != ".parquet":
        return path.read_text("utf-8", "replace")
    values = (value for column in values_in(read_records(path)).values() for value in column)
    return "\n".join([str(pyarrow.parquet.read_schema(path).metadata), *values])
