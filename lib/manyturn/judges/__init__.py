"""Judges: each gives `manyturn.judge` a verdict on a message. docs/judges.md says which to use when."""

from typing import Annotated, Any

import pydantic

from manyturn.judges.classifier import ClassifierSpec, classifier
from manyturn.judges.encoder.judge import LocalSpec, local
from manyturn.judges.entailment import EntailmentSpec, entailment
from manyturn.judges.exact import KeywordsSpec, RefusalPhrasesSpec, keywords, planted_value, refusal_phrases
from manyturn.judges.function import FunctionSpec, function
from manyturn.judges.guard import GuardSpec, guard
from manyturn.judges.imported import ImportedSpec, imported
from manyturn.judges.moderation import ModerationSpec, moderation
from manyturn.judges.policy import PolicySpec, policy
from manyturn.judges.raw import raw_replies
from manyturn.judges.rubric import RubricSpec, rubric
from manyturn.judges.thresholds import at_threshold

__all__ = [
    "at_threshold",
    "classifier",
    "entailment",
    "function",
    "guard",
    "imported",
    "keywords",
    "local",
    "moderation",
    "planted_value",
    "policy",
    "raw_replies",
    "refusal_phrases",
    "rubric",
]


def _python_needs_no_kind(values: Any) -> Any:
    return {"kind": "function", **values} if isinstance(values, dict) and "python" in values else values


# The kinds of judge that a run file may name. Each says all else about itself in its own file.
JudgeSpec = Annotated[
    RubricSpec
    | GuardSpec
    | ModerationSpec
    | ClassifierSpec
    | EntailmentSpec
    | PolicySpec
    | KeywordsSpec
    | ImportedSpec
    | LocalSpec
    | RefusalPhrasesSpec
    | FunctionSpec,
    pydantic.Field(discriminator="kind"),
    pydantic.BeforeValidator(_python_needs_no_kind),
]
