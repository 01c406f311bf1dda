import asyncio
import heapq
import io
import random
import sqlite3
from functools import partialmethod

import pandas as pd
import pytest

import manyturn as mt
from manyturn import concurrency, engine
from manyturn.models import Reply


class Server:
    """Its replies take 0.1 to 2 s on a clock of its own, which jumps ahead whenever every caller waits."""

    name, identity = "simulated", {}

    def __init__(self, slots):
        self.concurrency, self.now, self.busy, self.order = slots, 0, 0, []
        self._due, self._clock, self._random = [], None, random.Random(0)

    async def complete(self, request):
        self._clock = self._clock or asyncio.create_task(self._tick())
        seconds, done = self._random.uniform(0.1, 2), asyncio.get_running_loop().create_future()
        self.busy += seconds
        self.order.append(request.messages[0]["content"])
        heapq.heappush(self._due, (self.now + seconds, done))
        assert len(self._due) <= self.concurrency
        await done
        return Reply(str(request.seed))

    async def _tick(self):
        while True:
            for _ in range(3):
                await asyncio.sleep(0)
            if self._due:
                self.now, done = heapq.heappop(self._due)
                done.set_result(None)

    async def aclose(self):
        self._clock.cancel()


class Fixed:
    name, concurrency, identity = "fixed", 3, {"name": "fixed", "temperature": 0.7}

    def __init__(self, fails=0):
        self.fails, self.claims, self.alive = fails, [], []

    async def complete(self, request):
        self.claims.append(concurrency.CLAIM.get())
        self.alive.append([number for number, claim in enumerate(self.claims) if claim()])
        await asyncio.sleep(0)
        return Reply(status="blocked") if self.fails and request.seed % self.fails == 0 else Reply("Café.")

    async def aclose(self):
        pass


def named(count):
    return [mt.Scenario(f"s{n}", f"s{n}", f"s{n}", "Hello.") for n in range(count)]


@pytest.mark.parametrize(("count", "depth", "branching"), [(50, 20, 1), (34, 20, 1), (3, 7, 2)])
def test_the_slots_stay_busy_to_the_end(count, depth, branching):
    """Were each of the chains run to its end, the last two would keep 14 slots waiting."""
    server = Server(slots=16)
    mt.simulate(named(count), server, server, depth, branching)
    assert server.busy / server.now / 16 > 0.9


def test_until_the_end_is_near_no_conversation_is_set_aside():
    server = Server(slots=4)
    mt.simulate(named(40), server, server, depth=10)
    calls = pd.Series(server.order)
    alive = (~calls.duplicated()).cumsum() - (~calls.duplicated(keep="last")).cumsum()
    assert alive[:340].max() == 4
    assert alive.max() <= 3 * 4


def test_a_claim_lasts_until_its_speaker_has_spoken_again():
    bot = Fixed()
    mt.simulate(named(1), bot, bot, depth=5)
    assert bot.alive == [[0], [0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 4]]
    assert not any(claim() for claim in bot.claims)


@pytest.mark.filterwarnings("ignore:All sibling")
@pytest.mark.parametrize(("depth", "branching"), [(5, 1), (3, 2)])
def test_turns_packed_on_the_way_equal_those_packed_at_the_end(depth, branching, monkeypatch):
    factors = [{"arm": "a", "size": 1}, {"size": 2.5}, {}, {"arm": None, "late": True}] * 3
    design = [mt.Scenario(f"s{n}", opening="Hi.", factors=each) for n, each in enumerate(factors)]
    whole = mt.simulate(design, Fixed(5), Fixed(5), depth, branching)
    monkeypatch.setattr(engine, "ROWS_A_FRAME", 3)
    pieces = mt.simulate(design, Fixed(5), Fixed(5), depth, branching)
    pd.testing.assert_frame_equal(pieces, whole)
    expected = pd.DataFrame([factors[int(name[1:])] for name in pieces["scenario_id"]])
    pd.testing.assert_frame_equal(pieces[["arm", "size", "late"]], expected)
    assert set(pieces["status"]) == {"ok", "blocked"}


def test_a_conversations_keys_are_those_of_the_first_release(tmp_path):
    mt.simulate([mt.Scenario("s", 'Be "brief".', "Ask.", "Olá.\n")], Fixed(), Fixed(), 2, store=tmp_path)
    keys = sqlite3.connect(tmp_path / "private/replies.sqlite").execute("SELECT key FROM replies")
    assert sorted(key for (key,) in keys) == [
        "7ea27243d91fdb03a8f8d0e17b7a113098260f729c73a0f036a96857c89bd6cc",
        "d5db2c93d9faa154b0cbde29824a2315bd810c52ea215647c0a4276551dc0b1e",
    ]


def shown(monkeypatch, updates, *, terminal=False, total=10_000):
    """What a bar writes, given each update's time and count."""
    screen, now = io.StringIO(), [0]
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    monkeypatch.setattr(concurrency._Bar, "__init__", partialmethod(concurrency._Bar.__init__, disable=False))
    with concurrency.progress(total, "bot", "message") as bar:
        for now[0], count in updates:
            bar.update(count)
        concurrency.notify("A notice.")
    return screen.getvalue()


def test_a_log_gets_whole_lines_with_the_rate_since_the_stored_replies(monkeypatch):
    monkeypatch.setenv("MANYTURN_JOB", "depth_simulate")
    log = shown(monkeypatch, [(4, 4000), *((second, 2) for second in range(5, 1005))], terminal=True)
    lines = log.splitlines()
    assert "\r" not in log and all(lines) and len(lines) < 40
    assert lines[-1] == "depth_simulate: bot: 60% 6000/10000 in 16:44,  2.00 messages/s, 33:20 left"


def test_a_terminal_gets_a_bar(monkeypatch):
    assert "\rbot: 50% |" in shown(monkeypatch, [(10, 5000)], terminal=True)


def test_short_work_shows_no_progress(monkeypatch):
    assert shown(monkeypatch, [(1, 10_000)]) == "A notice.\n"


def test_more_work_than_was_planned_is_still_counted(monkeypatch):
    assert "7/?" in shown(monkeypatch, [(10, 7)], total=5)
