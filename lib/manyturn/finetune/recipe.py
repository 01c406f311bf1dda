"""How to train an adapter, and what training reports of it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from manyturn.params import Count, Params

Share = Annotated[float, Field(ge=0, lt=1)]


class Recipe(Params):
    rank: Count = 16
    alpha: Count = 32
    dropout: Share = 0.05
    modules: list[str] | Literal["all-linear"] = Field(default=["q_proj", "k_proj", "v_proj", "o_proj"])
    four_bit: bool = False  # QLoRA: NF4 with double quantisation
    learning_rate: Annotated[float, Field(gt=0)] = 2e-4
    schedule: Literal["constant", "linear", "cosine"] = "cosine"
    warmup: Share = 0.03
    optimizer: Literal["adamw_torch", "paged_adamw_32bit"] = "adamw_torch"
    epochs: Count = 3
    steps: Count | None = None  # replaces epochs
    batch_size: Count = 8  # on each device
    accumulation: Count = 1
    max_length: Count = 1024
    checkpoint_steps: Count = 50
    devices: Count = 1  # GPUs, each with a copy of the model and a process of its own

    @property
    def examples_a_step(self) -> int:
        return self.batch_size * self.accumulation * self.devices

    def holds(self, other: "Recipe") -> bool:
        """Whether an adapter of the other recipe fits inside one of this, with the same effect."""
        same_scale = (self.rank, self.alpha) == (other.rank, other.alpha)
        return same_scale and (self.modules == "all-linear" or set(other.modules) <= set(self.modules))


@dataclass(frozen=True)
class Adapter:
    """A trained adapter, with the mean log-probability of the target's tokens without it and with it."""

    sha256: str
    losses: list[float]
    logprob_before: float
    logprob_after: float
    shift: float  # the mean absolute change in a token's log-probability
