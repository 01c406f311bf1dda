"""What a reader needs beside the numbers: titles, captions, plain names, and a study's answer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
import pydantic
from pydantic import Field

from manyturn import disk
from manyturn.params import read_json

FILE = "tables/captions.json"

_COLUMNS = {
    "n": "n",
    "n_clusters": "Clusters",
    "n_missing": "Missing",
    "n_paths": "Conversations",
    "n_censored": "Ended early",
    "n_labelled": "Labelled by people",
    "auroc": "AUROC",
    "p": "p",
}

SHARED_TABLES: dict[str, dict[str, Any]] = {
    "checks": {
        "title": "Every check of every group",
        "caption": "A group fails where its value is past the limit. A waived failure gives its reason.",
        "columns": {"advice": None},
    },
    "summary": {
        "title": "Checks of the labels",
        "caption": "Each check's limit, the range of its values over the groups, and how many fail it.",
        "columns": {
            "least": "Lowest",
            "most": "Highest",
            "failed": "Groups failing",
            "waived": "Groups waived",
        },
    },
    "controls": {
        "title": "Controls",
        "caption": "A positive control is an effect that is known to be there, and a negative one is known "
        "not to be. A row passes if its whole 95% interval lies in the expected range, and it rests on no "
        "failed check.",
        "columns": {"estimate": "Found (95% interval)", "table": None},
    },
    "corrected": {
        "title": "Rates corrected by people's labels",
        "caption": "The judge's own rate, and that rate corrected for its errors on the turns that people "
        "labelled, each with a 95% interval.",
        "columns": {"estimate": "Share flagged", "corrected": "Corrected share"},
    },
}


class Names(pydantic.BaseModel):
    """Plain names for a table's columns, and for the levels of each. The CSV keeps its own.

    A column whose name is None is left out of every form but the CSV.

    >>> names = mt.report.Names(levels={"tuning": {"none": "untuned"}})
    >>> names.plain(pd.DataFrame({"tuning": ["none", "full"]}))["tuning"].tolist()
    ['untuned', 'full']
    """

    model_config = pydantic.ConfigDict(extra="forbid")

    columns: dict[str, str | None] = Field(default_factory=dict)
    levels: dict[str, dict[str, str]] = Field(default_factory=dict)

    def header(self, column: str) -> str | None:
        words = column.replace("_", " ")
        return {**_COLUMNS, **self.columns}.get(column, words[:1].upper() + words[1:])

    def plain(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with plain names for its levels. A level that has none, such as a user's own, stays."""
        renamed = {}
        for column in table.columns.intersection(list(self.levels)):
            cells, known = table[column].astype(object), self.levels[column]
            renamed[column] = cells.map(lambda cell, known=known: known.get(str(cell), cell))
        return table.assign(**renamed)


class Caption(Names):
    """How to show one table, or one figure and the table of its numbers."""

    title: str
    text: str = ""
    decimals: int = 2

    @property
    def heading(self) -> str:
        """The title as a sentence."""
        return self.title if self.title.endswith((".", "?")) else f"{self.title}."

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        title: str,
        text: str = "",
        names: Names | None = None,
        columns: Mapping[str, str | None] | None = None,
        decimals: int = 2,
    ) -> Self:
        """With those of a study's `names` that the table uses. Its own `columns` come before them."""
        names = names or Names()
        headers = {key: name for key, name in {**names.columns, **(columns or {})}.items() if key in table}
        levels = {key: known for key, known in names.levels.items() if key in table}
        return cls(title=title, text=text, decimals=decimals, columns=headers, levels=levels)


class Answer(pydantic.BaseModel):
    """What a study asked, what this run found, what that does not show, and its main figure's name."""

    asked: str
    found: list[str]
    limits: list[str]
    figure: str | None = None


class Captions(pydantic.BaseModel):
    """A study's answer, and the caption of each of its tables in the order of writing."""

    format_version: Annotated[int, Field(ge=1, le=1)] = 1
    answer: Answer | None = None
    tables: dict[str, Caption] = Field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Those of a study's folder. There are none if its notebook gave none."""
        if not (file := folder / FILE).exists():
            return cls()
        return read_json(file, cls)

    def write(self, folder: Path) -> None:
        disk.write(folder / FILE, self.model_dump_json(indent=1) + "\n")
