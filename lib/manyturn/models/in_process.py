"""A chat model that runs in this process. Its weights load only when the store lacks a reply."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from manyturn.models import hub
from manyturn.models.base import BaseModel, Reply, Request
from manyturn.models.settings import Settings

if TYPE_CHECKING:
    from manyturn.models.generation.generator import Generator


class InProcessModel(BaseModel):
    in_process = True

    def __init__(self, settings: Settings) -> None:
        self.name, self.concurrency = settings.name, settings.concurrency
        self._given = settings
        self._adapter_hash = hub.adapter_hash(settings.adapter) if settings.adapter else None

    @cached_property
    def settings(self) -> Settings:
        """With `fastest` settled, so that replies are stored under the precision that wrote them."""
        if self._given.dtype != "fastest":
            return self._given
        hub.require_local_extra(f"Running {self.name} in this process")
        from manyturn.models.generation.packing import fastest_dtype

        return self._given.model_copy(update={"dtype": fastest_dtype(self._given.device)})

    @cached_property
    def identity(self) -> Mapping[str, Any]:
        settings = self.settings
        return {
            "name": self.name,
            "revision": hub.pin(self.name, settings.revision),
            "adapter": self._adapter_hash,
            **settings.decoding(),
            **settings.model_dump(include={"dtype", "context_window", "chat_template_kwargs"}),
        }

    @cached_property
    def generator(self) -> "Generator":
        """Shared by all models with the same weights, whatever their decoding settings."""
        hub.require_local_extra(f"Running {self.name} in this process")
        from manyturn.models.generation.generator import shared_generator

        return shared_generator(self.settings, (self.identity["revision"], self._adapter_hash))

    async def complete(self, request: Request) -> Reply:
        return await self.generator.complete(request, self.settings)

    async def aclose(self) -> None:
        if "generator" in vars(self):
            await self.generator.aclose()
