"""Users' JSON and JSON Lines files."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from manyturn.errors import InputError
from manyturn.readers.text_files import DEFAULT_ENCODING, open_text

MAX_BYTES = 1_000_000_000  # of one JSON document, which is held in memory whole
MAX_LINES_BYTES = 50_000_000_000  # of a JSON Lines file, which is read a line at a time
MAX_LINE = 50_000_000  # characters
MAX_NESTING = 100

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(path: str | Path, encoding: str = DEFAULT_ENCODING) -> Any:
    """The one JSON value that a file holds."""
    with open_text(Path(path), encoding, MAX_BYTES) as file:
        text = file.read()
    if not text.strip():
        raise InputError(f"{path} is empty. Export it again.")
    return _parse(text, path, line=None)


def read_json_lines(path: str | Path, encoding: str = DEFAULT_ENCODING) -> Iterator[tuple[int, Any]]:
    """Each value of a JSON Lines file, after the number of its line. Blank lines are passed over."""
    with open_text(Path(path), encoding, MAX_LINES_BYTES) as file:
        for number, line in numbered_lines(file, path):
            yield number, parse_line(line, path, number)


def numbered_lines(file: TextIO, path: str | Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. One that is too long is refused before it is read whole."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), start=1):
        if len(line) > MAX_LINE:
            raise InputError(
                f"{path}, line {number} is over {MAX_LINE:,} characters long. Write one record a line."
            )
        if line.strip():
            yield number, line


def parse_line(line: str, path: str | Path, number: int) -> Any:
    return _parse(line, path, number)


def parse_document(text: str, place: str) -> Any:
    """The JSON value in a text that is no file of its own, such as a member of an archive."""
    return _parse(text, place, line=None)


def _parse(text: str, path: str | Path, line: int | None) -> Any:
    place = f"{path}, line {line}" if line else str(path)
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {line or error.lineno}, column {error.colno}: this is not JSON ({error.msg}). "
            + _fix(error, one_a_line=line is not None)
        ) from None
    except RecursionError:
        raise InputError(f"{place} nests deeper than {MAX_NESTING} levels. Flatten it.") from None
    except ValueError:
        raise InputError(f"{place} holds a number of thousands of digits. Put it in quotes.") from None
    if _too_deep(value):
        raise InputError(f"{place} nests deeper than {MAX_NESTING} levels. Flatten it.")
    return _without_half_characters(value) if _SURROGATE_ESCAPE.search(text) else value


def _fix(error: json.JSONDecodeError, one_a_line: bool) -> str:
    if "\0" in error.doc[:4]:
        return "If the file is UTF-16, say so in the `encoding` setting."
    if one_a_line:
        return "Write one whole record a line, or name the file .json if it is one document."
    if error.msg == "Extra data":
        return "If the file has one record a line, name it .jsonl."
    return "Mend it there, or export the file again if it was cut short."


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        if not level:
            return False
        members = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [inner for group in members for inner in group if isinstance(inner, dict | list)]
    return bool(level)


def _without_half_characters(value: Any) -> Any:
    """An export that cuts text through an emoji leaves a lone surrogate, which no file or hash can take."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", text))
