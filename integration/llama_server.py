"""A real llama-server: finding or installing it, and starting, freezing and killing it on one port."""

import os
import shutil
import subprocess

import psutil

from manyturn.models.serving.process import HOST, ServerProcess, free_port

PACKAGE = "llama.cpp=*=cpu*"
SLOTS, CONTEXT = 2, 512  # tokens a slot: few enough for a conversation to outgrow them
KEY = "sk-planted-4f9c2a"


def find_program(folder):
    """The one that LLAMA_SERVER names, the one on PATH, or conda-forge's, installed into `folder`."""
    if found := os.environ.get("LLAMA_SERVER") or shutil.which("llama-server"):
        return found
    if not (program := folder / "bin" / "llama-server").exists():
        installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        assert installer, "Install micromamba or conda, or set LLAMA_SERVER to a llama-server program."
        source = ["--override-channels", "--channel", "conda-forge", PACKAGE]
        subprocess.run([installer, "create", "--yes", "--quiet", "--prefix", folder, *source], check=True)
    return str(program)


class LlamaServer:
    def __init__(self, program, weights):
        self._port = free_port()
        self.url = f"http://{HOST}:{self._port}/v1"
        self._command = [
            *(program, "--model", str(weights), "--host", HOST, "--port", str(self._port), "--offline"),
            *("--parallel", str(SLOTS), "--ctx-size", str(SLOTS * CONTEXT)),
            *("--threads", os.environ.get("OMP_NUM_THREADS", "-1")),
        ]
        self._process = None

    def start(self):
        self.stop()
        self._process = ServerProcess("llama-server", self._command, self._port, {"LLAMA_API_KEY": KEY})
        self._process.wait_until_ready(300)

    def send(self, signal):
        [server] = psutil.Process(self._process.pid).children()
        server.send_signal(signal)

    def stop(self):
        if self._process:
            self._process.stop()
