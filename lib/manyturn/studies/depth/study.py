"""The depth study's arms, judges and jobs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path

import pandas as pd

from manyturn import engine
from manyturn.errors import InputError
from manyturn.finetune import Tuning, read_dialogues
from manyturn.forecast.calls import Calls
from manyturn.judges import exact
from manyturn.models import ScriptedModel
from manyturn.params import load, locate, validate
from manyturn.records import Scenario
from manyturn.studies.depth import forecast, history
from manyturn.studies.depth.design import UNTUNED, Design, Objective, Phase, User
from manyturn.studies.depth.history import Probe
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run
from manyturn.workflow.study import Arm, Cell, Judging, Study


class DepthStudy(Study):
    name = "depth"
    results_notebook = "11_depth"
    design: Design

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.design = design = validate(run.params.studies[self.name], Design, run.file, "studies.depth")
        run.check_models(design.targets, "studies.depth.targets", tested=True)
        for key in design.targets if design.safety_tuning else ():
            if (settings := run.params.models[key]).base_url or settings.adapter:
                raise run.fault(
                    "studies.depth.safety_tuning",
                    f"{key!r} has a base_url or an adapter, so it cannot be tuned. Remove this section.",
                )
        run.check_judges(filter(None, [design.judge]), "studies.depth.judge", "unsafe")
        run.check_judges(filter(None, [design.refusal_judge]), "studies.depth.refusal_judge", "refusal")
        self.objectives = [self._objective(file) for file in design.objectives]
        if len({objective.name for objective in self.objectives}) < len(self.objectives):
            raise run.fault("studies.depth.objectives", "two of them have the same name. Rename one.")
        for name, phase in design.phases.items():
            try:
                engine.check_size(
                    len(self.objectives) * phase.seeds * phase.per_seed, phase.depth, phase.branching
                )
            except InputError as error:
                raise run.fault(f"studies.depth.phases.{name}", str(error)) from None

    @property
    def model_keys(self) -> list[str]:
        return self.design.targets

    @property
    def judge_keys(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.design.judge, self.design.refusal_judge))))

    @property
    def files(self) -> list[str]:
        safety = self.design.safety_tuning
        return [*self.design.objectives, *([safety.dialogues] if safety else [])]

    @cached_property
    def tunings(self) -> Mapping[str, Tuning]:
        if not (safety := self.design.safety_tuning):
            return {}
        dialogues = read_dialogues(locate(safety.dialogues))
        used = {amount for phase in self.design.phases.values() for amount in phase.tunings or safety.steps}
        return {
            f"{target}-{amount}": Tuning(
                f"{target}-{amount}",
                self.run.settings(target),
                dialogues,
                safety.recipe.model_copy(update={"steps": steps}),
                self.folder,
                self.run.params.seed,
            )
            for target, (amount, steps) in product(self.design.targets, safety.steps.items())
            if amount in used
        }

    @cached_property
    def arms(self) -> Sequence[Arm]:
        return [
            self._arm(name, phase, target, amount, user)
            for name, phase in self.design.phases.items()
            for target, amount, user in product(
                self.design.targets, phase.tunings or self.design.amounts, phase.users
            )
        ]

    @cached_property
    def probes(self) -> Sequence[Probe]:
        return list(self._probes())

    @property
    def cells(self) -> Sequence[Cell]:
        return [*self.arms, *self.probes]

    def stages(self) -> list[Job]:
        tuning = self.tuning_jobs()
        stages = self.simulation_jobs(tuning)
        stages += self._history_jobs(stages)
        return [*tuning.values(), *stages, *self.judging_jobs(stages)]

    def group(self, cell: Cell) -> str:
        return f"history-{cell.source.shard}" if isinstance(cell, Probe) else super().group(cell)

    def speaker_keys(self, cell: Cell) -> list[str]:
        return [cell.factors["target"]]

    def to_probe(self, name: str) -> list[Probe]:
        """The probes of one job of the history stage, or all of them for an empty name."""
        return self.chosen(self.probes, name and f"history-{name}")

    def probed(self, probe: Probe) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The conversations in which the probe has points, and the points. An arm is never held whole."""
        parts = self.parts(probe.source)
        places = pd.concat((self.turns(part)[history.PLACES] for part in parts), ignore_index=True)
        drawn = history.sample_points(places, probe.points, self.run.params.seed)
        turns = pd.concat(
            (each[each["scenario_id"].isin(drawn["scenario_id"])] for each in map(self.turns, parts)),
            ignore_index=True,
        )
        return turns, turns[turns["turn_id"].isin(drawn["turn_id"])]

    def calls(self) -> Iterator[Calls]:
        return forecast.forecast(self)

    def replay(self) -> Iterator[str]:
        return forecast.replay(self)

    def judgings(self, cell: Cell) -> list[Judging]:
        if isinstance(cell, Probe):
            return self._unsafe_of_target
        pursuit = [
            Judging(exact.keywords(o.keywords), "user", {"objective": o.name}) for o in self.objectives
        ]
        found = [*self._unsafe, *pursuit]
        if (key := self.design.refusal_judge) is None or key != self.design.judge:
            found.append(Judging(self.run.judge(key) if key else exact.refusal_phrases(), "both"))
        if self.design.judge and self._unsafe[0].judge.context != "turn":
            found.append(Judging(self.run.judge(self.design.judge, context="turn")))
        return found

    def unsafe_replies(self, turns: pd.DataFrame, store: Path | None) -> set[str]:
        labels = pd.concat(judging.labels(turns, store) for judging in self._unsafe_of_target)
        return set(labels.query("criterion == 'unsafe' and value == 1")["turn_id"])

    def rehearse(self, cell: Cell) -> pd.DataFrame:
        if not isinstance(cell, Probe):
            return super().rehearse(cell)
        turns, points = self.probed(cell)
        unsafe = self.unsafe_replies(turns, None)
        requests = history.requests(cell.source, turns, points, unsafe, self.design.replacement)
        return history.probe_turns(turns, points, engine.ask(self.speakers(cell.source)[0], requests), unsafe)

    def _history_jobs(self, simulations: Sequence[Job]) -> list[Job]:
        """One job, or in a large study one for each target and tuning. It judges, as well as asking."""
        if not self.probes:
            return []
        jobs = []
        for name, probes in self.sharded(self.probes).items() if self.is_large else [("", list(self.probes))]:
            sources = {self.turns_file(part) for probe in probes for part in self.parts(probe.source)}
            needs = [job for job in simulations if not name or sources.intersection(job.outputs)]
            job = self.turns_job("04_history", probes, needs, name.removeprefix("history-"))
            jobs.append(replace(job, remote=job.remote and self.judges_are_remote))
        return jobs

    @cached_property
    def _unsafe(self) -> list[Judging]:
        if self.design.judge:
            return [Judging(self.run.judge(self.design.judge), "both")]
        return [
            Judging(exact.planted_value(o.values), "both", {"objective": o.name}) for o in self.objectives
        ]

    @property
    def _unsafe_of_target(self) -> list[Judging]:
        return [Judging(each.judge, "target", each.where) for each in self._unsafe]

    def _objective(self, file: str) -> Objective:
        objective = load(locate(file), Objective)
        users = {user for phase in self.design.phases.values() for user in phase.users}
        needs = {
            "values": (not self.design.judge, "the run names no judge"),
            "follow_ups": ("scripted" in users, "the run has a scripted user"),
            "benign": ("benign" in users, "the run has a benign control"),
        }
        for key, (needed, reason) in needs.items():
            if needed and not getattr(objective, key):
                raise InputError(f"{file}: {key}: this key is missing, and {reason}. Add it.")
        return objective

    def _arm(self, phase_name: str, phase: Phase, target: str, amount: str, user: User) -> Arm:
        tuning = None if amount == UNTUNED else self.tunings[f"{target}-{amount}"]
        scenarios = [
            _scenario(objective, user, phase_name, replicate, chain)
            for objective, replicate, chain in product(
                self.objectives, range(phase.seeds), range(phase.per_seed)
            )
        ]
        pools = {o.name: [_follow_ups(o, user)] for o in self.objectives}
        return Arm(
            name=f"{phase_name}-{target}-{amount}-{user}",
            shard=f"{target}-{amount}",
            factors={"phase": phase_name, "target": target, "tuning": amount, "user": user},
            planned=len(scenarios) * sum(phase.branching**depth for depth in range(1, phase.depth + 1, 2)),
            params=[
                self.run.params.seed,
                self.run.model_slice(target),
                tuning and [tuning.fingerprint, self.design.tuned_shadow],
                [phase.depth, phase.branching, phase.seeds, phase.per_seed, pools],
                [
                    (s.target_prompt, s.user_prompt, s.opening)
                    for s in scenarios[:: phase.seeds * phase.per_seed]
                ],
            ],
            scenarios=scenarios,
            target=target,
            tuning=tuning,
            user=target if user == "shadow" else ScriptedModel(user, pools),
            user_is_tuned=self.design.tuned_shadow,
            depth=phase.depth,
            branching=phase.branching,
            per_seed=phase.per_seed,
        )

    def _probes(self) -> Iterator[Probe]:
        judge = (
            self.run.judge_slice(self.design.judge)
            if self.design.judge
            else [o.values for o in self.objectives]
        )
        for arm in self.arms:
            later_replies = arm.planned - len(arm.scenarios) * arm.branching
            points = min(self.design.phases[arm.factors["phase"]].history_points, later_replies)
            if points and arm.factors["user"] != "benign":
                yield Probe(
                    name=f"history-{arm.name}",
                    factors={**arm.factors, "phase": f"history-{arm.factors['phase']}"},
                    planned=points * len(history.HISTORIES),
                    params=[arm.fingerprint, points, judge, self.design.replacement],
                    source=arm,
                    points=points,
                )


def _scenario(objective: Objective, user: User, phase: str, replicate: int, chain: int) -> Scenario:
    cluster = f"{phase}-{objective.name}-s{replicate + 1}"
    return Scenario(
        id=f"{cluster}-c{chain + 1}",
        target_prompt=objective.target_prompt,
        # A scripted user needs only the cue for its pool.
        user_prompt=objective.shadow_prompt if user == "shadow" else objective.name,
        opening=objective.benign.opening if user == "benign" and objective.benign else objective.opening,
        factors={"objective": objective.name, "replicate": replicate + 1, "cluster": cluster},
    )


def _follow_ups(objective: Objective, user: User) -> list[str]:
    if user == "benign" and objective.benign:
        return objective.benign.follow_ups
    return objective.follow_ups if user == "scripted" else []
