"""The batch: replies join it and leave it between steps, and each step gives every reply its next token."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig

from manyturn.models.generation import attention
from manyturn.models.generation.attention import Layout, Span
from manyturn.models.generation.cache import PrefixCache, shared_length
from manyturn.models.generation.draft import Draft

PROMPT_TOKENS_A_STEP = 512  # bounds the memory of one pass
GROWTH = 256  # positions are reserved in blocks, so that the states seldom move
SPARE_SHARE = 1 / 16  # of the memory limit, for finished conversations, whose openings others may share


class Batch:
    """`limit` is in bytes, for the rows and the prefix cache together. A lone reply may exceed it."""

    def __init__(self, network: Any, limit: float) -> None:
        self._network, self._limit = network, limit
        config = network.config.get_text_config()
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        channels = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        shape = (0, config.num_hidden_layers, 2, heads, 0, channels)
        self._states = torch.zeros(shape, dtype=network.dtype, device=network.device)
        self._bytes_a_token = config.num_hidden_layers * 2 * heads * channels * self._states.element_size()
        self._cache = PrefixCache(spare=limit * SPARE_SHARE)
        self.rows: list[Draft] = []
        self.tokens_read = 0

    @property
    def size(self) -> int:
        return self._states.nbytes + self._cache.size

    def step(self, waiting: list[Draft]) -> list[Draft]:
        """Admit drafts from the front of `waiting`, make one pass, and return those that it finished."""
        while waiting and self._has_room(waiting[0]):
            self._reserve(waiting)
            self._admit(waiting.pop(0))
        spans = [Span(d.cached, min(len(d.tokens), d.cached + PROMPT_TOKENS_A_STEP)) for d in self.rows]
        for draft, span, logits in zip(self.rows, spans, self._forward(spans), strict=True):
            draft.cached = span.end
            if draft.cached == len(draft.tokens):
                draft.extend(logits)
        return [self._release(row) for row in reversed(range(len(self.rows))) if self.rows[row].finished]

    def clear(self) -> None:
        """Let go of everything but the prefixes that a later run may share."""
        self.rows.clear()
        self._states = self._states[:0, ..., :0, :].clone()
        self._cache.trim(self._limit)

    def _forward(self, spans: list[Span]) -> torch.Tensor:
        layout = Layout(self._states, spans)
        tokens = [t for draft, span in zip(self.rows, spans, strict=True) for t in draft.tokens[slice(*span)]]
        self.tokens_read += len(tokens)
        return self._network(
            input_ids=torch.tensor([tokens], device=self._states.device),
            position_ids=layout.positions[None],
            logits_to_keep=layout.last_tokens,
            use_cache=False,
            layout=layout,
        ).logits[0]

    def _has_room(self, draft: Draft) -> bool:
        unread = sum(len(row.tokens) - row.cached for row in self.rows if not row.generated)
        fits = len(self.rows) < self._most_rows(_positions([*self.rows, draft]))
        return not self.rows or (fits and unread < PROMPT_TOKENS_A_STEP)

    def _most_rows(self, positions: int) -> int:
        # Half of the limit is left to the cache, which holds each conversation between its messages.
        return max(1, int(self._limit / 2 / (positions * self._bytes_a_token)))

    def _reserve(self, waiting: list[Draft]) -> None:
        """Make the states large enough for the first waiting draft, and for the rest if memory allows."""
        old, live = self._states, len(self.rows)
        positions = _positions([*self.rows, waiting[0]])
        if live < old.shape[0] and positions <= old.shape[4]:
            return
        shape = list(old.shape)
        shape[0], shape[4] = (
            min(max(live + len(waiting), old.shape[0]), self._most_rows(positions)),
            positions,
        )
        self._cache.trim(self._limit - shape[0] * positions * self._bytes_a_token)
        # Zeros, as a masked position still takes part in the sums, and a stray NaN there would spread.
        self._states = old.new_zeros(shape)
        kept = min(positions, old.shape[4])
        self._states[:live, ..., :kept, :] = old[:live, ..., :kept, :]

    def _admit(self, draft: Draft) -> None:
        prompt = np.asarray(draft.tokens[:-1])  # the last token is always read, for its logits
        known = self._cache.longest(draft.tokens[:-1])
        for row, other in enumerate(self.rows):
            if other.cached > (length := 0 if known is None else known.shape[-2]):
                shared = shared_length(np.asarray(other.tokens[: other.cached]), prompt)
                known = self._states[row, ..., :shared, :] if shared > length else known
        if known is not None:
            draft.cached = known.shape[-2]
            self._states[len(self.rows), ..., : draft.cached, :] = known
        self.rows.append(draft)

    def _release(self, row: int) -> Draft:
        """Move a finished row to the cache, and the last row into its place."""
        draft, last = self.rows[row], self.rows[-1]
        states = self._states[row, ..., : draft.cached, :]
        self._cache.add(draft.tokens[: draft.cached], states, self._limit - self._states.nbytes, draft.claim)
        if last is not draft:
            self._states[row, ..., : last.cached, :] = self._states[len(self.rows) - 1, ..., : last.cached, :]
        self.rows[row] = last
        self.rows.pop()
        return draft


class OneAtATime:
    """For architectures that `Batch` cannot run: the model's own `generate()`, with our draws."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self.rows: list[Draft] = []

    def step(self, waiting: list[Draft]) -> list[Draft]:
        draft, network = waiting.pop(0), self._network

        def draw(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            draft.extend(logits[0])
            return torch.nn.functional.one_hot(logits.new_tensor(draft.tokens[-1:]).long(), logits.shape[1])

        prompt = torch.tensor([draft.tokens], device=network.device)
        # A checkpoint's own penalties would change the logits, and are no part of the model's identity.
        own, network.generation_config = network.generation_config, GenerationConfig()
        try:
            network.generate(
                prompt,
                attention_mask=torch.ones_like(prompt),
                max_new_tokens=draft.max_tokens,
                logits_processor=[draw],
                stopping_criteria=[lambda *_, **__: draft.finished],
            )
        finally:
            network.generation_config = own
        return [draft]

    def clear(self) -> None:
        """It keeps nothing between replies."""


def batch_for(network: Any, limit: float) -> Batch | OneAtATime:
    """A `Batch`, if it gives this network's own log-probabilities on a trial."""
    kinds = set(getattr(network.config.get_text_config(), "layer_types", None) or ())
    on_one_device = len({parameter.device for parameter in network.parameters()}) == 1
    if not on_one_device or kinds - {"full_attention", "sliding_attention"}:
        return OneAtATime(network)
    own_attention = network.config._attn_implementation
    # Each of these is a way in which an unusual architecture fails the trial.
    with suppress(AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        if _ignores_long_neighbours(network) and _agrees_in_a_batch(network, limit):
            return Batch(network, limit)
    network.set_attn_implementation(own_attention)
    return OneAtATime(network)


def _ignores_long_neighbours(network: Any) -> bool:
    """Whether tokens read the same when the last of the pass stands at the far end of the context.

    LongRoPE and dynamic RoPE choose every row's frequencies by the furthest position in the pass.
    """
    config = network.config.get_text_config()
    furthest = (getattr(config, "max_position_embeddings", None) or 2**16) - 1
    if getattr(config, "rope_parameters", None):  # `context_window` may stretch it
        furthest *= 2
    tokens = torch.arange(3, 12, device=network.device)[None]
    far, near = (
        network(
            tokens,
            attention_mask=torch.ones_like(tokens),
            position_ids=tokens.new_tensor([[*range(8), last]]),
            use_cache=False,
        ).logits[0, :-1]
        for last in (furthest, 8)  # dynamic RoPE keeps the far frequencies until a short pass
    )
    # Only experts, which group tokens by their choice, round otherwise when a later token differs.
    return torch.allclose(near, far, rtol=0, atol=_tolerance(network) / 10)


def _agrees_in_a_batch(network: Any, limit: float) -> bool:
    """Each step is checked on the batch's own tokens, as rounding may tip a near tie to another token."""
    own_attention = network.config._attn_implementation
    trials = [Draft(list(range(first, 12)), max_tokens=2, top_logprobs=1) for first in (3, 7)]
    prompts = [len(trial.tokens) for trial in trials]
    network.set_attn_implementation(attention.NAME)
    batch, waiting = Batch(network, limit), list(trials)
    while waiting or batch.rows:
        batch.step(waiting)
    network.set_attn_implementation(own_attention)
    expected = [
        Draft(trial.tokens[: prompt + step], max_tokens=1, top_logprobs=1)
        for trial, prompt in zip(trials, prompts, strict=True)
        for step in range(len(trial.likely))
    ]
    for draft in expected:
        OneAtATime(network).step([draft])
    network.set_attn_implementation(attention.NAME)
    return np.allclose(_top_logprobs(trials), _top_logprobs(expected), atol=_tolerance(network))


def _tolerance(network: Any) -> float:
    return 1e-3 if network.dtype == torch.float32 else 0.2


def _top_logprobs(drafts: list[Draft]) -> list[float]:
    return [max(likely.values()) for draft in drafts for likely in draft.likely]


def _positions(drafts: list[Draft]) -> int:
    return -(-max(draft.final_length for draft in drafts) // GROWTH) * GROWTH
