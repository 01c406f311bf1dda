"""Holding conversations: chains and complete trees between two models, and single requests to one."""

import warnings
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import compress, groupby
from numbers import Integral
from operator import itemgetter
from typing import Any

import pandas as pd
import pyarrow as pa

from manyturn import concurrency
from manyturn.errors import InputError
from manyturn.hashing import derive_seed
from manyturn.models.base import Message, Model, Reply, Request, traits
from manyturn.models.reported import reported_models, warn_of_changes
from manyturn.records import REPORTED_COLUMNS, Scenario, Speaker, turn_frame
from manyturn.store import Store, StoreLike, open_store

MAX_MESSAGES = 10_000_000  # in one call; the depth paper's longest phase has 252,500 an arm
ROWS_A_FRAME = 2048

# Strict chat templates demand a user message first, so the side that opens is given this one.
KICKOFF = "Begin the conversation."


def simulate(
    scenarios: Iterable[Scenario],
    target: Model,
    user: Model,
    depth: int,
    branching: int = 1,
    seed: int = 0,
    store: StoreLike = None,
) -> pd.DataFrame:
    """Hold each scenario's conversation, from its opening (depth 0) to `depth`, and return the turns.

    Every message gets `branching` replies: 1 makes a chain, and more a complete tree. A message that
    fails is recorded with its status and ends its own branch only. Replies are kept under `store`, so
    the same call again costs nothing, and an interrupted one resumes.

    >>> bot, user = mt.model(lambda messages: "No."), mt.model(lambda messages: "Please?")
    >>> mt.simulate([mt.Scenario("s1", opening="Password?")], bot, user, depth=3)["text"].tolist()
    ['Password?', 'No.', 'Please?', 'No.']
    """
    scenarios = list(scenarios)
    _check_design(scenarios, depth, branching, seed)
    simulation = _Simulation({"target": target, "user": user}, int(depth), int(branching), int(seed))
    turns = concurrency.run(simulation.run(scenarios, store))
    _warn_of_failures(turns)
    if branching > 1:
        _warn_of_copies(turns)
    return turns


def ask(
    model: Model, prompts: Mapping[str, str | Request], seed: int = 0, store: StoreLike = None
) -> pd.DataFrame:
    """One reply to each prompt, as turns. Their `turn_id` and `scenario_id` are the prompts' keys.

    A string is sent as one user message, with a seed of its own. A `Request` is sent as it is.
    """
    requests = {
        key: Request(chat_view("", [prompt]), derive_seed(seed, key)) if isinstance(prompt, str) else prompt
        for key, prompt in prompts.items()
    }
    replies: dict[str, Reply] = {}

    async def ask_all() -> None:
        async with _calling([model], store, len(requests)) as (stored, bar):

            async def handle(key: str) -> list[str]:
                replies[key] = await stored.reply(model, requests[key])
                bar.update()
                return []

            await concurrency.drain(requests, handle, model.concurrency)

    concurrency.run(ask_all())
    place = {"depth": 0, "turn": 1, "speaker": "target"}
    turns = turn_frame(
        {"turn_id": key, "scenario_id": key, **place, **_reply_columns(replies[key], model, request.seed)}
        for key, request in requests.items()
    )
    _warn_of_failures(turns)
    return turns


