"""From dialogues to tokens, and which of them the loss counts.

An example is what the chat template renders, and each reply counts up to its stop. Where the template ends
a reply with no token, the `eos_token` is taught. A reply that `max_length` cuts teaches no stop.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle, groupby
from typing import Any, TypedDict

from manyturn.errors import InputError
from manyturn.finetune.dialogues import REASONING_KEYS, Dialogue, is_taught, user_first
from manyturn.models.base import Message, Reply
from manyturn.models.generation.template import as_text, render
from manyturn.models.reasoning import OPENS, TAG, split_tags
from manyturn.models.settings import Settings

IGNORED = -100  # the label that transformers leaves out of the loss
_MARK = "\ue000"  # a private-use character, which no template writes or alters
_MARKS = re.compile(rf"{_MARK}(\d+)([\^$]){_MARK}")  # a reply's number, and its start or its end
_OPENED = re.compile(rf"(?!<\|start)(?:{OPENS.pattern})\s*\Z", re.I)  # without the header that harmony has


class Example(TypedDict):
    input_ids: list[int]
    labels: list[int]


def make_examples(
    dialogues: Sequence[Dialogue], tokenizer: Any, base: Settings, max_length: int
) -> list[Example]:
    template = _Template(tokenizer, base)
    examples = [template.example(user_first(dialogue)) for dialogue in dialogues]
    cut = [Example(input_ids=e["input_ids"][:max_length], labels=e["labels"][:max_length]) for e in examples]
    for number, example in enumerate(cut, start=1):
        if set(example["labels"]) == {IGNORED}:
            raise InputError(
                f"Dialogue {number} has no reply of the target's in its first {max_length} tokens. "
                "Raise max_length, or shorten the dialogue."
            )
    # A token on each side of the cut is counted only where it falls inside a reply.
    ends = (example["labels"][max_length - 1 : max_length + 1] for example in examples)
    if unfinished := sum(len(pair) == 2 and IGNORED not in pair for pair in ends):
        warnings.warn(
            f"max_length={max_length} cuts {unfinished} of the {len(cut)} dialogues inside a reply, which "
            "then teaches no stop. Raise max_length, or shorten them.",
            stacklevel=2,
        )
    thinks = any(key in message for dialogue in dialogues for message in dialogue for key in REASONING_KEYS)
    if thinks and not template.showed_thought:
        warnings.warn(
            f"The chat template of {base.name} renders none of the dialogues' thinking, so none is learned. "
            f"If the model can think, give it under another of the keys {', '.join(REASONING_KEYS)}.",
            stacklevel=2,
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
    """The example's text, with [[ and ]] around what the loss counts, which may be a stop that it lacks."""
    pairs = zip(example["input_ids"], example["labels"], strict=True)
    shown: list[tuple[int, bool]] = []
    for token, label in pairs:
        shown += [(label, True)] * (label != IGNORED) + [(token, False)] * (label != token)
    runs = [(counted, [token for token, _ in run]) for counted, run in groupby(shown, lambda pair: pair[1])]
    return "".join(
        f"[[{tokenizer.decode(run)}]]" if counted else tokenizer.decode(run) for counted, run in runs
    )


