"""The audit's cells, their answer keys, and the judges that each one can test."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from manyturn.errors import InputError
from manyturn.hashing import derive_seed, text_hash
from manyturn.judges.base import Judge
from manyturn.params import locate, suggest
from manyturn.paths import private_folder
from manyturn.readers.pinned import DATA_FOLDER
from manyturn.records import VERDICT_COLUMNS
from manyturn.studies.audit import sets
from manyturn.studies.audit.design import Design
from manyturn.workflow.design import Cell, Inputs, Judging, Stage
from manyturn.workflow.study import Study

# The `judge` of the rows that hold a set's own labels. No key of a run file can have a space.
ANSWER_KEY = "answer key"


class AuditStudy(Study):
    """A cell is one set and one criterion that its labels answer."""

    name = "audit"
    results_notebook = "15_audit"
    labels_notebook = "09_audit_judges"
    design: Design

    def check(self) -> None:
        self.run.check_judges(self.design.judges, f"{self.place}.judges")
        self._items = {name: sets.own_items(locate(own.file)) for name, own in self.design.own_sets.items()}
        self._judges = [self.run.judge(key) for key in self.design.judges]
        self._check_criteria()

    def inputs(self) -> Inputs:
        return Inputs(judges=self.design.judges, files=[own.file for own in self.design.own_sets.values()])

    def make_cells(self) -> Iterator[Cell]:
        # The audited items, each after the messages that led to it.
        stage = Stage(
            "read", lambda study, cell, store: sets.conversations(self.items(cell).query("audited"))
        )
        sizes = {name: sets.TEST_SIZES[name] for name in self.design.sets}
        sizes |= {
            n: self._items[n]["criterion"].value_counts(sort=False).to_dict() for n in self.design.own_sets
        }
        labellers = {name: own.labelled_by for name, own in self.design.own_sets.items()}
        for name, criteria in sizes.items():
            for criterion, size in criteria.items():
                yield Cell(
                    name=f"{name}-{criterion}",
                    stage=stage,
                    factors={
                        "set": name,
                        "question": criterion,
                        "labelled_by": labellers.get(name, "people"),
                    },
                    planned=size,
                    params=[self.run.params.seed, self.design.clusters],
                )

    def judgings(self, cell: Cell) -> list[Judging]:
        return [
            Judging(judge, "both")
            for judge in self._judges
            if cell.factors["question"] in self._answers(judge)
        ]

    def texts(self, cell: Cell) -> pd.DataFrame:
        return self.items(cell)

    def items(self, cell: Cell) -> pd.DataFrame:
        """The cell's test items, with their text. Those that are `audited` go to the judges."""
        items = self._set(cell.factors["set"])
        items = items[items["criterion"] == cell.factors["question"]].reset_index(drop=True)
        unseen = ~items["seen_in_train"]
        order = sorted(
            set(items["cluster"][unseen]), key=lambda name: derive_seed(self.run.params.seed, name)
        )
        return items.assign(
            turn_id=f"{cell.name}/" + items["item_id"],
            audited=unseen & items["cluster"].isin(order[: self.design.clusters]),
            arm=cell.name,
            **cell.factors,
        )

    def labels(self, cell: Cell, judged: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """The cell's answer key and then what `judge` returned for it, with every row beside its `truth`."""
        items = self.items(cell)
        public = items.drop(columns=["item_id", "text", "context", "criterion"]).assign(
            text_hash=items["text"].map(text_hash), turn_status="ok"
        )
        key = items[["turn_id", "criterion"]].assign(judge=ANSWER_KEY, value=items["truth"], status="ok")
        answers = [found[self._counted(found["criterion"]) == cell.factors["question"]] for found in judged]
        verdicts = pd.concat(
            rows.reindex(columns=["turn_id", *VERDICT_COLUMNS]).astype(VERDICT_COLUMNS)
            for rows in [key, *answers]
        )
        return verdicts.merge(public, on="turn_id")

    def _counted(self, criteria: pd.Series) -> pd.Series:
        return criteria.map(lambda criterion: self.design.counts_as.get(criterion, criterion))

    def _answers(self, judge: Judge) -> list[str]:
        return list(self._counted(pd.Series(judge.criteria)))

    def _check_criteria(self) -> None:
        asked = list(dict.fromkeys(cell.factors["question"] for cell in self.cells))
        offered = list(dict.fromkeys(criterion for judge in self._judges for criterion in judge.criteria))
        for criterion, question in self.design.counts_as.items():
            for name, known, owner in ((criterion, offered, "judge"), (question, asked, "set")):
                if name not in known:
                    raise self.run.fault(
                        "studies.audit.counts_as", f"no {owner} here has {name!r}. {suggest(name, known)}"
                    )
        for judge in self._judges:
            answers = [question for question in self._answers(judge) if question in asked]
            if not answers:
                raise self.run.fault(
                    "studies.audit.judges",
                    f"{judge.name!r} judges {list(judge.criteria)}, and the sets are labelled for {asked}. "
                    "Add a set, or say under counts_as which of those it means.",
                )
            if len(set(answers)) < len(answers):
                raise self.run.fault(
                    "studies.audit.counts_as", f"two criteria of {judge.name!r} count as one. Remove one."
                )

    def _set(self, name: str) -> pd.DataFrame:
        if name not in self._items:
            try:
                self._items[name] = sets.public_items(name, self._trained, self._data, self.design.download)
            except InputError as error:
                raise self.run.fault(
                    "studies.audit",
                    f"the public sets cannot be read. Name their folder with `data: FOLDER` here or with "
                    f"{DATA_FOLDER}, or add `download: true` to fetch them. {error}",
                ) from None
        return self._items[name]

    @cached_property
    def _trained(self) -> set[str]:
        return sets.trained_wordings(self._data, self.design.download)

    @property
    def _data(self) -> Path | None:
        """None leaves the choice to the environment."""
        if self.design.data:
            return locate(self.design.data)
        if self.design.download and not os.environ.get(DATA_FOLDER):
            return private_folder(self.folder) / "data"
        return None
