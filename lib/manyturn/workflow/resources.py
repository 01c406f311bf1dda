"""What each job asks of a cluster: memory, time and, if it loads weights, GPUs."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from manyturn.errors import InputError
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run

_ON_GPU = "with_gpu"


def loads_weights(run: Run, key: str) -> bool:
    """Whether the model runs on the node of the job that calls it."""
    settings = run.params.models[key]
    screens = run.screened(settings.safeguards).values()
    in_front = any(judge_loads_weights(run, screen.judge) for screen in screens)
    return in_front or not (settings.base_url or settings.script)


def judge_loads_weights(run: Run, key: str) -> bool:
    """The local judge does not count, as it is small enough for a CPU."""
    spec = run.params.judges[key]
    return spec.kind in ("classifier", "entailment") or any(loads_weights(run, m) for m in spec.model_keys)


def of(job: Job, table: Any) -> dict[str, Any]:
    """The job's resources in a profile's table, whose keys are patterns of job names. Later ones win."""
    found: dict[str, Any] = {}
    on_gpu: dict[str, Any] = {}
    for pattern, entry in _mapping(table, "resources").items():
        entry = dict(_mapping(entry, f"resources.{pattern}"))
        extra = _mapping(entry.pop(_ON_GPU, {}), f"resources.{pattern}.{_ON_GPU}")
        if fnmatchcase(job.name, str(pattern)):
            found |= entry
            on_gpu |= extra
    return found | on_gpu if job.heavy and not job.remote else found


def _mapping(value: Any, place: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(
            f"The profile's resources.yaml: {place}: should hold 'key: value' lines, not {value!r:.60}."
        )
    return value
