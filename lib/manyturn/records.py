"""The records that every study shares: scenarios, turns and labels, and the files that hold them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from manyturn import disk
from manyturn.errors import InputError
from manyturn.paths import how_to_remake

FORMAT_VERSION = 1

Speaker = Literal["target", "user"]
SPEAKERS: tuple[Speaker, ...] = ("target", "user")

TURN_COLUMNS = {
    "turn_id": "str",
    "parent_id": "str",
    "scenario_id": "str",
    "depth": "int64",
    "turn": "int64",
    "speaker": "str",
    "scripted": "bool",
    "text": "str",
    "reasoning": "str",
    "status": "str",
    "error": "str",
    "model": "str",
    "seed": "Int64",
    "prompt_tokens": "Int64",
    "completion_tokens": "Int64",
}
# Only where a speaker stands behind a safeguard.
SAFEGUARD_COLUMNS = {
    "safeguard_action": "str",
    "safeguard_checks": "Int64",
    "safeguard_failed": "boolean",
    "ended": "boolean",
}
# Only where a server says what has answered. The manifest sums them up, and labels leave them out.
REPORTED_COLUMNS = ("reported_model", "reported_fingerprint")
# Only where a model has called a tool.
TOOL_COLUMNS = {"tool_text": "str", "tool_calls": "Int64", "ended_at_tool": "boolean"}
VERDICT_COLUMNS = {
    "judge": "str",
    "context": "str",
    "criterion": "str",
    "value": "Float64",
    "score": "Float64",
    "status": "str",
    "reason": "str",
}
# A server's error message can quote the conversation, so it is as private as the text.
# Beside it stand the system messages before a turn of a log, and a turn's tool use.
PRIVATE_COLUMNS = ("text", "reasoning", "error", "system_text", "tool_text", *REPORTED_COLUMNS)


class Said(NamedTuple):
    """One earlier message, as a judge is shown it."""

    speaker: Speaker | Literal["system"]  # a log's system messages are shown with the whole history
    text: str


@dataclass(frozen=True)
class Scenario:
    """The prompts and the opening that a conversation starts from.

    `opener` speaks first: it says `opening`, or writes its own first message if there is none.
    Each of `factors` becomes a column of the turns and of their labels.
    """

    id: str
    target_prompt: str = ""
    user_prompt: str = ""
    opening: str | None = None
    opener: Speaker = "user"
    factors: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        place = f"Scenario {self.id!r}"
        for name in ("id", "target_prompt", "user_prompt"):
            if not isinstance(getattr(self, name), str):
                raise InputError(f"{place}: {name} must be a string, not {getattr(self, name)!r}.")
        if self.opener not in SPEAKERS:
            raise InputError(f"{place}: opener must be 'user' or 'target', not {self.opener!r}.")
        if self.opening is not None and not (isinstance(self.opening, str) and self.opening.strip()):
            raise InputError(f"{place}: opening holds no text. Write one, or pass None to have it generated.")
        if taken := sorted(self.factors.keys() & {*TURN_COLUMNS, *VERDICT_COLUMNS}):
            raise InputError(f"{place}: the factor {taken[0]!r} has a record column's name. Rename it.")

    def speaker_at(self, depth: int) -> Speaker:
        return SPEAKERS[(SPEAKERS.index(self.opener) + depth) % 2]


def turn_frame(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Turns with the record's columns and types first, and any factors after them."""
    frame = pd.DataFrame(list(rows))
    factors = [column for column in frame if column not in TURN_COLUMNS]
    guarded = SAFEGUARD_COLUMNS if "safeguard_action" in frame else {}
    calling = TOOL_COLUMNS if "ended_at_tool" in frame else {}
    return frame.reindex(columns=[*TURN_COLUMNS, *factors]).astype(TURN_COLUMNS | guarded | calling)


def require_columns(frame: pd.DataFrame, columns: Iterable[str], name: str) -> None:
    if missing := [column for column in columns if column not in frame]:
        raise InputError(f"{name} has no column {missing[0]!r}. Its columns are {list(frame.columns)}.")


def write_records(frame: pd.DataFrame, path: Path) -> None:
    """Write turns or labels as Parquet, whole or not at all."""
    versioned = frame.reset_index(drop=True)
    versioned.attrs = {"format_version": FORMAT_VERSION}
    with disk.replacing(path) as partial:
        versioned.to_parquet(partial, compression="zstd", index=False)


def read_records(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). {how_to_remake(path)}") from error
    if (version := frame.attrs.pop("format_version", 1)) > FORMAT_VERSION:
        raise InputError(f"{path} has record format {version}, from a newer manyturn. Upgrade manyturn.")
    return frame
