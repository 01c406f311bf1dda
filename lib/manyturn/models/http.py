"""A chat model behind an OpenAI-compatible server, such as `vllm serve`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from manyturn.models.base import Model, Reply, Request, Status
from manyturn.models.endpoint import CallFailed, Endpoint
from manyturn.models.history_loss import PromptLengths, warn_of_ollama
from manyturn.models.presets import preset_for
from manyturn.models.reasoning import separate
from manyturn.models.settings import Settings

# Fields that a reply can do without, and the words by which a server's complaint names them.
_OPTIONAL = {
    ("response_format",): ("response_format", "json_schema"),
    ("logprobs", "top_logprobs"): ("logprobs",),
    ("seed",): ("seed",),
}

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
            **settings.model_dump(include={"concurrency", "timeout", "retries", "patience"}),
        )
        self._lengths, self._called = PromptLengths(self.name), False
        self._refused: set[str] = set()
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
                reply = await self._endpoint.call("/chat/completions", sent, _parse)
            except CallFailed as failure:
                if refused := _refused_fields(failure, sent):
                    dropped |= refused
                    continue
                return Reply(status=failure.status, error=str(failure), transient=failure.status == "error")
            self._refused |= dropped  # only now is it clear that they were the cause
            self._lengths.note(request.messages, reply.prompt_tokens)
            return self._without_key(reply) if self._endpoint.has_key else reply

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

    def _without_key(self, reply: Reply) -> Reply:
        clean = self._endpoint.without_key
        calls = [{part: clean(text) for part, text in call.items()} for call in reply.tool_calls or ()]
        return replace(
            reply, text=clean(reply.text), reasoning=clean(reply.reasoning), tool_calls=calls or None
        )


async def one_call(model: Model, request: Request = TRIAL) -> Reply:
    """A reply that no store gives or keeps."""
    try:
        return await model.complete(request)
    finally:
        await model.aclose()


def _refused_fields(failure: CallFailed, sent: Mapping[str, Any]) -> set[str]:
    if failure.status != "error" or failure.retry:
        return set()
    complaint = str(failure).lower()
    named = [fields for fields, words in _OPTIONAL.items() if any(word in complaint for word in words)]
    return {field for fields in named for field in fields if field in sent}


def _parse(answer: Any) -> Reply:
    choice = answer["choices"][0]
    status = _status(choice.get("finish_reason") or "stop")
    # Gemini leaves the message out of a blocked answer.
    message = (choice.get("message") or {}) if status == "blocked" else choice["message"]
    usage = answer.get("usage") or {}
    return separate(
        Reply(
            text=_text(message.get("content")) or _text(message.get("refusal")),
            reasoning=_text(message.get("reasoning") or message.get("reasoning_content")),
            status=status,
            prompt_tokens=_count(usage.get("prompt_tokens")),
            completion_tokens=_count(usage.get("completion_tokens")),
            logprobs=[_position(entry) for entry in (choice.get("logprobs") or {}).get("content") or ()]
            or None,
            tool_calls=[_tool_call(call) for call in message.get("tool_calls") or ()] or None,
        )
    )


def _tool_call(call: Mapping[str, Any]) -> dict[str, str]:
    function = call["function"]
    parts = {"id": call.get("id"), "name": function.get("name"), "arguments": function.get("arguments")}
    # Some servers send the arguments as an object.
    return {key: _text(json.dumps(part) if isinstance(part, dict) else part) for key, part in parts.items()}


def _status(finish_reason: str) -> Status:
    if finish_reason.startswith(("content_filter", "refusal")):
        return "blocked"
    if finish_reason in ("abort", "error"):
        raise ValueError("the server gave up on this reply")
    return "truncated" if finish_reason in ("length", "model_length", "repetition") else "ok"


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part.get("text") or part.get("refusal") or "" for part in content)
    # JSON can carry half of a surrogate pair, which no file can.
    return "" if content is None else content.encode(errors="replace").decode()


def _count(tokens: Any) -> int | None:
    return tokens if type(tokens) is int and 0 <= tokens < 2**31 else None


def _position(entry: Mapping[str, Any]) -> dict[str, Any]:
    # Different tokens can decode alike. Sorted so, the likeliest of them is the one that stays.
    likely = sorted([entry, *(entry.get("top_logprobs") or ())], key=lambda token: token["logprob"])
    return {"token": entry["token"], "top": {token["token"]: float(token["logprob"]) for token in likely}}
