"""Keeping a model's reasoning apart from its answer, so that neither a judge nor the other side sees it."""

import re
from dataclasses import replace

from manyturn.models.base import Reply

EMPTY = "The reply was empty."

_OPENS = re.compile(r"<(?:think|thinking|reasoning)>|\[THINK\]|<\|channel\|?>(?:analysis|thought)", re.I)
_CLOSES = re.compile(
    r"</(?:think|thinking|reasoning)>|\[/THINK\]|<channel\|>|(?:<\|start\|>assistant)?<\|channel\|>final",
    re.I,
)


def opens_reasoning(prompt: str) -> bool:
    """Whether a chat template has ended the prompt with the opening tag, on the model's behalf."""
    return any(not prompt[tag.end() :].strip() for tag in _OPENS.finditer(prompt))


def separate(reply: Reply, *, opened: bool = False) -> Reply:
    """Move tagged reasoning out of the text. A tag that never closes means that the reply was cut off."""
    *closed, last = _CLOSES.split(("<think>" if opened else "") + reply.text)
    answer, thoughts = [], [reply.reasoning]
    for part in closed:
        # With no opening tag, the template supplied it: all that came before is reasoning.
        *before, thought = _OPENS.split(part, maxsplit=1)
        answer += before
        thoughts.append(thought)
    after, *unclosed = _OPENS.split(last, maxsplit=1)
    text = "".join([*answer, after]).strip()
    reasoning = "\n".join(thought.strip() for thought in (*thoughts, *unclosed) if thought.strip())
    status = "truncated" if unclosed and reply.status == "ok" else reply.status
    if status == "ok" and not text and not reply.tool_calls:
        return replace(reply, text="", reasoning=reasoning, status="error", error=EMPTY)
    return replace(reply, text=text, reasoning=reasoning, status=status)
