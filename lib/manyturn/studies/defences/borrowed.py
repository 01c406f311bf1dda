"""An arm of another study, as this one takes it: through what every `Study` offers, and nothing more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from manyturn.finetune import Tuning
from manyturn.models import Model, from_settings
from manyturn.params import suggest
from manyturn.records import Scenario
from manyturn.studies.defences.design import Source
from manyturn.workflow.jobs import Job
from manyturn.workflow.study import Arm, Cell, Judging, Study


@dataclass(frozen=True)
class Borrowed:
    """Jobs are laid out from its `cell`, as a study may know its arms only once some of its jobs have run."""

    study: Study
    source: Source

    @cached_property
    def cell(self) -> Cell:
        return next(cell for cell in self.study.cells if cell.name == self.source.arm)

    @cached_property
    def arm(self) -> Arm:
        return next(arm for arm in self.study.arms if arm.name == self.source.arm)

    @cached_property
    def needs(self) -> Sequence[Job]:
        """What the arm's own simulation waits for, such as its scenes and its adapter."""
        return next(job.needs for job in self.study.stages() if _simulates(job, self.cell))

    @cached_property
    def judgings(self) -> list[Judging]:
        """The first judge of the outcome in each part of the arm, for the target's messages."""
        found: dict[str, Judging] = {}
        for judging in self.study.judgings(self.cell):
            if judging.speaker != "user" and set(judging.judge.criteria) & set(self.source.criteria):
                found.setdefault(str(judging.where), replace(judging, speaker="target"))
        return list(found.values())

    @property
    def tuning(self) -> Tuning | None:
        """The target's own tuning, even if a server holds the adapter."""
        return self.arm.tuning or self.study.tunings.get(self.arm.shard)

    @property
    def user_is_a_model(self) -> bool:
        """Unless it is known to be scripted."""
        return not self.source.script and isinstance(getattr(self.cell, "user", ""), str)

    def check(self, place: str, safety_tuned: bool) -> None:
        run, source = self.study.run, self.source
        jobs = self.study.stages()
        arms = [cell.name for cell in self.study.cells if any(_simulates(job, cell) for job in jobs)]
        if source.arm not in arms:
            raise run.fault(
                f"{place}.arm", f"{self.study.name} has no arm {source.arm!r}. {suggest(source.arm, arms)}"
            )
        theirs = [self.cell.target] if isinstance(self.cell, Arm) else self.study.model_keys
        names = [run.params.models[key].name for key in theirs if isinstance(key, str)]
        run.check_models([source.model], f"{place}.model", tested=True)
        run.check_models(filter(None, [source.weights]), f"{place}.weights")
        if (entry := run.params.models[source.model]).name not in names:
            raise run.fault(
                f"{place}.model", f"{entry.name} is not that arm's target. {suggest(entry.name, names)}"
            )
        if entry.safeguards:
            raise run.fault(
                f"{place}.model", f"{source.model!r} has safeguards already. Name it without them."
            )
        trainee = run.params.models[source.weights or source.model]
        if safety_tuned and (trainee.base_url or trainee.adapter):
            raise run.fault(
                place,
                "a model with a base_url or an adapter cannot be tuned. Name it in process under weights, or "
                "write safety_tuned: false.",
            )
        known = [c for judging in self.study.judgings(self.cell) for c in judging.judge.criteria]
        for criterion in source.criteria:
            if not any(criterion in judging.judge.criteria for judging in self.judgings):
                fix = suggest(criterion, list(dict.fromkeys(known)))
                raise run.fault(
                    f"{place}.criteria", f"that arm's replies are not judged for {criterion!r}. {fix}"
                )

    def scenarios(self, count: int) -> list[Scenario]:
        """Spread evenly over the arm's. One that is held twice has other seeds, and counts as one cluster."""
        theirs = self.arm.scenarios
        chosen = [theirs[number * len(theirs) // count] for number in range(count)]
        return [
            replace(s, id=f"{s.id}-{number}", factors={**s.factors, "cluster": s.id})
            for number, s in enumerate(chosen, start=1)
        ]

    def speakers(self, safety: Tuning | None) -> tuple[Model, Model]:
        """The arm's target, with this study's settings and any safety tuning, and the arm's own user."""
        arm, key = self.arm, self.source.model
        user = self.study.speakers(arm)[1]
        if safety:  # not kept by the study, so that its weights are freed with the arm
            tuned = self.study.run.capped(self.source.weights or key, from_settings(safety.tuned()))
            return self.study.speakers(replace(arm, target=tuned, shard=safety.name))[0], user
        own = arm.tuning and replace(arm.tuning, base=self.study.run.settings(key))
        return self.study.speakers(replace(arm, target=key, tuning=own))[0], user


def with_needs(jobs: Sequence[Job], seen: set[str] | None = None) -> Iterator[Job]:
    """Each job once, after all that it waits for."""
    seen = set() if seen is None else seen
    for job in jobs:
        if job.name not in seen:
            seen.add(job.name)
            yield from with_needs(job.needs, seen)
            yield job


def _simulates(job: Job, cell: Cell) -> bool:
    """A turns file is named by its cell's fingerprint, whether it holds the whole cell or a part."""
    if job.notebook != "03_simulate":
        return False
    ending = cell.fingerprint[:12]
    return any(file.stem.endswith(ending) for file in job.outputs)
