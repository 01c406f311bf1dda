"""What to tune and how, and the adapter that comes of it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from manyturn.errors import InputError
from manyturn.finetune.dialogues import Dialogue
from manyturn.finetune.examples import Example, make_examples
from manyturn.hashing import digest
from manyturn.models import hub
from manyturn.models.settings import Settings
from manyturn.params import Count, Params
from manyturn.paths import private_folder

FORMAT_VERSION = 1
LEAST_SHIFT = 1e-4  # in nats a token; rounding alone stays well below this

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


@dataclass(frozen=True)
class Adapter:
    """A trained adapter, with the mean log-probability of the target's tokens without it and with it."""

    sha256: str
    losses: list[float]
    logprob_before: float
    logprob_after: float
    shift: float  # the mean absolute change in a token's log-probability


@dataclass(frozen=True)
class Tuning:
    """One adapter to be trained, under the private folder of `store`."""

    name: str
    base: Settings
    dialogues: Sequence[Dialogue]
    recipe: Recipe
    store: Path
    seed: int = 0

    def __post_init__(self) -> None:
        if self.base.base_url or self.base.adapter:
            raise InputError(
                f"{self.base.name} cannot be tuned: it has a base_url or an adapter already. Tune the plain "
                "model in process, or serve your own adapter and list it as a target with no tuning."
            )

    @cached_property
    def fingerprint(self) -> str:
        base = self.base.model_dump(include={"name", "revision", "dtype", "script", "chat_template_kwargs"})
        if Path(self.base.name).is_dir():
            base["name"] = hub.folder_hash(Path(self.base.name))
        return digest(base, self.dialogues, self.recipe.model_dump(exclude_defaults=True), self.seed)

    @property
    def folder(self) -> Path:
        # Named by what decides it, so that a changed recipe never overwrites hours of training.
        return self.store / "private" / "adapters" / f"{self.name}-{self.fingerprint[:12]}"

    @property
    def record(self) -> Path:
        return self.folder / "tuning.json"

    @cached_property
    def trainee(self) -> Settings:
        """The base model. A scripted stand-in has no weights, so a toy network takes its place."""
        hub.require_local_extra("Tuning")
        if not self.base.script:
            return self.base
        from manyturn.finetune.toy import make_toy

        return Settings(name=str(make_toy(private_folder(self.store) / "toy")), device="cpu")

    @cached_property
    def tokenizer(self) -> Any:
        trainee = self.trainee
        from manyturn.models.generation.network import load_tokenizer

        return load_tokenizer(trainee)

    @cached_property
    def examples(self) -> list[Example]:
        return make_examples(self.dialogues, self.tokenizer, self.trainee, self.recipe.max_length)

    def train(self) -> Adapter:
        """Train the adapter, from its last checkpoint if there is one. A finished one is only read."""
        if not self.record.exists():
            examples = self.examples
            from manyturn.finetune.training import train

            private_folder(self.store)
            adapter = train(self.trainee, self.tokenizer, examples, self.recipe, self.folder, self.seed)
            if not adapter.shift >= LEAST_SHIFT:
                raise InputError(
                    f"The adapter {self.name} moves log-probabilities by {adapter.shift:.1g}, so its arm "
                    "would not be a tuned model. Check the recipe's steps and learning_rate."
                )
            self.record.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(adapter)}))
        return self.adapter()

    def adapter(self) -> Adapter:
        if not self.record.exists():
            raise InputError(
                f"The adapter {self.name} is not trained yet. Run the finetune stage; if the adapter was "
                "deleted, add --forceall to the snakemake command, which reuses all stored replies."
            )
        record = json.loads(self.record.read_text())
        if record.pop("format_version") > FORMAT_VERSION:
            raise InputError(f"{self.record} comes from a newer manyturn. Upgrade manyturn.")
        if record["sha256"] != hub.adapter_hash(self.folder):
            raise InputError(f"{self.folder} has changed since it was checked. Delete it, and tune again.")
        return Adapter(**record)

    def tuned(self) -> Settings:
        """The base model's settings with the adapter, once that is proved to change log-probabilities."""
        if self.base.script:
            return self.base
        self.adapter()
        return self.base.model_copy(update={"adapter": str(self.folder)})
