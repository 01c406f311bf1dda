"""The records of a Pushshift or Arctic Shift dump, one at a time: JSON Lines, plain or in Zstandard."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from manyturn.errors import InputError
from manyturn.readers.json_files import numbered_lines, parse_line
from manyturn.readers.text_files import DEFAULT_ENCODING, check_size, open_text
from manyturn.readers.zstd import zstd

MAX_BYTES = 2_000_000_000_000
WINDOW_LOG = 31  # the dumps are packed with a window of 2 GiB, which every decoder refuses by default


def read_dump(path: Path, bad_lines: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each record, after its place. Up to `bad_lines` lines that are not JSON are passed over."""
    with _open(path) as file:
        for number, line in numbered_lines(file, path):
            if not (text := line.replace("\0", "")).strip():  # some months are padded with NULs
                continue
            try:
                record = parse_line(text, path, number)
            except InputError as error:
                if not line.endswith(("\n", "\r")):
                    raise InputError(f"{path} is cut off in line {number}. Download it again.") from None
                if (bad_lines := bad_lines - 1) < 0:
                    raise InputError(
                        f"{error} To pass over a few damaged lines, raise `bad_lines`."
                    ) from None
                continue
            if not isinstance(record, dict):
                raise InputError(f"{path}, line {number} is not a JSON object. Write one record a line.")
            yield f"{path}, line {number}", record


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    if path.suffix.lower() != ".zst":
        with open_text(path, DEFAULT_ENCODING, MAX_BYTES) as file:
            yield file
        return
    check_size(path, MAX_BYTES)
    window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: WINDOW_LOG}
    try:
        with zstd.open(path, "rt", options=window, encoding=DEFAULT_ENCODING, newline="") as file:
            yield file
    except EOFError:
        raise InputError(f"{path} is cut off: it ends in a compressed block. Download it again.") from None
    except (OSError, UnicodeError, zstd.ZstdError) as error:
        raise InputError(f"{path} is not UTF-8 text in Zstandard ({error}). Download it again.") from None
