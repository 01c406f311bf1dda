"""Runs a server for as long as its own standard input is open: python keeper.py GRACE PROGRAM...

The server's owner holds the other end of that pipe. However the owner ends, even by SIGKILL, the system
closes the pipe, and so no server is left holding a GPU. This script leads a process group of its own.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress


def keep(grace: float, command: list[str]) -> None:
    over = threading.Event()

    def end_after(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    signal.signal(signal.SIGTERM, lambda *_: over.set())
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    for wait in (sys.stdin.read, server.wait):
        threading.Thread(target=end_after, args=[wait], daemon=True).start()
    over.wait()
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        print(f"The server ended with status {server.wait(grace)}.", flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)  # its workers may have outlived it


if __name__ == "__main__":
    keep(float(sys.argv[1]), sys.argv[2:])
