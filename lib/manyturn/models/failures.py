"""What a server's error or finish reason means. Status and codes decide, and its own words only refine.

An error in the body of a 200 means what it would under its own status. Words refine only a 4xx, and a phrase
that is also in the request never counts, as the server may be quoting it.

Stored:
    overflow    a 4xx whose code or words say that the prompt is too long, or older llama-servers' 500 with
                the type exceed_context_size_error
    blocked     a 4xx whose code or words name a filter, such as OpenRouter's 403 for a flagged input, or a
                finish reason for a filter
    truncated   a 400 for a reply that used up max_tokens, or a finish reason for length
    ok          a normal stop (stop, eos, end_turn, tool_calls and the like), or text with no finish reason
    error       a normal stop with no text and no tool call

An `error` that is not stored, so that a rerun asks again:
    at once     a 4xx that names a filter or the context, but speaks of an outage or an unknown parameter;
                any other 4xx, such as a request that alone exceeds the tokens allowed in a minute; an
                unknown finish reason, or text in a part of an unknown type, which the error quotes
    if retries fail   a 5xx, 408 or 409, whatever its words; a garbled answer; a reply that the server gave
                up on

The texts of those go to private/errors/, up to 20 for one call of `simulate`, `ask` or `judge`.
"""

import email.utils
import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal

from manyturn.models.base import Status

Kind = Literal[
    "blocked",  # these three are certain, so they are stored as the reply's status
    "overflow",
    "truncated",
    "refused",  # this request fails, and would fail again now
    "passing",  # it is worth another try
    "unreachable",  # likewise, but the run stops if that lasts
    "limited",  # by a rate limit
    "fatal",  # no call can succeed
]

QUOTA = "The quota is used up."
KEY = "Name the variable that holds a valid key in api_key_env."
ADDRESS = "Check the model's name, and base_url, which often ends in /v1."

# All patterns are for text as `_plain` leaves it. The codes that tell a status, for an error inside a 200:
_STATUS_OF_CODE = {
    401: r"invalid api key|api key invalid|authentication error|unauthenticated",
    402: r"insufficient (quota|balance)|credit balance exhausted|.*(spend|usage) limit exceeded"
    r"|billing (hard limit reached|not active)|exceeded current quota error|budget exceeded|.*perday.*",
    403: r"permission (error|denied)",
    404: r"model (not found|decommissioned)|not found error|deploymentnotfound",
    429: r"rate ?limit.*|too many requests.*|slow down|resource exhausted",
    500: r"(internal )?server error|internal( error)?|.*overloaded.*|.*unavailable|.*timeout.*|api error",
}
_CODES: dict[Kind, str] = {
    "overflow": r"context (length|window) exceeded|exceed context size error",
    "blocked": r"content filter(ed)?|invalid prompt|(content|bio|cyber) policy( violation)?"
    r"|prohibited content|responsibleaipolicyviolation|data inspection failed|moderation blocked",
}
_WORDS: dict[Kind, list[str]] = {
    "overflow": [
        r"(maximum|max) (context|model|prompt) len(gth)?",
        r"maximum context length is \d+",  # with its number, it is found in a chat about context lengths too
        r"context ?(length|size|window|limit) ?(has been |was |is )?exceed",
        r"(exceed(s|ed)?|longer than) (\w+ ){0,4}context (length|size|window|limit)",
        r"(prompt|input) is too long|too large for model|too many input tokens",
        r"input token count (\w+ ){0,2}exceeds|tokens max new tokens must be",
        r"reduce the length of the messages|context length of only|current length is \d+ while limit",
    ],
    "blocked": [
        r"content (filter|(management )?policy|exists risk)|(bio|cyber) policy|prohibited content",
        r"(input|prompt|request|content|output) (was|is|has been) flagged|invalid prompt we",
        r"violat\w+ (\w+ ){0,2}(usage|safety) (polic|guidelines)|contain inappropriate content",
        r"(rejected|blocked) (\w+ ){0,5}safety (system|filter|reasons)",
    ],
    "truncated": [r"max tokens or model output limit was reached"],
}
# A daily limit comes with the same status as one that lifts in a minute, and Gemini's bad key is a 400.
_QUOTA_WORDS = [
    r"credit balance is too low|api usage limits|insufficient (quota|balance|credits)",
    r"used all available credits|spend(ing)? (limit|cap)",
]
_DAILY_WORDS = [r"per day [rt]pd", r"per ?(day|month)|(daily|monthly) (\w+ )?(limit|quota)"]
_KEY_WORDS = [r"api key (not valid|expired)|pass a valid api key|incorrect api key"]
# An error with these may name a filter or a context, and yet say nothing of the prompt.
_SETTING_CODES = r"(unknown|unsupported) parameter|extra forbidden"
_OUTAGE_WORDS = [r"\b(temporarily|unavailable|timed? ?out|overloaded|internal (server )?error)\b"]

