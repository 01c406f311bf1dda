"""Telling a dead server from a slow one, without waiting out every call's timeout and retries.

When no call has been answered for half the `patience`, the server is asked for /models, or greeted if calls
have been failing. One that is slow, or fails on some requests only, answers that and is waited for.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

NO_ANSWER = "It takes connections and answers none."


class Dead(Exception):
    """The server has given no sign of life for the whole of the patience."""


class Watchdog:
    """Ends the calls in flight on one event loop when `patience` seconds pass with no sign of life.

    An answered call is such a sign. After half the patience without one, `probe` is asked for another: it
    returns what is wrong, or nothing if the server is well.
    """

    def __init__(self, probe: Callable[["Watchdog"], Awaitable[str]], patience: float) -> None:
        self._probe, self._patience = probe, patience
        self._now = asyncio.get_running_loop().time
        self._calls: set[asyncio.Timeout] = set()
        self._heard = self._answered = self._now()
        self._cause = NO_ANSWER
        self.failing = False  # whether a call has failed since the last that was answered
        self._task = asyncio.create_task(self._watch())

    async def over(self, call: Awaitable[T]) -> T:
        if not self._calls and not self.failing:  # silence counts only while an answer is due
            self.answered()
        try:
            async with asyncio.timeout(None) as deadline:
                self._calls.add(deadline)
                try:
                    return await call
                finally:
                    self._calls.discard(deadline)
        except TimeoutError:
            raise Dead(self._cause) from None

    def answered(self) -> None:
        self._heard = self._answered = self._now()
        self.failing = False

    @property
    def unanswered_for(self) -> float:
        return self._now() - self._answered

    def close(self) -> None:
        self._task.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(self._patience / 20)
            heard = self._heard
            if not self._calls or self._now() < heard + self._patience / 2:
                continue
            if await self._revives():
                self._heard = self._now()
            elif self._heard == heard:
                while self._calls:
                    self._calls.pop().reschedule(self._now())

    async def _revives(self) -> bool:
        self._cause = NO_ANSWER
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience / 2):
                while cause := await self._probe(self):
                    self._cause = cause
                    await asyncio.sleep(self._patience / 20)
                return True
        return False
