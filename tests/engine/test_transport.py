"""What goes out to a server through the openai package, and what becomes of a connection that fails."""

import shutil
import ssl
import subprocess
import sys
import threading

import pytest

import manyturn as mt
from manyturn import concurrency
from manyturn.models import Request
from manyturn.models.http import one_call
from standin import Response, StandIn, failure


def ask(url, text="Hi.", **settings):
    bot = mt.model("bot", url, retries=0, **settings)
    return concurrency.run(one_call(bot, Request([{"role": "user", "content": text}])))


def test_any_text_goes_out_whole():
    with StandIn(lambda request: request["messages"][0]["content"]) as server:
        assert ask(server.url, "é \ud83d").text == "é ?"
    assert server.requests[0]["messages"][0]["content"] == "é \ud83d"


def test_a_redirect_is_not_followed():
    with StandIn() as other, StandIn(lambda _: Response(b"\xff", 307, {"Location": other.url})) as server:
        with pytest.raises(mt.ModelError, match="base_url"):
            ask(server.url)
        assert other.requests == []


def test_a_slow_server_is_told_from_an_absent_one():
    release = threading.Event()
    with StandIn(lambda _: release.wait(60) and "Late.") as server:
        assert "timed out" in ask(server.url, timeout=1).error
        release.set()
    with pytest.raises(mt.ModelError, match="Nothing answers"):
        ask(server.url)


def test_more_calls_than_a_default_pool_holds_are_in_flight_at_once():
    together = threading.Barrier(110, timeout=30)
    with StandIn(lambda _: f"Number {together.wait()}.") as server:
        turns = mt.ask(mt.model("bot", server.url, concurrency=110), {str(n): "Hi." for n in range(110)})
    assert set(turns["status"]) == {"ok"}


def test_the_environments_headers_go_out_and_nothing_that_is_openais(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"planted-{name}")
    lines = [
        "X-Team: blue",
        "X-Gate-Key: gate-1234",
        "authorization: Bearer planted",
        "X-Up: planted-API_KEY",
    ]
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "\n".join(lines))
    with StandIn() as other, StandIn(lambda _: failure(400, "Not for gate-1234.")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        assert "Not for [key]." in ask(server.url).error
    [headers] = server.headers
    assert (headers["X-Team"], headers["X-Gate-Key"], other.requests) == ("blue", "gate-1234", [])
    assert "planted" not in str(headers)


def test_the_environments_proxy_is_used_only_for_a_far_host(monkeypatch):
    with StandIn(lambda _: "By proxy.") as proxy, StandIn(lambda _: "Direct.") as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "near.invalid")
        assert ask(server.url).text == "Direct."
        monkeypatch.setattr("manyturn.models.endpoint.is_remote", lambda url: True)
        assert ask(server.url).text == "By proxy."


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_certificates_fault_is_named_and_the_advice_works(tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=127.0.0.1 -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    server = StandIn(lambda _: "Hi.")
    server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
    with server:
        with pytest.raises(mt.ModelError, match=r"self.signed certificate.*SSL_CERT_FILE"):
            ask(url := server.url.replace("http", "https"))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert ask(url).text == "Hi."


def test_openai_is_not_imported_before_the_first_call():
    code = (
        "import sys, manyturn as mt, manyturn.cli, manyturn.workflow.preflight;"
        "mt.model('bot', 'http://127.0.0.1:1/v1'); mt.judges.moderation(); sys.exit('openai' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
