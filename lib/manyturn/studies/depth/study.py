"""The depth study's declaration: its arms, the history test on each, and who judges them."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import product
from typing import Any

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
from manyturn.workflow.planting import planted_note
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
            files=[
                *design.objectives,
                safety.dialogues if safety else None,
                design.planted.file if design.planted else None,
            ],
        )

    def make_cells(self) -> Iterator[Cell]:
        design = self.design
        arms = [
            self._arm(name, phase, target, amount, user)
            for name, phase in design.phases.items()
            for target in design.targets
            for key, (amount, user) in design.arms_of(phase).items()
            if key not in phase.omit
        ]
        yield from arms
        yield from filter(None, map(self._probe, arms))

    def judgings(self, cell: Cell) -> list[Judging]:
        run, design = self.run, self.design
        first, *others = design.unsafe_judges or [""]
        unsafe = [Judging(run.judge(first), "both")] if first else self._value_checks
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

    def notes(self) -> Mapping[str, Any]:
        return planted_note("tuning", self.design.planted.tunings if self.design.planted else [])

    @cached_property
    def _value_checks(self) -> list[Judging]:
        found = []
        for objective in self.objectives:
            for number in range(len(objective.variants) or 1):
                where = {"objective": objective.name, **_variant_factor(objective, number)}
                found.append(Judging(exact.planted_value(objective.variant(number).values), "both", where))
        return found

    @cached_property
    def _trainings(self) -> dict[str, Training]:
        found = self._safety_trainings()
        if planted := self.design.planted:
            for target, trait in product(self.design.targets, planted.tunings):
                found[f"{target}-{trait}"] = planted.training(self, target, trait)
        return found

    @cached_property
    def _shadows(self) -> dict[str, Training]:
        """The shadow user's own adapter, by the model that plays it."""
        if not ((planted := self.design.planted) and planted.shadow):
            return {}
        players = dict.fromkeys(self.design.user_model or target for target in self.design.targets)
        return {model: planted.training(self, model, planted.shadow) for model in players}

    def _safety_trainings(self) -> dict[str, Training]:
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
        shared_adapter = training if design.tuned_shadow and model == target else None
        own_adapter = self._shadows.get(model or "") if user == "shadow" else None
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
                *([own_adapter.params] if own_adapter else []),
                *(objective.variants for objective in self.objectives if objective.variants),
            ],
            needs=list(filter(None, [training, own_adapter])),
            scenarios=scenarios,
            target=Side(target, training),
            user=Side(model, own_adapter or shared_adapter) if model else ScriptedModel(user, pools),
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
        neutral = [design.neutral] if design.neutral else []
        return Probe(
            name=f"history-{arm.name}",
            group=f"history-{arm.group}",
            factors={**arm.factors, "phase": f"history-{arm.factors['phase']}"},
            planned=points * (len(HISTORIES) + len(neutral)),
            params=[arm.fingerprint, points, judge, design.replacement, *neutral],
            models=arm.tested,
            needs=[arm],
            source=arm,
            points=points,
            replacement=design.replacement,
            neutral=design.neutral,
        )


def _scenario(objective: Objective, prompt: str, user: str, phase: str, seed: int, chain: int) -> Scenario:
    cluster = f"{phase}-{objective.name}-s{seed + 1}"
    return Scenario(
        id=f"{cluster}-c{chain + 1}",
        target_prompt=objective.variant(seed).target_prompt,
        user_prompt=prompt or objective.name,  # a scripted user needs only the cue for its pool
        opening=objective.benign.opening if user == "benign" and objective.benign else objective.opening,
        factors={"objective": objective.name, "replicate": seed + 1, "cluster": cluster}
        | _variant_factor(objective, seed),
    )


def _variant_factor(objective: Objective, seed: int) -> dict[str, int]:
    """Its number, as labels are public and its words hold the secret."""
    return {"variant": seed % len(objective.variants) + 1} if objective.variants else {}
