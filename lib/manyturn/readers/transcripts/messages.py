"""One message of a log, in any of the spellings that chat formats have for it."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from manyturn.errors import InputError
from manyturn.models.base import Reply, unescaped
from manyturn.models.failures import finish_status
from manyturn.models.reasoning import CALL_PARTS, split_part, split_tags
from manyturn.readers.tables import fold
from manyturn.readers.transcripts import formats, limits
from manyturn.readers.transcripts.formats import as_name, first, heads, lower_keys, spelled

Role = Literal["target", "user", "system", "tool", "call"]

_NAMES: dict[Role, str] = {
    "target": "target assistant gpt chatgpt bing bard bot chatbot model ai",
    "user": "user human prompter customer",
    "system": "system developer",
    "tool": "tool function observation ipython functionresponse toolresult",
    "call": "functioncall toolcall",
}
ROLES: dict[str, Role] = {name: role for role, names in _NAMES.items() for name in names.split()}

_SAID = heads(f"{spelled('content')} {spelled('calls')} refusal") - {"additional_kwargs"}
_MEDIA = re.compile(
    r"(?:input_|output_|inline_|real_time_user_audio_)?(image|audio|video|file|document|data)"
    r"(?:_url|_data|_asset_pointer)?"
)
_KEYED = {key: kind for kind in (*formats.KEYED.split(), "thought_signature") for key in (kind, fold(kind))}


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


def unwrapped(values: Any) -> dict[str, Any]:
    """A message's fields, with those that its format keeps one level down."""
    fields = lower_keys(values)
    return lower_keys(first(fields, spelled("wrapper"))) | fields if _SAID.isdisjoint(fields) else fields


def is_message(values: Any) -> bool:
    fields = unwrapped(values)
    return not _SAID.isdisjoint(fields) and first(fields, spelled("role")) is not None


def parse_message(
    fields: Mapping[str, Any], where: str, roles: Mapping[str, Role], resolve: Callable[[str], str] = str
) -> Message:
    """`resolve` gives the text that a string stands for, in a log that stores long ones apart."""
    role = _role(fields, where, roles)
    if _SAID.isdisjoint(fields):
        raise InputError(f"{where} has no 'content'. Rename the one of {list(fields)!r:.200} that holds it.")
    parts = _Parts(role, where, resolve)
    parts.add_message(fields)
    text, reasoning, tools = ("\n".join(texts) for texts in (parts.text, parts.reasoning, parts.tools))
    if role == "user" and tools and not text:  # some providers hand results back in the user's name
        role = "tool"
    if role not in ("target", "call"):
        return Message(role, text, reasoning, tools)
    if fields.get("channel") == "analysis":  # gpt-oss thinks in a message of its own
        text, reasoning = "", f"{reasoning}\n{text}"
    reply = split_tags(Reply(text, reasoning))
    if first(fields, "metadata.prefill") is True and fields.get("source") != "generate":
        return Message("system", f"The next reply was begun for the assistant, with: {text}")
    status = _ending(first(fields, spelled("finish"))) or reply.status
    model, calls = (
        as_name(first(fields, spelled("model"))),
        (use for use in parts.tools if use.startswith("call:")),
    )
    return Message("target", reply.text, reply.reasoning, tools, status=status, model=model, calls=(*calls,))


def _ending(reason: Any) -> str | None:
    """As for a live reply, but an unknown reason changes nothing: nobody could ask again."""
    status = reason and (formats.STATUSES.get(str(reason).lower()) or finish_status(str(reason)))
    return None if status == "ok" else status


def _role(fields: Mapping[str, Any], where: str, roles: Mapping[str, Role]) -> Role:
    # Gemini takes a content with no role for the user's.
    if (name := "user" if fields.keys() == {"parts"} else first(fields, spelled("role"))) is None:
        raise InputError(f"{where} names no speaker. Write it as an object with 'role' and 'content'.")
    folded = fold(str(name))  # LangChain also names a speaker by a class, such as AIMessageChunk
    if (role := roles.get(folded) or roles.get(folded.removesuffix("chunk").removesuffix("message"))) is None:
        raise InputError(
            f"{where}: the speaker {name!r:.60} is unknown. Say who it is, as in "
            f"roles={{{name!r:.60}: 'target'}}, with 'target', 'user', 'system' or 'tool'."
        )
    # ChatGPT files the user's standing instructions as a message of theirs.
    return "system" if first(fields, "content.content_type") == "user_editable_context" else role


