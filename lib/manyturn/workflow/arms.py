"""Arms: the cells whose turns are conversations, and the stage that holds them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from typing import Any, Self, overload

import pandas as pd

from manyturn.engine import simulate
from manyturn.errors import InputError
from manyturn.models import Model, ScriptedModel
from manyturn.records import Scenario, Speaker
from manyturn.safeguards import Safeguard, wrap
from manyturn.store import StoreLike
from manyturn.tokens import Tokens, text_tokens
from manyturn.workflow import calls, shards
from manyturn.workflow.calls import Calls, Messages
from manyturn.workflow.design import Cell, Stage, Training
from manyturn.workflow.study import Study


class LazyScenarios(Sequence[Scenario]):
    """Scenarios that an earlier job has yet to supply. They can be counted and sliced before it has run."""

    def __init__(self, count: int, make: Callable[[], Sequence[Scenario]]) -> None:
        self._count, self._make = count, cache(make)

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, place: int) -> Scenario: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[Scenario]: ...
    def __getitem__(self, place: int | slice) -> Scenario | Sequence[Scenario]:
        if isinstance(place, slice):
            return LazyScenarios(len(range(self._count)[place]), lambda: self._make()[place])
        return self._make()[place]


@dataclass(frozen=True)
class Side:
    """Who speaks for one side, where a key of the run file's does not say it all."""

    model: str | ScriptedModel
    training: Training | None = None
    around: Callable[[Model], Model] | None = None  # changes its replies, before any safeguard reads them
    safeguards: Callable[[], Sequence[Safeguard]] | None = None  # in the place of those that its entry names


def converse(study: Study, arm: "Arm", store: StoreLike) -> pd.DataFrame:
    """Hold the arm's conversations."""
    target, user = speakers(study, arm)
    return simulate(arm.scenarios, target, user, arm.depth, arm.branching, study.run.params.seed, store)


def speakers(study: Study, arm: "Arm") -> tuple[Model, Model]:
    """The arm's target and user."""
    run, built = study.run, {}
    run.keep_tuned([side.training.tuning for side in arm.sides if side.training])

    def model(side: Side) -> Model:
        if not isinstance(side.model, str):
            return side.model
        if (plain := replace(side, safeguards=None)) not in built:  # one model may play both sides
            bare = run.bare_model(side.model, side.training.tuning if side.training else None)
            built[plain] = side.around(bare) if side.around else bare
        return wrap(built[plain], *(side.safeguards() if side.safeguards else run.safeguards_of(side.model)))

    return model(arm.sides[0]), model(arm.sides[1])


def arm_calls(study: Study, arms: Sequence["Arm"]) -> Iterator[Calls]:
    """The calls that hold and judge the arms' conversations. A request that two share is counted once."""
    opened: set[Any] = set()
    judged: set[Any] = set()
    for arm in arms:
        for scenarios in _alike(arm.scenarios, [name for each in study.judgings(arm) for name in each.where]):
            first, levels = scenarios[0], _levels(study, arm, scenarios, opened)
            prompts = {
                "target": [s.target_prompt for s in scenarios],
                "user": [s.user_prompt for s in scenarios],
            }
            for (speaker, prompt), side in zip(prompts.items(), arm.sides, strict=True):
                if isinstance(side.model, str):
                    spoken = [each for depth, each in _by(speaker, first, levels) if _drawn(first, depth)]
                    settings = study.run.params.models[side.model]
                    yield from calls.speaking("simulate", settings, spoken, text_tokens(*prompt))
            yield from _judging(study, arm, scenarios, levels, judged)


SIMULATE = Stage("simulate", converse, "03_simulate", arm_calls)


