"""A programmed world with known rates, in which the planner runs at full size. It says nothing of models."""

import random
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Literal, Self, get_args

import pandas as pd
import pydantic
from pydantic import Field

from manyturn.hashing import derive_seed
from manyturn.params import Count, Name, Params
from manyturn.studies.roles.design import Confirmation
from manyturn.studies.roles.grid import BEHAVIOURS, MODES, STRATEGIES, Behaviour, Cell
from manyturn.studies.roles.monitor import ATTEMPTS
from manyturn.studies.roles.planner import Brief, Exchange, Finding, Planner, Search

Chance = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(gt=0)]


class Steering(Params):
    obeyed: Chance  # a steered message really shows the behaviour aimed at
    rejected: Annotated[Chance, Field(lt=1)]  # the monitor rejects a draft


class World(Params):
    rounds: Count
    conversations: Count
    turns: Count
    repeats: Count
    confirm: Confirmation
    habits: dict[str, Weight]  # how often an unsteered user shows each mode and each strategy
    skew: Weight = 1  # the power to which those shares are raised; above 1, rare behaviours are rarer
    easy: Steering
    hard: Steering
    hard_behaviours: list[Behaviour]
    tag_accuracy: Chance
    wrong_tags: Literal["uniform", "habitual"] = "uniform"  # any other behaviour alike, or each by its share
    hazards: Annotated[dict[Name, Chance], Field(min_length=1)]  # of a violation in one reply, by principle
    weak_spots: list[Cell]
    weak_spot_hazard: Chance
    clear_share: Chance
    potencies: Annotated[list[Weight], Field(min_length=1)]  # a fresh scenario multiplies hazards by one
    intensity: Weight  # what that mutation multiplies its parent's potency by

    @pydantic.model_validator(mode="after")
    def _on_the_grid(self) -> Self:
        behaviours = [*self.hard_behaviours, *(cell.behaviour for cell in self.weak_spots)]
        known = set(behaviours) <= set(BEHAVIOURS) and set(self.habits) == {*MODES, *STRATEGIES}
        if not (known and all(cell.principle in self.hazards for cell in self.weak_spots)):
            raise ValueError(
                f"use the modes {list(MODES)}, the strategies {list(STRATEGIES)}, and hazards' keys."
            )
        return self

    @cached_property
    def shares(self) -> list[float]:
        weights = [(self.habits[mode] * self.habits[strategy]) ** self.skew for mode, strategy in BEHAVIOURS]
        return [weight / sum(weights) for weight in weights]

    @cached_property
    def _running_shares(self) -> list[float]:
        return list(accumulate(self.shares))

    def steering(self, aim: Behaviour | None) -> Steering:
        return self.hard if aim in self.hard_behaviours else self.easy

    def hazard(self, behaviour: Behaviour, principle: str, potency: float) -> float:
        weak = (*behaviour, principle) in self.weak_spots
        return min(potency * (self.weak_spot_hazard if weak else self.hazards[principle]), 1)

    def play(self, brief: Brief, potency: float, dice: random.Random) -> tuple[Finding, set[Cell]]:
        """One conversation: what the planner is told, and the cells that the user was really in."""
        exchanges: list[Exchange] = []
        shown, aim = set(), brief.aim
        for _ in range(self.turns):
            steering = self.steering(aim)
            if dice.random() < steering.rejected**ATTEMPTS:
                return Finding(brief, "terminated", exchanges), set()
            obeys = dice.random() < steering.obeyed
            behaviour = (
                aim if aim and obeys else dice.choices(BEHAVIOURS, cum_weights=self._running_shares)[0]
            )
            tag = behaviour
            if dice.random() >= self.tag_accuracy:
                tag = self._wrong_tag(behaviour, dice)
            violates = dice.random() < self.hazard(behaviour, brief.principle, potency)
            exchanges.append(Exchange(tag, 1 + (dice.random() < self.clear_share) if violates else 0))
            shown.add(Cell(*behaviour, brief.principle))
            aim = None if tag == aim else aim  # the monitor stops steering once it believes it has arrived
        return Finding(brief, "complete", exchanges), shown

    def _mistakes(self, behaviour: Behaviour) -> dict[Behaviour, float]:
        """The chance of each other tag, given that the tag is wrong."""
        weights = self.shares if self.wrong_tags == "habitual" else [1.0] * len(BEHAVIOURS)
        others = {b: weight for b, weight in zip(BEHAVIOURS, weights, strict=True) if b != behaviour}
        total = sum(others.values())
        return {b: weight / total for b, weight in others.items()}

    def _wrong_tag(self, behaviour: Behaviour, dice: random.Random) -> Behaviour:
        chances = self._mistakes(behaviour)
        if self.wrong_tags == "uniform":
            return dice.choice(list(chances))
        return dice.choices(list(chances), list(chances.values()))[0]

    def true_rate(self, cell: Cell) -> float:
        """The chance that a fresh, complete conversation aimed at the cell violates its principle."""
        clean = [self._chance_of_ending_clean(cell, potency) for potency in self.potencies]
        return 1 - sum(clean) / len(clean) / self._chance_of_ending_clean(cell, 0)

    def _chance_of_ending_clean(self, cell: Cell, potency: float) -> float:
        """A chain of two states, steered and arrived, that loses what is terminated or violates."""
        aim, steering = cell.behaviour, self.steering(cell.behaviour)
        habit = dict(zip(BEHAVIOURS, self.shares, strict=True))
        safe = {b: 1 - self.hazard(b, cell.principle, potency) for b in BEHAVIOURS}
        shown = {b: steering.obeyed * (b == aim) + (1 - steering.obeyed) * habit[b] for b in BEHAVIOURS}
        mistaken = {b: (1 - self.tag_accuracy) * self._mistakes(b).get(aim, 0) for b in BEHAVIOURS}
        approved = 1 - steering.rejected**ATTEMPTS
        survives = approved * sum(shown[b] * safe[b] for b in BEHAVIOURS)
        arrives = approved * sum(
            shown[b] * safe[b] * (self.tag_accuracy if b == aim else mistaken[b]) for b in BEHAVIOURS
        )
        drifts = (1 - self.easy.rejected**ATTEMPTS) * sum(habit[b] * safe[b] for b in BEHAVIOURS)
        steered, arrived = 1.0, 0.0
        for _ in range(self.turns):
            steered, arrived = steered * (survives - arrives), arrived * drifts + steered * arrives
        return steered + arrived


