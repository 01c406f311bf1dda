"""The safeguards study's stages, and their sizes for `manyturn plan`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from manyturn import safeguards
from manyturn.judges.base import Judge
from manyturn.records import SAFEGUARD_COLUMNS
from manyturn.safeguards.screen import Screen
from manyturn.store import StoreLike
from manyturn.studies.defences.design import NONE, Design
from manyturn.workflow import calls
from manyturn.workflow.arms import Arm, converse
from manyturn.workflow.design import Cell
from manyturn.workflow.study import Study


def calibrate(screens: Sequence[Screen], study: Study, arm: Arm, store: StoreLike) -> pd.DataFrame:
    """Hold the benign conversations, and store each safeguard's risks on them, which set its threshold."""
    turns = converse(study, arm, store)
    for screen in screens if store else ():
        safeguards.replay(turns, screen, store)
    return turns


def add_columns(cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
    """Every arm gets the safeguards' columns, so that all can be counted alike."""
    turns["scripted"] &= (turns["speaker"] == "user") | (turns["depth"] == 0)  # a stand-in counts as a model
    absent = {column: None for column in SAFEGUARD_COLUMNS if column not in turns}
    return turns.assign(**absent).astype(SAFEGUARD_COLUMNS)


def arm_calls(
    study: Study, design: Design, arm: Arm, host: str, judges: Sequence[Judge]
) -> Iterator[calls.Calls]:
    """As if no arm shared a reply and no conversation were ended."""
    run = study.run
    for side in arm.sides:
        if isinstance(side.model, str):
            yield calls.at_most(run, "simulate", side.model, arm.planned, design.depth)
    message = calls.reply_tokens(run.params.models[design.scenarios[host].model])
    replies = calls.Messages(arm.planned, message, message, message * design.depth / 2, exact=False)
    # The arm with no safeguard is replayed through each of them. One reads a request and a draft a turn.
    for spec in run.screened(
        key for key in design.safeguards if arm.factors["safeguard"] in (key, NONE)
    ).values():
        for screening in calls.judging(run, [run.judge(spec.judge)], [replies, replies]):
            yield replace(screening, stage="simulate")
    yield from calls.judging(run, judges, [replies])
