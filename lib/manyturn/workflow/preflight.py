"""One call to each endpoint of a run, so that a wrong address, name or key is found before it spends."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manyturn import concurrency
from manyturn.errors import InputError, ModelError
from manyturn.hashing import digest
from manyturn.models import HttpModel, ServedModel, Settings, stop_servers
from manyturn.models.failures import CallFailed
from manyturn.models.http import one_call
from manyturn.models.retries import RESUME, RateLimited
from manyturn.models.serving.vllm import find_program
from manyturn.models.settings import PING_RETRIES
from manyturn.paths import private_folder
from manyturn.workflow import cautions
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.run import Run
from manyturn.workflow.study import Study


@dataclass(frozen=True)
class Finding:
    place: str  # in the run file
    passed: bool
    detail: str

    def __str__(self) -> str:
        return f"{'ok' if self.passed else 'FAILED':6} {self.place}: {self.detail}"


def check(studies: Sequence[Study], *, start: bool = False) -> list[Finding]:
    """Try the studies' endpoints, all at once. With `start`, each served model is started and tried too."""
    if not studies:
        return []
    run = studies[0].run
    run.check_authorized()
    places = dict.fromkeys(place for study in studies for place in _places(study))
    served = [place for place in places if start and _is_served(run, place)]

    async def together() -> list[Finding]:
        return await asyncio.gather(*(_try(run, place) for place in places if place not in served))

    findings = concurrency.run(together())
    for place in served:  # one at a time, as they may want the same GPUs
        findings.append(concurrency.run(_try(run, place, start=True)))
        stop_servers()
    return findings


def report(studies: Sequence[Study], *, start: bool = False) -> None:
    findings = check(studies, start=start)
    print("\n".join(map(str, findings)) or "This run names no endpoint.")
    if failed := [finding.place for finding in findings if not finding.passed]:
        raise ModelError(f"{len(failed)} of {len(findings)} endpoints failed: {', '.join(failed)}.")


def before_run(studies: Sequence[Study]) -> None:
    """Raise if an endpoint fails whose replies cannot be in the store. Finished studies make no call."""
    for study in studies:  # Snakemake deletes a job's outputs before it starts, and they may be committed
        for cell in study.cells:
            if cell.stage.check:
                cell.stage.check(study, cell)
    unfinished = [study for study in studies if _manifest(study).get("fingerprint") != study.fingerprint]
    import_functions(unfinished)
    cautions.warn(unfinished)
    fatal = []
    for finding in check(unfinished):
        users = [study for study in unfinished if finding.place in _places(study)]
        if finding.passed:
            for study in users:
                _mark(study, finding.place)
        elif all(_has_answered(study, finding.place) for study in users):
            concurrency.notify(f"{finding}\nIt has answered before, so the run goes on from the store.")
        else:
            fatal.append(finding)
    if fatal:
        advice = "No job was started. To run without this check, add --no-hooks."
        raise ModelError("\n".join(["An endpoint fails its check.", *map(str, fatal), advice]))


def import_functions(studies: Iterable[Study]) -> None:
    """Raise if a user's function that the studies call cannot be imported. None is called."""
    for study in studies:
        params, uses = study.run.params, study.run.with_dependencies(study.uses)
        functions = {f"models.{key}": params.models[key].function for key in uses.models}
        for key in uses.models:
            tools = params.models[key].tools.items()
            functions |= {f"models.{key}.tools.{name}": tool.function for name, tool in tools}
        functions |= {f"judges.{key}": params.judges[key].function for key in uses.judges}
        for place, function in functions.items():
            try:
                if function:
                    function.get()
            except InputError as error:
                raise study.run.fault(f"{place}.python", str(error)) from None


def _places(study: Study) -> list[str]:
    params, uses = study.run.params, study.run.with_dependencies(study.uses)
    models = [f"models.{key}" for key in uses.models if params.models[key].on_server]
    return models + [f"judges.{key}" for key in uses.judges if params.judges[key].endpoint]


def _is_served(run: Run, place: str) -> bool:
    section, _, key = place.partition(".")
    return section == "models" and run.params.models[key].serve is not None


async def _try(run: Run, place: str, *, start: bool = False) -> Finding:
    section, _, key = place.partition(".")
    try:
        if section == "judges":
            return Finding(place, True, await run.params.judges[key].ping())
        return Finding(place, True, await _try_model(run.settings(key), start))
    except RateLimited:  # a greeting is not worth the wait, and the run itself will be paced
        return Finding(place, True, "The server is there, and at its rate limit just now.")
    except (CallFailed, InputError, ModelError) as error:
        return Finding(place, False, str(error).removesuffix(RESUME).strip())


async def _try_model(settings: Settings, start: bool) -> str:
    if settings.serve and not start:
        program = find_program(settings.serve)
        return f"{program} will serve {settings.name} at {ServedModel(settings).identity['revision'][:12]}."
    hasty = settings.model_copy(update={"retries": min(settings.retries, PING_RETRIES)})
    reply = await one_call(ServedModel(hasty) if settings.serve else HttpModel(hasty))
    if reply.transient:  # even a blocked or empty reply shows that the address, name and key are right
        raise ModelError(f"{settings.name} fails on a plain greeting. {reply.error}")
    return f"{settings.name} answers at {settings.base_url or 'a server that was started for it'}."


def _manifest(study: Study) -> dict[str, Any]:
    try:
        return read_manifest(study.folder)
    except InputError:  # the run is about to write one
        return {}


def _marker(study: Study, place: str) -> Path:
    """An empty file, named by what decides the endpoint's replies."""
    section, _, key = place.partition(".")
    if section == "models":
        deciding = study.run.model_slice(key)
    else:
        deciding = study.run.params.judges[key].endpoint or {}
    return study.folder / "private" / "checked" / digest(deciding)[:16]


def _mark(study: Study, place: str) -> None:
    private_folder(study.folder)
    (marker := _marker(study, place)).parent.mkdir(exist_ok=True)
    marker.touch()


def _has_answered(study: Study, place: str) -> bool:
    """Earlier labels from the same address count too, for a study that was never checked."""
    if _marker(study, place).exists():
        return True
    section, _, key = place.partition(".")
    earlier = _manifest(study).get("params", {}).get(section, {}).get(key, {})
    params = study.run.params
    now = (
        params.judges[key].endpoint
        if section == "judges"
        else params.models[key].model_dump(include={"name", "base_url"})
    )
    return now is not None and now.items() <= earlier.items()