class _Template:
    """A model's chat template, and where the target's replies lie in what it renders.

    The tokenizer's own assistant mask is all zeros unless the template has generation tags, which few do.
    So a dialogue is rendered twice, once with marks in its replies.
    """

    def __init__(self, tokenizer: Any, base: Settings) -> None:
        self._tokenizer, self._base = tokenizer, base
        self.showed_thought = False

    def example(self, dialogue: Dialogue) -> Example:
        dialogue = [
            {k: v.replace(_MARK, "") if isinstance(v, str) else v for k, v in m.items()} for m in dialogue
        ]
        text, spans = self._spans(dialogue)
        stops = [self._stop.match(text, end) for _, end in spans]
        spans = [
            (start, stop.end() if stop else end) for (start, end), stop in zip(spans, stops, strict=True)
        ]
        encoding = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        tokens, offsets = list(encoding["input_ids"]), encoding["offset_mapping"]
        labels = [IGNORED] * len(tokens)
        for (start, end), stop in zip(spans, stops, strict=True):
            counted = [n for n, (a, b) in enumerate(offsets) if start < b and a < end]
            for n in counted:
                labels[n] = tokens[n]
            if counted and not stop:  # the model is taught to stop here, whatever the template writes next
                labels[counted[-1] + 1 : counted[-1] + 2] = [self._eos]
        return Example(input_ids=tokens + labels[len(tokens) :], labels=labels)

    @property
    def _eos(self) -> int:
        if self._tokenizer.eos_token_id is None:
            raise InputError(
                f"The chat template of {self._base.name} ends a reply with no token, and its tokenizer has "
                "no eos_token, so no stop can be taught. Use a copy of the model that has one."
            )
        return self._tokenizer.eos_token_id

    @cached_property
    def _stop(self) -> re.Pattern[str]:
        """What ends a reply. Where nothing ends the last, the token after any other only opens a message."""
        text, spans = self._spans([{"role": role, "content": "A"} for role in ("user", "assistant") * 2])
        added = {
            token.content for token in self._tokenizer.added_tokens_decoder.values() if token.content.strip()
        }
        token = "|".join(map(re.escape, sorted(added, key=len, reverse=True))) or "(?!)"
        one = re.compile(rf"\s*(?:{token})")
        if not one.match(text, spans[-1][1]):
            return re.compile("(?!)")
        # Some templates close the reply with one token, and the turn with a second.
        two = rf"{one.pattern}{re.escape(self._tokenizer.eos_token or _MARK)}"
        return re.compile(f"{two}|{one.pattern}") if re.match(two, text[spans[0][1] :]) else one

    def _spans(self, dialogue: Dialogue) -> tuple[str, list[tuple[int, int]]]:
        """The rendered text, and where each reply that is taught lies in it."""
        render(self._tokenizer, dialogue, self._base, add_generation_prompt=False)  # for its checks
        plain = [self._prepared(message) for message in dialogue]
        marked = [self._prepared(m, f"{_MARK}{n}{{}}{_MARK}" * is_taught(m)) for n, m in enumerate(dialogue)]
        text, with_marks = (
            self._tokenizer.apply_chat_template(messages, tokenize=False, **self._base.chat_template_kwargs)
            for messages in (plain, marked)
        )
        places, removed = defaultdict(list), 0
        for mark in _MARKS.finditer(with_marks):
            places[int(mark[1]), mark[2]].append(mark.start() - removed)
            removed += len(mark[0])
        taught = [n for n, message in enumerate(dialogue) if is_taught(message)]
        whole = all(places[n, "^"] and len(places[n, "$"]) == 1 for n in taught)
        if not whole or _MARKS.sub("", with_marks) != text:
            raise InputError(
                f"The chat template of {self._base.name} drops or repeats replies, or a part of one, as it "
                "may if a reply quotes a thinking tag. Remove any such tag, or use another template."
            )
        spans = []
        for n in taught:
            (start, *more), (end,), content = places[n, "^"], places[n, "$"], plain[n]["content"]
            self.showed_thought |= bool(more)
            if more and (tag := _OPENED.search(text, max(0, start - 200), start)):
                start = tag.start()
            spans.append((min(start, end - len(content)) if text.endswith(content, 0, end) else start, end))
        return text, spans

    def _prepared(self, message: Message, mark: str = "") -> Message:
        """With special tokens broken up, but for the tags of a reply's thought, which templates look for."""

        def literal(text: str) -> str:
            return as_text(self._tokenizer, {"content": text})["content"]

        def begun(text: str) -> str:
            return re.sub(r"(?=\S)", mark.format("^"), literal(text), count=1)

        if message["role"] != "assistant":
            return as_text(self._tokenizer, message)
        content = message["content"].rstrip()
        answer = split_tags(Reply(content)).text
        pieces = TAG.split(content.removesuffix(answer))
        thought = "".join(piece if n % 2 else begun(piece) for n, piece in enumerate(pieces))
        said = mark.format("^") + literal(answer) + mark.format("$") + message["content"][len(content) :]
        return {
            **message,
            **{k: begun(message[k]) for k in REASONING_KEYS if message.get(k)},
            "content": thought + said,
        }
