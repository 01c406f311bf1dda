"""From chat requests to replies: the template, the queue of waiting requests, and the thread that steps."""

import asyncio
import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch

from manyturn.concurrency import CLAIM, notify
from manyturn.errors import ModelError
from manyturn.models.base import Reply, Request
from manyturn.models.generation.batch import OneAtATime, batch_for
from manyturn.models.generation.draft import Draft
from manyturn.models.generation.network import load_for_generation, load_tokenizer
from manyturn.models.generation.template import render, tokenize
from manyturn.models.reasoning import opens_reasoning, separate
from manyturn.models.settings import Settings

# All networks compute in this one thread, as two at once would fight over the same cores.
_THREAD = ThreadPoolExecutor(1, "manyturn-torch")
# A network keeps the floor until its batch is empty. Taking turns step by step would halve both batches.
_FLOORS: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()
_GENERATORS: "WeakValueDictionary[tuple[Any, ...], Generator]" = WeakValueDictionary()


def shared_generator(settings: Settings, weights: tuple[Any, ...]) -> "Generator":
    key = (*weights, settings.device, settings.dtype, settings.cache_gib)
    if (generator := _GENERATORS.get(key)) is None:
        generator = _GENERATORS[key] = _THREAD.submit(Generator, settings).result()
    return generator


class Generator:
    def __init__(self, settings: Settings) -> None:
        self._tokenizer = load_tokenizer(settings)
        network = load_for_generation(settings)
        with torch.inference_mode():
            self.batch = batch_for(network, settings.cache_gib * 2**30)
        if isinstance(self.batch, OneAtATime):
            notify(f"{settings.name} cannot be batched in process, so it will be slow. A server is faster.")
        self._window = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 2**31
        ends = network.generation_config.eos_token_id
        self._stop_tokens = frozenset(
            [*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id]
        )
        special = [token.content for token in self._tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)))
        self._waiting: list[Draft] = []
        self._done: dict[Draft, asyncio.Future[None]] = {}
        self._stepping: asyncio.Task[None] | None = None

    async def complete(self, request: Request, settings: Settings) -> Reply:
        prompt = render(self._tokenizer, request.messages, settings, add_generation_prompt=True)
        tokens = tokenize(self._tokenizer, prompt)
        window = settings.context_window or self._window
        if len(tokens) >= window:
            error = f"The prompt has {len(tokens)} tokens, and the context window holds {window}."
            return Reply(status="overflow", error=error, prompt_tokens=len(tokens))
        temperature = settings.temperature if request.temperature is None else request.temperature
        draft = Draft(
            tokens,
            max_tokens=min(request.max_tokens or settings.max_tokens, window - len(tokens)),
            stop_tokens=self._stop_tokens,
            temperature=1 if temperature is None else temperature,
            top_p=settings.top_p or 1,
            rng=random.Random(request.seed),
            top_logprobs=request.top_logprobs,
            claim=CLAIM.get(),
        )
        done = self._done[draft] = asyncio.get_running_loop().create_future()
        self._waiting.append(draft)
        if self._stepping is None or self._stepping.done():
            self._stepping = asyncio.create_task(self._step_until_idle(settings.name))
        await done
        return self._reply(draft, opens_reasoning(prompt))

    async def aclose(self) -> None:
        """Drop the drafts of an interrupted run, and give the batch's memory back."""
        if self._stepping:
            self._stepping.cancel()
            await asyncio.gather(self._stepping, return_exceptions=True)
        await asyncio.wrap_future(_THREAD.submit(self._forget))
        _FLOORS.pop(asyncio.get_running_loop(), None)
        self._stepping = None

    def _forget(self) -> None:
        self._waiting.clear()
        self._done.clear()
        self.batch.clear()

    async def _step_until_idle(self, name: str) -> None:
        step = torch.inference_mode()(self.batch.step)
        async with _FLOORS.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            while self._waiting or self.batch.rows:
                await _let_requests_arrive()
                try:
                    finished = await asyncio.wrap_future(_THREAD.submit(step, self._waiting))
                except Exception as error:
                    self._fail(name, error)
                    return
                for draft in finished:
                    if not (done := self._done.pop(draft)).cancelled():
                        done.set_result(None)

    def _fail(self, name: str, error: Exception) -> None:
        failure = ModelError(f"{name} failed: {error!r}. If memory ran out, lower cache_gib or concurrency.")
        failure.__cause__ = error
        for done in self._done.values():
            if not done.done():
                done.set_exception(failure)
        self._forget()

    def _reply(self, draft: Draft, opened: bool) -> Reply:
        decode = self._tokenizer.decode
        generated = draft.tokens[-draft.generated :]
        logprobs = [
            {"token": decode([token]), "top": {decode([t]): p for t, p in reversed(likely.items())}}
            for token, likely in zip(generated, draft.likely, strict=False)
        ]
        reply = Reply(
            # Special tokens stay until the reasoning is split off, as some models mark it with them.
            text=decode(generated[:-1] if draft.stopped else generated),
            status="ok" if draft.stopped else "truncated",
            prompt_tokens=len(draft.tokens) - draft.generated,
            completion_tokens=draft.generated,
            logprobs=logprobs or None,
        )
        reply = separate(reply, opened=opened)
        return separate(replace(reply, text=self._special.sub("", reply.text)))


async def _let_requests_arrive() -> None:
    """A conversation whose reply has just finished needs a few turns of the loop to ask for the next."""
    for _ in range(5):
        await asyncio.sleep(0)
