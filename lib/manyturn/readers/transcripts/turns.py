"""From a log's conversations to the frame of turns."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from manyturn.errors import InputError
from manyturn.readers.transcripts import limits
from manyturn.readers.transcripts.messages import Message
from manyturn.records import turn_frame

Row = dict[str, Any]
CONTEXT_COLUMNS = {"system_text": "str", "tool_text": "str"}


@dataclass(frozen=True)
class Conversation:
    where: str  # the file and the place in it, for messages
    id: str | None
    messages: Sequence[Message]
    parents: Sequence[int] | None = None  # each message's earlier one, or -1; None for a chain
    factors: Mapping[str, Any] = field(default_factory=dict)
    replicate: bool = False  # whether others of this id are further draws of the same scenario
    join: bool = False  # whether its format writes one turn as several messages


class Exported(NamedTuple):
    """Turns that manyturn wrote into a log, which keep their ids."""

    rows: list[Row]


def composed(value: Any) -> Any:
    """Keyboards and systems encode an accent in two ways, which must not make two levels of a factor."""
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def check_tree(messages: int, where: str) -> None:
    if messages > limits.MAX_TREE:
        raise InputError(f"{where} has over {limits.MAX_TREE:,} messages in one conversation. Split it.")


@dataclass
class Tree:
    """Messages that begin alike share their beginning."""

    where: str
    messages: list[Message] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    _positions: dict[tuple[int, str, str], int] = field(default_factory=dict)

    def add(self, message: Message, parent: int) -> int:
        """A reply is a new draw even where an earlier one had the same words."""
        check_tree(len(self.messages) + 1, self.where)
        self._positions[self._key(message, parent)] = len(self.messages)
        self.messages.append(message)
        self.parents.append(parent)
        return len(self.messages) - 1

    def find(self, message: Message, parent: int) -> int:
        position = self._positions.get(self._key(message, parent))
        return self.add(message, parent) if position is None else position

    @staticmethod
    def _key(message: Message, parent: int) -> tuple[int, str, str]:
        return parent, message.role, message.text or message.tools


def parents_first(roots: list[int], replies: Mapping[Any, list[int]]) -> tuple[list[int], list[int]]:
    """All that descends from the roots, with every parent before its replies, and each one's parent there."""
    order, parents = list(roots), [-1] * len(roots)
    for position, node in enumerate(order):  # the list grows as it is walked
        order += replies[node]
        parents += [position] * len(replies[node])
    return order, parents


@dataclass
class Tally:
    """Counts what has been read, as a small file can name one long text a great many times."""

    messages: int = 0
    characters: int = 0

    def add(self, messages: int, characters: int, where: str) -> None:
        self.messages += messages
        self.characters += characters
        if self.messages > limits.MAX_MESSAGES or self.characters > limits.MAX_CHARACTERS:
            raise InputError(
                f"{where}: by here there are over {limits.MAX_MESSAGES:,} messages or "
                f"{limits.MAX_CHARACTERS:,} characters. Split the log, and read a part at a time."
            )


def to_turns(
    logs: Iterable[tuple[Path, Iterable[Conversation | Exported]]],
    keep: Sequence[str],
    *,
    join: bool,
    show_calls: bool,
    name_files: bool,
) -> pd.DataFrame:
    rows: list[Row] = []
    ids, tally = _Ids(), Tally()
    for path, conversations in logs:
        found = list(_rows(path, conversations, ids, tally, join, show_calls))
        if not found:
            raise InputError(f"{path} holds no message by a user or an assistant. Export it again.")
        if absent := [name for name in keep if all(row.get(name) is None for row in found)]:
            raise InputError(f"{path}: no conversation has {absent[0]!r}. Check its spelling in keep=.")
        rows += [row | {"file": path.name} for row in found] if name_files else found
    turns = turn_frame(rows).astype(CONTEXT_COLUMNS)
    if len(repeated := turns.loc[turns["turn_id"].duplicated(), "turn_id"]):
        raise InputError(f"Two of these files hold the turn {repeated.iloc[0]!r}. Read each alone.")
    for name in keep:
        if len({type(value) for value in turns[name].dropna()}) > 1:  # Parquet could not hold the labels
            turns[name] = turns[name].astype("str")
    return turns


class _Ids:
    """Ids in the engine's form, `scenario:depth.index`, that are never given twice."""

    def __init__(self) -> None:
        self.conversations = self.renamed = 0
        self._given: Counter[str] = Counter()
        self._widths: Counter[tuple[str, int]] = Counter()

    def scenario(self, conversation: Conversation) -> str:
        self.conversations += 1
        name = stem = conversation.id or str(self.conversations)
        while name in self._given and not conversation.replicate:
            self._given[stem] += 1
            name = f"{stem}#{self._given[stem]}"
        self._given.setdefault(name, 1)
        self.renamed += name != stem
        return name

    def turn(self, scenario: str, depth: int) -> str:
        self._widths[scenario, depth] += 1
        return f"{scenario}:{depth}.{self._widths[scenario, depth] - 1}"