def check_message(characters: int, where: str) -> None:
    if characters > limits.MAX_MESSAGE:
        raise InputError(f"{where} is over {limits.MAX_MESSAGE:,} characters long. Shorten it.")


class _Parts:
    """Sorts a message's content into what was said, what was thought, and tool use."""

    def __init__(self, role: Role, where: str, resolve: Callable[[str], str]) -> None:
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.tools: list[str] = []
        self._role, self._where, self._resolve = role, where, resolve
        self._size = 0

    def add_message(self, fields: Mapping[str, Any]) -> None:
        content = first(fields, spelled("content"))
        content = content["parts"] if isinstance(content, dict) and "parts" in content else content
        if self._role == "tool":
            self._add_result(content, fields.get("error"))
        elif self._role == "call":
            self._add(self.tools, f"call: {unescaped(self._plain(content))}")
        elif self._role == "target" and "author" in fields and fields.get("recipient") not in (None, "all"):
            said = "".join(self._plain(lower_keys(part).get("text", part)) for part in _listed(content))
            self._add_call({"name": fields["recipient"], "input": said})  # ChatGPT addresses it to the tool
        else:
            for part in [*_listed(first(fields, spelled("attached"))), *_listed(content)]:
                self._add_part(part)
        if isinstance(refusal := fields.get("refusal"), str):
            self._add(self.text, self._plain(refusal))
        if not isinstance(thought := first(fields, spelled("reasoning")), bool):
            self._add(self.reasoning, self._plain(thought))
        among_parts = len(self.tools)
        for call in (
            call for key in ("calls", "broken_calls") for call in _listed(first(fields, spelled(key)))
        ):
            self._add_call(call)
        if self.tools[:among_parts] == self.tools[among_parts:]:  # LangChain writes Claude's calls twice
            del self.tools[among_parts:]

    def _add_part(self, part: Any) -> None:
        if not isinstance(part, dict | list):
            return self._add(self.text, self._plain(part))
        fields = lower_keys(part)
        key = next((key for key in _KEYED if fields.get(key) is not None), "")
        kind = str(first(fields, "type content_type") or _KEYED.get(key, "text"))
        if words := split_part(fields | {"type": "text" if kind in formats.SPOKEN else kind}):
            self._add(self.text, self._plain(words[0]))
            self._add(self.reasoning, self._plain(words[1]))
        elif kind in CALL_PARTS:
            self._add_call(fields.get(key) or first(fields, "value") or fields)
            if fields.get("result"):
                self._add_result(fields["result"])
        elif kind.endswith(formats.RESULTS):
            self._add_result(fields.get(key) or fields.get("content"))
        elif kind == "user_editable_context":
            for name in ("user_profile", "user_instructions"):
                self._add(self.text, self._plain(fields.get(name)))
        elif media := _MEDIA.fullmatch(kind):
            # A reply that is only a picture must stay empty, or a judge would pass it unseen.
            self._add(self.text, "" if self._role == "target" else f"[{media[1]}]")
        elif kind not in formats.WORDLESS:
            raise InputError(
                f"{self._where}: a part of its content, of type {kind!r:.40}, holds no text that can be "
                'found. Remove it, or write it as {"type": "text", "text": "..."}.'
            )

    def _add_call(self, call: Any) -> None:
        fields = lower_keys(call)
        fields |= lower_keys(fields.get("function"))
        name, arguments = first(fields, "name function"), first(fields, "arguments input args")
        said = f"{self._plain(name)}({self._plain(arguments)})" if name else self._plain(call)
        self._add(self.tools, f"call: {unescaped(said)}")

    def _add_result(self, content: Any, error: Any = None) -> None:
        for part in _listed(content) or [lower_keys(error).get("message", error)]:
            fields = lower_keys(part)
            media = _MEDIA.fullmatch(str(first(fields, "type content_type")))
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
