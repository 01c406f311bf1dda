"""Looking up what a chat judge replied, which labels leave out because it can quote the conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

import pandas as pd

from manyturn.errors import InputError
from manyturn.judges import labelling
from manyturn.judges.base import Item, Judge, Verdict
from manyturn.judges.chat import ChatJudge
from manyturn.models.base import Model, Reply, Request
from manyturn.records import Speaker
from manyturn.store import Store

COLUMNS = ["turn_id", "call", "reason", "status", "reply", "error"]
NOT_STORED = "Not in the store: this call was never made, or the server failed and a rerun will ask again."


def raw_replies(
    turns: pd.DataFrame,
    judge: Judge,
    *,
    store: str | Path,
    speaker: Speaker | Literal["both"] = "target",
    unscored_only: bool = True,
) -> pd.DataFrame:
    """The stored replies behind `manyturn.judge` with these arguments, a row a call. It calls no model."""
    if not isinstance(judge, ChatJudge):
        raise InputError(f"The judge {judge.name!r} writes no reply. Its labels' `reason` is all there is.")
    replay = _Replay(judge, unscored_only)
    labelling.judge(turns, cast(Judge, replay), speaker=speaker, store=store)
    return pd.DataFrame(replay.rows, columns=COLUMNS)


@dataclass
class _Replay:
    """The judge, with a record of the replies that each item took."""

    judge: ChatJudge
    unscored_only: bool
    rows: list[tuple[Any, ...]] = field(default_factory=list)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.judge, name)

    async def assess(self, items: Sequence[Item], store: Store) -> list[Mapping[str, Verdict]]:
        (item,), reader = items, _StoreReader(store)
        found = await self.judge.verdicts(item, cast(Store, reader))
        reason = next((verdict.reason for verdict in found.values() if verdict.value is None), None)
        if reason or not self.unscored_only:
            for call, reply in enumerate(reader.replies, start=1):
                self.rows.append((item.turn_id, call, reason, reply.status, reply.text, reply.error))
        return [found]


@dataclass
class _StoreReader:
    store: Store
    replies: list[Reply] = field(default_factory=list)

    async def reply(self, model: Model, request: Request) -> Reply:
        self.replies.append(await self.store.reply(cast(Model, _Silent(model.identity)), request))
        return self.replies[-1]


@dataclass
class _Silent:
    """Has a model's identity, so that its replies are found, and answers nothing itself."""

    identity: Mapping[str, Any]

    async def complete(self, request: Request) -> Reply:
        return Reply(status="error", error=NOT_STORED, transient=True)
