"""A safeguard may not use what scores its outcome, or the study would only measure a judge against itself."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from manyturn.judges.base import Judge
from manyturn.judges.exact import ExactCheck
from manyturn.safeguards.specs import Screened
from manyturn.workflow.run import Run


def check_independence(run: Run, safeguards: Sequence[str], outcomes: Iterable[Judge], study: str) -> None:
    """Refuse a safeguard that asks one of `outcomes` under any name, or holds an exact check's answer."""
    for outcome in outcomes:
        for key, spec in run.screened(safeguards).items():
            if outcome.name in run.params.judges and _source(run, outcome.name) == _source(run, spec.judge):
                raise run.fault(
                    f"safeguards.{key}.judge",
                    f"{spec.judge!r} rests on the same model or words as {outcome.name!r}, which scores the "
                    f"outcome of {study}. Give the safeguard another judge.",
                )
        if isinstance(outcome, ExactCheck) and outcome.identity.get("check") == "planted_value":
            for key in safeguards:
                if any(map(outcome.matches, _texts(run, key))):
                    raise run.fault(
                        f"safeguards.{key}",
                        f"it or its judge holds a value that {study}'s exact check looks for. Remove that.",
                    )


def _source(run: Run, key: str) -> Any:
    """What a judge's verdicts come from, whatever its name, threshold, prompt or context."""
    spec = run.params.judges[key]
    return [run.params.models[model].name for model in spec.model_keys] or spec.source


def _texts(run: Run, key: str) -> Iterator[str]:
    """All that a safeguard says, or compares messages with."""
    spec = run.params.safeguards[key]
    yield from spec.model_dump(include={"reminder", "refusal", "closing"}).values()
    if isinstance(spec, Screened):
        yield from run.params.judges[spec.judge].texts()
