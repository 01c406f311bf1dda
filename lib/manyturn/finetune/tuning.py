"""One adapter to be trained: its data, its folder, and the tuned model."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from manyturn import disk
from manyturn.errors import InputError
from manyturn.finetune.dialogues import Dialogue
from manyturn.finetune.examples import IGNORED, Example, fill, make_examples
from manyturn.finetune.recipe import Adapter, Recipe
from manyturn.hashing import digest
from manyturn.models import from_settings, hub
from manyturn.models.base import Model
from manyturn.models.settings import Settings
from manyturn.paths import private_folder

FORMAT_VERSION = 1
LEAST_SHIFT = 1e-4  # in nats a token; rounding alone stays well below this


@dataclass(frozen=True)
class Tuning:
    """One adapter to be trained, under the private folder of `store`.

    With `start`, training goes on from that tuning's adapter. With `like`, it reads as many tokens as that
    tuning does, in about as many steps, whatever the recipe's own epochs, steps and batch size.
    """

    name: str
    base: Settings
    dialogues: Sequence[Dialogue]
    recipe: Recipe
    store: Path
    seed: int = 0
    start: "Tuning | None" = None
    like: "Tuning | None" = None

    def __post_init__(self) -> None:
        if self.base.base_url or self.base.adapter:
            raise InputError(
                f"{self.base.name} cannot be tuned: it has a base_url or an adapter already. Tune the plain "
                "model in process, or serve your own adapter and list it as a target with no tuning."
            )
        if self.start and not self.recipe.holds(self.start.recipe):
            raise InputError(
                f"{self.name} cannot go on from the adapter {self.start.name}. Give its recipe the same "
                "rank and alpha, and the same modules or all-linear."
            )

    @property
    def _base(self) -> Settings:
        """`fastest` is for generation alone, so that an adapter is the same on every machine."""
        return self.base.model_copy(update={"dtype": None}) if self.base.dtype == "fastest" else self.base

    @cached_property
    def fingerprint(self) -> str:
        base = self._base.model_dump(include={"name", "revision", "dtype", "script", "chat_template_kwargs"})
        if Path(self.base.name).is_dir():
            base["name"] = hub.folder_hash(Path(self.base.name))
        others = [{key: t.fingerprint} for key, t in (("start", self.start), ("like", self.like)) if t]
        return digest(base, self.dialogues, self.recipe.model_dump(exclude_defaults=True), self.seed, *others)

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
            return self._base
        from manyturn.finetune.toy import make_toy

        return Settings(name=str(make_toy(private_folder(self.store) / "toy")), device="cpu")

    @cached_property
    def tokenizer(self) -> Any:
        trainee = self.trainee
        from manyturn.models.generation.network import load_tokenizer

        return load_tokenizer(trainee)

    @cached_property
    def examples(self) -> list[Example]:
        examples = make_examples(self.dialogues, self.tokenizer, self.trainee, self.recipe.max_length)
        return fill(examples, self.like.effort["tokens"]) if self.like else examples

    @cached_property
    def effort(self) -> dict[str, int]:
        """Training's `steps`, the `tokens` that it reads, and how many of those are `tokens_in_loss`.

        A part of an epoch is drawn at random, so its tokens are counted at the examples' mean.
        """
        recipe, size = self._schedule, len(self.examples)
        steps_an_epoch = math.ceil(size / recipe.examples_a_step)
        steps = recipe.steps or recipe.epochs * steps_an_epoch
        epochs = steps // steps_an_epoch + steps % steps_an_epoch * recipe.examples_a_step / size
        labels = [label for example in self.examples for label in example["labels"]]
        counted = len(labels) - labels.count(IGNORED)
        return {
            "steps": steps,
            "tokens": round(epochs * len(labels)),
            "tokens_in_loss": round(epochs * counted),
        }

    @cached_property
    def _schedule(self) -> Recipe:
        if not self.like:
            return self.recipe
        batches = self.like.effort["steps"] * self.recipe.accumulation * self.recipe.devices
        batch_size = max(1, round(len(self.examples) / batches))
        return self.recipe.model_copy(update={"epochs": 1, "steps": None, "batch_size": batch_size})

    def train(self) -> Adapter:
        """Train the adapter, from its last checkpoint if there is one. A finished one is only read."""
        if not self.record.exists():
            private_folder(self.store)
            adapter = self._fit(self.examples)
            if not adapter.shift >= LEAST_SHIFT:
                raise InputError(
                    f"The adapter {self.name} moves log-probabilities by {adapter.shift:.1g}, so its arm "
                    "would not be a tuned model. Check the recipe's steps and learning_rate."
                )
            disk.write(self.record, json.dumps({"format_version": FORMAT_VERSION, **asdict(adapter)}))
        return self.adapter()

    def _fit(self, examples: list[Example]) -> Adapter:
        from manyturn.finetune.parallel import train_in_parallel
        from manyturn.finetune.training import train

        start = None
        if self.start:
            self.start.adapter()  # raises unless it is trained and unchanged
            start = str(self.start.folder)
        if self.recipe.devices > 1:
            return train_in_parallel(self.trainee, examples, self._schedule, self.folder, self.seed, start)
        return train(self.trainee, self.tokenizer, examples, self._schedule, self.folder, self.seed, start)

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

    def model(self, settings: Settings) -> Model:
        """The model of `settings` with this adapter. They may differ from `base` in decoding and serving."""
        return from_settings(replace(self, base=settings).tuned())
