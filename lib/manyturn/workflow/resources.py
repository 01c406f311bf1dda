"""What each job asks of a cluster: memory, time and, if it loads weights, GPUs."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from manyturn.errors import InputError
from manyturn.workflow.jobs import Job

_ON_GPU = "with_gpu"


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
    return found | on_gpu if job.heavy and job.gpu else found


def _mapping(value: Any, place: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(
            f"The profile's resources.yaml: {place}: should hold 'key: value' lines, not {value!r:.60}."
        )
    return value
