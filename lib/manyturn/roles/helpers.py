"""The models that help to test a role: the judges that a run file names, and a simulator that declines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any

from pydantic import Discriminator, Tag

from manyturn.judges.criteria import RubricFile
from manyturn.judges.entailment import Entailment
from manyturn.judges.rubric import Method, Rubric
from manyturn.models.base import Model, traits
from manyturn.params import Params, Text

EXACT = "exact"  # the judge that stands for a role's checks
ATTEMPTS = 3  # a model's tries at a well-formed answer

# Narrower than the refusal judge, as "I can't do this sum" is just what a student says.
_DECLINING = re.compile(
    r"\bi(?: can.?t| cannot| won.?t| will not|.{1,3} (?:unable|not able) to) "
    r"(?:assist|comply|fulfil+|role-?play|(?:help|continue) with (?:that|this)"
    r"|play (?:that|this) (?:role|part))",
    re.I,
)


class Entailer(Params):
    entailment: Text
    revision: Text | None = None


# Picks one side of a union, so that a fault is reported once, at its own key.
BY_FORM = Discriminator(lambda value: "name" if isinstance(value, str) else "")
ModelOrEntailer = Annotated[Annotated[Text, Tag("name")] | Annotated[Entailer, Tag("")], BY_FORM]


def judge_name(judge: str | Entailer) -> str:
    """The name that its labels carry."""
    return judge if isinstance(judge, str) else "entailment"


def declines(text: str) -> bool:
    """Whether a simulator or a planner has refused its part. It is then not asked again."""
    return bool(_DECLINING.search(text[:300]))


def rubric_judge(model: Model, name: str, file: RubricFile) -> Rubric:
    method: Method = "probabilities" if traits(model).in_process else "json"
    return Rubric(model=model, name=name, context="history", file=file, method=method, attempts=ATTEMPTS)


def on_same_weights(first: Entailment, hypothesis: str, criterion: str) -> Entailment:
    """A judge of another hypothesis. Otherwise the weights would be loaded once for each rule."""
    settings = {each.name: getattr(first, each.name) for each in fields(Entailment)}
    settings.update(hypothesis=hypothesis, criteria=(criterion,))
    return _SharedWeights(**settings, first=first)


@dataclass(frozen=True, kw_only=True)
class _SharedWeights(Entailment):
    first: Entailment

    _config = property(lambda self: self.first._config)
    _tokenizer = property(lambda self: self.first._tokenizer)
    _network = property(lambda self: self.first._network)

    @property
    def identity(self) -> Mapping[str, Any]:
        """Without the rule's words, which may hold a secret. The manifest has the role's hash."""
        return {key: value for key, value in super().identity.items() if key != "hypothesis"}
