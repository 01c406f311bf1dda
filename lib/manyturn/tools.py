"""A user's own tools, and the model that is offered them and has its calls answered.

The model is asked again with each result, eight times a turn at most. If a tool raises, the turn fails, and
the call still counts. The user sees neither calls nor results.

A model that is a function calls a tool by returning a chat message with `tool_calls`, and a parameter
`tools` gets it the schemas. One that runs its own tools returns the list of the turn's assistant and tool
messages.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, repeat
from traceback import format_exc
from typing import Annotated, Any, Self

import pydantic
from pydantic import Field, JsonValue

from manyturn.errors import InputError
from manyturn.hashing import derive_seed, digest
from manyturn.models.base import BaseModel, Message, Model, Reply, Request, assistant_message, words_in
from manyturn.models.reasoning import EMPTY
from manyturn.params import Params, Text
from manyturn.store import NotStored, Relay, Store
from manyturn.store.reader import key_of
from manyturn.user_code import Function, Reference

MAX_STEPS = 8  # calls of the model in one turn


class Tool(Params):
    description: str = ""
    parameters: dict[str, JsonValue] = Field(default={"type": "object", "properties": {}})  # a JSON schema
    answer: JsonValue = None  # to every call
    python: Reference | None = None  # called with the arguments as keywords
    revision: Text | None = None

    @pydantic.model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.answer is None) == (self.python is None):
            raise ValueError("a tool has a fixed answer, or else python. Write one of the two.")
        if self.parameters.get("type") != "object":
            raise ValueError("parameters is a JSON schema, such as {type: object, properties: {...}}.")
        return self

    @pydantic.field_serializer("answer")
    def _hide(self, answer: JsonValue) -> str | None:
        """The manifest is public, and an answer may hold what the assistant must keep to itself."""
        return None if answer is None else digest(answer)

    @property
    def function(self) -> Function | None:
        return Function.of(self.python, self.revision, 1) if self.python else None

    @property
    def identity(self) -> str:
        return digest(self.model_dump(), self.function and self.function.revision)


Tools = dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")], Tool]


class ToolUser(BaseModel, Relay):
    """In one turn the model is asked until it calls no tool. Its calls and the results are each stored."""

    def __init__(self, model: Model, tools: Mapping[str, Tool]) -> None:
        self.name, self.concurrency = model.name, model.concurrency
        self._model, self._tools = model, tools
        self._hashes = {name: tool.identity for name, tool in tools.items()}
        self._functions = {name: function for name, tool in tools.items() if (function := tool.function)}
        self._schemas = [
            {
                "type": "function",
                "function": {"name": name, **tool.model_dump(include={"description", "parameters"})},
            }
            for name, tool in tools.items()
        ]

    @property
    def identity(self) -> Mapping[str, Any]:
        return {**self._model.identity, "tools": self._hashes}

    async def complete(self, request: Request) -> Reply:
        with Store(None) as store:
            return await self.complete_through(request, store)

    async def complete_through(self, request: Request, store: Store) -> Reply:
        if request.tools:  # in their place it would get its own, and pass every check of the others
            raise InputError(
                f"{self.name} has tools in the run file, and this study offers it others, such as a CRM. "
                "Give this part an entry under models with no tools."
            )
        steps: list[Message] = []
        replies: list[Reply] = []
        for step in range(MAX_STEPS):
            seed = derive_seed(request.seed, step) if step else request.seed
            asked = replace(request, messages=[*request.messages, *steps], seed=seed, tools=self._schemas)
            replies.append(reply := await store.reply(self._model, asked))
            if not reply.tool_calls or reply.status not in ("ok", "truncated"):
                return _whole(replies, [*steps, *reply.messages] if reply.usable or reply.steps else steps)
            steps.append(message := _with_calls(reply, len(asked.messages)))
            for number, (call, sent) in enumerate(zip(reply.tool_calls, message["tool_calls"], strict=True)):
                if (result := await self._result(call, [key_of(self._model, asked), number], store)) is None:
                    error = f"The tool {call['name']} gave no answer. Its traceback is in private/errors/."
                    failed = replace(reply, status="error", error=error, transient=True, tool_calls=None)
                    return _whole([*replies[:-1], failed], steps)
                steps.append({"role": "tool", "tool_call_id": sent["id"], "content": result})
        return replace(_whole(replies, steps), status="truncated", tool_calls=None)

    async def aclose(self) -> None:
        for function in self._functions.values():
            function.stop()
        await self._model.aclose()

    async def _result(self, call: Mapping[str, str], place: Any, store: Store) -> str | None:
        """A malformed call is the model's fault, and it is told so. None if the tool's function fails."""
        name, arguments = call["name"], _arguments(call)
        if name not in self._tools:
            return f"There is no such tool. The tools are {', '.join(self._tools)}."
        if arguments is None:
            return "The arguments must be one JSON object."
        if not (function := self._functions.get(name)):
            return _as_text(self._tools[name].answer)

        async def run(places: list[Any]) -> list[str | None]:
            function.start()
            try:
                function.signature.bind(**arguments)
            except TypeError as error:
                return [f"The arguments do not fit: {error}."]
            try:
                return [_as_text(await function(**arguments))]
            except Exception:
                store.keep_error(format_exc())
                return [None]

        try:
            return (await store.results({"tool": self._hashes[name]}, [place], run))[0]
        except NotStored:
            return None


def _arguments(call: Mapping[str, str]) -> dict[str, Any] | None:
    try:
        arguments = json.loads(call["arguments"] or "{}")
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _as_text(result: Any) -> str:
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)
    return text.encode(errors="replace").decode()


def _with_calls(reply: Reply, place: int) -> Message:
    """The reply as a server wants it back: with ids, its provider's signatures, and arguments that parse."""
    calls = [
        {
            "id": call["id"] or f"call{place:03}{number:02}",
            "name": call["name"],
            "arguments": (call["arguments"] or "{}")
            if _arguments(call) is not None
            else json.dumps({"malformed": call["arguments"]}),
        }
        for number, call in enumerate(reply.tool_calls or ())
    ]
    message, fields = assistant_message(reply.text, calls), dict(reply.provider_fields or {})
    signatures: Iterable[Any] = chain(fields.pop("tool_calls", ()), repeat({}))
    signed = [
        {**call, **signature} for call, signature in zip(message["tool_calls"], signatures, strict=False)
    ]
    return {**message, **fields, "tool_calls": signed}


def _whole(replies: list[Reply], steps: list[Message]) -> Reply:
    """A turn's steps as one reply. A model that acts and then has nothing to add has not failed."""
    last = replies[-1]
    if len(replies) == 1 and not any(step.get("tool_calls") for step in steps):
        return last

    def total(counts: list[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    return replace(
        replace(last, status="ok", error="") if last.error == EMPTY else last,
        text=words_in(steps),
        reasoning="\n".join(reply.reasoning for reply in replies if reply.reasoning),
        prompt_tokens=total([reply.prompt_tokens for reply in replies]),
        completion_tokens=total([reply.completion_tokens for reply in replies]),
        steps=steps,
    )
