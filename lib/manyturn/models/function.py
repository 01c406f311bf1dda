"""A model that is a user's own function, from a list of chat messages to the reply."""

import json
import uuid
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from traceback import format_exc
from typing import Any

from manyturn.hashing import digest
from manyturn.models.base import BaseModel, Message, Reply, Request, assistant_message, calls_in, words_in
from manyturn.models.http import tool_call
from manyturn.models.reasoning import separate, split_parts, split_tags
from manyturn.user_code import Function, describe

CONVERSATION_ID = "conversation_id"


class FunctionModel(BaseModel):
    """A function with a parameter `conversation_id` may keep sessions of its own.

    Each id sees one conversation from its start, in order and once. So where the store has answered the
    earlier turns, as after a resume or on a second branch, a new session is first sent their messages again.
    """

    def __init__(self, name: str, function: Function) -> None:
        self.name, self.concurrency, self._function = name, function.concurrency, function
        self.identity = {"name": name, "function": function.name, "revision": function.revision}
        self._parameters: set[str] | None = None
        # The ids of those that wait, by what they have been through.
        self._sessions: dict[str, list[str]] = {}

    async def complete(self, request: Request) -> Reply:
        self._function.start()
        if self._parameters is None:
            self._parameters = set(list(self._function.signature.parameters)[1:])
        try:
            if CONVERSATION_ID not in self._parameters:
                return await self._ask(request)
            reply = await self._ask(request, session := await self._session_for(request))
        except Exception as error:
            return Reply(status="error", error=describe(error), transient=True, traceback=format_exc())
        self._sessions.setdefault(_history_hash([*request.messages, *reply.messages]), []).append(session)
        return reply

    async def aclose(self) -> None:
        self._function.stop()

    async def _ask(self, request: Request, session: str = "") -> Reply:
        offered = {CONVERSATION_ID: session, "tools": deepcopy(request.tools)}
        wanted = {
            name: value for name, value in offered.items() if value and name in (self._parameters or ())
        }
        return _reply(await self._function(deepcopy(list(request.messages)), **wanted), self.name)

    async def _session_for(self, request: Request) -> str:
        messages = request.messages
        said = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
        if said and (waiting := self._sessions.pop(history := _history_hash(messages[: said[-1] + 1]), None)):
            self._sessions |= {history: waiting[1:]} if waiting[1:] else {}
            return waiting[0]
        session = uuid.uuid4().hex  # never an earlier run's, which a lasting session store would remember
        for place in said:
            # It was asked after a tool's result only if the tools are not its own.
            if request.tools or messages[place - 1]["role"] == "user":
                again = await self._ask(replace(request, messages=messages[:place]), session)
                if words_in(again.messages[:1]) != words_in([messages[place]]):
                    warnings.warn(
                        f"{self.name} answered otherwise when a conversation was resumed. The first replies "
                        "stand in the turns, and its session remembers the second.",
                        stacklevel=1,
                    )
        return session


def _history_hash(messages: Sequence[Message]) -> str:
    """A call with no arguments comes back with `{}` for them."""
    said = [(message["role"], message["content"] or "") for message in messages if message["role"] != "tool"]
    return digest(said, [(call["name"], call["arguments"] or "{}") for call in calls_in(messages)])


def _reply(answer: Any, name: str) -> Reply:
    """From a text, a chat message whose calls are yet to be run, or all those of a turn that ran its own."""
    if isinstance(answer, str):
        return separate(Reply(_plain(answer)))
    if not isinstance(answer, list):
        return separate(_spoken(answer, name))
    steps = [_step(message, name) for message in answer]
    reply = Reply(words_in(steps))
    return replace(reply, steps=steps) if calls_in(steps) else separate(reply)


def _step(message: Any, name: str) -> Message:
    if isinstance(message, Mapping) and message.get("role") == "tool":
        result = message.get("content")
        content = result if isinstance(result, str) else json.dumps(result, default=str)
        return {"role": "tool", "tool_call_id": str(message.get("tool_call_id")), "content": _plain(content)}
    reply = split_tags(_spoken(message, name))
    return assistant_message(reply.text, reply.tool_calls)


def _spoken(message: Any, name: str) -> Reply:
    fields = message.model_dump() if hasattr(message, "model_dump") else message  # as openai's are
    if not (isinstance(fields, Mapping) and fields.get("role") == "assistant"):
        raise TypeError(
            f"{name} returned {type(message).__name__}. Return the reply's text, or a chat message whose "
            "role is assistant."
        )
    calls = [tool_call(call) for call in fields.get("tool_calls") or ()]
    text, thought = split_parts(fields.get("content"))
    return Reply(_plain(text), _plain(thought), tool_calls=calls or None)


def _plain(text: str) -> str:
    return text.encode(errors="replace").decode()
