"""What the caller of `read_transcripts` asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from manyturn.errors import InputError
from manyturn.readers.tables import fold
from manyturn.readers.transcripts.messages import ROLES, TEXT_KEYS, Role
from manyturn.records import PRIVATE_COLUMNS, TURN_COLUMNS, VERDICT_COLUMNS

_TAKEN = {*TURN_COLUMNS, *VERDICT_COLUMNS, *PRIVATE_COLUMNS, "text_hash", "turn_status", "previous_id"}
# The fields that hold what was said. As factors, they would put it in the labels.
_SAID = {*TEXT_KEYS, "body", "message", "utterance", "reasoning", "system", "systemprompt", "systemtext"}


@dataclass(frozen=True)
class Options:
    keep: tuple[str, ...]
    roles: Mapping[str, Role]
    target: str | None
    encoding: str
    sheet: str | None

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
