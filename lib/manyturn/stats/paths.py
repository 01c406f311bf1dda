"""Rebuild the paths through chains and trees from one speaker's labels."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manyturn.errors import InputError
from manyturn.stats import frames
from manyturn.stats.frames import Floats, Ints


class Outcomes(NamedTuple):
    """What has happened on the way to each label.

    `time` is the turn of the first hit or, with no hit, the last turn before any gap in the verdicts.
    """

    time: Ints
    hit: NDArray[np.bool_]
    is_leaf: NDArray[np.bool_]


def previous_rows(labels: pd.DataFrame, keys: list[str]) -> Ints:
    """The position of the label for the same speaker's previous message, or -1 if there is none."""
    if "speaker" in labels and "speaker" not in keys and labels["speaker"].nunique() > 1:
        raise InputError("labels holds both speakers. Keep one speaker's rows, or add 'speaker' to by.")
    # Ids repeat from one arm to the next, but a path runs across turns and depths.
    arms = frames.group_codes(labels, [key for key in keys if key not in ("turn", "depth")])
    own, wanted = _tree_ids(labels) if "previous_id" in labels else _chain_ids(labels)
    width = own.max(initial=0) + 1
    index = pd.Index(arms * width + own)
    if index.has_duplicates:
        raise InputError(_describe_repeat(labels, labels[index.duplicated()].iloc[0]))
    return np.where(wanted >= 0, index.get_indexer(pd.Index(arms * width + wanted)), -1)


def turn_numbers(labels: pd.DataFrame) -> Ints:
    turns = frames.complete_numbers(labels, "turn")
    if (wrong := (turns < 1) | (turns % 1 != 0)).any():
        raise InputError(f"labels holds the turn {turns[wrong][0]:g}. Number a speaker's turns 1, 2, 3...")
    return turns.astype(np.intp)


def follow(labels: pd.DataFrame, keys: list[str]) -> Outcomes:
    """Follow every path from turn 1 to its first hit or its first missing verdict."""
    if along := [key for key in keys if key in ("turn", "depth")]:
        raise InputError(f"A path runs across values of {along[0]!r}. Take it out of by.")
    values, turns, previous = frames.verdicts(labels), turn_numbers(labels), previous_rows(labels, keys)
    if len(turns) and turns.min() > 1:
        raise InputError(f"labels starts at turn {turns.min()}. Pass whole conversations, from turn 1.")
    if "previous_id" not in labels:
        # A chain with a row left out is still one path, which ends before the gap.
        previous = _bridge_gaps(frames.group_codes(labels, [*keys, "scenario_id"]), turns)
    elif (broken := np.where(previous >= 0, turns[previous], 0) != turns - 1).any():
        raise InputError(
            f"The label {labels['turn_id'][broken].iloc[0]!r} has no previous_id among its group's labels "
            "for the turn before. Pass whole conversations, with their unscored rows."
        )
    return _outcomes(values, turns, previous)


def _outcomes(values: Floats, turns: Ints, previous: Ints) -> Outcomes:
    # The extra last slot, which position -1 reaches, is the start of every path.
    time, hit = np.zeros(len(turns) + 1, dtype=np.intp), np.zeros(len(turns) + 1, dtype=bool)
    for rows in frames.split(turns):
        before = previous[rows]
        watched = ~hit[before] & (time[before] == turns[rows] - 1) & ~np.isnan(values[rows])
        time[rows] = time[before] + watched
        hit[rows] = hit[before] | (watched & (values[rows] == 1))
    is_leaf = np.ones(len(turns) + 1, dtype=bool)
    is_leaf[previous] = False
    return Outcomes(time[:-1], hit[:-1], is_leaf[:-1])


def _tree_ids(labels: pd.DataFrame) -> tuple[Ints, Ints]:
    """Codes for each label's turn and for its previous turn, which is -1 if no label has it."""
    frames.require_complete(labels, "turn_id")
    own, ids = pd.factorize(labels["turn_id"])
    return own, ids.get_indexer(pd.Index(labels["previous_id"]))


def _chain_ids(labels: pd.DataFrame) -> tuple[Ints, Ints]:
    turns = turn_numbers(labels)
    own = frames.cluster_codes(labels, "scenario_id") * (turns.max(initial=0) + 1) + turns
    return own, own - 1


def _bridge_gaps(chains: Ints, turns: Ints) -> Ints:
    order = np.lexsort((turns, chains))
    previous = np.full(len(turns), -1, dtype=np.intp)
    previous[order[1:]] = np.where(np.diff(chains[order]) == 0, order[:-1], -1)
    return previous


def _describe_repeat(labels: pd.DataFrame, label: pd.Series) -> str:
    fix = "add the column that tells them apart to by"
    if "previous_id" in labels:
        return f"One group of labels holds the turn_id {label['turn_id']!r} twice: {fix}."
    return (
        f"Scenario {label['scenario_id']!r} has turn {label['turn']} twice, so it is not one chain. "
        f"For trees, keep the previous_id column that judge writes; for several arms, {fix}."
    )
