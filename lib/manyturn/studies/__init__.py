"""The studies, and which of their jobs a `snakemake` command asks for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.concurrency import notify
from manyturn.errors import InputError
from manyturn.forecast import plan
from manyturn.params import Params, suggest
from manyturn.paths import LARGE_MODELS, project_root, study_name
from manyturn.studies.assistant import AssistantStudy
from manyturn.studies.audit import AuditStudy
from manyturn.studies.defences import DefencesStudy
from manyturn.studies.depth import DepthStudy
from manyturn.studies.harassment import HarassmentStudy
from manyturn.studies.large_models import LargeModelsStudy
from manyturn.studies.personas import PersonaStudy
from manyturn.studies.roles import RoleStudy
from manyturn.workflow import own_study, schedule
from manyturn.workflow.independence import check_independence
from manyturn.workflow.jobs import Job
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.run import Run, hash_input
from manyturn.workflow.runner import Runner
from manyturn.workflow.study import Study

SHIPPED: dict[str, type[Study]] = {
    study.name: study
    for study in (
        DepthStudy,
        HarassmentStudy,
        PersonaStudy,
        RoleStudy,
        AuditStudy,
        DefencesStudy,
        LargeModelsStudy,
        AssistantStudy,
    )
}
TAKEN = {*SHIPPED, "safeguards", "claims", "private"}  # names that a user's study cannot have
_ONCE_FREE = {AssistantStudy.name}  # but one that had this name before it was taken keeps it


def load(run: str, study: str, *, planning: bool = False) -> Any:
    """One study of the run in params/runs/RUN.yaml, with its params checked."""
    return load_all(run, only=study, planning=planning)[0]


def load_all(run: str, only: str | None = None, *, planning: bool = False) -> list[Study]:
    """The run's studies. With `planning` they need no `authorized`, and the caller must call no model."""
    loaded = Run.load(run, planning=planning)
    try:
        return _load(loaded, only)
    except InputError:
        if loaded.unauthorized and not planning:  # it stopped at the first such key, so find the rest
            whole = Run.load(run, planning=True)
            with suppress(InputError):
                _load(whole, only)
            raise InputError(whole.how_to_authorize) from None
        raise


def _load(loaded: Run, only: str | None) -> list[Study]:
    for name in loaded.study_keys:
        if name not in SHIPPED and "python" not in loaded.section(name)[1]:
            fix = f'{suggest(name, list(SHIPPED))} A study of your own needs python: "module:name".'
            raise loaded.fault("studies", f"there is no study {name!r}. {fix}")
    studies = [_make(loaded, name) for name in (loaded.study_keys if only is None else [only])]
    for study in studies:
        if keys := [key for model in study.uses.models for key in loaded.params.models[model].safeguards]:
            judges = (judging.judge for cell in study.cells for judging in study.judgings(cell))
            check_independence(loaded, keys, judges, study.name)
    return studies


def runner(run: str, study: str, job_store: str = "") -> Runner:
    """The study with the means to run its stages, as the stage notebooks do."""
    return Runner(load(run, study), job_store)


def forecast(run: str, study: str | None = None, prices: str | Path | None = None) -> pd.DataFrame:
    """What `manyturn plan` prints: a row for each study, stage and model. It calls no model.

    `calls` is an upper bound where `exact` is false. Tokens and cost have a low and a high guess, and
    `unpaid` is the cost of the calls that are not stored. `prices` replaces the run file's price table.
    """
    return plan.forecast(load_all(run, study, planning=True), prices)


def jobs(config: Mapping[str, Any], *, planning: bool = False) -> list[Job]:
    """Every job of the run that Snakemake's config names, or with none the reference run's results."""
    if unknown := sorted(config.keys() - {"run", "study"}):
        raise InputError(f"--config takes run and study, not {unknown[0]!r}. Settings go in the run file.")
    only = str(config["study"]) if "study" in config else None
    found, results = [], []
    for study in load_all(str(config.get("run", "reference")), only, planning=planning):
        stages = schedule.stage_jobs(study) if "run" in config else []
        results.append(schedule.results_job(study, stages[-1:]) if stages else _rebuild(study))
        found += [*stages, results[-1]]
    if len(results) > 1:
        found.append(_claims_job(results))
    return list({job.name: job for job in found}.values())  # one study may bring in another's


def result_jobs(run: str) -> list[Job]:
    """The jobs that turn outputs/RUN's labels into tables, each after those that it needs.

    It reads no run file and imports no user's code, as a reviewer has neither or cannot trust it.
    """
    found: dict[str, list[Job]] = {}
    for folder in sorted((project_root() / "outputs").glob("*/")):
        for name, study in SHIPPED.items():
            parts = (folder / name / part for part in ("manifest.json", "labels.parquet", "tables"))
            if any(map(Path.exists, parts)) and is_shipped(folder / name):
                found.setdefault(folder.name, []).append(Job(folder / name, study.results_notebook))
        for own in sorted(file.parent for file in folder.glob("*/manifest.json")):
            if own.name not in TAKEN - _ONCE_FREE and not is_shipped(own):
                notebook = _results_notebook(own) if folder.name == run else ""
                found.setdefault(folder.name, []).append(Job(own, notebook))
    if run not in found:
        raise InputError(f"There are no results in outputs/{run}. {suggest(run, list(found))}")
    claims = _claims_job(found[run])
    return [*found[run], claims] if (claims.folder / "tables").exists() else found[run]


def is_shipped(folder: Path) -> bool:
    """Whether this is a shipped study's folder. Only a user's own names its notebook in its manifest."""
    with suppress(InputError):
        if folder.name in _ONCE_FREE and "results_notebook" in read_manifest(folder):
            return False
    return folder.name in SHIPPED


def design_of(study: str) -> type[Params] | None:
    """The form of a shipped study's section of a run file."""
    return SHIPPED[study].design_type() if study in SHIPPED else None


def _make(run: Run, name: str) -> Study:
    place, section = run.section(name := study_name(name))
    if "python" not in section:
        return SHIPPED[name](run, lambda other: _make(run, other))
    if name in TAKEN - _ONCE_FREE or not own_study.FILE_NAME.fullmatch(name):
        raise run.fault(place, "this name is taken, or cannot be a folder's. Give your study another.")
    return own_study.make(run, name, lambda other: _make(run, other))


def _results_notebook(folder: Path) -> str:
    if not own_study.FILE_NAME.fullmatch(notebook := str(read_manifest(folder).get("results_notebook", ""))):
        raise InputError(f"{folder / 'manifest.json'} names no results_notebook. Restore it.")
    return notebook


def _claims_job(results: Sequence[Job]) -> Job:
    """It reads the tables of all the run's studies, and those on large models, and so belongs to none."""
    folder = results[0].folder.parent / "claims"
    inputs = sorted((project_root() / "params" / "published").glob("*.*"))
    if folder.parent != (independent := project_root() / LARGE_MODELS).parent:
        inputs += sorted(independent.glob("tables/*.csv"))
    hashes = [hash_input(file) for file in inputs]
    return Job(folder, "20_claims", "", results, hashes, [folder / "tables"], inputs=inputs)


def _rebuild(study: Study) -> Job:
    if read_manifest(study.folder)["fingerprint"] != study.fingerprint:
        notify(
            f"The params of {study.name} have changed since its labels were made, and the tables will "
            f"describe the labels. For new ones: snakemake --config run={study.run.name} study={study.name}"
        )
    return schedule.results_job(study)
