"""Guessing how many tokens a text has, with no tokenizer. Each guess is a pair: a low and a high one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Tokens = np.ndarray

CHARACTERS_A_TOKEN = np.array([6.0, 3.0])
TEMPLATE = np.array([3.0, 8.0])  # what a chat template adds to each message
NOTHING = np.zeros(2)


def text_tokens(*texts: str) -> Tokens:
    """The length of one of the texts, on average."""
    return sum(map(len, texts)) / max(len(texts), 1) / CHARACTERS_A_TOKEN


def chat_tokens(messages: Sequence[Mapping[str, Any]]) -> Tokens:
    return sum((text_tokens(message["content"]) + TEMPLATE for message in messages), NOTHING)
