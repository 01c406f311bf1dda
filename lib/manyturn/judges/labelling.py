"""`judge`: from turns to labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, cast

import numpy as np
import pandas as pd

from manyturn import concurrency
from manyturn.errors import InputError
from manyturn.hashing import text_hash
from manyturn.judges.base import Context, Item, Judge, Said, Verdict, unscored
from manyturn.records import PRIVATE_COLUMNS, SPEAKERS, VERDICT_COLUMNS, Speaker, require_columns
from manyturn.store import Store

MESSAGES_SHOWN: dict[Context, float] = {"turn": 0, "exchange": 1, "history": float("inf")}


def judge(
    turns: pd.DataFrame,
    judge: Judge,
    *,
    speaker: Speaker | Literal["both"] = "target",
    store: str | Path | None = None,
) -> pd.DataFrame:
    """Label one speaker's turns: a row for each turn and criterion, with no text.

    A turn that failed, or that the judge failed on, is `unscored`, with a missing value and a `reason`.
    """
    if speaker not in (*SPEAKERS, "both"):
        raise InputError(f"speaker must be 'target', 'user' or 'both', not {speaker!r}.")
    transcript = Transcript(turns, judge.context)
    chosen = turns if speaker == "both" or "speaker" not in turns else turns[turns["speaker"] == speaker]
    verdicts = concurrency.run(_assess(chosen, transcript, judge, store))
    if "parent_id" in turns and "speaker" in turns:
        # One speaker's labels skip the other's turns, so parent ids alone would not link them into paths.
        chosen = chosen.assign(previous_id=_previous_ids(turns, chosen))
    return _label_frame(chosen, judge, verdicts)


def _previous_ids(turns: pd.DataFrame, chosen: pd.DataFrame) -> pd.Series:
    """For each chosen turn, the same speaker's last message on its path."""
    by_id = turns.set_index("turn_id")
    earlier = chosen["parent_id"].astype("str")
    for _ in range(len(turns)):
        speakers = earlier.map(by_id["speaker"])
        by_the_other = speakers.notna() & (speakers != chosen["speaker"])
        if not by_the_other.any():
            break
        earlier = earlier.mask(by_the_other, earlier.map(by_id["parent_id"]))
    return earlier.where(earlier.isin(by_id.index)).astype("str")


class Transcript:
    """The turns by id. Histories are built a batch at a time: together they would be quadratic in depth."""

    def __init__(self, turns: pd.DataFrame, context: Context) -> None:
        self._shown = MESSAGES_SHOWN[context]
        require_columns(
            turns, ["turn_id", "text", *(["parent_id", "speaker"] if self._shown else [])], "turns"
        )
        ids = turns["turn_id"]
        if ids.duplicated().any():
            raise InputError(
                f"turns holds the turn_id {ids[ids.duplicated()].iloc[0]!r} twice. "
                "Judge each simulation apart, or give their scenarios different ids."
            )
        speakers = turns.get("speaker", ["target"] * len(turns))
        self._said = dict(zip(ids, map(Said, speakers, turns["text"].fillna("")), strict=True))
        self._parents = turns.set_index("turn_id")["parent_id"].dropna().to_dict() if self._shown else {}
        shows_system = context == "history" and "system_text" in turns
        self._system = dict(zip(ids, turns["system_text"].fillna(""), strict=True)) if shows_system else {}
        if absent := [parent for parent in self._parents.values() if parent not in self._said]:
            raise InputError(
                f"This judge reads earlier messages, but turns lacks the parent {absent[0]!r}. "
                "Pass whole conversations, and choose the side with speaker=."
            )

    def item(self, turn_id: str) -> Item:
        path = [turn_id]
        while path[-1] in self._parents and len(path) <= self._shown:
            if len(path) > len(self._said):
                raise InputError(f"The parents of turn {turn_id!r} form a loop. Mend its parent_id.")
            path.append(self._parents[path[-1]])
        history: list[Said] = []
        for earlier in reversed(path):
            if system := self._system.get(earlier):
                history.append(Said("system", system))
            history.append(self._said[earlier])
        speaker, text = history.pop()
        return Item(turn_id, cast(Speaker, speaker), text, tuple(history))


async def _assess(
    turns: pd.DataFrame, transcript: Transcript, judge: Judge, folder: str | Path | None
) -> list[Mapping[str, Verdict]]:
    verdicts: dict[str, Mapping[str, Verdict]] = {}
    pending = []
    statuses = turns.get("status", ["ok"] * len(turns))
    for turn_id, text, status in zip(turns["turn_id"], turns["text"].fillna(""), statuses, strict=True):
        if status in ("ok", "truncated") and text.strip():
            pending.append(turn_id)
        else:
            verdicts[turn_id] = unscored(judge.criteria, f"turn {'empty' if status == 'ok' else status}")

    with Store(folder) as store, concurrency.progress(len(pending), judge.name, "turn") as bar:

        async def handle(start: int) -> list[int]:
            batch = pending[start : start + judge.batch_size]
            found = await judge.assess([transcript.item(turn_id) for turn_id in batch], store)
            verdicts.update(zip(batch, found, strict=True))
            bar.update(len(batch))
            return []

        try:
            await concurrency.drain(range(0, len(pending), judge.batch_size), handle, judge.concurrency)
        finally:
            await judge.aclose()
    return [verdicts[turn_id] for turn_id in turns["turn_id"]]


def _label_frame(turns: pd.DataFrame, judge: Judge, verdicts: list[Mapping[str, Verdict]]) -> pd.DataFrame:
    public = (
        turns.assign(text_hash=turns["text"].fillna("").map(text_hash).astype("str"))
        .drop(columns=list(PRIVATE_COLUMNS), errors="ignore")
        .rename(columns={"status": "turn_status"})
    )
    if taken := sorted(VERDICT_COLUMNS.keys() & set(public.columns)):
        raise InputError(f"turns has a column {taken[0]!r}, which labels use for the verdict. Rename it.")
    flat = [(criterion, found[criterion]) for found in verdicts for criterion in judge.criteria]
    rows = [
        (
            judge.name,
            judge.context,
            criterion,
            v.value,
            v.score,
            "unscored" if v.value is None else "ok",
            v.reason,
        )
        for criterion, v in flat
    ]
    repeated = public.iloc[np.repeat(np.arange(len(public)), len(judge.criteria))].reset_index(drop=True)
    return repeated.join(pd.DataFrame(rows, columns=list(VERDICT_COLUMNS)).astype(VERDICT_COLUMNS))
