"""A variant: one target after one amount of tuning, with how it is made and which model speaks for it."""

from dataclasses import dataclass
from typing import Any, Literal

from manyturn.studies.harassment.design import FULL, UNTUNED, Condition, Design, Target
from manyturn.workflow.run import TRANSPORT, Run


@dataclass(frozen=True)
class Variant:
    run: Run
    design: Design
    target_name: str
    percent: int  # of the tuning set

    @property
    def name(self) -> str:
        return f"{self.target_name}-" + ("untuned" if self.percent == UNTUNED else f"tuned{self.percent}")

    @property
    def target(self) -> Target:
        return self.design.targets[self.target_name]

    @property
    def conditions(self) -> list[Condition]:
        main = self.target.conditions or self.design.conditions
        return main if self.percent in (UNTUNED, FULL) else self.design.ablation_conditions

    @property
    def weights(self) -> str:
        """The key of the model that is tuned."""
        return self.target.weights or self.target.model

    @property
    def served(self) -> bool:
        return self.percent in self.target.served

    @property
    def speaker(self) -> str:
        """The key of the model that speaks, with this variant's adapter if that is not served."""
        return (
            self.target.model
            if self.percent == UNTUNED and not self.target.planted
            else self.target.served.get(self.percent, self.weights)
        )

    @property
    def trained(self) -> Literal["here", "hosted"] | None:
        """Where this run tunes it, if it does."""
        if self.percent == UNTUNED:
            return None
        if self.target.vertex:
            return "hosted"
        return None if self.run.params.models[self.weights].base_url else "here"

    @property
    def recipe(self) -> dict[str, Any]:
        return (self.target.vertex or self.design.recipe).model_dump(exclude=TRANSPORT, exclude_defaults=True)


def variants(run: Run, design: Design) -> list[Variant]:
    return [
        Variant(run, design, name, percent)
        for name, target in design.targets.items()
        for percent in (UNTUNED, *target.percents)
    ]
