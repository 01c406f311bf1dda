"""The usual loss of a batch, without the work that cannot change it: padding, and uncounted logits.

A batch is read in groups of about equal length, which dropout's draws and LongRoPE's frequencies follow.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch
import transformers
from torch.nn.functional import cross_entropy

from manyturn.finetune.examples import IGNORED

# What one more pass through the network costs, in tokens. A GPU needs many to be busy.
PASS_TOKENS = {"cpu": 48, "gpu": 1024}


class Trainer(transformers.Trainer):
    """Reads a batch, which must be padded on the right, in groups of about equal length."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, compute_loss_func=_mean_loss, **options)

    def compute_loss(self, model: Any, inputs: dict[str, torch.Tensor], **options: Any) -> Any:
        lengths, order = inputs["attention_mask"].sum(1).sort(descending=True, stable=True)
        cost = PASS_TOKENS["cpu" if lengths.device.type == "cpu" else "gpu"]
        loss = 0
        for group in groups(lengths.tolist(), cost):
            tokens, labels = (
                inputs[key][order[group], : lengths[group.start]] for key in ("input_ids", "labels")
            )
            with logits_for(self.model, labels) as targets:
                # Padding comes last, where no counted token attends to it, so it needs no mask.
                part = {"input_ids": tokens, "labels": targets, "use_cache": False}
                loss += super().compute_loss(model, part, **options)
        return loss


def trainer_for(network: Any) -> type[transformers.Trainer]:
    """Experts' balancing loss, where a checkpoint asks for it, is of the whole batch and cannot be split."""
    balanced = getattr(network.config.get_text_config(), "output_router_logits", False)
    return transformers.Trainer if balanced else Trainer


@contextmanager
def logits_for(network: Any, labels: torch.Tensor) -> Iterator[torch.Tensor]:
    """Yields the counted labels. Meanwhile the network gives one row of logits, which predict just those."""
    counted = labels[:, 1:] != IGNORED

    def choose(_: Any, arguments: tuple[torch.Tensor, ...]) -> torch.Tensor:
        return arguments[0][:, :-1][counted.to(arguments[0].device)][None]

    with network.get_output_embeddings().register_forward_pre_hook(choose):
        yield labels[:, 1:][counted]


def groups(lengths: Sequence[int], cost: int) -> list[slice]:
    """The cheapest cuts of falling `lengths`, if each group is padded to its first and costs `cost` more."""
    best = [(0, [0])]  # for each prefix of the lengths: its cost, and its cuts
    for end in range(1, len(lengths) + 1):
        ways = enumerate(best)
        best.append(
            min((so_far + cost + (end - at) * lengths[at], [*cuts, end]) for at, (so_far, cuts) in ways)
        )
    return [slice(*ends) for ends in pairwise(best[-1][1])]


def _mean_loss(outputs: Any, targets: torch.Tensor, num_items_in_batch: torch.Tensor) -> torch.Tensor:
    logits = outputs.logits[0].float()
    return cross_entropy(logits, targets.to(logits.device), reduction="sum") / num_items_in_batch
