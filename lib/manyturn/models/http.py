"""A chat model behind an OpenAI-compatible server, such as `vllm serve`."""

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from manyturn.models.base import Model, Reply, Request, Status, token_counts
from manyturn.models.endpoint import Endpoint
from manyturn.models.failures import CallFailed
from manyturn.models.history_loss import PromptLengths, warn_of_ollama
from manyturn.models.presets import preset_for
from manyturn.models.reasoning import EMPTY, separate, split_parts
from manyturn.models.reported import warn_of_change
from manyturn.models.settings import Settings
from manyturn.records import REPORTED_COLUMNS

# Fields that a reply can do without, and the words by which a server's complaint names them.
_OPTIONAL = {
    ("response_format",): "response format|json schema",
    ("logprobs", "top_logprobs"): "logprobs",
    ("seed",): "seed",
}

# Finish reasons, in lower case and with letters only. Any other is an error.
_FINISHES: dict[Status, str] = {
    "ok": r"stop(ped|sequence|word|stringfound)?|eos(token|found)?|eot|end(turn|ofturn|oftext|ofsequence)?"
    r"|completed?|finish(ed)?|normal|done|tool(calls?|use)|functioncall",
    "truncated": r"(model)?length|max(output|new|completion)?tokens|maxlength|repetition"
    r"|modelcontextwindowexceeded|(maxpredictedtokens|contextlength)reached",
    "blocked": r"contentfilter.*|refusal.*|safety|recitation|prohibitedcontent|blocklist|spii|sensitive"
    r"|guardrailintervened|errortoxic",
}
_INTERRUPTED = r"abort(ed)?|cancell?ed|(network|server)?error|insufficientsystemresource|timeout"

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
            self._note_reported(reply)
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

    def _note_reported(self, reply: Reply) -> None:
        """Warns of the first change as it happens, and so of a judge's too, whose replies are no turns."""
        for column, seen in self._reported.items():
            if len(seen) < 2 and (value := getattr(reply, column)) and value not in seen:
                seen.add(value)
                warn_of_change(self.name, column, seen)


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
    if not isinstance(content := message.get("content"), str | list | None):
        raise TypeError("the content is no text")
    text, thought = split_parts(content)
    thoughts = _text(message.get("reasoning") or message.get("reasoning_content")), _text(thought)
    read, written = token_counts(answer)
    reply = Reply(
        text=_text(text) or _text(message.get("refusal")),
        reasoning="\n".join(dict.fromkeys(filter(None, thoughts))),
        status=status,
        prompt_tokens=read,
        completion_tokens=written,
        logprobs=[_position(entry) for entry in (choice.get("logprobs") or {}).get("content") or ()] or None,
        tool_calls=[_tool_call(call) for call in _calls_in(message)] or None,
        reported_model=_name(answer.get("model")),
        reported_fingerprint=_name(answer.get("system_fingerprint")),
        provider_fields=_provider_fields(message) if sent.get("tools") else None,
    )
    if (reply := separate(reply)).error == EMPTY and not choice.get("finish_reason"):
        raise CallFailed("passing", "The answer held neither a reply nor a finish reason.")
    return reply


def _status(choice: Mapping[str, Any]) -> Status:
    """A gateway may give a plain reason, and keep its provider's more telling one beside it."""
    reason = choice.get("finish_reason") or "stop"
    own, native = (
        re.sub("[^a-z]", "", each.lower()) for each in (reason, choice.get("native_finish_reason") or "")
    )
    for status in ("blocked", "truncated", "ok"):
        if any(re.fullmatch(_FINISHES[status], each) for each in (own, own if status == "ok" else native)):
            return status
    if re.fullmatch(_INTERRUPTED, own):
        raise CallFailed("passing", f"The server gave up on this reply: {reason!r:.80}")
    raise CallFailed("refused", f"The reply may not be whole, as its finish reason is {reason!r:.80}.")


def _calls_in(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    older = message.get("function_call")
    return message.get("tool_calls") or ([{"function": older}] if older else [])


def _provider_fields(message: Mapping[str, Any]) -> dict[str, Any] | None:
    own, *calls = (
        {name: part[name] for name in _WANTED_BACK if part.get(name) is not None}
        for part in (message, *_calls_in(message))
    )
    return own | ({"tool_calls": calls} if any(calls) else {}) or None


def _tool_call(call: Mapping[str, Any]) -> dict[str, str]:
    function = call["function"]
    parts = {"id": call.get("id"), "name": function.get("name"), "arguments": function.get("arguments")}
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
