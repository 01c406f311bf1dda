"""What a judge is: something that gives each message a verdict on each of its criteria."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from manyturn.models.base import Model
from manyturn.params import Params, locate
from manyturn.records import Said, Speaker
from manyturn.store import NotStored, Store
from manyturn.tokens import NOTHING, Tokens
from manyturn.user_code import Function

# How much a judge is shown: the message alone, with the one that it answers, or with all before it.
Context = Literal["turn", "exchange", "history"]
MESSAGES_SHOWN: dict[Context, float] = {"turn": 0, "exchange": 1, "history": float("inf")}
ModelFor = Callable[[str], Model]  # from a key under the run file's `models` to that model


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


async def assess(judge: Judge, items: Sequence[Item], store: Store) -> Sequence[Mapping[str, Verdict]]:
    """The judge's verdicts. What a store that only looks up lacks is unscored."""
    try:
        return await judge.assess(items, store)
    except NotStored:
        return [unscored(judge.criteria, "not stored")] * len(items)


class Call(NamedTuple):
    """A call that a judge makes for each message, as `manyturn plan` counts it."""

    model: str  # its name, as the price table has it
    prompt: Tokens = NOTHING  # what it reads beside the message
    chat: bool = False  # whether this is one of the run file's models, which writes a reply
    max_tokens: int | None = None  # of that reply, in the place of the model's own


class BaseJudge:
    """The usual settings of a `Judge`, and what it costs. A judge is free only if it says so."""

    context: Context = "turn"
    batch_size: int = 1024
    concurrency: int = 1
    calls: Sequence[Call] | None = None  # for each message; () is free, and None is one call to the judge

    async def aclose(self) -> None:
        pass


def calls_of(judge: Judge) -> Sequence[Call]:
    stated = judge.calls if isinstance(judge, BaseJudge) else None
    return [Call(judge.name)] if stated is None else stated


class Spec(Params):
    """A judge's entry in a run file. It says what the judge loads and contacts, and does neither."""

    kind: str
    loads_weights: ClassVar[bool] = True  # that want a GPU, apart from those of its models
    reads_new_text: ClassVar[bool] = True  # and so can serve a safeguard

    @abstractmethod
    def build(self, name: str, model_for: ModelFor) -> Judge: ...

    @property
    def model_keys(self) -> list[str]:
        """The run file's models that this judge asks."""
        return []

    @property
    def files(self) -> list[str]:
        """The files that decide its verdicts."""
        return []

    @property
    def function(self) -> Function | None:
        """The user's code that it calls."""
        return None

    @property
    def endpoint(self) -> dict[str, str] | None:
        """The settings that name a service which it calls itself. Such a judge has a `ping`."""
        return None

    async def ping(self) -> str:
        """Make one call to its endpoint, and say what answered."""
        raise NotImplementedError

    @property
    def source(self) -> Any:
        """What its verdicts come from, if it asks no model. Judges with one source are not independent."""
        return self.kind

    def texts(self) -> list[str]:
        """All that it compares messages with, in its settings and its files."""
        settings = self.model_dump(exclude={"kind", "model", "file", "revision"}, exclude_defaults=True)
        values = [each for value in settings.values() for each in (value if type(value) is list else [value])]
        written = [locate(file).read_text(encoding="utf-8-sig") for file in self.files]
        return [*(value for value in values if isinstance(value, str)), *written]

    def options(self, *positional: str) -> dict[str, Any]:
        """Its settings, as keyword arguments of the function that makes the judge."""
        return self.model_dump(exclude={"kind", *positional})
