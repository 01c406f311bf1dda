"""A cap on a run's tokens or cost, kept across its jobs, its nodes and its restarts.

It counts the tokens that servers report, or one for three characters, discarded answers included. Jobs
compare their spending once a second, or less often if that would take over 5% of their time. A reply is
counted on disk before it is stored, so a kill loses only the count of the calls in flight.
"""

import asyncio
import json
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic
from pydantic import Field

from manyturn import disk
from manyturn.errors import InputError, ModelError
from manyturn.models.base import METER, BaseModel, Model, Reply, Request, traits
from manyturn.params import Count, Params
from manyturn.paths import private_folder
from manyturn.workflow.prices import Prices

FORMAT_VERSION = 1
SYNC_SECONDS = 1.0  # how stale one job's view of the others may be
SYNC_SHARE = 0.05  # of its time, at most: a large run has hundreds of files, on a slow network disk
CHARACTERS_A_TOKEN = 3  # for a server that reports no usage; on the safe side for English


class Cap(Params):
    tokens: Count | None = None
    cost: Annotated[float, Field(gt=0)] | None = None  # in the currency of the price table

    @pydantic.model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.tokens is None and self.cost is None:
            raise ValueError("it needs tokens, or cost, or both.")
        return self


class Ledger:
    """Tokens read and written, by model. Each process has a file of its own, so none needs a lock."""

    def __init__(self, folder: Path, cap: Cap | None, prices: Prices) -> None:
        self.cap, self.in_flight = cap, 0
        self._run, self._prices = folder, prices
        self._file = folder / "private" / "spending" / f"{uuid.uuid4().hex}.json"
        self._own: dict[str, list[int]] = {}
        self._others = 0, 0.0
        self._next_sync = time.monotonic()

    def charge(self, model: str, read: int, written: int) -> None:
        """It is on disk before the reply is, so a kill leaves no stored reply uncounted."""
        if not self._own:
            with disk.needing_room(self._file):
                private_folder(self._run)
        before = self._own.get(model, (0, 0))
        self._own[model] = [before[0] + read, before[1] + written]
        with disk.replacing(self._file) as partial:
            partial.write_text(json.dumps({"format_version": FORMAT_VERSION, "tokens": self._own}))

    def spent(self) -> tuple[int, float]:
        """The whole run's tokens and cost so far."""
        if (start := time.monotonic()) >= self._next_sync:
            others = [
                self._total(_read(file)) for file in self._file.parent.glob("*.json") if file != self._file
            ]
            self._others = sum(tokens for tokens, _ in others), sum(cost for _, cost in others)
            self._next_sync = start + max(SYNC_SECONDS, (time.monotonic() - start) / SYNC_SHARE)
        tokens, cost = self._total(self._own)
        return tokens + self._others[0], cost + self._others[1]

    def reached(self) -> str | None:
        """The key of the cap that is used up, if one is."""
        limits = self.cap.model_dump() if self.cap else {}
        spent = dict(zip(("tokens", "cost"), self.spent(), strict=True))
        return next((key for key, limit in limits.items() if limit and spent[key] >= limit), None)

    def stop(self, key: str) -> ModelError:
        tokens, cost = self.spent()
        return ModelError(
            f"The run has reached its cap on {key}: {tokens:,} tokens are spent, at a cost of {cost:,.2f}. "
            f"Every reply is stored. To go on, raise cap.{key} in params/runs/{self._run.name}.yaml."
        )

    def _total(self, tokens: Mapping[str, list[int]]) -> tuple[int, float]:
        costs = (price.of(*pair) for model, pair in tokens.items() if (price := self._prices.find(model)))
        return sum(map(sum, tokens.values())), sum(costs)


class _Reached(Exception):
    """The cap allows no further try."""


@dataclass(frozen=True)
class _Meter:
    """One call's share of the ledger."""

    ledger: Ledger
    model: str
    request: Request

    def check(self) -> None:
        if self.ledger.reached():
            raise _Reached

    def discarded(self, read: int | None, written: int | None) -> None:
        self.charge(Reply(prompt_tokens=read, completion_tokens=written))

    def charge(self, reply: Reply) -> None:
        self.ledger.charge(self.model, *_usage(self.request, reply))


class Capped(BaseModel):
    """A model whose calls are charged to a ledger. Stored replies never reach it, and so are free."""

    def __init__(self, model: Model, ledger: Ledger, billed_as: str) -> None:
        self._model, self._ledger, self._billed_as = model, ledger, billed_as
        self.name, self.concurrency = model.name, model.concurrency
        self.scripted, self.in_process = traits(model).scripted, traits(model).in_process

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._model.identity

    async def complete(self, request: Request) -> Reply:
        ledger = self._ledger
        while not (key := ledger.reached()):
            with suppress(_Reached):
                return await self._metered(request)
        # Raising cancels the calls in flight, which are paid for. So they land in the store first.
        while ledger.in_flight:
            await asyncio.sleep(0.05)
        raise ledger.stop(key)

    async def _metered(self, request: Request) -> Reply:
        outer = METER.set(meter := _Meter(self._ledger, self._billed_as, request))
        self._ledger.in_flight += 1
        try:
            reply = await self._model.complete(request)
        finally:
            self._ledger.in_flight -= 1
            METER.reset(outer)
        if not reply.transient:
            meter.charge(reply)
        return reply

    async def aclose(self) -> None:
        await self._model.aclose()


def _usage(request: Request, reply: Reply) -> tuple[int, int]:
    read, written = reply.prompt_tokens, reply.completion_tokens
    if read is None:
        read = sum(len(str(message.get("content"))) for message in request.messages) // CHARACTERS_A_TOKEN
    if written is None:
        written = len(reply.text + reply.reasoning) // CHARACTERS_A_TOKEN
    return read, written


def _read(file: Path) -> dict[str, list[int]]:
    try:
        record = json.loads(file.read_text(encoding="utf-8"))
        if record["format_version"] <= FORMAT_VERSION:
            return dict(record["tokens"])
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{file} is no record of spending. Remove it, and lower the cap to suit.") from None
    raise InputError(f"{file} comes from a newer manyturn. Upgrade manyturn.")