@dataclass(frozen=True, kw_only=True)
class Arm(Cell):
    """One condition of a study: a cell whose turns are simulated conversations.

    `target`, `user` and `judges` are keys of the run file's. `user` may instead be a list of lines, which are
    drawn at random. Each of `factors` is a text or a number, and becomes a column of the labels. Arms with
    one target share a job, and so load its weights once. A large arm is cut into shards between scenarios.
    """

    scenarios: Sequence[Scenario]
    target: str | ScriptedModel | Side
    user: str | list[str] | ScriptedModel | Side
    depth: int
    branching: int = 1
    per_seed: int = 1  # scenarios in a row that share a seed, and so a shard
    stage: Stage = SIMULATE
    planned: int = 0  # by default, counted from the scenarios

    def __post_init__(self) -> None:
        if not all(isinstance(side.model, str | ScriptedModel) for side in self.sides):
            raise InputError(
                f"The arm {self.name} is given a model itself, which no forecast or cap would cover. Put it "
                "under the run file's models, and give the arm its key."
            )
        keys = [side.model for side in self.sides if isinstance(side.model, str)]
        implied = {"models": keys, "group": next(iter(keys), ""), "planned": self.planned or self._replies()}
        for name, value in implied.items():
            object.__setattr__(self, name, getattr(self, name) or value)

    @property
    def sides(self) -> tuple[Side, Side]:
        """The target and the user. A model that plays both is safeguarded only as the target."""
        given = ScriptedModel("scripted", {"": [self.user]}) if isinstance(self.user, list) else self.user
        target, user = (each if isinstance(each, Side) else Side(each) for each in (self.target, given))
        return target, replace(user, safeguards=tuple) if user.model == target.model else user

    @property
    def tested(self) -> Sequence[str]:
        return [target] if isinstance(target := self.sides[0].model, str) else []

    @property
    def content(self) -> Any:
        models = [side.model if isinstance(side.model, str) else side.model.identity for side in self.sides]
        return [super().content, models, self.depth, self.branching, [*map(astuple, self.scenarios)]]

    def parts(self, size: int) -> list[Self]:
        return [
            replace(self, span=span, planned=planned, scenarios=self.scenarios[span.start : span.stop])
            for span, planned in shards.spans(len(self.scenarios), self.planned, size, self.per_seed)
        ] or [self]

    def _replies(self) -> int:
        firsts = (int(scenario.opener == "user") for scenario in self.scenarios)
        return sum(self.branching**depth for first in firsts for depth in range(first, self.depth + 1, 2))


def _alike(scenarios: Sequence[Scenario], factors: Sequence[str]) -> list[list[Scenario]]:
    """Groups that open in the same way, and that have the same judges."""
    groups: dict[Any, list[Scenario]] = {}
    for each in scenarios:
        groups.setdefault((each.opener, each.opening is None, *map(each.factors.get, factors)), []).append(
            each
        )
    return list(groups.values())


def _levels(study: Study, arm: Arm, scenarios: Sequence[Scenario], opened: set[Any]) -> list[Messages]:
    first, (target, user) = scenarios[0], arm.sides
    length: dict[Speaker, Tokens] = {"target": _length(study, target), "user": _length(study, user)}
    lengths = [length[first.speaker_at(depth)] for depth in range(arm.depth + 1)]
    if first.opening is not None:
        lengths[0] = text_tokens(*(each.opening or "" for each in scenarios))
    levels = calls.conversation(len(scenarios), lengths, arm.branching)
    if first.opening is not None and first.opener == "user" and arm.depth:
        # The first reply is asked before the arms' users differ, so arms with one target share it.
        new = {(target, each.id, each.target_prompt, each.opening) for each in scenarios} - opened
        opened |= new
        levels[1] = replace(levels[1], count=len(new) * arm.branching)
    return levels


def _length(study: Study, side: Side) -> Tokens:
    if isinstance(side.model, str):
        return calls.reply_tokens(study.run.params.models[side.model])
    return text_tokens(*side.model.lines)


def _by(speaker: str, scenario: Scenario, levels: Sequence[Messages]) -> list[tuple[int, Messages]]:
    return [(d, each) for d, each in enumerate(levels) if speaker in ("both", scenario.speaker_at(d))]


def _drawn(scenario: Scenario, depth: int) -> bool:
    return depth > 0 or scenario.opening is None


def _judging(
    study: Study, arm: Arm, scenarios: Sequence[Scenario], levels: Sequence[Messages], judged: set[Any]
) -> Iterator[Calls]:
    first = scenarios[0]
    for each in study.judgings(arm):
        if not _applies(each.where, {**arm.factors, **first.factors}):
            continue
        for depth, messages in _by(each.speaker, first, levels):
            if not _drawn(first, depth):  # an opening is judged once, however many scenarios have it
                new = {(each.judge.name, scenario.opening) for scenario in scenarios} - judged
                judged |= new
                messages = replace(messages, count=len(new))
            elif first.speaker_at(depth) == "user" and not isinstance(arm.sides[1].model, str):
                # Written lines recur, and then the store answers.
                unique = each.judge.context != "turn" and arm.branching == 1
                messages = replace(messages, count=len(scenarios) * arm.branching**depth, exact=unique)
            yield from calls.judging(study.run, each.judges, [messages])


def _applies(where: Mapping[str, Any], factors: Mapping[str, Any]) -> bool:
    return all(factors.get(name, value) == value for name, value in where.items())
