"""The reply store: every answer from a model, written as it arrives and never paid for twice."""

import asyncio
import json
import sqlite3
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from manyturn import disk
from manyturn.errors import ModelError
from manyturn.hashing import digest
from manyturn.models.base import Model, Reply, Request
from manyturn.paths import private_folder
from manyturn.store import files
from manyturn.store.reader import (
    FORMAT_VERSION,
    FROZEN,
    Reader,
    check_version,
    key_of,
    value_in,
    without_defaults,
)

LookUp = Callable[[str, str], Any]  # from a key and its model's name to what is stored, or None

NOT_STORED = Reply(status="error", error="This reply is not stored.", transient=True)


class Store:
    """The replies under `folder/private`. With no folder it lasts only until it is closed.

    It writes `replies.sqlite`, or on a cluster the running job's own file, and reads all that are there.
    """

    _look_up: ClassVar[LookUp | None] = None

    def __init__(self, folder: str | Path | None) -> None:
        folder = None if Store._look_up else folder
        self._path: str | Path = ":memory:"
        self._asking: dict[str, asyncio.Event] = {}
        try:
            with disk.needing_room(folder or self._path):
                if folder is None:
                    self._db, self._others = sqlite3.connect(self._path, isolation_level=None), Reader()
                else:
                    self._open(private_folder(folder))
                self._prepare()
        except sqlite3.DatabaseError as error:
            raise files.unreadable(self._path, error) from error

    @staticmethod
    def reader(folder: str | Path) -> Reader:
        """All of the folder's stores, read-only. It creates nothing there, and the folder need not exist."""
        folder = Path(folder)
        return Reader.of(folder if folder.name == "private" else folder / "private")

    @staticmethod
    @contextmanager
    def replaying(look_up: LookUp) -> Iterator[None]:
        """Meanwhile every store in this process answers from `look_up` alone: it asks and writes nothing."""
        Store._look_up = look_up
        try:
            yield
        finally:
            Store._look_up = None

    def _open(self, private: Path) -> None:
        shared = files.shared(private)
        if own := files.own(private):
            self._others = Reader(files.sealed(private), [(shared, FROZEN)] if shared.exists() else [])
            self._path, self._db = own, files.connect_alone(own)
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
        if through := getattr(model, "complete_through", None):  # a safeguard stores the calls that it makes
            return await through(request, self)
        key = key_of(model, request)
        if Store._look_up:
            return Reply(**stored) if (stored := Store._look_up(key, model.name)) is not None else NOT_STORED
        while key in self._asking:  # an equal request is in flight, and one answer serves both
            await self._asking[key].wait()
        if (stored := self._get(key)) is not None:
            return Reply(**stored)
        self._asking[key] = asyncio.Event()
        try:
            reply = await model.complete(request)
        finally:
            self._asking.pop(key).set()
        if reply.transient:
            return reply
        # Another process may have answered meanwhile. Both take the first answer, as a rerun would.
        return reply if self._put(key, without_defaults(reply)) else Reply(**self._get(key))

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
        if look_up := Store._look_up:
            stored = [look_up(key, str(identity.get("model"))) for key in keys]
            # Only a call to a server can fail, so only its callers are ready for a None.
            if "base_url" not in identity and any(result is None for result in stored):
                raise ModelError(f"Some results of {identity.get('model')} are not stored.")
            return stored
        found = {key: self._get(key) for key in keys}
        missing = {key: item for key, item in zip(keys, inputs, strict=True) if found[key] is None}
        if missing:
            for key, result in zip(missing, await compute(list(missing.values())), strict=True):
                found[key] = result
                if result is not None:
                    self._put(key, result)
        return [found[key] for key in keys]

    def _get(self, key: str) -> Any:
        value = value_in(self._db, key)
        return self._others.get(key) if value is None else value

    def _put(self, key: str, value: Any) -> bool:
        try:
            added = self._db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", (key, json.dumps(value)))
        except sqlite3.OperationalError as error:
            if disk.is_full(error):
                raise disk.no_room(self._path) from error
            raise
        return bool(added.rowcount)
