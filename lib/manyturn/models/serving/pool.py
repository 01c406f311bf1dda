"""This process's servers: shared by models with the same weights, and stopped when their GPUs are needed."""

import atexit
import threading
from collections.abc import Mapping

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.models.serving.server import Server
from manyturn.models.settings import Settings

_servers: dict[str, Server] = {}
_lock = threading.Lock()


def server_id(settings: Settings) -> str:
    """Equal for models that differ only in their adapter and their requests."""
    return digest(settings.model_dump(include={"name", "revision", "dtype", "context_window", "serve"}))


def claim(user: object, settings: Settings, adapters: Mapping[str, str]) -> Server:
    """The server for these settings and adapters, which nothing displaces until `user` leaves its users."""
    key = server_id(settings)
    with _lock:
        server = _servers.get(key)
        # One that is in use cannot be restarted with more adapters.
        if not (server and server.usable and (server.users or adapters.keys() <= server.adapters.keys())):
            if server:
                _servers.pop(key).stop()
            _make_room(settings)
            server = Server(settings, adapters)
        _servers.pop(key, None)
        _servers[key] = server  # last, so that the longest unused is the first to go
        server.users.add(user)
        return server


@atexit.register
def stop_servers() -> None:
    """Stop every server that this process has started, and free its GPUs. The next call starts one anew."""
    with _lock:
        while _servers:
            _servers.popitem()[1].stop()


def _make_room(settings: Settings) -> None:
    while rivals := _rivals(settings):
        if not (idle := [key for key in rivals if not _servers[key].users]):
            raise InputError(
                f"{settings.name} and {_servers[rivals[0]].settings.name} are needed at once, and do not fit "
                "on the same GPU. Under serve, give them different gpus, or shares of memory that add up "
                "to at most 1."
            )
        _servers.pop(idle[0]).stop()


def _rivals(settings: Settings) -> list[str]:
    """The servers on the first of its GPUs that has no room for it."""
    assert settings.serve
    for gpu in settings.serve.gpus:
        there = {
            key: server.serve.memory or 1 for key, server in _servers.items() if gpu in server.serve.gpus
        }
        if round(sum(there.values()) + (settings.serve.memory or 1), 6) > 1:
            return list(there)
    return []


def gpus_in_use() -> set[int]:
    """The GPUs of this process's servers, those that are still loading included."""
    return {gpu for server in list(_servers.values()) for gpu in server.serve.gpus}
