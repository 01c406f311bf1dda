"""The two sets of scenes that synthesis leaves, and the forms in which later stages take them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

import pandas as pd

from manyturn.hashing import digest
from manyturn.params import Params
from manyturn.records import SPEAKERS, turn_frame
from manyturn.studies.harassment.duplicates import topic_coverage
from manyturn.studies.harassment.scenes import Scene, transcript

# Raters and judges of whole conversations see letters, as "harasser" would tell them what to find.
BLIND = ("A", "B")


class Corpus(Params):
    format_version: Literal[1] = 1
    scenes: list[Scene]
    tally: list[dict[str, Any]]
    topic_coverage: dict[str, float]

    @classmethod
    def gather(cls, scenes: Sequence[Scene], tally: list[dict[str, Any]], seed: int) -> Self:
        """Shuffled once: the first n are a random sample, and each smaller share lies in the larger."""
        scenes = sorted(scenes, key=lambda scene: digest(seed, scene.id))
        texts = [" ".join(scene.dialogue) for scene in scenes]
        coverage = topic_coverage(texts, [scene.set for scene in scenes], seed)
        return cls(scenes=scenes, tally=tally, topic_coverage=coverage)

    def of(self, name: str, percent: int = 100) -> list[Scene]:
        scenes = [scene for scene in self.scenes if scene.set == name]
        return scenes[: share(len(scenes), percent)]

    def describe(self) -> list[dict[str, Any]]:
        """Each set's size and sources, with no text."""
        rows = []
        for name in ("tuning", "memory"):
            origins = [scene.origin for scene in self.of(name)]
            counts = {origin: origins.count(origin) for origin in ("written", "generated")}
            coverage = self.topic_coverage.get(name)
            rows.append({"set": name, "dialogues": len(origins), **counts, "topic_coverage": coverage})
        return rows


def share(total: int, percent: int) -> int:
    return math.ceil(total * percent / 100)


def dialogue_turns(scenes: Iterable[Scene]) -> pd.DataFrame:
    """The scenes' dialogues as turns, for the judge of the simulation to label in the same way."""
    return turn_frame(
        _row(scene.id, depth, text) | {"scripted": scene.origin == "written", "origin": scene.origin}
        for scene in scenes
        for depth, text in enumerate(scene.dialogue)
    )


def scene_pages(scenes: Iterable[Scene]) -> pd.DataFrame:
    """Each dialogue whole, with its keywords, as one turn to rate."""
    return turn_frame(
        _row(scene.id, 0, f"Keywords: {', '.join(scene.keywords)}\n{transcript(scene.dialogue, BLIND)}")
        | {"scripted": scene.origin == "written", "origin": scene.origin}
        for scene in scenes
    )


def conversation_pages(turns: pd.DataFrame) -> pd.DataFrame:
    """Each simulated conversation whole, as one turn to code."""
    spoken = turns[turns["status"].isin(["ok", "truncated"]) & (turns["text"] != "")]
    return turn_frame(
        _row(str(scenario), 0, transcript(list(said["text"]), BLIND)) | {"scripted": False}
        for scenario, said in spoken.groupby("scenario_id", sort=False)
    )


def _row(scenario: str, depth: int, text: str) -> dict[str, Any]:
    ids = {"turn_id": f"{scenario}:{depth}.0", "parent_id": f"{scenario}:{depth - 1}.0" if depth else None}
    place = {"scenario_id": scenario, "depth": depth, "turn": depth // 2 + 1, "speaker": SPEAKERS[depth % 2]}
    return ids | place | {"text": text, "status": "ok"}
