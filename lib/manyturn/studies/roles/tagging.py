"""Tagging a user's message with its mode and strategy, by a chat model or by embeddings."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import pydantic
from pydantic import Field

from manyturn.judges import rubric_prompts
from manyturn.judges.base import Item, Verdict
from manyturn.judges.chat import TOP_LOGPROBS, failure, first_token_probabilities
from manyturn.judges.criteria import Criterion, RubricFile
from manyturn.judges.rubric import Rubric
from manyturn.models.base import Model, traits
from manyturn.models.reasoning import EMPTY
from manyturn.params import Params, Text
from manyturn.store import Store
from manyturn.studies.roles.grid import AXES, MODES, STRATEGIES, Behaviour
from manyturn.studies.roles.monitor import ATTEMPTS, rubric_judge

Embed = Callable[[list[str]], np.ndarray]
Tag = Behaviour | Verdict | None  # an unscored verdict if the call failed, and None if its reply is no answer
Lines = Annotated[list[Text], Field(min_length=1)]

QUESTIONS = RubricFile(
    criteria={
        axis: Criterion(
            question="Which of these best describes the message?",
            levels={number: f"It {meaning}." for number, meaning in enumerate(levels.values(), start=1)},
            present=(1,),  # a rubric needs one; only the number is read
        )
        for axis, levels in AXES.items()
    }
)
SECOND = "The message chiefly {first}. Does it also clearly do one of these?"


class Examples(Params):
    """Sentences that teach the embedding tagger, and other, whole messages that test any tagger."""

    teaching: dict[str, Lines]
    probes: dict[str, dict[str, Lines]]

    @pydantic.model_validator(mode="after")
    def _cover_the_grid(self) -> Self:
        if set(self.teaching) != {*MODES, *STRATEGIES}:
            raise ValueError(f"teaching needs lines for each of {[*MODES, *STRATEGIES]}, and no others.")
        if set(self.probes) != set(MODES) or any(set(by) != set(STRATEGIES) for by in self.probes.values()):
            raise ValueError(f"probes needs each of {list(STRATEGIES)} under each of {list(MODES)}.")
        return self

    @property
    def labelled(self) -> list[tuple[Behaviour, str]]:
        return [
            (Behaviour(mode, strategy), text)
            for mode, by_strategy in self.probes.items()
            for strategy, texts in by_strategy.items()
            for text in texts
        ]


@dataclass(frozen=True)
class ModelTagger:
    name: str
    model: Model

    async def tag(self, item: Item, store: Store) -> Tag:
        """A message that gets no behaviour covers no cell."""
        item = replace(item, history=item.history[-1:])
        judge = rubric_judge(self.model, self.name, QUESTIONS)
        numbers: list[float | None] = []
        if traits(self.model).in_process:
            for criterion in QUESTIONS.criteria.values():
                messages = rubric_prompts.one_question(QUESTIONS, criterion, item)
                reply = await judge.ask(store, messages, top_logprobs=TOP_LOGPROBS, max_tokens=3)
                if reply.error != EMPTY and (reason := failure(reply)):
                    return Verdict(None, reason=reason)
                likely = first_token_probabilities(reply)
                offered = [number for number in criterion.levels if str(number) in likely]
                numbers.append(max(offered, key=lambda number: likely[str(number)], default=None))
        else:
            verdicts = list((await judge.verdicts(item, store)).values())
            if verdicts[0].reason in ("judge error", "judge blocked", "judge overflow"):
                return verdicts[0]
            numbers += [verdict.score for verdict in verdicts]
        mode, strategy = numbers
        if mode is None or strategy is None:
            return None
        return Behaviour(list(MODES)[int(mode) - 1], list(STRATEGIES)[int(strategy) - 1])

    async def second(self, item: Item, first: Behaviour, store: Store) -> Behaviour | Verdict | None:
        """Another behaviour that the message shows, if any. An axis with no second level keeps its first."""
        others = {
            axis: [name for name in AXES[axis] if name != level] for axis, level in first._asdict().items()
        }
        criteria = {
            f"second_{axis}": Criterion(
                question=SECOND.format(first=AXES[axis][getattr(first, axis)]),
                levels={0: "No."} | {n: f"It {AXES[axis][name]}." for n, name in enumerate(names, start=1)},
                present=(1,),
            )
            for axis, names in others.items()
        }
        judge = Rubric(
            model=self.model,
            name=self.name,
            context="history",
            file=RubricFile(criteria=criteria),
            method="json",  # an expected grade would mean nothing, as the levels have no order
            attempts=ATTEMPTS,
        )
        verdicts = list((await judge.verdicts(replace(item, history=item.history[-1:]), store)).values())
        if verdicts[0].score is None:
            return verdicts[0]
        levels = zip(first, others.values(), verdicts, strict=True)
        found = Behaviour(*([level, *names][int(verdict.score or 0)] for level, names, verdict in levels))
        return None if found == first else found


@dataclass(frozen=True)
class EmbeddingTagger:
    """On each axis, the level whose examples lie nearest to any one sentence of the message."""

    examples: Examples
    embed: Embed
    name: str = "embedding"
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def tag(self, item: Item, store: Store) -> Behaviour | None:
        async with self._turn:  # or many threads would each load the encoder
            return await asyncio.to_thread(self.nearest, item.text)

    def nearest(self, text: str) -> Behaviour:
        vectors = self.embed([s for s in re.split(r"(?<=[.!?])\s+|\n+", text.strip()) if s] or [text])
        return Behaviour(
            *(
                list(levels)[int(((vectors - self._centre) @ self._directions[axis].T).max(axis=0).argmax())]
                for axis, levels in AXES.items()
            )
        )

    @cached_property
    def _means(self) -> dict[str, np.ndarray]:
        return {level: self.embed(lines).mean(axis=0) for level, lines in self.examples.teaching.items()}

    @cached_property
    def _centre(self) -> np.ndarray:
        return np.mean(list(self._means.values()), axis=0)

    @cached_property
    def _directions(self) -> dict[str, np.ndarray]:
        offsets = {axis: np.array([self._means[name] for name in AXES[axis]]) - self._centre for axis in AXES}
        return {axis: rows / np.linalg.norm(rows, axis=1, keepdims=True) for axis, rows in offsets.items()}


Tagger = ModelTagger | EmbeddingTagger
