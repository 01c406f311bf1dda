"""Looking a reply up in all of a folder's stores, with no write to any of them."""

import json
import shutil
import sqlite3
import tempfile
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import fields
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from manyturn import store_files as files
from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.models.base import Model, Reply, Request

FORMAT_VERSION = 1

FROZEN = "immutable=1"  # takes no lock, and makes no file
_PREFIX = 16  # hex digits of a key, in the index of the sealed stores
_MOST_OPEN = 64  # a large run has more stores than a process may have open files


class Reader:
    """Asks the sealed stores, through one index, and then the `others`. It calls no model."""

    def __init__(self, sealed: tuple[Path, ...] = (), others: Sequence[tuple[Path, str]] = ()) -> None:
        """Each of `others` comes with the options that it is opened with."""
        self._sealed = sealed
        self._prefixes, self._holders = _index(sealed)
        self._others = [(path, _open(path, options)) for path, options in others]
        self._opened: dict[Path, sqlite3.Connection] = {}
        self._copies = ExitStack()

    @classmethod
    def of(cls, private: Path) -> Self:
        """Every store, as it is now: those of running and killed jobs too."""
        copies = ExitStack()
        others = [(copy, "") for store in files.unsealed(private) if (copy := _copy(store, copies))]
        if (shared := files.shared(private)).exists():
            others.append((shared, "mode=ro" if files.log_of(shared).exists() else FROZEN))
        reader = cls(files.sealed(private), others)
        reader._copies = copies
        return reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for db in (*self._opened.values(), *(db for _, db in self._others)):
            db.close()
        self._copies.close()

    def stored(self, model: Model, request: Request) -> Reply | None:
        """The reply that `Store.reply` would give with no call, if there is one."""
        return self.get(key_of(model, request), Reply)

    def get(self, key: str, record: type[Reply] | None = None) -> Any:
        for path, db in self._candidates(key):
            with files.reading(path):
                if (value := value_in(db, key, record)) is not None:
                    return value
        return None

    def _candidates(self, key: str) -> Iterator[tuple[Path, sqlite3.Connection]]:
        prefix = int(key[:_PREFIX], 16)
        place = bisect_left(self._prefixes, prefix)
        while place < len(self._prefixes) and self._prefixes[place] == prefix:
            path = self._sealed[self._holders[place]]
            if path not in self._opened:
                if len(self._opened) == _MOST_OPEN:
                    self._opened.pop(next(iter(self._opened))).close()
                self._opened[path] = _open(path, FROZEN)
            yield path, self._opened[path]
            place += 1
        yield from self._others


def key_of(model: Model, request: Request) -> str:
    return digest(model.identity, without_defaults(request))


def without_defaults(record: Request | Reply) -> dict[str, Any]:
    """Leaving defaults out lets a later release add a field without changing any stored key."""
    return {f.name: value for f in fields(record) if (value := getattr(record, f.name)) != f.default}


def value_in(db: sqlite3.Connection, key: str, record: type[Reply] | None = None) -> Any:
    if not (row := db.execute("SELECT value FROM replies WHERE key = ?", (key,)).fetchone()):
        return None
    try:
        return record(**json.loads(row[0])) if record else json.loads(row[0])
    except (ValueError, TypeError) as error:
        raise sqlite3.DataError(f"a row is damaged, or from a newer manyturn: {error}") from error


def check_version(db: sqlite3.Connection, path: str | Path) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has store format {version}, from a newer manyturn. Upgrade manyturn.")


def _open(path: Path, options: str) -> sqlite3.Connection:
    with files.reading(path):
        db = files.connect(path, options)
        check_version(db, path)
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'replies'").fetchall():
            db.close()  # its maker has got no further than making the file
            db = sqlite3.connect(":memory:", check_same_thread=False)
            db.execute("CREATE TABLE replies (key, value)")
    return db


@lru_cache(maxsize=1)
def _index(sealed: tuple[Path, ...]) -> tuple[memoryview, memoryview]:
    """Every key's prefix in order, beside the number of its store. So a miss asks none of the stores."""
    each = [_prefixes_in(path) for path in sealed]
    prefixes = np.concatenate([np.empty(0, np.uint64), *each])
    holders = np.repeat(np.arange(len(each), dtype=np.uint32), list(map(len, each)))
    order = prefixes.argsort(kind="stable")
    return prefixes[order].data, holders[order].data


@cache
def _prefixes_in(path: Path) -> np.ndarray:
    with files.reading(path), closing(_open(path, FROZEN)) as db:
        (digits,) = db.execute(f"SELECT group_concat(substr(key, 1, {_PREFIX}), '') FROM replies").fetchone()
    return np.frombuffer(bytes.fromhex(digits or ""), ">u8").astype(np.uint64)


def _copy(store: Path, copies: ExitStack) -> Path | None:
    """A job's store and its log, which only a writer could read where they lie."""
    copy = Path(copies.enter_context(tempfile.TemporaryDirectory()), store.name)
    with suppress(FileNotFoundError):  # sealed in the meantime
        while True:
            before = store.stat().st_mtime_ns
            shutil.copyfile(store, copy)
            files.log_of(copy).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(files.log_of(store), files.log_of(copy))
            if store.stat().st_mtime_ns == before:  # or the log was folded in between the two copies
                return copy
    return None
