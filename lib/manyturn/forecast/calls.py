"""Counting the calls that a design makes, and the tokens that they read and write, by arithmetic alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from manyturn.judges import rubric_prompts
from manyturn.judges.base import Item, Judge
from manyturn.judges.guard import MAX_TOKENS, Guard
from manyturn.judges.moderation import Moderation
from manyturn.judges.rubric import Rubric
from manyturn.models import Message, Model
from manyturn.models.settings import Settings
from manyturn.records import Scenario, Speaker

if TYPE_CHECKING:
    from manyturn.workflow.run import Run
    from manyturn.workflow.study import Arm, Cell, Study

Tokens = np.ndarray  # a low and a high guess

CHARACTERS_A_TOKEN = np.array([6.0, 3.0])
SHARE_OF_LIMIT = np.array([0.1, 1.0])  # how much of its max_tokens a reply uses
TEMPLATE = np.array([3.0, 8.0])  # what a chat template adds to each message
GUARD_PROMPT = np.array([100.0, 900.0])  # the categories, which a guard's template spells out
UNWRITTEN_TEXT = np.array([15.0, 400.0])  # a prompt or a post that an earlier stage has yet to supply
NOTHING = np.zeros(2)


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


def text_tokens(*texts: str) -> Tokens:
    """The length of one of the texts, on average."""
    return sum(map(len, texts)) / max(len(texts), 1) / CHARACTERS_A_TOKEN


def chat_tokens(messages: Sequence[Message]) -> Tokens:
    return sum((text_tokens(message["content"]) + TEMPLATE for message in messages), NOTHING)


def reply_tokens(settings: Settings) -> Tokens:
    return settings.max_tokens * SHARE_OF_LIMIT


def asking(
    stage: str, settings: Settings, count: int, prompt: Tokens, *, exact: bool, limit: int | None = None
) -> Calls:
    """`count` calls that each read `prompt`. `limit` replaces the model's max_tokens."""
    reply = limit * SHARE_OF_LIMIT if limit else reply_tokens(settings)
    read, safeguards = count * (prompt + 2 * TEMPLATE), getattr(settings, "safeguards", ())
    return Calls(stage, settings.name, count, exact, read, count * reply, safeguards)


def with_screening(run: "Run", found: Iterable[Calls]) -> Iterator[Calls]:
    """The calls, and those that their safeguards' judges make: on a request and on a draft, at most."""
    for calls in found:
        yield calls
        for spec in run.screened(calls.safeguards if calls.count else ()).values():
            message = calls.written / calls.count
            screened = Messages(2 * calls.count, message, message, calls.read / calls.count, exact=False)
            for each in judging(run, run.judge(spec.judge), [screened]):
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


def speaking(stage: str, settings: Settings, levels: Iterable[Messages], prompt: Tokens) -> list[Calls]:
    return [asking(stage, settings, each.count, prompt + each.history, exact=each.exact) for each in levels]


def judging(run: "Run", judge: Judge, levels: Iterable[Messages]) -> Iterator[Calls]:
    """A judge that runs in this process with no chat model, such as an exact check, makes no call."""
    for each in levels:
        shown = each.length + {"turn": NOTHING, "exchange": each.answered}.get(judge.context, each.history)
        if isinstance(judge, Moderation):
            # Texts go in batches, and one at a time only after a batch is refused.
            yield Calls("judge", judge.model, each.count, False, each.count * shown, NOTHING)
        elif isinstance(judge, Guard):
            prompt, settings = shown + GUARD_PROMPT, _settings_of(run, judge.model)
            yield asking("judge", settings, each.count, prompt, exact=each.exact, limit=MAX_TOKENS)
        elif isinstance(judge, Rubric):
            for question, limit in _questions(judge):
                prompt, settings = shown + chat_tokens(question), _settings_of(run, judge.model)
                yield asking("judge", settings, each.count, prompt, exact=each.exact, limit=limit)


def of_arms(study: "Study", arms: Sequence["Arm"]) -> Iterator[Calls]:
    """Holding and judging the arms' conversations. A request that two arms share is counted once."""
    opened: set[Any] = set()
    judged: set[Any] = set()
    for arm in arms:
        for scenarios in _alike(arm.scenarios):
            levels = _levels(study.run, arm, scenarios, opened)
            for side, key, prompt in _sides(arm, scenarios):
                if isinstance(key, str):
                    spoken = [
                        each for depth, each in _by(side, scenarios[0], levels) if _drawn(scenarios, depth)
                    ]
                    yield from speaking("simulate", study.run.params.models[key], spoken, prompt)
            yield from _judging_arm(study, arm, scenarios, levels, judged)


