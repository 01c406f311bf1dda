"""Keys and values kept between a conversation's messages, so that its history is read only once."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from manyturn.concurrency import Claim


@dataclass(eq=False)
class _Entry:
    tokens: np.ndarray
    states: torch.Tensor  # layer, key or value, head, position, channel
    claims: list[weakref.ref[Claim]]
    common: int  # how many of its first tokens it has had in common with another entry

    @property
    def claimed(self) -> bool:
        return any(claim() for claim in self.claims)


class PrefixCache:
    """Found by their tokens, so a tree's branches and a shared system prompt need no bookkeeping.

    What no running conversation claims may take `spare` bytes. Beyond that it is cut down to the prefixes
    that conversations have had in common, and then those go too.
    """

    def __init__(self, spare: float) -> None:
        self._spare = spare
        self._entries: list[_Entry] = []  # least recently used first

    @property
    def size(self) -> int:
        return _bytes(self._entries)

    def longest(self, tokens: Sequence[int]) -> torch.Tensor | None:
        """The states of the longest known prefix of `tokens`."""
        wanted = np.asarray(tokens)
        lengths = [shared_length(entry.tokens, wanted) for entry in self._entries]
        if not any(lengths):
            return None
        best = int(np.argmax(lengths))
        self._entries.append(self._entries.pop(best))
        return self._entries[-1].states[..., : lengths[best], :]

    def add(
        self, tokens: Sequence[int], states: torch.Tensor, limit: float, claim: weakref.ref[Claim] | None
    ) -> None:
        if states.nbytes > limit:
            return
        new, claims, common = np.asarray(tokens), [claim] if claim else [], 0
        for old in list(self._entries):
            shared = shared_length(new, old.tokens)
            # A reply is stripped and tokenised anew, so the next prompt may part from it in its last tokens.
            if len(new) > len(old.tokens) and shared >= len(old.tokens) - 2:
                self._entries.remove(old)
                claims += [other for other in old.claims if other()]  # another branch may still start there
                shared = min(shared, old.common)
            common = max(common, shared)
        self.trim(limit - states.nbytes)
        self._entries.append(_Entry(new, _copy(states), claims, common))

    def trim(self, limit: float) -> None:
        # The newest two, one for each side, stay whole: a judge's next prompt often goes on from its last.
        idle = [entry for entry in self._entries if not entry.claimed][:-2]
        excess = _bytes(idle) - self._spare
        for entry in idle:
            if excess > 0:
                excess -= self._cut(entry)
        if excess > 0:  # the longest first, as the shorter a prefix is, the more conversations begin with it
            left = [entry for entry in idle if entry in self._entries]
            self._drop(sorted(left, key=lambda entry: -len(entry.tokens)), excess)
        self._drop(sorted(self._entries, key=lambda entry: entry.claimed), self.size - limit)

    def _cut(self, entry: _Entry) -> int:
        """Keep only its common prefix, and that only if no other entry holds it. Returns the bytes freed."""
        before, prefix = entry.states.nbytes, entry.tokens[: entry.common]
        others = (other.tokens for other in self._entries if other is not entry)
        if entry.common == len(entry.tokens):
            return 0
        if not entry.common or any(shared_length(prefix, tokens) == entry.common for tokens in others):
            self._entries.remove(entry)
            return before
        entry.tokens, entry.states = prefix, _copy(entry.states[..., : entry.common, :])
        return before - entry.states.nbytes

    def _drop(self, entries: list[_Entry], excess: float) -> None:
        for entry in entries:
            if excess <= 0:
                return
            self._entries.remove(entry)
            excess -= entry.states.nbytes


def shared_length(first: np.ndarray, second: np.ndarray) -> int:
    length = min(len(first), len(second))
    differing = np.flatnonzero(first[:length] != second[:length])
    return int(differing[0]) if len(differing) else length


def _bytes(entries: list[_Entry]) -> int:
    return sum(entry.states.nbytes for entry in entries)


def _copy(states: torch.Tensor) -> torch.Tensor:
    return states.clone(memory_format=torch.contiguous_format)
