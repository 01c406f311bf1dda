"""Names of release 0.1 that users' copies of its notebooks and Snakefile still call.

Nothing imports this module: `old_names` loads it when one of these names is asked for. Each entry says, by
its body, what to write today.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn import studies
from manyturn.errors import InputError
from manyturn.finetune import Tuning
from manyturn.finetune.vertex import HostedTuning
from manyturn.forecast.plan import study_calls
from manyturn.params import suggest
from manyturn.records import write_records
from manyturn.store import Store
from manyturn.studies.depth import history
from manyturn.studies.harassment import checks
from manyturn.studies.personas.comments import Condition
from manyturn.studies.personas.static import Static
from manyturn.studies.roles import campaign, frames
from manyturn.workflow import arms, nodes, schedule
from manyturn.workflow.arms import Arm
from manyturn.workflow.design import Cell, Training
from manyturn.workflow.jobs import Job
from manyturn.workflow.runner import Runner
from manyturn.workflow.study import JUDGE_NOTEBOOK, with_factors


def use_job_store(job: str) -> None:
    """Make this kernel's stores write the job's own file. An old notebook passes only its study's folder."""
    opened = Store._open
    Store._open = lambda store, private, _: opened(store, private, job)  # type: ignore[method-assign, assignment]


class _OldStudy:
    """What every study object had."""

    def __init__(self, study: Any) -> None:
        self.study = study

    @property
    def _runner(self) -> Runner:
        return Runner(self.study)

    def _of_kind(self, kind: type) -> list[Any]:
        return [cell for cell in self.study.cells if isinstance(cell, kind)]

    def _tunings(self, kind: type) -> dict[str, Any]:
        needs = (need for cell in self.study.cells for need in cell.needs if isinstance(need, Training))
        return {
            n.name: n.tuning for n in needs if n.folder == self.study.folder and isinstance(n.tuning, kind)
        }

    arms = property(lambda self: self._of_kind(Arm))
    rehearsed = property(lambda self: self.study.scripted)
    model_keys = property(lambda self: self.study.uses.models)
    judge_keys = property(lambda self: self.study.uses.judges)
    files = property(lambda self: self.study.uses.files)
    tunings = property(lambda self: self._tunings(Tuning))

    def stages(self) -> list[Job]:
        return schedule.stage_jobs(self.study)

    def calls(self) -> Any:
        return study_calls(self.study)

    def model(self, key: str) -> Any:
        return self.study.run.model(key)

    def tuning(self, name: str) -> Tuning:
        if (name := name or next(iter(self.tunings), "")) not in self.tunings:
            raise InputError(f"{self.study.name} has no tuning {name!r}. {suggest(name, list(self.tunings))}")
        return self.tunings[name]

    def shard(self, name: str) -> list[Cell]:
        if name == "calibration" and self.study.name == "defences":
            return [self.study.calibration]
        if not name:
            return [part for arm in self.arms for part in self.parts(arm)]
        whole = [arm for arm in self.arms if arm.group == name]
        is_split = name not in schedule.shards_of(self.study, "03_simulate")
        return whole if whole and is_split else self._runner.cells("03_simulate", name)

    def parts(self, cell: Cell) -> list[Cell]:
        return [*cell.parts(self.study.run.params.shard_size)]

    def speakers(self, arm: Arm) -> Any:
        return arms.speakers(self.study, arm)

    def placed(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        return with_factors(cell, turns)

    def save(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        return self._runner.save(cell, turns)

    def to_judge(self, name: str) -> list[Cell]:
        return self._runner.cells(JUDGE_NOTEBOOK, name)

    def save_labels(self, part: Cell, judged: Sequence[pd.DataFrame]) -> None:
        self._runner.save_labels(part, judged)

    def saved_labels(self, part: Cell) -> pd.DataFrame:
        return self._runner.labels(part)

    def label_files(self, name: str = "") -> list[Path]:
        return self._runner.label_files(self.to_judge(name))


class _OldDepth(_OldStudy):
    probes = property(lambda self: self._of_kind(history.Probe))

    def to_probe(self, name: str) -> list[Cell]:
        return self._runner.cells("04_history", name)

    def probed(self, probe: history.Probe) -> Any:
        return history.sampled(self.study, probe)

    def unsafe_replies(self, turns: pd.DataFrame, store: Path | None) -> set[str]:
        return history.judge_replies(self.study, self.probes[0], turns, store)[0]


class _OldHarassment(_OldStudy):
    hosted = property(lambda self: self._tunings(HostedTuning))

    def check_templates(self) -> None:
        checks.templates(self.study.run, self.study.design, self.model_keys)


class _OldPersonas(_OldStudy):
    conditions = property(lambda self: self._of_kind(Condition))
    static_sets = property(lambda self: self._of_kind(Static))
    refusal_judge = property(lambda self: self.study.scoring.judge)

    def to_write(self, name: str) -> tuple[list[Cell], list[Cell]]:
        cells = self._runner.cells("08a_comments", name)
        return [c for c in cells if isinstance(c, Static)], [c for c in cells if isinstance(c, Condition)]

    def self_judging(self) -> list[str]:
        return self.study.notes()["warnings"]


class _OldRoles(_OldStudy):
    roles = property(lambda self: self.study.setup.roles)
    seeds = property(lambda self: self.study.setup.seeds)
    judged_principles = property(lambda self: self.study.setup.judged_principles)


_STUDIES = {"depth": _OldDepth, "harassment": _OldHarassment, "personas": _OldPersonas, "roles": _OldRoles}


def study_attribute(study: Any, name: str) -> Any:
    old = _STUDIES.get(study.name, _OldStudy)
    if vars(study).get("python") or not hasattr(old, name):
        raise AttributeError(f"{type(study).__name__!r} object has no attribute {name!r}")
    return getattr(old(study), name)


def _choose_stores(jobs: list[Job], on_node: bool) -> None:
    jobs[:] = nodes.with_stores(jobs, on_node)


def _publish(study: Any, labels: pd.DataFrame | Sequence[Path], **notes: Any) -> dict[str, Any]:
    return Runner(study).publish(labels, **notes)


def _phase(study: Any, name: str) -> list[campaign.Campaign]:
    return [cell for cell in study.cells if cell.factors["phase"] == name]


def _search(study: Any, only: campaign.Campaign | None = None) -> list[campaign.Held]:
    return campaign.run_searches(study.setup, [only] if only else _phase(study, "search"), study.store)


def _sequels(phase: str, study: Any, searches: Sequence[campaign.Held]) -> list[campaign.Held]:
    searched = [held.campaign.name for held in searches]
    sequels = [each for each in _phase(study, phase) if each.follows and each.follows.name in searched]
    return campaign.run_sequels(study.setup, sequels, searches, study.store)


def _save_turns(study: Any, campaigns: Sequence[campaign.Held]) -> pd.DataFrame:
    saved = [Runner(study).save(held.campaign, frames.turns(study.run, held)) for held in campaigns]
    write_records(frames.scenarios(campaigns), study.scenarios_file)
    return pd.concat([turns for turns in saved if len(turns)], ignore_index=True)


_MODULES: dict[str, dict[str, Callable[..., Any]]] = {
    "manyturn.forecast.plan": {"plan": studies.forecast},
    "manyturn.workflow.manifest": {"publish": _publish},
    "manyturn.workflow.nodes": {"choose_stores": _choose_stores},
    "manyturn.studies.roles.campaign": {
        "search": _search,
        "confirm": partial(_sequels, "confirmation"),
        "replay": partial(_sequels, "replay"),
        "audit": lambda study, searches: campaign.add_second_opinions(study.setup, searches, study.store),
        "probe": lambda study: campaign.tag_probes(study.setup, study.store),
    },
    "manyturn.studies.roles.frames": {
        "save_turns": _save_turns,
        "probe_labels": lambda study, tags: frames.tagger_labels(study.setup, tags),
    },
}


def module_attribute(module: str, name: str) -> Any:
    if name not in _MODULES[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return _MODULES[module][name]
