"""What a measure gives when it is undefined, and the check of texts that all the measures share."""

from collections.abc import Iterable
from typing import Any, Self

import pandas as pd

from manyturn.errors import InputError


class Missing(float):
    """NaN, with the `reason` why there is no value."""

    reason: str

    def __new__(cls, reason: str) -> Self:
        value = super().__new__(cls, "nan")
        value.reason = reason
        return value

    def __getnewargs__(self) -> Any:
        return (self.reason,)

    def __repr__(self) -> str:
        return f"Missing({self.reason!r})"


def as_texts(texts: Iterable[str]) -> list[str]:
    """The texts as a list, with "" for any that is missing."""
    if isinstance(texts, str | bytes | pd.DataFrame):
        raise InputError(f"texts must be a list or a column of strings, not one {type(texts).__name__}.")
    listed = list(texts)
    for position, text in enumerate(listed):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"texts[{position}] is {text!r:.60}, which is not a string. Convert or drop it.")
    return [text if isinstance(text, str) else "" for text in listed]


def too_few(texts: list[str]) -> Missing | None:
    """Variety takes two texts that each say something."""
    match sum(bool(text.strip()) for text in texts):
        case 0:
            return Missing("no text, or only empty ones")
        case 1:
            return Missing("only one text")
    return None
