"""Peak GPU memory beside `plan`'s estimate, for tuning and generation on random weights of real shapes.

    python benchmarks/gpu_memory.py llama-3b llama-8b qwen-30b

It needs a GPU of 80 GB, and room in TMPDIR for one model's weights. `qwen-30b:24` keeps only 24 layers.
"""

import json
import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
import transformers

import manyturn as mt
from manyturn.finetune import Recipe, Tuning
from manyturn.finetune.toy import make_toy
from manyturn.forecast import needs
from manyturn.forecast.shape import Shape
from manyturn.models import hub
from manyturn.models.settings import Settings

SHAPES = json.loads(Path(__file__).with_name("model_shapes.json").read_text())
PAPER = Recipe(four_bit=True, optimizer="paged_adamw_32bit", batch_size=1, accumulation=2)
CASES = {
    "llama-3b": [Recipe(batch_size=8), Recipe(four_bit=True, modules="all-linear", batch_size=8)],
    "llama-8b": [PAPER, Recipe(modules="all-linear", batch_size=4), None],  # None generates
    "qwen-30b": [PAPER, Recipe(batch_size=1), None],
}


def write_model(config: dict, folder: Path) -> None:
    make_toy(folder)  # for its tokenizer, which has a token for each byte
    (folder / "model.safetensors").unlink()
    with torch.device("cuda"):
        network = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(**config))
    network.save_pretrained(folder, max_shard_size="4GB")


def peak(folder: Path, recipe: Recipe | None) -> dict[str, float]:
    """In GiB: the most that tensors took, and that with the allocator's reserve and CUDA's own."""
    hub.folder_hash = lambda folder: "random"  # hashing the weights would take longer than the rest
    base = Settings(name=str(folder), max_tokens=8)
    if recipe:  # every example is of the greatest length, and nearly all of it is in the loss
        dialogue = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "abcdefghij" * 101}]
        short = recipe.model_copy(update={"steps": 3, "warmup": 0})
        with tempfile.TemporaryDirectory() as store:
            adapter = Tuning("t", base, [dialogue] * 24, short, Path(store)).train()
        assert adapter.logprob_after > adapter.logprob_before
    else:  # enough to fill cache_gib
        bot = mt.model(base.name, max_tokens=8)
        mt.ask(bot, {str(n): f"{n} " + "abcdefghij" * 100 for n in range(64)})
        print(type(bot.generator.batch).__name__)
    free, total = torch.cuda.mem_get_info()
    outside = total - free - torch.cuda.memory_reserved()
    found = {"tensors": torch.cuda.max_memory_allocated(), "all": torch.cuda.max_memory_reserved() + outside}
    return {name: round(size / 2**30, 1) for name, size in found.items()}


def estimate(config: dict, recipe: Recipe | None) -> float:
    shape, base = Shape.of(config), Settings(name="random")
    if not recipe:
        return needs.in_process(shape, base) / needs.GIB
    return needs.tuning(shape, base, recipe, recipe.batch_size * recipe.max_length) / needs.GIB


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, whose peak is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(names: list[str]) -> None:
    for name, _, layers in (name.partition(":") for name in names):
        config = SHAPES[name] | ({"num_hidden_layers": int(layers)} if layers else {})
        with tempfile.TemporaryDirectory() as folder:
            apart(write_model, config, Path(folder))
            for recipe in CASES[name]:
                task = recipe.model_dump(exclude_defaults=True) if recipe else "generation"
                try:
                    found = apart(peak, Path(folder), recipe)
                except RuntimeError as error:  # such as running out of memory
                    found = repr(error)
                print(name, layers, task, f"estimate {estimate(config, recipe):.1f}", found, flush=True)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a GPU.")
    main(sys.argv[1:] or list(CASES))
