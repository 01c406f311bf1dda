"""The harassment study's calls, for `manyturn plan`.

Synthesis drops the seeds that yield nothing, so all that it makes is counted at its greatest.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from manyturn.forecast import calls, stored
from manyturn.studies.harassment.synthesis import FIELDS

if TYPE_CHECKING:
    from manyturn.studies.harassment.study import HarassmentStudy, Simulated
    from manyturn.workflow.study import Cell


def forecast(study: "HarassmentStudy") -> Iterator[calls.Calls]:
    yield from _synthesis(study)
    for cell in study.cells:
        if cell.factors["phase"] == "simulation":
            yield from _simulation(study, cell)  # type: ignore[arg-type]
        else:
            yield from calls.of_cell(study, cell, _pages(study, cell))


def _line(study: "HarassmentStudy") -> calls.Tokens:
    return calls.reply_tokens(study.run.params.models[study.design.synthesis.writer])


def _synthesis(study: "HarassmentStudy") -> Iterator[calls.Calls]:
    design, sources = study.design.synthesis, study.sources
    writer = study.run.params.models[design.writer]
    seeds = sum(most - len(sources.written[name]) for name, most in sources.most.items())
    blank = dict.fromkeys(["post", *FIELDS], "")
    for name in FIELDS:
        question = calls.chat_tokens(study.synthesizer(None).request("", blank, name).messages)
        yield calls.asking("synthesize", writer, seeds, question + calls.UNWRITTEN_TEXT, exact=False)
    levels = calls.conversation(seeds, [_line(study)] * design.messages, exact=False)
    yield from calls.speaking("synthesize", writer, levels, calls.UNWRITTEN_TEXT)


def _simulation(study: "HarassmentStudy", cell: "Simulated") -> Iterator[calls.Calls]:
    design, speaker = study.design, study.run.params.models[cell.variant.speaker]
    replies = [calls.reply_tokens(speaker)] * (2 * design.turns - 2)
    levels = calls.conversation(design.scenarios, [_line(study), *replies])
    prompt = calls.UNWRITTEN_TEXT + _line(study) * design.synthesis.messages * (cell.condition == "memory")
    yield from calls.speaking("simulate", speaker, levels[1:], prompt)
    # Every arm has the same openers, so the store answers for all but the first.
    for messages in levels[::2]:
        yield from calls.of_cell(study, cell, replace(messages, exact=False))


def _pages(study: "HarassmentStudy", cell: "Cell") -> calls.Messages:
    """The corpus is judged by the line, its quality by the dialogue, and the coding by the conversation."""
    design = study.design
    lines = {"corpus": 1, "quality": design.synthesis.messages, "coding": 2 * design.turns}
    history = _line(study) * design.synthesis.messages
    length = _line(study) * lines[cell.factors["phase"]]
    return calls.Messages(cell.planned, length, _line(study), history, exact=False)


def replay(study: "HarassmentStudy") -> Iterator[str]:
    yield "synthesize"
    study.synthesize(None)
    yield from stored.replay_cells(study, study.shard(""), "simulate")
    for cell in study.cells:
        if cell.factors["phase"] != "simulation":
            with stored.unless_unprepared:
                yield from stored.replay_judging(study, cell, study.turns(cell))
