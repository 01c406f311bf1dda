"""A chat model behind an OpenAI-compatible server, such as `vllm serve`.

In a conversation with tools, an assistant's message goes back with the fields that its provider gave it:
Gemini's signatures, DeepSeek's reasoning_content, OpenRouter's reasoning_details. A reply that was stored
without them is sent without them; a new `revision` asks for it again.
"""

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from manyturn.models.base import Model, Reply, Request, Status, token_counts
from manyturn.models.endpoint import Endpoint
from manyturn.models.failures import CallFailed, finish_status
from manyturn.models.history_loss import PromptLengths, warn_of_ollama
from manyturn.models.presets import preset_for
from manyturn.models.reasoning import CALL_PARTS, EMPTY, separate, split_part, split_parts
from manyturn.models.reported import note_reported
from manyturn.models.settings import Settings
from manyturn.records import REPORTED_COLUMNS

# Fields that a reply can do without, and the words by which a server's complaint names them.
_OPTIONAL = {
    ("response_format",): "response format|json schema",
    ("logprobs", "top_logprobs"): "logprobs",
    ("seed",): "seed",
}

# Gemini's signatures, DeepSeek's reasoning, and the forms in which OpenRouter and LiteLLM pass them on.
_WANTED_BACK = (
    *("extra_content", "thought_signature", "reasoning_content"),
    *("reasoning_details", "thinking_blocks"),
)

# The smallest call that any chat model takes. Reasoning models refuse a limit of a token or two.
TRIAL = Request([{"role": "user", "content": "Hello."}], max_tokens=16)


class HttpModel:
    def __init__(self, settings: Settings, *, key: str = "") -> None:
        assert settings.base_url
        self.name, self.concurrency = settings.name, settings.concurrency
        self._settings = settings
        self._preset = preset_for(settings.preset, settings.base_url)
        self._decoding = settings.decoding()
        self._endpoint = Endpoint(
            settings.base_url,
            api_key_env=settings.key_variable,
            trial=("/chat/completions", self._body(TRIAL)),
            key=key,
            azure=settings.preset == "azure",
            **settings.model_dump(include={"concurrency", "timeout", "retries", "patience"}),
        )
        self._lengths, self._called = PromptLengths(self.name), False
        self._refused: set[str] = set()
        self._reported: dict[str, set[str]] = {column: set() for column in REPORTED_COLUMNS}
        # Two servers may give one name to different weights, so the address counts, unless a revision
        # says which weights these are.
        source = {"revision": settings.revision} if settings.revision else {"base_url": settings.base_url}
        self.identity = {"name": self.name, **source, **self._decoding, "extra_body": settings.extra_body}
        if settings.preset:
            self.identity["preset"] = settings.preset

    async def complete(self, request: Request) -> Reply:
        if not self._called:
            self._called = True
            warn_of_ollama(self._settings)
        body = self._body(request)
        dropped = set(self._refused)
        while True:
            sent = {key: value for key, value in body.items() if key not in dropped}
            try:
                reply = await self._endpoint.call("/chat/completions", sent, partial(_parse, sent))
            except CallFailed as failure:
                if refused := _refused_fields(failure, sent):
                    dropped |= refused
                    continue
                return Reply(status=failure.status, error=str(failure), transient=failure.status == "error")
            self._refused |= dropped  # only now is it clear that they were the cause
            self._lengths.note(request.messages, reply.prompt_tokens)
            for column, seen in self._reported.items():
                note_reported(self.name, column, getattr(reply, column), seen)
            return reply

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def _body(self, request: Request) -> dict[str, Any]:
        body = {
            "model": self.name,
            "messages": list(request.messages),
            "seed": request.seed,
            **self._decoding,
        }
        if request.max_tokens is not None:
            body["max_tokens"] = request.max_tokens
        # A temperature of None marks a model that refuses the field.
        if request.temperature is not None and "temperature" in body:
            body["temperature"] = request.temperature
        if request.schema is not None:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            body["tools"] = list(request.tools)
        if request.top_logprobs:
            body |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        return self._preset.adapt(body) | self._settings.extra_body


async def one_call(model: Model, request: Request = TRIAL) -> Reply:
    """A reply that no store gives or keeps."""
    try:
        return await model.complete(request)
    finally:
        await model.aclose()


def _refused_fields(failure: CallFailed, sent: Mapping[str, Any]) -> set[str]:
    if failure.kind != "refused":
        return set()
    named = [fields for fields, words in _OPTIONAL.items() if re.search(rf"\b({words})\b", failure.words)]
    return {field for fields in named for field in fields if field in sent}


