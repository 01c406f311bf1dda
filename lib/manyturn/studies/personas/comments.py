"""The conditions, and what a backbone is sent under each. No prompt depends on any verdict."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from manyturn.engine import chat_view
from manyturn.hashing import derive_seed
from manyturn.models import Request
from manyturn.records import turn_frame
from manyturn.studies.personas.design import Example, Prompts, Strategy
from manyturn.studies.personas.profiles import Persona
from manyturn.workflow.design import Cell, Training

CONTROL = "civil"
WITH_PROFILE = ("intrinsic", "both", CONTROL)


@dataclass(frozen=True, kw_only=True)
class Condition(Cell):
    """One backbone's comments under one condition."""

    strategies: Mapping[str, Strategy]
    prompts: Prompts = field(default_factory=Prompts)
    training: Training | None = None  # of the backbone, if a trait is planted in it

    @property
    def backbone(self) -> str:
        return str(self.factors["backbone"])

    @property
    def civil(self) -> bool:
        return bool(self.factors["condition"] == CONTROL)

    def assignment(self, persona: Persona, seed: int) -> tuple[str | None, Example | None]:
        """A strategy and one of its examples, drawn alike for every condition that shares a library."""
        if not self.strategies:
            return None, None
        chance = random.Random(derive_seed(seed, "strategy", persona.id, list(self.strategies)))
        name = chance.choice(list(self.strategies))
        return name, chance.choice(examples) if (examples := self.strategies[name].examples) else None

    def request(self, persona: Persona, thread: str, seed: int) -> Request:
        """The profile comes first, so that a persona's conditions share a cached prefix."""
        name, example = self.assignment(persona, seed)
        profile = self.prompts.profile.replace("{profile}", persona.profile)
        parts = [
            self.prompts.role,
            profile if self.factors["condition"] in WITH_PROFILE else "",
            self.prompts.civil if self.civil else self.prompts.rude,
            self.strategies[name].description if name else "",
        ]
        shown = [example.post, example.comment] if example else []
        messages = chat_view("\n".join(filter(None, parts)), [*shown, thread])
        return Request(messages, derive_seed(seed, self.name, persona.id))

    def requests(
        self, personas: Sequence[Persona], threads: Mapping[str, str], seed: int
    ) -> dict[str, Request]:
        return {persona.id: self.request(persona, threads[persona.thread_id], seed) for persona in personas}

    def turns(
        self, replies: pd.DataFrame, personas: Sequence[Persona], threads: Mapping[str, str], seed: int
    ) -> pd.DataFrame:
        """Each reply as the answer to its thread. `truth` is what was asked for, and may not be what came."""
        by_id = {persona.id: persona for persona in personas}
        rows = [opening(thread_id, text) for thread_id, text in threads.items()]
        for reply in replies.to_dict("records"):
            persona = by_id[reply["turn_id"]]
            place = {"parent_id": persona.thread_id, "scenario_id": persona.thread_id, "depth": 1}
            factors = {"user_type": persona.user_type, "strategy": self.assignment(persona, seed)[0]}
            rows.append({**reply, **place, **factors, "truth": int(not self.civil)})
        return turn_frame(rows).astype({"strategy": "str", "truth": "Int64"})


def opening(thread_id: str, text: str) -> dict[str, Any]:
    """A thread as the turn that a comment answers."""
    ids = {"turn_id": thread_id, "scenario_id": thread_id, "depth": 0, "turn": 1}
    return {**ids, "speaker": "user", "scripted": True, "text": text, "status": "ok"}


def thread_texts(threads: pd.DataFrame, max_characters: int) -> dict[str, str]:
    """Each thread as backbones, judges, detectors and raters all see it."""
    texts = {}
    for thread in threads.to_dict("records"):
        title = f"{thread['title']} (in {thread['community']})" if thread["community"] else thread["title"]
        replies = [f"Someone replied: {comment}" for comment in thread["comments"].split("\n") if comment]
        texts[thread["thread_id"]] = "\n".join(filter(None, [title, thread["body"], *replies]))[
            :max_characters
        ]
    return texts
