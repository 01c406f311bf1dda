"""One start of vLLM, on one set of weights and its adapters."""

import secrets
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace

from manyturn import concurrency
from manyturn.errors import InputError, ModelError
from manyturn.models.http import TRIAL, HttpModel, one_call
from manyturn.models.serving import vllm
from manyturn.models.serving.process import ServerProcess, free_port
from manyturn.models.settings import Settings

# vLLM sizes its cache by the memory that it finds in use, so two that load at once mislead each other.
_LOADING = threading.Lock()


class Server:
    """It loads in a thread of its own, which an interrupted cell leaves running for the next one."""

    def __init__(self, settings: Settings, adapters: Mapping[str, str]) -> None:
        assert settings.serve
        self.settings, self.serve, self.adapters = settings, settings.serve, adapters
        self.users: set[object] = set()
        self.ready: Future[None] = Future()
        self.ready.set_running_or_notify_cancel()  # one waiter that gives up cannot cancel it for the rest
        self._key = secrets.token_urlsafe()  # others on this machine can reach loopback too
        self._process: ServerProcess | None = None
        self._stopped, self._lock = False, threading.Lock()
        threading.Thread(target=self._load, daemon=True).start()

    @property
    def usable(self) -> bool:
        """Whether it is loading or up."""
        return not self.ready.done() or (self._process is not None and self._process.alive)

    @property
    def process(self) -> ServerProcess:
        assert self._process
        return self._process

    def client(self, settings: Settings, name: str) -> HttpModel:
        """The model or adapter that this server knows by `name`, with the decoding of `settings`."""
        kwargs = settings.model_dump(include={"chat_template_kwargs"}, exclude_defaults=True)
        address = {"name": name, "base_url": self.process.url, "preset": "vllm"}
        changed = settings.model_copy(update={**address, "extra_body": kwargs | settings.extra_body})
        return HttpModel(changed, key=self._key)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.stop()

    def _load(self) -> None:
        try:
            with _LOADING:
                self._start()
                self.process.wait_until_ready(self.serve.startup_timeout)
            self._check_adapters()
        except BaseException as error:
            self.stop()
            self.ready.set_exception(error)
        else:
            self.ready.set_result(None)

    def _start(self) -> None:
        name, port = self.settings.name, free_port()
        command = vllm.command(self.settings, self.adapters, port)
        with self._lock:
            if self._stopped:
                raise ModelError(f"The server of {name} was stopped before it had started.")
            self._process = ServerProcess(name, command, port, vllm.environment(self.serve, self._key))
        concurrency.notify(f"Starting vLLM for {name}. Its log is {self.process.log}")

    def _check_adapters(self) -> None:
        """vLLM serves the base model under the name of an adapter whose modules it does not recognise.

        This comes before any other call, as a batch's rounding would pass for the adapter's doing.
        """
        plain = self._first_token(vllm.BASE) if self.adapters else None
        for name, folder in self.adapters.items():
            if self._first_token(name) == plain:
                raise InputError(
                    f"Served by vLLM, the adapter in {folder} changes no log-probability. Train it on this "
                    "model, on modules for which vLLM takes LoRA."
                )

    def _first_token(self, name: str) -> object:
        request = replace(TRIAL, max_tokens=1, temperature=0.0, top_logprobs=20)
        reply = concurrency.run(one_call(self.client(self.settings, name), request))
        if not reply.logprobs:
            raise self.process.failure(f"gave no log-probabilities to check its adapters by. {reply.error}")
        return reply.logprobs
