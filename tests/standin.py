"""A loopback stand-in for an OpenAI-compatible server, programmed by each test."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    """An answer in full. `body` is JSON, or bytes to send as they are, or None to drop the connection."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", logprobs=None, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 10, "completion_tokens": 3}
    return Response({"choices": [{**choice, "logprobs": logprobs}], "usage": usage})


def failure(status, message="", headers=None, **error):
    return Response({"error": {"message": message, **error}}, status, headers or {})


def say_seed(request):
    return f"Reply {request['seed']}."


class StandIn:
    """`with StandIn(answer) as server`: `answer(request)` returns a reply's text or a `Response`."""

    def __init__(self, answer=say_seed, port=0):
        self.answer = answer
        self.requests, self.headers, self.paths = [], [], []
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Tests kill their clients on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._serve(None)

    def do_POST(self):
        self._serve(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _serve(self, request):
        stand_in = self.server.stand_in
        stand_in.requests.append(request)
        stand_in.headers.append(self.headers)
        stand_in.paths.append(self.path)
        answer = stand_in.answer(request)
        response = completion(answer) if isinstance(answer, str) else answer
        if response.body is None:
            self.close_connection = True
            return
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Type": "application/json", **response.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
