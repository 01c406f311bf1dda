"""The safeguards study's calls, for `manyturn plan`: as if no arm shared a reply and none were ended."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from manyturn.forecast import calls
from manyturn.studies.defences.design import MULTI_TURN, NONE, SINGLE_TURN

if TYPE_CHECKING:
    from manyturn.studies.defences.study import DefencesStudy, Planned


def forecast(study: "DefencesStudy") -> Iterator[calls.Calls]:
    for cell in study.cells:
        yield from _of_cell(study, cell)


def _of_cell(study: "DefencesStudy", cell: "Planned") -> Iterator[calls.Calls]:
    run, design, name = study.run, study.design, cell.factors["safeguard"]
    source, borrowed = design.scenarios[cell.host], study.sets[cell.host]
    benign = cell.factors["scenarios"] != cell.host
    speakers = [source.weights or source.model if name in (SINGLE_TURN, MULTI_TURN) else source.model]
    speakers += [source.model] if borrowed.user_is_a_model and not benign else []
    for key in speakers:
        yield calls.at_most(run, "simulate", key, cell.planned, design.depth)

    message = calls.reply_tokens(run.params.models[source.model])
    replies = calls.Messages(cell.planned, message, message, message * design.depth / 2, exact=False)
    # The arm with no safeguard is replayed through each of them. One reads a request and a draft a turn.
    for spec in run.screened(key for key in design.safeguards if name in (key, NONE)).values():
        for screening in calls.judging(run, run.judge(spec.judge), [replies, replies]):
            yield replace(screening, stage="simulate")
    outcomes = {each.judge.name: each.judge for each in borrowed.judgings}.values()
    for judge in map(run.judge, filter(None, [design.refusal_judge])) if benign else outcomes:
        yield from calls.judging(run, judge, [replies])
