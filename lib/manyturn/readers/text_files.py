"""Opening a user's text file: once, in a stated encoding, and only if it is of a size that can be read."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from manyturn.errors import InputError

DEFAULT_ENCODING = "utf-8-sig"


def check_size(path: Path, max_bytes: int) -> None:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    if size > max_bytes:
        raise InputError(f"{path} is over the {max_bytes:,} bytes that such a file may have. Split it.")


@contextmanager
def open_text(path: Path, encoding: str, max_bytes: int) -> Iterator[TextIO]:
    """The open file, with line ends left as they are. A failure to read or decode it is an InputError."""
    check_size(path, max_bytes)
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"{path}: encoding={encoding!r} is unknown. Try 'cp1252' or 'utf-16'.") from None
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or give its encoding "
            "in the `encoding` setting, such as 'cp1252' or 'utf-16'."
        ) from None
