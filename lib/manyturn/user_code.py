"""Users' own Python: finding what a run file's `python: "module:name"` means, hashing it, and calling it."""

import asyncio
import dis
import inspect
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Annotated, Any, Self

import pydantic

from manyturn.errors import InputError
from manyturn.hashing import digest, file_hash
from manyturn.paths import project_root


def source_file(reference: str) -> Path:
    """The file of "module:name": under the project's root or its lib/, or installed. It is not imported."""
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", reference):
        raise InputError(f'{reference!r:.60} should be "module:name", such as "app:reply" for app.py.')
    module = reference.partition(":")[0]
    folders, spec = [*_own_folders(), *sys.path], None
    PathFinder.invalidate_caches()  # the file may be newer than this process
    for part in module.split("."):
        if not (spec := PathFinder.find_spec(part, folders)):
            break
        folders = [str(Path(folder, part)) for folder in folders]
    if not (spec and spec.origin):
        file = module.replace(".", "/") + ".py"
        raise InputError(f"there is no {file} in the project's root or in lib/. Create it, or mend the name.")
    return Path(spec.origin)


def _found(reference: str) -> str:
    source_file(reference)
    return reference


Reference = Annotated[str, pydantic.AfterValidator(_found)]


def load(reference: str) -> Any:
    """Import "module:name", as its file now stands."""
    module, _, name = reference.partition(":")
    file = source_file(reference)
    sys.path[:0] = [folder for folder in _own_folders() if folder not in sys.path]  # for its own imports
    try:
        members = vars(_module(module, file, file_hash(file)))
    except Exception as error:
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise InputError(f"{place}: importing it raised {describe(error)}. Mend the file.") from error
    if name not in members:
        raise InputError(f"{file} defines no {name!r}. Define it, or mend {reference!r} in the run file.")
    return members[name]


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


@cache
def _module(name: str, file: Path, sha256: str) -> ModuleType:
    """Run anew after an edit. A kernel's older copy would answer under the key of the new source."""
    spec = spec_from_file_location(name, file)
    assert spec
    sys.modules[name] = module = module_from_spec(spec)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _own_folders() -> list[str]:
    return [str(project_root()), str(project_root() / "lib")]


@dataclass
class Function:
    """A user's function, plain or async, with the revision under which its answers are stored."""

    name: str
    revision: str
    get: Callable[[], Callable[[Any], Any]]  # imports it, if it is named in a run file
    concurrency: int
    _running: tuple[Callable[[Any], Any], asyncio.Semaphore, ThreadPoolExecutor] | None = None

    @classmethod
    def of(cls, given: Callable[[Any], Any] | str, revision: str | None, concurrency: int) -> Self:
        if isinstance(given, str):
            revision = revision or file_hash(source_file(given))
            return cls(given, revision, partial(_load_callable, given), concurrency)
        if not callable(given):
            raise InputError(f"{given!r:.60} is no function. Pass the function itself, without calling it.")
        return cls(name_of(given), revision or _source_hash(given), lambda: given, concurrency)

    def start(self) -> None:
        """Import it. A failure here is no call's failure: it stops the run."""
        self._running = self._running or (
            self.get(),
            asyncio.Semaphore(self.concurrency),
            ThreadPoolExecutor(self.concurrency),
        )

    async def __call__(self, argument: Any) -> Any:
        assert self._running
        function, slots, threads = self._running
        async with slots:
            # In a thread, a plain function may block, or run an event loop of its own.
            answer = await asyncio.get_running_loop().run_in_executor(threads, _guarded, function, argument)
            return await answer if inspect.isawaitable(answer) else answer

    def stop(self) -> None:
        if self._running:
            self._running[2].shutdown(wait=False)
            self._running = None


def _guarded(function: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return function(argument)
    except (StopIteration, SystemExit) as error:  # asyncio would hang on one, and end the run on the other
        raise RuntimeError(f"it raised {type(error).__name__}") from error


def _load_callable(reference: str) -> Callable[[Any], Any]:
    if not callable(function := load(reference)):
        raise InputError(f"{reference} is no function. Name one in the run file.")
    return function


def name_of(function: Any) -> str:
    return name_of(function.func) if isinstance(function, partial) else _definition(function).__name__


def _definition(function: Any) -> Any:
    return inspect.unwrap(function) if inspect.isroutine(function) else type(function)


def _source_hash(function: Any) -> str:
    """Hash of its module's source, and of the plain values that tell it from others of the same code."""
    if isinstance(function, partial):
        return digest(_source_hash(function.func), _plain(*function.args, *function.keywords.items()))
    definition, sources = _definition(function), []
    for each in (inspect.getmodule(definition), definition):  # a notebook has a source only for the second
        with suppress(OSError, TypeError):
            sources.append(inspect.getsource(each or definition))
    # Whole numbers are left out of an object's state, as they are mostly counts of its calls.
    owner = function.__self__ if inspect.ismethod(function) else function
    state = [value for _, value in inspect.getmembers_static(owner) if isinstance(value, str | float)]
    if not inspect.isfunction(definition):
        return digest(sources, state)
    # Two lambdas may share a line of source, and a function typed at a prompt has none.
    steps = list(dis.get_instructions(definition))
    code = _plain(*((step.opname, step.argval) for step in steps))
    changed = {step.argval for step in steps if step.opname == "STORE_DEREF"}
    captured = [
        value for name, value in inspect.getclosurevars(definition).nonlocals.items() if name not in changed
    ]
    return digest(sources, state, code, _plain(*captured, definition.__defaults__))


def _plain(*values: Any) -> list[Any]:
    """The texts and numbers among the values, and in their tuples."""
    kept = (value for value in values if type(value) in (str, int, float, tuple))
    return [_plain(*value) if isinstance(value, tuple) else value for value in kept]
