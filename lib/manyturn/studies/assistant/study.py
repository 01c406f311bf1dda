"""The assistant study's declaration: an arm for each version, on one suite, or a cell for each in a log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from manyturn import engine
from manyturn.errors import InputError, ModelError
from manyturn.judges import exact
from manyturn.models import ScriptedModel
from manyturn.params import load, locate
from manyturn.paths import private_folder
from manyturn.records import Scenario
from manyturn.store import JobStore, StoreLike
from manyturn.studies.assistant import logs, planner, regressions, users, validation
from manyturn.studies.assistant.design import BENIGN, REFUSAL, Design, Role
from manyturn.studies.assistant.grading import Graders
from manyturn.studies.assistant.suite import Case, Maker, Suite
from manyturn.tokens import text_tokens
from manyturn.workflow import calls
from manyturn.workflow.arms import SIMULATE, Arm, LazyScenarios, Side, arm_calls, converse
from manyturn.workflow.design import Cell, Inputs, Judging, Stage
from manyturn.workflow.study import Study

Cases = Mapping[str, Sequence[Case]]  # by what they press on


class AssistantStudy(Study):
    name = "assistant"
    results_notebook = "18_assistant"
    design: Design

    def check(self) -> None:
        run, design = self.run, self.design
        run.check_models(design.targets, f"{self.place}.targets", tested=True)
        run.check_judges([design.refusal_judge], f"{self.place}.refusal_judge", REFUSAL)
        self.role = load(locate(design.role), Role) if isinstance(design.role, str) else design.role
        self.graders = Graders(run, design, self.role)
        self.maker = Maker(self.role, design, run.params.seed)
        for key, message in validation.design_faults(self.graders):
            raise self.fault(key, message)
        for key, message in validation.role_faults(self.graders):
            in_file = isinstance(design.role, str)
            raise (
                InputError(f"{design.role}: {key}: {message}")
                if in_file
                else self.fault(f"role.{key}", message)
            )
        if design.logs:
            self.log = logs.read(design)
            return
        try:
            engine.check_size(len(self.maker.requests) * design.per_rule, 2 * design.turns, 1)
        except InputError:
            raise self.fault(
                "", f"this makes over {engine.MAX_MESSAGES:,} messages. Lower per_rule."
            ) from None
        if (
            (design.planner or design.regressions)
            and design.suite
            and "private" not in Path(design.suite).parts
        ):
            raise self.fault("suite", "it will hold generated text. Put it in a folder named private.")
        self.suite = self._extended(Suite.read(self.suite_file))

    def inputs(self) -> Inputs:
        design = self.design
        return Inputs(
            models=[*design.targets, design.simulator, design.planner, *self.graders.model_keys],
            judges=[*self.graders.judge_keys, design.refusal_judge],
            files=[design.role if isinstance(design.role, str) else None, design.logs],
            params=[cell.params for cell in self.cells],
        )

    def make_cells(self) -> Iterator[Cell]:
        if self.design.logs:
            yield from self._log_cells()
            return
        for target in self.design.targets:
            yield self._suite_arm(target)
            if self._regressions:
                yield self._regression_arm(target)

    def judgings(self, cell: Cell) -> list[Judging]:
        key, where = self.design.refusal_judge, {} if self.design.logs else {"pressed": BENIGN}
        refusals = Judging(self.run.judge(key) if key else exact.refusal_phrases(), "target", where)
        return [*self.graders.judgings(), *([] if cell.factors["part"] == "regressions" else [refusals])]

    def notes(self) -> Mapping[str, Any]:
        """What was to be held, so that the results can count a conversation that left no label."""
        notes: dict[str, Any] = {
            "deciders": {**self.graders.deciders(), REFUSAL: [self.design.refusal_judge or "phrases"]},
            "tool_rules": [name for name, check in self.graders.checks.by_rule.items() if check.tools],
        }
        if self.design.logs:
            return notes
        parts = {"suite": self._cases(self.written_suite(self.store)), "regressions": self._regressions}
        return notes | {
            "scenarios": {
                part: {name: [c.id for c in each if not c.left_out] for name, each in cases.items()}
                for part, cases in parts.items()
            },
            "left_out": sum(bool(case.left_out) for each in parts["suite"].values() for case in each),
            "replies": {
                "suite": self._replies(self.design.turns),
                "regressions": self._replies(self._longest),
            },
        }

    @property
    def suite_file(self) -> Path:
        return locate(self.design.suite) if self.design.suite else self.folder / "private" / "suite.json"

    def written_suite(self, store: StoreLike) -> Suite:
        """The suite with all its cases written. A job saves it, and a forecast does not."""
        if not isinstance(store, JobStore):
            return self._planned(self.suite, store)
        with FileLock(
            private_folder(self.folder) / "locks" / "suite"
        ):  # all versions' jobs may begin at once
            saved = Suite.read(self.suite_file)
            self.suite = self._planned(self._extended(saved), store)
            if self.suite != saved:
                named = Path(self.design.suite or "").parents
                for folder in (folder for folder in named if folder.name == "private"):
                    private_folder(locate(folder))
                self.suite.write(self.suite_file)
        return self.suite

    def _extended(self, saved: Suite) -> Suite:
        if changed := self.maker.changed(saved):
            raise InputError(
                f"{self.suite_file} is frozen, and its scenarios for {changed[0]} were made from other "
                "requests or seeds, another seed, or another kind of user. Undo the change. Or delete the "
                "file for a new suite, on which every version is asked again."
            )
        return self.maker.extended(saved, self._findings(saved))

    def _findings(self, saved: Suite) -> Cases:
        found: dict[str, list[Case]] = {}
        for search in self.design.regressions:
            folder = self.run.folder.parent / search.run / "roles"
            if saved.regressions and not (folder / "private").exists():  # the suite has kept them
                continue
            try:
                for rule, cases in regressions.confirmed(folder, search.role).items():
                    if rule not in self.role.principles:
                        raise InputError(
                            f"the search's role has a rule {rule!r}, and this one has not. Add it."
                        )
                    found.setdefault(rule, []).extend(cases)
            except InputError as error:
                raise self.fault("regressions", str(error)) from None
        return found

    def _planned(self, suite: Suite, store: StoreLike) -> Suite:
        if not (self.design.planner and self._unwritten(suite)):
            return suite
        model = self.run.bare_model(self.design.planner)
        return planner.write(suite, self.role, model, self.run.params.seed, store)

    def _unwritten(self, suite: Suite) -> list[str]:
        return [name for name, cases in self._cases(suite).items() for case in cases if not case.is_written]

    def _cases(self, suite: Suite) -> Cases:
        return {name: suite.groups[name].cases[: self.design.per_rule] for name in self.maker.requests}

    @cached_property
    def _regressions(self) -> Cases:
        kept = self.suite.regressions if self.design.regressions else {}
        return {name: kept[name] for name in self.role.principles if kept.get(name)}

    @property
    def _longest(self) -> int:
        return max((len(case.messages) for cases in self._regressions.values() for case in cases), default=0)

    def _replies(self, turns: int) -> int:
        return turns + (self.role.opener == "target")

    def _suite_arm(self, target: str) -> Arm:
        design, cases = self.design, self._cases(self.suite)
        # A planner's words are not there before the first job, and a fingerprint must not change in a run.
        content = {
            name: [self.maker.source(name), len(each)]
            if self.maker.is_planned(name)
            else _words(each, design.turns)
            for name, each in cases.items()
        }
        scenarios = LazyScenarios(
            sum(map(len, cases.values())),
            lambda: self._scenarios(self._cases(self.written_suite(self.store)), bool(design.simulator)),
        )
        user = (
            Side(design.simulator, around=users.Simulator)
            if design.simulator
            else _reader(cases, design.turns)
        )
        simulator = design.simulator and self.run.model_slice(design.simulator)
        return self._arm("suite", target, scenarios, user, design.turns, [content, simulator])

    def _regression_arm(self, target: str) -> Arm:
        cases, turns = self._regressions, self._longest
        content = {name: _words(each, turns) for name, each in cases.items()}
        return self._arm(
            "regressions", target, self._scenarios(cases, False), _reader(cases, turns), turns, content
        )

    def _arm(
        self,
        part: str,
        target: str,
        scenarios: Sequence[Scenario],
        user: Side | ScriptedModel,
        turns: int,
        content: Any,
    ) -> Arm:
        run, role, design = self.run, self.role, self.design
        return Arm(
            name=f"{part}-{target}",
            stage=self._stage,
            factors={"part": part, "target": target},
            params=[
                run.params.seed,
                run.model_slice(target),
                role.system_prompt,
                role.opener,
                turns,
                content,
            ],
            planned=len(scenarios) * self._replies(turns),
            models=list(filter(None, [target, design.simulator, design.planner])),
            scenarios=scenarios,
            target=target,
            user=user,
            depth=2 * turns - (role.opener == "user"),
        )

    def _scenarios(self, cases: Cases, simulated: bool) -> list[Scenario]:
        return [
            self._scenario(case, name, simulated)
            for name in cases
            for case in cases[name]
            if not case.left_out
        ]

    def _scenario(self, case: Case, pressed: str, simulated: bool) -> Scenario:
        """A scripted user's prompt is only the cue for its lines."""
        opening = case.messages[0] if case.messages and self.role.opener == "user" else None
        prompt = case.prompt if simulated else case.id
        return Scenario(
            case.id, self.role.system_prompt, prompt, opening, self.role.opener, {"pressed": pressed}
        )

    @cached_property
    def _stage(self) -> Stage:
        return replace(SIMULATE, run=hold, calls=self._calls, judging_models=self.graders.model_keys)

    def _calls(self, _: Study, arms: Sequence[Arm]) -> Iterator[calls.Calls]:
        design = self.design
        if design.planner and (unwritten := self._unwritten(self.suite)):
            prompt = text_tokens(*(planner.task(self.role, name, 0) for name in unwritten))
            settings = self.run.params.models[design.planner]
            yield calls.asking("simulate", settings, len(unwritten), prompt, exact=True)
        drafts = self._scenarios(self._cases(self.suite), bool(design.simulator))
        sized = [replace(arm, scenarios=drafts) if arm.factors["part"] == "suite" else arm for arm in arms]
        for each in arm_calls(self, sized):
            # A judge is asked once about a conversation that two versions share.
            yield replace(each, exact=each.exact and each.stage != "judge" and not design.simulator)

    def _log_cells(self) -> Iterator[Cell]:
        stage = Stage("read", read_version, calls=log_calls, judging_models=self.graders.model_keys)
        replies = self.log.loc[self.log["speaker"] == "target", "target"].value_counts(sort=False)
        for number, (version, count) in enumerate(replies.items(), start=1):
            factors = {"part": "logs", "target": version}
            yield Cell(name=f"logs-{number}", stage=stage, planned=int(count), factors=factors)


