"""Dialogues to tune on: chat JSON Lines, in which the assistant is the target.

`"weight": 0`, `"train": false` or `"loss": false` makes a reply context only, which tuning on Vertex AI
refuses. Thinking is read from tags that open a reply, a part, or a field `reasoning_content`, `reasoning`
or `thinking`. A `tool` message is refused.
"""

import warnings
from pathlib import Path
from typing import Any

from manyturn.engine import KICKOFF
from manyturn.errors import InputError
from manyturn.models.base import Message
from manyturn.models.reasoning import split_part, split_parts
from manyturn.readers.json_files import read_json_lines
from manyturn.readers.text_files import DEFAULT_ENCODING

Dialogue = list[Message]

REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")  # each chat template reads its own

_WEIGHT_KEYS = ("weight", "train", "loss")  # OpenAI's, axolotl's and ms-swift's
_WEIGHTS = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_SHAPE = '{"messages": [{"role": "user", "content": "..."}, {"role": "assistant", "content": "..."}]}'


def read_dialogues(path: str | Path, encoding: str = DEFAULT_ENCODING) -> list[Dialogue]:
    lines = read_json_lines(Path(path), encoding=encoding)
    if not (dialogues := [_dialogue(record, f"{path}, line {line}") for line, record in lines]):
        raise InputError(f"{path} holds no dialogue. Write one a line: {_SHAPE}")
    return dialogues


def is_taught(message: Message) -> bool:
    """Whether the loss counts the message. A reply with weight 0 is only context."""
    return message["role"] == "assistant" and message.get("weight") != 0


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
    if not any(map(is_taught, dialogue)):
        raise InputError(f"{place}: every reply has weight 0, so there is nothing to learn. Remove the line.")
    return dialogue


def _message(message: dict[str, Any], place: str) -> Message:
    role = str(message.get("role")).strip().lower()
    if role not in _ROLES:
        raise InputError(f"{place}: the role is {message.get('role')!r}. Use system, user or assistant.")
    content, thought = _content(message.get("content") or message.get("refusal"))
    if not content.strip():
        raise InputError(f"{place}: the content holds no text. Write some, or remove the message.")
    extras = (
        _reply_fields({"reasoning_content": thought or None} | message, place) if role == "assistant" else {}
    )
    return {"role": _ROLES[role], "content": content.strip(), **extras}


def _content(content: Any) -> tuple[str, str]:
    """The text and the reasoning. Both are empty if there is anything else, such as a picture."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else "", ""
    parts = [part if isinstance(part, str) else _folded(part) for part in content]
    parts = [part if split_part(part) else _folded(part).get("text", {}) for part in parts]
    return split_parts(parts) if all(map(split_part, parts)) else ("", "")


def _reply_fields(message: dict[str, Any], place: str) -> dict[str, Any]:
    """Only those that change what is learned, as an adapter is named by its dialogues."""
    fields = {
        key: message[key]
        for key in REASONING_KEYS
        if isinstance(message.get(key), str) and message[key].strip()
    }
    for key in (key for key in _WEIGHT_KEYS if str(message.get(key)) not in ("None", "nan", "")):
        if (weight := _WEIGHTS.get(str(message[key]).strip().lower())) is None:
            raise InputError(
                f"{place}: {key!r} is {message[key]!r:.40}. Write 1 to learn the reply, or 0 not to."
            )
        fields |= {} if weight else {"weight": 0}
    if message.get("tool_calls"):
        warnings.warn(f"{place}: tool calls are not tuned on, only the words beside them.", stacklevel=2)
    return fields


def _folded(record: Any) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