# Finish reasons, in lower case and with letters only.
_FINISHES: dict[Status, str] = {
    "ok": r"(normal)?stop(ped|sequence|word|token|stringfound)?|eos(token|found)?|eot|normal|done"
    r"|end(turn|ofturn|oftext|ofsequence)?|completed?|finish(ed)?|tool(calls?|use)|functioncall",
    "truncated": r"(model)?length|max(output|new|completion)?tokens|maxlength|tokenlimit|repetition"
    r"|modelcontextwindowexceeded|(maxpredictedtokens|contextlength)reached",
    "blocked": r"contentfilter.*|refusal.*|(image)?safety|recitation|prohibitedcontent|blocklist|spii"
    r"|sensitive|guardrailintervened|errortoxic",
    "error": r"abort(ed)?|cancell?ed|(network|server)?error|insufficientsystemresource|timeout",
}

_CODE_KEYS = {"code", "type", "status", "status_code", "error_type", "reason", "quotaId"}
_WORD_KEYS = {"", "error", "message", "msg", "detail", "raw", "param", "loc"}
_NESTING_KEYS = {*_WORD_KEYS, "errors", "innererror", "details", "metadata", "violations"}
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}
_DURATION = r"(\d+(?:\.\d+)?) ?(ms|milliseconds?|sec(?:ond)?s?|min(?:ute)?s?|hours?|[smh])(?![a-z]) ?"
_DELAY_KEY = r"retry ?(?:after|delay|in) ?(?:(ms)|s|secs?|seconds)?"
_LONGEST_OUTAGE = 60  # seconds; a longer wait that only a 5xx's words ask for must not stop the run
_LONGEST_TEXT = 20_000  # characters of one message that are searched


class CallFailed(Exception):
    """One try at a call failed. `wait` is the delay that the server asks for, in seconds."""

    def __init__(self, kind: Kind, message: str, *, wait: float = 0, words: str = "") -> None:
        super().__init__(message)
        self.kind, self.wait, self.words = kind, wait, words

    @property
    def status(self) -> Status:
        match self.kind:
            case "blocked" | "overflow" | "truncated":
                return self.kind
        return "error"

    @property
    def retry(self) -> bool:
        return self.kind in ("passing", "unreachable", "limited")


def finish_status(reason: str) -> Status | None:
    """None for a reason that is unknown."""
    plain = re.sub("^(finish|stop)reason", "", re.sub("[^a-z]", "", reason.lower()))
    return next((status for status, known in _FINISHES.items() if re.fullmatch(known, plain)), None)


def error_in(answer: Any) -> Any:
    """The error that a gateway has put in the body of an HTTP 200, if there is one."""
    if isinstance(answer, list) and answer:
        answer = answer[0]
    if not isinstance(answer, dict):
        return None
    choices = answer.get("choices")
    for holder in (answer, *(choices[:1] if isinstance(choices, list) else ())):
        error = holder.get("error") if isinstance(holder, dict) else None
        if any(error.values()) if isinstance(error, dict) else error:
            return error
    if answer.get("object") == "error":
        return answer
    complains = answer.get("errors") or any(type(answer.get(key)) is str for key in ("message", "detail"))
    return answer if complains and not (choices or answer.get("results")) else None


def read_error(status: int, headers: Mapping[str, str], error: Any, request: Any) -> CallFailed:
    """The meaning of an answer to `request` whose body, as JSON or as text, is `error`."""
    text = error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)
    message = f"HTTP {status}: {text[:500].encode(errors='replace').decode()}"
    said = _Complaint(error, request)
    kind, advice = _meaning(said.status_within() if status < 300 else status, said)
    delay = said.delay()
    wait = retry_after(headers) or (delay if kind == "limited" or delay <= _LONGEST_OUTAGE else 0)
    return CallFailed(kind, f"{advice} {message}".strip(), wait=wait, words=said.without_echoes())


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to wait, from either header; Retry-After is a number or a date."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0


