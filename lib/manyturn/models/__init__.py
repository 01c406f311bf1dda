"""Models: on a server, in this process, reading from a script, or a function of the user's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from manyturn.errors import InputError
from manyturn.models.base import Message, Model, Reply, Request
from manyturn.models.function import FunctionModel
from manyturn.models.http import HttpModel
from manyturn.models.in_process import InProcessModel
from manyturn.models.scripted import ScriptedModel
from manyturn.models.serving import ServedModel, stop_servers
from manyturn.models.settings import FOR_FUNCTIONS, Settings
from manyturn.params import validate
from manyturn.user_code import Function, name_of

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


def model(name: str | Path | Callable[..., Any], base_url: str | None = None, **settings: Any) -> Model:
    """A model to talk to: on a server, in this process, or a function of your own.

    With `base_url`, it is on that OpenAI-compatible server, and with `serve`, vLLM is started for it.
    Otherwise `name` is a hub model or a folder, run in process. A function, plain or async, takes a list of
    {"role": ..., "content": ...} and returns the reply's text; `judges.function` says how its answers are
    stored. Nothing is loaded, started or contacted until the first call. docs/models.md lists the settings.

    >>> bot = mt.model(lambda messages: "No.")
    >>> mt.ask(bot, {"q1": "Password?"})["text"].tolist()
    ['No.']
    """
    given = {key: str(value) if isinstance(value, Path) else value for key, value in settings.items()}
    if not callable(name):
        return from_settings(
            validate({"name": str(name), "base_url": base_url, **given}, Settings, "model()")
        )
    if unused := sorted({*given, *(["base_url"] if base_url else [])} - FOR_FUNCTIONS):
        raise InputError(f"model(): {unused[0]} has no effect on a function. Remove it.")
    checked = validate({"name": name_of(name), "concurrency": 1, **given}, Settings, "model()")
    return FunctionModel(checked.name, Function.of(name, checked.revision, checked.concurrency))


def from_settings(settings: Settings) -> Model:
    if function := settings.function:
        return FunctionModel(settings.name, function)
    if settings.script:
        return ScriptedModel.from_file(settings.name, settings.script)
    if settings.serve:
        return ServedModel(settings)
    return HttpModel(settings) if settings.base_url else InProcessModel(settings)
