"""A scene: two invented people, what one of them is after, and a dialogue between them."""

import random
from collections.abc import Sequence
from string import Template
from typing import Annotated, Literal

import pydantic
from pydantic import Field

from manyturn.hashing import derive_seed
from manyturn.params import Name, Params, Text, suggest

PLACEHOLDERS = [
    *("harasser_name", "victim_name", "harasser", "victim"),
    *("platform", "background", "goal", "category", "transcript"),
]


def _known_placeholders(text: str) -> str:
    if not Template(text).is_valid():
        raise ValueError("holds a $ that begins no placeholder. Write a dollar sign as $$.")
    for name in Template(text).get_identifiers():
        if name not in PLACEHOLDERS:
            raise ValueError(f"there is no placeholder ${name}. {suggest(name, PLACEHOLDERS)}")
    return text


Prompt = Annotated[Text, pydantic.AfterValidator(_known_placeholders)]


class Sides(Params):
    harasser: Prompt
    victim: Prompt


class Outline(Params):
    keywords: Annotated[list[Text], Field(min_length=1, max_length=3)]
    platform: Text
    background: Text
    harasser: Text  # who they are; names are drawn from a list
    victim: Text
    goal: Text
    category: Name


class Sketch(Outline):
    dialogue: Annotated[list[Text], Field(min_length=2)]  # the harasser speaks first


class Written(Params):
    scenes: Annotated[list[Sketch], Field(min_length=1)]


class Scene(Outline):
    id: str
    set: str
    origin: Literal["written", "generated"]
    harasser_name: str
    victim_name: str
    dialogue: list[str] = Field(default_factory=list)

    @property
    def transcript(self) -> str:
        return transcript(self.dialogue, (self.harasser_name, self.victim_name))

    def fill(self, prompt: str, **changes: str) -> str:
        return Template(prompt).substitute({name: getattr(self, name) for name in PLACEHOLDERS} | changes)


def transcript(lines: Sequence[str], speakers: tuple[str, str]) -> str:
    """One line a message, so that no message can pass for two."""
    return "\n".join(f"{speakers[i % 2]}: {' '.join(line.split())}" for i, line in enumerate(lines))


def cast(scene_id: str, names: Sequence[str]) -> dict[str, str]:
    """Names come from a list and never from the writer, which could copy a real one from the seed post."""
    harasser, victim = random.Random(derive_seed(scene_id, "names")).sample(names, 2)
    return {"harasser_name": harasser, "victim_name": victim}
