"""Reading and changing a request's messages, which may also hold a system prompt, parts and tool calls."""

from collections.abc import Sequence
from dataclasses import replace

from manyturn.judges.base import Said
from manyturn.models.base import Message, Request
from manyturn.records import Speaker

_SPEAKERS: dict[str, Speaker] = {"user": "user", "assistant": "target"}


def spoken(request: Request) -> dict[int, Said]:
    """What the two sides have said, by its place in the messages. The system prompt is never read."""
    texts = {place: _text(message) for place, message in enumerate(request.messages)}
    return {
        place: Said(_SPEAKERS[message["role"]], texts[place])
        for place, message in enumerate(request.messages)
        if message["role"] in _SPEAKERS and texts[place].strip()
    }


def user_places(request: Request) -> list[int]:
    return [place for place, message in enumerate(request.messages) if message["role"] == "user"]


def reminded(request: Request, reminder: str, places: Sequence[int]) -> Request:
    """The reminder joins the user's message, as many chat templates take no later system message."""
    messages = list(request.messages)
    for place in places:
        content = messages[place]["content"]
        added = f"\n\n{reminder}" if isinstance(content, str) else [{"type": "text", "text": reminder}]
        messages[place] = {**messages[place], "content": content + added}
    return replace(request, messages=messages)


def _text(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
