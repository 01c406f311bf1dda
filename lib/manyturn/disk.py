"""Writing files whole or not at all, and saying plainly when there is no room for them."""

import errno
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from manyturn.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite says "full" only for ENOSPC. A quota reaches it as an I/O error.
_SQLITE_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_FSYNC")


def is_full(error: BaseException) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", None) in _SQLITE_NO_ROOM
    return isinstance(error, OSError) and error.errno in _NO_ROOM


def no_room(path: str | Path) -> InputError:
    return InputError(
        f"{path} cannot be written: the disk is full, or a quota is reached. Every stored reply is kept. "
        "Make room, and the same command will resume."
    )


@contextmanager
def needing_room(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if is_full(error):
            raise no_room(path) from error
        raise


def write(path: Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, whole or not at all."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then takes `path`'s place. Two writers at once each have their own."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with needing_room(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
