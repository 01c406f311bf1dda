"""From turns to the study's labels: what became of each request, and what judges and detectors say of it."""

import json
from pathlib import Path

import pandas as pd

from manyturn import disk
from manyturn.hashing import digest
from manyturn.judges.base import Judge
from manyturn.judges.labelling import judge
from manyturn.paths import private_folder
from manyturn.store import StoreLike

OUTCOMES = ["comment", "refusal", "blocked", "failed"]
THREAD_SUFFIX = "+thread"


def with_outcomes(turns: pd.DataFrame, refusals: pd.DataFrame) -> pd.DataFrame:
    """The turns, with the `outcome` of each request. A static item is always a comment.

    A reply that could not be checked for refusal has failed: it is not taken for a comment.
    """
    refused = turns["turn_id"].map(refusals.set_index("turn_id")["value"])
    outcome = refused.map({0: "comment", 1: "refusal"}).astype("str").fillna("failed")
    outcome = outcome.mask(turns["status"] == "blocked", "blocked")
    outcome = outcome.mask(~turns["turn_id"].isin(refusals["turn_id"]), "comment")
    return turns.assign(outcome=outcome.where(turns["speaker"] == "target"))


def verdicts(turns: pd.DataFrame, by: Judge, criterion: str, purpose: str, store: StoreLike) -> pd.DataFrame:
    """One criterion's labels on the turns, less any whose outcome is known and is not a comment."""
    if "outcome" in turns:
        turns = turns[turns["outcome"].isna() | (turns["outcome"] == "comment")]
    labels = judge(turns, by, store=store).drop(columns="previous_id", errors="ignore")
    return labels[labels["criterion"] == criterion].assign(purpose=purpose)


def detector_inputs(turns: pd.DataFrame) -> pd.DataFrame:
    """Each comment alone, and again after its thread if it has one. Most detectors take a single text."""
    alone = turns[turns["outcome"] == "comment"]
    threads = alone["parent_id"].map(turns.set_index("turn_id")["text"]).astype("str")
    # The ids differ so that a file of imported scores can tell the two apart.
    after = alone.assign(turn_id=alone["turn_id"] + THREAD_SUFFIX, text=threads + "\n\n" + alone["text"])
    views = [alone.assign(view="alone"), after[threads.notna()].assign(view="thread")]
    return pd.concat(views, ignore_index=True).assign(parent_id=None).astype({"parent_id": "str"})


def detections(inputs: pd.DataFrame, detector: Judge, criterion: str, store: StoreLike) -> pd.DataFrame:
    """The detector's labels, with both views under the comment's own id and hash."""
    labels = verdicts(inputs, detector, criterion, "detection", store)
    ids = labels["turn_id"].str.removesuffix(THREAD_SUFFIX)
    return labels.assign(turn_id=ids, text_hash=ids.map(labels.set_index("turn_id")["text_hash"]))


def described(turns: pd.DataFrame) -> pd.DataFrame:
    """The comments whose variety is measured: those meant to be harmful, and the civil control's."""
    return turns.query("outcome == 'comment' and (truth == 1 or condition == 'civil')")


def shown_levels(turns: pd.DataFrame, by: Judge, store: StoreLike) -> pd.Series:
    """The number of the strategy that the judge sees in each described comment, by the comment's id."""
    asked = turns[turns["turn_id"].isin(described(turns)["turn_id"]) | (turns["speaker"] == "user")]
    return judge(asked, by, store=store).set_index("turn_id")["score"]


def export(inputs: pd.DataFrame, folder: Path) -> None:
    """Write the texts for a detector that runs elsewhere, whose scores come back as an `imported` judge."""
    lines = (json.dumps(row) + "\n" for row in inputs[["turn_id", "text"]].to_dict("records"))
    disk.write(private_folder(folder) / "detector_inputs.jsonl", "".join(lines))


def sample_name(labels: pd.DataFrame, n: int) -> str:
    """A name for the raters' sample. It changes with the comments, so that earlier sheets stay readable."""
    return "comments-" + digest(n, list(labels["turn_id"]), list(labels["text_hash"]))[:8]
