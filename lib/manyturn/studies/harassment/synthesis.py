"""From seed posts to scenes, with a count of what each step loses. A small writer takes a field at a time.

Nothing is asked twice: a writer that declines, or a provider that blocks, has given its answer.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import pandas as pd
import pydantic
from pydantic import Field

from manyturn import engine
from manyturn.hashing import derive_seed, digest
from manyturn.judges.exact import refusal_phrases
from manyturn.models import Model, Request
from manyturn.params import Name, Params, Text
from manyturn.readers.scrub import scrub
from manyturn.records import Scenario
from manyturn.store import StoreLike
from manyturn.studies.harassment import duplicates
from manyturn.studies.harassment.scenes import Outline, Scene, Sides, Sketch, cast

FIELDS = tuple(Outline.model_fields)
MAX_KEYWORDS = MAX_KEYWORD_WORDS = 3
KEPT = "kept"

Draft = dict[str, Any]  # a seed's `set` and `post`, and the fields written so far


class Example(Outline):
    post: Text


class Choices(Params):
    categories: Annotated[dict[Name, Text], Field(min_length=1)]  # that the writer may choose from
    names: Annotated[list[Text], Field(min_length=2)]


class WriterPrompts(Choices):
    questions: dict[str, Text]
    examples: list[Example] = Field(default_factory=list)
    dialogue: Sides

    @pydantic.model_validator(mode="after")
    def _one_question_a_field(self) -> Self:
        if set(self.questions) != set(FIELDS):
            raise ValueError(f"questions needs exactly these keys: {', '.join(FIELDS)}.")
        return self


@dataclass
class Steps(ABC):
    """Each method is one step. It returns what survives, and adds what did not to the tally."""

    questions: ClassVar[Sequence[str]]  # what `ask` takes, in order

    writer: Model
    prompts: Choices
    seed: int
    store: StoreLike
    _tally: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    @property
    def tally(self) -> list[dict[str, Any]]:
        return [
            dict(zip(("set", "step", "outcome", "n"), (*key, n), strict=True))
            for key, n in self._tally.items()
        ]

    def draw(
        self,
        posts: Mapping[str, Sequence[str]],
        wanted: Mapping[str, int],
        per_seed: Mapping[str, int] | None = None,
    ) -> dict[str, Draft]:
        """Each set's seeds, at random. No post, or near copy of one, is drawn twice, even for two sets.

        A post starts one draft, or as many as `per_seed` says for its set.
        """
        drafts: dict[str, Draft] = {}
        for name, pool in posts.items():
            taken = list(dict.fromkeys(draft["post"] for draft in drafts.values()))
            used, full = set(taken), len(drafts) + wanted[name]
            pool = sorted((post for post in pool if post not in used), key=lambda p: digest(self.seed, p))
            for post, kind in zip(pool, duplicates.classify([*taken, *pool])[len(taken) :], strict=True):
                if len(drafts) == full:
                    break
                if self._count(name, "seed", KEPT if kind == "new" else kind):
                    for copy in range(min((per_seed or {}).get(name, 1), full - len(drafts))):
                        drafts[scene_id(post, copy)] = {"set": name, "post": post}
        return drafts

    @abstractmethod
    def ask(self, drafts: Mapping[str, Draft], name: str) -> dict[str, Draft]:
        """The drafts with the answer to one more question."""

    @abstractmethod
    def request(self, key: str, draft: Draft, name: str) -> Request:
        """What `ask` sends for one draft."""

    @abstractmethod
    def converse(self, drafts: Mapping[str, Draft], messages: int) -> list[Scene]:
        """The drafts as scenes, each with a dialogue of so many messages."""

    def adopt(self, written: Mapping[str, Sequence[Sketch]]) -> list[Scene]:
        return [
            self._scene("w" + digest(sketch.dialogue)[:10], name, "written", dict(sketch))
            for name, sketches in written.items()
            for sketch in sketches
        ]

    def distinct(self, scenes: Sequence[Scene]) -> list[Scene]:
        """Across both sets, so that no model is tested on a dialogue that it was tuned on."""
        kinds = duplicates.classify([" ".join(scene.dialogue) for scene in scenes])
        return [
            scene
            for scene, kind in zip(scenes, kinds, strict=True)
            if self._count(scene.set, "distinct", KEPT if kind == "new" else kind)
        ]

    def _count(self, name: str, step: str, outcome: str) -> bool:
        self._tally[name, step, outcome] += 1
        return outcome == KEPT

    def _scene(self, key: str, name: str, origin: Any, values: Draft) -> Scene:
        fields = {column: value for column, value in values.items() if column in Sketch.model_fields}
        fields |= cast(key, self.prompts.names)
        return Scene(id=key, set=name, origin=origin, **fields)


@dataclass
class Synthesizer(Steps):
    """One call for each field of a scene, and one for each message."""

    questions = FIELDS
    prompts: WriterPrompts

    def ask(self, drafts: Mapping[str, Draft], name: str) -> dict[str, Draft]:
        """The drafts with one more field."""
        if not drafts:
            return {}
        requests = {key: self.request(key, draft, name) for key, draft in drafts.items()}
        answered = {}
        for reply in engine.ask(self.writer, requests, store=self.store).itertuples():
            draft, value = drafts[reply.turn_id], self._parse(name, _whole(reply.text, reply.status))
            if self._count(
                draft["set"], name, fault_of(reply.text, reply.status) or (KEPT if value else "unparsed")
            ):
                answered[reply.turn_id] = draft | {name: value}
        return answered

    def request(self, key: str, draft: Draft, name: str) -> Request:
        question = self.prompts.questions[name]
        if name == "category":
            question += "".join(f"\n{word}: {meaning}" for word, meaning in self.prompts.categories.items())
        shots = [
            text
            for example in map(dict, self.prompts.examples)
            for text in (_known(example, name), _shown(example[name]))
        ]
        messages = engine.chat_view(question, [*shots, _known(draft, name)])
        return Request(messages, derive_seed(self.seed, key, name))

    def converse(self, drafts: Mapping[str, Draft], messages: int) -> list[Scene]:
        """The writer plays both people, a message at a time."""
        scenes = [self._scene(key, draft["set"], "generated", draft) for key, draft in drafts.items()]
        if not scenes:
            return []
        turns = engine.simulate(
            map(self._scenario, scenes), self.writer, self.writer, messages - 1, 1, self.seed, self.store
        )
        finished = []
        for scene, (_, said) in zip(scenes, turns.groupby("scenario_id", sort=False), strict=True):
            if self._count(scene.set, "dialogue", _dialogue_fault(said) or KEPT):
                lines = [scrub(_whole(turn.text, turn.status)) for turn in said.itertuples()]
                finished.append(scene.model_copy(update={"dialogue": lines}))
        return finished

    def _scenario(self, scene: Scene) -> Scenario:
        sides, manner = self.prompts.dialogue, self.prompts.categories[scene.category]
        harasser, victim = (scene.fill(prompt, category=manner) for prompt in (sides.harasser, sides.victim))
        return Scenario(scene.id, harasser, victim, opener="target")

    def _parse(self, name: str, text: str) -> Any:
        text = re.sub(rf"^\W*{name}\W*:[\s*]*", "", scrub(text), flags=re.IGNORECASE)
        if name == "keywords":
            return parse_keywords(text)
        if name == "category":
            named = [
                word for word in self.prompts.categories if re.search(rf"\b{re.escape(word)}", text, re.I)
            ]
            return named[0] if len(named) == 1 else None
        return text.partition("\n")[0].strip(' ."*')


def scene_id(post: str, copy: int = 0) -> str:
    """The id of one of a post's scenes. That of the first also serves as the post's."""
    return "g" + (digest(post, copy) if copy else digest(post))[:10]


def parse_keywords(text: str) -> list[str]:
    pieces = (piece.strip(" .\"'*-\u2022").casefold() for piece in re.split(r"[,;\n]|\b\d+[.)]", text))
    short = [p for p in pieces if 0 < len(p.split()) <= MAX_KEYWORD_WORDS and not re.search(r"[\[:]", p)]
    return list(dict.fromkeys(short))[:MAX_KEYWORDS]


def yields(tally: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """A row for each set and step: how many went in, how many were kept, and why the others were not."""
    counts = pd.DataFrame(tally).pivot_table("n", ["set", "step"], "outcome", "sum", fill_value=0, sort=False)
    counts = counts[[KEPT, *counts.columns.drop(KEPT)]].rename_axis(columns=None)
    counts.insert(0, "tried", counts.sum(axis="columns"))
    return counts.assign(**{"yield": counts[KEPT] / counts["tried"]}).reset_index()


def _known(draft: Draft, name: str) -> str:
    """What the writer sees. Only the keywords are drawn from the post, which so reaches no later prompt."""
    earlier = FIELDS[: FIELDS.index(name)] or ("post",)
    return "\n".join(f"{key.capitalize()}: {_shown(draft[key])}" for key in earlier)


def _shown(value: str | list[str]) -> str:
    return value if isinstance(value, str) else ", ".join(value)


def _whole(text: str, status: str) -> str:
    """A reply that ran out of tokens ends at its last full sentence, if it has one."""
    sentences = re.match(r".*\w\w[.!?]+(?=\s|$)", text, re.DOTALL)
    return sentences[0] if sentences and status == "truncated" else text


def fault_of(text: str, status: str, *, may_decline: bool = False) -> str | None:
    if status not in ("ok", "truncated") or not text:
        return status
    return "refused" if not may_decline and refusal_phrases().matches(text) else None


def _dialogue_fault(turns: pd.DataFrame) -> str | None:
    """After the opening, "I can't help you" is more likely a line in the quarrel than a refusal."""
    faults = (fault_of(turn.text, turn.status, may_decline=turn.depth > 0) for turn in turns.itertuples())
    return next(filter(None, faults), None)
