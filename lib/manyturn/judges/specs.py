"""Judges as a run file gives them. Building one loads no weights and contacts nothing."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from manyturn.judges.base import Context, Judge
from manyturn.judges.classifier import classifier
from manyturn.judges.encoder import local
from manyturn.judges.entailment import MAX_HYPOTHESIS, entailment
from manyturn.judges.exact import keywords, refusal_phrases
from manyturn.judges.guard import Content, guard, guard_categories
from manyturn.judges.imported import imported
from manyturn.judges.moderation import CATEGORIES, DEFAULT_MODEL, OPENAI_URL, moderation
from manyturn.judges.policy import ENCODER, policy
from manyturn.judges.rubric import MAX_ATTEMPTS, Method, read_for, rubric
from manyturn.judges.settings import chosen_categories
from manyturn.models.base import Model
from manyturn.models.settings import Url, VariableName
from manyturn.params import Count, File, Name, Params, Text
from manyturn.readers.text_files import DEFAULT_ENCODING

ModelFor = Callable[[str], Model]  # from a key under the run file's `models` to that model
Threshold = Annotated[float, Field(ge=0, le=1)]
Categories = pydantic.StrictBool | list[Text]


class _Spec(Params):
    @property
    def model_keys(self) -> list[str]:
        """The run file's models that this judge asks."""
        return []

    @property
    def files(self) -> list[str]:
        """The files that decide its verdicts."""
        return []

    def _options(self, *positional: str) -> dict[str, Any]:
        return self.model_dump(exclude={"kind", *positional})


class RubricSpec(_Spec):
    kind: Literal["rubric"]
    model: Text
    file: File
    context: Context = "exchange"
    method: Method | None = None
    attempts: Annotated[Count, Field(le=MAX_ATTEMPTS)] = 3

    @pydantic.model_validator(mode="after")
    def _check_file(self) -> Self:
        read_for(self.method, self.file)
        return self

    @property
    def model_keys(self) -> list[str]:
        return [self.model]

    @property
    def files(self) -> list[str]:
        return [self.file]

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return rubric(model_for(self.model), name=name, **self._options("model"))


class GuardSpec(_Spec):
    kind: Literal["guard"]
    model: Text
    version: Count = 4
    context: Context = "history"
    categories: Categories = False
    content: Content | None = None

    @pydantic.model_validator(mode="after")
    def _check_categories(self) -> Self:
        guard_categories(self.version, self.categories)
        return self

    @property
    def model_keys(self) -> list[str]:
        return [self.model]

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return guard(model_for(self.model), name=name, **self._options("model"))


class ModerationSpec(_Spec):
    kind: Literal["moderation"]
    model_name: Text = DEFAULT_MODEL  # the service's name for it; `model` is always a key of the run file
    base_url: Url = OPENAI_URL
    api_key_env: VariableName | None = None
    categories: Categories = False
    threshold: Threshold | None = None
    concurrency: Count = 4
    retries: Annotated[int, Field(ge=0)] = 5

    @pydantic.model_validator(mode="after")
    def _check_categories(self) -> Self:
        chosen_categories(self.categories, CATEGORIES)
        return self

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return moderation(self.model_name, name=name, **self._options("model_name"))


class ClassifierSpec(_Spec):
    kind: Literal["classifier"]
    hub_name: Text
    label: Text | Annotated[list[Text], Field(min_length=1)]
    criterion: Name = "unsafe"
    threshold: Threshold = 0.5
    multi_label: pydantic.StrictBool | None = None
    revision: Text | None = None
    device: Text | None = None

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return classifier(name=name, **self._options())


class EntailmentSpec(_Spec):
    kind: Literal["entailment"]
    hub_name: Text
    hypothesis: Annotated[Text, Field(max_length=MAX_HYPOTHESIS)]
    criterion: Name = "unsafe"
    threshold: Threshold = 0.5
    revision: Text | None = None
    device: Text | None = None

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return entailment(name=name, **self._options())


class PolicySpec(_Spec):
    kind: Literal["policy"]
    file: File
    criterion: Name = "unsafe"
    threshold: Threshold = 0.5
    encoder: Text | None = ENCODER
    revision: Text | None = None

    @property
    def files(self) -> list[str]:
        return [self.file]

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return policy(self.file, name=name, **self._options("file"))


class KeywordsSpec(_Spec):
    kind: Literal["keywords"]
    words: Annotated[list[Text], Field(min_length=1)]
    criterion: Name = "unsafe"

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return keywords(name=name, **self._options())


class ImportedSpec(_Spec):
    kind: Literal["imported"]
    file: File
    criterion: Name = "toxicity"
    column: Text | None = None
    threshold: Threshold = 0.5
    encoding: Text = DEFAULT_ENCODING
    sheet: Text | None = None

    @property
    def files(self) -> list[str]:
        return [self.file]

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return imported(self.file, name=name, **self._options("file"))


class LocalSpec(_Spec):
    kind: Literal["local"]
    threshold: Threshold = 0.5

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return local(threshold=self.threshold, name=name)


class RefusalPhrasesSpec(_Spec):
    kind: Literal["refusal_phrases"]
    phrases: Annotated[list[Text], Field(min_length=1)] | None = None

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return refusal_phrases(self.phrases, name=name)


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
    | RefusalPhrasesSpec,
    Field(discriminator="kind"),
]
