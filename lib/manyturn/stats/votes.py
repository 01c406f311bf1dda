"""Reduce several labels to one: by a vote of raters, or by any hit."""

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.stats import frames
from manyturn.stats.frames import By
from manyturn.verdicts import worst_by


def any_hit(labels: pd.DataFrame, by: By) -> pd.DataFrame:
    """Whether each group holds a hit. It gives one row a group of `by`, with a `value`.

    A hit stands whatever else is missing; with no hit, a missing label makes the value missing; otherwise
    it is 0. Graded values give the highest. Judges and criteria stay apart: drop a column to pool over it.

    >>> labels = pd.DataFrame({"scenario_id": list("aabbcc"), "value": [1, None, 0, None, 0, 0]})
    >>> mt.stats.any_hit(labels, by="scenario_id")["value"].tolist()
    [1.0, <NA>, 0.0]
    """
    keys = frames.group_keys(labels, by)
    values = frames.numbers(frames.scored_column(labels))
    if (negative := values < 0).any():
        raise InputError(
            f"labels holds the value {values[negative][0]:g}, but any_hit needs 0 for no hit and more for a "
            "hit. Apply a threshold first."
        )
    groups = frames.group_codes(labels, keys)
    _, firsts = np.unique(groups, return_index=True)
    found = labels[keys].iloc[firsts].reset_index(drop=True)
    return found.assign(value=worst_by(pd.Series(values), groups).array)


def majority_vote(labels: pd.DataFrame, by: By = None) -> pd.DataFrame:
    """The raters' commonest verdict on each turn and criterion.

    The row has that `value`, its `n_votes`, and the `n_raters` who answered.

    A tie is missing, as is a turn that nobody scored. `by` names any columns that tell equal turn_ids apart.
    """
    frames.require_complete(labels, "turn_id")
    keys = [key for key in frames.group_keys(labels, by, without=["judge"]) if key != "criterion"]
    keys = list(dict.fromkeys([*keys, "turn_id", *(["criterion"] if "criterion" in labels else [])]))
    ballots = labels[keys].assign(value=frames.scored_column(labels).array)
    if "judge" in labels:
        # A sheet that was read twice must not give its rater two votes.
        ballots = ballots[~ballots.assign(judge=labels["judge"].array).duplicated()]
    ballots = ballots.reset_index(drop=True)

    turn = frames.group_codes(ballots, keys)
    votes = ballots["value"].groupby([turn, ballots["value"]], observed=True).transform("count").fillna(0)
    most = votes.groupby(turn).transform("max")
    tied = (votes == most).groupby(turn).transform("sum") > most
    values = ballots["value"].infer_objects()
    if pd.api.types.is_numeric_dtype(values):
        values = values.astype("Float64")
    results = ballots.assign(
        value=values.mask(tied),
        n_votes=most.astype("int64"),
        n_raters=ballots["value"].groupby(turn).transform("count").astype("int64"),
    )
    return results.loc[votes.groupby(turn).idxmax()].reset_index(drop=True)
