"""Attention for many conversations in one forward pass, with no padding and no copy of the cache.

The new tokens of every conversation are laid end to end as one sequence. Only attention needs to know
where each begins, and transformers lets a model's attention be replaced.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

NAME = "manyturn"


class Span(NamedTuple):
    """The positions that one row of the batch reads in this pass."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


class Layout:
    """Where a pass's tokens belong in `states`: row, layer, key or value, head, position, channel."""

    def __init__(self, states: torch.Tensor, spans: Sequence[Span]) -> None:
        self._states, self._spans = states, spans
        device = states.device
        lengths = torch.tensor([span.length for span in spans], device=device)
        self.rows = torch.arange(len(spans), device=device).repeat_interleave(lengths)
        self.positions = torch.tensor([p for span in spans for p in range(*span)], device=device)
        self.last_tokens = lengths.cumsum(0) - 1
        self._decoding = [row for row, span in enumerate(spans) if span.length == 1]
        self._masks: dict[tuple[int, int | None], torch.Tensor] = {}

    def attend(
        self,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        scale: float,
        window: int | None,
    ) -> torch.Tensor:
        """Arguments are (head, token, channel), and the result is (token, head, channel)."""
        keys, values = self._states[:, layer].unbind(1)
        keys[self.rows, :, self.positions] = key.transpose(0, 1)
        values[self.rows, :, self.positions] = value.transpose(0, 1)
        output = query.new_empty(query.shape[1], query.shape[0], query.shape[2])
        if self._decoding:
            self._attend_together(output, query, keys, values, scale, window)
        first = 0
        for row, span in enumerate(self._spans):
            if span.length > 1:
                tokens, seen = (
                    slice(first, first + span.length),
                    (slice(row, row + 1), slice(None), slice(span.end)),
                )
                mask = self._mask(row, self.positions[tokens], span.end, window)
                output[tokens] = scaled_dot_product_attention(
                    query[None, :, tokens], keys[seen], values[seen], mask, scale=scale, enable_gqa=True
                )[0].transpose(0, 1)
            first += span.length
        return output

    def _attend_together(
        self,
        output: torch.Tensor,
        query: torch.Tensor,
        keys: torch.Tensor,
        values: torch.Tensor,
        scale: float,
        window: int | None,
    ) -> None:
        """The rows with one new token, in a single call. A longer row among them is overwritten later."""
        rows = slice(self._decoding[0], self._decoding[-1] + 1)
        end = max(span.end for span in self._spans[rows])
        tokens = self.last_tokens[rows]
        mask = self._mask(-1, self.positions[tokens], end, window)[:, None, None]
        # Heads that share their keys pose as positions of one head, so that the keys are read once.
        grouped = query[:, tokens].transpose(0, 1).reshape(len(tokens), keys.shape[1], -1, query.shape[2])
        attended = scaled_dot_product_attention(
            grouped, keys[rows, :, :end], values[rows, :, :end], mask, scale=scale
        )
        output[tokens] = attended.flatten(1, 2)

    def _mask(self, row: int, positions: torch.Tensor, end: int, window: int | None) -> torch.Tensor:
        if (row, window) not in self._masks:
            distance = positions[:, None] - torch.arange(end, device=positions.device)
            hidden = (distance < 0) | (distance >= (window or end))
            self._masks[row, window] = torch.where(hidden, -torch.inf, 0).to(self._states.dtype)
        return self._masks[row, window]


def _attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    layout: Layout,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if any(options.get(name) is not None for name in ("softcap", "s_aux")):
        raise NotImplementedError("capped logits and attention sinks")
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    window = options["sliding_window"] if "sliding_window" in options else _configured_window(module)
    return layout.attend(module.layer_idx, query[0], key[0], value[0], scale, window)[None], None


def _configured_window(module: Any) -> int | None:
    """Some architectures put their window only into the mask, where a short trial would never meet it."""
    kinds = getattr(module.config, "layer_types", None)
    slides = not kinds or kinds[module.layer_idx] == "sliding_attention"
    return getattr(module.config, "sliding_window", None) if slides else None


AttentionInterface.register(NAME, _attention)
