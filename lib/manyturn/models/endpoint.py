"""One OpenAI-compatible server, called through the openai package: its key, and whether it is alive.

Calls use that package's aiohttp transport, and follow no redirect. A key goes only into the request's header.
Where a server echoes it, it becomes [key] before anything is stored or shown. In replies, a stand-in word
such as EMPTY (under 8 characters, or under 16 letters) is left alone.

OPENAI_CUSTOM_HEADERS holds a `Name: value` a line, and cannot replace Authorization. A value whose name holds
key, token, auth or secret is hidden like a key. OPENAI_ORG_ID and OPENAI_PROJECT_ID go to api.openai.com
alone. SSL_CERT_FILE and SSL_CERT_DIR replace the system's certificates. HTTPS_PROXY, HTTP_PROXY, ALL_PROXY
and NO_PROXY are followed, except for calls to loopback.
"""

import asyncio
import json
import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlsplit

from manyturn.errors import ModelError
from manyturn.models.base import METER, token_counts
from manyturn.models.failures import CallFailed, error_in, read_error, retry_after
from manyturn.models.retries import Retries, stop
from manyturn.models.settings import PATIENCE, is_remote
from manyturn.models.watchdog import NO_ANSWER, Dead, Watchdog

T = TypeVar("T")

NOBODY_THERE = "Nothing answers there. Is the server up?"

# Local servers are given words such as EMPTY for a key. Those are no secret, and a model may say them.
_PLACEHOLDER = re.compile(r".{,7}|[A-Za-z]{,15}")


