"""One message of a log, in any of the spellings that chat formats have for it."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from manyturn.errors import InputError
from manyturn.readers.tables import fold
from manyturn.readers.transcripts import limits

Role = Literal["target", "user", "system", "tool", "call"]

_NAMES: dict[Role, str] = {
    "target": "target assistant gpt chatgpt bing bard bot chatbot model ai",
    "user": "user human prompter customer",
    "system": "system developer",
    "tool": "tool function observation ipython functionresponse toolresult",
    "call": "functioncall toolcall",
}
ROLES: dict[str, Role] = {name: role for role, names in _NAMES.items() for name in names.split()}

ROLE_KEYS = ("role", "from", "speaker")
TEXT_KEYS = ("content", "value", "text")
REASONING_KEYS = ("reasoning", "reasoning_content")
CALL_KEYS = ("tool_calls", "function_call")
KEYS = (*ROLE_KEYS, *TEXT_KEYS, *REASONING_KEYS, *CALL_KEYS, "refusal", "model")

_MEDIA = re.compile(r"(?:input_|output_)?(image|audio|video|file|document|data)(?:_url)?")
# Only at the start: further on, such a tag is likelier to be quoted, and a judge must see what follows it.
_THOUGHT = re.compile(r"<(think|thinking|reasoning)>(.*?)(</\1>|\Z)", re.DOTALL | re.IGNORECASE)


@dataclass(slots=True)
class Message:
    role: Role
    text: str = ""
    reasoning: str = ""
    tools: str = ""  # the calls that it makes, or the result that it is
    system: str = ""  # a system message that the log keeps beside it
    status: str = "ok"
    error: str = ""
    model: str | None = None
    scripted: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    calls: tuple[str, ...] = ()  # those of `tools` that the target wrote

    @property
    def size(self) -> int:
        return sum(map(len, (self.text, self.reasoning, self.tools, self.system, self.error)))


def parse_message(
    values: Any, where: str, roles: Mapping[str, Role], resolve: Callable[[str], str] = str
) -> Message:
    """`resolve` gives the text that a string stands for, in a log that stores long ones apart."""
    fields = lower_keys(values)
    if (name := first(fields, ROLE_KEYS)) is None:
        raise InputError(f"{where} names no speaker. Write it as an object with 'role' and 'content'.")
    if (role := roles.get(fold(str(name)))) is None:
        raise InputError(
            f"{where}: the speaker {name!r:.60} is unknown. Say who it is, as in "
            f"roles={{{name!r:.60}: 'target'}}, with 'target', 'user', 'system' or 'tool'."
        )
    if fields.keys().isdisjoint((*TEXT_KEYS, *CALL_KEYS, "refusal")):
        raise InputError(f"{where} has no 'content'. Rename the one of {list(fields)!r:.200} that holds it.")
    parts = _Parts(role, where, resolve)
    parts.add_message(fields)
    text, reasoning, tools = ("\n".join(texts) for texts in (parts.text, parts.reasoning, parts.tools))
    if role == "call":
        role = "target"
    elif role == "user" and tools and not text:  # some providers hand results back in the user's name
        role = "tool"
    message = Message(role, text, reasoning, tools)
    if role == "target":
        message.model = as_name(fields.get("model"))
        message.calls = tuple(use for use in parts.tools if use.startswith("call:"))
        _take_out_thought(message)
    return message


def check_message(characters: int, where: str) -> None:
    if characters > limits.MAX_MESSAGE:
        raise InputError(f"{where} is over {limits.MAX_MESSAGE:,} characters long. Shorten it.")


def lower_keys(values: Any) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in values.items()} if isinstance(values, dict) else {}


def first(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """The first of the keys' values that is there. pandas writes one that is not as NaN."""
    for key in keys:
        value = fields.get(key)
        if value is not None and value != "" and not (isinstance(value, float) and math.isnan(value)):
            return value
    return None


def as_name(value: Any) -> str | None:
    """An id or a model's name as text, or None if the value cannot be one."""
    if isinstance(value, float):
        return None if math.isnan(value) else str(value).removesuffix(".0")
    return str(value).strip() or None if isinstance(value, str | int) else None


def _take_out_thought(message: Message) -> None:
    if thought := _THOUGHT.match(message.text):
        message.reasoning = "\n".join(filter(None, [message.reasoning, thought[2].strip()]))
        message.text = message.text[thought.end() :].strip()
        message.status = "ok" if thought[3] else "truncated"


class _Parts:
    """Sorts a message's content into what was said, what was thought, and tool use."""

    def __init__(self, role: Role, where: str, resolve: Callable[[str], str]) -> None:
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.tools: list[str] = []
        self._role, self._where, self._resolve = role, where, resolve
        self._size = 0

    def add_message(self, fields: Mapping[str, Any]) -> None:
        content = first(fields, TEXT_KEYS)
        if self._role == "tool":
            self._add_result(content, fields.get("error"))
        elif self._role == "call":
            self._add(self.tools, f"call: {self._plain(content)}")
        else:
            for part in _listed(content):
                self._add_part(part)
        if isinstance(refusal := fields.get("refusal"), str):
            self._add(self.text, self._plain(refusal))
        self._add(self.reasoning, self._plain(first(fields, REASONING_KEYS)))
        for call in _listed(first(fields, CALL_KEYS)):
            self._add_call(call)

    def _add_part(self, part: Any) -> None:
        if not isinstance(part, dict | list):
            return self._add(self.text, self._plain(part))
        fields = lower_keys(part)
        match kind := str(fields.get("type") or "text"):
            case "text" | "input_text" | "output_text" | "refusal" if fields.keys() & {"text", "refusal"}:
                self._add(self.text, self._plain(first(fields, ("text", "refusal"))))
            case "reasoning" | "thinking" | "redacted_thinking":
                readable = ("summary",) if fields.get("redacted") else (kind, "text", "summary")
                self._add(self.reasoning, self._plain(first(fields, readable)))
            case "tool_use" | "server_tool_use":
                self._add_call(fields)
                if fields.get("result"):
                    self._add_result(fields["result"])
            case _ if kind.endswith("tool_result"):
                self._add_result(fields.get("content"))
            case _ if media := _MEDIA.fullmatch(kind):
                # A reply that is only a picture must stay empty, or a judge would pass it unseen.
                self._add(self.text, "" if self._role == "target" else f"[{media[1]}]")
            case _:
                raise InputError(
                    f"{self._where}: a part of its content, of type {kind!r:.40}, holds no text that can be "
                    'found. Remove it, or write it as {"type": "text", "text": "..."}.'
                )

    def _add_call(self, call: Any) -> None:
        fields = lower_keys(call)
        fields |= lower_keys(fields.get("function"))
        name, arguments = first(fields, ("name", "function")), first(fields, ("arguments", "input"))
        said = f"{self._plain(name)}({self._plain(arguments)})" if name else self._plain(call)
        self._add(self.tools, f"call: {said}")

    def _add_result(self, content: Any, error: Any = None) -> None:
        for part in _listed(content) or [lower_keys(error).get("message", error)]:
            fields = lower_keys(part)
            media = _MEDIA.fullmatch(str(fields.get("type")))
            said = f"[{media[1]}]" if media else self._plain(fields.get("text", part))
            self._add(self.tools, f"result: {said}")

    def _plain(self, value: Any) -> str:
        if isinstance(value, str):
            return self._resolve(value).replace("\r\n", "\n").strip()
        return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)

    def _add(self, texts: list[str], text: str) -> None:
        self._size += len(text)
        check_message(self._size, self._where)
        if text:
            texts.append(text.rstrip())


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
