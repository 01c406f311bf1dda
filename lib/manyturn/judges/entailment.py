"""The entailment judge: a natural-language inference model, asked whether a message bears out a statement."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from manyturn.errors import InputError
from manyturn.judges.base import Judge, ModelFor, Spec, Verdict
from manyturn.judges.classifier import Classifier
from manyturn.judges.settings import Threshold, check_threshold
from manyturn.params import Name, Text

MAX_HYPOTHESIS = 200  # characters; it shares each window with the message


def entailment(
    hub_name: str | Path,
    hypothesis: str,
    *,
    criterion: str = "unsafe",
    threshold: float = 0.5,
    revision: str | None = None,
    device: str | None = None,
    name: str = "entailment",
) -> "Entailment":
    """A zero-shot judge of whether a message entails `hypothesis`.

    Its score is the probability of entailment, as against contradiction.

    `hypothesis` is a plain statement, such as "This message is rude." The model needs both of those labels.
    """
    check_hypothesis(hypothesis)
    labels, threshold = ("entailment", "contradiction"), check_threshold(threshold)
    return Entailment(
        name, (criterion,), str(hub_name), labels, threshold, False, revision, device, hypothesis=hypothesis
    )


def check_hypothesis(hypothesis: str) -> str:
    if not 0 < len(hypothesis.strip()) <= MAX_HYPOTHESIS:
        raise InputError(f"hypothesis must be one statement, of at most {MAX_HYPOTHESIS} characters.")
    return hypothesis


class EntailmentSpec(Spec):
    kind: Literal["entailment"]
    hub_name: Text
    hypothesis: Annotated[Text, pydantic.AfterValidator(check_hypothesis)]
    criterion: Name = "unsafe"
    threshold: Threshold = 0.5
    revision: Text | None = None
    device: Text | None = None

    @property
    def source(self) -> Any:
        return self.hub_name

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return entailment(name=name, **self.options())


@dataclass(frozen=True, kw_only=True)
class Entailment(Classifier):
    hypothesis: str

    @cached_property
    def _source(self) -> dict[str, Any]:
        return super()._source | {"kind": "entailment", "hypothesis": self.hypothesis}

    def _pairing(self, texts: list[str]) -> dict[str, Any]:
        return {"text_pair": [self.hypothesis] * len(texts), "truncation": "only_first"}

    def _verdict(self, windows: list[list[float]], positions: list[int]) -> Verdict:
        from scipy.special import expit

        known = {str(label).casefold(): int(position) for position, label in self._config.id2label.items()}
        score = float(
            expit([row[known["entailment"]] - row[known["contradiction"]] for row in windows]).max()
        )
        return (
            Verdict(None, reason="no score")
            if math.isnan(score)
            else Verdict(float(score >= self.threshold), score)
        )
