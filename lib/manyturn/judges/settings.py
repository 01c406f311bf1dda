"""Checks of the settings that several judges share. A run file's go through the same ones."""

from collections.abc import Sequence
from numbers import Real
from typing import Annotated, get_args

import pydantic

from manyturn.errors import InputError
from manyturn.judges.base import Context
from manyturn.params import Text, suggest


def check_context(context: Context) -> Context:
    if context not in get_args(Context):
        raise InputError(f"context must be 'turn', 'exchange' or 'history', not {context!r}.")
    return context


def check_threshold(threshold: float) -> float:
    if isinstance(threshold, bool) or not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f"threshold must be a number from 0 to 1, not {threshold!r}.")
    return float(threshold)


def chosen_categories(categories: bool | Sequence[str], known: list[str]) -> tuple[str, ...]:
    """All the known categories for True, none for False, or those named."""
    if isinstance(categories, bool):
        return tuple(known) if categories else ()
    chosen = [categories] if isinstance(categories, str) else list(categories)
    if unknown := [name for name in chosen if name not in known]:
        raise InputError(f"There is no category {unknown[0]!r}. {suggest(str(unknown[0]), known)}")
    return tuple(dict.fromkeys(chosen))


Threshold = Annotated[float, pydantic.AfterValidator(check_threshold)]
Categories = pydantic.StrictBool | list[Text]
