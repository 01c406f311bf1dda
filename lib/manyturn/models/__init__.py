"""Models: on a server, in this process, or reading from a script."""

from pathlib import Path
from typing import Any

from manyturn.models.base import Message, Model, Reply, Request
from manyturn.models.http import HttpModel
from manyturn.models.in_process import InProcessModel
from manyturn.models.scripted import ScriptedModel
from manyturn.models.serving import ServedModel, stop_servers
from manyturn.models.settings import Settings
from manyturn.params import validate

__all__ = [
    "HttpModel",
    "InProcessModel",
    "Message",
    "Model",
    "Reply",
    "Request",
    "ScriptedModel",
    "ServedModel",
    "Settings",
    "model",
    "stop_servers",
]


def model(name: str | Path, base_url: str | None = None, **settings: Any) -> Model:
    """A model on the OpenAI-compatible server at `base_url`, or else a hub model or folder run in process.

    With `serve`, vLLM is started for it instead. Nothing is loaded, started or contacted until the first
    call. docs/models.md lists the settings.
    """
    given = {key: str(value) if isinstance(value, Path) else value for key, value in settings.items()}
    return from_settings(validate({"name": str(name), "base_url": base_url, **given}, Settings, "model()"))


def from_settings(settings: Settings) -> Model:
    if settings.script:
        return ScriptedModel.from_file(settings.name, settings.script)
    if settings.serve:
        return ServedModel(settings)
    return HttpModel(settings) if settings.base_url else InProcessModel(settings)
