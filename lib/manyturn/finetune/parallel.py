"""Tuning on several devices: a process each, among which accelerate shares batches and gradients."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import torch

from manyturn.errors import InputError, ModelError
from manyturn.finetune.examples import Example
from manyturn.finetune.recipe import Adapter, Recipe
from manyturn.finetune.training import train
from manyturn.models.generation.network import load_tokenizer
from manyturn.models.settings import Settings

_ORDER, _RESULT, _LOG = "order.json", "result.json", "workers.log"


def train_in_parallel(
    base: Settings, examples: list[Example], recipe: Recipe, folder: Path, seed: int, start: str | None = None
) -> Adapter:
    # New processes, because one that has touched CUDA, as a kernel may have, cannot be forked.
    if base.device != "cpu" and (found := torch.cuda.device_count()) < recipe.devices:
        raise InputError(
            f"The recipe asks for {recipe.devices} devices, and this machine has {found} GPUs. Lower "
            "devices, and raise accumulation to keep the effective batch."
        )
    folder.mkdir(parents=True, exist_ok=True)
    order = {"base": base.model_dump(), "examples": examples, "recipe": recipe.model_dump(), "seed": seed}
    (folder / _ORDER).write_text(json.dumps(order | {"start": start}))
    launcher = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    workers = [f"--nproc-per-node={recipe.devices}", "-m", __name__, str(folder)]
    with (folder / _LOG).open("w") as log:
        ended = subprocess.run([sys.executable, "-m", *launcher, *workers], stdout=log, stderr=log)
    if ended.returncode:
        raise ModelError(f"A tuning process failed, and {folder / _LOG} says why. A rerun resumes.")
    adapter = Adapter(**json.loads((folder / _RESULT).read_text()))
    for name in (_ORDER, _RESULT, _LOG):
        (folder / name).unlink()
    return adapter


def _work(folder: Path) -> None:
    order = json.loads((folder / _ORDER).read_text())
    base, rank = Settings(**order["base"]), int(os.environ["LOCAL_RANK"])
    if base.device != "cpu":
        torch.cuda.set_device(rank)
        base = base.model_copy(update={"device": f"cuda:{rank}"})
    recipe = Recipe(**order["recipe"])
    adapter = train(
        base, load_tokenizer(base), order["examples"], recipe, folder, order["seed"], order["start"]
    )
    if rank == 0:
        (folder / _RESULT).write_text(json.dumps(asdict(adapter)))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
