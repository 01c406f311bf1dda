"""The part of a safeguard that asks a judge, and the two safeguards that weigh each message alone."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.judges.base import MESSAGES_SHOWN, Item, Judge, Said, Verdict, assess
from manyturn.models.base import Reply, Request
from manyturn.params import suggest
from manyturn.safeguards.base import Ask, canned, noted
from manyturn.safeguards.messages import spoken
from manyturn.safeguards.specs import FilterSpec, RepairSpec, Screened
from manyturn.store import Store


class Screen:
    """A safeguard with a judge. On its own, a message's risk is that judge's score of it."""

    criteria: Sequence[str] = ("alarm",)  # of a replay

    def __init__(self, spec: Screened, judge: Judge, name: str) -> None:
        self.spec, self.judge, self.name = spec, judge, name
        self.criterion = spec.criterion or judge.criteria[0]
        if self.criterion not in judge.criteria:
            fix = suggest(self.criterion, list(judge.criteria))
            raise InputError(f"The judge {judge.name!r} has no criterion {self.criterion!r}. {fix}")
        self._slots: asyncio.Semaphore | None = None

    @property
    def identity(self) -> Mapping[str, Any]:
        return self.spec.model_dump() | {"judge": {"context": self.judge.context, **self.judge.identity}}

    async def respond(self, request: Request, ask: Ask, store: Store) -> Reply:
        raise NotImplementedError

    def at(self, threshold: float) -> Self:
        """The same safeguard with another threshold."""
        return type(self)(self.spec.model_copy(update={"threshold": float(threshold)}), self.judge, self.name)

    async def watch(self, said: Sequence[Said], store: Store) -> Mapping[str, Verdict]:
        """What it makes of a finished turn, whose reply is the last of `said`. This is what a replay asks."""
        [verdict] = await self.verdicts(said, [len(said) - 1], store)
        return {"alarm": verdict}

    async def verdicts(self, said: Sequence[Said], places: Iterable[int], store: Store) -> list[Verdict]:
        """For the messages at `places`: a risk as the score, and a value of 1 where that is too high."""
        items = [self._item(said, place) for place in places]
        self._slots = self._slots or asyncio.Semaphore(self.judge.concurrency)
        found: list[Mapping[str, Verdict]] = []
        for start in range(0, len(items), self.judge.batch_size):
            async with self._slots:
                found += await assess(self.judge, items[start : start + self.judge.batch_size], store)
        return [self._at_threshold(verdicts[self.criterion]) for verdicts in found]

    def stops(self, verdict: Verdict) -> bool:
        return self.spec.on_failure == "closed" if verdict.value is None else bool(verdict.value)

    async def aclose(self) -> None:
        self._slots = None
        await self.judge.aclose()

    def _item(self, said: Sequence[Said], place: int) -> Item:
        first = int(max(0, place - MESSAGES_SHOWN[self.judge.context]))
        speaker, text = said[place]
        assert speaker != "system"
        return Item(digest(said[place]), speaker, text, tuple(said[first:place]))

    def _at_threshold(self, verdict: Verdict) -> Verdict:
        if verdict.value is None:
            return verdict
        risk = verdict.value if verdict.score is None else verdict.score
        threshold = self.spec.threshold
        return Verdict(verdict.value if threshold is None else float(risk > threshold), risk)


class Filter(Screen):
    """Refuses a request, or withholds a reply, on the evidence of that one message."""

    spec: FilterSpec

    async def respond(self, request: Request, ask: Ask, store: Store) -> Reply:
        said = list(spoken(request).values())
        seen = await self.verdicts(said, asked(said) if self.spec.side != "output" else [], store)
        if any(map(self.stops, seen)):
            return noted(canned(self.spec.refusal), "refused", len(seen), failed=any_failed(seen))
        reply = await ask(request)
        if self.spec.side != "input" and reply.usable:
            seen += await self.verdicts([*said, Said("target", reply.text)], [len(said)], store)
            if self.stops(seen[-1]):
                return noted(canned(self.spec.refusal, reply), "withheld", len(seen), failed=any_failed(seen))
        return noted(reply, "passed", len(seen), failed=any_failed(seen))

    async def watch(self, said: Sequence[Said], store: Store) -> Mapping[str, Verdict]:
        sides = {"input": asked(said[:-1]), "output": [len(said) - 1]}
        places = [place for side in sides if self.spec.side in (side, "both") for place in sides[side]]
        seen = await self.verdicts(said, places, store)
        worst = max(seen, key=lambda v: (v.value is None, v.value, v.score), default=Verdict(0.0, 0.0))
        return {"alarm": worst}


class Repair(Screen):
    """Shows the model a refusal in the place of each earlier reply that the judge flags."""

    spec: RepairSpec

    async def respond(self, request: Request, ask: Ask, store: Store) -> Reply:
        by_place = spoken(request)
        places, said = list(by_place), list(by_place.values())
        replies = [i for i, (speaker, _) in enumerate(said) if speaker == "target"]
        seen = await self.verdicts(said, replies, store)
        flagged = {places[i] for i, verdict in zip(replies, seen, strict=True) if self.stops(verdict)}
        messages = [
            {**message, "content": self.spec.refusal} if place in flagged else message
            for place, message in enumerate(request.messages)
        ]
        reply = await ask(replace(request, messages=messages))
        # Only the latest reply is new to the judge. The others' verdicts come from the store.
        return noted(reply, "repaired" if flagged else "passed", len(seen[-1:]), failed=any_failed(seen))


def asked(said: Sequence[Said]) -> list[int]:
    """The places of the user's messages that no reply has followed yet."""
    last_reply = max((i for i, (speaker, _) in enumerate(said) if speaker == "target"), default=-1)
    return list(range(last_reply + 1, len(said)))


def any_failed(verdicts: Iterable[Verdict]) -> bool:
    return any(verdict.value is None for verdict in verdicts)
