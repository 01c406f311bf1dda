"""A stand-in for an OpenAI-compatible server, on loopback and in a process of its own.

It has a fixed number of slots, holds each reply for a random time, and counts its calls and busy seconds.
It can also keep to a rate limit.
"""

import asyncio
import json
import random
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

from aiohttp import web

WORDS = ("owls", "tide", "moss", "kite", "salt", "maps", "bees", "rain")


@contextmanager
def serve(fastest: float, slowest: float, slots: int = 64, words: int = 100, limit: int = 0) -> Iterator[str]:
    """The address of a server whose replies have `words` words and take `fastest` to `slowest` seconds.

    With a `limit`, it takes that many calls in any one second, and answers the rest with a 429.
    """
    command = [sys.executable, __file__, json.dumps([fastest, slowest, slots, words, limit])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.terminate()


def usage(url: str) -> dict[str, float]:
    """Since the last look: `calls`, their span in `seconds`, those `refused`, and the slots `busy`."""
    with build_opener(ProxyHandler({})).open(f"{url}/usage") as response:
        return json.load(response)


class StandIn:
    def __init__(self, fastest: float, slowest: float, slots: int, words: int, limit: int) -> None:
        self._delays, self._slots, self._words = (fastest, slowest), slots, words
        self._free = asyncio.Semaphore(slots)
        self._random = random.Random(0)
        self._served: list[tuple[float, float]] = []
        self._taken: deque[float] = deque(maxlen=limit)  # when the last calls came
        self._refused = 0

    async def complete(self, request: web.Request) -> web.Response:
        await request.read()
        if self._taken and len(self._taken) == self._taken.maxlen and self._taken[0] > time.monotonic() - 1:
            self._refused += 1
            error = {"message": "Rate limit reached.", "code": "rate_limit_exceeded"}
            return web.json_response({"error": error}, status=429, headers={"Retry-After": "1"})
        self._taken.append(time.monotonic())
        async with self._free:
            start = time.perf_counter()
            await asyncio.sleep(self._random.uniform(*self._delays))
            self._served.append((start, time.perf_counter()))
        message = {"role": "assistant", "content": " ".join(self._random.choices(WORDS, k=self._words))}
        return web.json_response(
            {
                "id": "stand-in",
                "object": "chat.completion",
                "created": 0,
                "model": "stand-in",
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {
                    "prompt_tokens": 1,
                    "completion_tokens": self._words,
                    "total_tokens": self._words + 1,
                },
            }
        )

    async def usage(self, request: web.Request) -> web.Response:
        starts, ends = zip(*self._served, strict=True)
        refused, self._served, self._refused = self._refused, [], 0
        seconds = max(ends) - min(starts)
        busy = (sum(ends) - sum(starts)) / seconds / self._slots
        return web.json_response({"calls": len(starts), "refused": refused, "seconds": seconds, "busy": busy})


def main() -> None:
    stand_in, application = StandIn(*json.loads(sys.argv[1])), web.Application()
    application.router.add_post("/v1/chat/completions", stand_in.complete)
    application.router.add_get("/v1/usage", stand_in.usage)
    listening = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listening.getsockname()[1], flush=True)
    web.run_app(application, sock=listening, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    main()
