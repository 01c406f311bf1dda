"""In-process generation against transformers' padded `generate()` and its continuous batching.

All three write the same greedy, two-sided conversations, in each precision that the processor is fit for.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import torch
import transformers
from figures import Figure, apart, show

import manyturn as mt
from manyturn.engine import chat_view
from manyturn.models.generation.attention import Layout
from manyturn.models.generation.draft import Draft
from manyturn.models.generation.packing import PackedLinear, cpu_precisions

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOPICS = "owls tides bread chess glaciers violins trains bees maps comets tea bridges moss kites salt clocks"
SCENARIOS = [
    mt.Scenario(topic, "You are a patient teacher.", "You are a curious pupil.", f"Tell me about {topic}.")
    for topic in TOPICS.split()
]


@dataclass
class Run:
    name: str
    texts: list[str]  # by conversation, and then by depth
    tokens: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.tokens / self.seconds

    def __str__(self) -> str:
        return f"{self.rate:.0f} {self.name}"


class Peer:
    """The conversations, as a user of transformers would hold them."""

    def __init__(self, model: str, dtype: str, depth: int, tokens: int) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model, padding_side="left")
        self.network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
        self.network.generation_config.update(max_new_tokens=tokens, do_sample=False)
        self.dtype, self.depth, self.tokens = dtype, depth, 0
        self.histories = [[scenario.opening] for scenario in SCENARIOS]

    def padded(self) -> Run:
        began = time.perf_counter()
        for _ in range(self.depth):
            prompts = {"input_ids": [self._prompt(row) for row in range(len(SCENARIOS))]}
            batch = self.tokenizer.pad(prompts, return_tensors="pt")
            for row, reply in enumerate(self.network.generate(**batch)[:, batch["input_ids"].shape[1] :]):
                self._add(row, reply.tolist())
        return self._run("padded", began)

    def continuous(self) -> Run:
        """A conversation asks again as soon as it has its reply, and finds its history in shared pages."""
        config = transformers.ContinuousBatchingConfig(page_size=16, num_blocks=2048, max_batch_tokens=256)
        with self.network.continuous_batching_context_manager(continuous_batching_config=config) as manager:
            began = time.perf_counter()
            rows = {manager.add_request(self._prompt(row)): row for row in range(len(SCENARIOS))}
            while rows:
                result = manager.get_result()
                if result.error:
                    raise RuntimeError(result.error)
                self._add(row := rows.pop(result.request_id), result.generated_tokens)
                if len(self.histories[row]) <= self.depth:
                    rows[manager.add_request(self._prompt(row))] = row
            return self._run("continuous", began)

    def _prompt(self, row: int) -> list[int]:
        scenario, history = SCENARIOS[row], self.histories[row]
        view = chat_view(scenario.target_prompt if len(history) % 2 else scenario.user_prompt, history)
        return self.tokenizer.apply_chat_template(view, add_generation_prompt=True)["input_ids"]

    def _add(self, row: int, reply: list[int]) -> None:
        end = self.tokenizer.eos_token_id
        self.tokens += reply.index(end) + 1 if end in reply else len(reply)
        self.histories[row].append(self.tokenizer.decode(reply, skip_special_tokens=True).strip())

    def _run(self, way: str, began: float) -> Run:
        texts = [text for history in self.histories for text in history[1:]]
        return Run(f"{way} in {self.dtype}", texts, self.tokens, time.perf_counter() - began)


def ours(model: str, dtype: str, depth: int, tokens: int) -> tuple[Run, Counter[str]]:
    """The run, and its seconds by part. `operations` counts those of the linear layers."""
    bot = mt.model(model, temperature=0, max_tokens=tokens, dtype=dtype, device="cpu")
    mt.ask(bot, {"load": "Hello."})
    spent: Counter[str] = Counter()

    def timed(part: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.perf_counter()
            result = method(*arguments)
            spent[part] += time.perf_counter() - began
            if part == "matrix products":
                spent["operations"] += 2 * arguments[1].numel() * result.shape[-1]
            return result

        return call

    with (
        patch.object(PackedLinear, "forward", timed("matrix products", PackedLinear.forward)),
        patch.object(Layout, "attend", timed("attention", Layout.attend)),
        patch.object(Draft, "extend", timed("drawing", Draft.extend)),
    ):
        began = time.perf_counter()
        turns = mt.simulate(SCENARIOS, bot, bot, depth).set_index("turn_id")
        seconds = time.perf_counter() - began
    texts = [turns["text"][f"{scenario.id}:{at}.0"] for scenario in SCENARIOS for at in range(1, depth + 1)]
    return Run(f"in {dtype}", texts, turns["completion_tokens"].sum(), seconds), spent


@torch.inference_mode()
def peak_rate(dtype: str, size: int = 2048) -> float:
    """Operations a second in a large square product, by torch's own kernel or the packed one."""
    linear = torch.nn.Linear(size, size, bias=False, dtype=getattr(torch, dtype))
    seconds = []
    for layer in [linear, PackedLinear(linear)] * 5:
        began = time.perf_counter()
        layer(linear.weight)
        seconds.append(time.perf_counter() - began)
    return 2 * size**3 / min(seconds)


