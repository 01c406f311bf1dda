"""Asynchronous work behind a synchronous call, with progress, in a script or a Jupyter kernel alike."""

import asyncio
import os
import sys
import warnings
import weakref
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Generic, NamedTuple, TypeVar

from tqdm import tqdm

T = TypeVar("T")

_FIGURES = "{n_fmt}/{total_fmt} in {elapsed}, {rate_noinv_fmt}, {remaining} left"

# Hugging Face's libraries look for widget bars on import, and warn in a kernel. Our bars are plain text.
warnings.filterwarnings("ignore", "IProgress not found")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end, in a thread of its own because a kernel's loop is already running."""
    started: Future[asyncio.Task[Any]] = Future()

    async def main() -> T:
        task = asyncio.ensure_future(work)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(asyncio.run, main())
        try:
            return outcome.result()
        except KeyboardInterrupt:
            task = started.result()
            with suppress(RuntimeError):  # the loop has closed already
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise


class Ahead(NamedTuple):
    """The work that an item stands for: itself, and all that will follow from it."""

    items: int
    steps: int  # the longest line of them, in which each must wait for the one before


class Claim:
    """Exists while an item's result may be built on: until it, its children and their children are handled.

    That is until the speaker of a message has spoken again on every branch, so a model keeps what it has
    cached for a call as long as the weak reference that it found in `CLAIM` is alive.
    """


CLAIM: ContextVar[weakref.ref[Claim] | None] = ContextVar("claim", default=None)


async def drain(
    items: Iterable[T],
    handle: Callable[[T], Awaitable[Iterable[T]]],
    workers: int,
    ahead: Callable[[T], Ahead] = lambda item: Ahead(1, 1),
) -> None:
    """Handle each item, and each that handling it returns, `workers` at a time.

    The newest item goes first, so a conversation runs to its end while its prefix is still cached, and
    the number of conversations alive stays bounded. With `ahead`, the last ones also end together.
    """
    agenda = _Agenda(workers, ahead)

    async def handle_next() -> None:
        (item, inherited), own = await agenda.take(), Claim()
        CLAIM.set(weakref.ref(own))
        agenda.add(await handle(item), (*inherited[-1:], own))
        agenda.finish(item)

    async def work() -> None:
        while True:
            await handle_next()

    agenda.add(items)
    tasks = [asyncio.create_task(agenda.join()), *(asyncio.create_task(work()) for _ in range(workers))]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()  # a worker ends only by raising
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class _Agenda(Generic[T]):
    """A stack, from which a long line of work is taken early if it would otherwise end after all the rest.

    On a plain stack, the last 8 of 200 conversations would start when the others end, and hold 8 of 64 slots.
    """

    # Replies vary in time, so a line starts this much earlier than it must. And it displaces only a line
    # that is this much shorter, as each change of conversation may cost a server its cached prefix.
    MARGIN = 1.25

    def __init__(self, workers: int, ahead: Callable[[T], Ahead]) -> None:
        self._workers, self._ahead = workers, ahead
        self._items: list[tuple[T, tuple[Claim, ...]]] = []
        self._steps: list[int] = []  # of each item
        self._tickets: asyncio.Queue[None] = asyncio.Queue()  # one an item; idle workers wait here
        self._left = self._most_steps = 0

    def add(self, items: Iterable[T], claims: tuple[Claim, ...] = ()) -> None:
        for item in reversed(list(items)):
            ahead = self._ahead(item)
            self._items.append((item, claims))
            self._steps.append(ahead.steps)
            self._left += ahead.items
            self._most_steps = max(self._most_steps, ahead.steps)
            self._tickets.put_nowait(None)

    async def take(self) -> tuple[T, tuple[Claim, ...]]:
        await self._tickets.get()
        chosen = self._choose()
        del self._steps[chosen]
        return self._items.pop(chosen)

    def finish(self, item: T) -> None:
        self._left -= self._ahead(item).items
        self._tickets.task_done()

    async def join(self) -> None:
        await self._tickets.join()

    def _choose(self) -> int:
        rounds_left = self._left / self._workers
        urgent = max(rounds_left / self.MARGIN, self._steps[-1] * self.MARGIN)
        if self._most_steps > urgent and (longest := max(self._steps)) > urgent:
            return self._steps.index(longest)
        return -1


def progress(total: int, label: str, unit: str) -> tqdm:
    """The share done, the rate and the time left, shown only once the work has proved to be long.

    A terminal or a notebook gets a bar. A log file gets whole lines, and so does a job of the workflow,
    which shares its terminal with other jobs.
    """
    job = os.environ.get("MANYTURN_JOB")
    watched = not job and (sys.stderr.isatty() or type(sys.stderr).__module__ == "ipykernel.iostream")
    return (_Bar if watched else _Lines)(
        total=total,
        desc=f"{job}: {label}" if job else label,
        unit=f" {unit}s",
        bar_format="{desc}: {percentage:.0f}% " + ("|{bar:20}| " if watched else "") + _FIGURES,
        delay=3,
        mininterval=2,
        miniters=1,
    )


class _Bar(tqdm):
    """Its rate is that of the later half of the time, as a resumed run races through its stored replies."""

    def __init__(self, **options: Any) -> None:
        self._marks = deque([(0.0, 0)])  # seconds, and the count by then
        super().__init__(**options)

    @property
    def format_dict(self) -> dict[str, Any]:
        values = super().format_dict
        now, marks = values["elapsed"], self._marks
        while len(marks) > 1 and marks[1][0] <= now / 2:
            marks.popleft()
        since, done = marks[0]
        marks.append((now, self.n))
        return {**values, "rate": (self.n - done) / (now - since) if now > since else None}


class _Lines(_Bar):
    """A line every few seconds at first, and later one a minute."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        elapsed = self.format_dict["elapsed"]
        if msg is None and elapsed >= self.delay:  # tqdm passes a message only to wipe the bar
            print(self, file=self.fp, flush=True)
            self.mininterval = min(max(elapsed / 4, 5), 60)

    def clear(self, nolock: bool = False) -> None:
        """A line that is written stays."""

    def close(self) -> None:
        self.leave = False  # or tqdm would end the bar's line with another newline
        if not self.disable and self.last_print_t > self.start_t and self.n > self.last_print_n:
            self.display()
        super().close()


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
