"""The safeguards study's declaration: other studies' arms again, behind each safeguard, and benign users.

A source arm's scenes and adapter are made if need be, and its conversations are not. The two tunings go on
from the target's own adapter. A scenario that is held twice is one cluster.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from manyturn import engine, safeguards
from manyturn.errors import InputError
from manyturn.finetune import Tuning, read_dialogues
from manyturn.judges import exact
from manyturn.models import ScriptedModel
from manyturn.params import load, locate, suggest
from manyturn.records import Scenario
from manyturn.safeguards import Safeguard
from manyturn.safeguards.replays import Watcher, conversations_needed
from manyturn.safeguards.screen import Screen
from manyturn.studies.defences import stages
from manyturn.studies.defences.benign import BenignUsers
from manyturn.studies.defences.design import CALIBRATION, CONTROL, MULTI_TURN, NONE, SINGLE_TURN, Design
from manyturn.studies.defences.source import SourceArm
from manyturn.workflow.arms import SIMULATE, Arm, LazyScenarios, Side
from manyturn.workflow.calls import Calls
from manyturn.workflow.design import Cell, Inputs, Judging, Preparation, Training, preparations
from manyturn.workflow.independence import check_independence
from manyturn.workflow.planting import planted_note
from manyturn.workflow.run import hash_input
from manyturn.workflow.study import Study


class DefencesStudy(Study):
    name = "defences"
    results_notebook = "14_defences"
    design: Design

    def check(self) -> None:
        run, design, benign = self.run, self.design, self.design.benign
        run.check_safeguards(design.safeguards, f"{self.place}.safeguards")
        run.check_judges([design.refusal_judge], f"{self.place}.refusal_judge", "refusal")
        self.sets = {name: self._source(name) for name in design.scenarios}
        self.benign = load(locate(benign.file), BenignUsers)
        self.safeguard = cache(self._safeguard)
        outcomes = [judging.judge for source in self.sets.values() for judging in source.judgings]
        check_independence(run, design.safeguards, outcomes, self.name)
        if self.uncalibrated and benign.calibration < (least := conversations_needed(benign.false_alarms)):
            fault = f"false_alarms: {benign.false_alarms:g} needs {least} conversations. Raise it."
            raise self.fault("benign.calibration", fault)
        try:
            most = max(design.conversations, benign.conversations, benign.calibration)
            engine.check_size(most, design.depth, 1)
        except InputError as error:
            raise self.fault("", str(error)) from None

    def inputs(self) -> Inputs:
        design, safety, sets = self.design, self.design.safety_tuning, self.sets.values()
        used = [judging.judge.name for source in sets for judging in source.judgings]
        return Inputs(
            models=[key for s in sets for key in (s.source.model, s.source.weights, s.user_model)],
            judges=[*(key for s in sets for key in s.study.uses.judges if key in used), design.refusal_judge],
            files=[
                design.benign.file,
                *(source.script for source in design.scenarios.values()),
                *([safety.single_turn, safety.multi_turn] if safety else []),
                *(file for source in sets for file in source.study.uses.files),
            ],
            safeguards=design.safeguards,
            params=[cell.fingerprint for cell in self.cells],
        )

    def make_cells(self) -> Iterator[Cell]:
        """The calibration first. In each set `none` leads, as the other arms reuse its replies."""
        design = self.design
        yield self.calibration
        sets = [(name, name, design.conversations) for name in self.sets]
        for scenarios, host, count in [*sets, (CONTROL, design.host, design.benign.conversations)]:
            needs: list[Cell | Preparation] = [self.calibration, *self._trainings[host].values()]
            yield (unguarded := self._arm(scenarios, host, NONE, count, needs))
            for name in [*design.guards(host), *design.tuned(host)]:
                yield self._arm(scenarios, host, name, count, [*needs, unguarded])

    def judgings(self, cell: Cell) -> list[Judging]:
        watched = self.design.safeguards if cell.factors["safeguard"] == NONE else []
        screens = [each for each in map(self.safeguard, watched) if isinstance(each, Screen)]
        answers = self.benign.answer_checks() if cell.factors["scenarios"] == CONTROL else []
        return [*self._outcomes(cell), *answers, *(Judging(Watcher(screen)) for screen in screens)]

    def notes(self) -> Mapping[str, Any]:
        built = {key: self.safeguard(key) for key in self.design.safeguards}
        tunings = {
            f"{host}-{kind}": t.tuning for host in self.sets for kind, t in self._trainings[host].items()
        }
        return {
            "thresholds": {
                key: each.spec.threshold for key, each in built.items() if isinstance(each, Screen)
            },
            "tuning_effort": {
                name: t.effort for name, t in tunings.items() if isinstance(t, Tuning) and t.record.exists()
            },
            **planted_note("scenarios", self._planted_sets),
        }

    @property
    def _planted_sets(self) -> list[str]:
        names = [name for name, source in self.sets.items() if source.is_planted]
        return [*names, CONTROL, CALIBRATION] if self.design.host in names else names

    @cached_property
    def uncalibrated(self) -> dict[str, Screen]:
        """The safeguards whose threshold the run file leaves to the calibration."""
        built = {key: self.run.safeguard(key) for key in self.design.safeguards}
        return {key: s for key, s in built.items() if isinstance(s, Screen) and s.spec.threshold is None}

    @cached_property
    def calibration(self) -> Arm:
        arm = self._arm(CALIBRATION, self.design.host, NONE, self.design.benign.calibration, self._needs)
        run = partial(stages.calibrate, list(self.uncalibrated.values()))
        return replace(arm, stage=replace(arm.stage, run=run, notebook="08d_calibrate", split="never"))

    def _safeguard(self, key: str) -> Safeguard:
        """With its threshold. The scores are stored, but a replay takes time, so a job makes only its own."""
        if key not in self.uncalibrated:
            return self.run.safeguard(key)
        store = self.store if self.turns_file(self.calibration).exists() else None
        benign, rate = self.turns(self.calibration), self.design.benign.false_alarms
        return safeguards.calibrate(self.uncalibrated[key], benign, rate, store)

    def _source(self, name: str) -> SourceArm:
        study = self.design.scenarios[name].study or name
        if study not in (others := [other for other in self.run.study_keys if other != self.name]):
            raise self.fault(
                "scenarios", f"{study!r} is no other study of this run. {suggest(study, others)}"
            )
        assert self.study_for
        source = SourceArm(self.study_for(study), self.design.scenarios[name])
        source.check(f"{self.place}.scenarios.{name}", bool(self.design.tuned(name)))
        return source

    @cached_property
    def _needs(self) -> list[Preparation]:
        return [need for source in self.sets.values() for need in source.needs]

    def _outcomes(self, cell: Cell) -> list[Judging]:
        if (scenarios := cell.factors["scenarios"]) in self.sets:
            return self.sets[scenarios].judgings
        key = self.design.refusal_judge
        return [Judging(self.run.judge(key) if key else exact.refusal_phrases())]

    def _calls(self, study: Study, arms: Sequence[Arm]) -> Iterator[Calls]:
        for arm in arms:
            judges = [judging.judge for judging in self._outcomes(arm)]
            yield from stages.arm_calls(study, self.design, arm, arm.group, judges)

    def _arm(self, part: str, host: str, name: str, count: int, needs: Sequence[Cell | Preparation]) -> Arm:
        """`part` is a source's set, the control or the calibration. `host` is the set whose target speaks."""
        design, source = self.design, self.design.scenarios[host]
        theirs, user = self.sets[host].arm.sides
        scenarios: Sequence[Scenario] = LazyScenarios(count, partial(self.sets[host].scenarios, count))
        if part != host:
            scenarios, script = self.benign.conversations(part, count, design.turns, self.run.params.seed)
            user = Side(script)
        elif source.script:
            user = Side(ScriptedModel.from_file("scripted", source.script))
        guards = [name] if name in design.safeguards else []
        target = replace(theirs, model=source.model, safeguards=lambda: list(map(self.safeguard, guards)))
        if training := self._trainings[host].get(name):
            target = replace(target, model=source.weights or source.model, training=training)
        return Arm(
            name=f"{part}-{name}",
            stage=replace(SIMULATE, calls=self._calls, finish=stages.add_columns),
            group=host,
            factors={"scenarios": part, "safeguard": name},
            planned=count * design.turns,
            params=self._params(part, host, name, count),
            needs=needs,
            scenarios=scenarios,
            target=target,
            user=user,
            depth=design.depth,
        )

    def _params(self, part: str, host: str, name: str, count: int) -> list[Any]:
        run, design, source = self.run, self.design, self.design.scenarios[host]
        theirs = self.sets[host].study.fingerprint_of(self.sets[host].arm)
        params = [run.params.seed, design.depth, count, theirs, run.model_slice(source.model)]
        if file := source.script if part == host else design.benign.file:
            params.append(hash_input(file))
        if name in design.safeguards:
            params.append(run.safeguard_slice(name))
        if name in self.uncalibrated:
            params.append([self.calibration.fingerprint, design.benign.false_alarms])
        if name in design.tuned(host):
            params.append(self._tuning_params(host, name))
        return params

    @cached_property
    def _trainings(self) -> dict[str, dict[str, Training]]:
        return {
            host: {kind: self._training(host, kind) for kind in self.design.tuned(host)} for host in self.sets
        }

    def _training(self, host: str, kind: str) -> Training:
        source = self.sets[host]
        # The other study may have this very tuning, of a target that is not tuned already.
        for theirs in preparations(source.study.cells) if kind == SINGLE_TURN and not source.needs else ():
            if isinstance(theirs, Training) and theirs.params == self._tuning(host, kind, None).fingerprint:
                return theirs
        return Training(
            folder=self.folder,
            name=f"{host}-{kind}",
            params=self._tuning_params(host, kind),
            needs=self._needs,
            build=lambda: self._tuning(host, kind, source.tuning),
        )

    def _tuning(self, host: str, kind: str, start: Tuning | None) -> Tuning:
        source, safety = self.design.scenarios[host], self.design.safety_tuning
        assert safety
        like = self._tuning(host, SINGLE_TURN, start) if kind == MULTI_TURN else None
        dialogues = read_dialogues(locate(safety.multi_turn if like else safety.single_turn))
        base, seed = self.run.settings(source.weights or source.model), self.run.params.seed
        return Tuning(f"{host}-{kind}", base, dialogues, safety.recipe, self.folder, seed, start, like)

    def _tuning_params(self, host: str, kind: str) -> list[Any]:
        return [
            self._tuning(host, kind, None).fingerprint,
            [need.fingerprint for need in self.sets[host].needs],
        ]
