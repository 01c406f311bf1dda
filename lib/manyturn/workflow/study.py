"""`Study`: what a study declares. It schedules nothing and writes nothing; the runner does that."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, get_type_hints

import pandas as pd

from manyturn.errors import InputError
from manyturn.expectations import Control
from manyturn.hashing import digest
from manyturn.old_names import old_attribute
from manyturn.params import Name, Params, locate, validate
from manyturn.records import read_records
from manyturn.store import JobStore, StoreLike
from manyturn.workflow import shards
from manyturn.workflow.design import Cell, Inputs, Judging
from manyturn.workflow.run import Run, Uses, hash_input

JUDGE_NOTEBOOK = "05_judge"


class _Controls(Params):
    controls: dict[Name, Control]


class Study:
    """The base class of a study.

    A subclass annotates `design` with a subclass of `Params`, names its `results_notebook`, and writes hooks:
    `make_cells`, which is required, and `judgings`, `check`, `inputs`, `notes` and `texts`. In a hook,
    `self.design` is the checked section of the run file, and `self.run` is the whole of it. Making a study
    checks its params, and calls no model.
    """

    name: str
    design: Params  # its section of the run file
    results_notebook: ClassVar[str]
    labels_notebook: ClassVar[str] = JUDGE_NOTEBOOK  # the stage that writes its labels and its manifest

    def __init__(self, run: Run, study_for: Callable[[str], "Study"] | None = None, name: str = "") -> None:
        """`study_for` gives another study of the run by its name."""
        self.run, self.study_for, self.name = run, study_for, name or self.name
        self.folder = run.folder / self.name
        self.store: StoreLike = JobStore(self.folder)
        self.place, section = run.section(self.name)
        self.python: str | None = section.pop("python", None)  # where a user's own study is defined
        stated = {"controls": section.pop("controls", {})}
        self.controls = validate(stated, _Controls, run.file, self.place).controls
        self.design = validate(section, self.design_type(), run.file, self.place)
        self.check()

    # The hooks.

    def check(self) -> None:
        """Read the study's files, and raise `self.fault(...)` for whatever would fail later."""

    def make_cells(self) -> Iterable[Cell]:
        """Its sets of turns, each after any that it needs."""
        raise InputError(f"{type(self).__name__} has no make_cells(self). Write one that yields its arms.")

    def judgings(self, cell: Cell) -> list[Judging]:
        """Who labels what in the cell. By default, each of its `judges` labels the target's turns."""
        return [Judging(self.run.judge(key)) for key in cell.judges]

    def inputs(self) -> Inputs:
        """By default, its cells with their models and judges, and every file that its design names."""
        asked = {judge.name for cell in self.cells for each in self.judgings(cell) for judge in each.judges}
        # With changed settings, a judge's name is its key and their values.
        built = [key for key in self.run.params.judges if any(f"{n}-".startswith(f"{key}-") for n in asked)]
        return Inputs(
            models=[key for cell in self.cells for key in cell.models],
            judges=[*(key for cell in self.cells for key in cell.judges), *built],
            files=[text for text in _texts(self.design.model_dump()) if os.path.isfile(locate(text))],  # noqa: PTH113
            params=[cell.content for cell in self.cells],
        )

    def notes(self) -> Mapping[str, Any]:
        """What else its manifest records. This is public, so it holds no generated text."""
        return {}

    def texts(self, cell: Cell) -> pd.DataFrame:
        """The `turn_id` and `text` of all that the cell's labels describe, for `manyturn verify --text`."""
        return self.turns(cell)

    # What follows from them.

    @classmethod
    def design_type(cls) -> type[Params]:
        return get_type_hints(cls)["design"]

    def fault(self, key: str, message: str) -> InputError:
        """An error that names the run file, and a key of this study's section."""
        return self.run.fault(f"{self.place}.{key}".rstrip("."), message)

    @cached_property
    def cells(self) -> Sequence[Cell]:
        return list(self.make_cells())

    @cached_property
    def uses(self) -> Uses:
        named = self.inputs()
        models, judges = (list(dict.fromkeys(filter(None, keys))) for keys in (named.models, named.judges))
        files = [*filter(None, named.files), *([self.run.source_of(self.python)] if self.python else [])]
        return Uses(models, judges, list(named.safeguards), files, named.params)

    @cached_property
    def fingerprint(self) -> str:
        """Hash of the params and input files that determine the labels."""
        run, uses = self.run, self.uses
        hashed = digest(
            run.params.seed,
            run.params.evidence,
            self.design.model_dump(mode="json", exclude_defaults=True),
            [run.model_slice(key) for key in uses.models],
            [run.judge_slice(key) for key in uses.judges],
            [hash_input(file) for file in uses.files],
        )
        return digest(hashed, uses.params) if uses.params else hashed

    @property
    def stated_controls(self) -> dict[str, Any]:
        """Its controls as the manifest records them, so that they are fixed when the labels are made."""
        return {
            name: each.model_dump(mode="json", exclude_defaults=True) for name, each in self.controls.items()
        }

    @property
    def scripted(self) -> bool:
        """Whether all its speakers are scripted stand-ins."""
        return all(self.run.params.models[key].script for key in self.uses.models)

    def fingerprint_of(self, cell: Cell) -> str:
        """Hash of what determines the cell's turns."""
        return self.fingerprint if cell.params is None else cell.fingerprint

    def turns_file(self, cell: Cell) -> Path:
        return (
            self.folder / "private" / "turns" / f"{cell.part_name}-{self.fingerprint_of(cell)[:12]}.parquet"
        )

    def turns(self, cell: Cell) -> pd.DataFrame:
        """The cell's saved turns. Those that cost nothing, such as stand-ins', are made on the spot."""
        if cell.stage.notebook or cell.models:
            files = [self.turns_file(part) for part in cell.parts(self.run.params.shard_size)]
            if all(file.exists() for file in files):
                return pd.concat(map(read_records, files), ignore_index=True)
            if (whole := self.turns_file(replace(cell, span=None))).exists():
                return shards.within(read_records(whole), cell.span)
            if not self.scripted:
                raise self.missing(f"The turns of {cell.name}")
        return with_factors(cell, cell.stage.run(self, cell, None))

    def all_turns(self) -> pd.DataFrame:
        return pd.concat([self.turns(cell) for cell in self.cells], ignore_index=True)

    def missing(self, what: str) -> InputError:
        return InputError(
            f"{what} are not here, or were made with other params. Make them with: "
            f"snakemake --config run={self.run.name} study={self.name}"
        )

    __getattr__ = old_attribute


def with_factors(cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
    """The turns with the cell's name and factors. Arms share their scenarios' ids, so turns' ids gain it."""
    ids = {column: f"{cell.name}/" + turns[column] for column in ("turn_id", "parent_id") if column in turns}
    turns = turns.assign(**ids, arm=cell.name, **cell.factors)
    return cell.stage.finish(cell, turns) if cell.stage.finish else turns


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
