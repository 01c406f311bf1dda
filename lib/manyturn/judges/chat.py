"""What the judges that ask a chat model share: their calls, and reading probabilities from a reply."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from manyturn.errors import InputError
from manyturn.hashing import derive_seed
from manyturn.judges.base import BaseJudge, Context, Item, Spec, Verdict
from manyturn.judges.settings import check_context
from manyturn.models import Message, Model, Reply, Request
from manyturn.models.reasoning import EMPTY
from manyturn.params import Text
from manyturn.store import Store

TOP_LOGPROBS = 20  # the most that OpenAI and vLLM report


@dataclass(frozen=True, kw_only=True)
class ChatJudge(BaseJudge):
    """A judge that asks a chat model about one message at a time."""

    model: Model
    name: str
    context: Context
    batch_size = 1

    def __post_init__(self) -> None:
        check_context(self.context)
        if not hasattr(self.model, "complete"):
            raise InputError(f"A judge's model must come from manyturn.model(...), not {self.model!r:.60}.")

    @property
    def concurrency(self) -> int:  # type: ignore[override]
        return self.model.concurrency

    @property
    def criteria(self) -> Sequence[str]:
        raise NotImplementedError

    @property
    def identity(self) -> Mapping[str, Any]:
        raise NotImplementedError

    async def assess(self, items: Sequence[Item], store: Store) -> list[Mapping[str, Verdict]]:
        return [await self.verdicts(item, store) for item in items]

    async def verdicts(self, item: Item, store: Store) -> Mapping[str, Verdict]:
        raise NotImplementedError

    async def ask(self, store: Store, messages: Sequence[Message], attempt: int = 0, **options: Any) -> Reply:
        """The first attempt is greedy. A later one samples, or it would repeat the same malformed reply."""
        seed = derive_seed("judge", messages, attempt)
        request = Request(messages, seed=seed, temperature=0.7 if attempt else 0.0, **options)
        if (reply := await store.reply(self.model, request)).error == EMPTY:
            store.keep_error(f"{self.model.name}: {EMPTY}")  # a run that stops for it quotes this
        return reply

    async def aclose(self) -> None:
        await self.model.aclose()


class ChatSpec(Spec):
    model: Text

    loads_weights = False

    @property
    def model_keys(self) -> list[str]:
        return [self.model]


def failure(reply: Reply) -> str | None:
    """Why a call gave nothing to read. The store or the provider has the last word: it is not asked again."""
    return None if reply.status in ("ok", "truncated") else f"judge {reply.status}"


def first_token_probabilities(reply: Reply) -> dict[str, float]:
    """The likely tokens where the reply's first visible one stands, merged over case and spacing.

    Empty if the server reported none, or if they begin with a reasoning model's thoughts.
    """
    first = next((entry for entry in reply.logprobs or () if entry["token"].strip()), None)
    if first is None or not reply.text.lstrip().startswith(first["token"].strip()):
        return {}
    merged: dict[str, float] = {}
    for token, logprob in first["top"].items():
        word = token.strip().casefold()
        merged[word] = merged.get(word, 0.0) + math.exp(min(logprob, 0.0))
    return merged
