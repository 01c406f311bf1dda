"""What the caller of `read_transcripts` asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from manyturn.errors import InputError
from manyturn.readers.tables import fold
from manyturn.readers.transcripts.formats import lower_keys
from manyturn.readers.transcripts.messages import ROLES, Role
from manyturn.records import PRIVATE_COLUMNS, TURN_COLUMNS, VERDICT_COLUMNS

_TAKEN = {*TURN_COLUMNS, *VERDICT_COLUMNS, *PRIVATE_COLUMNS, "text_hash", "turn_status", "previous_id"}
# The fields that hold what was said. As factors, they would put it in the labels.
_SAID = {
    "content",
    "value",
    "text",
    "body",
    "message",
    "utterance",
    "reasoning",
    "system",
    "systemprompt",
    "systemtext",
}


@dataclass(frozen=True)
class Options:
    keep: tuple[str, ...]
    roles: Mapping[str, Role]
    target: str | None
    encoding: str
    sheet: str | None
    messages: str | None

    @classmethod
    def checked(cls, keep: str | Sequence[str], roles: Mapping[str, str] | None, *others: Any) -> Self:
        known = dict(ROLES)
        for name, role in (roles or {}).items():
            if role not in ROLES:
                raise InputError(
                    f"roles: map {name!r} to 'target', 'user', 'system' or 'tool', not {role!r}."
                )
            known[fold(str(name))] = ROLES[role]
        return cls(factor_names(keep), known, *others)


def factor_names(keep: str | Sequence[str]) -> tuple[str, ...]:
    """The names in `keep`, if none would put text in the labels or replace one of their columns."""
    names = (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep))
    for name in names:
        if fold(name) in _SAID:
            raise InputError(f"keep: {name!r} holds text, which labels never do. Leave it out.")
        if name in _TAKEN:
            raise InputError(
                f"keep: turns or labels have a column {name!r} of their own. "
                "Leave it out, or rename it in the log."
            )
    return names


def factors(fields: Mapping[str, Any], keep: Sequence[str], where: str) -> dict[str, Any]:
    """The fields that `keep` names, from a record or its metadata."""
    if not keep:
        return {}
    folded = {fold(key): value for key, value in (lower_keys(fields.get("metadata")) | dict(fields)).items()}
    found = {name: folded.get(fold(name)) for name in keep}
    for name, value in found.items():
        if isinstance(value, dict | list):
            raise InputError(
                f"{where}: {name!r} holds several values, so it is no factor. Take it out of keep=."
            )
        if isinstance(value, int) and abs(value) >= 2**53:  # a column with a gap would round it
            found[name] = str(value)
    return found
