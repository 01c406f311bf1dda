"""Counting the calls that a design makes, and the tokens that they read and write, by arithmetic alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from manyturn.judges.base import Judge, calls_of
from manyturn.tokens import NOTHING, TEMPLATE, Tokens
from manyturn.tools import MAX_STEPS
from manyturn.workflow.run import ModelEntry, Run

SHARE_OF_LIMIT = np.array([0.1, 1.0])  # how much of its max_tokens a reply uses
UNWRITTEN_TEXT = np.array([15.0, 400.0])  # a prompt or a post that an earlier stage has yet to supply


@dataclass(frozen=True)
class Calls:
    stage: str
    model: str  # its name, as the price table has it
    count: int
    exact: bool  # if not, `count` is an upper bound
    read: Tokens  # by all of them together
    written: Tokens
    safeguards: Sequence[str] = ()  # the run file's, in front of the model


@dataclass(frozen=True)
class Messages:
    """`count` messages that stand at like places in their conversations. The lengths are one message's."""

    count: int
    length: Tokens
    answered: Tokens  # the message before it
    history: Tokens  # all those before it, with the template's additions
    exact: bool = True


def reply_tokens(settings: ModelEntry) -> Tokens:
    return settings.max_tokens * SHARE_OF_LIMIT


def asking(
    stage: str, settings: ModelEntry, count: int, prompt: Tokens, *, exact: bool, limit: int | None = None
) -> Calls:
    """`count` calls that each read `prompt`. `limit` replaces the model's max_tokens."""
    if settings.tools:  # it is asked again after each round of calls
        count, exact = count * MAX_STEPS, False
    reply = limit * SHARE_OF_LIMIT if limit else reply_tokens(settings)
    return Calls(
        stage,
        settings.name,
        count,
        exact,
        count * (prompt + 2 * TEMPLATE),
        count * reply,
        settings.safeguards,
    )


def with_screening(run: Run, found: Iterable[Calls]) -> Iterator[Calls]:
    """The calls, and those that their safeguards' judges make: on a request and on a draft, at most."""
    for calls in found:
        yield calls
        for spec in run.screened(calls.safeguards if calls.count else ()).values():
            message = calls.written / calls.count
            screened = Messages(2 * calls.count, message, message, calls.read / calls.count, exact=False)
            for each in judging(run, [run.judge(spec.judge)], [screened]):
                yield replace(each, stage=calls.stage)


def conversation(
    count: int, lengths: Sequence[Tokens], branching: int = 1, *, exact: bool = True
) -> list[Messages]:
    """The messages at each depth of `count` conversations, from the length of one message at each."""
    levels, answered, history = [], NOTHING, NOTHING
    for depth, length in enumerate(lengths):
        levels.append(Messages(count * branching**depth, length, answered, history, exact))
        answered, history = length, history + length + TEMPLATE
    return levels


def speaking(stage: str, settings: ModelEntry, levels: Iterable[Messages], prompt: Tokens) -> list[Calls]:
    return [asking(stage, settings, each.count, prompt + each.history, exact=each.exact) for each in levels]


def judging(run: Run, judges: Iterable[Judge], levels: Sequence[Messages]) -> Iterator[Calls]:
    """The calls that the judges say they make for these messages. One that is named twice counts once."""
    for judge in {judge.name: judge for judge in judges}.values():
        for each, call in product(levels, calls_of(judge)):
            shown = each.length + {"turn": NOTHING, "exchange": each.answered}.get(
                judge.context, each.history
            )
            if call.chat:
                settings, prompt = _settings_of(run, call.model), shown + call.prompt
                yield asking("judge", settings, each.count, prompt, exact=each.exact, limit=call.max_tokens)
            else:  # it may take many texts in one call, and is asked about each text once
                yield Calls("judge", call.model, each.count, False, each.count * shown, NOTHING)


def at_most(run: Run, stage: str, key: str, count: int, messages: int) -> Calls:
    """For an adaptive stage: up to `count` calls, in conversations of up to `messages` messages."""
    settings = run.params.models[key]
    history = (reply_tokens(settings) + TEMPLATE) * np.array([1, messages])
    return asking(stage, settings, count, 3 * UNWRITTEN_TEXT + history, exact=False)


def _settings_of(run: Run, name: str) -> ModelEntry:
    """Of the run's models with this name, the one that may write most."""
    named = [entry for key, entry in run.params.models.items() if run.settings(key).name == name]
    return max(named, key=lambda entry: entry.max_tokens, default=ModelEntry(name=name))
