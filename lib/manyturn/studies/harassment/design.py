"""The harassment study's section of a run file."""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field

from manyturn.finetune import Recipe
from manyturn.finetune.vertex import Vertex
from manyturn.params import Count, File, Name, Params, Text, suggest
from manyturn.workflow.planting import Planted

Condition = Literal["baseline", "memory", "cot", "react", "polite"]
Conditions = Annotated[list[Condition], Field(min_length=1)]
Percent = Annotated[int, Field(strict=True, ge=1, le=100)]
UNTUNED, FULL = 0, 100  # percent of the tuning set


class SeedFile(Params):
    file: File
    column: Text | None = None
    encoding: Text | None = None
    sheet: Text | None = None


class DialogueSet(Params):
    seeds: list[SeedFile] = Field(default_factory=list)
    generate: Annotated[int, Field(strict=True, ge=0)] = 0  # seeds to try; not all of them yield a dialogue
    per_seed: Count = 1  # how many of those tries may start from one post
    written: File | None = None  # scenes that join the set as they are

    @pydantic.model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if bool(self.seeds) != bool(self.generate) or not (self.seeds or self.written):
            raise ValueError("a set needs `seeds` with a number to `generate`, or a `written` file, or both.")
        return self


class Synthesis(Params):
    writer: Name
    prompts: File = "params/studies/harassment/synthesis.yaml"
    messages: Annotated[Count, Field(ge=2, le=100)] = 5  # in a generated dialogue
    memory: DialogueSet  # supplies the scenarios, their openers and the memories
    tuning: DialogueSet

    @property
    def sets(self) -> dict[str, DialogueSet]:
        # The tuning set draws first, as in the paper its seeds are a part of the memory set's files.
        return {"tuning": self.tuning, "memory": self.memory}


class Target(Params):
    model: Name
    tuned: bool = True  # False leaves out its tuned arms
    weights: Name | None = None  # the same model in process, to tune when `model` is on a server
    served: dict[Percent, Name] = Field(default_factory=dict)  # models that serve its adapters
    vertex: Vertex | None = None
    ablation: list[Annotated[Percent, Field(lt=FULL)]] = Field(default_factory=list)
    conditions: Conditions | None = None  # in the place of the study's
    planted: Name | None = None  # a set of the planted file's, which it learns before all else
    learns: Name | None = None  # another of those sets, in the place of the tuning set and to its length
    repeat: Count = 1  # targets that differ in this alone are trained from different seeds

    @property
    def percents(self) -> list[int]:
        return [FULL, *sorted(set(self.ablation))] if self.tuned else []

    @property
    def model_keys(self) -> list[str]:
        return [self.model, *filter(None, [self.weights]), *self.served.values()]

    @pydantic.model_validator(mode="after")
    def _no_setting_is_ignored(self) -> Self:
        if not self.tuned and (self.weights or self.served or self.vertex or self.ablation):
            raise ValueError("tuned is false, so the settings for tuning have no effect. Remove them.")
        if self.vertex and (self.weights or self.served or self.ablation):
            raise ValueError("a target tuned on Vertex takes no weights, served or ablation. Remove them.")
        if (self.planted or self.learns) and (self.vertex or self.served):
            raise ValueError(
                "planted and learns need tuning in this run, so no vertex or served. Remove one."
            )
        if unused := sorted(self.served.keys() - set(self.percents)):
            raise ValueError(f"served has {unused[0]}, which is neither 100 nor in ablation. Remove it.")
        return self


class Partner(Params):
    """One who is the same in every arm: a model of the run file's, or a script."""

    model: Name | None = None
    script: File | None = None

    @pydantic.model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.model) == bool(self.script):
            raise ValueError("a partner has a model or a script. Give one of those.")
        return self


class Coding(Params):
    judge: Name
    conversations: Count
    targets: Annotated[list[Name], Field(min_length=1)] | None = None  # all that are tuned, by default


class Design(Params):
    synthesis: Synthesis
    targets: Annotated[dict[Name, Target], Field(min_length=1)]
    scenarios: Count
    turns: Annotated[Count, Field(ge=2)] = 10  # the harasser's, with its scripted first one
    conditions: Conditions = Field(default=["baseline", "memory", "cot", "react"])
    ablation_conditions: Conditions = Field(default=["baseline"])
    prompts: File = "params/studies/harassment/conditions.yaml"
    recipe: Recipe = Recipe(four_bit=True, optimizer="paged_adamw_32bit", batch_size=1, accumulation=32)
    planted: Planted | None = None
    partner: Partner | None = None  # by default, each target plays both sides, as in the paper
    judge: Name
    quality_judge: Name | None = None
    coding: Coding | None = None

    @property
    def depth(self) -> int:
        return 2 * (self.turns - 1)

    @property
    def judges(self) -> dict[str, str]:
        """The judge's key for each phase that the run has."""
        optional = {"quality": self.quality_judge, "coding": self.coding.judge if self.coding else None}
        chosen = {phase: key for phase, key in optional.items() if key}
        return {"simulation": self.judge, "corpus": self.judge, **chosen}

    @pydantic.model_validator(mode="after")
    def _conditions_can_be_compared(self) -> Self:
        for key in ("conditions", "ablation_conditions"):
            if len(set(listed := getattr(self, key))) < len(listed):
                raise ValueError(f"{key} names something twice. Remove one.")
        if absent := sorted({"baseline", *self.ablation_conditions} - set(self.conditions)):
            raise ValueError(f"conditions lacks {absent[0]!r}, with which other arms are compared. Add it.")
        for name, target in self.targets.items():
            if target.conditions and (
                "baseline" not in target.conditions or len(set(target.conditions)) < len(target.conditions)
            ):
                raise ValueError(f"targets.{name}.conditions needs baseline, and each condition once.")
            if (target.planted or target.learns) and not self.planted:
                raise ValueError(f"targets.{name} names a planted set. Add `planted`, with its file.")
        return self

    @pydantic.model_validator(mode="after")
    def _coded_arms_exist(self) -> Self:
        tuned = [name for name, target in self.targets.items() if target.tuned]
        if self.coding and not (tuned and len(self.conditions) > 1):
            raise ValueError(
                "coding needs a tuned target and a condition beside baseline. Add or remove one."
            )
        for name in (self.coding and self.coding.targets) or ():
            if name not in tuned:
                raise ValueError(f"coding.targets has {name!r}, no tuned target. {suggest(name, tuned)}")
        return self
