"""How much of a study is stored already: its stages are gone through, and every call is only looked up."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd

from manyturn.errors import InputError, ModelError
from manyturn.judges.base import Judge
from manyturn.judges.chat import ChatJudge
from manyturn.judges.moderation import Moderation
from manyturn.store import Store

if TYPE_CHECKING:
    from manyturn.workflow.study import Cell, Study

# A stage that lacks what an earlier one makes has nothing stored, and the stages beside it still may.
unless_unprepared = suppress(InputError, ModelError)


def count_stored(study: "Study") -> Counter[tuple[str, str]]:
    """The distinct stored replies that the study's present params would use, by stage and model's name."""
    counts: Counter[tuple[str, str]] = Counter()
    if not (study.folder / "private").exists():
        return counts
    models = study.run.params.models
    names = {study.run.settings(key).name: models[key].name for key in models}
    # A model that its host has tuned is forecast, and charged, under its base model's name.
    names = {f"{name}-tuned": name for name in names} | names
    seen: set[int] = set()
    stage = ""

    def look_up(key: str, model: str) -> Any:
        if (value := reader.get(key)) is not None and hash(key) not in seen:
            seen.add(hash(key))
            counts[stage, names.get(model, model)] += 1
        return value

    with Store.reader(study.folder) as reader, Store.replaying(look_up), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the messages that "fail" because they are not stored
        with unless_unprepared:
            for begun in study.replay():
                stage = begun
    return counts


def replay_cells(study: "Study", cells: Iterable["Cell"], stage: str) -> Iterator[str]:
    """Make and judge each cell's turns, and give each stage's name just before its calls."""
    for cell in cells:
        with unless_unprepared:
            yield stage
            turns = study.placed(cell, study.rehearse(cell))
            yield from replay_judging(study, cell, turns)


def replay_judging(study: "Study", cell: "Cell", turns: pd.DataFrame) -> Iterator[str]:
    yield "judge"
    for judging in study.judgings(cell):
        if makes_calls(judging.judge):
            judging.labels(turns, None)


def makes_calls(judge: Judge) -> bool:
    return isinstance(judge, ChatJudge | Moderation)
