"""A server process on loopback that cannot outlive this one."""

import http.client
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from manyturn.errors import ModelError
from manyturn.models.retries import RESUME
from manyturn.models.serving import keeper

HOST = "127.0.0.1"
GRACE = 10  # seconds between SIGTERM and SIGKILL
POLL = 0.1

_COMPLAINT = re.compile(r"\b\w*(?:Error|Exception|error): .*")


def free_port() -> int:
    with socket.socket() as trial:
        trial.bind((HOST, 0))
        return int(trial.getsockname()[1])


class ServerProcess:
    """Starts `command`, which is to listen on `port` and answer GET /health once it is ready."""

    def __init__(self, name: str, command: Sequence[str], port: int, environment: Mapping[str, str]) -> None:
        self.name, self.port, self.url = name, port, f"http://{HOST}:{port}/v1"
        self._keep_log = False
        # Only its owner can read a temporary file, which matters as a server may log its prompts.
        with tempfile.NamedTemporaryFile(prefix="manyturn-server-", suffix=".log", delete=False) as log:
            self.log = Path(log.name)
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__, str(GRACE), *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, **environment},
                start_new_session=True,  # interrupting a cell must not cost the minutes of a new start
            )

    @property
    def pid(self) -> int:
        """Of the group that holds the server and its workers."""
        return self._keeper.pid

    @property
    def alive(self) -> bool:
        return self._keeper.poll() is None

    def wait_until_ready(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not self._healthy():
            if not self.alive:
                raise self.failure("ended before it was ready")
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready in {timeout:g} s. Raise serve.startup_timeout")
            time.sleep(POLL)

    def failure(self, what: str) -> ModelError:
        """With the log's first complaints, as its last lines only report that a worker failed."""
        self._keep_log = True
        try:
            lines = self.log.read_text(errors="replace").splitlines()
        except FileNotFoundError:  # it was stopped on purpose meanwhile
            lines = []
        complaints = list(dict.fromkeys(found[0] for line in lines if (found := _COMPLAINT.search(line))))
        shown = [*complaints[:4], *lines[-1:]] if complaints else lines[-8:]
        excerpt = "".join(f"    {line[:500]}\n" for line in shown)
        return ModelError(f"The server of {self.name} {what}. From its log, {self.log}:\n{excerpt}{RESUME}")

    def stop(self) -> None:
        assert self._keeper.stdin
        if not self._keeper.stdin.closed:
            self._keeper.stdin.close()
            self._keeper.terminate()  # a forked child of this process may hold the pipe too
            self._keeper.wait()
            if not self._keep_log:
                self.log.unlink(missing_ok=True)

    def _healthy(self) -> bool:
        try:
            with closing(http.client.HTTPConnection(HOST, self.port, timeout=2)) as connection:
                connection.request("GET", "/health")
                return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
