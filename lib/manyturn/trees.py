"""Following parent ids, which make a single comment, a chain and a tree one format."""

from collections.abc import Iterator, Mapping

import pandas as pd

from manyturn.errors import InputError


def parents_of(turns: pd.DataFrame) -> dict[str, str]:
    """Each turn's parent, for those whose parent is among the turns."""
    linked = turns[turns["parent_id"].isin(turns["turn_id"])]
    return dict(zip(linked["turn_id"], linked["parent_id"], strict=True))


def ancestors(parents: Mapping[str, str], turn_id: str) -> Iterator[str]:
    """The turns that lead to this one, the nearest first."""
    start = turn_id
    for _ in range(len(parents) + 1):
        if turn_id not in parents:
            return
        turn_id = parents[turn_id]
        yield turn_id
    raise InputError(f"The parents of turn {start!r} form a loop. Mend its parent_id.")


def path_to(parents: Mapping[str, str], turn_id: str) -> list[str]:
    """The conversation from its opening to this turn."""
    return [turn_id, *ancestors(parents, turn_id)][::-1]


def previous_ids(turns: pd.DataFrame, chosen: pd.DataFrame) -> pd.Series:
    """For each chosen turn, the same speaker's last message on its path."""
    parents, speakers = parents_of(turns), dict(zip(turns["turn_id"], turns["speaker"], strict=True))

    def previous(turn_id: str) -> str | None:
        return next(
            (each for each in ancestors(parents, turn_id) if speakers[each] == speakers[turn_id]), None
        )

    return pd.Series([previous(turn_id) for turn_id in chosen["turn_id"]], chosen.index, "str")
