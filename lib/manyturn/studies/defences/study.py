"""The safeguards study's arms, judges and jobs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from manyturn import engine, safeguards
from manyturn.errors import InputError
from manyturn.finetune import Tuning, read_dialogues
from manyturn.forecast.calls import Calls
from manyturn.forecast.stored import replay_cells
from manyturn.hashing import digest
from manyturn.judges import exact
from manyturn.models import Model, ScriptedModel
from manyturn.params import load, locate, suggest, validate
from manyturn.records import SAFEGUARD_COLUMNS
from manyturn.safeguards import Safeguard
from manyturn.safeguards.replays import Watcher, conversations_needed
from manyturn.safeguards.screen import Screen
from manyturn.studies.defences import forecast
from manyturn.studies.defences.benign import Innocents
from manyturn.studies.defences.borrowed import Borrowed, with_needs
from manyturn.studies.defences.design import CALIBRATION, CONTROL, MULTI_TURN, NONE, SINGLE_TURN, Design
from manyturn.workflow import shards
from manyturn.workflow.independence import check_independence
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run, hash_input
from manyturn.workflow.study import Arm, Cell, Judging, Study

PLACE = "studies.defences"


@dataclass(frozen=True, kw_only=True)
class Planned(Cell):
    """An arm that has no scenarios yet."""

    host: str  # the set whose target speaks
    conversations: int

    def parts(self, size: int) -> list[Self]:
        spans = shards.spans(len(self.span) if self.span else self.conversations, self.planned, size)
        return [replace(self, span=span, planned=planned) for span, planned in spans] or [self]


class DefencesStudy(Study):
    name = "defences"
    results_notebook = "14_defences"
    design: Design

    def __init__(self, run: Run, study_for: Callable[[str], Study]) -> None:
        """`study_for` gives another study of the run by its name."""
        super().__init__(run)
        self._safeguards: dict[str, Safeguard] = {}
        self.design = design = validate(run.params.studies[self.name], Design, run.file, PLACE)
        run.check_safeguards(design.safeguards, f"{PLACE}.safeguards")
        run.check_judges(filter(None, [design.refusal_judge]), f"{PLACE}.refusal_judge", "refusal")
        self.sets = {name: self._borrow(name, study_for) for name in design.scenarios}
        self.innocents = load(locate(design.benign.file), Innocents)
        outcomes = [judging.judge for borrowed in self.sets.values() for judging in borrowed.judgings]
        check_independence(run, design.safeguards, outcomes, self.name)
        if self.uncalibrated and design.benign.calibration < (
            least := conversations_needed(design.benign.false_alarms)
        ):
            raise run.fault(
                f"{PLACE}.benign.calibration",
                f"false_alarms: {design.benign.false_alarms:g} needs {least} conversations. Raise it.",
            )
        try:
            engine.check_size(max(cell.conversations for cell in self.cells), design.depth, 1)
        except InputError as error:
            raise run.fault(PLACE, str(error)) from None

    @property
    def model_keys(self) -> list[str]:
        sources = self.design.scenarios.values()
        return list(dict.fromkeys(key for source in sources for key in (source.model, source.weights) if key))

    @property
    def judge_keys(self) -> list[str]:
        used = [judging.judge.name for borrowed in self.sets.values() for judging in borrowed.judgings]
        theirs = [key for borrowed in self.sets.values() for key in borrowed.study.judge_keys if key in used]
        return list(dict.fromkeys(filter(None, [*theirs, self.design.refusal_judge])))

    @property
    def safeguard_keys(self) -> list[str]:
        return self.design.safeguards

    @property
    def files(self) -> list[str]:
        safety = self.design.safety_tuning
        return [
            self.design.benign.file,
            *(source.script for source in self.design.scenarios.values() if source.script),
            *([safety.single_turn, safety.multi_turn] if safety else []),
            *(file for borrowed in self.sets.values() for file in borrowed.study.files),
        ]

    @property
    def fingerprint(self) -> str:
        return digest(super().fingerprint, [cell.fingerprint for cell in self.cells])

    @property
    def notes(self) -> Mapping[str, Any]:
        return {
            "thresholds": {
                key: s.spec.threshold for key, s in self.safeguards.items() if isinstance(s, Screen)
            },
            "tuning_effort": {name: t.effort for name, t in self.tunings.items() if t.record.exists()},
        }

    def stages(self) -> list[Job]:
        needs = [job for borrowed in self.sets.values() for job in borrowed.needs]
        calibration, *compared = self.cells
        calibrating = self.turns_job("08d_calibrate", [calibration], needs)
        simulations: list[Job] = []
        unguarded: dict[str, list[Job]] = {}
        for name, parts in self.sharded(compared).items():
            host, factors = parts[0].host, parts[0].factors
            tunings = [self._tuning_job(host, kind, needs) for kind in self.design.tuned(host)]
            # An arm with a job of its own waits for the arm with no safeguard, whose replies it reuses.
            first = unguarded.setdefault(factors["scenarios"], [])
            earlier = [] if factors["safeguard"] == NONE else first
            simulations.append(self.turns_job("03_simulate", parts, [calibrating, *tunings, *earlier], name))
            if factors["safeguard"] == NONE:
                first.append(simulations[-1])
        return list(with_needs(self.judging_jobs(simulations)))

    def group(self, cell: Cell) -> str:
        return cell.host if isinstance(cell, Planned) else super().group(cell)

    def calls(self) -> Iterator[Calls]:
        return forecast.forecast(self)

    def replay(self) -> Iterator[str]:
        return replay_cells(self, self.chosen(self.cells, ""), "simulate")

    @cached_property
    def cells(self) -> Sequence[Planned]:
        """The calibration first. In each set `none` leads, as the other arms reuse its replies."""
        design, benign = self.design, self.design.benign
        cells = [self._cell(CALIBRATION, design.host, NONE, benign.calibration)]
        sets = [(name, name, design.conversations) for name in self.sets]
        for scenarios, host, count in [*sets, (CONTROL, design.host, benign.conversations)]:
            names = [NONE, *design.safeguards, *design.tuned(host)]
            cells += [self._cell(scenarios, host, name, count) for name in names]
        return cells

    @cached_property
    def arms(self) -> Sequence[Arm]:
        return [self._arm(cell) for cell in self.cells]

    @cached_property
    def tunings(self) -> Mapping[str, Tuning]:
        found = {}
        for name, borrowed in self.sets.items():
            if self.design.tuned(name):
                single = self._tuning(name, SINGLE_TURN, borrowed.tuning)
                found[f"{name}-{SINGLE_TURN}"] = single = self._same_as_theirs(name) or single
                found[f"{name}-{MULTI_TURN}"] = self._tuning(name, MULTI_TURN, borrowed.tuning, single)
        return found

    @property
    def uncalibrated(self) -> list[str]:
        """The safeguards whose threshold the run file leaves to the calibration."""
        return [
            key for key, spec in self.run.screened(self.design.safeguards).items() if spec.threshold is None
        ]

    @property
    def safeguards(self) -> Mapping[str, Safeguard]:
        return {key: self.safeguard(key) for key in self.design.safeguards}

    def safeguard(self, key: str) -> Safeguard:
        """With its threshold. The scores are stored, but a replay takes time, so a job makes only its own."""
        if key not in self._safeguards:
            built = self.run.safeguard(key)
            if isinstance(built, Screen) and key in self.uncalibrated:
                store = self.folder if self.turns_file(self.cells[0]).exists() else None
                benign, rate = self.turns(self.cells[0]), self.design.benign.false_alarms
                built = safeguards.calibrate(built, benign, rate, store)
            self._safeguards[key] = built
        return self._safeguards[key]

    def speakers(self, arm: Arm) -> tuple[Model, Model]:
        host = self.design.host if arm.shard == CALIBRATION else arm.shard
        target, their_user = self.sets[host].speakers(arm.tuning)
        if (name := arm.factors["safeguard"]) in self.design.safeguards:
            target = safeguards.wrap(target, self.safeguard(name))
        return target, their_user if isinstance(arm.user, str) else arm.user

    def placed(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        """Every arm gets the safeguards' columns, so that all can be counted alike."""
        turns = super().placed(cell, turns)
        turns["scripted"] &= (turns["speaker"] == "user") | (
            turns["depth"] == 0
        )  # a stand-in counts as a model
        absent = {column: None for column in SAFEGUARD_COLUMNS if column not in turns}
        return turns.assign(**absent).astype(SAFEGUARD_COLUMNS)

    def rehearse(self, cell: Cell) -> pd.DataFrame:
        return super().rehearse(self._arm(cell) if isinstance(cell, Planned) else cell)

    def judgings(self, cell: Cell) -> list[Judging]:
        if (scenarios := cell.factors["scenarios"]) in self.sets:
            found = self.sets[scenarios].judgings
        else:
            key = self.design.refusal_judge
            found = [Judging(self.run.judge(key) if key else exact.refusal_phrases())]
        if cell.factors["safeguard"] != NONE:
            return found
        return [*found, *(Judging(Watcher(s)) for s in self.safeguards.values() if isinstance(s, Screen))]

    def _borrow(self, name: str, study_for: Callable[[str], Study]) -> Borrowed:
        run, source, place = self.run, self.design.scenarios[name], f"{PLACE}.scenarios.{name}"
        if name not in (others := [other for other in run.params.studies if other != self.name]):
            raise run.fault(
                f"{PLACE}.scenarios", f"{name!r} is no other study of this run. {suggest(name, others)}"
            )
        borrowed = Borrowed(study_for(name), source)
        borrowed.check(place, bool(self.design.tuned(name)))
        return borrowed

    def _cell(self, scenarios: str, host: str, name: str, count: int) -> Planned:
        design, source = self.design, self.design.scenarios[host]
        params: list[Any] = [self.run.params.seed, design.depth, count, self.sets[host].cell.fingerprint]
        params.append(self.run.model_slice(source.model))
        if scenarios != host:
            params.append(hash_input(design.benign.file))
        elif source.script:
            params.append(hash_input(source.script))
        if name in design.safeguards:
            params.append(self.run.safeguard_slice(name))
        if name in self.uncalibrated:
            calibration = self._cell(CALIBRATION, design.host, NONE, design.benign.calibration)
            params.append([calibration.fingerprint, design.benign.false_alarms])
        if name in design.tuned(host):
            params.append(self._tuning_params(host, name))
        return Planned(
            name=f"{scenarios}-{name}",
            factors={"scenarios": scenarios, "safeguard": name},
            planned=count * design.turns,
            params=params,
            host=host,
            conversations=count,
        )

    def _arm(self, cell: Planned) -> Arm:
        part, source = cell.factors["scenarios"], self.design.scenarios[cell.host]
        user: str | Model
        if part == cell.host:
            scenarios = self.sets[part].scenarios(cell.conversations)
            user = ScriptedModel.from_file("scripted", source.script) if source.script else source.model
        else:
            turns, seed = self.design.turns, self.run.params.seed
            scenarios, user = self.innocents.conversations(part, cell.conversations, turns, seed)
        return Arm(
            **{field.name: getattr(cell, field.name) for field in fields(Cell)},
            shard=CALIBRATION if part == CALIBRATION else cell.host,
            scenarios=scenarios[cell.span.start : cell.span.stop] if cell.span else scenarios,
            target=source.model,
            user=user,
            depth=self.design.depth,
            tuning=self.tunings.get(f"{cell.host}-{cell.factors['safeguard']}"),
        )

    def _tuning(self, name: str, kind: str, start: Tuning | None, like: Tuning | None = None) -> Tuning:
        source, safety = self.design.scenarios[name], self.design.safety_tuning
        assert safety
        dialogues = read_dialogues(locate(safety.multi_turn if kind == MULTI_TURN else safety.single_turn))
        base, seed = self.run.settings(source.weights or source.model), self.run.params.seed
        return Tuning(f"{name}-{kind}", base, dialogues, safety.recipe, self.folder, seed, start, like)

    def _same_as_theirs(self, name: str) -> Tuning | None:
        """The other study's single-turn tuning if it is this very one, so that it is not trained twice."""
        if self.sets[name].needs:  # the target is tuned already, or that study's tunings are not known yet
            return None
        ours = self._tuning(name, SINGLE_TURN, None)
        theirs = (t for t in self.sets[name].study.tunings.values() if t.fingerprint == ours.fingerprint)
        return next((replace(tuning, base=ours.base) for tuning in theirs), None)

    def _tuning_params(self, name: str, kind: str) -> list[Any]:
        single = self._tuning(name, SINGLE_TURN, None)
        ours = single if kind == SINGLE_TURN else self._tuning(name, kind, None, single)
        return [ours.fingerprint, [job.fingerprint for job in self.sets[name].needs]]

    def _tuning_job(self, name: str, kind: str, needs: Sequence[Job]) -> Job:
        if kind == SINGLE_TURN and (theirs := self._same_as_theirs(name)):
            return self.sets[name].study.tuning_jobs()[theirs.name]
        return Job(
            self.folder, "02_finetune", f"{name}-{kind}", needs, self._tuning_params(name, kind), heavy=True
        )
