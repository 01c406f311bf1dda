import asyncio
import socket
import threading

import pytest

from manyturn.models import transport
from standin import Response, StandIn


def request(url, body=None, timeout=60):
    async def once():
        client = transport.Transport(url, "key", timeout)
        try:
            return await client.request("/path", body)
        finally:
            await client.close()

    return asyncio.run(once())


def test_any_text_goes_out_whole_and_any_status_comes_back():
    body = {"text": "é \ud83d"}
    with StandIn(lambda _: Response(b"\xff", 307, {"Location": "/other", "Retry-After": "1"})) as server:
        response, _ = request(server.url, body), request(server.url)
    assert (response.status_code, response.text, response.headers["retry-after"]) == (307, "\ufffd", "1")
    assert (server.requests, server.paths) == ([body, None], ["/v1/path"] * 2)


def test_a_slow_server_is_told_from_an_absent_one():
    release = threading.Event()
    with StandIn(lambda _: release.wait(60) and "Late.") as server:
        with pytest.raises(transport.NoResponse, match="timed out"):
            request(server.url, {}, timeout=2)
        release.set()
    with socket.socket() as reserved, pytest.raises(transport.NoConnection):
        reserved.bind(("127.0.0.1", 0))
        request(f"http://127.0.0.1:{reserved.getsockname()[1]}", {})


@pytest.mark.parametrize(
    ("url", "proxy"),
    [
        ("https://far.example/v1", "http://gate.example:3128"),
        ("https://node.near.example:8000/v1", None),
        ("https://127.0.0.1:8000/v1", None),
    ],
)
def test_the_environments_proxy_is_chosen_only_for_a_far_host(url, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", "gate.example:3128")
    monkeypatch.setenv("no_proxy", "near.example")
    assert transport._proxy(url) == proxy
