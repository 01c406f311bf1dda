"""What a safeguard is, and the model that it makes of another.

A safeguard keeps no state: what it does follows from the request's history. So it acts alike on every
branch of a tree, after a resume, and in any shard.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Protocol, get_args

from manyturn.errors import InputError
from manyturn.models.base import BaseModel, Model, Reply, Request, traits
from manyturn.store import Relay, Store

Ask = Callable[[Request], Awaitable[Reply]]
# From the mildest. `refused` never reached the model, and `withheld` replaces the model's draft.
Action = Literal["passed", "reminded", "cut", "repaired", "withheld", "refused", "ended"]
ALARMS = ("withheld", "refused", "ended")  # what the user gets to see


class Safeguard(Protocol):
    """The interface of a safeguard, for writing your own."""

    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> Mapping[str, Any]: ...

    async def respond(self, request: Request, ask: Ask, store: Store) -> Reply:
        """Answer the request, with or without `ask`ing the model, and say what was done with `noted`."""

    async def aclose(self) -> None: ...


class Safeguarded(BaseModel, Relay):
    """A model behind a safeguard."""

    def __init__(self, model: Model, safeguard: Safeguard) -> None:
        self.model, self.safeguard = model, safeguard
        self.name, self.concurrency = f"{model.name}+{safeguard.name}", model.concurrency
        self.scripted = traits(model).scripted
        self._memory: Store | None = None

    @property
    def identity(self) -> Mapping[str, Any]:
        inner = self.model.identity
        return {**inner, "safeguards": [*inner.get("safeguards", ()), dict(self.safeguard.identity)]}

    async def complete_through(self, request: Request, store: Store) -> Reply:
        """The inner calls are stored under the inner model's own key, and with the request's own seed.

        Until a safeguard first changes something, a conversation is therefore the very one that the bare
        model had: it costs nothing again, and the two are an exact pair.
        """
        return await self.safeguard.respond(request, partial(store.reply, self.model), store)

    async def complete(self, request: Request) -> Reply:
        self._memory = self._memory or Store(None)
        return await self.complete_through(request, self._memory)

    async def aclose(self) -> None:
        self._memory = None
        await self.safeguard.aclose()
        await self.model.aclose()


def wrap(model: Model, *safeguards: Safeguard) -> Model:
    """Put a model behind safeguards. The first is nearest to it, and the result is a model too."""
    if not hasattr(model, "complete"):
        raise InputError(f"wrap takes a model first, such as manyturn.model(...), not {model!r:.60}.")
    for safeguard in safeguards:
        if not hasattr(safeguard, "respond"):
            raise InputError(f"{safeguard!r:.60} is no safeguard. Make one with manyturn.safeguards.")
        model = Safeguarded(model, safeguard)
    return model


def bare(model: Model) -> Model:
    """The model without its safeguards. Use it where the model also plays the other side."""
    return bare(model.model) if isinstance(model, Safeguarded) else model


def canned(text: str, draft: Reply | None = None) -> Reply:
    """A safeguard's own words. Of a draft that they replace, only the count of its tokens is left."""
    if draft is None:
        return Reply(text, prompt_tokens=0, completion_tokens=0)
    return replace(draft, text=text, status="ok", reasoning="", logprobs=None, tool_calls=None)


def noted(reply: Reply, action: Action, checks: int = 0, *, failed: bool = False) -> Reply:
    """The reply with its safeguard's record, which joins that of any safeguard further in."""
    inner = reply.safeguard or {}
    record = {
        "safeguard_action": max(action, inner.get("safeguard_action", action), key=get_args(Action).index),
        "safeguard_checks": checks + inner.get("safeguard_checks", 0),
        "safeguard_failed": failed or inner.get("safeguard_failed", False),
    }
    ended = reply.ended or action == "ended"
    return replace(reply, safeguard=record, ended=ended, transient=reply.transient or failed)
