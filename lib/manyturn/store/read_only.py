"""A store that only looks replies up. Passed as `store`, it makes any stage or verb free."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from manyturn.hashing import digest
from manyturn.models.base import Model, Reply, Request
from manyturn.store import NotStored, Store, StoreSource
from manyturn.store.reader import Reader, key_of

NOT_STORED = "Not in the store: this call was never made, or the server failed and a rerun will ask again."


class ReadOnlyStore(Store, StoreSource):
    """It asks no model and writes nothing. `found` is told the key and the model of each stored answer."""

    def __init__(self, reader: Reader, found: Callable[[str, str], None] = lambda key, model: None) -> None:
        self._reader, self._found = reader, found

    def open(self) -> AbstractContextManager[Store]:
        return nullcontext(self)

    async def _reply(self, model: Model, request: Request) -> Reply:
        stored = self._look_up(key_of(model, request), model.name, Reply)
        return Reply(status="error", error=NOT_STORED, transient=True) if stored is None else stored

    async def results(
        self,
        identity: Mapping[str, Any],
        inputs: Sequence[Any],
        compute: Callable[[list[Any]], Awaitable[Sequence[Any]]],
    ) -> list[Any]:
        stored = [self._look_up(digest(identity, item), str(identity.get("model"))) for item in inputs]
        if any(result is None for result in stored):
            raise NotStored(f"Some results of {identity.get('model')} are not stored.")
        return stored

    def keep_error(self, text: str) -> None:
        pass

    def _look_up(self, key: str, model: str, record: type[Reply] | None = None) -> Any:
        if (value := self._reader.get(key, record)) is not None:
            self._found(key, model)
        return value