class _Session(NamedTuple):
    """What belongs to one event loop."""

    client: Any
    retries: Retries
    watchdog: Watchdog
    secrets: tuple[str, ...]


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
        azure: bool = False,
    ) -> None:
        """`trial` is the path and body of a request that can fail only by the server's fault.

        `key` is for a server that this process has started. Any other's comes from the environment.
        """
        self.base_url = base_url
        self._is_openai = urlsplit(base_url).hostname == "api.openai.com"
        self._is_azure = azure or "api-version=" in base_url
        # OpenAI's key goes to OpenAI alone, unless it is asked for by name.
        self._key_variable = api_key_env or ("OPENAI_API_KEY" if self._is_openai else None)
        self._concurrency, self._timeout, self._retries = concurrency, timeout, retries
        self._patience, self._trial, self._own_key = patience, trial, key
        self._sessions: dict[asyncio.AbstractEventLoop, _Session] = {}
        self._answered_at = -math.inf

    async def call(self, path: str, body: Mapping[str, Any], parse: Callable[[Any], T]) -> T:
        """Post JSON and `parse` the answer. A ValueError, TypeError or LookupError there means garbled."""
        _, retries, watchdog, _ = self._session()

        async def attempt() -> T:
            try:
                return await self._attempt(path, body, parse)
            except CallFailed as failure:
                watchdog.failing |= failure.kind in ("passing", "unreachable")
                raise

        try:
            answer = await watchdog.over(retries.call(attempt))
        except Dead as dead:
            raise stop(
                self.base_url,
                f"The server has served no call for {self._patience:g} s. {dead}\n"
                "If it is only slow, raise the model's patience.",
            ) from None
        watchdog.answered()
        return answer

    async def aclose(self) -> None:
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            self._answered_at = session.retries.answered_at
            session.watchdog.close()
            await session.client.close()

    def _session(self) -> _Session:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            key, custom = self._key(), _custom_headers()
            secret = [name for name in custom if re.search("key|auth|token|secret", name, re.I)]
            self._sessions[loop] = _Session(
                self._client(key, custom),
                Retries(self.base_url, self._concurrency, self._retries, self._patience, self._answered_at),
                Watchdog(self._probe, self._patience),
                tuple(filter(None, [key, *(custom[name].rpartition(" ")[2] for name in secret)])),
            )
        return self._sessions[loop]

    def _client(self, key: str, custom: Mapping[str, str]) -> Any:
        import httpx2
        import openai

        headers: dict[str, Any] = {}
        if not self._is_openai:  # the package would send what is meant for OpenAI to any host
            theirs = os.environ.get("OPENAI_API_KEY", "").strip()
            holding = [name for name, value in custom.items() if theirs not in ("", key) and theirs in value]
            headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *holding], openai.omit)
        headers |= {"Authorization": f"Bearer {key or 'none'}"} | ({"api-key": key} if self._is_azure else {})
        address, _, query = self.base_url.partition("?")
        return openai.AsyncOpenAI(
            base_url=address,
            api_key=key or "none",
            admin_api_key="",
            default_headers=headers,
            default_query=dict(parse_qsl(query)),
            max_retries=0,
            # A connection that is never made must time out first, to be told from a slow reply.
            timeout=httpx2.Timeout(None, connect=min(self._timeout / 2, 30)),
            http_client=openai.DefaultAioHttpClient(
                follow_redirects=False,
                trust_env=is_remote(address),  # a cluster's proxy is no way to this machine's own loopback
                verify=httpx2.create_ssl_context(),
                limits=httpx2.Limits(max_connections=self._concurrency + 1),  # one is for the probe
            ),
        )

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

    async def _attempt(self, path: str, body: Mapping[str, Any], parse: Callable[[Any], T]) -> T:
        status, headers, text = await self._send(path, body)
        answer: Any = text
        with suppress(ValueError, RecursionError):
            answer = json.loads(text)
        try:
            if status >= 300 or error_in(answer):
                raise read_error(status, headers, answer if status >= 300 else error_in(answer), body)
            try:
                return parse(answer)
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                raise CallFailed("passing", f"The answer was garbled: {text[:500]}") from None
        except CallFailed as failure:
            billed = isinstance(answer, dict) and (answer.get("usage") or answer.get("choices"))
            if billed and failure.status == "error" and (meter := METER.get()):
                meter.discarded(*token_counts(answer))
            raise

    async def _send(self, path: str, body: Mapping[str, Any] | None) -> tuple[int, Mapping[str, str], str]:
        """POST the body, or GET if there is none. Returns the status, the headers and the text."""
        import aiohttp
        import httpx2
        import openai

        client = self._session().client
        try:
            async with asyncio.timeout(self._timeout):
                if body is None:
                    response = await client.get(path, cast_to=httpx2.Response)
                else:  # the package's own encoder refuses half of a surrogate pair, which a log can hold
                    content = json.dumps(body).encode()
                    response = await client.post(path, cast_to=httpx2.Response, content=content)
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIConnectionError, aiohttp.ClientError, TimeoutError) as error:
            raise self._broken(error) from None
        text = response.content.decode("utf-8-sig", errors="replace")
        return response.status_code, response.headers, self._redact(text, reply=response.is_success)

    def _broken(self, error: BaseException) -> CallFailed:
        """The package files most faults of a connection under timeouts, so this goes by aiohttp's cause."""
        import aiohttp

        while error.__cause__ and not isinstance(error, aiohttp.ClientError | TimeoutError):
            error = error.__cause__
        match error:
            case aiohttp.ClientConnectorCertificateError():
                advice = "If you trust its issuer, name the issuer's certificate in SSL_CERT_FILE."
                return CallFailed("fatal", f"Its certificate is refused: {error.certificate_error} {advice}")
            case aiohttp.ClientSSLError():
                return CallFailed("unreachable", f"TLS fails. Is the address http://? {error.os_error}")
            case aiohttp.ClientHttpProxyError():
                return CallFailed("unreachable", f"The proxy answers HTTP {error.status}.")
            case aiohttp.ClientProxyConnectionError():
                return CallFailed("unreachable", "The proxy that the environment names does not answer.")
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                return CallFailed("unreachable", NOBODY_THERE)
        cause = self._redact(str(error))[:500] or "The request timed out."
        return CallFailed("passing", f"The connection failed: {cause}")

    async def _probe(self, watchdog: Watchdog) -> str:
        """What is wrong with the server, if anything. It goes around the calls that may be stuck."""
        if watchdog.failing and self._trial:  # the fault may lie with those requests alone
            with suppress(TimeoutError):  # a busy server keeps this one waiting too
                async with asyncio.timeout(self._patience / 5):
                    return await self._fault(*self._trial)
            if watchdog.unanswered_for > self._timeout:
                return NO_ANSWER
        return await self._fault("/models")

    async def _fault(self, path: str, body: Mapping[str, Any] | None = None) -> str:
        try:
            status, headers, text = await self._send(path, body)
        except CallFailed as failure:
            return NO_ANSWER if "timed out" in str(failure) else NOBODY_THERE
        # A server need not have /models: only a gateway's errors there say that it is gone.
        down = status >= 500 if body else status in (502, 503, 504)
        with suppress(ValueError, RecursionError):
            if body and status < 300 and (error := error_in(json.loads(text))):
                down = read_error(status, headers, error, body).kind == "passing"
        return f"HTTP {status}: {text[:500]}" if down and not retry_after(headers) else ""

    def _redact(self, text: str, *, reply: bool = False) -> str:
        """Servers quote the key in their errors, and a careless proxy fills a reply with the headers."""
        for secret in self._session().secrets:
            if not (reply and _PLACEHOLDER.fullmatch(secret)):
                text = _spellings(secret).sub("[key]", text)
        return text


def _custom_headers() -> dict[str, str]:
    """Those that the openai package takes from the environment."""
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


@lru_cache
def _spellings(secret: str) -> re.Pattern[str]:
    """A pattern for it as it is, and as JSON or a URL may escape it."""
    escaped = r"(?:\\*{0}|(?i:\\+u00{1:02x}|%{1:02x}))"
    pattern = "".join(c if c.isalnum() else escaped.format(re.escape(c), ord(c)) for c in secret)
    # A stand-in such as "x" is a part of many words, and of the codes that decide what an error means.
    return re.compile(rf"(?<![\w-]){pattern}(?![\w-])" if _PLACEHOLDER.fullmatch(secret) else pattern)
