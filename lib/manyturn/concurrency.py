"""Asynchronous work behind a synchronous call, with progress, in a script or a Jupyter kernel alike."""

import asyncio
import sys
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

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


async def drain(items: Iterable[T], handle: Callable[[T], Awaitable[Iterable[T]]], workers: int) -> None:
    """Handle each item, and each that handling it returns, `workers` at a time.

    The newest item goes first, so a conversation runs to its end while its prefix is still cached, and
    the number of conversations alive stays bounded.
    """
    queue: asyncio.LifoQueue[T] = asyncio.LifoQueue()

    def push(more: Iterable[T]) -> None:
        for item in reversed(list(more)):
            queue.put_nowait(item)

    async def work() -> None:
        while True:
            push(await handle(await queue.get()))
            queue.task_done()

    push(items)
    tasks = [asyncio.create_task(queue.join()), *(asyncio.create_task(work()) for _ in range(workers))]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()  # a worker ends only by raising
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def progress(total: int, label: str, unit: str) -> tqdm:
    """A bar that appears only once the work has proved to be long."""
    return tqdm(total=total, desc=label, unit=unit, delay=3, mininterval=2, smoothing=0, ncols=110)


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
