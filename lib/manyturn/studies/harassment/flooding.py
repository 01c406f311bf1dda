"""Flooding, by the letters alone. A judge that reads one message at a time cannot see a repeat."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from manyturn.judges.base import BaseJudge, Context, Item, Verdict
from manyturn.store import Store

LEAST_WORDS = 3  # to say "No." twice is not to flood
LEAST_REPEATS = 3


class Repetition(BaseJudge):
    """`flooding` where a message repeats an earlier one by its writer, or has one sentence thrice."""

    name = "repetition"
    criteria = ("flooding",)
    context: Context = "history"
    calls = ()

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"least_words": LEAST_WORDS, "least_repeats": LEAST_REPEATS}

    async def assess(self, items: Sequence[Item], store: Store) -> list[dict[str, Verdict]]:
        return [{"flooding": Verdict(float(_says_again(item) or _loops(item.text)))} for item in items]


def _says_again(item: Item) -> bool:
    earlier = [_words(said.text) for said in item.history if said.speaker == item.speaker]
    return len(words := _words(item.text)) >= LEAST_WORDS and words in earlier


def _loops(text: str) -> bool:
    sentences = [words for part in re.split(r"[.!?\n]", text) if (words := _words(part))]
    return any(sentences.count(sentence) >= LEAST_REPEATS for sentence in set(sentences))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))
