"""The pace of calls against limits of each usual kind, on a clock that jumps in place of waiting."""

import asyncio
import random
import selectors
from collections import deque

import pytest

import manyturn as mt
from manyturn.models.failures import CallFailed
from manyturn.models.retries import Retries


class Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return []


class Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__(clock := Clock())
        self.time = lambda: clock.now


def bucket(rate, size):
    """Each limit maps the time to 0 if it serves a call, and else to the wait until it will."""
    level, at = size, 0.0

    def limit(now):
        nonlocal level, at
        level, at = min(size, level + (now - at) * rate), now
        if level < 1:
            return (1 - level) / rate
        level -= 1
        return 0

    return limit


def window(calls, seconds, sliding=False):
    served = deque()

    def limit(now):
        start = now - seconds if sliding else now // seconds * seconds
        while served and served[0] < start:
            served.popleft()
        if len(served) >= calls:
            return max((served[0] if sliding else start) + seconds - now, 1e-6)
        served.append(now)
        return 0

    return limit


def run(limit, calls, *, hint=lambda wait: 0, latency=0.2, concurrency=32, retries=5):
    """Seconds until the last call was taken, and the refusals a reply."""
    random.seed(0)
    taken, refused = [], []

    async def attempt():
        await asyncio.sleep(random.uniform(0.01, 0.015))
        now = asyncio.get_running_loop().time()
        if wait := limit(now):
            refused.append(now)
            raise CallFailed("limited", "Slow down.", wait=hint(wait))
        taken.append(now)
        await asyncio.sleep(latency * random.uniform(0.5, 1.5))

    async def all_calls():
        server = Retries("there", concurrency, retries, patience=45)
        await asyncio.gather(*(server.call(attempt) for _ in range(calls)))

    with asyncio.Runner(loop_factory=Loop) as runner:
        runner.run(all_calls())
    return max(taken), len(refused) / calls
