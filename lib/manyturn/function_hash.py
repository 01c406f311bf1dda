"""The revision of a function that was given none: a hash of its code, and of the plain data that it reads."""

import dis
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

from manyturn.hashing import digest

_GROWING = ("append", "extend", "add")  # a function that does this to a list is keeping a log in it


def function_hash(function: Any) -> str:
    """It differs for any two functions that differ in code, texts, numbers, patterns or their collections."""
    owner = function.__self__ if inspect.ismethod(function) else function
    if isinstance(owner, partial) or inspect.isroutine(owner):
        return digest(_content(owner))
    members = dict(inspect.getmembers_static(owner))
    methods = {name: each for name, each in members.items() if inspect.isfunction(each)}
    logs = {log for name, each in methods.items() if name != "__init__" for log in _changed(each.__code__)}
    # Whole numbers are left out of an object's state, as they are mostly counts of its calls.
    state = {
        name: value
        for name, value in members.items()
        if not (name.startswith("__") or name in logs or type(value) is int)
    }
    return digest(_content([type(owner), methods, state]))


def _content(value: Any, seen: frozenset[int] = frozenset()) -> Any:
    """The value as JSON. Any other object, such as a client, counts for nothing."""
    if isinstance(value, str | bytes | int | float):
        return repr(value)
    if id(value) in seen:  # a function may call itself
        return None
    inner = partial(_content, seen=seen | {id(value)})
    match value:
        case list() | tuple():
            return [*map(inner, value)]
        case set() | frozenset():
            return sorted(digest(inner(each)) for each in value)
        case dict():
            return inner([*value.items()])
        case re.Pattern():
            return inner([value.pattern, value.flags])
        case partial():
            called = inner(value.func) if inspect.isfunction(value.func) else function_hash(value.func)
            return [called, inner([value.args, value.keywords])]
        case FunctionType():
            return inner(_parts(value))
    if wrapped := inspect.getattr_static(value, "__wrapped__", None):  # as by functools.cache
        return inner(wrapped)
    return value.__qualname__ if inspect.isroutine(value) or inspect.isclass(value) else None


def _parts(function: FunctionType) -> list[Any]:
    """Its module's source. A notebook has none, so there the globals that the function names stand for it."""
    steps, changed = list(_steps(function.__code__)), _changed(function.__code__)
    read = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            read[name] = cell.cell_contents
    try:
        source = inspect.getsource(inspect.getmodule(function))  # type: ignore[arg-type]
    except (OSError, TypeError):
        source = ""
        read |= {s.argval: function.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"}
    code = [(step.opname, step.argval) for step in steps]  # two lambdas may share a line of source
    kept = {name: value for name, value in read.items() if name not in changed}
    return [source, code, kept, function.__defaults__, function.__kwdefaults__]


def _changed(code: CodeType) -> set[str]:
    """The names that the code assigns or appends to, which count its calls and do not decide its answers."""
    steps = list(_steps(code))
    assigned = {step.argval for step in steps if step.opname in ("STORE_DEREF", "STORE_GLOBAL")}
    return assigned | {str(step.argval) for step, after in pairwise(steps) if after.argval in _GROWING}


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of its comprehensions and inner functions."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)
