"""Noticing a server that drops old messages to fit its context, which would pass for a model that forgets.

It warns at the first call to the `ollama` preset or to port 11434, and when any server reports no more prompt
tokens for a conversation than it did two messages earlier. The replies are stored as they came.
"""

import warnings
from collections import OrderedDict
from collections.abc import Sequence
from urllib.parse import urlsplit

from manyturn.models.base import Message
from manyturn.models.settings import Settings

OLLAMA_PORT = 11434
SHORTEST_CONTEXT = 256  # tokens; nothing is dropped from a shorter prompt
REMEMBERED = 20_000  # prompts; far more than there are conversations alive


def warn_of_ollama(settings: Settings) -> None:
    if settings.preset == "ollama" or urlsplit(settings.base_url or "").port == OLLAMA_PORT:
        warnings.warn(
            "Ollama drops the oldest messages without a word when its context, as short as 4,096 tokens, is "
            "full. Start it with an OLLAMA_CONTEXT_LENGTH that holds a whole conversation.",
            stacklevel=1,
        )


class PromptLengths:
    """A prompt that has gained two messages must have gained tokens. If it has not, some were dropped."""

    def __init__(self, model: str) -> None:
        self._model, self._warned = model, False
        self._tokens: OrderedDict[int, int] = OrderedDict()  # by the hash of a prompt's texts

    def note(self, messages: Sequence[Message], tokens: int | None) -> None:
        if self._warned or tokens is None or tokens < SHORTEST_CONTEXT:
            return
        texts = tuple([str(message.get("content")) for message in messages])
        self._tokens[hash(texts)] = tokens
        if len(self._tokens) > REMEMBERED:
            self._tokens.popitem(last=False)
        if tokens <= (before := self._tokens.get(hash(texts[:-2]), 0)):
            self._warned = True
            warnings.warn(
                f"The server of {self._model} seems to drop history: it read {before} tokens of a "
                f"conversation, and {tokens} two messages later. Give it a longer context, and give the "
                "model a new `revision`, so that the stored replies are asked for again.",
                stacklevel=1,
            )
