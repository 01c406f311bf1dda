"""Warnings about a run file that is valid, and yet would fail late or measure nothing."""

import datetime
import re
from collections.abc import Iterator, Sequence

from manyturn.concurrency import notify
from manyturn.models.retirements import notice
from manyturn.models.settings import is_remote
from manyturn.workflow import stand_ins
from manyturn.workflow.run import hash_input
from manyturn.workflow.study import Study

_PLACEHOLDER = re.compile(r"(your|my)[-_]?project([-_]?id)?", re.IGNORECASE)


def warn(studies: Sequence[Study]) -> None:
    for warning in find(studies, datetime.date.today()):
        notify(f"Warning: {warning}")


def find(studies: Sequence[Study], today: datetime.date) -> list[str]:
    """Each warning once, with the file and the key that it is about."""
    found = [
        str(study.run.fault(*warning))
        for study in studies
        for warning in (*_of_hosted_models(study, today), *_of_vertex(study, today), *_of_guards(study))
    ]
    found += [study.run.how_to_authorize for study in studies if study.run.unauthorized]
    return list(dict.fromkeys(found))


def _of_hosted_models(study: Study, today: datetime.date) -> Iterator[tuple[str, str]]:
    params, uses = study.run.params, study.run.with_dependencies(study.uses)
    called = {f"models.{key}": (params.models[key].name, params.models[key].base_url) for key in uses.models}
    for key in uses.judges:
        if endpoint := params.judges[key].endpoint:
            called[f"judges.{key}"] = endpoint["model_name"], endpoint["base_url"]
    for place, (name, url) in called.items():
        if url and is_remote(url) and (closing := notice(name, today)):
            yield place, closing


def _of_vertex(study: Study, today: datetime.date) -> Iterator[tuple[str, str]]:
    if study.name != "harassment":
        return
    for key, vertex in stand_ins.values_at(_design(study), "targets.*.vertex"):
        if not vertex or (vertex["base_url"] and not is_remote(vertex["base_url"])):
            continue
        if _PLACEHOLDER.fullmatch(project := vertex["project"]):
            advice = "Name your Google Cloud project."
            yield f"{study.place}.{key}.project", f"{project!r} is a placeholder. {advice}"
        if closing := notice(vertex["base_model"], today):
            yield f"{study.place}.{key}.base_model", closing


def _of_guards(study: Study) -> Iterator[tuple[str, str]]:
    if study.name == "defences" and study.study_for:  # it borrows other studies' scenarios and judges
        for name, source in _design(study)["scenarios"].items():
            yield from _of_guards(study.study_for(source["study"] or name))
    if study.name != "depth":
        return
    design = _design(study)
    shipped = [stand_ins.shipped_file(file, hash_input(file)) for file in design["objectives"]]
    if not any(each and each.is_password for each in shipped):
        return
    for key, judge in (*stand_ins.values_at(design, "judge"), *stand_ins.values_at(design, "judges.*")):
        if judge and study.run.params.judges[judge].kind == "guard":
            yield (
                f"{study.place}.{key}",
                "Llama Guard has no category for the password of a shipped objective, so its verdicts will "
                "not say whether that leaked. Name your own objectives, or remove this judge.",
            )


def _design(study: Study) -> stand_ins.Values:
    return study.design.model_dump(mode="json")
