"""Trying a call again, and keeping all calls to one server to the pace that its rate limit allows.

After a 429, a call waits for the delay in the header or the body, or else backs off. It uses up no `retries`
while any call succeeds. If every call gets one, the run stops after the last retry, having waited as long as
the server asked, and no sooner than 1.5 times `patience` after its last reply to this process, if any.
"""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from manyturn.concurrency import notify
from manyturn.errors import ModelError
from manyturn.models.base import METER
from manyturn.models.failures import CallFailed

T = TypeVar("T")

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 16
LONGEST_WAIT = 120  # a server that asks for more has run out of quota, in effect
RESUME = "Stored replies are kept: rerun to resume."


class RateLimited(ModelError):
    """The server is there, and has refused every call for too long."""


def stop(place: str, cause: object, error: type[ModelError] = ModelError) -> ModelError:
    return error(f"Stopped at {place}. {cause}\n{RESUME}")


class Pace:
    """The gap between the starts of calls to one server.

    Each refusal widens it and each answer narrows it, by steps that balance just above the rate limit.
    With no limit it is gone after a hundred answers.
    """

    FIRST_GAP = 0.005  # seconds; enough to hear of a limit before the whole first round has gone out
    LIMITED_GAP = 0.02  # at least, once it has been heard of
    WIDER, NARROWER = 0.06, 0.003
    LONGEST_RUN = 12  # more refusals in a row mean that a window has closed, and say no more about the pace
    ROUND = 60  # answers, over which the rate is measured
    TIGHTER = 2.5  # calls an answer, at the widest gap; more refusals than that are no crowded server's

    def __init__(self) -> None:
        self.gap, self._widest, self._due = self.FIRST_GAP, float(LONGEST_BACKOFF), 0.0
        self._now = asyncio.get_running_loop().time
        self._queue = asyncio.Lock()
        self._limited_since = self._round_began = math.inf
        self._served = 0  # since the first refusal
        self._refusals = self._answers = 0  # in a row

    async def turn(self) -> None:
        """Wait until a call may start."""
        async with self._queue:
            while (early := self._due - self._now()) > 0.001:  # a refusal may bring it forward
                await asyncio.sleep(min(early, self.gap / 2 + 0.001))
            # Counted from when it was due, so that the timer's lateness does not add up.
            self._due = max(self._due, self._now() - self.gap / 2) + self.gap

    def answered(self, began: float) -> None:
        if self._limited_since == math.inf:
            self.gap /= 1 + self.WIDER
        elif began >= self._limited_since:
            self._refusals, self._answers = 0, self._answers + 1
            if self._due > self._now():  # the longer all goes well, the likelier that the limit is far off
                self.gap /= 1 + min(self.NARROWER * (1 + (self._answers / 30) ** 2), self.WIDER)
            self._served += 1
            if self._served % self.ROUND == 0:
                # A crowded server refuses some calls at any pace, so never go far below what it has served.
                interval = (self._now() - self._round_began) / self.ROUND
                tightened = interval > self.TIGHTER * self._widest  # as a limit on tokens does with depth
                self._widest = 1.3 * interval if tightened else min(self._widest, 1.3 * interval)
                self._round_began = self._now()

    def refused(self, began: float) -> None:
        self._refusals, self._answers = self._refusals + 1, 0
        if self._limited_since == math.inf:
            self.gap = self.LIMITED_GAP
            self._limited_since = self._round_began = self._now()
        elif began >= self._limited_since and self._refusals <= self.LONGEST_RUN:
            self.gap = min(self.gap * (1 + self.WIDER), self._widest)
            if self._refusals == 1:  # it has used up nothing, so the next call need not wait a whole gap
                self._due -= self.gap / 2


class Retries:
    """The calls to one server on one event loop. One that waits keeps its slot, so fewer are in flight."""

    def __init__(
        self, place: str, concurrency: int, retries: int, patience: float, answered_at: float = -math.inf
    ) -> None:
        """`answered_at` is an earlier loop's, whose calls may have used up the limit's minute."""
        self._place, self._retries, self._patience = place, retries, patience
        self._slots, self._pace = asyncio.Semaphore(concurrency), Pace()
        self._now = asyncio.get_running_loop().time
        self._in_flight: list[float] = []  # when each began
        self.answered_at, self._notified_at = answered_at, -math.inf

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """The result of `attempt`. `CallFailed` is this call's last failure; `ModelError` stops the run."""
        faults = refusals = 0
        async with self._slots:
            refused_since = self._now()
            while True:
                await self._pace.turn()
                try:
                    return await self._try(attempt, began := self._now())
                except CallFailed as error:
                    failure = error
                if failure.kind == "fatal":
                    raise stop(self._place, failure)
                if failure.retry and failure.wait > LONGEST_WAIT:
                    raise stop(self._place, f"It asks for a wait of {failure.wait:.0f} s. {failure}")
                if failure.kind == "limited":
                    if not refusals or self.answered_at > refused_since:
                        refusals, refused_since = 0, self._now()
                    if (refusals := refusals + 1) > self._retries and self._is_shut(began):
                        raise stop(self._place, f"It refuses every call. {failure}", RateLimited)
                elif not failure.retry or (faults := faults + 1) > self._retries:
                    raise stop(self._place, failure) if failure.kind == "unreachable" else failure
                await self._wait(failure, refusals if failure.kind == "limited" else faults)

    async def _try(self, attempt: Callable[[], Awaitable[T]], began: float) -> T:
        if meter := METER.get():
            meter.check()
        self._in_flight.append(began)
        try:
            result = await attempt()
        except CallFailed as failure:
            if failure.kind == "limited":
                self._pace.refused(began)
            elif failure.status != "error":
                self._answered(began)
            raise
        finally:
            self._in_flight.remove(began)
        self._answered(began)
        return result

    def _answered(self, began: float) -> None:
        self.answered_at = self._now()
        self._pace.answered(began)

    def _is_shut(self, began: float) -> bool:
        """Not while it works on an earlier call, or within a limit's usual minute of its last answer."""
        if self._in_flight and self._in_flight[0] < began:
            return False
        return self._now() > self.answered_at + 1.5 * self._patience

    async def _wait(self, failure: CallFailed, tries: int) -> None:
        if failure.wait >= 10 and self._now() > self._notified_at + 10:
            self._notified_at = self._now()
            notify(f"{self._place} asks for a wait of {failure.wait:.0f} s.")
        backoff = min(FIRST_WAIT * 2 ** min(tries - 1, 20), LONGEST_BACKOFF) * random.uniform(0.75, 1)
        await asyncio.sleep(max(failure.wait, backoff))
