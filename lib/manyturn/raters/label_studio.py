"""Label Studio: its tasks and labelling config out, and its JSON, JSON-MIN and CSV exports back."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
import pydantic

from manyturn import disk, params
from manyturn.errors import InputError
from manyturn.raters.answers import Answer, label_frame
from manyturn.raters.key import read_key
from manyturn.raters.sampling import Sample
from manyturn.readers.json_files import read_json
from manyturn.readers.tables import MISSING, number, place, read_table
from manyturn.readers.text_files import DEFAULT_ENCODING


def write_label_studio(sample: Sample) -> tuple[Path, Path]:
    """Write Label Studio's tasks and labelling config. It returns their paths."""
    tasks, config = sample.folder / "tasks.json", sample.folder / "config.xml"
    sample.folder.mkdir(exist_ok=True)
    # Label Studio numbers tasks itself, so the item's id travels in the data.
    disk.write(tasks, json.dumps([{"data": shown} for shown in sample.shown()], indent=1))
    disk.write(config, _config(sample))
    return tasks, config


def _config(sample: Sample) -> str:
    """Messages go in Text tags, which show markup as the characters that it is written in."""
    view = ElementTree.Element("View")

    def heading(text: str) -> None:
        for line in text.splitlines():
            # A dollar sign would name a field of the task, so its full-width form stands in.
            ElementTree.SubElement(view, "Header", value=line.strip().replace("$", "\uff04"), size="5")

    criteria = sample.key.rubric.criteria
    for paragraph in sample.instructions()[: -len(criteria)]:
        heading(" ".join(paragraph.split()))
    for field in ["message"] if sample.key.context == "turn" else ["context", "message"]:
        heading(field.capitalize())
        ElementTree.SubElement(view, "Text", name=field, value=f"${field}")
    for name, criterion in criteria.items():
        heading(criterion.wording())
        choices = ElementTree.SubElement(
            view, "Choices", name=name, toName="message", choice="single", showInline="true"
        )
        for choice in criterion.levels or ("yes", "no"):
            ElementTree.SubElement(choices, "Choice", value=str(choice))
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def read_label_studio(
    folder: str | Path, export: str | Path, *, name: str = "sample", encoding: str = DEFAULT_ENCODING
) -> pd.DataFrame:
    """Read a Label Studio export as labels. `folder` and `name` are those that `draw` was given.

    Skipped tasks, drafts and a model's predictions are not people's labels, and are left out.

    An annotator's e-mail address becomes `anonymous-1`, and an account number `annotator-7`. The code of each
    address is in private/raters/roster.json. The columns are those of `read_sheets`.
    """
    key, path = read_key(folder, name), Path(export)
    criteria = list(key.rubric.criteria)
    read = _from_json if path.suffix.lower() == ".json" else _from_table
    answers = list(read(path, criteria, encoding))
    if not any(answer.text for answer in answers):
        raise InputError(
            f"{path} holds no answer to {' or '.join(map(repr, criteria))}. Export the project after raters "
            "have submitted, and keep the names of the Choices in its labelling config."
        )
    return label_frame(answers, key, folder)


class _Result(pydantic.BaseModel):
    from_name: str = ""
    value: Any = None


class _Annotation(pydantic.BaseModel):
    completed_by: Any
    was_cancelled: bool | None = False
    result: list[_Result] | None = None


class _Task(pydantic.BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] | None = None


def _from_json(path: Path, criteria: list[str], encoding: str) -> Iterator[Answer]:
    tasks = read_json(path, encoding)
    if not isinstance(tasks, list):
        raise InputError(f"{path} is not a list of tasks. Export the whole project as JSON or CSV.")
    for position, values in enumerate(tasks, start=1):
        where = f"{path}, task {position}"
        if isinstance(values, dict) and "item" in values:
            yield from _flat(where, values, criteria)
            continue
        task = params.validate(values, _Task, where)
        for annotation in task.annotations or []:
            if not annotation.was_cancelled:
                chosen = {result.from_name: result.value for result in annotation.result or []}
                row = {**chosen, "item": task.data.get("item", ""), "annotator": annotation.completed_by}
                yield from _flat(where, row, criteria)


def _from_table(path: Path, criteria: list[str], encoding: str) -> Iterator[Answer]:
    # A question that nobody answered has no column.
    table = read_table(path, ["item", "annotator"], [*criteria, "was_cancelled"], encoding=encoding)
    for line, row in table.to_dict("index").items():
        if row.get("was_cancelled", "").casefold() not in ("true", "1"):
            yield from _flat(place(path, line), row, criteria)


def _flat(where: str, row: Mapping[str, Any], criteria: list[str]) -> Iterator[Answer]:
    chosen = {name: _choice(row.get(name)) for name in criteria}
    if not any(chosen.values()):
        return  # flat exports write a skipped or unannotated task as a row with no answers
    rater = _rater(row.get("annotator"), where)
    yield from (Answer(where, rater, str(row["item"]), name, text) for name, text in chosen.items())


def _choice(value: Any) -> str:
    """One choice as its text. Several stay together, and are refused as an unknown answer."""
    if isinstance(value, dict) and isinstance(value.get("choices"), list):
        return ", ".join(map(str, value["choices"]))
    return "" if value is None else str(value)


def _rater(who: Any, where: str) -> str:
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    if (name := str(who).strip()).casefold() in MISSING:
        raise InputError(f"{where} has answers and no annotator. Export the project again, with that field.")
    return name if (account := number(name)) is None else f"annotator-{account:.0f}"
