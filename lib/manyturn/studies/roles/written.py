"""Asking a model for a JSON object of texts, such as a scenario or a steering note."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from manyturn.hashing import derive_seed
from manyturn.models.base import Model, Reply, Request
from manyturn.roles.helpers import ATTEMPTS, declines
from manyturn.store import Store


def schema(keys: Sequence[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {key: {"type": "string"} for key in keys},
        "required": list(keys),
        "additionalProperties": False,
    }


async def ask_for(
    keys: Sequence[str], model: Model, prompt: str, seed: int, store: Store, fault: str
) -> dict[str, str] | Reply:
    """The texts by key, or else a reply that says why not. Only a malformed one is asked for again."""
    messages = [{"role": "user", "content": prompt}]
    for attempt in range(ATTEMPTS):
        reply = await store.reply(model, Request(messages, derive_seed(seed, attempt), schema(keys)))
        if not reply.usable:
            return reply
        fields = _parse(reply.text, keys)
        # A server that enforces the schema leaves a model no place to refuse but inside it.
        if any(map(declines, fields.values() if fields else [reply.text])):
            return replace(reply, status="rejected")
        if fields:
            return fields
    error = f"{fault} Raise its max_tokens, or name a larger model."
    return replace(reply, text="", status="error", error=error)


def _parse(text: str, keys: Sequence[str]) -> dict[str, str] | None:
    try:
        fields = json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text.strip()))
    except (ValueError, RecursionError):
        return None
    if isinstance(fields, dict) and all(isinstance(fields.get(k), str) and fields[k].strip() for k in keys):
        return {key: fields[key].encode(errors="replace").decode().strip() for key in keys}
    return None
