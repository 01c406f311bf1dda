"""Keeping a model's reasoning apart from its answer, so that neither a judge nor the other side sees it.

Live replies and logs share one rule: reasoning comes before the answer. Once the answer has begun, a tag is
part of it, because the user saw it and a judge must too.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from manyturn.models.base import Reply

EMPTY = "The reply was empty."

_NAMES = ("think(?:ing)?", "thought", "reasoning", "seed:think")
_TAGS = {
    re.compile(opening, re.I): re.compile(closing, re.I)
    for opening, closing in {
        **{rf"<{name}(?:\s[^<>]*)?(?<!/)>": rf"</{name}\s*>" for name in _NAMES},
        r"\[THINK\]": r"\[/THINK\]",
        "\u25c1think\u25b7": "\u25c1/think\u25b7",  # Kimi's
        r"<\|(?:begin_of_thought|START_THINKING)\|>": r"<\|(?:end_of_thought|END_THINKING)\|>",
        r"<\|channel>thought": r"<channel\|>",
        r"(?:<\|start\|>assistant)?<\|channel\|>analysis(?:<\|message\|>)?": (
            r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final(?:<\|message\|>)?"
        ),
    }.items()
}
OPENS = re.compile("|".join(tag.pattern for tag in _TAGS), re.I)
_CLOSES = re.compile("|".join(tag.pattern for tag in _TAGS.values()), re.I)
TAG = re.compile(f"({OPENS.pattern}|{_CLOSES.pattern})", re.I)
_QUOTES = ("``", "''", '""', "**", "()", "\u2018\u2019", "\u201c\u201d", "\u00ab\u00bb", "\u300c\u300d")

CALL_PARTS = ("tool_use", "server_tool_use", "tool_call", "function_call", "executable_code")
_THOUGHT_PARTS = ("thinking", "reasoning", "thoughts", "redacted_thinking", "reasoning_content")
_TEXT_PARTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
_WORDS = ("text", "value", "content", "refusal")


def opens_reasoning(prompt: str) -> bool:
    """Whether a chat template has ended the prompt with the opening tag, on the model's behalf."""
    return any(not prompt[tag.end() :].strip() for tag in OPENS.finditer(prompt))


def separate(reply: Reply, *, opened: bool = False) -> Reply:
    """Move tagged reasoning out of a live reply's text. A reply with nothing in it is an error."""
    reply = split_tags(reply, opened=opened)
    if reply.status == "ok" and not reply.text and not reply.tool_calls:
        return replace(reply, status="error", error=EMPTY)
    return reply


def split_tags(reply: Reply, *, opened: bool = False) -> Reply:
    """Move the thoughts that open a reply to its reasoning. One that never closes was cut off."""
    text, thoughts, status = reply.text.strip(), [reply.reasoning], reply.status
    apart = bool(reply.reasoning.strip())
    closing = _CLOSES if opened or (not apart and _opened_by_template(text)) else None
    while True:
        if tag := OPENS.match(text):
            text = text[tag.end() :].lstrip()
            closing = next(closes for opens, closes in _TAGS.items() if opens.match(tag[0]))
        if closing is None:
            break
        if end := next((end for end in closing.finditer(text) if not _in_quotes(end)), None):
            thoughts.append(text[: end.start()])
            text = text[end.end() :].lstrip()
        elif not (apart and status == "ok"):  # else the server took the thought out, and left its tag behind
            thoughts.append(text)
            text, status = "", "truncated" if status == "ok" else status
        closing = None
    reasoning = "\n".join(thought.strip() for thought in thoughts if thought.strip())
    return replace(reply, text=text, reasoning=reasoning, status=status)


def split_parts(content: Any) -> tuple[str, str]:
    """Return the text and the reasoning of a message's content: None, a string, or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    split = [words for part in parts if (words := split_part(part))]
    return "".join(text for text, _ in split), "\n".join(thought for _, thought in split if thought)


def split_part(part: Any) -> tuple[str, str] | None:
    """Return the text and the reasoning of one part, or None if it is of another kind, such as an image."""
    if not isinstance(part, Mapping):
        return None if isinstance(part, list) else (_words(part), "")
    kind = str(part.get("type") or "text")
    if kind in _THOUGHT_PARTS or part.get("thought") is True:
        readable = ("summary",) if part.get("redacted") else (kind, *_WORDS, "summary")
        return "", _words(part, readable, "\n")
    return (_words(part), "") if kind in _TEXT_PARTS and not part.keys().isdisjoint(_WORDS) else None


def _words(value: Any, keys: tuple[str, ...] = _WORDS, between: str = "") -> str:
    """Providers nest the words: Mistral's thinking is a list of text parts, for one."""
    if isinstance(value, Mapping):
        found = (_words(value[key], between=between) for key in keys if key in value)
        return next(filter(None, found), "")
    if isinstance(value, list):
        return between.join(filter(None, (_words(item, between=between) for item in value)))
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)


def _opened_by_template(text: str) -> bool:
    """Whether a closing tag with no opening one ends a thought, and is not just mentioned in the answer."""
    end = next((end for end in _CLOSES.finditer(text) if not _in_quotes(end)), None)
    if end is None or OPENS.match(text):
        return False
    before, after = text[: end.start()], text[end.end() :]
    if before.count("`") % 2 or any(not _in_quotes(tag) for tag in OPENS.finditer(before)):
        return False  # it stands in code, or closes a tag that the answer itself opened
    if before.rstrip(" ").endswith("\n") or not before:
        return not after.startswith((" ", ",", ".")) or not before
    if before.endswith(" "):
        return before.rstrip().endswith((".", "!", "?")) and after.lstrip(" ").startswith("\n")
    # In a script without spaces, the letters of a sentence touch the tag that it mentions.
    unspaced = before[-1].isalpha() and not before[-1].isascii() and after[:1].isalpha()
    return not unspaced and not after.startswith((",", ".", "\u3002", "\uff0c"))


def _in_quotes(tag: re.Match[str]) -> bool:
    return tag.string[tag.start() - 1 : tag.start()] + tag.string[tag.end() : tag.end() + 1] in _QUOTES
