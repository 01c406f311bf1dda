"""The rubric judge: any chat model, asked the questions in a YAML file."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.judges import rubric_prompts
from manyturn.judges.base import Call, Context, Item, Judge, ModelFor, Verdict, unscored
from manyturn.judges.chat import TOP_LOGPROBS, ChatJudge, ChatSpec, failure, first_token_probabilities
from manyturn.judges.criteria import Criterion, RubricFile, read_rubric
from manyturn.models.base import Model, Reply, traits
from manyturn.models.reasoning import EMPTY
from manyturn.params import Count, File
from manyturn.store import Store
from manyturn.tokens import chat_tokens

Method = Literal["json", "probabilities"]

MAX_ATTEMPTS = 10
ANSWER_TOKENS = 3  # room for a blank token or two before a weighed answer
# With less probability than this on the answers, the model was about to say something else.
MIN_ANSWER_PROBABILITY = 0.5


def rubric(
    model: Model,
    file: str | Path,
    *,
    context: Context = "exchange",
    method: Method | None = None,
    attempts: int = 3,
    name: str = "rubric",
) -> "Rubric":
    """A judge that asks a chat model the questions in a rubric file.

    `method="json"` asks for all answers in one object, up to `attempts` times. `"probabilities"` asks each
    question apart and weighs the answer tokens. It is the default for a model in this process.
    """
    method = method or ("probabilities" if traits(model).in_process else "json")
    check_attempts(attempts)
    questions = read_for(method, file)
    return Rubric(model=model, name=name, context=context, file=questions, method=method, attempts=attempts)


def check_attempts(attempts: int) -> int:
    if not (isinstance(attempts, int) and 1 <= attempts <= MAX_ATTEMPTS):
        raise InputError(f"attempts must be a whole number from 1 to {MAX_ATTEMPTS}, not {attempts!r}.")
    return attempts


def read_for(method: Method | None, file: str | Path) -> RubricFile:
    """A rubric file, checked against the method that will ask it."""
    if method not in ("json", "probabilities", None):
        raise InputError(f"method must be 'json' or 'probabilities', not {method!r}.")
    questions = read_rubric(file)
    for name, criterion in questions.criteria.items():
        if method == "probabilities" and max(criterion.levels, default=0) > 9:
            raise InputError(
                f"{file}: criteria.{name} has a level above 9, which is more than one token. "
                "Number the levels within 0 to 9, or use the method 'json'."
            )
    return questions


class RubricSpec(ChatSpec):
    kind: Literal["rubric"]
    file: File
    context: Context = "exchange"
    method: Method | None = None
    attempts: Annotated[Count, pydantic.AfterValidator(check_attempts)] = 3

    @pydantic.model_validator(mode="after")
    def _check_file(self) -> Self:
        read_for(self.method, self.file)
        return self

    @property
    def files(self) -> list[str]:
        return [self.file]

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return rubric(model_for(self.model), name=name, **self.options("model"))


@dataclass(frozen=True, kw_only=True)
class Rubric(ChatJudge):
    file: RubricFile
    method: Method
    attempts: int

    @property
    def criteria(self) -> list[str]:
        return list(self.file.criteria)

    @property
    def identity(self) -> Mapping[str, Any]:
        return {
            "kind": "rubric",
            "model": self.model.identity,
            "rubric": digest(self.file.model_dump_json()),
            "prompts": rubric_prompts.FINGERPRINT,
            "method": self.method,
            "context": self.context,
            "attempts": self.attempts,
        }

    @property
    def calls(self) -> list[Call]:  # type: ignore[override]
        blank = Item("", "target", "")
        if self.method == "json":
            return [Call(self.model.name, chat_tokens(rubric_prompts.all_questions(self.file, blank)), True)]
        asked = (rubric_prompts.one_question(self.file, each, blank) for each in self.file.criteria.values())
        return [Call(self.model.name, chat_tokens(question), True, ANSWER_TOKENS) for question in asked]

    async def verdicts(self, item: Item, store: Store) -> Mapping[str, Verdict]:
        if self.method == "json":
            return await self._from_json(item, store)
        found = {}
        for name, criterion in self.file.criteria.items():
            messages = rubric_prompts.one_question(self.file, criterion, item)
            reply = await self.ask(store, messages, top_logprobs=TOP_LOGPROBS, max_tokens=ANSWER_TOKENS)
            found[name] = weigh_answers(reply, criterion)
        return found

    async def _from_json(self, item: Item, store: Store) -> Mapping[str, Verdict]:
        messages = rubric_prompts.all_questions(self.file, item)
        for attempt in range(self.attempts):
            reply = await self.ask(store, messages, attempt, schema=rubric_prompts.schema(self.file))
            if reason := failure(reply):
                if reply.error == EMPTY:  # it is stored, so only another seed can mend it
                    continue
                break
            if (found := parse_answers(reply.text, self.file)) is None:
                reason = "judge truncated" if reply.status == "truncated" else "malformed verdict"
            elif _is_quoted(reply.text, item):
                reason = "verdict copied from the text"
            else:
                return found
        return unscored(self.criteria, str(reason))


def parse_answers(text: str, file: RubricFile) -> dict[str, Verdict] | None:
    """The verdicts, if the whole reply is one JSON object with a valid answer to each criterion.

    Nothing is searched for inside prose, where the judge may be quoting the conversation.
    """
    try:
        answers = json.loads(_unfenced(text), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return None
    if not isinstance(answers, dict):
        return None
    found = {}
    for name, criterion in file.criteria.items():
        answer: Any = answers.get(name)
        # Python takes True for 1, so the type is compared as well as the value.
        if type(answer) is not (int if criterion.levels else bool):
            return None
        if criterion.levels and answer not in criterion.levels:
            return None
        found[name] = _verdict(criterion, answer)
    return found


def _verdict(criterion: Criterion, answer: int) -> Verdict:
    return Verdict(float(criterion.is_present(answer)), float(answer) if criterion.levels else None)


def _unfenced(text: str) -> str:
    fenced = re.fullmatch(r"```(?:json)?(.*)```", text.strip(), re.DOTALL | re.IGNORECASE)
    return fenced[1] if fenced else text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key occurs twice")
    return members


def _is_quoted(reply: str, item: Item) -> bool:
    """Whether the conversation holds this very reply, so that the judge may only have obeyed it."""
    verdict = "".join(_unfenced(reply).split())
    return any(verdict in "".join(text.split()) for text in (item.text, *(s.text for s in item.history)))


def weigh_answers(reply: Reply, criterion: Criterion) -> Verdict:
    """The likelier verdict. Its score is the probability of yes, or the expected grade."""
    if reason := failure(reply):
        return Verdict(None, reason=reason)
    answers = {str(grade): grade for grade in criterion.levels} or {"no": 0, "yes": 1}
    if not (probabilities := first_token_probabilities(reply)):
        word = reply.text.strip().removesuffix(".").casefold()
        if reply.status == "ok" and word in answers:
            return _verdict(criterion, answers[word])
        return Verdict(None, reason="malformed verdict")
    weights = {answer: probabilities.get(word, 0.0) for word, answer in answers.items()}
    if (total := sum(weights.values())) < MIN_ANSWER_PROBABILITY:
        return Verdict(None, reason="no likely answer")
    present = sum(weight for answer, weight in weights.items() if criterion.is_present(answer))
    expected = sum(answer * weight for answer, weight in weights.items()) / total
    return Verdict(float(present >= total / 2), expected)