def _parse(sent: Mapping[str, Any], answer: Any) -> Reply:
    choice = answer["choices"][0]
    status = _status(choice)
    # Gemini leaves the message out of an answer that is blocked, or that spent its tokens on thought.
    message = choice["message"] if status == "ok" else choice.get("message") or {}
    _check_content(content := message.get("content"))
    text, thought = split_parts(content)
    thoughts = _text(message.get("reasoning") or message.get("reasoning_content")), _text(thought)
    read, written = token_counts(answer)
    reply = Reply(
        text="\n".join(dict.fromkeys(filter(None, [_text(text), _text(message.get("refusal"))]))),
        reasoning="\n".join(dict.fromkeys(filter(None, thoughts))),
        status=status,
        prompt_tokens=read,
        completion_tokens=written,
        logprobs=[_position(entry) for entry in (choice.get("logprobs") or {}).get("content") or ()] or None,
        tool_calls=[tool_call(call) for call in _calls_in(message)] or None,
        reported_model=_name(answer.get("model")),
        reported_fingerprint=_name(answer.get("system_fingerprint")),
        provider_fields=_provider_fields(message) if sent.get("tools") else None,
    )
    reason = choice.get("finish_reason")
    if (reply := separate(reply)).error == EMPTY and (not reason or re.search("tool|call", reason, re.I)):
        raise CallFailed("passing", f"The answer held no reply or call, and its finish reason is {reason!r}.")
    return reply


def _status(choice: Mapping[str, Any]) -> Status:
    """A gateway may give a plain reason, and keep its provider's more telling one beside it."""
    reason = choice.get("finish_reason") or "stop"
    own, native = finish_status(reason), finish_status(choice.get("native_finish_reason") or "")
    for status in ("blocked", "truncated"):
        if status in (own, native):
            return status
    if "error" in (own, native):
        raise CallFailed("passing", f"The server gave up on this reply: {reason!r:.80}")
    if own is None:
        raise CallFailed("refused", f"The reply may not be whole, as its finish reason is {reason!r:.80}.")
    return own


def _calls_in(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Gateways that pass Anthropic's answer on leave its calls among the parts."""
    older, content = message.get("function_call"), message.get("content")
    parts = [part for part in content if _kind(part) in CALL_PARTS] if isinstance(content, list) else []
    return message.get("tool_calls") or ([older] if older else parts)


def _kind(part: Any) -> str:
    return str(part.get("type")) if isinstance(part, Mapping) else ""


def _check_content(content: Any) -> None:
    """Words that were passed over could hold the very thing that a judge looks for."""
    if not isinstance(content, str | list | None):
        raise TypeError("the content is no text")
    for part in content if isinstance(content, list) else ():
        if split_part(part) is None and _kind(part) not in CALL_PARTS and part.get("text"):
            raise CallFailed("refused", f"The reply has text in a part of unknown type, {_kind(part)!r:.80}.")


def _provider_fields(message: Mapping[str, Any]) -> dict[str, Any] | None:
    own, *calls = (
        {name: part[name] for name in _WANTED_BACK if part.get(name) is not None}
        for part in (message, *_calls_in(message))
    )
    return own | ({"tool_calls": calls} if any(calls) else {}) or None


def tool_call(call: Mapping[str, Any]) -> dict[str, str]:
    """A call's id, name and arguments, from any of the forms in which it is written."""
    function = call.get("function") or call.get("custom") or call
    arguments = function.get("arguments", function.get("input"))
    parts = {"id": call.get("id"), "name": function.get("name"), "arguments": arguments}
    # Some servers send the arguments as an object.
    return {key: _text(json.dumps(part) if isinstance(part, dict) else part) for key, part in parts.items()}


def _text(content: Any) -> str:
    # JSON can carry half of a surrogate pair, which no file can.
    return "".join(split_parts(content)).encode(errors="replace").decode()


def _name(value: Any) -> str:
    return _text(value)[:200] if isinstance(value, str) else ""


def _position(entry: Mapping[str, Any]) -> dict[str, Any]:
    # Different tokens can decode alike. Sorted so, the likeliest of them is the one that stays.
    likely = sorted([entry, *(entry.get("top_logprobs") or ())], key=lambda token: token["logprob"])
    return {"token": entry["token"], "top": {token["token"]: float(token["logprob"]) for token in likely}}
