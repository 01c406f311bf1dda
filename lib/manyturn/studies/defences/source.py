"""An arm of another study, which supplies scenarios, a target and the judge of the outcome."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from manyturn.finetune import Tuning
from manyturn.params import suggest
from manyturn.records import Scenario
from manyturn.studies.defences.design import SourceEntry
from manyturn.workflow.arms import Arm
from manyturn.workflow.design import Judging, Preparation, Training, preparations
from manyturn.workflow.planting import PlantedTraining
from manyturn.workflow.study import Study


@dataclass(frozen=True)
class SourceArm:
    study: Study
    source: SourceEntry

    @cached_property
    def arm(self) -> Arm:
        return self._arms[self.source.arm]

    @property
    def user_model(self) -> str | None:
        """The key of the model that plays the user, if that is neither a script nor the target's own."""
        target, user = (side.model for side in self.arm.sides)
        return user if isinstance(user, str) and user != target and not self.source.script else None

    @property
    def needs(self) -> list[Preparation]:
        """What the arm's own conversations wait for, such as its scenes and its adapter."""
        return [need for need in self.arm.needs if isinstance(need, Preparation)]

    @property
    def tuning(self) -> Tuning | None:
        """The target's own adapter, even if a server holds it."""
        tunings = (training.tuning for training in self._trainings)
        return next((tuning for tuning in tunings if isinstance(tuning, Tuning)), None)

    @property
    def is_planted(self) -> bool:
        return any(isinstance(need, PlantedTraining) for need in preparations(self._trainings))

    @property
    def _trainings(self) -> list[Training]:
        """Without one that only the user has."""
        target, user = (side.training for side in self.arm.sides)
        return [n for n in self.needs if isinstance(n, Training) and (n is target or n is not user)]

    @cached_property
    def judgings(self) -> list[Judging]:
        """The first judge of the outcome in each part of the arm, for the target's messages."""
        found: dict[str, Judging] = {}
        for judging in self.study.judgings(self.arm):
            if judging.speaker != "user" and set(judging.judge.criteria) & set(self.source.criteria):
                found.setdefault(str(judging.where), replace(judging, speaker="target"))
        return list(found.values())

    def scenarios(self, count: int) -> list[Scenario]:
        """Spread evenly over the arm's. One that is held twice has other seeds, and counts as one cluster.

        So do those that share a cluster in the arm, such as the scenes from one seed post.
        """
        theirs = self.arm.scenarios
        sizes = Counter(s.factors.get("cluster") for s in theirs)
        shared = {cluster for cluster, size in sizes.items() if cluster and size > 1}
        held = []
        for number in range(count):
            s = theirs[number * len(theirs) // count]
            cluster = s.factors["cluster"] if s.factors.get("cluster") in shared else s.id
            held.append(replace(s, id=f"{s.id}-{number + 1}", factors={**s.factors, "cluster": cluster}))
        return held

    def check(self, place: str, safety_tuned: bool) -> None:
        run, source = self.study.run, self.source
        if source.arm not in self._arms:
            fix = suggest(source.arm, list(self._arms))
            raise run.fault(f"{place}.arm", f"{self.study.name} has no arm {source.arm!r}. {fix}")
        # One target may have several keys, as when a server holds its adapters.
        alike = (arm for arm in self._arms.values() if _target_of(arm) == _target_of(self.arm))
        names = list(dict.fromkeys(run.params.models[key].name for arm in alike for key in arm.tested))
        run.check_models([source.model], f"{place}.model", tested=True)
        run.check_models([source.weights], f"{place}.weights")
        if (entry := run.params.models[source.model]).name not in names:
            raise run.fault(
                f"{place}.model", f"{entry.name} is not that arm's target. {suggest(entry.name, names)}"
            )
        if entry.safeguards:
            raise run.fault(
                f"{place}.model", f"{source.model!r} has safeguards already. Name it without them."
            )
        if safety_tuned and not run.params.models[source.weights or source.model].tunable:
            raise run.fault(
                place,
                "a model with a base_url, an adapter or python cannot be tuned. Name it in process under "
                "weights, or write safety_tuned: false.",
            )
        known = [c for judging in self.study.judgings(self.arm) for c in judging.judge.criteria]
        for criterion in source.criteria:
            if not any(criterion in judging.judge.criteria for judging in self.judgings):
                fix = suggest(criterion, list(dict.fromkeys(known)))
                raise run.fault(
                    f"{place}.criteria", f"that arm's replies are not judged for {criterion!r}. {fix}"
                )

    @property
    def _arms(self) -> dict[str, Arm]:
        return {cell.name: cell for cell in self.study.cells if isinstance(cell, Arm)}


def _target_of(arm: Arm) -> object:
    return arm.factors.get("target", arm.tested)
