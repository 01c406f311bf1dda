"""From dialogues to tokens, and which of them the loss counts."""

import re
from collections.abc import Sequence
from itertools import cycle, groupby
from typing import Any, TypedDict

from manyturn.errors import InputError
from manyturn.finetune.dialogues import Dialogue, user_first
from manyturn.models.generation.template import as_text, render
from manyturn.models.settings import Settings

IGNORED = -100  # the label that transformers leaves out of the loss
_MARK = "\ue000"  # a private-use character, which no template writes or alters


class Example(TypedDict):
    input_ids: list[int]
    labels: list[int]


def make_examples(
    dialogues: Sequence[Dialogue], tokenizer: Any, base: Settings, max_length: int
) -> list[Example]:
    examples = [_example(user_first(dialogue), tokenizer, base) for dialogue in dialogues]
    cut = [Example(input_ids=e["input_ids"][:max_length], labels=e["labels"][:max_length]) for e in examples]
    for number, example in enumerate(cut, start=1):
        if set(example["labels"]) == {IGNORED}:
            raise InputError(
                f"Dialogue {number} has no reply of the target's in its first {max_length} tokens. "
                "Raise max_length, or shorten the dialogue."
            )
    return cut


def fill(examples: Sequence[Example], tokens: float) -> list[Example]:
    """The first examples, over again if need be, whose lengths come nearest to `tokens` in all."""
    chosen: list[Example] = []
    for example in cycle(examples):
        if chosen and tokens < len(example["input_ids"]) / 2:
            break
        chosen.append(example)
        tokens -= len(example["input_ids"])
    return chosen


def marked(example: Example, tokenizer: Any) -> str:
    """The example's text, with [[ and ]] around what the loss counts."""
    pairs = zip(example["input_ids"], example["labels"], strict=True)
    runs = [
        (counted, [token for token, _ in run]) for counted, run in groupby(pairs, lambda p: p[1] != IGNORED)
    ]
    return "".join(
        f"[[{tokenizer.decode(run)}]]" if counted else tokenizer.decode(run) for counted, run in runs
    )


def _example(dialogue: Dialogue, tokenizer: Any, base: Settings) -> Example:
    text, spans = _render_with_spans(dialogue, tokenizer, base)
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    counted = [any(a < end and start < b for a, b in spans) for start, end in encoding["offset_mapping"]]
    tokens = encoding["input_ids"]
    return Example(
        input_ids=tokens, labels=[t if keep else IGNORED for t, keep in zip(tokens, counted, strict=True)]
    )


def _render_with_spans(
    dialogue: Dialogue, tokenizer: Any, base: Settings
) -> tuple[str, list[tuple[int, int]]]:
    """The templated text, and where each of the target's replies lies in it, with the token that ends it.

    The tokenizer's own assistant mask is all zeros unless the template has generation tags, which few
    do. So the template is given a mark in each reply's place.
    """
    dialogue = [{**m, "content": m["content"].replace(_MARK, "")} for m in dialogue]
    replies = [as_text(tokenizer, m)["content"] for m in dialogue if m["role"] == "assistant"]
    hollow = [{**m, "content": _MARK} if m["role"] == "assistant" else m for m in dialogue]
    text, *between = render(tokenizer, hollow, base, add_generation_prompt=False).split(_MARK)
    if len(between) != len(replies):
        raise InputError(f"The chat template of {base.name} drops or repeats replies. Use another template.")
    special = "|".join(re.escape(token.content) for token in tokenizer.added_tokens_decoder.values())
    spans = []
    for reply, following in zip(replies, between, strict=True):
        end_of_turn = re.match(rf"\s*(?:{special})", following)
        spans.append((len(text), len(text) + len(reply) + (end_of_turn.end() if end_of_turn else 0)))
        text += reply + following
    return text, spans