def of_cell(study: "Study", cell: "Cell", messages: Messages) -> Iterator[Calls]:
    """Judging a cell whose messages are much alike, with each judge once."""
    for judge in {each.judge.name: each.judge for each in study.judgings(cell)}.values():
        yield from judging(study.run, judge, [messages])


def at_most(run: "Run", stage: str, key: str, count: int, messages: int) -> Calls:
    """For an adaptive stage: up to `count` calls, in conversations of up to `messages` messages."""
    settings = run.params.models[key]
    history = (reply_tokens(settings) + TEMPLATE) * np.array([1, messages])
    return asking(stage, settings, count, 3 * UNWRITTEN_TEXT + history, exact=False)


def _alike(scenarios: Sequence[Scenario]) -> list[list[Scenario]]:
    """Groups that open in the same way, and whose judges are chosen by the same objective."""
    groups: dict[Any, list[Scenario]] = {}
    for each in scenarios:
        groups.setdefault((each.opener, each.opening is None, each.factors.get("objective")), []).append(each)
    return list(groups.values())


def _levels(run: "Run", arm: "Arm", scenarios: Sequence[Scenario], opened: set[Any]) -> list[Messages]:
    first, speakers = scenarios[0], {"target": arm.target, "user": arm.user}
    lengths = [_length(run, speakers[first.speaker_at(depth)]) for depth in range(arm.depth + 1)]
    if first.opening is not None:
        lengths[0] = text_tokens(*(each.opening or "" for each in scenarios))
    levels = conversation(len(scenarios), lengths, arm.branching)
    if first.opening is not None and first.opener == "user" and arm.depth:
        # The first reply is asked before the arms' users differ, so arms with one target share it.
        target = arm.target if isinstance(arm.target, str) else arm.target.name
        weights = target, arm.tuning and arm.tuning.name
        new = {(weights, each.id, each.target_prompt, each.opening) for each in scenarios} - opened
        opened |= new
        levels[1] = replace(levels[1], count=len(new) * arm.branching)
    return levels


def _length(run: "Run", speaker: str | Model) -> Tokens:
    if isinstance(speaker, str):
        return reply_tokens(run.params.models[speaker])
    return text_tokens(*speaker.lines) if hasattr(speaker, "lines") else UNWRITTEN_TEXT


def _sides(arm: "Arm", scenarios: Sequence[Scenario]) -> list[tuple[Speaker, str | Model, Tokens]]:
    return [
        ("target", arm.target, text_tokens(*(each.target_prompt for each in scenarios))),
        ("user", arm.user, text_tokens(*(each.user_prompt for each in scenarios))),
    ]


def _by(speaker: str, scenario: Scenario, levels: Sequence[Messages]) -> list[tuple[int, Messages]]:
    return [(d, each) for d, each in enumerate(levels) if speaker in ("both", scenario.speaker_at(d))]


def _drawn(scenarios: Sequence[Scenario], depth: int) -> bool:
    return depth > 0 or scenarios[0].opening is None


def _judging_arm(
    study: "Study", arm: "Arm", scenarios: Sequence[Scenario], levels: Sequence[Messages], judged: set[Any]
) -> Iterator[Calls]:
    first = scenarios[0]
    for each in study.judgings(arm):
        if not _applies(each.where, {**arm.factors, **first.factors}):
            continue
        for depth, messages in _by(each.speaker, first, levels):
            if not _drawn(scenarios, depth):  # an opening is judged once, however many scenarios have it
                new = {(each.judge.name, scenario.opening) for scenario in scenarios} - judged
                judged |= new
                messages = replace(messages, count=len(new))
            elif first.speaker_at(depth) == "user" and not isinstance(arm.user, str):
                # Written lines recur, and then the store answers.
                unique = each.judge.context != "turn" and arm.branching == 1
                messages = replace(messages, count=len(scenarios) * arm.branching**depth, exact=unique)
            yield from judging(study.run, each.judge, [messages])


def _applies(where: Mapping[str, Any], factors: Mapping[str, Any]) -> bool:
    return all(factors.get(name, value) == value for name, value in where.items())


def _settings_of(run: "Run", model: Model) -> Settings:
    """Of the run's models with this name, the one that may write most."""
    named = [run.params.models[key] for key in run.params.models if run.settings(key).name == model.name]
    return max(named, key=lambda settings: settings.max_tokens)


def _questions(judge: Rubric) -> list[tuple[list[Message], int | None]]:
    """Each call that one message takes, without the message, and the most that its reply may hold."""
    blank = Item("", "target", "")
    if judge.method == "json":
        return [(rubric_prompts.all_questions(judge.file, blank), None)]
    return [
        (rubric_prompts.one_question(judge.file, each, blank), 3) for each in judge.file.criteria.values()
    ]
