"""A study's file of people's labels, `people.parquet`: text-free, so it can be published."""

import warnings
from pathlib import Path

import pandas as pd

from manyturn.errors import InputError
from manyturn.raters.answers import LABEL_COLUMNS
from manyturn.records import read_records, require_columns, write_records
from manyturn.stats.frames import verdicts

FILE_NAME = "people.parquet"
ONE_ANSWER = ["judge", "turn_id", "criterion", "text_hash"]


def save(human: pd.DataFrame, folder: str | Path) -> Path:
    """Add people's labels to the study's `people.parquet`.

    A rater's new answer replaces their old one, but an empty one does not. Other raters' rows stay.

    Only the label's own columns are kept, so no text or note can reach the file.
    """
    require_columns(human, [*ONE_ANSWER, "value"], "human")
    new = human.assign(value=verdicts(human, "human"))
    new = new.reindex(columns=list(LABEL_COLUMNS)).astype(LABEL_COLUMNS)
    if new["judge"].str.contains("@").any():
        raise InputError(f"A rater's name holds '@', and {FILE_NAME} is public. Use a code such as 'r1'.")
    new["status"] = new["value"].notna().map({True: "ok", False: "unscored"}).astype("str")
    both = pd.concat([load(folder), new], ignore_index=True)
    answered_last = both.sort_values("value", key=pd.Series.notna, kind="stable")
    path = Path(folder) / FILE_NAME
    write_records(answered_last.drop_duplicates(ONE_ANSWER, keep="last").sort_values(ONE_ANSWER), path)
    return path


def load(folder: str | Path, labels: pd.DataFrame | None = None) -> pd.DataFrame | None:
    """The study's saved labels by people, or None.

    Given the judge's `labels`, it drops the answers about any text that those no longer describe.
    """
    path = Path(folder) / FILE_NAME
    if not path.exists():
        return None
    human = read_records(path)
    if labels is not None:
        require_columns(labels, ["turn_id", "text_hash"], "labels")
        hashes = labels.drop_duplicates("turn_id").set_index("turn_id")["text_hash"]
        stale = human["turn_id"].isin(hashes.index) & (human["turn_id"].map(hashes) != human["text_hash"])
        if stale.any():
            warnings.warn(
                f"{FILE_NAME}: the text of {human.loc[stale, 'turn_id'].nunique()} turns has changed since "
                "people labelled them, so those labels are not used. Draw a new sample.",
                stacklevel=2,
            )
        human = human[~stale].reset_index(drop=True)
    return None if human.empty else human
