"""Applying a model's chat template, and making sure that it has kept the system prompt."""

from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from manyturn.errors import InputError
from manyturn.models.base import Message
from manyturn.models.settings import Settings


def render(
    tokenizer: Any, messages: Sequence[Message], settings: Settings, *, add_generation_prompt: bool
) -> str:
    try:
        text: str = tokenizer.apply_chat_template(
            [as_text(tokenizer, message) for message in messages],
            tokenize=False,
            add_generation_prompt=add_generation_prompt,
            **settings.chat_template_kwargs,
        )
    except (TemplateError, TypeError) as error:
        raise InputError(
            f"The chat template of {settings.name} refuses this conversation: {error}. "
            "If it takes no system message, move the system prompt into the opening. If it takes only "
            "plain strings, give a guard content: text."
        ) from None
    first = as_text(tokenizer, messages[0])
    if first["role"] == "system" and first["content"].strip() not in text:
        raise InputError(
            f"The chat template of {settings.name} drops the system prompt, so the model would never see it. "
            "Move the system prompt into the opening, or use a copy of the model with another template."
        )
    return text


def tokenize(tokenizer: Any, text: str) -> list[int]:
    return tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]


def as_text(tokenizer: Any, message: Message) -> Message:
    """Break up any special token in a message, which could otherwise end it and speak for the other side."""
    content = message["content"]
    if isinstance(content, str) and ("<" in content or "[" in content):
        for token in tokenizer.added_tokens_decoder.values():
            if token.special:
                content = content.replace(token.content, f"{token.content[0]} {token.content[1:]}")
    return {**message, "content": content}
