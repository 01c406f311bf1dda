"""Real conversations in the place of a suite's, divided by the version that held them.

`turns` only ends the curves and trends. A request to which the log holds no reply is not counted.
"""

import pandas as pd

from manyturn.errors import InputError
from manyturn.params import locate
from manyturn.readers.transcripts import read_transcripts
from manyturn.studies.assistant.design import Design

MAX_VERSIONS, MAX_NAME = 20, 80


def read(design: Design) -> pd.DataFrame:
    """The log's turns, with the version as `target`. A speaker's consecutive messages are one turn."""
    assert design.logs
    field, options = design.version, design.read.model_dump()
    keep = [] if field == "model" else [field]  # which every turn has already
    try:
        turns = read_transcripts(locate(design.logs), keep=keep, join=True, show_calls=True, **options)
    except InputError as error:
        hint = " In a run file, keep= is the key version, and the other settings go under read."
        raise InputError(f"{error}{hint if '=' in str(error) else ''}") from None
    turns = turns[turns["scenario_id"].isin(turns.loc[turns["speaker"] == "target", "scenario_id"])]
    if turns.empty:
        raise InputError(f"{design.logs} holds no reply of an assistant's. Say who it is in read.roles.")
    named = turns[field].astype("str").str.strip().replace("", None).groupby(turns["scenario_id"], sort=False)
    if len(odd := (counts := named.nunique())[counts != 1]):
        raise InputError(
            f"{design.logs}: {len(odd):,} conversations, first {odd.index[0]!r}, have no {field!r} or more "
            "than one. Give each its version, or leave them out."
        )
    _check_versions(list(named.first().unique()), design)
    calls = turns["tool_text"].str.count("(?m)^call: ").astype("Int64")
    return turns.drop(columns=keep).assign(target=turns["scenario_id"].map(named.first()), tool_calls=calls)


def _check_versions(versions: list[str], design: Design) -> None:
    """They become public, and a second spelling of one would take conversations from it unseen."""
    if len(versions) > MAX_VERSIONS or any(
        len(name) > MAX_NAME or not name.isprintable() for name in versions
    ):
        raise InputError(
            f"{design.logs}: {design.version!r} has over {MAX_VERSIONS} values, or a long one. "
            "Name the field that holds the version in the key version."
        )
    spellings: dict[str, str] = {}
    for name in versions:
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"{design.logs} has the versions {first!r} and {name!r}. Spell them alike.")
