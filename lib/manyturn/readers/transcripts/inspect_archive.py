"""The ZIP archive that an Inspect `.eval` file is."""

import copy
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from manyturn.errors import InputError
from manyturn.readers.json_files import parse_document
from manyturn.readers.text_files import check_size
from manyturn.readers.transcripts import limits
from manyturn.readers.zstd import zstd

HEADERS = ("header.json", "_journal/start.json")  # a run that crashed has only the second
ZSTANDARD = 93  # the ZIP method that Inspect writes

_SAMPLE = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_CHUNKED = re.compile(r"samples/.*_epoch_\d+/sample\.json", re.DOTALL)
# What a damaged archive raises. RuntimeError is for a password, or for a feature of ZIP that zipfile lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, OSError, RuntimeError, ValueError)


def read_archive(path: Path) -> Iterator[Any]:
    """The header, and then each sample."""
    check_size(path, limits.MAX_UNPACKED)
    try:
        with zipfile.ZipFile(path) as archive:
            for member in _members(archive, path):
                yield parse_document(_unpack(archive, member).decode(), f"{path}, {member.filename!r:.100}")
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} cannot be read as an Inspect log ({error}). Copy it again once the run has ended."
        ) from None


def _members(archive: zipfile.ZipFile, path: Path) -> list[zipfile.ZipInfo]:
    members = {member.filename: member for member in archive.infolist()}  # of a repeated name, the last
    if any(map(_CHUNKED.fullmatch, members)):
        raise InputError(f"{path} has Inspect's chunked layout. Read the log that it was converted from.")
    if not (headers := [members[name] for name in HEADERS if name in members]):
        raise InputError(f"{path} holds no header.json, so it is no Inspect log. Check the path.")
    wanted = [headers[0], *(member for name, member in members.items() if _SAMPLE.fullmatch(name))]
    sizes = [member.file_size for member in wanted]
    if max(sizes) > limits.MAX_PART or sum(sizes) > limits.MAX_UNPACKED:
        raise InputError(
            f"{path} unpacks to over {limits.MAX_UNPACKED:,} bytes, or to over {limits.MAX_PART:,} for one "
            "sample. Write it again with fewer samples, or without images."
        )
    return wanted


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more than the size that the archive states, which has been checked against the limits."""
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as file:
            return file.read(member.file_size)
    if member.compress_type != ZSTANDARD:
        raise zipfile.BadZipFile(f"compression method {member.compress_type}")
    # zipfile stops at the first of a large sample's frames. Described as stored, a member comes as it lies.
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC
    with archive.open(packed) as frames, zstd.open(frames) as file:
        content = file.read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"bad checksum for {member.filename!r}")
    return content
