"""LoRA and QLoRA tuning of any chat model, with the loss on the target's turns only."""

from manyturn.finetune.dialogues import read_dialogues
from manyturn.finetune.examples import Example, make_examples, marked
from manyturn.finetune.recipe import Adapter, Recipe
from manyturn.finetune.tuning import Tuning

__all__ = ["Adapter", "Example", "Recipe", "Tuning", "make_examples", "marked", "read_dialogues"]
