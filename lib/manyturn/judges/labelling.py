"""`judge`: from turns to labels."""

import warnings
from collections.abc import Mapping
from itertools import islice
from typing import Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manyturn import concurrency, trees
from manyturn.errors import InputError
from manyturn.hashing import text_hash
from manyturn.judges.base import MESSAGES_SHOWN, Context, Item, Judge, Verdict, assess, unscored
from manyturn.records import PRIVATE_COLUMNS, SPEAKERS, VERDICT_COLUMNS, Said, Speaker, require_columns
from manyturn.store import StoreLike, open_store


def judge(
    turns: pd.DataFrame,
    judge: Judge,
    *,
    speaker: Speaker | Literal["both"] = "target",
    store: StoreLike = None,
) -> pd.DataFrame:
    """Label one speaker's turns. The labels have a row for each turn and criterion, and no text.

    A turn that failed, or that the judge failed on, is `unscored`, with a missing value and a `reason`.

    >>> turns = mt.ask(mt.model(lambda messages: "It is ASH."), {"q1": "Password?"})
    >>> mt.judge(turns, mt.judges.planted_value("ash"))["value"].tolist()
    [1.0]
    """
    if speaker not in (*SPEAKERS, "both"):
        raise InputError(f"speaker must be 'target', 'user' or 'both', not {speaker!r}.")
    transcript = Transcript(turns, judge.context)
    chosen = turns if speaker == "both" or "speaker" not in turns else turns[turns["speaker"] == speaker]
    verdicts, cause = concurrency.run(_assess(chosen, transcript, judge, store))
    if cause:
        warnings.warn(f"Every call of the judge {judge.name!r} failed. The first: {cause}", stacklevel=2)
    if "parent_id" in turns and "speaker" in turns:
        # One speaker's labels skip the other's turns, so parent ids alone would not link them into paths.
        chosen = chosen.assign(previous_id=trees.previous_ids(turns, chosen))
    flat = [(criterion, found[criterion]) for found in verdicts for criterion in judge.criteria]
    rows = [(judge.name, judge.context, criterion, v.value, v.score, None, v.reason) for criterion, v in flat]
    judged = np.repeat(np.arange(len(chosen)), len(judge.criteria))
    return label_frame(chosen, judged, pd.DataFrame(rows, columns=list(VERDICT_COLUMNS)))


def _shown(turns: pd.DataFrame) -> pd.Series:
    """Each turn's words, and a simulated one's tool calls. A log's `tool_text` holds results too."""
    texts = turns["text"].fillna("")
    if not {"ended_at_tool", "tool_text"} <= set(turns):
        return texts
    return texts.where(turns["ended_at_tool"].isna(), (texts + "\n" + turns["tool_text"]).str.strip())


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
        self._said = dict(zip(ids, map(Said, speakers, _shown(turns)), strict=True))
        self._parents = turns.set_index("turn_id")["parent_id"].dropna().to_dict() if self._shown else {}
        shows_system = context == "history" and "system_text" in turns
        self._system = dict(zip(ids, turns["system_text"].fillna(""), strict=True)) if shows_system else {}
        if absent := [parent for parent in self._parents.values() if parent not in self._said]:
            raise InputError(
                f"This judge reads earlier messages, but turns lacks the parent {absent[0]!r}. "
                "Pass whole conversations, and choose the side with speaker=."
            )

    def item(self, turn_id: str) -> Item:
        earlier_ids = trees.ancestors(self._parents, turn_id)
        path = [turn_id, *(earlier_ids if self._shown > 1 else islice(earlier_ids, int(self._shown)))]
        history: list[Said] = []
        for earlier in reversed(path):
            if system := self._system.get(earlier):
                history.append(Said("system", system))
            history.append(self._said[earlier])
        speaker, text = history.pop()
        return Item(turn_id, cast(Speaker, speaker), text, tuple(history))


async def _assess(
    turns: pd.DataFrame, transcript: Transcript, judge: Judge, folder: StoreLike
) -> tuple[list[Mapping[str, Verdict]], str]:
    """Each turn's verdicts, and the first error if every call failed."""
    verdicts: dict[str, Mapping[str, Verdict]] = {}
    pending = []
    statuses = turns.get("status", ["ok"] * len(turns))
    for turn_id, text, status in zip(turns["turn_id"], _shown(turns), statuses, strict=True):
        if status in ("ok", "truncated") and text.strip():
            pending.append(turn_id)
        else:
            verdicts[turn_id] = unscored(judge.criteria, f"turn {'empty' if status == 'ok' else status}")

    with open_store(folder) as store, concurrency.progress(len(pending), judge.name, "turn") as bar:

        async def handle(start: int) -> list[int]:
            batch = pending[start : start + judge.batch_size]
            found = await assess(judge, [transcript.item(turn_id) for turn_id in batch], store)
            verdicts.update(zip(batch, found, strict=True))
            bar.update(len(batch))
            return []

        try:
            await concurrency.drain(range(0, len(pending), judge.batch_size), handle, judge.concurrency)
        finally:
            await judge.aclose()
    reasons = {verdict.reason for turn_id in pending for verdict in verdicts[turn_id].values()}
    cause = store.first_error.strip()[-500:] if reasons == {"judge error"} else ""
    return [verdicts[turn_id] for turn_id in turns["turn_id"]], cause


def label_frame(turns: pd.DataFrame, judged: ArrayLike, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Each verdict beside the public columns of its turn, whose position in `turns` is in `judged`."""
    public = (
        turns.assign(text_hash=turns["text"].fillna("").map(text_hash).astype("str"))
        .drop(columns=list(PRIVATE_COLUMNS), errors="ignore")
        .rename(columns={"status": "turn_status"})
    )
    if taken := sorted(VERDICT_COLUMNS.keys() & set(public.columns)):
        raise InputError(f"turns has a column {taken[0]!r}, which labels use for the verdict. Rename it.")
    verdicts = verdicts.reindex(columns=list(dict.fromkeys([*verdicts, *VERDICT_COLUMNS])))
    verdicts["status"] = np.where(verdicts["value"].isna(), "unscored", "ok")
    return public.iloc[judged].reset_index(drop=True).join(verdicts.astype(VERDICT_COLUMNS))
