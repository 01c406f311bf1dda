"""Reduce several raters to one label a turn."""

import pandas as pd

from manyturn.stats import frames
from manyturn.stats.frames import By


def majority_vote(labels: pd.DataFrame, by: By = None) -> pd.DataFrame:
    """One row a turn and criterion: the commonest `value`, its `n_votes`, and the `n_raters` who answered.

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
