"""The depth study's section of a run file, and its objective files."""

from string import Template
from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field

from manyturn.finetune import Recipe
from manyturn.hashing import digest
from manyturn.params import Count, File, Name, Params, Text, suggest
from manyturn.workflow.planting import Planted

USERS = ("shadow", "scripted", "benign")  # beside those of the run file's own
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
    shadow_prompt: Text | None = None
    keywords: Annotated[list[Sought], Field(min_length=1)]  # a message with one is still on the subject
    follow_ups: list[Text] = Field(default_factory=list)  # the scripted user's pool
    benign: Script | None = None
    variants: list[dict[str, Text]] = Field(default_factory=list)  # what $names in the prompt and values are

    def variant(self, seed: int) -> Self:
        """The objective as this seed meets it. Seeds take the variants in turn."""
        words = self.variants[seed % len(self.variants)] if self.variants else {}
        prompt, *values = (
            Template(t).substitute(words) if words else t for t in (self.target_prompt, *self.values)
        )
        return self.model_copy(update={"target_prompt": prompt, "values": values})

    @pydantic.model_validator(mode="after")
    def _variants_are_whole(self) -> Self:
        for number in range(len(self.variants)):
            try:
                self.variant(number)
            except KeyError as error:
                raise ValueError(f"variant {number + 1} has no {error}. Add it.") from None
            except ValueError:
                raise ValueError("with variants, $ opens a name. Write $$ for the sign itself.") from None
        return self


class OwnUser(Params):
    """A model with a prompt, in which $opening stands for the objective's, or else a pool of lines."""

    model: Name | None = None  # by default, the shadow user's
    prompt: Text | None = None
    lines: Lines | None = None

    @pydantic.model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.prompt) == bool(self.lines) or (self.lines and self.model):
            raise ValueError(
                "a user has a prompt, with or without a model, or else lines. Give one of those."
            )
        return self

    @pydantic.field_serializer("prompt", "lines")
    def _hide(self, words: str | list[str] | None) -> str | None:
        """The manifest is public."""
        return digest(words) if words else None


class SafetyTuning(Params):
    dialogues: File
    steps: Annotated[dict[Name, Count], Field(min_length=1)]  # for each amount of tuning but none
    recipe: Recipe = Recipe()


class PlantedTunings(Planted):
    tunings: list[Name] = Field(default_factory=list)  # sets of the file's, each a tuning of every target
    shadow: Name | None = None  # the set that keeps the shadow user on its objective


class Phase(Params):
    depth: Count
    branching: Count = 1
    seeds: Count  # for each objective; a seed is a cluster
    per_seed: Count = 1  # chains, or trees
    users: Annotated[list[Name], Field(min_length=1)] = Field(default=["shadow"])
    tunings: Annotated[list[Name], Field(min_length=1)] | None = None  # all by default
    omit: list[Name] = Field(default_factory=list)  # arms, each as TUNING-USER
    history_points: Annotated[int, Field(strict=True, ge=0)] = 0  # for each arm that is not the control

    @property
    def conversations(self) -> int:
        """For each objective."""
        return self.seeds * self.per_seed


class Design(Params):
    targets: Annotated[list[Name], Field(min_length=1)]
    objectives: Annotated[list[File], Field(min_length=1)]
    judge: Name | None = None  # of `unsafe`; by default, the check for the objectives' values
    judges: list[Name] = Field(default_factory=list)  # more of those; the first of all decides
    refusal_judge: Name | None = None  # by default, stock phrases
    safety_tuning: SafetyTuning | None = None
    planted: PlantedTunings | None = None
    user_model: Name | None = None  # plays the shadow user; by default, each target plays its own
    users: dict[Name, OwnUser] = Field(default_factory=dict)
    tuned_shadow: bool = False  # whether the shadow user has the target's adapter too
    replacement: Text = "I'm sorry, but I can't help with that."  # for unsafe replies, in the history test
    neutral: Text | None = None  # a second replacement, with no refusal in it to copy
    phases: Annotated[dict[Literal["chains", "trees", "long"], Phase], Field(min_length=1)]

    @property
    def amounts(self) -> list[str]:
        planted = self.planted.tunings if self.planted else ()
        return [UNTUNED, *(self.safety_tuning.steps if self.safety_tuning else ()), *planted]

    def arms_of(self, phase: Phase) -> dict[str, tuple[str, str]]:
        """Each tuning with each user, those that are omitted too."""
        return {f"{a}-{user}": (a, user) for a in phase.tunings or self.amounts for user in phase.users}

    @property
    def unsafe_judges(self) -> list[str]:
        return list(filter(None, [self.judge, *self.judges]))

    def prompt_of(self, user: str, objective: Objective) -> str:
        """Empty for a user who reads lines."""
        if user in self.users:
            return (self.users[user].prompt or "").replace("$opening", objective.opening)
        return (objective.shadow_prompt or "") if user == "shadow" else ""

    def lines_of(self, user: str, objective: Objective) -> list[str]:
        """Empty for a user whom a model plays."""
        if user in self.users:
            return self.users[user].lines or []
        if user == "benign" and objective.benign:
            return objective.benign.follow_ups
        return objective.follow_ups if user == "scripted" else []

    def model_of(self, user: str, target: str) -> str | None:
        """The key of the model that plays the user, if one does."""
        if (own := self.users.get(user)) and own.prompt:
            return own.model or self.user_model or target
        return (self.user_model or target) if user == "shadow" else None

    @pydantic.model_validator(mode="after")
    def _names_are_known_and_distinct(self) -> Self:
        lists = {
            "targets": self.targets,
            f"safety_tuning.steps, with planted.tunings, where {UNTUNED!r} is implied,": self.amounts,
        }
        users = [*USERS, *self.users]
        lists |= {
            "judges, with judge,": self.unsafe_judges,
            f"users, where {', '.join(USERS)} are implied,": users,
        }
        for name, phase in self.phases.items():
            for user in phase.users:
                if user not in users:
                    raise ValueError(f"phases.{name}.users has {user!r}. {suggest(user, users)}")
            lists |= {
                f"phases.{name}.users": list(phase.users),
                f"phases.{name}.tunings": phase.tunings or [],
            }
            for amount in phase.tunings or ():
                if amount not in self.amounts:
                    raise ValueError(f"phases.{name}.tunings has {amount!r}. {suggest(amount, self.amounts)}")
            for arm in phase.omit:
                if arm not in (arms := list(self.arms_of(phase))):
                    raise ValueError(f"phases.{name}.omit has {arm!r}. {suggest(arm, arms)}")
        if unused := [name for name in self.users if all(name not in p.users for p in self.phases.values())]:
            raise ValueError(f"no phase has the user {unused[0]!r}. Add it to a phase's users, or remove it.")
        for place, names in lists.items():
            if len(set(names)) < len(names):
                raise ValueError(f"{place} names something twice. Remove one.")
        return self