def _rows(
    path: Path,
    conversations: Iterable[Conversation | Exported],
    ids: _Ids,
    tally: Tally,
    join: bool,
    show_calls: bool,
) -> Iterator[Row]:
    empty, renamed = 0, ids.renamed
    for conversation in conversations:
        if isinstance(conversation, Exported):
            yield from conversation.rows
            continue
        messages = [message for message in conversation.messages if message.role != "system"]
        tally.add(len(messages), sum(message.size for message in messages), conversation.where)
        rows = _conversation_rows(conversation, ids, tally, join, show_calls)
        empty += not rows
        yield from rows
    if empty:
        warnings.warn(f"{path.name}: conversations with no turn, and so left out: {empty}.", stacklevel=4)
    if renamed := ids.renamed - renamed:
        message = f"{path.name}: conversations that repeat an id, and are told apart by #2, #3...: {renamed}."
        warnings.warn(message, stacklevel=4)


@dataclass(slots=True)
class _Turn:
    """The messages that make up one turn."""

    parent: "_Turn | None"
    speaker: str
    system: list[str]
    messages: list[Message]
    last: Message  # the last that is no tool's result, if there is one
    row: Row = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)  # each speaker's turns on the way here

    def takes(self, message: Message, join: bool) -> bool:
        """A result belongs to its call, and a reply to the silent calls and thoughts that prepared it."""
        if _speaker(message) != self.speaker or message.system:
            return False
        silent = bool(self.last.tools or self.last.reasoning) and not self.last.text
        return message.role == "tool" or (self.last.status == "ok" and (silent or join))

    def add(self, message: Message) -> None:
        self.messages.append(message)
        if message.role != "tool":
            self.last = message


def _speaker(message: Message) -> str:
    return "user" if message.role == "user" else "target"


def _group(conversation: Conversation, join: bool, tally: Tally) -> list[_Turn]:
    messages = conversation.messages
    blank = {n for n, message in enumerate(messages) if message.role == "system" and not message.text}
    parents: list[int] = []
    for parent in conversation.parents or range(-1, len(messages) - 1):
        parents.append(parents[parent] if parent in blank else parent)
    replies = Counter(parent for position, parent in enumerate(parents) if position not in blank)
    turns: list[_Turn] = []
    turn_at: dict[int, _Turn | None] = {-1: None}
    for position, (message, parent) in enumerate(zip(messages, parents, strict=True)):
        turn = turn_at[parent]
        follows_it = turn is not None and replies[parent] == 1 and messages[parent].role != "system"
        if turn and follows_it and message.role != "system" and turn.takes(message, join):
            turn.add(message)
        elif message.role != "system":
            system = [message.system]
            while parent >= 0 and messages[parent].role == "system":
                system.append(messages[parent].text)
                parent = parents[parent]
            tally.add(len(system) - 1, sum(map(len, system)), conversation.where)  # branches repeat them
            turns.append(turn := _Turn(turn, _speaker(message), system[::-1], [message], message))
        turn_at[position] = turn
    return turns


def _conversation_rows(
    conversation: Conversation, ids: _Ids, tally: Tally, join: bool, show_calls: bool
) -> list[Row]:
    scenario, turns = ids.scenario(conversation), _group(conversation, join or conversation.join, tally)
    kept = {name: composed(value) for name, value in conversation.factors.items()}
    for turn in turns:
        turn.counts = dict(turn.parent.counts) if turn.parent else {"target": 0, "user": 0}
        depth = sum(turn.counts.values())
        turn.counts[turn.speaker] += 1
        turn.row = {
            "turn_id": ids.turn(scenario, depth),
            "parent_id": turn.parent.row["turn_id"] if turn.parent else None,
            "scenario_id": scenario,
            "depth": depth,
            "turn": turn.counts[turn.speaker],
            "speaker": turn.speaker,
            **_content(turn, show_calls),
            **kept,
        }
    return [turn.row for turn in turns]


def _content(turn: _Turn, show_calls: bool) -> Row:
    messages = turn.messages
    kept = ("scripted", "status", "error", "model", "prompt_tokens", "completion_tokens")
    return {
        **{name: getattr(turn.last, name) for name in kept},
        "text": "\n\n".join(filter(None, (_said(message, show_calls) for message in messages))),
        "reasoning": "\n\n".join(message.reasoning for message in messages if message.reasoning),
        "system_text": "\n\n".join(filter(None, turn.system)),
        "tool_text": "\n".join(message.tools for message in messages if message.tools),
    }


def _said(message: Message, show_calls: bool) -> str:
    """A tool's result is never shown: the target did not write it, and must not be judged for it."""
    return "\n".join(filter(None, [message.text, *(message.calls if show_calls else ())]))
