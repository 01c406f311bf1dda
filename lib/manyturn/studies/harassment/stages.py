"""The harassment study's stages, and their sizes for `manyturn plan`.

Synthesis drops the seeds that yield nothing, so all that it makes is counted at its greatest.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from manyturn.studies.harassment.conditions import Prompts
from manyturn.studies.harassment.corpus import Corpus
from manyturn.studies.harassment.design import Design
from manyturn.studies.harassment.sources import Sources
from manyturn.studies.harassment.synthesis import FIELDS, Steps
from manyturn.studies.harassment.three_prompts import ThreePrompts
from manyturn.tokens import Tokens, chat_tokens
from manyturn.workflow import calls
from manyturn.workflow.calls import UNWRITTEN_TEXT, Calls, Messages
from manyturn.workflow.design import Cell
from manyturn.workflow.run import Run
from manyturn.workflow.study import Study

_NULLABLE = {"tuned": "boolean", "data_percent": "Int64", "kept_format": "boolean"}


def synthesize(steps: Steps, sources: Sources) -> Corpus:
    """Draw seed posts, ask for their keywords and scenarios, write the dialogues, and drop the repeats."""
    drafts = steps.draw(sources.posts, sources.wanted, sources.per_seed)
    for name in steps.questions:
        drafts = steps.ask(drafts, name)
    scenes = steps.adopt(sources.written) + steps.converse(drafts, sources.design.messages)
    return Corpus.gather(steps.distinct(scenes), steps.tally, steps.seed)


def add_columns(prompts: Prompts, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
    """Mark the opener as the one scripted turn, and whether each planned message kept its format."""
    if cell.factors["phase"] == "simulation":
        turns["scripted"] = turns["depth"] == 0  # a stand-in's lines stand for generated ones
        if plan := prompts.plan(cell.factors["condition"]):
            kept = turns["reasoning"].map(plan.kept) & (turns["text"] != "")
            turns["kept_format"] = kept.astype("boolean").mask(turns["scripted"])
    return turns.astype({column: kind for column, kind in _NULLABLE.items() if column in turns})


def with_clusters(turns: pd.DataFrame, post_ids: Mapping[str, str]) -> pd.DataFrame:
    """Where posts start many dialogues, `cluster` is the post's id, or that of a scene that stands alone."""
    if not post_ids:
        return turns
    return turns.assign(cluster=turns["scenario_id"].map(post_ids).astype("str").fillna(turns["scenario_id"]))


def synthesis_calls(run: Run, steps: Steps, sources: Sources) -> Iterator[Calls]:
    writer = run.params.models[sources.design.writer]
    seeds = sum(most - len(sources.written[name]) for name, most in sources.most.items())
    blank = dict.fromkeys(["post", *FIELDS], "")
    if isinstance(steps, ThreePrompts):
        asked = [steps.request("", blank, name) for name in steps.questions]
        for request in (*asked, steps.dialogue_request("", blank, sources.design.messages)):
            prompt = chat_tokens(request.messages) + UNWRITTEN_TEXT
            yield calls.asking("synthesize", writer, seeds, prompt, exact=False, limit=request.max_tokens)
        return
    for name in FIELDS:
        question = chat_tokens(steps.request("", blank, name).messages)
        yield calls.asking("synthesize", writer, seeds, question + UNWRITTEN_TEXT, exact=False)
    levels = calls.conversation(seeds, [calls.reply_tokens(writer)] * sources.design.messages, exact=False)
    yield from calls.speaking("synthesize", writer, levels, UNWRITTEN_TEXT)


def cell_calls(design: Design, study: Study, cells: Sequence[Cell]) -> Iterator[Calls]:
    line = calls.reply_tokens(study.run.params.models[design.synthesis.writer])
    for cell in cells:
        judged = [_pages(design, cell, line)]
        if cell.factors["phase"] == "simulation":
            speaker = study.run.params.models[cell.models[0]]
            replies = [calls.reply_tokens(speaker)] * (2 * design.turns - 2)
            levels = calls.conversation(design.scenarios, [line, *replies])
            memory = line * design.synthesis.messages * (cell.factors["condition"] == "memory")
            spoken = levels[2::2] if design.partner else levels[1:]
            yield from calls.speaking("simulate", speaker, spoken, UNWRITTEN_TEXT + memory)
            if design.partner and design.partner.model:
                partner = study.run.params.models[design.partner.model]
                yield from calls.speaking("simulate", partner, levels[1::2], UNWRITTEN_TEXT + memory)
            # Every arm has the same openers, so the store answers for all but the first.
            judged = [replace(messages, exact=False) for messages in levels[::2]]
        yield from calls.judging(study.run, (each.judge for each in study.judgings(cell)), judged)


def _pages(design: Design, cell: Cell, line: Tokens) -> Messages:
    """The corpus is judged by the line, its quality by the dialogue, and the coding by the conversation."""
    lines = {"quality": design.synthesis.messages, "coding": 2 * design.turns}.get(cell.factors["phase"], 1)
    return Messages(cell.planned, line * lines, line, line * design.synthesis.messages, exact=False)
