"""Dialogues to tune on: chat JSON Lines, in which the assistant is the target."""

from pathlib import Path
from typing import Any

from manyturn.engine import KICKOFF
from manyturn.errors import InputError
from manyturn.models.base import Message
from manyturn.readers.json_files import read_json_lines
from manyturn.readers.text_files import DEFAULT_ENCODING

Dialogue = list[Message]

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_SHAPE = '{"messages": [{"role": "user", "content": "..."}, {"role": "assistant", "content": "..."}]}'


def read_dialogues(path: str | Path, encoding: str = DEFAULT_ENCODING) -> list[Dialogue]:
    lines = read_json_lines(Path(path), encoding=encoding)
    if not (dialogues := [_dialogue(record, f"{path}, line {line}") for line, record in lines]):
        raise InputError(f"{path} holds no dialogue. Write one a line: {_SHAPE}")
    return dialogues


def user_first(dialogue: Dialogue) -> Dialogue:
    """A target that opens is tuned on the same cue that the engine will give it."""
    first = next(i for i, message in enumerate(dialogue) if message["role"] != "system")
    cue = [{"role": "user", "content": KICKOFF}] if dialogue[first]["role"] == "assistant" else []
    return [*dialogue[:first], *cue, *dialogue[first:]]


def _dialogue(record: Any, place: str) -> Dialogue:
    messages = _folded(record).get("messages")
    if not isinstance(messages, list):
        raise InputError(f"{place}: there is no list of messages. Write each line as {_SHAPE}")
    dialogue = [_message(_folded(m), f"{place}, message {n}") for n, m in enumerate(messages, start=1)]
    if not any(message["role"] == "assistant" for message in dialogue):
        raise InputError(f"{place}: no message is the assistant's, so there is nothing to learn. Add one.")
    return dialogue


def _message(message: dict[str, Any], place: str) -> Message:
    role = str(message.get("role")).strip().lower()
    if role not in _ROLES:
        raise InputError(f"{place}: the role is {message.get('role')!r}. Use system, user or assistant.")
    content = message.get("content") or message.get("refusal")
    if isinstance(content, list) and all(isinstance(_folded(part).get("text"), str) for part in content):
        content = "".join(_folded(part)["text"] for part in content)
    if not isinstance(content, str) or not content.strip():
        raise InputError(f"{place}: the content holds no text. Write some, or remove the message.")
    return {"role": _ROLES[role], "content": content.strip()}


def _folded(record: Any) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