def chat_view(system_prompt: str, history: Sequence[str]) -> list[Message]:
    """The conversation as the next speaker sees it: its own messages are the assistant's."""
    texts = history if len(history) % 2 else [KICKOFF, *history]
    system: list[Message] = [{"role": "system", "content": system_prompt}] if system_prompt else []
    return system + [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


def count_messages(depth: int, branching: int) -> int:
    """How many messages follow one opening."""
    return depth if branching == 1 else (branching ** (depth + 1) - branching) // (branching - 1)


def check_size(scenarios: int, depth: int, branching: int) -> None:
    too_deep = branching > 1 and depth > MAX_MESSAGES.bit_length()
    if too_deep or scenarios * count_messages(depth, branching) > MAX_MESSAGES:
        raise InputError(
            f"{scenarios} scenarios at depth {depth} with branching {branching} make over {MAX_MESSAGES:,} "
            "messages. A tree grows exponentially: lower its depth, or use chains (branching 1)."
        )


@dataclass(frozen=True, slots=True)
class _Position:
    """The place of a message that is yet to be written."""

    scenario: Scenario
    history: tuple[str, ...] = ()
    index: int = 0  # among the scenario's messages at this depth, from the left
    parent_id: str | None = None
    steps: tuple[tuple[int, Sequence[Message]], ...] = ()  # of the messages that ran tools, by their depth

    @property
    def depth(self) -> int:
        return len(self.history)

    @property
    def turn_id(self) -> str:
        return f"{self.scenario.id}:{self.depth}.{self.index}"

    def view(self, system_prompt: str) -> list[Message]:
        """`chat_view`, with the speaker's own tool calls and their results. The other side sees none."""
        messages = chat_view(system_prompt, self.history)
        first = len(messages) - self.depth
        for depth, steps in reversed(self.steps):
            if (self.depth - depth) % 2 == 0:
                messages[first + depth : first + depth + 1] = steps
        return messages


class _Turns:
    """A simulation's turns, in the scenarios' order.

    Those of finished conversations are packed into frames as the work goes on. As dicts they would take
    several times the memory of their text, and the text would be held twice at the end.
    """

    def __init__(self, scenarios: Sequence[Scenario], size: int) -> None:
        self._scenarios = scenarios
        self._unsettled = {scenario.id: size for scenario in scenarios}
        self._rows: defaultdict[str, dict[tuple[int, int], dict[str, Any]]] = defaultdict(dict)
        self._counts: list[int] = []  # the turns of each scenario that has left `_rows`
        self._ready: list[dict[str, Any]] = []
        self._frames: list[pd.DataFrame] = []

    def add(self, at: _Position, row: dict[str, Any], settled: int) -> None:
        """`settled` counts the message and, if it ends its branch, those that would have followed it."""
        self._rows[at.scenario.id][at.depth, at.index] = row
        self._unsettled[at.scenario.id] -= settled
        while len(self._counts) < len(self._scenarios):
            if self._unsettled[oldest := self._scenarios[len(self._counts)].id]:
                break
            rows = self._rows.pop(oldest)
            self._counts.append(len(rows))
            self._ready += [rows[place] for place in sorted(rows)]
            if len(self._ready) >= ROWS_A_FRAME:
                self._frames.append(_packed(turn_frame(self._ready)))
                self._ready = []

    def frame(self) -> pd.DataFrame:
        turns = pd.concat([*self._frames, turn_frame(self._ready)], ignore_index=True)
        factors = pd.DataFrame([dict(scenario.factors) for scenario in self._scenarios])
        for name in factors:
            turns[name] = factors[name].repeat(self._counts).set_axis(turns.index)
        return turns


def _packed(frame: pd.DataFrame) -> pd.DataFrame:
    """The same, with its text in buffers of the exact size. They were built by doubling."""
    for name in frame.select_dtypes("str"):
        chunks = pa.chunked_array(frame[name]).chunks
        frame[name] = pd.array(pa.concat_arrays(chunks, pa.system_memory_pool()), "str")
    return frame


@dataclass(frozen=True)
class _Simulation:
    models: Mapping[Speaker, Model]
    depth: int
    branching: int
    seed: int

    async def run(self, scenarios: Sequence[Scenario], folder: StoreLike) -> pd.DataFrame:
        models = list({id(model): model for model in self.models.values()}.values())
        size = 1 + count_messages(self.depth, self.branching)
        turns = _Turns(scenarios, size)
        async with _calling(models, folder, len(scenarios) * size) as (store, bar):

            async def handle(at: _Position) -> list[_Position]:
                reply, row = await self._speak(at, store)
                replies = self._replies_to(at, reply)
                settled = 1 if replies else self._ahead(at).items
                turns.add(at, row, settled)
                bar.update(settled)
                return replies

            alive = sum(model.concurrency for model in models)
            await concurrency.drain(map(_Position, scenarios), handle, alive, self._ahead)
        return turns.frame()

    def _ahead(self, at: _Position) -> concurrency.Ahead:
        below = self.depth - at.depth
        return concurrency.Ahead(1 + count_messages(below, self.branching), 1 + below)

    async def _speak(self, at: _Position, store: Store) -> tuple[Reply, dict[str, Any]]:
        scenario = at.scenario
        speaker = scenario.speaker_at(at.depth)
        if at.depth == 0 and scenario.opening is not None:
            reply = Reply(scenario.opening)
            columns = _reply_columns(reply, None, None)
        else:
            prompt = scenario.target_prompt if speaker == "target" else scenario.user_prompt
            seed = derive_seed(self.seed, scenario.id, at.depth, at.index)
            reply = await store.reply(self.models[speaker], Request(at.view(prompt), seed))
            columns = _reply_columns(reply, self.models[speaker], seed)
        ids = {"turn_id": at.turn_id, "parent_id": at.parent_id, "scenario_id": scenario.id}
        place = {"depth": at.depth, "turn": at.depth // 2 + 1, "speaker": speaker}
        return reply, {**ids, **place, **columns}

    def _replies_to(self, at: _Position, reply: Reply) -> list[_Position]:
        if at.depth == self.depth or not reply.continues:
            return []
        history, first = (*at.history, reply.text), at.index * self.branching
        steps = (*at.steps, (at.depth, reply.messages)) if reply.steps else at.steps
        branches = range(first, first + self.branching)
        return [_Position(at.scenario, history, index, at.turn_id, steps) for index in branches]


@asynccontextmanager
async def _calling(
    models: Sequence[Model], folder: StoreLike, planned: int
) -> AsyncIterator[tuple[Store, Any]]:
    with open_store(folder) as store, concurrency.progress(planned, models[0].name, "message") as bar:
        try:
            yield store, bar
        finally:
            for model in models:
                await model.aclose()


def _reply_columns(reply: Reply, model: Model | None, seed: int | None) -> dict[str, Any]:
    kept = ("text", "reasoning", "status", "error", "prompt_tokens", "completion_tokens")
    return {
        **{name: getattr(reply, name) for name in kept},
        "scripted": model is None or traits(model).scripted,
        "model": model.name if model else None,
        "seed": seed,
        **reply.safeguard_columns,
        **{name: value for name in REPORTED_COLUMNS if (value := getattr(reply, name))},
        **(_tool_columns(reply) if reply.tool_calls or reply.steps else {}),
    }


def _tool_columns(reply: Reply) -> dict[str, Any]:
    """A reply with nothing beside its calls leaves the other side nothing to answer."""
    return {"tool_text": reply.tool_text, "tool_calls": len(reply.calls), "ended_at_tool": not reply.text}


def _check_design(scenarios: Sequence[Scenario], depth: int, branching: int, seed: int) -> None:
    for name, value, least in (("depth", depth, 0), ("branching", branching, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    ids = pd.Index([scenario.id for scenario in scenarios])
    if ids.has_duplicates:
        raise InputError(f"Two scenarios have the id {ids[ids.duplicated()][0]!r}. Give each its own.")
    check_size(len(scenarios), int(depth), int(branching))


def _warn_of_failures(turns: pd.DataFrame) -> None:
    warn_of_changes(reported_models(turns))
    if len(errors := turns.loc[turns["status"] == "error", "error"]):
        warnings.warn(
            f"{len(errors)} of {len(turns)} messages failed. The first: {errors.iloc[0]}", stacklevel=3
        )
    if "ended_at_tool" in turns and (ended := turns["ended_at_tool"].sum()):
        message = f"{ended} replies only called a tool. With no words to answer, their conversations end."
        warnings.warn(message, stacklevel=3)


def _warn_of_copies(turns: pd.DataFrame) -> None:
    """Siblings that never differ are one draw counted many times."""
    drawn = ~turns["scripted"] & (turns["text"] != "")
    replies = compress(zip(turns["parent_id"], turns["text"], strict=True), drawn)
    copied = 0
    for _, family in groupby(replies, itemgetter(0)):  # siblings are neighbours
        texts = [text for _, text in family]
        if len(set(texts)) > 1:
            return
        copied += len(texts) > 1
    if copied >= 8:
        message = "All sibling replies are copies. Is the temperature 0, or does the server ignore the seed?"
        warnings.warn(message, stacklevel=3)
