"""The record of which notebooks made a study's tables, and of the figures that they drew."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Self

import nbformat
import pydantic
from pydantic import Field

from manyturn import disk
from manyturn.errors import InputError
from manyturn.hashing import digest, file_hash
from manyturn.params import read_json

FILE = "tables/made_by.json"


class Provenance(pydantic.BaseModel):
    format_version: Annotated[int, Field(ge=1, le=1)] = 1
    notebooks: dict[str, str]  # the hash of each one's code
    figures: dict[str, str]
    matplotlib: str

    @classmethod
    def of(cls, folder: Path, notebook: Path) -> Self:
        """As the notebook and the study's folder are now."""
        code = {
            file.relative_to(notebook.parent).as_posix(): digest([cell.source for cell in code_of(file)])
            for file in with_companion(notebook)
        }
        figures = {file.name: file_hash(file) for file in sorted(folder.glob("figures/[!.]*.*"))}
        return cls(notebooks=code, figures=figures, matplotlib=version("matplotlib"))

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None for results that an earlier release made."""
        if not (file := folder / FILE).exists():
            return None
        return read_json(file, cls)

    def write(self, folder: Path) -> None:
        disk.write(folder / FILE, self.model_dump_json(indent=1) + "\n")


def with_companion(notebook: Path) -> list[Path]:
    """A results notebook, after the one of its name under tables/ if there is one."""
    companion = notebook.parent / "tables" / notebook.name
    # A user's copy from before there were companions has no `save`, and writes all the tables itself.
    if companion.exists() and any(re.search("^save = ", cell.source, re.M) for cell in code_of(notebook)):
        return [companion, notebook]
    return [notebook]


def choice_of(run: str) -> nbformat.NotebookNode:
    """A cell that sets the run, in the way that papermill does, and which is no part of the code."""
    return nbformat.v4.new_code_cell(f"run = {run!r}", metadata={"tags": ["injected-parameters"]})


def code_of(notebook: Path) -> list[nbformat.NotebookNode]:
    code = [cell for cell in _cells(notebook) if cell.cell_type == "code"]
    return [cell for cell in code if not _is_choice(cell)]


def _is_choice(cell: nbformat.NotebookNode) -> bool:
    is_tagged = cell.metadata.get("tags") == ["injected-parameters"]
    return is_tagged and bool(re.fullmatch(r"run = '[\w.-]+'", cell.source))


def _cells(notebook: Path) -> list[nbformat.NotebookNode]:
    try:
        return list(nbformat.read(notebook, as_version=4).cells)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{notebook} cannot be read ({error!s:.200}). Restore it.") from None
