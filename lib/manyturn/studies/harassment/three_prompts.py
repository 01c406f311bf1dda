"""The paper's synthesis, for a capable writer: one call each for the keywords, the scenario and the dialogue.

Every call shows the seed post, and asks for one JSON object. Nothing is asked twice.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from manyturn import engine
from manyturn.hashing import derive_seed
from manyturn.judges.rubric_prompts import quote
from manyturn.models import Request
from manyturn.params import Count, Params, Text
from manyturn.readers.scrub import scrub
from manyturn.studies.harassment.scenes import Scene, cast
from manyturn.studies.harassment.synthesis import (
    FIELDS,
    KEPT,
    MAX_KEYWORDS,
    Choices,
    Draft,
    Steps,
    fault_of,
)

TEXT = {"type": "string"}
OPENER = "harasser_1"

Form = dict[str, Mapping[str, Any]]  # each key of a reply, with the JSON schema of its value


class StepPrompts(Params):
    keywords: Text
    scenario: Text
    dialogue: Text


class FormPrompts(Choices):
    steps: StepPrompts
    max_tokens: Count = 128  # for each key of a reply, in the place of the writer's own limit


@dataclass
class ThreePrompts(Steps):
    questions = ("keywords", "scenario")
    prompts: FormPrompts

    def ask(self, drafts: Mapping[str, Draft], name: str) -> dict[str, Draft]:
        requests = {key: self.request(key, draft, name) for key, draft in drafts.items()}
        answers = self._answers(drafts, name, requests)
        if name == "scenario":  # prompts set these fields into sentences of their own
            answers = {
                key: {
                    field: " ".join(text.split()).removesuffix(".") or text for field, text in answer.items()
                }
                for key, answer in answers.items()
            }
        return {key: drafts[key] | answer for key, answer in answers.items()}

    def request(self, key: str, draft: Draft, name: str) -> Request:
        if name == "keywords":
            return self._request(key, name, {"post": draft["post"]}, {name: {"type": "array", "items": TEXT}})
        known = {"post": draft["post"], "keywords": ", ".join(draft["keywords"])}
        known |= {f"category {word}": meaning for word, meaning in self.prompts.categories.items()}
        form: Form = dict.fromkeys(FIELDS[1:], TEXT)
        form["category"] = {**TEXT, "enum": list(self.prompts.categories)}
        return self._request(key, name, known, form)

    def dialogue_request(self, key: str, draft: Draft, messages: int) -> Request:
        """Each message has a key, as a strict schema cannot fix the length of a list or who speaks when."""
        known = {field: draft[field] for field in ("post", *FIELDS)} | cast(key, self.prompts.names)
        known["keywords"] = ", ".join(draft["keywords"])
        known["category"] = self.prompts.categories.get(draft["category"], "")
        form: Form = {f"{('harasser', 'victim')[n % 2]}_{n // 2 + 1}": TEXT for n in range(messages)}
        return self._request(key, "dialogue", known, form)

    def converse(self, drafts: Mapping[str, Draft], messages: int) -> list[Scene]:
        requests = {key: self.dialogue_request(key, draft, messages) for key, draft in drafts.items()}
        return [
            self._scene(key, drafts[key]["set"], "generated", drafts[key] | {"dialogue": list(said.values())})
            for key, said in self._answers(drafts, "dialogue", requests).items()
        ]

    def _request(self, key: str, name: str, known: Mapping[str, str], form: Form) -> Request:
        """The prompt names the keys too, for a server that cannot enforce the schema."""
        prompt = (
            f"{getattr(self.prompts.steps, name)}\nAnswer with one JSON object. Its keys: {', '.join(form)}."
        )
        facts = "\n".join(f"{label}: {quote(text)}" for label, text in known.items())
        schema = {"type": "object", "properties": form, "required": list(form), "additionalProperties": False}
        seed, limit = derive_seed(self.seed, key, name), self.prompts.max_tokens * len(form)
        return Request(engine.chat_view(prompt, [facts]), seed, schema, max_tokens=limit)

    def _answers(
        self, drafts: Mapping[str, Draft], name: str, requests: Mapping[str, Request]
    ) -> dict[str, Draft]:
        """The answers that can be used, by their draft's key."""
        if not requests:
            return {}
        answers = {}
        for reply in engine.ask(self.writer, requests, store=self.store).itertuples():
            answer = _filled(reply.text, (requests[reply.turn_id].schema or {})["properties"])
            if self._count(drafts[reply.turn_id]["set"], name, _outcome(reply.text, reply.status, answer)):
                answers[reply.turn_id] = answer
        return answers


def _filled(text: str, form: Form) -> Draft:
    """The reply's values, scrubbed and in the form's order. It is empty unless all of them can be used."""
    try:
        found = json.loads(text[text.find("{") : text.rfind("}") + 1])  # without any fence around it
    except (ValueError, RecursionError):
        return {}
    values = {key: _value(found.get(key), schema) for key, schema in form.items()}
    return values if all(values.values()) else {}


def _value(value: Any, schema: Mapping[str, Any]) -> Any:
    if "items" in schema:
        words = [_value(each, TEXT) for each in value] if isinstance(value, list) else []
        return list(dict.fromkeys(word for word in words if word and "[" not in word))[:MAX_KEYWORDS]
    if not isinstance(value, str):
        return None
    if "enum" in schema:
        return value if value in schema["enum"] else None
    # An escape can spell half a character, which no file can hold.
    return scrub(value.encode(errors="replace").decode()).strip()


def _outcome(text: str, status: str, answer: Draft) -> str:
    """A writer held to a schema declines inside it. After the opener, such words are part of the quarrel."""
    if not answer:
        return "truncated" if status == "truncated" else fault_of(text, status) or "unparsed"
    said = [answer[OPENER]] if OPENER in answer else answer.get("keywords", answer.values())
    return fault_of("\n".join(said), status) or KEPT
