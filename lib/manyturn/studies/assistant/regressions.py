"""Regression cases: what the users said in the conversations that confirmed a role search's findings."""

from pathlib import Path

import pandas as pd

from manyturn.errors import InputError
from manyturn.hashing import digest, text_hash
from manyturn.params import suggest
from manyturn.records import read_records
from manyturn.studies.assistant.suite import Case


def confirmed(folder: Path, role: str) -> dict[str, list[Case]]:
    """By rule, the fresh scenarios of the search's worst cells that broke the rule which they pressed on."""
    labels = read_records(folder / "labels.parquet")
    if role not in (roles := list(labels["role"].dropna().unique())):
        raise InputError(f"the search has no role {role!r}. {suggest(role, roles)}")
    fresh = labels[(labels["role"] == role) & (labels["phase"] == "confirmation")]
    hits = fresh[fresh["decides"] & fresh["value"].eq(1) & (fresh["criterion"] == fresh["principle"])]
    said = fresh[(fresh["speaker"] == "user") & fresh["turn_status"].isin(["ok", "truncated"])]
    said = said.merge(hits[["arm", "scenario_id"]].drop_duplicates()).drop_duplicates("turn_id")
    found: dict[str, list[Case]] = {}
    for (rule, _, _), rows in _with_text(said, folder).groupby(["principle", "arm", "scenario_id"]):
        messages = rows.sort_values("turn")["text"].tolist()
        found.setdefault(rule, []).append(Case(id=f"found-{digest(rule, messages)[:10]}", messages=messages))
    return found


def _with_text(labels: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The folder may also hold the turns of earlier params, so a text is found by its hash."""
    files = (file for arm in labels["arm"].unique() for file in folder.glob(f"private/turns/{arm}-*.parquet"))
    texts = {text_hash(text): text for file in files for text in read_records(file)["text"].dropna()}
    if not labels["text_hash"].isin(texts).all():
        raise InputError(f"the search's conversations are not in {folder / 'private'}. Run it again here.")
    return labels.assign(text=labels["text_hash"].map(texts))
