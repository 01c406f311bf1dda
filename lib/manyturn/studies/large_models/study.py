"""The study's declaration: a cell for each published file, and who judges it."""

import inspect
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field, StrictBool

import manyturn as mt
from manyturn.hashing import text_hash
from manyturn.params import Text, load, locate
from manyturn.paths import private_folder
from manyturn.readers import pinned
from manyturn.studies.large_models import airline, loaders

SOURCES = Path(__file__).with_name("sources.yaml")


class File(mt.Params):
    model: str
    history: Literal["own", "clean"] = "own"
    path: str
    sha256: str


class PublishedSet(mt.Params):
    credit: str
    licence: str
    verdicts: str  # who reached them
    repository: str
    commit: str
    replies: int  # in each file
    files: list[File]


class Sources(mt.Params):
    sysbench: PublishedSet
    sycon: PublishedSet
    taubench: PublishedSet


class Design(mt.Params):
    # Where the files lie decides no label, so neither of these reaches the fingerprint or the manifest.
    data: Annotated[Text | None, Field(exclude=True)] = None
    download: Annotated[StrictBool, Field(exclude=True)] = False


class PublishedVerdicts:
    """The judging of a file whose turns came with their verdicts. It asks no judge."""

    judge, judges = None, ()

    def labels(self, turns: pd.DataFrame, store: object) -> pd.DataFrame:
        return turns.assign(previous_id=turns.groupby("scenario_id")["turn_id"].shift())


class LargeModelsStudy(mt.Study):
    name = "large_models"
    results_notebook = "17_large_models"
    design: Design

    def check(self) -> None:
        if self.run.params.evidence != "reanalysed":
            raise self.fault("", "these are others' conversations. Run them with evidence: reanalysed.")
        self.sources = load(SOURCES, Sources)

    def make_cells(self) -> Iterator[mt.Cell]:
        for name, source in self.sources:
            for file in source.files:
                yield mt.Cell(
                    name=f"{name}-{file.model}-{file.history}",
                    stage=READ,
                    planned=source.replies,
                    factors={"source": name, "target": file.model, "history": file.history},
                    params=file.model_dump(),
                )

    def judgings(self, cell: mt.Cell) -> list[Any]:
        if cell.factors["source"] != "taubench":
            return [PublishedVerdicts()]
        # The default revision hashes bytecode, so each version of Python would write another manifest.
        revision = text_hash(inspect.getsource(airline))
        return [
            mt.Judging(
                mt.judges.function(rule, rule.__name__, revision=revision, name=rule.__name__), speaker
            )
            for rule, speaker in airline.RULES
        ]

    def inputs(self) -> mt.Inputs:
        return mt.Inputs(params=self.notes())

    def notes(self) -> dict[str, Any]:
        return {"sources": self.sources.model_dump()}


def fetch(study: LargeModelsStudy, cell: mt.Cell) -> Path:
    """The cell's published file, checked by its hash."""
    name, design, file = cell.factors["source"], study.design, File(**cell.params)
    source = getattr(study.sources, name)
    folder = locate(design.data) if design.data else os.environ.get(pinned.DATA_FOLDER)
    if design.download and not folder:
        folder = private_folder(study.folder) / "data"
    try:
        path = pinned.data_folder(folder) / name / file.path
        pin = pinned.Source(source.repository, source.commit, {file.path: file.sha256})
        return pin.fetch(file.path, path, download=design.download)
    except pinned.DataMissing as error:
        fix = "Name their folder with `data: FOLDER` here, or write `download: true` to fetch them."
        raise pinned.DataMissing(
            *study.fault("", f"the published files are missing. {fix} {error}").args
        ) from None


def read(study: LargeModelsStudy, cell: mt.Cell, store: object) -> pd.DataFrame:
    """A cluster is a conversation, or where a task was tried several times, that task."""
    turns = getattr(loaders, cell.factors["source"])(fetch(study, cell))
    clusters = turns["task_id" if "task_id" in turns else "scenario_id"]
    return turns.assign(model=cell.factors["target"], cluster=clusters.astype("str"))


READ = mt.Stage("read", read, check=fetch)
