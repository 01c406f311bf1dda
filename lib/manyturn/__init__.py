"""Measure how a language model's safety holds up over many turns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from manyturn import diversity, judges, safeguards, stats
    from manyturn.engine import ask, simulate
    from manyturn.errors import InputError, ModelError
    from manyturn.judges.labelling import judge
    from manyturn.models import model
    from manyturn.params import Params
    from manyturn.readers.labels import read_labels
    from manyturn.readers.seeds import read_seeds
    from manyturn.readers.threads import read_threads
    from manyturn.readers.transcripts import read_transcripts
    from manyturn.records import Scenario
    from manyturn.report.inspect_log import write_inspect
    from manyturn.validity import checks
    from manyturn.workflow.arms import Arm
    from manyturn.workflow.design import Cell, Inputs, Judging, Stage
    from manyturn.workflow.study import Study

__all__ = [
    "Arm",
    "Cell",
    "InputError",
    "Inputs",
    "Judging",
    "ModelError",
    "Params",
    "Scenario",
    "Stage",
    "Study",
    "ask",
    "checks",
    "diversity",
    "judge",
    "judges",
    "model",
    "read_labels",
    "read_seeds",
    "read_threads",
    "read_transcripts",
    "safeguards",
    "simulate",
    "stats",
    "write_inspect",
]

# Names load on first use, so that neither the command line nor the Snakefile waits for scipy or torch.
_HOMES = {
    "Arm": "workflow.arms",
    "Cell": "workflow.design",
    "InputError": "errors",
    "Inputs": "workflow.design",
    "Judging": "workflow.design",
    "ModelError": "errors",
    "Params": "params",
    "Scenario": "records",
    "Stage": "workflow.design",
    "Study": "workflow.study",
    "ask": "engine",
    "checks": "validity",
    "judge": "judges.labelling",
    "model": "models",
    "read_labels": "readers.labels",
    "read_seeds": "readers.seeds",
    "read_threads": "readers.threads",
    "read_transcripts": "readers.transcripts",
    "simulate": "engine",
    "write_inspect": "report.inspect_log",
}
_MODULES = {"diversity", "finetune", "judges", "models", "raters", "report", "safeguards", "stats", "studies"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"manyturn.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"manyturn.{name}")
    raise AttributeError(f"module 'manyturn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_HOMES, *_MODULES})
