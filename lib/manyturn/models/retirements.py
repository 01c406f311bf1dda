"""The dates on which hosted models close, from retirements.yaml."""

import datetime
from functools import cache
from pathlib import Path
from typing import Literal

from manyturn.params import Params, Text, load

SOON = datetime.timedelta(days=90)  # time enough to finish a run, and to answer a reviewer with another


class Retirement(Params):
    date: datetime.date
    models: list[Text]
    source: Text
    second_hand: bool = False


class _File(Params):
    format_version: Literal[1]
    retirements: list[Retirement]


@cache
def retirements() -> dict[str, Retirement]:
    """Each retirement, by the names of its models."""
    listed = load(Path(__file__).with_suffix(".yaml"), _File).retirements
    return {name: each for each in listed for name in each.models}


def notice(name: str, today: datetime.date) -> str | None:
    """A warning, if the hosted model of this name has closed or soon will."""
    found = retirements().get(name.rpartition("/")[2].casefold())  # a router puts the maker's name first
    if not found or found.date > today + SOON:
        return None
    source = f"{'second-hand source' if found.second_hand else 'source'}: {found.source}"
    if found.date <= today:
        return f"{name} closed on {found.date} ({source}). Name a substitute."
    return f"{name} is listed to close on {found.date} ({source}). Finish before then, or name a substitute."
