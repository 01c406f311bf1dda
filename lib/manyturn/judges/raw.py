"""Looking up what a chat judge replied, which labels leave out because it can quote the conversation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from manyturn.errors import InputError
from manyturn.judges import labelling
from manyturn.judges.base import BaseJudge, Item, Judge, Verdict
from manyturn.judges.chat import ChatJudge
from manyturn.models.base import Model, Reply, Request
from manyturn.records import Speaker
from manyturn.store import Store
from manyturn.store.read_only import ReadOnlyStore
from manyturn.store.reader import Reader

COLUMNS = ["turn_id", "call", "reason", "status", "reply", "error"]


def raw_replies(
    turns: pd.DataFrame,
    judge: Judge,
    *,
    store: str | Path,
    speaker: Speaker | Literal["both"] = "target",
    unscored_only: bool = True,
) -> pd.DataFrame:
    """What a model judge wrote, from the store.

    These are the replies behind `manyturn.judge` with the same arguments, a row a call. It calls no model.
    """
    if not isinstance(judge, ChatJudge):
        raise InputError(f"The judge {judge.name!r} writes no reply. Its labels' `reason` is all there is.")
    with Store.reader(store) as reader:
        recorder = _Recorder(judge, reader)
        labelling.judge(turns, recorder, speaker=speaker)
    rows = pd.DataFrame(recorder.rows, columns=COLUMNS)
    return rows.dropna(subset="reason").reset_index(drop=True) if unscored_only else rows


class _Recorder(BaseJudge):
    """The judge, with a record of the stored replies that each item took."""

    def __init__(self, judge: ChatJudge, reader: Reader) -> None:
        self.name, self.criteria, self.identity = judge.name, judge.criteria, judge.identity
        self.context, self._judge, self._reader = judge.context, judge, reader
        self.rows: list[tuple[Any, ...]] = []

    async def assess(self, items: Sequence[Item], store: Store) -> list[Mapping[str, Verdict]]:
        return [await self._verdicts(item) for item in items]

    async def _verdicts(self, item: Item) -> Mapping[str, Verdict]:
        found = await self._judge.verdicts(item, store := _Recording(self._reader))
        reason = next((verdict.reason for verdict in found.values() if verdict.value is None), None)
        for call, reply in enumerate(store.replies, start=1):
            self.rows.append((item.turn_id, call, reason, reply.status, reply.text, reply.error))
        return found


class _Recording(ReadOnlyStore):
    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self.replies: list[Reply] = []

    async def reply(self, model: Model, request: Request) -> Reply:
        self.replies.append(await super().reply(model, request))
        return self.replies[-1]
