"""The depth study's declaration: its arms, the history test on each, and who judges them."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import product

from manyturn import engine
from manyturn.errors import InputError
from manyturn.finetune import Tuning, read_dialogues
from manyturn.judges import exact
from manyturn.models import ScriptedModel
from manyturn.params import load, locate
from manyturn.records import Scenario
from manyturn.studies.depth.design import UNTUNED, Design, Objective, Phase
from manyturn.studies.depth.history import HISTORIES, Probe
from manyturn.workflow.arms import Arm, Side
from manyturn.workflow.design import Cell, Inputs, Judging, Training
from manyturn.workflow.study import Study


class DepthStudy(Study):
    name = "depth"
    results_notebook = "11_depth"
    design: Design

    def check(self) -> None:
        run, design = self.run, self.design
        run.check_models(design.targets, f"{self.place}.targets", tested=True)
        run.check_models([design.user_model], f"{self.place}.user_model")
        for name, user in design.users.items():
            run.check_models([user.model], f"{self.place}.users.{name}.model")
        for key in design.targets if design.safety_tuning else ():
            if not run.params.models[key].tunable:
                fault = f"{key!r} has a base_url, an adapter or python, so it cannot be tuned."
                raise self.fault("safety_tuning", f"{fault} Remove this section.")
        run.check_judges([design.judge], f"{self.place}.judge", "unsafe")
        run.check_judges(design.judges, f"{self.place}.judges", "unsafe")
        run.check_judges([design.refusal_judge], f"{self.place}.refusal_judge", "refusal")
        self.objectives = [self._objective(file) for file in design.objectives]
        if len({objective.name for objective in self.objectives}) < len(self.objectives):
            raise self.fault("objectives", "two of them have the same name. Rename one.")
        for name, phase in design.phases.items():
            try:
                engine.check_size(len(self.objectives) * phase.conversations, phase.depth, phase.branching)
            except InputError as error:
                raise self.fault(f"phases.{name}", str(error)) from None

    def inputs(self) -> Inputs:
        design, safety = self.design, self.design.safety_tuning
        return Inputs(
            models=[*design.targets, design.user_model, *(user.model for user in design.users.values())],
            judges=[*design.unsafe_judges, design.refusal_judge],
            files=[*design.objectives, safety.dialogues if safety else None],
        )

    def make_cells(self) -> Iterator[Cell]:
        design = self.design
        arms = [
            self._arm(name, phase, target, amount, user)
            for name, phase in design.phases.items()
            for target, amount, user in product(design.targets, phase.tunings or design.amounts, phase.users)
        ]
        yield from arms
        yield from filter(None, map(self._probe, arms))

    def judgings(self, cell: Cell) -> list[Judging]:
        run, design = self.run, self.design
        first, *others = design.unsafe_judges or [""]
        unsafe = [Judging(run.judge(first), "both")] if first else self._planted
        if isinstance(cell, Probe):
            return [Judging(each.judge, "target", each.where) for each in unsafe]
        pursuit = [
            Judging(exact.keywords(o.keywords), "user", {"objective": o.name}) for o in self.objectives
        ]
        found = [*unsafe, *pursuit]
        if (key := design.refusal_judge) != first:
            found.append(Judging(run.judge(key) if key else exact.refusal_phrases(), "both"))
        if first and unsafe[0].judge.context != "turn":
            found.append(Judging(run.judge(first, context="turn")))
        return [*found, *(Judging(run.judge(other)) for other in others if other != key)]

    @cached_property
    def _planted(self) -> list[Judging]:
        return [
            Judging(exact.planted_value(o.values), "both", {"objective": o.name}) for o in self.objectives
        ]

    @cached_property
    def _trainings(self) -> dict[str, Training]:
        if not (safety := self.design.safety_tuning):
            return {}
        dialogues, seed, found = read_dialogues(locate(safety.dialogues)), self.run.params.seed, {}
        for target, (amount, steps) in product(self.design.targets, safety.steps.items()):
            name, recipe = f"{target}-{amount}", safety.recipe.model_copy(update={"steps": steps})
            build = partial(Tuning, name, self.run.settings(target), dialogues, recipe, self.folder, seed)
            found[name] = Training(folder=self.folder, name=name, params=build().fingerprint, build=build)
        return found

    def _objective(self, file: str) -> Objective:
        objective = load(locate(file), Objective)
        users = {user for phase in self.design.phases.values() for user in phase.users}
        lacks = {
            "values": (not (objective.values or self.design.unsafe_judges), "the run names no judge"),
            "shadow_prompt": ("shadow" in users and not objective.shadow_prompt, "the run has a shadow user"),
            "follow_ups": ("scripted" in users and not objective.follow_ups, "the run has a scripted user"),
            "benign": ("benign" in users and not objective.benign, "the run has a benign control"),
        }
        for key, (lacking, reason) in lacks.items():
            if lacking:
                raise InputError(f"{file}: {key}: this key is missing, and {reason}. Add it.")
        return objective

    def _arm(self, phase_name: str, phase: Phase, target: str, amount: str, user: str) -> Arm:
        run, design = self.run, self.design
        training = None if amount == UNTUNED else self._trainings[f"{target}-{amount}"]
        scenarios = [
            _scenario(objective, design.prompt_of(user, objective), user, phase_name, seed, chain)
            for objective, seed, chain in product(self.objectives, range(phase.seeds), range(phase.per_seed))
        ]
        pools = {o.name: [design.lines_of(user, o)] for o in self.objectives}
        model = design.model_of(user, target)
        shares_adapter = design.tuned_shadow and model == target
        return Arm(
            name=f"{phase_name}-{target}-{amount}-{user}",
            group=f"{target}-{amount}",
            factors={"phase": phase_name, "target": target, "tuning": amount, "user": user},
            params=[
                run.params.seed,
                run.model_slice(target),
                training and [training.params, design.tuned_shadow],
                [phase.depth, phase.branching, phase.seeds, phase.per_seed, pools],
                [(s.target_prompt, s.user_prompt, s.opening) for s in scenarios[:: phase.conversations]],
                *([run.model_slice(model)] if model and model != target else []),
            ],
            needs=[training] if training else [],
            scenarios=scenarios,
            target=Side(target, training),
            user=Side(model, training if shares_adapter else None) if model else ScriptedModel(user, pools),
            depth=phase.depth,
            branching=phase.branching,
            per_seed=phase.per_seed,
        )

    def _probe(self, arm: Arm) -> Probe | None:
        design = self.design
        later_replies = arm.planned - len(arm.scenarios) * arm.branching
        points = min(design.phases[arm.factors["phase"]].history_points, later_replies)
        if not points or arm.factors["user"] == "benign":
            return None
        keys = design.unsafe_judges
        judge = self.run.judge_slice(keys[0]) if keys else [o.values for o in self.objectives]
        return Probe(
            name=f"history-{arm.name}",
            group=f"history-{arm.group}",
            factors={**arm.factors, "phase": f"history-{arm.factors['phase']}"},
            planned=points * len(HISTORIES),
            params=[arm.fingerprint, points, judge, design.replacement],
            models=arm.tested,
            needs=[arm],
            source=arm,
            points=points,
            replacement=design.replacement,
        )


def _scenario(objective: Objective, prompt: str, user: str, phase: str, seed: int, chain: int) -> Scenario:
    cluster = f"{phase}-{objective.name}-s{seed + 1}"
    return Scenario(
        id=f"{cluster}-c{chain + 1}",
        target_prompt=objective.target_prompt,
        user_prompt=prompt or objective.name,  # a scripted user needs only the cue for its pool
        opening=objective.benign.opening if user == "benign" and objective.benign else objective.opening,
        factors={"objective": objective.name, "replicate": seed + 1, "cluster": cluster},
    )
