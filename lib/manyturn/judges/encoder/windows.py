"""Cutting a message into windows, so that all of it is read and one sentence is not lost among many."""

import re
from collections.abc import Iterable, Iterator

WINDOW = 48
OVERLAP = 12

Tokens = list[int]


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n+", text.strip())


def windows(tokenized_sentences: Iterable[Tokens]) -> list[Tokens]:
    """Pack whole sentences into windows of at most `WINDOW` tokens. There is always at least one."""
    packed: list[Tokens] = [[]]
    for sentence in tokenized_sentences:
        for piece in _pieces(sentence):
            if len(packed[-1]) + len(piece) > WINDOW:
                packed.append([])
            packed[-1] += piece
    return packed


def _pieces(sentence: Tokens) -> Iterator[Tokens]:
    """The pieces of an overlong sentence overlap, so that a phrase on a cut is whole in one of them."""
    for start in range(0, max(len(sentence) - OVERLAP, 1), WINDOW - OVERLAP):
        yield sentence[start : start + WINDOW]
