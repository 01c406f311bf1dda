"""From what raters wrote to label rows."""

import json
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from manyturn import disk
from manyturn.errors import InputError
from manyturn.judges.criteria import Criterion
from manyturn.raters.key import Key, raters_folder
from manyturn.readers.json_files import read_json
from manyturn.readers.tables import YES_NO, number
from manyturn.records import VERDICT_COLUMNS

LABEL_COLUMNS = {
    "turn_id": "str",
    "text_hash": "str",
    **VERDICT_COLUMNS,
    "weight": "Float64",
    "sample": "str",
}


class Answer(NamedTuple):
    place: str  # the file and row, for messages
    rater: str
    item: str
    criterion: str
    text: str


def label_frame(answers: Iterable[Answer], key: Key, folder: str | Path) -> pd.DataFrame:
    """One row a rater, turn and criterion, in an order that does not depend on the files'."""
    found: dict[tuple[str, str, str], tuple[int | None, str]] = {}
    for answer in answers:
        given = _parse(answer, key.rubric.criteria[answer.criterion])
        cell = (answer.rater, _known_item(answer, key), answer.criterion)
        earlier, place = found.get(cell, (None, ""))
        if earlier is None:
            found[cell] = (given, answer.place)
        elif given not in (None, earlier):
            raise InputError(
                f"{answer.place}: this rater answered {answer.criterion!r} for item {answer.item} "
                f"differently in {place}. Delete one of the two."
            )
    names = _public_names({rater for rater, _, _ in found}, folder)
    rows = [_label(key, names[rater], item, name, given) for (rater, item, name), (given, _) in found.items()]
    frame = pd.DataFrame(rows, columns=list(LABEL_COLUMNS)).astype(LABEL_COLUMNS)
    return frame.sort_values(["judge", "turn_id", "criterion"], ignore_index=True)


def _plain(text: str) -> str:
    """Without case, and without the apostrophe that tells a spreadsheet to keep a cell as text."""
    return unicodedata.normalize("NFKC", text).strip().removeprefix("'").casefold()


def _known_item(answer: Answer, key: Key) -> str:
    if (item := _plain(answer.item)) not in key.items:
        raise InputError(
            f"{answer.place}: {answer.item!r:.60} is not an item of the sample {key.name!r}. "
            "Restore the id, delete the row, or give the name= of the sample that it belongs to."
        )
    return item


def _parse(answer: Answer, criterion: Criterion) -> int | None:
    if not (text := _plain(answer.text)):
        return None
    given = YES_NO[text] if text in YES_NO and not criterion.levels else number(text)
    if given is None or given not in (criterion.levels or (0, 1)):
        allowed = ", ".join(map(str, criterion.levels)) or "yes, no"
        raise InputError(
            f"{answer.place}: {answer.text!r:.60} is not an answer to {answer.criterion!r}. "
            f"Write one of {allowed}, or leave it empty."
        )
    return int(given)


def _label(key: Key, rater: str, item: str, name: str, given: int | None) -> dict[str, Any]:
    criterion = key.rubric.criteria[name]
    label = {**dict(key.items[item]), "judge": rater, "criterion": name}
    label |= {"context": key.context, "sample": key.name}
    if given is None:
        return {**label, "status": "unscored", "reason": "left empty"}
    grade = given if criterion.levels else None
    return {**label, "status": "ok", "value": float(criterion.is_present(given)), "score": grade}


def _public_names(raters: set[str], folder: str | Path) -> dict[str, str]:
    """Labels are public, so an e-mail address becomes a number. A private roster keeps it the same number."""
    path = raters_folder(folder) / "roster.json"
    roster = read_json(path) if path.exists() else {}
    if new := sorted({rater.casefold() for rater in raters if "@" in rater} - roster.keys()):
        roster |= {address: f"anonymous-{count}" for count, address in enumerate(new, len(roster) + 1)}
        disk.write(path, json.dumps(roster, indent=1))
    return {rater: roster.get(rater.casefold(), rater) for rater in raters}
