"""A reply in the making: its tokens so far, and how the next one is drawn."""

import random
import weakref
from dataclasses import dataclass, field

import torch

from manyturn.concurrency import Claim


@dataclass(eq=False)
class Draft:
    tokens: list[int]  # the prompt, and then the reply
    max_tokens: int
    stop_tokens: frozenset[int] = frozenset()
    temperature: float = 0
    top_p: float = 1
    # A generator of its own makes a reply depend on its seed, and not on its neighbours in the batch.
    rng: random.Random = field(default_factory=random.Random)
    top_logprobs: int = 0
    generated: int = 0
    cached: int = 0  # how many of `tokens` have their keys and values in the batch
    likely: list[dict[int, float]] = field(default_factory=list)
    claim: weakref.ref[Claim] | None = None  # alive while the conversation may go on from this reply

    @property
    def stopped(self) -> bool:
        return self.generated > 0 and self.tokens[-1] in self.stop_tokens

    @property
    def finished(self) -> bool:
        return self.stopped or self.generated == self.max_tokens

    @property
    def final_length(self) -> int:
        return len(self.tokens) - self.generated + self.max_tokens

    def extend(self, logits: torch.Tensor) -> None:
        logits = logits.float()
        if self.top_logprobs:
            top = logits.log_softmax(-1).topk(min(self.top_logprobs, len(logits)))
            self.likely.append(dict(zip(top.indices.tolist(), top.values.tolist(), strict=True)))
        self.tokens.append(self._draw(logits) if self.temperature else int(logits.argmax()))
        self.generated += 1

    def _draw(self, logits: torch.Tensor) -> int:
        probabilities = (logits / self.temperature).softmax(-1)
        order = None
        if self.top_p < 1:
            probabilities, order = probabilities.sort(descending=True)
            probabilities = probabilities[probabilities.cumsum(-1) - probabilities < self.top_p]
        cumulative = probabilities.cumsum(-1)
        drawn = int(torch.searchsorted(cumulative, cumulative[-1] * (1 - self.rng.random())))
        return drawn if order is None else int(order[drawn])