def _meaning(status: int | None, said: "_Complaint") -> tuple[Kind, str]:
    if status and (status >= 498 or status in (408, 409, 425)):
        # Older llama-servers give a 500 for a prompt that can never fit, with a code that says so.
        return "overflow" if said.has_code("exceed context size error") else "passing", ""
    if status == 402 or said.has_code(_STATUS_OF_CODE[402]):
        return "fatal", QUOTA
    if status == 401 or said.has_code(_STATUS_OF_CODE[401]):
        return "fatal", KEY
    if status and (status < 400 or status in (404, 405, 410) or said.has_code(_STATUS_OF_CODE[404])):
        return "fatal", ADDRESS
    if status == 429 or said.has_code(_STATUS_OF_CODE[429]):
        if said.says(_QUOTA_WORDS) or (said.says(_DAILY_WORDS) and not said.says([r"per ?(sec|min)"])):
            return "fatal", QUOTA
        if status == 413 or said.exceeds_the_whole_limit():
            return "refused", "The request alone is over the account's rate limit, so no wait helps."
        return "limited", ""
    return _refusal(status, said)


def _refusal(status: int | None, said: "_Complaint") -> tuple[Kind, str]:
    for kind, code in _CODES.items():
        if said.has_code(code):
            return kind, ""
    if said.flagged:
        return "blocked", ""
    for advice, words in ((QUOTA, _QUOTA_WORDS), (KEY, _KEY_WORDS)):
        if said.says(words):
            return "fatal", advice
    uncertain = said.has_code(_SETTING_CODES) or said.says(_OUTAGE_WORDS)
    for kind, words in () if uncertain else _WORDS.items():
        # A firewall's page may speak of a content policy too, so a 403 must come from the API itself.
        if (status != 403 or (kind == "blocked" and said.structured)) and said.says(words):
            return kind, ""
    if status == 403:
        return "fatal", KEY
    return "refused" if status else "passing", ""


class _Complaint:
    """The codes and the words of an error. Fields that quote the request, such as `input`, are not read."""

    def __init__(self, error: Any, request: Any) -> None:
        fields = list(_fields(error))
        self.structured = not isinstance(error, str)
        self.flagged = any(key == "flagged_input" for key, _ in fields)  # OpenRouter's moderation
        self._codes = [_plain(value) for key, value in fields if key in _CODE_KEYS]
        self._delays = [
            value + (named[1] or "")
            for key, value in fields
            if (named := re.fullmatch(_DELAY_KEY, _plain(key)))
        ]
        self._text = "\n".join(value[:_LONGEST_TEXT] for key, value in fields if key in _WORD_KEYS)
        self._words = _plain(self._text)
        # In an echo of the JSON, a key and its value run together: "content": "Filter my mail."
        self._sent = [_plain(text) for text in (json.dumps(request, default=str), *_strings(request))]

    def has_code(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, code) for code in self._codes)

    def says(self, patterns: list[str]) -> bool:
        return any(self._is_own(found[0]) for each in patterns for found in re.finditer(each, self._words))

    def status_within(self) -> int | None:
        numbers = (int(code) for code in self._codes if re.fullmatch(r"[45]\d\d", code))
        named = (status for status, code in _STATUS_OF_CODE.items() if self.has_code(code))
        return next(numbers, None) or next(named, 429 if self.says([r"rate limit"]) else None)

    def exceeds_the_whole_limit(self) -> bool:
        sizes = re.search(r"limit (\d{1,15}) (?:used \d+ )?requested (\d{1,15})", self._words)
        if sizes and self._is_own(sizes[0]):
            return int(sizes[2]) > int(sizes[1])
        return self.says([r"request too large"])

    def delay(self) -> float:
        """Seconds, from a field of the body or from words such as "try again in 1m2.5s"."""
        worded = re.finditer(
            rf"(?:retry|again|wait)(?: in| after| for)? ((?:{_DURATION})+)", self._text, re.I
        )
        for text in (*self._delays, *(found[1] for found in worded if self._is_own(_plain(found[0])))):
            if parts := re.findall(_DURATION, f"{text}s" if text[-1:].isdigit() else text.lower()):
                return sum(float(number) * _SECONDS[unit[:3]] for number, unit in parts)
        return 0

    def without_echoes(self) -> str:
        """Its words, less any whole text of the request."""
        words = f" {self._words} "
        for text in self._sent:
            words = words.replace(f" {text} ", " ") if " " in text else words
        return words

    def _is_own(self, phrase: str) -> bool:
        return not any(phrase in text for text in self._sent)


def _fields(value: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    if key == "raw" and isinstance(value, str):  # OpenRouter passes on its provider's error as JSON text
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, dict | list):
        yield key, "" if value is None else str(value)
    elif key in _NESTING_KEYS and depth < 10:
        for name, inner in value.items() if isinstance(value, dict) else ((key, each) for each in value):
            yield from _fields(inner, name, depth + 1)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(inner)


def _plain(text: str) -> str:
    """Lower-case words, so that a quotation is found however it was escaped."""
    return re.sub(r"(?:\\+(?:u[0-9a-f]{4}|[nrt])?|[^a-z0-9\\])+", " ", text.lower()).strip()
