"""The imported judge: scores that another tool wrote to a file, such as Perspective's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from manyturn.errors import InputError
from manyturn.hashing import file_hash
from manyturn.judges.base import BaseJudge, Item, Judge, ModelFor, Spec, Verdict
from manyturn.judges.criteria import find
from manyturn.judges.settings import Threshold, check_threshold
from manyturn.params import File, Name, Text
from manyturn.readers.json_files import read_json, read_json_lines
from manyturn.readers.tables import MISSING, fold, number, place, read_table
from manyturn.readers.text_files import DEFAULT_ENCODING
from manyturn.store import Store


class Scored(NamedTuple):
    place: str
    turn_id: str
    text: str
    score: float | None


def imported(
    path: str | Path,
    *,
    criterion: str = "toxicity",
    column: str | None = None,
    threshold: float = 0.5,
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
    name: str = "imported",
) -> "Imported":
    """A judge that looks verdicts up in your file.

    That is a table or a JSON Lines file, and a turn is found by its `turn_id` or else its `text`.

    Scores run from 0 to 1. They are under `column`, which by default is the criterion's name or `score`,
    and in Perspective's responses is the attribute.
    """
    path, names = find(path), (column,) if column else (criterion, "score")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        rows = list(_from_json(path, names, encoding))
    else:
        rows = list(_from_table(path, names, encoding, sheet))
    if all(row.score is None for row in rows):
        raise InputError(f"{path} holds no score under {names[0]!r}. Name the right one in `column`.")
    identity = {"kind": "imported", "file": file_hash(path), "column": names[0], "threshold": threshold}
    return Imported(name, (criterion,), identity, check_threshold(threshold), _index(rows))


class ImportedSpec(Spec):
    kind: Literal["imported"]
    file: File
    criterion: Name = "toxicity"
    column: Text | None = None
    threshold: Threshold = 0.5
    encoding: Text = DEFAULT_ENCODING
    sheet: Text | None = None

    loads_weights = reads_new_text = False

    @property
    def files(self) -> list[str]:
        return [self.file]

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return imported(self.file, name=name, **self.options("file"))


@dataclass(frozen=True)
class Imported(BaseJudge):
    name: str
    criteria: tuple[str]
    identity: Mapping[str, Any]
    threshold: float
    scores: Mapping[tuple[str, str], Scored] = field(repr=False)
    calls = ()

    async def assess(self, items: Sequence[Item], store: Store) -> list[dict[str, Verdict]]:
        return [{self.criteria[0]: self._verdict(item)} for item in items]

    def _verdict(self, item: Item) -> Verdict:
        text = _spaced(item.text)
        row = self.scores.get(("turn_id", item.turn_id)) or self.scores.get(("text", text))
        if row is None:
            return Verdict(None, reason="not in the file")
        if row.text and row.text != text:  # another run's turns can have the same ids
            return Verdict(None, reason="score of another text")
        if row.score is None:
            return Verdict(None, reason="no score")
        return Verdict(float(row.score >= self.threshold), row.score)


def _spaced(text: str) -> str:
    """Line ends and padding do not survive a spreadsheet, so they do not tell texts apart."""
    return " ".join(text.split())


def _index(rows: list[Scored]) -> dict[tuple[str, str], Scored]:
    """A retried request leaves a failure and a score for one turn, and the score stands."""
    index: dict[tuple[str, str], Scored] = {}
    for row in rows:
        if not (row.turn_id or row.text) and row.score is not None:
            raise InputError(f"{row.place} has a score, but no turn_id or text to say whose it is. Add one.")
        key = ("turn_id", row.turn_id) if row.turn_id else ("text", row.text)
        earlier = index.get(key)
        if earlier is None or earlier.score is None:
            index[key] = row
        elif row.score is not None and not math.isclose(row.score, earlier.score, abs_tol=1e-6):
            raise InputError(f"{row.place}: this {key[0]} has another score in {earlier.place}. Keep one.")
    return index


def _from_table(path: Path, names: tuple[str, ...], encoding: str, sheet: str | None) -> Iterator[Scored]:
    table = read_table(path, [names], ["turn_id", "text"], encoding=encoding, sheet=sheet)
    if len(table.columns) == 1:
        raise InputError(f"{path} has no column 'turn_id' or 'text', to say whose each score is. Add one.")
    for line, row in table.to_dict("index").items():
        where = place(path, line)
        yield Scored(
            where, row.get("turn_id", ""), _spaced(row.get("text", "")), _score(row[names[0]], where)
        )


def _from_json(path: Path, names: tuple[str, ...], encoding: str) -> Iterator[Scored]:
    for where, record in _records(path, encoding):
        if not isinstance(record, dict):
            raise InputError(f"{where} is not a JSON object. Write one object for each scored turn.")
        request, response = _at(record, "request") or record, _at(record, "response") or record
        turn_id = _first(_at(record, "turn_id"), _at(response, "clientToken"), _at(request, "clientToken"))
        text = _first(_at(record, "text"), _at(request, "comment", "text"))
        attributes = (_at(response, "attributeScores", name, "summaryScore", "value") for name in names)
        score = _first(*attributes, *(_at(record, name) for name in names))
        failed = _at(record, "error") or _at(response, "error")
        yield Scored(where, turn_id.strip(), _spaced(text), None if failed else _score(score, where))


def _records(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() != ".json":
        return ((f"{path}, line {line}", record) for line, record in read_json_lines(path, encoding))
    if not isinstance(records := read_json(path, encoding), list):
        raise InputError(f"{path} is not a list of records. Write one object for each scored turn.")
    return ((f"{path}, record {position}", record) for position, record in enumerate(records, start=1))


def _at(value: Any, *keys: str) -> Any:
    """What lies under nested keys, however they are cased, or None."""
    for key in keys:
        members = value.items() if isinstance(value, dict) else ()
        value = next((inner for name, inner in members if fold(name) == fold(key)), None)
    return value


def _first(*values: Any) -> str:
    return next((str(value) for value in values if value is not None), "")


def _score(text: str, where: str) -> float | None:
    if (text := text.strip()).casefold() in MISSING:
        return None
    score, scale = number(text.removesuffix("%")), 100 if text.endswith("%") else 1
    if score is None or not 0 <= score <= scale:
        raise InputError(f"{where}: {text!r:.60} is not a score from 0 to 1. Rescale it, or leave it empty.")
    return score / scale
