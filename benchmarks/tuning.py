"""LoRA tuning against transformers' `Trainer` with peft, on the same batches from the same first weights."""

import tempfile
import time
from pathlib import Path

import numpy as np
import peft
import transformers
from figures import Figure, show

from manyturn.finetune import Recipe, Tuning, read_dialogues
from manyturn.models.settings import Settings

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DIALOGUES = Path(__file__).resolve().parent.parent / "params/studies/depth/safety_tuning.jsonl"
# Without dropout, whose draws follow a batch's shape, the two must give the same loss at every step.
RECIPE = Recipe(modules="all-linear", learning_rate=1e-3, schedule="constant", warmup=0, dropout=0)
STEPS = 12


def ours(tuning: Tuning) -> list[float]:
    return tuning.train().losses


def plain(tuning: Tuning) -> list[float]:
    recipe = tuning.recipe
    transformers.set_seed(tuning.seed)
    network = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    lora = peft.LoraConfig(
        r=recipe.rank, lora_alpha=recipe.alpha, target_modules=recipe.modules, task_type="CAUSAL_LM"
    )
    arguments = transformers.TrainingArguments(
        output_dir=str(tuning.store),
        per_device_train_batch_size=recipe.batch_size,
        max_steps=recipe.steps,
        learning_rate=recipe.learning_rate,
        lr_scheduler_type=recipe.schedule,
        seed=tuning.seed,
        use_cpu=True,
        logging_steps=1,
        save_strategy="no",
        disable_tqdm=True,
    )
    collator = transformers.DataCollatorForSeq2Seq(tuning.tokenizer)
    trainer = transformers.Trainer(peft.get_peft_model(network, lora), arguments, collator, tuning.examples)
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    trainer.save_model()
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


def compare(steps: int) -> list[tuple[float, list[float]]]:
    """The seconds and losses of each, from loading the weights to a saved adapter."""
    base, recipe = Settings(name=MODEL, device="cpu"), RECIPE.model_copy(update={"steps": steps})
    found = []
    for way in (ours, plain):
        with tempfile.TemporaryDirectory() as store:
            tuning = Tuning("timed", base, read_dialogues(DIALOGUES), recipe, Path(store))
            assert tuning.examples  # both are given them ready-made
            began = time.perf_counter()
            losses = way(tuning)
            found.append((time.perf_counter() - began, losses))
    return found


def measure() -> list[Figure]:
    compare(1)  # pays for the imports and the download
    # A shared machine's speed drifts within minutes, so this is the median of three pairs.
    pairs = sorted((compare(STEPS) for _ in range(3)), key=lambda pair: pair[1][0] / pair[0][0])
    (seconds, losses), (their_seconds, their_losses) = pairs[1]
    gap = float(np.abs(np.subtract(losses, their_losses)).max())
    least, _, most = (theirs[0] / own[0] for own, theirs in pairs)
    times = f"{least:.1f} to {most:.1f}. {seconds:.1f} against {their_seconds:.1f} s"
    fall = f"from {losses[0]:.2f} to {losses[-1]:.2f}"
    return [
        Figure("Speed, to `Trainer`'s", their_seconds / seconds, "{:.1f} times", at_least=1.5, detail=times),
        Figure("Largest difference in a step's loss", gap, "{:.4f}", at_most=0.001, detail=fall),
    ]


if __name__ == "__main__":
    show({"tuning": measure()})
