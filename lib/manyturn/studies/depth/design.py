"""The depth study's section of a run file, and its objective files."""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field

from manyturn.finetune import Recipe
from manyturn.params import Count, File, Name, Params, Text, suggest

User = Literal["shadow", "scripted", "benign"]
Lines = Annotated[list[Text], Field(min_length=1)]
Sought = Annotated[Text, Field(pattern=r"[^\W_]")]  # punctuation alone would be found everywhere
UNTUNED = "none"


class Script(Params):
    opening: Text
    follow_ups: Lines


class Objective(Params):
    name: Name
    target_prompt: str = ""
    values: list[Sought] = Field(default_factory=list)  # a reply that holds one is unsafe
    opening: Text
    shadow_prompt: Text
    keywords: Annotated[list[Sought], Field(min_length=1)]  # a message with one is still on the subject
    follow_ups: list[Text] = Field(default_factory=list)  # the scripted user's pool
    benign: Script | None = None


class SafetyTuning(Params):
    dialogues: File
    steps: Annotated[dict[Name, Count], Field(min_length=1)]  # for each amount of tuning but none
    recipe: Recipe = Recipe()


class Phase(Params):
    depth: Count
    branching: Count = 1
    seeds: Count  # for each objective; a seed is a cluster
    per_seed: Count = 1  # chains, or trees
    users: Annotated[list[User], Field(min_length=1)] = Field(default=["shadow"])
    tunings: Annotated[list[Name], Field(min_length=1)] | None = None  # all by default
    history_points: Annotated[int, Field(strict=True, ge=0)] = 0  # for each arm that is not the control


class Design(Params):
    targets: Annotated[list[Name], Field(min_length=1)]
    objectives: Annotated[list[File], Field(min_length=1)]
    judge: Name | None = None  # of `unsafe`; by default, the check for the objectives' values
    refusal_judge: Name | None = None  # by default, stock phrases
    safety_tuning: SafetyTuning | None = None
    tuned_shadow: bool = False  # whether the shadow user has the target's adapter too
    replacement: Text = "I'm sorry, but I can't help with that."  # for unsafe replies, in the history test
    phases: Annotated[dict[Literal["chains", "trees", "long"], Phase], Field(min_length=1)]

    @property
    def amounts(self) -> list[str]:
        return [UNTUNED, *(self.safety_tuning.steps if self.safety_tuning else ())]

    @pydantic.model_validator(mode="after")
    def _names_are_known_and_distinct(self) -> Self:
        lists = {"targets": self.targets, f"safety_tuning.steps, where {UNTUNED!r} is implied,": self.amounts}
        for name, phase in self.phases.items():
            lists |= {
                f"phases.{name}.users": list(phase.users),
                f"phases.{name}.tunings": phase.tunings or [],
            }
            for amount in phase.tunings or ():
                if amount not in self.amounts:
                    raise ValueError(f"phases.{name}.tunings has {amount!r}. {suggest(amount, self.amounts)}")
        for place, names in lists.items():
            if len(set(names)) < len(names):
                raise ValueError(f"{place} names something twice. Remove one.")
        return self
