"""The reply store: every answer from a model, written as it arrives and never paid for twice."""

import json
import sqlite3
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.models.base import Model, Reply, Request
from manyturn.paths import private_folder

FORMAT_VERSION = 1


class Store:
    """A SQLite file at `folder/private/replies.sqlite`. With no folder it lasts only until it is closed."""

    def __init__(self, folder: str | Path | None) -> None:
        path = ":memory:" if folder is None else private_folder(folder) / "replies.sqlite"
        self._db = sqlite3.connect(path, isolation_level=None, timeout=60)
        try:
            self._prepare(path)
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{path} cannot be opened as a reply store ({error}). Restore it, or name another folder."
            ) from error

    def _prepare(self, path: str | Path) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has store format {version}, from a newer manyturn. Upgrade manyturn.")
        # A committed row in the write-ahead log survives SIGKILL without a disk flush for each reply.
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._db.close()

    async def reply(self, model: Model, request: Request) -> Reply:
        """The model's reply to the request, from the store if it is there."""
        if through := getattr(model, "complete_through", None):  # a safeguard stores the calls that it makes
            return await through(request, self)
        key = digest(model.identity, _without_defaults(request))
        if (stored := self._get(key)) is not None:
            return Reply(**stored)
        reply = await model.complete(request)
        if reply.transient:
            return reply
        # Two equal requests can be in flight at once. Both take the first answer, as a rerun would.
        return reply if self._put(key, _without_defaults(reply)) else Reply(**self._get(key))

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
                if result is not None:
                    self._put(key, result)
        return [found[key] for key in keys]

    def _get(self, key: str) -> Any:
        row = self._db.execute("SELECT value FROM replies WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def _put(self, key: str, value: Any) -> bool:
        return bool(
            self._db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", (key, json.dumps(value))).rowcount
        )


def _without_defaults(record: Request | Reply) -> dict[str, Any]:
    """Leaving defaults out lets a later release add a field without changing any stored key."""
    return {f.name: value for f in fields(record) if (value := getattr(record, f.name)) != f.default}
