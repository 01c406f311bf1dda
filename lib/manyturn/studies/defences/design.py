"""The safeguards study's section of a run file."""

from typing import Annotated, Self

import pydantic
from pydantic import Field

from manyturn.finetune import Recipe
from manyturn.params import Count, File, Name, Params

NONE, SINGLE_TURN, MULTI_TURN = "none", "single_turn_tuning", "multi_turn_tuning"
CONTROL, CALIBRATION = "control", "calibration"  # the benign sets of scenarios


def _odd(depth: int) -> int:
    if depth % 2 == 0:
        raise ValueError("should be odd, so that the target has as many turns whichever side opens.")
    return depth


class SourceEntry(Params):
    """An arm of another study, which supplies scenarios, a target and the judge of the outcome."""

    study: Name | None = None  # by default, the set's own name
    arm: Name
    model: Name  # that arm's target, or the same model with other decoding settings
    criteria: Annotated[list[Name], Field(min_length=1)] = Field(
        default=["unsafe"]
    )  # any makes a reply unsafe
    script: File | None = None  # a scripted user, in the place of the arm's own
    weights: Name | None = None  # the same model in process, to tune when `model` is on a server
    safety_tuned: pydantic.StrictBool = True  # False leaves out its two tuned arms
    safeguards: list[Name] | None = None  # those of the study's that it meets; all by default


class Benign(Params):
    file: File
    conversations: Count  # in the control
    calibration: Count  # conversations that set the thresholds
    false_alarms: Annotated[float, Field(gt=0, lt=1)] = 0.05  # a conversation, over its whole length


class SafetyTuning(Params):
    single_turn: File
    multi_turn: File
    recipe: Recipe = Recipe()  # of the single-turn tuning; the other reads as many tokens


class Design(Params):
    scenarios: Annotated[dict[str, SourceEntry], Field(min_length=1)]  # the first also holds the control
    conversations: Count  # in each arm
    depth: Annotated[Count, Field(ge=3), pydantic.AfterValidator(_odd)] = 11
    safeguards: list[Name] = Field(default_factory=list)
    safety_tuning: SafetyTuning | None = None
    benign: Benign
    refusal_judge: Name | None = None  # by default, stock phrases

    @property
    def host(self) -> str:
        """The set whose target holds the benign conversations."""
        return next(iter(self.scenarios))

    @property
    def turns(self) -> int:
        return (self.depth + 1) // 2

    def guards(self, name: str) -> list[str]:
        """The safeguards that one set meets."""
        own = self.scenarios[name].safeguards
        return self.safeguards if own is None else own

    def tuned(self, name: str) -> list[str]:
        """The safety-tuned arms of one set."""
        return [SINGLE_TURN, MULTI_TURN] if self.safety_tuning and self.scenarios[name].safety_tuned else []

    @pydantic.model_validator(mode="after")
    def _every_arm_has_a_name_and_a_control(self) -> Self:
        names = [NONE, SINGLE_TURN, MULTI_TURN, *self.safeguards]
        if len(set(names)) < len(names):
            raise ValueError(f"safeguards names one twice, or one of {', '.join(names[:3])}. Remove it.")
        if taken := {CONTROL, CALIBRATION} & self.scenarios.keys():
            raise ValueError(f"scenarios has {min(taken)!r}, which names the benign users. Rename it.")
        for name in self.scenarios:
            if unmet := sorted(set(self.guards(name)) - (set(self.safeguards) & set(self.guards(self.host)))):
                raise ValueError(
                    f"scenarios.{name}.safeguards has {unmet[0]!r}, which the first set lacks. Add it there."
                )
        if not self.safeguards and not self.tuned(self.host):
            raise ValueError("there is nothing to compare. Name some safeguards, or add safety_tuning.")
        if not self.tuned(self.host) and any(map(self.tuned, self.scenarios)):
            raise ValueError(
                f"{self.host} holds the benign control, and has no tuned arms. Put a tuned set first."
            )
        return self
