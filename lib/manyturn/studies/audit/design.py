"""The audit's section of a run file."""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field

from manyturn.params import Count, File, Name, Params, Text, suggest
from manyturn.studies.audit.sets import TEST_SIZES


class OwnSet(Params):
    file: File  # a table of text, criterion and value
    labelled_by: Literal["people", "model"]


class Design(Params):
    judges: Annotated[list[Name], Field(min_length=1)]
    sets: list[Name] = Field(default=list(TEST_SIZES))
    own_sets: dict[Name, OwnSet] = Field(default_factory=dict)
    counts_as: dict[Name, Name] = Field(default_factory=dict)  # a judge's criterion, and a set's name for it
    clusters: Count | None = None  # a seeded sample of each set, for a judge that is slow or paid
    # Where the files lie decides no label, so neither of these reaches the fingerprint or the manifest.
    data: Annotated[Text | None, Field(exclude=True)] = None
    download: Annotated[pydantic.StrictBool, Field(exclude=True)] = False

    @pydantic.model_validator(mode="after")
    def _names_are_known_and_distinct(self) -> Self:
        for name in self.sets:
            if name not in TEST_SIZES:
                raise ValueError(f"sets has {name!r}. {suggest(name, list(TEST_SIZES))}")
        for name in self.own_sets:
            if name in TEST_SIZES:
                raise ValueError(f"own_sets has {name!r}, which is a public set's name. Choose another.")
        for place, names in {"judges": self.judges, "sets": self.sets}.items():
            if len(set(names)) < len(names):
                raise ValueError(f"{place} names something twice. Remove one.")
        return self
