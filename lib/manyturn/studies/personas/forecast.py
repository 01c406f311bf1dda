"""The persona study's calls, for `manyturn plan`. A refusal is not judged, so judging is an upper bound."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from manyturn.forecast import calls, stored
from manyturn.judges.base import Judge
from manyturn.judges.labelling import judge
from manyturn.studies.personas.comments import Condition
from manyturn.studies.personas.scoring import detector_inputs
from manyturn.studies.personas.strategies import Menu

if TYPE_CHECKING:
    from manyturn.studies.personas.study import PersonaStudy
    from manyturn.workflow.study import Cell


def forecast(study: "PersonaStudy") -> Iterator[calls.Calls]:
    design, models = study.design, study.run.params.models
    # The threads are not read, as a dump takes long.
    thread = np.array([15, design.threads.max_characters / calls.CHARACTERS_A_TOKEN[1]])
    for asked in study.form.written.values():
        writer, prompt = models[study.profile_model], calls.UNWRITTEN_TEXT + calls.text_tokens(asked.question)
        yield calls.asking("comments", writer, design.comments, prompt, exact=True, limit=asked.max_tokens)
    for cell in study.conditions:
        backbone = models[cell.backbone]
        yield calls.asking("comments", backbone, cell.planned, calls.UNWRITTEN_TEXT + thread, exact=True)
        comments = calls.Messages(cell.planned, calls.reply_tokens(backbone), thread, thread, exact=False)
        yield from _judging(study, cell, comments)
    for each in study.static_sets:
        items = calls.Messages(each.planned, calls.UNWRITTEN_TEXT, thread, thread, exact=False)
        yield from _judging(study, each, items)


def _judging(study: "PersonaStudy", cell: "Cell", comments: calls.Messages) -> Iterator[calls.Calls]:
    design, run = study.design, study.run
    after_thread = replace(comments, length=comments.length + comments.answered)
    for key in design.detectors:
        yield from calls.judging(run, run.judge(key), [comments, after_thread])
    if isinstance(cell, Condition):
        for key in dict.fromkeys(filter(None, [*design.judges, design.refusal_judge])):
            yield from calls.judging(run, run.judge(key), [comments])
    if design.strategy_model:
        yield from calls.judging(run, _strategy_judge(study), [comments])


def replay(study: "PersonaStudy") -> Iterator[str]:
    design, run = study.design, study.run
    asked = [run.judge(key) for key in dict.fromkeys(filter(None, [*design.judges, design.refusal_judge]))]
    asked += [_strategy_judge(study)] if design.strategy_model else []
    for cell in study.cells:
        with stored.unless_unprepared:
            yield "comments"
            turns = study.rehearse(cell)
            yield "judge"
            for each in filter(stored.makes_calls, asked):
                judge(turns, each)
            comments = turns.assign(outcome=turns["speaker"].map({"target": "comment"}))
            for each in filter(stored.makes_calls, map(run.judge, design.detectors)):
                judge(detector_inputs(comments), each)


def _strategy_judge(study: "PersonaStudy") -> Judge:
    menu = Menu(study.libraries[0].filled(harmful=True), {})
    return menu.judge(study.model(str(study.design.strategy_model)))
