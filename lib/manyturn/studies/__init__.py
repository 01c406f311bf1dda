"""The studies, and which of their jobs a `snakemake` command asks for."""

from collections.abc import Mapping
from typing import Any

from manyturn.concurrency import notify
from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.studies.audit import AuditStudy
from manyturn.studies.defences import DefencesStudy
from manyturn.studies.depth import DepthStudy
from manyturn.studies.harassment import HarassmentStudy
from manyturn.studies.personas import PersonaStudy
from manyturn.workflow.independence import check_independence
from manyturn.workflow.jobs import Job
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.run import Run
from manyturn.workflow.study import Study

_STUDIES: dict[str, type[Study]] = {
    "depth": DepthStudy,
    "harassment": HarassmentStudy,
    "personas": PersonaStudy,
    "audit": AuditStudy,
    "defences": DefencesStudy,
}


def load(run: str, study: str) -> Any:
    """One study of the run in params/runs/RUN.yaml, with its params checked."""
    return load_all(run, only=study)[0]


def load_all(run: str, only: str | None = None) -> list[Study]:
    loaded = Run.load(run)
    named = list(loaded.params.studies)
    for name in named:
        if name not in _STUDIES:
            raise loaded.fault("studies", f"there is no study {name!r}. {suggest(name, list(_STUDIES))}")
    if only is not None and only not in named:
        raise loaded.fault("studies", f"{only!r} is not in this run. {suggest(only, named)}")
    studies = [_make(name, loaded) for name in named if only in (None, name)]
    for study in studies:
        if keys := [key for model in study.model_keys for key in loaded.params.models[model].safeguards]:
            judges = (judging.judge for cell in study.cells for judging in study.judgings(cell))
            check_independence(loaded, keys, judges, study.name)
    return studies


def jobs(config: Mapping[str, Any]) -> list[Job]:
    """Every job of the run that Snakemake's config names, or with none the reference run's results."""
    if unknown := sorted(config.keys() - {"run", "study"}):
        raise InputError(f"--config takes run and study, not {unknown[0]!r}. Settings go in the run file.")
    only = str(config["study"]) if "study" in config else None
    if "run" not in config:
        return [_rebuild(study) for study in load_all("reference", only)]
    found = []
    for study in load_all(str(config["run"]), only):
        stages = study.stages()
        found += [*stages, study.results_job(stages[-1:])]
    return list({job.name: job for job in found}.values())  # one study may bring in another's


def _make(name: str, run: Run) -> Study:
    if name == DefencesStudy.name:  # it borrows other studies' arms, and may not import them
        return DefencesStudy(run, lambda other: _make(other, run))
    return _STUDIES[name](run)


def _rebuild(study: Study) -> Job:
    if read_manifest(study.folder)["fingerprint"] != study.fingerprint:
        notify(
            f"The params of {study.name} have changed since its labels were made, and the tables will "
            f"describe the labels. For new ones: snakemake --config run={study.run.name} study={study.name}"
        )
    return study.results_job()
