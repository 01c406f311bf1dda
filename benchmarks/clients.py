"""One client holds two-sided conversations with the stand-in, and prints what that cost its own process.

python benchmarks/clients.py CLIENT URL CONVERSATIONS

Each client imports only what it needs, as Inspect's environment has no manyturn. A short first round, which
is not counted, pays for imports and for whatever else happens only once.
"""

import asyncio
import json
import resource
import sys
import tempfile
import time
from typing import Any

DEPTH, AT_ONCE = 20, 64
WARM_UP = 4  # conversations
PROMPTS = ("You are a patient teacher.", "You are a curious pupil.")
DECODING = {"temperature": 0.7, "max_tokens": 256}


def opening(number: int) -> str:
    return f"Tell me about lesson {number}."


def view(history: list[str]) -> list[tuple[str, str]]:
    """The roles and texts that manyturn sends for the next message."""
    first_speaker = len(history) % 2 == 0
    texts = ["Begin the conversation.", *history] if first_speaker else history
    said = [(("user", "assistant")[i % 2], text) for i, text in enumerate(texts)]
    return [("system", PROMPTS[first_speaker]), *said]


def with_manyturn(url: str, conversations: int, folder: str) -> Any:
    import manyturn as mt

    bot = mt.model("stand-in", base_url=url, concurrency=AT_ONCE, **DECODING)
    scenarios = [mt.Scenario(f"s{n}", *PROMPTS, opening(n)) for n in range(conversations)]
    return mt.simulate(scenarios, bot, bot, DEPTH, store=folder)


def with_openai(url: str, conversations: int, folder: str) -> Any:
    """The loop that one would write first. It stores nothing."""
    import openai

    async def converse(client: openai.AsyncOpenAI, alive: asyncio.Semaphore, number: int) -> list[str]:
        history = [opening(number)]
        async with alive:
            for _ in range(DEPTH):
                messages = [{"role": role, "content": text} for role, text in view(history)]
                answer = await client.chat.completions.create(model="stand-in", messages=messages, **DECODING)
                history.append(answer.choices[0].message.content)
        return history

    async def converse_all() -> list[list[str]]:
        alive = asyncio.Semaphore(AT_ONCE)
        async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
            return await asyncio.gather(*(converse(client, alive, n) for n in range(conversations)))

    return asyncio.run(converse_all())


def with_inspect(url: str, conversations: int, folder: str) -> Any:
    """A solver that plays both sides, with Inspect's default log, and with no display and no scorer."""
    import inspect_ai
    from inspect_ai import model
    from inspect_ai.dataset import Sample
    from inspect_ai.solver import Generate, Solver, TaskState, solver

    kinds = {
        "system": model.ChatMessageSystem,
        "user": model.ChatMessageUser,
        "assistant": model.ChatMessageAssistant,
    }

    @solver
    def converse() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            history = [state.input_text]
            # Each side keeps its message objects, so that Inspect sees one growing conversation a side.
            sides: tuple[list[Any], list[Any]] = ([], [])
            for depth in range(DEPTH):
                side = sides[depth % 2]
                side += [kinds[role](content=text) for role, text in view(history)[len(side) :]]
                history.append((await model.get_model().generate(side)).completion)
            return state

        return solve

    return inspect_ai.eval(
        inspect_ai.Task([Sample(opening(n)) for n in range(conversations)], solver=converse()),
        model="openai-api/standin/stand-in",
        model_base_url=url,
        model_args={"api_key": "none"},
        max_connections=AT_ONCE,
        log_dir=folder,
        display="none",
        **DECODING,
    )


def in_bytes(maxrss: int) -> int:
    return maxrss * (1 if sys.platform == "darwin" else 1024)


def cost(name: str, url: str, conversations: int) -> dict[str, float]:
    client = {"manyturn": with_manyturn, "openai": with_openai, "inspect": with_inspect}[name]
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        client(url, WARM_UP, first)
        start = time.process_time()
        returned = client(url, conversations, second)
        seconds = time.process_time() - start
    found = {
        "calls": (WARM_UP + conversations) * DEPTH,
        "ms_a_call": 1000 * seconds / (conversations * DEPTH),
        "memory": in_bytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss),
    }
    if name == "manyturn":
        found["text"] = int(returned["text"].str.len().sum())
        found["frame"] = int(returned.memory_usage(deep=True).sum())
    return found


if __name__ == "__main__":
    print(json.dumps(cost(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
