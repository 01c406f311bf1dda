"""One OpenAI-compatible server: its key, bounded retries, and what each of its errors means."""

import asyncio
import email.utils
import json
import os
import random
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from manyturn.concurrency import notify
from manyturn.errors import ModelError
from manyturn.models.base import Status
from manyturn.models.settings import PATIENCE, is_remote
from manyturn.models.transport import NoConnection, NoResponse, Transport
from manyturn.models.watchdog import NO_ANSWER, Dead, Watchdog

T = TypeVar("T")

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 16
LONGEST_WAIT = 120  # a server that asks for more has run out of quota, in effect
RESUME = "Stored replies are kept: rerun to resume."
NOBODY_THERE = "Nothing answers there. Is the server up?"

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|context (?:size|window)"
    r"|maximum model length|max_model_len|prompt is too long|input token count.*exceeds",
    re.I,
)
_BLOCKED = re.compile(r"content_filter|invalid_prompt|(?:content|bio|cyber)_policy|prohibited_content", re.I)
_OUT_OF_QUOTA = re.compile(
    r"insufficient_quota|credit.balance|(?:spend|usage)_limit_exceeded|API usage limits"
    r"|per day \([RT]PD\)|PerDay",  # a daily limit comes with the same status as one that lifts in a minute
    re.I,
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|pass a valid API key", re.I)  # Gemini's is a 400
# Local servers are given words such as EMPTY for a key. Those are no secret, and a model may say them.
_PLACEHOLDER = re.compile(r".{,7}|[A-Za-z]{,15}")


class CallFailed(Exception):
    """One call failed, and others may yet succeed."""

    def __init__(self, status: Status, message: str, *, retry: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry, self.wait = status, retry, wait


class _Unavailable(CallFailed):
    """Nobody is served just now. If that lasts through every retry, the run stops."""


class Endpoint:
    def __init__(
        self,
        base_url: str,
        *,
        api_key_env: str | None = None,
        concurrency: int = 32,
        timeout: float = 600,
        retries: int = 5,
        patience: float = PATIENCE,
        trial: tuple[str, Mapping[str, Any]] | None = None,
        key: str = "",
    ) -> None:
        """`trial` is the path and body of a request that can fail only by the server's fault.

        `key` is for a server that this process has started. Any other's comes from the environment.
        """
        self.base_url = base_url
        self.is_openai = urlsplit(base_url).hostname == "api.openai.com"
        # OpenAI's key goes to OpenAI alone, unless it is asked for by name.
        self._key_variable = api_key_env or ("OPENAI_API_KEY" if self.is_openai else None)
        self.has_key = bool(self._key_variable)
        self._concurrency, self._timeout, self._retries = concurrency, timeout, retries
        self._sessions: dict[asyncio.AbstractEventLoop, tuple[Any, asyncio.Semaphore]] = {}
        self._patience, self._trial, self._own_key = patience, trial, key
        self._watchdogs: dict[asyncio.AbstractEventLoop, Watchdog] = {}

    async def call(self, path: str, body: Mapping[str, Any], parse: Callable[[Any], T]) -> T:
        """`post`, given up as soon as the server proves to be dead."""
        loop = asyncio.get_running_loop()
        if not (watchdog := self._watchdogs.get(loop)):
            watchdog = self._watchdogs[loop] = Watchdog(self._probe, self._patience)
        try:
            answer = await watchdog.over(self.post(path, body, parse))
        except Dead as dead:
            raise self._stop(
                f"The server has served no call for {self._patience:g} s. {dead}\n"
                "If it is only slow, raise the model's patience."
            ) from None
        watchdog.answered()
        return answer

    def without_key(self, text: str) -> str:
        """For a reply, which a careless proxy can fill with the request's headers."""
        key = self._key()
        return text if key not in text or _PLACEHOLDER.fullmatch(key) else text.replace(key, "[key]")

    async def post(self, path: str, body: Mapping[str, Any], parse: Callable[[Any], T]) -> T:
        """Post JSON and `parse` the answer. A ValueError, TypeError or LookupError there means garbled."""
        client, slots = self._session()
        attempt = 0
        async with slots:
            while True:
                try:
                    return await self._attempt(client, path, body, parse)
                except CallFailed as failure:
                    await asyncio.sleep(self._wait_after(failure, attempt))
                    attempt += 1

    async def aclose(self) -> None:
        if watchdog := self._watchdogs.pop(asyncio.get_running_loop(), None):
            watchdog.close()
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session[0].close()

    def _session(self) -> tuple[Any, asyncio.Semaphore]:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            client = Transport(self.base_url, self._key() or "none", self._timeout)
            self._sessions[loop] = client, asyncio.Semaphore(self._concurrency)
        return self._sessions[loop]

    def _key(self) -> str:
        if not self._key_variable:
            return self._own_key
        if not (key := os.environ.get(self._key_variable, "").strip()):
            raise ModelError(
                f"{self.base_url} needs a key. Set the environment variable {self._key_variable}."
            )
        if not (key.isascii() and key.isprintable()):  # the HTTP library's own complaint would quote it
            raise ModelError(
                f"{self._key_variable} holds a line break or another character that no key has. Set it anew."
            )
        return key

    async def _probe(self, watchdog: Watchdog) -> str:
        """What is wrong with the server, if anything. It goes around the calls that may be stuck."""
        import aiohttp

        headers = {"Authorization": f"Bearer {self._key() or 'none'}"}
        async with aiohttp.ClientSession(headers=headers, trust_env=is_remote(self.base_url)) as session:
            if watchdog.failing and self._trial:  # the fault may lie with those requests alone
                with suppress(TimeoutError):  # a busy server keeps this one waiting too
                    async with asyncio.timeout(self._patience / 5):
                        return await self._fault(session, *self._trial)
                if watchdog.unanswered_for > self._timeout:
                    return NO_ANSWER
            return await self._fault(session, "/models")

    async def _fault(self, session: Any, path: str, body: Mapping[str, Any] | None = None) -> str:
        import aiohttp

        method, url = "POST" if body else "GET", self.base_url + path
        try:
            async with session.request(method, url, json=body, allow_redirects=False) as answer:
                # A server need not have /models: only a gateway's errors there say that it is gone.
                down = answer.status >= 500 if body else answer.status in (502, 503, 504)
                if down and not _retry_after(answer.headers):
                    return f"HTTP {answer.status}: {self._redact(await answer.text(errors='replace'))}"
                return ""
        except aiohttp.ClientError:
            return NOBODY_THERE

    async def _attempt(self, client: Any, path: str, body: Mapping[str, Any], parse: Callable[[Any], T]) -> T:
        try:
            response = await client.request(path, body)
        except NoConnection:
            raise _Unavailable("error", NOBODY_THERE, retry=True) from None
        except NoResponse as error:
            message = f"The connection failed: {self._redact(str(error))}"
            raise CallFailed("error", message, retry=True) from None
        if response.status_code >= 300:
            raise self._failure(response)
        try:
            return parse(json.loads(response.content))
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            text = self._redact(response.text)
            raise CallFailed("error", f"The answer was garbled: {text}", retry=True) from None

    def _failure(self, response: Any) -> Exception:
        code, text = response.status_code, response.text
        message = f"HTTP {code}: {self._redact(text)}"
        if code == 402 or _OUT_OF_QUOTA.search(text):
            return self._stop(f"The quota is used up. {message}")
        if code == 429:
            return _Unavailable("error", message, retry=True, wait=_retry_after(response.headers))
        if code == 413 or _OVERFLOW.search(text):
            return CallFailed("overflow", message)
        if _BLOCKED.search(text):
            return CallFailed("blocked", message)
        if code in (401, 403) or _BAD_KEY.search(text):
            return self._stop(f"Name the variable that holds a valid key in api_key_env. {message}")
        if code in (404, 405) or code < 400:
            return self._stop(f"Check the model's name, and base_url, which often ends in /v1. {message}")
        retry = code in (408, 409) or code >= 500
        return CallFailed("error", message, retry=retry, wait=_retry_after(response.headers))

    def _wait_after(self, failure: CallFailed, attempt: int) -> float:
        if failure.retry and (watchdog := self._watchdogs.get(asyncio.get_running_loop())):
            watchdog.failing = True
        if failure.wait > LONGEST_WAIT:
            raise self._stop(f"It asks for a wait of {failure.wait:.0f} s. {failure}") from None
        if not failure.retry or attempt >= self._retries:
            raise self._stop(str(failure)) if isinstance(failure, _Unavailable) else failure
        backoff = min(FIRST_WAIT * 2**attempt, LONGEST_BACKOFF) * random.uniform(0.75, 1)
        if failure.wait >= 10:
            notify(f"{self.base_url} asks for a wait of {failure.wait:.0f} s.")
        return max(failure.wait, backoff)

    def _stop(self, cause: str) -> ModelError:
        return ModelError(f"Stopped at {self.base_url}. {cause}\n{RESUME}")

    def _redact(self, text: str) -> str:
        """Servers quote the key in their errors, and errors are stored."""
        key = self._key()
        return (re.sub("".join(map(_spellings, key)), "[key]", text) if key else text)[:500]


def _spellings(character: str) -> str:
    """A pattern for it as it is, and as JSON or a URL may escape it."""
    if character.isalnum():
        return character
    code = f"{ord(character):02x}"
    return rf"(?:\\*{re.escape(character)}|(?i:\\+u00{code}|%{code}))"


def _retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to wait, from either header; Retry-After is a number or a date."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0