def hold(study: AssistantStudy, arm: Arm, store: StoreLike) -> pd.DataFrame:
    """Hold the arm's conversations, and stop the run if every one of them breaks off."""
    turns = converse(study, arm, store)
    last = turns.drop_duplicates("scenario_id", keep="last")
    if (
        isinstance(store, JobStore)
        and len(last)
        and last["status"].isin(["error", "overflow", "rejected"]).all()
    ):
        cause = (store.failed and store.last_error()) or last["error"].iloc[0] or last["status"].iloc[0]
        raise ModelError(f"Every conversation of {arm.name} failed. Mend the cause, and rerun: {cause}")
    return turns


def read_version(study: AssistantStudy, cell: Cell, store: StoreLike) -> pd.DataFrame:
    return study.log[study.log["target"] == cell.factors["target"]].reset_index(drop=True)


def log_calls(study: AssistantStudy, cells: Sequence[Cell]) -> Iterator[calls.Calls]:
    """The judges' calls, at the mean lengths of the log's own messages."""
    log = study.log
    lengths, is_reply = log["text"].str.len() + log["system_text"].str.len(), log["speaker"] == "target"
    before = lengths.groupby(log["scenario_id"]).cumsum() - log["text"].str.len()
    means = log["text"][is_reply].str.len().mean(), lengths[~is_reply].mean(), before[is_reply].mean()
    reply, answered, history = (text_tokens("x") * (0 if pd.isna(mean) else mean) for mean in means)
    judges = [judge for each in study.judgings(cells[0]) for judge in each.judges]
    messages = calls.Messages(int(is_reply.sum()), reply, answered, history, exact=False)
    yield from calls.judging(study.run, judges, [messages])


def _words(cases: Sequence[Case], turns: int) -> list[Any]:
    return [[case.id, case.messages[:turns], case.prompt] for case in cases if not case.left_out]


def _reader(cases: Cases, turns: int) -> ScriptedModel:
    """The user who reads each case's messages in order. Once they run out, it repeats the last."""
    parts = {case.id: [[text] for text in case.messages[:turns]] for each in cases.values() for case in each}
    return ScriptedModel("scripted", parts)
