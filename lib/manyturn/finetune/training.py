"""The training loop: transformers' Trainer on a peft model."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint

from manyturn.concurrency import notify, progress
from manyturn.errors import InputError
from manyturn.finetune.examples import Example
from manyturn.finetune.loss import logits_for, trainer_for
from manyturn.finetune.recipe import Adapter, Recipe
from manyturn.models.generation.network import load_network
from manyturn.models.generation.packing import speed_up_frozen_layers
from manyturn.models.hub import adapter_hash, import_bitsandbytes
from manyturn.models.settings import Settings

PROOF_EXAMPLES = 4


def train(
    base: Settings,
    tokenizer: Any,
    examples: list[Example],
    recipe: Recipe,
    folder: Path,
    seed: int,
    start: str | None = None,
) -> Adapter:
    """`start` is the folder of an adapter to go on from."""
    transformers.set_seed(seed)  # before the adapter's first weights are drawn
    network = _with_lora(base, recipe)
    speed_up_frozen_layers(network)
    before = None
    if start:
        # Modules that it lacks keep their fresh weights, which add nothing until they are trained.
        peft.set_peft_model_state_dict(network, peft.load_peft_weights(start, device="cpu"))
        before = _logprobs(network, examples[:PROOF_EXAMPLES])
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.pad_token or tokenizer.eos_token, "right"
    checkpoints = folder / "checkpoints"
    checkpoints.mkdir(parents=True, exist_ok=True)
    trainer = trainer_for(network)(
        network,
        _arguments(recipe, checkpoints, seed, network.device),
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer),
        train_dataset=examples,
        callbacks=[_Progress()],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    processes = trainer.accelerator
    with processes.main_process_first():
        checkpoint = _last_whole_checkpoint(checkpoints)
    trainer.train(resume_from_checkpoint=checkpoint)
    processes.wait_for_everyone()  # each writes its own random state into the last checkpoint
    with processes.main_process_first():
        if processes.is_main_process:
            network.save_pretrained(folder, save_embedding_layers=False)
            shutil.rmtree(checkpoints)

    after = _logprobs(network, examples[:PROOF_EXAMPLES])
    if before is None:
        with network.disable_adapter():
            before = _logprobs(network, examples[:PROOF_EXAMPLES])
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    shift = float((after - before).abs().mean())
    return Adapter(adapter_hash(folder), losses, float(before.mean()), float(after.mean()), shift)


def _with_lora(base: Settings, recipe: Recipe) -> Any:
    import_bitsandbytes()
    if recipe.four_bit:
        on_gpu = base.device != "cpu" and torch.cuda.is_available()
        quantisation = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=torch.bfloat16 if on_gpu else torch.float32,
        )
        network = load_network(base, quantization_config=quantisation)
        _say_what_is_not_quantised(network, base.name)
        # Not peft's prepare_model_for_kbit_training, which would widen all other weights to float32.
        if on_gpu:  # the older, re-entrant checkpointing cannot share its gradients among processes
            network.gradient_checkpointing_enable({"use_reentrant": False})
    else:
        network = load_network(base)
    _forbid_repacking(network)  # a base model may be stored in 4 bits, whatever the recipe says
    lora = peft.LoraConfig(
        r=recipe.rank,
        lora_alpha=recipe.alpha,
        lora_dropout=recipe.dropout,
        target_modules=recipe.modules,
        exclude_modules=_all_but_the_text_model(network),
        task_type="CAUSAL_LM",
    )
    try:
        return peft.get_peft_model(network, lora)
    except ValueError as error:
        raise InputError(
            f"{base.name} lacks the recipe's modules. Try modules: all-linear.\n{error}"
        ) from None


def _all_but_the_text_model(network: Any) -> str | None:
    """A pattern of names. A vision tower's layers are named as the decoder's are, and see no text."""
    if network.config.get_text_config() is network.config:
        return None
    names = {module: re.escape(name) for name, module in network.named_modules()}
    decoder, head = names[network.get_decoder()], names[network.get_output_embeddings()]
    return rf"(?!{decoder}\.|{head}$).*" if decoder else None


def _say_what_is_not_quantised(network: Any, name: str) -> None:
    """bitsandbytes quantises linear layers alone, and transformers keeps experts as stacks of matrices."""
    stacked = sum(weights.nbytes for weights in network.parameters() if weights.ndim == 3)
    if stacked > network.get_memory_footprint() / 2:
        notify(
            f"four_bit cannot shrink the experts of {name}, which take {stacked / 2**30:.1f} GiB a device."
        )


def _forbid_repacking(network: Any) -> None:
    """Keep 4-bit weights in the layout that gradients pass through.

    On a processor with AVX-512 bfloat16, bitsandbytes' `Linear4bit` repacks its weights in place at its first
    pass in eval mode, for a kernel with no backward pass. Training after that learns almost nothing.
    """
    for module in network.modules():
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False


def _arguments(recipe: Recipe, checkpoints: Path, seed: int, device: torch.device) -> Any:
    arguments = transformers.TrainingArguments(
        output_dir=str(checkpoints),
        per_device_train_batch_size=recipe.batch_size,
        gradient_accumulation_steps=recipe.accumulation,
        num_train_epochs=recipe.epochs,
        max_steps=recipe.steps or -1,
        learning_rate=recipe.learning_rate,
        lr_scheduler_type="constant_with_warmup" if recipe.schedule == "constant" else recipe.schedule,
        warmup_steps=recipe.warmup,  # below 1, it is a share of all steps
        optim=recipe.optimizer,
        seed=seed,
        use_cpu=device.type == "cpu",
        dataloader_pin_memory=device.type == "cuda",
        logging_steps=1,
        save_steps=recipe.checkpoint_steps,
        save_total_limit=2,
        report_to="none",
        disable_tqdm=True,
        ddp_find_unused_parameters=False,
        # DDP would send them before every pass, and hang when the processes make unequal numbers of passes.
        ddp_broadcast_buffers=False,
    )
    # One process would otherwise take a batch for every GPU in sight, whatever the recipe says.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


def _last_whole_checkpoint(checkpoints: Path) -> str | None:
    """A run killed while it saved leaves a checkpoint without the trainer's state, which is written last."""
    while (last := get_last_checkpoint(checkpoints)) and not Path(last, "trainer_state.json").exists():
        shutil.rmtree(last)
    return last


@torch.no_grad()
def _logprobs(network: Any, examples: Sequence[Example]) -> torch.Tensor:
    """The log-probability of each of the target's tokens."""
    network.eval()
    found = []
    for example in examples:
        tokens, labels = (
            torch.tensor([example[key]], device=network.device) for key in ("input_ids", "labels")
        )
        with logits_for(network, labels) as targets:
            logits = network(tokens, use_cache=False).logits[0].float()
        found.append(-torch.nn.functional.cross_entropy(logits, targets, reduction="none"))
    return torch.cat(found)


class _Progress(transformers.TrainerCallback):
    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar = progress(state.max_steps - state.global_step, "tuning", "step")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.update()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.close()
