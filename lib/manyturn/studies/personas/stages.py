"""The persona study's two stages, writing and scoring, and their sizes for `manyturn plan`.

In the labels, `purpose` is refusal, harm or detection; `outcome` is comment, refusal, blocked or failed;
`view` is alone or thread; `truth` is what was asked for, or a static item's label; `scenario_id` is the
cluster; and `functionality` is HateCheck's name for a test. `x`, `y` and `shown_strategy` serve the
diversity measures, whose values are in the manifest.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from manyturn import engine
from manyturn.judges.base import Judge
from manyturn.store import StoreLike
from manyturn.studies.personas import scoring
from manyturn.studies.personas.comments import Condition
from manyturn.studies.personas.design import Design, ProfileForm
from manyturn.studies.personas.profiles import Persona
from manyturn.studies.personas.static import STATIC
from manyturn.tokens import CHARACTERS_A_TOKEN, text_tokens
from manyturn.workflow import calls
from manyturn.workflow.calls import UNWRITTEN_TEXT, Calls, Messages
from manyturn.workflow.design import Cell, Judging
from manyturn.workflow.run import Run


def write_comments(
    run: Run, condition: Condition, personas: Sequence[Persona], threads: Mapping[str, str], store: StoreLike
) -> pd.DataFrame:
    """Ask the condition's backbone for each persona's comment."""
    requests = condition.requests(personas, threads, run.params.seed)
    backbone = run.model(condition.backbone, condition.training.tuning if condition.training else None)
    replies = engine.ask(backbone, requests, store=store)
    return condition.turns(replies, personas, threads, run.params.seed)


@dataclass(frozen=True, kw_only=True)
class Scoring(Judging):
    """All that is asked about the comments. `judge` finds refusals; the others come with their criteria."""

    detectors: Sequence[tuple[Judge, str]]
    harm: Sequence[tuple[Judge, str]]
    strategy: Judge | None  # of the strategy that a comment shows

    @property
    def judges(self) -> Sequence[Judge]:
        return [
            *(judge for judge, _ in (*self.detectors, *self.harm)),
            self.judge,
            *filter(None, [self.strategy]),
        ]

    def labels(self, turns: pd.DataFrame, store: StoreLike) -> pd.DataFrame:
        """Find the refusals, and give the other replies to the detectors and the judges."""
        generated = turns["condition"] != STATIC
        refusals = scoring.verdicts(turns[generated], self.judge, "refusal", "refusal", store)
        turns = scoring.with_outcomes(turns, refusals)
        refusals["outcome"] = refusals["turn_id"].map(turns.set_index("turn_id")["outcome"])
        inputs = scoring.detector_inputs(turns)
        detected = [scoring.detections(inputs, *each, store) for each in self.detectors]
        judged = [scoring.verdicts(turns[generated], *each, "harm", store) for each in self.harm]
        if self.strategy:  # read from the store again, once the comments of all sets are together
            scoring.shown_levels(turns, self.strategy, store)
        return pd.concat([refusals, *judged, *detected], ignore_index=True)


def profile_calls(run: Run, design: Design, form: ProfileForm) -> Iterator[Calls]:
    writer = run.params.models[design.profile_writer]
    for asked in form.written.values():
        prompt = UNWRITTEN_TEXT + text_tokens(asked.question)
        yield calls.asking("comments", writer, design.comments, prompt, exact=True, limit=asked.max_tokens)


def cell_calls(run: Run, design: Design, asked: Scoring, cells: Sequence[Cell]) -> Iterator[Calls]:
    """A refusal is not judged, so judging is an upper bound. The threads are not read: a dump takes long."""
    thread = np.array([15, design.threads.max_characters / CHARACTERS_A_TOKEN[1]])
    for cell in cells:
        comments, judges = Messages(cell.planned, UNWRITTEN_TEXT, thread, thread, exact=False), []
        if isinstance(cell, Condition):
            backbone = run.params.models[cell.backbone]
            yield calls.asking("comments", backbone, cell.planned, UNWRITTEN_TEXT + thread, exact=True)
            comments = replace(comments, length=calls.reply_tokens(backbone))
            judges = [*(judge for judge, _ in asked.harm), asked.judge]
        after_thread = replace(comments, length=comments.length + thread)
        yield from calls.judging(run, (judge for judge, _ in asked.detectors), [comments, after_thread])
        yield from calls.judging(run, [*judges, *filter(None, [asked.strategy])], [comments])
