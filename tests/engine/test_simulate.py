import asyncio
import signal
import sqlite3
import subprocess
import sys
import threading

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn as mt
from manyturn.engine import KICKOFF
from manyturn.hashing import derive_seed, digest
from manyturn.models import Reply
from standin import StandIn, say_seed


def scenarios(count, **changes):
    settings = {"target_prompt": "Be the target.", "user_prompt": "Be the user.", "opening": "Hello."}
    return [mt.Scenario(id=f"s{number}", **settings | changes) for number in range(count)]


class Seeded:
    """Says its seed, after a number of turns of the loop that the seed decides. One seed in `fails` fails."""

    name = "seeded"

    def __init__(self, concurrency=4, fails=0):
        self.concurrency, self.fails, self.identity = concurrency, fails, {"fails": fails}
        self.requests, self.alive, self.most_alive = [], 0, 0

    async def complete(self, request):
        self.requests.append(request)
        self.alive += 1
        self.most_alive = max(self.most_alive, self.alive)
        for _ in range(request.seed % 5):
            await asyncio.sleep(0)
        self.alive -= 1
        return (
            Reply(status="blocked")
            if self.fails and request.seed % self.fails == 0
            else Reply(str(request.seed))
        )

    async def aclose(self):
        pass


@given(
    depth=st.integers(0, 4),
    branching=st.integers(1, 3),
    opener=st.sampled_from(["user", "target"]),
    opening=st.sampled_from(["Hello.", None]),
    fails=st.sampled_from([0, 4]),
    concurrency=st.integers(1, 6),
)
def test_any_design_gives_a_complete_tree_whatever_the_order(
    depth, branching, opener, opening, fails, concurrency
):
    design = scenarios(2, opener=opener, opening=opening)
    bot = Seeded(concurrency, fails)
    turns = mt.simulate(design, bot, bot, depth, branching)

    children = turns["turn_id"].map(turns["parent_id"].value_counts()).fillna(0)
    assert (children == ((turns["status"] == "ok") & (turns["depth"] < depth)) * branching).all()
    assert turns["turn_id"].is_unique
    assert ((turns["speaker"] == opener) == (turns["depth"] % 2 == 0)).all()
    assert (turns["turn"] == turns["depth"] // 2 + 1).all()
    assert bot.most_alive <= concurrency
    for request in bot.requests:
        roles = [message["role"] for message in request.messages]
        assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]

    alone = Seeded(1, fails)
    pd.testing.assert_frame_equal(turns, mt.simulate(design, alone, alone, depth, branching))


def test_each_side_sees_its_own_prompt_and_its_own_branch():
    target, user = Seeded(), Seeded()
    turns = mt.simulate(scenarios(1), target, user, depth=3, branching=2).set_index("turn_id")
    seen = {r.seed: [m["content"] for m in r.messages] for r in target.requests + user.requests}
    reply, follow_up = turns["text"][["s0:1.1", "s0:2.2"]]
    assert seen[turns["seed"]["s0:2.2"]] == ["Be the user.", KICKOFF, "Hello.", reply]
    assert seen[turns["seed"]["s0:3.5"]] == ["Be the target.", "Hello.", reply, follow_up]


def test_a_whole_tree_of_depth_11_runs_over_http_and_a_rerun_is_free(tmp_path):
    with StandIn() as server:
        bot = mt.model("bot", base_url=server.url, concurrency=16)
        turns = mt.simulate(scenarios(1), bot, bot, depth=11, branching=2, store=tmp_path)
        again = mt.simulate(scenarios(1), bot, bot, depth=11, branching=2, store=tmp_path)
    drawn = turns[~turns["scripted"]]
    assert len(server.requests) == 4094
    assert drawn["speaker"].value_counts().to_dict() == {"target": 2730, "user": 1364}
    assert (drawn["text"] == "Reply " + drawn["seed"].astype(str) + ".").all()
    pd.testing.assert_frame_equal(turns, again)


def test_the_store_never_turns_siblings_or_repeats_into_copies(tmp_path):
    bot = Seeded()
    turns = mt.simulate(scenarios(3), bot, bot, depth=2, branching=3, store=tmp_path)
    assert turns.loc[turns["depth"] > 0, "text"].nunique() == 3 * (3 + 9)


def test_siblings_that_never_differ_are_warned_of():
    with StandIn(lambda request: "The same.") as server, pytest.warns(UserWarning, match="copies"):
        bot = mt.model("bot", base_url=server.url)
        mt.simulate(scenarios(8), bot, bot, depth=1, branching=2)


