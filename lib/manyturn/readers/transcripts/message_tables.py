"""Logs of one row a message, in CSV, TSV or XLSX."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from manyturn.errors import InputError
from manyturn.models.base import Status
from manyturn.readers.tables import MISSING, fold, number, place, read_table
from manyturn.readers.transcripts.messages import Message, parse_message
from manyturn.readers.transcripts.options import Options
from manyturn.readers.transcripts.turns import Conversation, check_tree, composed, parents_first

Rows = dict[int, dict[str, Any]]  # by line

_KINDS = (
    "conversation",
    "scenario",
    "conv",
    "chat",
    "dialogue",
    "dialog",
    "thread",
    "session",
    "message_tree",
)
CONVERSATION_NAMES = (*(f"{kind}_id" for kind in _KINDS), "conversation", "id")
REQUIRED = [
    CONVERSATION_NAMES,
    ("role", "speaker", "from", "sender", "author"),
    ("text", "content", "message", "utterance", "value", "body"),
]
OPTIONAL = [
    ("position", "message_index", "order", "sequence", "depth", "turn_index", "turn_number", "turn"),
    ("timestamp", "created_at", "sent_at", "time"),
    ("message_id", "turn_id", "id", "uuid"),
    (
        *("parent_id", "parent_message_id", "reply_to", "parent", "parent_message_uuid", "parent_uuid"),
        *("parent_turn_id", "reply_to_id", "in_reply_to", "in_reply_to_id"),
    ),
    ("system", "system_prompt", "system_text"),
    *[(name,) for name in ("model", "reasoning", "status")],
]
_STATUSES = get_args(Status)


def from_table(path: Path, options: Options) -> Iterator[Conversation]:
    # A kept column may also be one that is read for its own sake, so it is asked for under a second name.
    kept = {name: f"keep {name}" for name in options.keep}
    optional = [*OPTIONAL, *((alias, name) for name, alias in kept.items())]
    table = read_table(path, REQUIRED, optional, encoding=options.encoding, sheet=options.sheet)
    if "parent_id" in table and table["parent_id"].str.casefold().isin(MISSING).all():
        table = table.drop(columns="parent_id")
    is_tree = "parent_id" in table
    if is_tree and "message_id" not in table:
        raise InputError(f"{path} has a column of parents, but no 'message_id' for them to name. Add it.")
    conversations = _by_conversation(table if is_tree else _with_ranks(table, path), path)
    for name, rows in conversations.items():
        where = place(path, next(iter(rows)))
        check_tree(len(rows), where)
        lines, parents = _as_tree(rows, path) if is_tree else _as_chain(rows, path)
        messages = [_message(rows[line], place(path, line), options) for line in lines]
        systems = [rows[line].get("system", "") for line in lines]
        for message, system, parent in zip(messages, systems, parents, strict=True):
            if parent < 0 or system != systems[parent]:  # such a column often repeats it on every row
                message.system = system
        factors = {column: _factor(rows, column, alias, path) for column, alias in kept.items()}
        yield Conversation(where, name, messages, parents, factors)


def _by_conversation(table: pd.DataFrame, path: Path) -> dict[str, Rows]:
    conversations: dict[str, Rows] = defaultdict(dict)
    columns = list(table)
    spellings: dict[str, str] = {}
    for line, *cells in table.astype(object).itertuples(name=None):
        row = dict(zip(columns, cells, strict=True))
        if not row["conversation_id"]:
            raise InputError(
                f"{place(path, line)} names no conversation. Give every message its conversation's id, "
                "and delete any row that is no message."
            )
        conversations[spellings.setdefault(composed(name := row["conversation_id"]), name)][line] = row
    speakers = table["role"].map(fold)
    if (
        speakers.nunique() > 1
        and speakers.groupby(table["conversation_id"].map(composed)).nunique().max() == 1
    ):
        raise InputError(
            f"{place(path, table.index[1])}: no id has two speakers, so these seem to be the messages' ids. "
            "Name the column that groups them 'conversation_id'."
        )
    return conversations


def _message(row: dict[str, Any], where: str, options: Options) -> Message:
    if not row["role"]:
        raise InputError(f"{where} names no speaker. Fill it in, or delete the row if it is no message.")
    message = parse_message(row, where, options.roles)
    if (status := row.get("status", "").casefold()) in _STATUSES and status != "ok":
        message.status = status
    return message


def _factor(rows: Rows, name: str, alias: str, path: Path) -> str | None:
    values = {composed(row[alias]): line for line, row in reversed(rows.items()) if row.get(alias)}
    if len(values) > 1:
        raise InputError(
            f"{place(path, sorted(values.values())[1])}: {name!r} changes within a conversation. "
            "Give each conversation one value, or take it out of keep=."
        )
    return next(iter(values), None)


def _with_ranks(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """`rank` is what puts a conversation's rows in order: their numbers, or else their times."""
    column = next((name for name in ("position", "timestamp") if name in table), None)
    if column is None:
        return table
    cells = table[column].mask(table[column].str.casefold().isin(MISSING))
    ranks = cells.map(number, na_action="ignore").astype(float)
    if column == "timestamp" and ranks.isna().all():
        ranks = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce").rank()
    if (unread := cells[ranks.isna()].dropna()).empty:
        return table.assign(rank=ranks)
    where, value = place(path, unread.index[0]), unread.iloc[0]
    if column == "position":
        raise InputError(f"{where}: the position {value!r:.40} is no number. Mend it, or delete that column.")
    warnings.warn(
        f"{where}: the time {value!r:.40} is not written as 2026-01-31 14:05, so messages are taken in the "
        "order of their rows. Check that each conversation's oldest comes first.",
        stacklevel=6,
    )
    return table


def _as_chain(rows: Rows, path: Path) -> tuple[list[int], list[int]]:
    """The lines in the order in which they were said, and each one's parent among them."""
    lines = list(rows)
    ranks = {line: row["rank"] for line, row in rows.items() if pd.notna(row.get("rank"))}
    if back := [line for before, line in pairwise(ranks) if ranks[line] < ranks[before]]:
        if len(set(ranks.values())) < len(lines):
            raise InputError(
                f"{place(path, back[0])} is out of order, and its conversation's positions or times repeat "
                "or have gaps. Sort the rows, or number them in a column 'position'. "
                "If a new conversation starts here, give it an id of its own."
            )
        lines.sort(key=ranks.__getitem__)
    return lines, list(range(-1, len(lines) - 1))


def _as_tree(rows: Rows, path: Path) -> tuple[list[int], list[int]]:
    """The lines with every parent before its replies, and each one's parent among them."""
    line_of: dict[str, int] = {}
    for line, row in rows.items():
        if not row["message_id"] or line_of.setdefault(row["message_id"], line) != line:
            raise InputError(f"{place(path, line)}: its message id is empty or repeated. Give it its own.")
    replies: dict[int | None, list[int]] = defaultdict(list)
    for line, row in rows.items():
        if (parent := row["parent_id"]) not in line_of and parent.casefold() not in MISSING:
            parent = parent.removesuffix(".0")  # pandas writes whole numbers so, in a column with a gap
            if parent not in line_of:
                raise InputError(
                    f"{place(path, line)}: its parent {row['parent_id']!r:.60} is no message of this "
                    "conversation. Add that message, or leave the parent empty if this one opens."
                )
        replies[line_of.get(parent)].append(line)
    lines, parents = parents_first(replies[None], replies)
    if looped := rows.keys() - lines:
        raise InputError(f"{place(path, min(looped))}: its parents form a loop. Mend the parent's id.")
    return lines, parents
