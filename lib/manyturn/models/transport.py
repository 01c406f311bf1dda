"""JSON over HTTP to one server. The openai SDK would double the CPU time of a call."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from manyturn.models.settings import is_remote

_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Response(NamedTuple):
    status_code: int
    headers: Mapping[str, str]  # found in any case of letters
    content: bytes

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")


class NoResponse(Exception):
    """The connection broke, or the answer took too long."""


class NoConnection(NoResponse):
    """Nothing at the address took the connection."""


class Transport:
    """It belongs to the running event loop. It neither retries nor follows a redirect."""

    def __init__(self, base_url: str, key: str, timeout: float) -> None:
        import aiohttp

        self._base_url = base_url.rstrip("/")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # the caller limits the calls in flight
            headers=_headers(base_url, key),
            # A connection that is never made must time out first, to be told from a slow reply.
            timeout=aiohttp.ClientTimeout(total=timeout, connect=min(timeout / 2, 30)),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=_proxy(base_url),
        )

    async def request(self, path: str, body: Mapping[str, Any] | None = None) -> Response:
        """POST the body, or GET if there is none. Any status is a response."""
        import aiohttp

        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        try:
            async with self._session.request(
                method, self._base_url + path, data=data, allow_redirects=False
            ) as response:
                return Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise NoConnection(str(error)) from None
        except aiohttp.ClientHttpProxyError as error:  # its own text quotes the proxy's password
            raise NoConnection(f"The proxy answers HTTP {error.status}.") from None
        except TimeoutError:
            raise NoResponse("The request timed out.") from None
        except aiohttp.ClientError as error:
            raise NoResponse(str(error)) from None

    async def close(self) -> None:
        await self._session.close()


def _headers(base_url: str, key: str) -> dict[str, str]:
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    if urlsplit(base_url).hostname == "api.openai.com":
        headers |= {name: os.environ[held] for name, held in _OPENAI_HEADERS.items() if os.environ.get(held)}
    return headers


def _proxy(url: str) -> str | None:
    """From the environment, once. aiohttp's `trust_env` would look again, in a thread, at every call."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    # A cluster's proxy is no way to this machine's own loopback.
    if not proxy or not is_remote(url) or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
