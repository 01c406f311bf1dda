"""The records of a Pushshift or Arctic Shift dump, one at a time: JSON Lines, plain or in Zstandard."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import zstandard

from manyturn.errors import InputError
from manyturn.readers.json_files import numbered_lines, parse_line
from manyturn.readers.text_files import DEFAULT_ENCODING, check_size, open_text

MAX_BYTES = 2_000_000_000_000
WINDOW = 2**31  # the dumps are packed with this, and every decoder refuses it by default
# Zstandard can swell 32,000 times, and the decoder that reports a frame's end takes no limit on its output.
PACKED_AT_ONCE = 1024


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
    try:
        with path.open("rb") as packed:
            yield io.TextIOWrapper(io.BufferedReader(_Unpacked(packed, path)), DEFAULT_ENCODING, newline="")
    except (OSError, UnicodeError, zstandard.ZstdError) as error:
        raise InputError(f"{path} is not UTF-8 text in Zstandard ({error}). Download it again.") from None


class _Unpacked(io.RawIOBase):
    """zstandard's own stream reader takes a file that is cut off for one that has ended."""

    def __init__(self, packed: BinaryIO, path: Path) -> None:
        self._pieces = _pieces(packed, path)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._piece))
        buffer[:size], self._piece = self._piece[:size], self._piece[size:]
        return size


def _pieces(packed: BinaryIO, path: Path) -> Iterator[bytes]:
    decoder = zstandard.ZstdDecompressor(max_window_size=WINDOW)
    frame = decoder.decompressobj()
    while data := frame.unused_data or packed.read(PACKED_AT_ONCE):
        if frame.eof:
            frame = decoder.decompressobj()
        if piece := frame.decompress(data):
            yield piece
    if not frame.eof:
        raise InputError(f"{path} is cut off: it ends inside a compressed block. Download it again.")
