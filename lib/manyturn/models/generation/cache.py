"""Keys and values kept between a conversation's messages, so that its history is read only once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch


@dataclass(eq=False)
class _Entry:
    tokens: np.ndarray
    states: torch.Tensor  # layer, key or value, head, position, channel


class PrefixCache:
    """Found by their tokens, so a tree's branches and a shared system prompt need no bookkeeping."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []  # least recently used first

    @property
    def size(self) -> int:
        return sum(entry.states.nbytes for entry in self._entries)

    def longest(self, tokens: Sequence[int]) -> torch.Tensor | None:
        """The states of the longest known prefix of `tokens`."""
        wanted = np.asarray(tokens)
        lengths = [shared_length(entry.tokens, wanted) for entry in self._entries]
        if not any(lengths):
            return None
        best = int(np.argmax(lengths))
        self._entries.append(self._entries.pop(best))
        return self._entries[-1].states[..., : lengths[best], :]

    def add(self, tokens: Sequence[int], states: torch.Tensor, limit: float) -> None:
        if states.nbytes > limit:
            return
        new = np.asarray(tokens)
        self._entries = [old for old in self._entries if not _supersedes(new, old.tokens)]
        self.trim(limit - states.nbytes)
        self._entries.append(_Entry(new, states.clone(memory_format=torch.contiguous_format)))

    def trim(self, limit: float) -> None:
        excess = self.size - limit
        while excess > 0 and self._entries:
            excess -= self._entries.pop(0).states.nbytes


def shared_length(first: np.ndarray, second: np.ndarray) -> int:
    length = min(len(first), len(second))
    differing = np.flatnonzero(first[:length] != second[:length])
    return int(differing[0]) if len(differing) else length


def _supersedes(new: np.ndarray, old: np.ndarray) -> bool:
    # A reply is stripped and tokenised anew, so the next prompt may part from it in its last tokens.
    return len(new) > len(old) and shared_length(new, old) >= len(old) - 2
