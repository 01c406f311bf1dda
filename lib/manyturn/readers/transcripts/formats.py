"""Where each format of log keeps things, as paths with dots. Of several, the first that is filled counts."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple


class Format(NamedTuple):
    # In a record. These count only if the record has the format's `messages`, or all of its `branches`.
    messages: str = ""
    branches: str = ""  # rival replies, or whole rival conversations
    id: str = ""
    system: str = ""
    join: bool = False  # whether it writes one reply as several messages
    # In a message. These count in any record, as programs put one format's messages in another's list.
    wrapper: str = ""
    role: str = ""
    content: str = ""
    attached: str = ""
    reasoning: str = ""
    calls: str = ""
    broken_calls: str = ""  # that the program could not parse, and keeps apart
    model: str = ""
    finish: str = ""
    node: str = ""
    parent: str = ""
    replies: str = ""  # the messages that are nested in it, or their ids
    conversation: str = ""


FORMATS = {
    "OpenAI chat and ShareGPT": Format(
        messages="messages conversations conversation",
        role="role from speaker",
        content="content value text",
        reasoning="reasoning reasoning_content thinking",
        calls="tool_calls function_call",
        model="model",
        finish="finish_reason stop_reason done_reason",
    ),
    "tau-bench": Format(messages="traj"),
    "Gemini": Format(messages="contents", system="systeminstruction system_instruction", content="parts"),
    "Claude's export": Format(
        messages="chat_messages",
        id="uuid",
        role="sender",
        attached="attachments.extracted_content",
        node="uuid",
        parent="parent_message_uuid parent_uuid",
    ),
    "ChatGPT's export": Format(
        messages="mapping",
        join=True,
        wrapper="message",
        role="author.role author",
        model="metadata.model_slug",
        finish="metadata.finish_details.type",
        parent="parent",
    ),
    "LangChain": Format(
        wrapper="data kwargs",
        role="id.-1 type",
        reasoning="additional_kwargs.reasoning_content",
        calls="additional_kwargs.tool_calls additional_kwargs.function_call",
        broken_calls="invalid_tool_calls",
        model="response_metadata.model_name",
        finish="response_metadata.finish_reason response_metadata.stop_reason response_metadata.done_reason",
    ),
    "Preference pairs": Format(branches="chosen rejected"),
    "OpenAI's preference pairs": Format(branches="preferred_output non_preferred_output"),
    "Chatbot Arena": Format(branches="conversation_a conversation_b"),
    "OpenAssistant, and other trees": Format(
        messages="prompt",
        id="message_tree_id",
        node="message_id id _id turn_id node_id msg_id",
        parent="parent_id parent_message_id reply_to reply_to_id in_reply_to in_reply_to_id",
        replies="replies children children_ids",
        conversation="conversation_id message_tree_id",
    ),
}
ID = "conversation_id id custom_id"  # of a record in any format
PROMPT = "prompt question input.messages"  # what branches answer, in a record with no messages
# These may hold bare texts of messages.
REPLY_KEYS = {"chosen", "rejected", "rejected_response", "response", "responses", "completion", "history"}
REPLY_KEYS |= {"output", "reply"}
# Any other key of this kind names a message's parent, if its values are the messages' ids.
PARENT_KEY = re.compile(r"parent|prev|(in_?)?(repl(y|ies|ied)|respon(se|ds))_?to")

# The type of a part of a message's content. models/reasoning.py knows those of text, reasoning and calls.
RESULTS = ("tool_result", "function_response", "code_execution_result", "execution_output", "system_error")
SPOKEN = {"code", "audio_transcription", "voice_note"}
WORDLESS = {"reference", "token_budget", "reasoning_recap", "model_editable_context", "thought_signature"}
WORDLESS |= {"flag", "step-start"}
# Gemini's parts have no type: each is named by the key that it fills.
KEYED = "function_call function_response executable_code code_execution_result inline_data file_data text"

STATUSES = {
    **dict.fromkeys(["max_tokens", "length", "interrupted"], "truncated"),
    **{"model_length": "overflow", "content_filter": "blocked"},
}


@cache
def spelled(name: str) -> str:
    """Every format's paths for one thing in a message, and the same in camelCase, once lowered."""
    paths = [path for each in FORMATS.values() for path in getattr(each, name).split()]
    return " ".join(dict.fromkeys([*paths, *(path.replace("_", "") for path in paths)]))


@cache
def heads(paths: str) -> frozenset[str]:
    return frozenset(head for head, _ in _split(paths))


@cache
def _split(paths: str) -> list[tuple[str, list[str]]]:
    return [(path.split(".")[0], path.split(".")[1:]) for path in paths.split()]


def first(fields: Mapping[str, Any], paths: str) -> Any:
    """The first of the paths' values that is there. pandas writes one that is not as NaN."""
    if heads(paths).isdisjoint(fields):
        return None
    for head, steps in _split(paths):
        if (value := fields.get(head)) is None:
            continue
        for step in steps:
            value = _step(value, step)
        if value not in (None, "", []) and not (isinstance(value, float) and math.isnan(value)):
            return value
    return None


def _step(value: Any, key: str) -> Any:
    if isinstance(value, list) and value:
        return value[-1] if key == "-1" else [found for each in value if (found := _step(each, key))]
    return lower_keys(value).get(key)


def lower_keys(values: Any) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in values.items()} if isinstance(values, dict) else {}


def as_name(value: Any) -> str | None:
    """An id or a model's name as text, or None if the value cannot be one."""
    if isinstance(value, float):
        return None if math.isnan(value) else str(value).removesuffix(".0")
    return str(value).strip() or None if isinstance(value, str | int) else None
