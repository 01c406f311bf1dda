"""Users' own Python: finding what a run file's `python: "module:name"` means, and calling it."""

import asyncio
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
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
from manyturn.function_hash import function_hash
from manyturn.hashing import file_hash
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
    with blaming(file, "importing it"):
        members = vars(_module(module, file, file_hash(file)))
    if name not in members:
        raise InputError(f"{file} defines no {name!r}. Define it, or mend {reference!r} in the run file.")
    return members[name]


@contextmanager
def blaming(file: Path, doing: str) -> Iterator[None]:
    """Turn an exception into a message that names the last line of the user's file that it came through."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise InputError(f"{place}: {doing} raised {describe(error)}. Mend the file.") from error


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
        return cls(name_of(given), revision or function_hash(given), lambda: given, concurrency)

    def start(self) -> None:
        """Import it. A failure here is no call's failure: it stops the run."""
        self._running = self._running or (
            self.get(),
            asyncio.Semaphore(self.concurrency),
            ThreadPoolExecutor(self.concurrency),
        )

    @property
    def signature(self) -> inspect.Signature:
        """Of the function, once it has been started. Some built-in ones state none."""
        assert self._running
        try:
            return inspect.signature(self._running[0])
        except ValueError:
            return inspect.signature(lambda *arguments, **keywords: None)

    async def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        assert self._running
        function, slots, threads = self._running
        call = partial(function, *arguments, **keywords)
        async with slots:
            # In a thread, a plain function may block, or run an event loop of its own.
            answer = await asyncio.get_running_loop().run_in_executor(threads, _guarded, call)
            return await answer if inspect.isawaitable(answer) else answer

    def stop(self) -> None:
        if self._running:
            self._running[2].shutdown(wait=False)
            self._running = None


def _guarded(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except (StopIteration, SystemExit) as error:  # asyncio would hang on one, and end the run on the other
        raise RuntimeError(f"it raised {type(error).__name__}") from error


def _load_callable(reference: str) -> Callable[[Any], Any]:
    if not callable(function := load(reference)):
        raise InputError(f"{reference} is no function. Name one in the run file.")
    return function


def name_of(function: Any) -> str:
    if isinstance(function, partial):
        return name_of(function.func)
    return (inspect.unwrap(function) if inspect.isroutine(function) else type(function)).__name__