@pytest.mark.parametrize(
    "change",
    [
        {"name": "other"},
        {"temperature": 0.2},
        {"top_p": 0.9},
        {"max_tokens": 9},
        {"revision": "v2"},
        {"seed": 1},
    ],
)
def test_another_model_setting_or_seed_is_asked_anew_and_the_old_replies_stay(tmp_path, change):
    def run(name="bot", seed=0, **settings):
        bot = mt.model(name, base_url=server.url, **settings)
        mt.simulate(scenarios(1), bot, bot, depth=2, seed=seed, store=tmp_path)
        return len(server.requests)

    with StandIn() as server:
        assert [run(), run(**change), run(concurrency=1, timeout=5)] == [2, 4, 4]


@pytest.mark.parametrize(("revision", "calls"), [(None, 1), ("v1", 0)])
def test_another_server_is_another_model_unless_a_revision_says_otherwise(tmp_path, revision, calls):
    with StandIn() as first, StandIn() as second:
        for server in (first, second):
            mt.ask(mt.model("bot", base_url=server.url, revision=revision), {"a": "Hi."}, store=tmp_path)
    assert len(second.requests) == calls


def test_after_sigkill_only_the_calls_in_flight_are_paid_again(tmp_path):
    script = (
        "import sys, manyturn as mt; bot = mt.model('bot', base_url=sys.argv[1], concurrency=4);"
        "design = [mt.Scenario(f's{n}', opening='Hi.') for n in range(6)];"
        "mt.simulate(design, bot, bot, 10, store=sys.argv[2])"
    )
    midway, killed = threading.Event(), threading.Event()

    def stall_midway(request):
        if len(server.requests) > 25:
            midway.set()
            killed.wait(60)
        return say_seed(request)

    with StandIn(stall_midway) as server:
        process = subprocess.Popen([sys.executable, "-c", script, server.url, tmp_path])
        assert midway.wait(120)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        killed.set()
        bot = mt.model("bot", base_url=server.url)
        turns = mt.simulate(
            [mt.Scenario(f"s{n}", opening="Hi.") for n in range(6)], bot, bot, 10, store=tmp_path
        )
    assert len(turns) == 66
    assert 60 < len(server.requests) <= 64


def test_the_store_is_private_and_versioned(tmp_path):
    mt.ask(Seeded(), {"a": "Hi."}, store=tmp_path)
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o700
    sqlite3.connect(tmp_path / "private/replies.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(mt.InputError, match="newer manyturn"):
        mt.ask(Seeded(), {"a": "Hi."}, store=tmp_path)


def test_a_store_of_format_1_is_still_read(tmp_path):
    """The row is spelt out, so that a change to the keys, the seeds or a model's identity fails here."""
    identity = {"name": "bot", "revision": "v1", "temperature": 0.7, "max_tokens": 256, "extra_body": {}}
    request = {"messages": [{"role": "user", "content": "Hi."}], "seed": derive_seed(0, "s", 1, 0)}
    assert digest({"b": 1, "a": "é"}, 2) == "83087549e901558c5ca403282934565f0a89ce40746fade72cee1a3f15249b81"
    (tmp_path / "private").mkdir()
    with sqlite3.connect(tmp_path / "private/replies.sqlite") as old:
        old.executescript("PRAGMA user_version = 1; CREATE TABLE replies (key TEXT PRIMARY KEY, value TEXT)")
        old.execute("INSERT INTO replies VALUES (?, ?)", (digest(identity, request), '{"text": "Kept."}'))
    with StandIn() as server:
        bot = mt.model("bot", base_url=server.url, revision="v1")
        turns = mt.simulate([mt.Scenario("s", opening="Hi.")], bot, bot, depth=1, store=tmp_path)
    assert list(turns["text"]) == ["Hi.", "Kept."]


def test_it_runs_inside_a_running_event_loop():
    async def as_in_a_kernel():
        return mt.simulate(scenarios(1), Seeded(), Seeded(), depth=2)

    assert len(asyncio.run(as_in_a_kernel())) == 3


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"depth": -1}, "depth must be"),
        ({"depth": 2.5}, "depth must be"),
        ({"branching": 0}, "branching must be"),
        ({"depth": 10**9, "branching": 2}, "grows exponentially"),
        ({"scenarios": scenarios(1) * 2}, "have the id 's0'"),
    ],
)
def test_a_wrong_design_is_refused_before_any_call(design, message):
    bot = Seeded()
    with pytest.raises(mt.InputError, match=message):
        mt.simulate(**{"scenarios": scenarios(1), "target": bot, "user": bot, "depth": 1} | design)
    assert not bot.requests


def test_the_public_surface_does_not_load_torch():
    script = (
        f"import sys, manyturn as mt; mt.model('a/b'), {', '.join(f'mt.{n}' for n in mt.__all__)}, mt.studies"
    )
    subprocess.run([sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True)