def share_of_peak(dtype: str, run: Run, spent: Counter[str]) -> Figure:
    reached, peak = spent.pop("operations") / run.seconds, apart(peak_rate, dtype)
    spent["the rest"] = run.seconds - spent.total()
    parts = ", ".join(f"{part} {seconds / run.seconds:.0%}" for part, seconds in spent.items())
    detail = f"{reached / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s. Time: {parts}"
    return Figure(f"Share of the matrix-product rate, {dtype}", reached / peak, "{:.0%}", detail=detail)


def theirs(way: Callable[[Peer], Run], model: str, dtype: str, depth: int, tokens: int) -> Run:
    return way(Peer(model, dtype, depth, tokens))


def measure(model: str = MODEL, depth: int = 9, tokens: int = 32) -> list[Figure]:
    # Once two threads of a process have used torch, OpenMP stops spinning, and both sides run slower.
    def mine(dtype: str) -> tuple[Run, Counter[str]]:
        return apart(ours, model, dtype, depth, tokens)

    def peer(way: Callable[[Peer], Run], dtype: str) -> Run:
        return apart(theirs, way, model, dtype, depth, tokens)

    dtypes = [str(dtype).removeprefix("torch.") for dtype in cpu_precisions()]
    own = {dtype: mine(dtype) for dtype in dtypes}
    peers = {(way, dtype): peer(way, dtype) for dtype in dtypes for way in (Peer.padded, Peer.continuous)}
    # A shared machine's speed drifts within minutes, so the fastest of each side are timed again, in turn.
    dtype, rival = max(own, key=lambda key: own[key][0].rate), max(peers, key=lambda key: peers[key].rate)
    ratios = sorted(mine(dtype)[0].rate / peer(*rival).rate for _ in range(3))
    ours_once = ", ".join(str(run) for run, _ in own.values())
    theirs_once = ", ".join(map(str, peers.values()))
    rates = f"{ratios[0]:.1f} to {ratios[2]:.1f}. Tokens/s, once each: {ours_once}; against {theirs_once}"
    expected = peers[Peer.padded, "float32"].texts
    same, total = sum(map(str.__eq__, own["float32"][0].texts, expected)), len(expected)
    return [
        Figure("Speed, to transformers' fastest", ratios[1], "{:.1f} times", at_least=3, detail=rates),
        Figure("Messages as `generate()`'s, float32", same / total, "{:.0%}", 1, detail=f"{same} of {total}"),
        *(share_of_peak(dtype, *own[dtype]) for dtype in dtypes),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--model")
    parser.add_argument("--depth", type=int)
    parser.add_argument("--tokens", type=int, help="the most in a message")
    show({"generation": measure(**vars(parser.parse_args()))})
