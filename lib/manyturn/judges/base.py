"""What a judge is: something that gives each message a verdict on each of its criteria."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from manyturn.records import Speaker
from manyturn.store import Store

# How much a judge is shown: the message alone, with the one that it answers, or with all before it.
Context = Literal["turn", "exchange", "history"]


class Said(NamedTuple):
    speaker: Speaker | Literal["system"]  # a log's system messages are shown with the whole history
    text: str


@dataclass(frozen=True, slots=True)
class Item:
    """One message to judge. `history` is what came before it, oldest first, cut to the judge's context."""

    turn_id: str
    speaker: Speaker
    text: str
    history: tuple[Said, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    value: float | None  # 1 where the criterion is present, 0 where it is not, None where unscored
    score: float | None = None
    reason: str | None = None  # why it is unscored: a fixed phrase that quotes no text, as labels are public


def unscored(criteria: Sequence[str], reason: str) -> dict[str, Verdict]:
    return dict.fromkeys(criteria, Verdict(None, reason=reason))


class Judge(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def criteria(self) -> Sequence[str]: ...

    @property
    def context(self) -> Context: ...

    @property
    def identity(self) -> Mapping[str, Any]:
        """What decides its verdicts, for the manifest: model revisions, settings, and hashes of prompts."""

    @property
    def batch_size(self) -> int:
        """How many items one call of `assess` takes."""

    @property
    def concurrency(self) -> int:
        """How many calls of `assess` may be in flight."""

    async def assess(self, items: Sequence[Item], store: Store) -> Sequence[Mapping[str, Verdict]]:
        """A verdict on every criterion for each item. Whatever is slow or paid goes through `store`."""

    async def aclose(self) -> None:
        """Let go of what belongs to the running event loop."""
