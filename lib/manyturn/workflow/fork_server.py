"""A process that imports the large libraries once, and is forked for each job of a run and for its kernel.

A small run would otherwise spend half its time on imports. The server runs nothing else, so no job can
leave anything behind for another. A job that it cannot serve starts as it would on a cluster.
"""

import atexit
import gc
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

ADDRESS, OFF = "MANYTURN_FORK_SERVER", "MANYTURN_NO_FORK"
_KILLED = -1
# In the order in which a run needs them: to run notebooks, to call servers, to load networks, and to report.
_FIRST = ["manyturn.cli", "manyturn.workflow.notebooks", "ipykernel.kernelapp", "ipykernel.debugger"]
_FIRST += ["manyturn.studies", "openai.resources.chat", "aiohttp"]
_NETWORKS = ["torch", "transformers.modeling_utils", "manyturn.finetune.training", "sentence_transformers"]
_LAST = ["scipy.stats", "sklearn.feature_extraction.text", "seaborn", "statsmodels.stats.api"]
_LAST += ["manyturn.report.results", "matplotlib.backends.backend_pdf"]
_THREADS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
# The variables that the shell, Snakemake and the job itself set for each job.
_OF_A_JOB = re.compile(r"_|SHLVL|(OLD)?PWD|\w+_THREADS|TE?MP(DIR)?|MANYTURN_\w+|JUPYTER_PREFER_ENV_PATH")
# The project's own files must not pass for libraries. With -P, IPython would never put them back on the path.
_SERVE = f"import sys; sys.flags.safe_path or sys.path.pop(0); import {__name__} as it; it._serve({{}}, {{}})"


def start(threads: int, *, networks: bool) -> None:
    """Serve this process's jobs until it ends. `threads` is the most that a job has."""
    os.environ.pop(ADDRESS, None)  # that of another run, one of whose notebooks has started this one
    if sys.platform != "linux" or os.environ.get(OFF):  # macOS's libraries do not survive a fork
        return
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    address, libraries = f"{folder.name}/server", [*_FIRST, *(_NETWORKS if networks else ()), *_LAST]
    # It listens from here on, so that no job can come too early. A long TMPDIR makes no address.
    with suppress(OSError), socket.create_server(address, family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-c", _SERVE.format(listener.fileno(), libraries)],
            env=os.environ | dict.fromkeys(_THREADS, str(threads)),
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,  # which closes with this process, however that ends
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        atexit.register(server.kill)
        os.environ[ADDRESS] = address


class Fork:
    """Calls `module.function(arguments)` in a fork, which ends with this process. It stands in for a `Popen`.

    Raises `OSError` if no server answers.
    """

    stdin = stdout = stderr = None

    def __init__(self, function: str, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        request = json.dumps([function, list(arguments), dict(environment), str(Path.cwd())])
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(os.environ[ADDRESS])
            socket.send_fds(connection, [b"\n"], [1, 2])
            connection.sendall(f"{request}\n".encode())
            if not (pid := connection.recv(4)):
                raise ConnectionResetError
            self.pid, self._connection = int.from_bytes(pid), connection.dup()
        self._status, self._ended = _KILLED, False  # unless it lives to say otherwise

    def poll(self) -> int | None:
        """The fork holds the other end of the connection for as long as it lives."""
        while not self._ended and select.select([self._connection], [], [], 0)[0]:
            self._listen()
        return self._status if self._ended else None

    def wait(self) -> int:
        """Until the function has returned. Tearing down its libraries would take longer."""
        if self._status == _KILLED and not self._ended:
            self._listen()
        return self._status

    def _listen(self) -> None:
        if said := self._connection.recv(1):
            self._status = said[0]
        else:
            self._connection.close()
            self._ended = True

    def send_signal(self, number: int, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)


def hand_over(function: str, arguments: Sequence[str]) -> None:
    """Have a fork do this process's work, and exit as that does. Returns only if there is none to be had."""
    if ADDRESS not in os.environ:
        return
    with suppress(OSError):
        fork = Fork(function, arguments, os.environ)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, fork.send_signal)
        status = fork.wait()
        sys.exit("manyturn: The job was killed. Did memory run out?" if status == _KILLED else status)


def _serve(descriptor: int, libraries: list[str]) -> NoReturn:
    """Whatever ends the server costs only time, as jobs then start by themselves."""
    settings = _settings(os.environ)
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")  # as a kernel does
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]  # optional, useless here, and slow
    import_module("threadpoolctl")  # before any fork, as it sets a variable
    gc.disable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=descriptor)
    watched = [sys.stdin, listener]
    while sys.stdin not in (ready := select.select(watched, [], [], 0 if libraries else None)[0]):
        if ready:  # a job that comes early takes the libraries that have loaded so far
            connection, _ = listener.accept()
            if os.fork() == 0:
                listener.close()
                _work_for(connection, settings)
            connection.close()
        else:
            with suppress(ImportError):  # a job that needs it will say so
                import_module(libraries.pop(0))
            if "torch" in sys.modules and sys.modules["torch"].cuda.is_available():
                break  # CUDA does not survive a fork
    os._exit(0)


def _settings(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not _OF_A_JOB.fullmatch(name)}


def _work_for(connection: socket.socket, settings: Mapping[str, str]) -> NoReturn:
    def end_with_the_caller() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(1)

    _, outputs, *_ = socket.recv_fds(connection, 1, 2)
    function, arguments, environment, folder = json.loads(connection.makefile().readline())
    # Libraries read variables such as HF_HUB_OFFLINE as they load, and would miss a later one.
    changed = _settings(environment).items() - settings.items() - os.environ.items()
    if changed or settings.keys() - environment.keys():
        os._exit(0)
    _start_afresh(outputs, environment)
    os.chdir(folder)
    sys.argv[1:] = arguments
    os.register_at_fork(after_in_child=connection.close)  # or a pool's worker would pass for this process
    connection.sendall(os.getpid().to_bytes(4))
    threading.Thread(target=end_with_the_caller, daemon=True).start()
    module, _, name = function.rpartition(".")
    try:
        status = getattr(import_module(module), name)(arguments) or 0
    except BaseException:  # shown now, as the caller ends this process once it has the status
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    connection.sendall(bytes([status]))
    sys.exit(status)


def _start_afresh(outputs: Sequence[int], environment: Mapping[str, str]) -> None:
    """Take the session, outputs, threads and random state that a new process would have."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    gc.freeze()
    gc.enable()
    for standard, given in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
        os.dup2(given, standard)
        os.close(given)
    if (threads := environment.get(_THREADS[0], "1")) != os.environ[_THREADS[0]]:
        import_module("threadpoolctl").threadpool_limits(int(threads))
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(int(threads))
    os.environ.update(environment)
    tempfile.tempdir = None
    # Code that gives no seed would otherwise draw the same in every job.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
