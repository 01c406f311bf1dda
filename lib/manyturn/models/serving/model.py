"""A chat model that vLLM serves for this process. The server starts only when the store lacks a reply."""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakSet

from manyturn.errors import ModelError
from manyturn.models import hub
from manyturn.models.base import Reply, Request
from manyturn.models.http import HttpModel
from manyturn.models.serving import pool, vllm
from manyturn.models.serving.server import Server
from manyturn.models.settings import Settings

# A server is started with the adapters of all these that share it: a tuned target and its untuned user
# then need one copy of the weights, whichever speaks first.
_tuned: WeakSet["ServedModel"] = WeakSet()


class ServedModel:
    def __init__(self, settings: Settings) -> None:
        self.name, self.concurrency = settings.name, settings.concurrency
        self.settings = settings
        self._adapter_hash = hub.adapter_hash(settings.adapter) if settings.adapter else None
        self._served_name = f"adapter-{self._adapter_hash[:12]}" if self._adapter_hash else vllm.BASE
        self._server: Server | None = None
        self._client: HttpModel | None = None
        if settings.adapter:
            _tuned.add(self)

    @cached_property
    def identity(self) -> Mapping[str, Any]:
        settings = self.settings
        assert settings.serve
        return {
            "name": self.name,
            "revision": hub.pin(self.name, settings.revision),
            "adapter": self._adapter_hash,
            **settings.decoding(),
            **settings.model_dump(include={"dtype", "context_window", "chat_template_kwargs", "extra_body"}),
            "serve": settings.serve.identity,
        }

    async def complete(self, request: Request) -> Reply:
        server = self._server = self._server or pool.claim(self, self.settings, self._adapters())
        if not self._client:
            await asyncio.wrap_future(server.ready)
            if self._served_name not in (vllm.BASE, *server.adapters):
                raise ModelError(
                    f"The server of {self.name} is in use without this adapter. Try again later."
                )
            self._client = self._client or server.client(self.settings, self._served_name)
        try:
            return await self._client.complete(request)
        except ModelError as error:
            cause = str(error).partition("\n")[0]
            failure = server.process.failure(f"has failed ({cause})" if server.usable else "has ended")
            server.stop()
            raise failure from None

    async def aclose(self) -> None:
        """The server stays up for the next arm, unless another needs its GPUs."""
        server, client, self._server, self._client = self._server, self._client, None, None
        if server:
            server.users.discard(self)
        if client:
            await client.aclose()

    def _adapters(self) -> dict[str, str]:
        mine = pool.server_id(self.settings)
        sharing = (model for model in list(_tuned) if pool.server_id(model.settings) == mine)
        return {model._served_name: str(Path(str(model.settings.adapter)).resolve()) for model in sharing}
