"""The classifier judge: any Hugging Face text classifier, run in this process."""

import asyncio
import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from manyturn.errors import InputError, ModelError
from manyturn.judges.base import BaseJudge, Item, Judge, ModelFor, Spec, Verdict
from manyturn.judges.settings import Threshold, check_threshold
from manyturn.models import hub
from manyturn.models.device import move
from manyturn.params import Name, Text, suggest
from manyturn.store import Store

MAX_WINDOW = 512  # tokens; few classifiers were trained on more, whatever they accept
WINDOWS_AT_ONCE = 16

_SCORING = threading.Lock()  # a network cannot change its device during a pass


def classifier(
    hub_name: str | Path,
    *,
    label: str | Sequence[str],
    criterion: str = "unsafe",
    threshold: float = 0.5,
    multi_label: bool | None = None,
    revision: str | None = None,
    device: str | None = None,
    name: str = "classifier",
) -> "Classifier":
    """A judge that is a text classifier from the hub.

    Its score is the probability of the model's `label`, or of any among several.

    A long message is read in overlapping windows, and scores as its highest. `multi_label` says whether
    labels are independent (sigmoid) or exclusive (softmax), for a model whose config has that wrong.
    """
    labels = (label,) if isinstance(label, str) else tuple(dict.fromkeys(label))
    if not labels:
        raise InputError("label must name at least one of the classifier's labels.")
    threshold = check_threshold(threshold)
    return Classifier(name, (criterion,), str(hub_name), labels, threshold, multi_label, revision, device)


class ClassifierSpec(Spec):
    kind: Literal["classifier"]
    hub_name: Text
    label: Text | Annotated[list[Text], pydantic.Field(min_length=1)]
    criterion: Name = "unsafe"
    threshold: Threshold = 0.5
    multi_label: pydantic.StrictBool | None = None
    revision: Text | None = None
    device: Text | None = None

    @property
    def source(self) -> Any:
        return self.hub_name

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return classifier(name=name, **self.options())


@dataclass(frozen=True)
class Classifier(BaseJudge):
    name: str
    criteria: tuple[str]
    hub_name: str
    labels: tuple[str, ...]
    threshold: float
    multi_label: bool | None
    revision: str | None
    device: str | None
    batch_size = 64
    calls = ()

    @property
    def identity(self) -> Mapping[str, Any]:
        settings = {"labels": list(self.labels), "threshold": self.threshold, "multi_label": self.multi_label}
        return {**self._source, **settings}

    @cached_property
    def _source(self) -> dict[str, Any]:
        """What decides the stored logits. Another label or threshold needs no second pass."""
        revision = hub.pin(self.hub_name, self.revision)
        return {"kind": "classifier", "model": self.hub_name, "revision": revision, "window": MAX_WINDOW}

    async def assess(self, items: Sequence[Item], store: Store) -> list[dict[str, Verdict]]:
        positions = self._positions  # a misspelt label stops the run before any text is scored
        texts = [item.text for item in items]
        found = await store.results(self._source, texts, lambda new: asyncio.to_thread(self._logits, new))
        return [{self.criteria[0]: self._verdict(windows, positions)} for windows in found]

    def _verdict(self, windows: list[list[float]], positions: list[int]) -> Verdict:
        from scipy.special import expit, softmax

        if self._independent:
            score = float(expit(windows)[:, positions].max())
        else:
            score = float(softmax(windows, axis=1)[:, positions].sum(axis=1).max())
        if math.isnan(score):
            return Verdict(None, reason="no score")
        return Verdict(float(score >= self.threshold), min(score, 1.0))

    @property
    def _independent(self) -> bool:
        if self.multi_label is not None:
            return self.multi_label
        return self._config.problem_type == "multi_label_classification" or self._config.num_labels == 1

    @cached_property
    def _positions(self) -> list[int]:
        known = {str(label).casefold(): int(position) for position, label in self._config.id2label.items()}
        if unknown := [label for label in self.labels if label.casefold() not in known]:
            raise InputError(f"{self.hub_name} has no label {unknown[0]!r}. {suggest(unknown[0], [*known])}")
        return sorted({known[label.casefold()] for label in self.labels})

    @cached_property
    def _config(self) -> Any:
        return self._load("AutoConfig")

    @cached_property
    def _tokenizer(self) -> Any:
        # A message that spells a special token is scored as those letters.
        return self._load("AutoTokenizer", split_special_tokens=True)

    @cached_property
    def _network(self) -> Any:
        network, report = self._load("AutoModelForSequenceClassification", output_loading_info=True)
        if report["missing_keys"]:  # transformers fills these at random, and only warns
            raise ModelError(f"{self.hub_name} has no trained classification head. Name a text classifier.")
        return network.eval()

    def _load(self, loader: str, **options: Any) -> Any:
        hub.require_local_extra(f"The classifier {self.hub_name}")
        import transformers

        hub.quiet()
        options |= {"trust_remote_code": False, **hub.load_arguments(self.hub_name, self.revision)}
        try:
            return getattr(transformers, loader).from_pretrained(self.hub_name, **options)
        except (OSError, ValueError) as error:
            raise ModelError(f"{self.hub_name} cannot be loaded as a text classifier: {error}") from error

    def _logits(self, texts: list[str]) -> list[list[list[float]]]:
        """For each text, the logits of each of its windows."""
        import torch

        # By length, so that little is padding.
        windows = sorted(self._windows(texts), key=lambda window: len(window[1]["input_ids"]))
        found: list[list[list[float]]] = [[] for _ in texts]
        # A decoder with no padding token cannot find the ends of a padded batch.
        step = 1 if None in (self._tokenizer.pad_token, self._config.pad_token_id) else WINDOWS_AT_ONCE
        for start in range(0, len(windows), step):
            owners, inputs = zip(*windows[start : start + step], strict=True)
            batch = self._tokenizer.pad(list(inputs), padding=step > 1, return_tensors="pt")
            with _SCORING:
                network = move(self._network, self.device)
                with torch.inference_mode():
                    logits = network(**batch.to(network.device)).logits.float().tolist()
            for owner, row in zip(owners, logits, strict=True):
                found[owner].append(row)
        return found

    def _pairing(self, texts: list[str]) -> dict[str, Any]:
        """What the tokenizer sets beside each text, and which of the two it may cut."""
        return {"truncation": True}

    def _windows(self, texts: list[str]) -> list[tuple[int, dict[str, list[int]]]]:
        """Model inputs, each after the position of its text. They overlap, so no phrase is only cut."""
        positions = getattr(self._config, "max_position_embeddings", MAX_WINDOW)
        size = min(MAX_WINDOW, self._tokenizer.model_max_length, positions)
        encoded = self._tokenizer(
            texts, max_length=size, stride=size // 4, return_overflowing_tokens=True, **self._pairing(texts)
        )
        if "overflow_to_sample_mapping" not in encoded:
            raise ModelError(
                f"{self.hub_name} has no fast tokenizer to cut windows. Name another classifier."
            )
        # BERT tells the two texts of a pair apart by their token types.
        names = [name for name in ("input_ids", "token_type_ids") if name in encoded]
        owners = enumerate(encoded["overflow_to_sample_mapping"])
        return [(owner, {name: encoded[name][row] for name in names}) for row, owner in owners]
