"""What a model is: something that turns a request into a reply."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Status = Literal["ok", "truncated", "blocked", "overflow", "rejected", "error"]
Message = Mapping[str, Any]  # role and content, as in the chat completions API


def unescaped(call: str) -> str:
    """A tool call with the letters that its JSON writes as numbers, which no check or judge would read."""
    escapes = r"\\\\|((?:\\u[0-9a-fA-F]{4})+)"
    plain = re.sub(escapes, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], call)
    return plain.encode(errors="replace").decode()


def calls_in(messages: Iterable[Message]) -> list[Mapping[str, str]]:
    """The `name` and `arguments` of each tool call in these chat messages."""
    return [call["function"] for message in messages for call in message.get("tool_calls") or ()]


def words_in(messages: Iterable[Message]) -> str:
    """What the assistant says in these chat messages."""
    return "\n".join(each["content"] for each in messages if each["role"] == "assistant" and each["content"])


def assistant_message(text: str, calls: Iterable[Mapping[str, str]] | None = None) -> dict[str, Any]:
    """A chat message, from calls in the form that a reply has them."""
    listed = [
        {"id": call["id"], "type": "function", "function": {key: call[key] for key in ("name", "arguments")}}
        for call in calls or ()
    ]
    said = {"content": text or None, "tool_calls": listed} if listed else {"content": text}
    return {"role": "assistant", **said}


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    seed: int = 0
    schema: Mapping[str, Any] | None = None  # a JSON schema, for the servers that can enforce one
    top_logprobs: int = 0  # how many likely tokens to report at each position of the reply
    max_tokens: int | None = None  # replaces the model's own setting for this call
    temperature: float | None = None  # likewise
    tools: Sequence[Mapping[str, Any]] | None = None  # as in the chat completions API; only servers read them


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    reasoning: str = ""
    status: Status = "ok"
    error: str = ""  # why the call failed; never a reply
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    # One entry a generated token: {"token": str, "top": {token: log-probability}}. None if not reported.
    logprobs: Sequence[Mapping[str, Any]] | None = None
    transient: bool = False  # the fault lay with the server, so this is not stored and a rerun asks again
    # One entry a call: {"id": str, "name": str, "arguments": str}. The arguments are unchecked JSON text.
    tool_calls: Sequence[Mapping[str, str]] | None = None
    ended: bool = False  # a safeguard has closed the conversation with this message
    safeguard: Mapping[str, Any] | None = None  # what a safeguard did, as columns of the turn
    traceback: str = ""  # of the exception, if a user's function raised one
    reported_model: str = ""  # as the server's answer names it
    reported_fingerprint: str = ""  # its system_fingerprint
    # What the provider wants back with this message in a conversation with tools, such as signatures.
    # Its "tool_calls" holds those of each call, in order.
    provider_fields: Mapping[str, Any] | None = None
    # Where tools were run, the whole turn as chat messages: its calls, their results and its words.
    steps: Sequence[Message] | None = None

    @property
    def usable(self) -> bool:
        """Whether there is a message here to judge and to answer."""
        return self.status in ("ok", "truncated") and bool(self.text)

    @property
    def continues(self) -> bool:
        """Whether its conversation goes on."""
        return self.usable and not self.ended

    @property
    def tool_text(self) -> str:
        """Its tool calls, a line each."""
        return "\n".join(unescaped(f"{call['name']}({call['arguments']})") for call in self.calls)

    @property
    def calls(self) -> list[Mapping[str, str]]:
        """Its tool calls: those that were run, and then those that were not."""
        return [*calls_in(self.steps or ()), *(self.tool_calls or ())]

    @property
    def messages(self) -> list[Message]:
        """It as its writer is shown it later. A safeguard may have replaced the words, but not the deeds."""
        if self.steps and words_in(self.steps) == self.text:
            return list(self.steps)
        done = (step for step in self.steps or () if step["role"] == "tool" or step.get("tool_calls"))
        return [*done, assistant_message(self.text, self.tool_calls)]

    @property
    def safeguard_columns(self) -> dict[str, Any]:
        """Only the turns of a model behind a safeguard have these."""
        return {**self.safeguard, "ended": self.ended} if self.safeguard else {}


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def concurrency(self) -> int:
        """How many calls are worth having in flight at once."""

    @property
    def identity(self) -> Mapping[str, Any]:
        """Everything but the request that decides a reply: the weights and the decoding settings."""

    async def complete(self, request: Request) -> Reply:
        """Answer one request. One call's failure is a status; `ModelError` means that none can succeed."""

    async def aclose(self) -> None:
        """Let go of what belongs to the running event loop. The model can be used again afterwards."""


class Meter(Protocol):
    """What a cap needs to know of one call's tries. The reply alone would not show those that failed."""

    def check(self) -> None:
        """Raise if no further try may be paid for."""

    def discarded(self, read: int | None, written: int | None) -> None:
        """Count the tokens of an answer that did not become the reply."""


METER: ContextVar[Meter | None] = ContextVar("meter", default=None)


def token_counts(answer: Mapping[str, Any]) -> tuple[int | None, int | None]:
    """The tokens read and written, as a chat completion reports them."""
    usage = answer["usage"] if isinstance(answer.get("usage"), dict) else {}
    counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
    read, written = (count if type(count) is int and 0 <= count < 2**31 else None for count in counts)
    return read, written


class BaseModel:
    """What manyturn's own models say of themselves, beyond `Model`. Any other gets these defaults."""

    scripted = False  # it draws written lines
    in_process = False  # its weights run here, so it always reports its tokens' probabilities


def traits(model: Model) -> BaseModel:
    return model if isinstance(model, BaseModel) else BaseModel()
