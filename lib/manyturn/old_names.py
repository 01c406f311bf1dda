"""The hooks through which a name of an earlier release is found. They load `compat` only on a miss."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def old_attribute(study: Any, name: str) -> Any:
    """A study's `__getattr__`."""
    if name.startswith("_") or hasattr(type(study), name):
        return object.__getattribute__(study, name)  # so that a property's own error is the one raised
    return import_module("manyturn.compat").study_attribute(study, name)


def old_names(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`."""

    def find(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return import_module("manyturn.compat").module_attribute(module, name)

    return find
