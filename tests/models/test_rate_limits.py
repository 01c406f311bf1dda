"""The pace of calls against limits of each usual kind, on a clock that jumps in place of waiting."""

import asyncio
import math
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


@pytest.mark.parametrize("hint", [lambda wait: 0, math.ceil], ids=["no delay given", "whole seconds"])
@pytest.mark.parametrize(("kind", "shape"), [(bucket, (20, 20)), (window, (20, 1)), (window, (20, 1, True))])
def test_most_of_a_limit_is_reached_with_few_refusals(kind, shape, hint):
    seconds, refusals = run(kind(*shape), 600, hint=hint, concurrency=64)
    assert 600 / seconds >= 0.9 * 20
    assert refusals <= 0.2


@pytest.mark.parametrize(
    ("kind", "shape", "least", "options"),
    [
        (bucket, (1, 1), 99, {"retries": 0}),
        (bucket, (1, 1), 99, {"latency": 100, "concurrency": 100}),
        (window, (33, 60), 180, {}),
    ],
    ids=["a call a second", "with slow replies", "a minute's window"],
)
def test_a_tight_limit_slows_the_run_and_does_not_stop_it(kind, shape, least, options):
    seconds, _ = run(kind(*shape), 100, **options)
    # Slow replies give the pace no answer to go by for its first 50 s.
    assert least <= seconds < (1.4 if "latency" in options else 1.3) * least


def test_refusals_that_come_at_any_pace_do_not_slow_the_run_for_ever():
    first, whole = (run(lambda now: random.random() < 0.3, calls)[0] for calls in (200, 1000))
    assert whole < 6 * first < 6 * 200 / 5


@pytest.mark.parametrize(("served", "within"), [(0, 30), (10, 90)])
def test_a_server_that_refuses_every_call_stops_the_run(served, within):
    times = []
    with pytest.raises(mt.ModelError, match=r"refuses every call.*Slow down"):
        run(lambda now: times.append(now) or len(times) > served, 100)
    assert times[-1] < within


def test_the_pace_follows_a_limit_that_tightens():
    loose, tight = bucket(20, 20), bucket(2, 2)
    seconds, refusals = run(lambda now: loose(now) if now < 10 else tight(now), 1200)
    assert seconds < 1.15 * (10 + 1000 / 2)
    assert refusals < 1
