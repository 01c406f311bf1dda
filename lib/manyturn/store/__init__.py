"""The reply store: every answer from a model, written as it arrives and never paid for twice."""

import asyncio
import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from manyturn import disk
from manyturn import store_files as files
from manyturn.errors import ModelError
from manyturn.hashing import digest
from manyturn.models.base import Model, Reply, Request
from manyturn.paths import private_folder
from manyturn.store.reader import (
    FORMAT_VERSION,
    FROZEN,
    Reader,
    check_version,
    key_of,
    value_in,
    without_defaults,
)

MOST_ERRORS = 20  # kept by one call of a verb; a server may number each of its errors


class NotStored(ModelError):
    """A store that only looks up was asked for a batch of results that it lacks."""


class Relay(ABC):
    """A model that answers by calling others. Their calls are stored, and its own answer is not."""

    @abstractmethod
    async def complete_through(self, request: Request, store: "Store") -> Reply: ...


class Store:
    """The replies under `folder/private`. With no folder it lasts only until it is closed.

    It writes `replies.sqlite`, or with `job` that job's own file, and reads all that are there. `failed`
    gets the keys of the calls that failed, which are not stored.
    """

    first_error = ""

    def __init__(self, folder: str | Path | None, job: str = "", failed: set[str] | None = None) -> None:
        self._failed = set() if failed is None else failed
        self._errors: set[str] = set()
        self._private: Path | None = None
        self._path: str | Path = ":memory:"
        self._asking: dict[str, asyncio.Event] = {}
        try:
            with disk.needing_room(folder or self._path):
                if folder is None:
                    self._db, self._others = sqlite3.connect(self._path, isolation_level=None), Reader()
                else:
                    self._open(private_folder(folder), job)
                self._prepare()
        except sqlite3.DatabaseError as error:
            raise files.unreadable(self._path, error) from error

    @staticmethod
    def reader(folder: str | Path) -> Reader:
        """All of the folder's stores, read-only. It creates nothing there, and the folder need not exist."""
        folder = Path(folder)
        return Reader.of(folder if folder.name == "private" else folder / "private")

    def _open(self, private: Path, job: str) -> None:
        self._private, shared = private, files.shared(private)
        if job:
            self._others = Reader(files.sealed(private, job), [(shared, FROZEN)] if shared.exists() else [])
            self._path = files.own(private, job)
            self._db = files.connect_alone(self._path)
        else:
            files.seal_abandoned(private)
            self._others = Reader(files.sealed(private))
            self._path, self._db = shared, files.connect(shared)

    def _prepare(self) -> None:
        check_version(self._db, self._path)
        # A committed row in the write-ahead log survives SIGKILL without a disk flush for each reply.
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._db.close()
        self._others.close()

    async def reply(self, model: Model, request: Request) -> Reply:
        """The model's reply to the request, from the store if it is there."""
        if isinstance(model, Relay):
            return await model.complete_through(request, self)
        return await self._reply(model, request)

    async def _reply(self, model: Model, request: Request) -> Reply:
        key = key_of(model, request)
        while key in self._asking:  # an equal request is in flight, and one answer serves both
            await self._asking[key].wait()
        if (stored := self._get(key, Reply)) is not None:
            return stored
        self._asking[key] = asyncio.Event()
        try:
            reply = await model.complete(request)
        finally:
            self._asking.pop(key).set()
        if reply.transient:
            self._failed.add(key)
            self.keep_error(reply.traceback or f"{model.name}: {reply.error}")
            return reply
        # Another process may have answered meanwhile. Both take the first answer, as a rerun would.
        return reply if self._put(key, without_defaults(reply)) else self._get(key, Reply)

    async def results(
        self,
        identity: Mapping[str, Any],
        inputs: Sequence[Any],
        compute: Callable[[list[Any]], Awaitable[Sequence[Any]]],
    ) -> list[Any]:
        """One JSON result an input, for models that answer in batches, such as classifiers.

        `compute` is given only the inputs that are not stored. It returns None for one that failed,
        which a rerun then asks again.
        """
        keys = [digest(identity, item) for item in inputs]
        found = {key: self._get(key) for key in keys}
        missing = {key: item for key, item in zip(keys, inputs, strict=True) if found[key] is None}
        if missing:
            for key, result in zip(missing, await compute(list(missing.values())), strict=True):
                found[key] = result
                if result is None:
                    self._failed.add(key)
                else:
                    self._put(key, result)
        return [found[key] for key in keys]

    def keep_error(self, text: str) -> None:
        """Write a failed call's message or traceback to private/errors/, once for each distinct text."""
        self.first_error = self.first_error or text
        if self._private and text not in self._errors and len(self._errors) < MOST_ERRORS:
            self._errors.add(text)
            with disk.replacing(self._private / "errors" / f"{digest(text)[:12]}.txt") as partial:
                partial.write_text(text, encoding="utf-8", errors="replace")

    def _get(self, key: str, record: type[Reply] | None = None) -> Any:
        with files.reading(self._path):
            value = value_in(self._db, key, record)
        return self._others.get(key, record) if value is None else value

    def _put(self, key: str, value: Any) -> bool:
        try:
            added = self._db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", (key, json.dumps(value)))
        except sqlite3.DatabaseError as error:
            if disk.is_full(error):
                raise disk.no_room(self._path) from error
            if isinstance(error, sqlite3.OperationalError):  # such as a lock, which is no damage
                raise
            raise files.unreadable(self._path, error) from error
        return bool(added.rowcount)


class StoreSource(ABC):
    """What a `store` argument may be, beside a folder and None."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Store]: ...


@dataclass
class JobStore(StoreSource):
    """A folder's replies as one job of the workflow uses them. With `job`, it writes a file of its own."""

    folder: Path
    job: str = ""
    failed: set[str] = field(default_factory=set)

    def open(self) -> Store:
        return Store(self.folder, self.job, self.failed)

    def last_error(self) -> str:
        """The end of the newest message that a failed call left: of a traceback, its last frame."""
        kept = sorted(
            (self.folder / "private" / "errors").glob("*.txt"), key=lambda file: file.stat().st_mtime_ns
        )
        if not kept:
            return ""
        _, frame, rest = kept[-1].read_text(encoding="utf-8").strip().rpartition("\n  File ")
        return f"{(frame + rest)[-500:]}\nIt is kept in {kept[-1]}."


StoreLike = str | Path | StoreSource | None


def open_store(store: StoreLike) -> AbstractContextManager[Store]:
    return store.open() if isinstance(store, StoreSource) else Store(store)