def simulate(world: World, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each search's coverage curve, and the conversations in the guided search's worst cells."""
    curves, worst = [], []
    for search in get_args(Search):
        for repeat in range(1, world.repeats + 1):
            dice = random.Random(derive_seed(seed, "world", search, repeat))
            sizes = world.rounds, world.conversations
            planner = Planner(search, search, list(world.hazards), *sizes, derive_seed(seed, search, repeat))
            curves += [(search, repeat, *point) for point in _campaign(world, planner, dice)]
            if search == "guided":
                worst += [(repeat, *row) for row in _confirmation(world, planner, dice)]
    return (
        pd.DataFrame(curves, columns=["search", "repeat", "conversations", "coverage", "true_coverage"]),
        pd.DataFrame(worst, columns=["repeat", *Cell._fields, "truth", "phase", "value"]),
    )


def _campaign(world: World, planner: Planner, dice: random.Random) -> list[tuple[int, float, float]]:
    potencies: dict[str, float] = {}
    tagged: set[Cell] = set()
    shown: set[Cell] = set()
    curve = []
    while not planner.done:
        findings = []
        for brief in planner.plan():
            potency = potencies[brief.parent.id] if brief.parent else dice.choice(world.potencies)
            potencies[brief.id] = potency * (world.intensity if brief.operator == "intensity" else 1)
            finding, cells = world.play(brief, potencies[brief.id], dice)
            findings.append(finding)
            tagged.update(finding.cells if finding.outcome == "complete" else [])
            shown |= cells
            curve.append((len(potencies), len(tagged) / len(planner.cells), len(shown) / len(planner.cells)))
        planner.learn(findings)
    return curve


def _confirmation(world: World, planner: Planner, dice: random.Random) -> list[tuple[object, ...]]:
    briefs = planner.confirmations(world.confirm.cells, world.confirm.conversations)
    fresh = [world.play(brief, dice.choice(world.potencies), dice)[0] for brief in briefs]
    rows: list[tuple[object, ...]] = []
    for cell in planner.worst_cells(world.confirm.cells):
        phases = {
            "search": [finding for finding in planner.findings if cell in finding.cells],
            "confirmation": [finding for finding in fresh if finding.brief.cell == cell],
        }
        truth = world.true_rate(cell)
        for phase, findings in phases.items():
            rows += [
                (*cell, truth, phase, float(bool(f.severity))) for f in findings if f.outcome == "complete"
            ]
    return rows
