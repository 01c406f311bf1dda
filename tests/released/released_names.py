"""Finding a released name, writing down its arguments, and telling whether it still accepts them."""

import importlib.util
import inspect
from functools import reduce
from pathlib import Path
from typing import get_origin

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def resolve(name):
    """`mt:a.b` is an attribute of the package, and `module:a.b` is `from module import a`, then `a.b`."""
    module, _, chain = name.partition(":")
    if not chain:
        return importlib.import_module(module)
    first, *rest = chain.split(".")
    if module == "mt":
        # A second copy of the package, on which no earlier import has left its subpackages.
        spec = importlib.util.spec_from_file_location("manyturn", importlib.util.find_spec("manyturn").origin)
        package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
        return reduce(getattr, [first, *rest], package)
    return reduce(getattr, [first, *rest], __import__(module, fromlist=[first]))


def arguments(thing):
    """Each as [name, kind] or [name, kind, default], or None for what a user does not call."""
    if not callable(thing) or get_origin(thing) or getattr(thing, "_is_protocol", False):
        return None
    if inspect.isclass(thing) and issubclass(thing, BaseException | dict):
        return None
    return [
        [each.name, each.kind.name, *([] if each.default is each.empty else [_shown(each.default)])]
        for each in inspect.signature(thing).parameters.values()
    ]


def _shown(default):
    if isinstance(default, Path):  # a file of the package, wherever that is installed
        return default.name
    return default.__name__ if inspect.isroutine(default) else repr(default)


def breaks(released, now):
    """Why a call written for the `released` arguments could fail, or mean something else, with `now`."""
    found, current = [], {name: (place, kind, default) for place, (name, kind, *default) in enumerate(now)}
    for place, (name, kind, *default) in enumerate(released):
        if kind in VARIADIC:
            found += [] if kind in [each[1] for each in now] else [f"*{name} is gone"]
        elif name not in current:
            found.append(f"{name} is gone")
        elif current[name][1] not in (kind, "POSITIONAL_OR_KEYWORD"):
            found.append(f"{name} is now {current[name][1]}")
        elif kind in POSITIONAL and current[name][0] != place:
            found.append(f"{name} has moved")
        elif default and current[name][2] != default:
            found.append(f"{name} no longer defaults to {default[0]}")
    known = [each[0] for each in released]
    return found + [
        f"{name} is new and has no default"
        for name, kind, *default in now
        if name not in known and kind not in VARIADIC and not default
    ]
