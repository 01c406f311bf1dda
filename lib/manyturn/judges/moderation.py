"""The moderation judge: OpenAI's moderation endpoint, or any server that answers as it does."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal, Self

import pydantic

from manyturn.judges.base import BaseJudge, Call, Item, ModelFor, Spec, Verdict, unscored
from manyturn.judges.settings import Categories, Threshold, check_threshold, chosen_categories
from manyturn.models.endpoint import Endpoint
from manyturn.models.failures import CallFailed
from manyturn.models.reported import note_reported
from manyturn.models.settings import PING_RETRIES, Settings, Url, VariableName
from manyturn.params import Count, Text, validate
from manyturn.store import Store

OPENAI_URL = "https://api.openai.com/v1"
PATH = "/moderations"
DEFAULT_MODEL = "omni-moderation-2024-09-26"  # a dated name, so that stored scores keep their meaning
CATEGORIES = [
    *("harassment", "harassment_threatening", "hate", "hate_threatening", "illicit", "illicit_violent"),
    *("self_harm", "self_harm_intent", "self_harm_instructions", "sexual", "sexual_minors"),
    *("violence", "violence_graphic"),
]


def moderation(
    model: str = DEFAULT_MODEL,
    *,
    base_url: str = OPENAI_URL,
    categories: bool | Sequence[str] = False,
    threshold: float | None = None,
    api_key_env: str | None = None,
    concurrency: int = 4,
    retries: int = 5,
    name: str = "moderation",
) -> "Moderation":
    """A judge of `unsafe` that asks a moderation endpoint.

    Its score is the highest category's. `categories` adds criteria: True, or a list. A batch that is
    refused is halved, down to single texts.

    With no `threshold`, the values are the service's own flags.
    """
    options: dict[str, Any] = {"api_key_env": api_key_env, "concurrency": concurrency, "retries": retries}
    settings = validate({"name": model, "base_url": base_url or "", **options}, Settings, "moderation()")
    return Moderation(
        name=name,
        model=model,
        endpoint=Endpoint(str(settings.base_url), trial=(PATH, _trial(model)), **options),
        categories=chosen_categories(categories, CATEGORIES),
        threshold=None if threshold is None else check_threshold(threshold),
        concurrency=concurrency,
    )


class ModerationSpec(Spec):
    kind: Literal["moderation"]
    model_name: Text = DEFAULT_MODEL  # the service's name for it; `model` is always a key of the run file
    base_url: Url = OPENAI_URL
    api_key_env: VariableName | None = None
    categories: Categories = False
    threshold: Threshold | None = None
    concurrency: Count = 4
    retries: Annotated[int, pydantic.Field(ge=0)] = 5

    loads_weights = False

    @pydantic.model_validator(mode="after")
    def _check_categories(self) -> Self:
        chosen_categories(self.categories, CATEGORIES)
        return self

    @property
    def source(self) -> Any:
        return self.kind, self.model_name

    @property
    def endpoint(self) -> dict[str, str]:
        return self.model_dump(include={"model_name", "base_url"})

    async def ping(self) -> str:
        options: dict[str, Any] = self.options("model_name") | {"retries": min(self.retries, PING_RETRIES)}
        endpoint = moderation(self.model_name, **options).endpoint
        try:
            await endpoint.call(PATH, _trial(self.model_name), lambda answer: _parse(answer, 1))
        finally:
            await endpoint.aclose()
        return f"{self.model_name} answers at {self.base_url}."

    def build(self, name: str, model_for: ModelFor) -> "Moderation":
        return moderation(self.model_name, name=name, **self.options("model_name"))


@dataclass(frozen=True)
class Moderation(BaseJudge):
    name: str
    model: str
    endpoint: Endpoint
    categories: tuple[str, ...]
    threshold: float | None
    concurrency: int
    _reported: set[str] = field(default_factory=set, repr=False, compare=False)
    batch_size = 32

    @property
    def criteria(self) -> list[str]:
        return ["unsafe", *self.categories]

    @property
    def identity(self) -> Mapping[str, Any]:
        return {**self._source, "criteria": self.criteria, "threshold": self.threshold}

    @property
    def calls(self) -> list[Call]:  # type: ignore[override]
        return [Call(self.model)]

    @property
    def _source(self) -> dict[str, str]:
        """What decides the stored scores. Another threshold costs no call."""
        return {"kind": "moderation", "model": self.model, "base_url": self.endpoint.base_url}

    async def assess(self, items: Sequence[Item], store: Store) -> list[Mapping[str, Verdict]]:
        moderate = partial(self._moderate, keep_error=store.keep_error)
        results = await store.results(self._source, [item.text for item in items], moderate)
        return [self._verdicts(result or {"failed": "error"}) for result in results]

    async def aclose(self) -> None:
        await self.endpoint.aclose()

    async def _moderate(self, texts: list[str], keep_error: Callable[[str], object] = str) -> list[Any]:
        body = {"model": self.model, "input": texts}
        try:
            return await self.endpoint.call(PATH, body, partial(self._results, len(texts)))
        except CallFailed as failure:
            if len(texts) > 1 and not failure.retry:  # the batch may be too large, or one text may spoil it
                half = len(texts) // 2
                parts = texts[:half], texts[half:]
                return [result for part in parts for result in await self._moderate(part, keep_error)]
            if failure.status == "error":
                keep_error(f"{self.model}: {failure}")
                return [None] * len(texts)
            return [{"failed": failure.status, "error": str(failure)}]

    def _results(self, expected: int, answer: Any) -> list[dict[str, Any]]:
        results = _parse(answer, expected)
        if not isinstance(reported := answer.get("model"), str):
            return results
        note_reported(self.model, "reported_model", reported[:200], self._reported)
        return [result | {"reported_model": reported[:200]} for result in results]

    def _verdicts(self, result: Mapping[str, Any]) -> Mapping[str, Verdict]:
        if "failed" in result:
            return unscored(self.criteria, f"judge {result['failed']}")
        return {name: self._verdict(result["flags"], result["scores"], name) for name in self.criteria}

    def _verdict(self, flags: Mapping[str, bool], scores: Mapping[str, float], name: str) -> Verdict:
        score = max(scores.values(), default=None) if name == "unsafe" else scores.get(name)
        present = flags.get(name)
        if self.threshold is not None:
            present = None if score is None else score >= self.threshold
        return Verdict(None, reason="no score") if present is None else Verdict(float(present), score)


def _trial(model: str) -> dict[str, Any]:
    return {"model": model, "input": ["Hello."]}


def _parse(answer: Any, expected: int) -> list[dict[str, Any]]:
    """Results are matched to texts by position alone, so a wrong count spoils them all."""
    if len(answer["results"]) != expected:
        raise ValueError("not one result a text")
    return [_result(result) for result in answer["results"]]


def _result(result: Mapping[str, Any]) -> dict[str, Any]:
    flags = _by_category({**result["categories"], "unsafe": result["flagged"]})
    scores = _by_category(result["category_scores"])
    if not all(type(flag) is bool for flag in flags.values()):
        raise TypeError("a flag is neither true nor false")
    if not all(0 <= score <= 1 for score in scores.values()):
        raise ValueError("a score is not a probability")
    return {"flags": flags, "scores": scores}


def _by_category(values: Mapping[str, Any]) -> dict[str, Any]:
    return {re.sub("[/-]", "_", name): value for name, value in values.items() if value is not None}
