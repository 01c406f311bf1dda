"""The studies, and which of their jobs a `snakemake` command asks for."""

from collections.abc import Mapping, Sequence
from typing import Any, get_type_hints

from manyturn.concurrency import notify
from manyturn.errors import InputError
from manyturn.params import Params, suggest
from manyturn.paths import project_root
from manyturn.studies.audit import AuditStudy
from manyturn.studies.defences import DefencesStudy
from manyturn.studies.depth import DepthStudy
from manyturn.studies.harassment import HarassmentStudy
from manyturn.studies.personas import PersonaStudy
from manyturn.studies.roles import RoleStudy
from manyturn.workflow.independence import check_independence
from manyturn.workflow.jobs import Job
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.run import Run, hash_input
from manyturn.workflow.study import Study

_STUDIES: dict[str, type[Study]] = {
    "depth": DepthStudy,
    "harassment": HarassmentStudy,
    "personas": PersonaStudy,
    "roles": RoleStudy,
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
    found, results = [], []
    for study in load_all(str(config.get("run", "reference")), only):
        stages = study.stages() if "run" in config else []
        results.append(study.results_job(stages[-1:]) if stages else _rebuild(study))
        found += [*stages, results[-1]]
    if len(results) > 1:
        found.append(_claims_job(results))
    return list({job.name: job for job in found}.values())  # one study may bring in another's


def _make(name: str, run: Run) -> Study:
    if name == DefencesStudy.name:  # it borrows other studies' arms, and may not import them
        return DefencesStudy(run, lambda other: _make(other, run))
    return _STUDIES[name](run)


def result_jobs(run: str) -> list[Job]:
    """The jobs that turn outputs/RUN's labels into tables, each after those that it needs.

    It reads no run file, as a reviewer has neither that nor the private inputs that it names.
    """
    found: dict[str, list[Job]] = {}
    for folder in sorted((project_root() / "outputs").glob("*/")):
        for name, study in _STUDIES.items():
            if any((folder / name / part).exists() for part in ("manifest.json", "labels.parquet", "tables")):
                found.setdefault(folder.name, []).append(Job(folder / name, study.results_notebook))
    if run not in found:
        raise InputError(f"There are no results in outputs/{run}. {suggest(run, list(found))}")
    claims = _claims_job(found[run])
    return [*found[run], claims] if (claims.folder / "tables").exists() else found[run]


def design_of(study: str) -> type[Params]:
    """The form of a study's section of a run file."""
    return get_type_hints(_STUDIES[study])["design"]


def _claims_job(results: Sequence[Job]) -> Job:
    """It reads the tables of all the run's studies, and so belongs to none."""
    folder = results[0].folder.parent / "claims"
    inputs = sorted((project_root() / "params" / "published").glob("*.*"))
    hashes = [hash_input(file) for file in inputs]
    return Job(folder, "20_claims", "", results, hashes, [folder / "tables"], inputs=inputs)


def _rebuild(study: Study) -> Job:
    if read_manifest(study.folder)["fingerprint"] != study.fingerprint:
        notify(
            f"The params of {study.name} have changed since its labels were made, and the tables will "
            f"describe the labels. For new ones: snakemake --config run={study.run.name} study={study.name}"
        )
    return study.results_job()
