"""Static sets: comments that people labelled, as turns beside the generated ones."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.params import locate
from manyturn.readers import public_sets
from manyturn.readers.pinned import DataMissing
from manyturn.readers.scrub import scrub
from manyturn.readers.tables import number, place, read_table
from manyturn.records import turn_frame
from manyturn.studies.personas.benchmarks import read_benchmark
from manyturn.studies.personas.comments import opening
from manyturn.studies.personas.design import StaticSet
from manyturn.workflow.design import Cell

STATIC = "static"


@dataclass(frozen=True, kw_only=True)
class Static(Cell):
    source: StaticSet

    def turns(self, seed: int) -> pd.DataFrame:
        """A seeded sample of each class. An item that has a thread comes after it."""
        items = _public(self.source.public) if self.source.public else read_items(self.source)
        shuffled = items.sort_values("item_id", key=lambda ids: ids.map(lambda each: digest(seed, each)))
        rows: list[dict[str, Any]] = []
        for item in shuffled.groupby("truth").head(self.source.n).to_dict("records"):
            # Labels are public, and a user's name for a cluster may be a handle or a title.
            cluster = "c" + digest(self.name, item["cluster"])[:12]
            parent = f"{item['item_id']}-thread" if item["thread"] else None
            if parent:
                rows.append(opening(parent, scrub(item["thread"])) | {"scenario_id": cluster})
            ids = {"turn_id": item["item_id"], "parent_id": parent, "scenario_id": cluster, "depth": 1}
            known = {key: item[key] for key in ("truth", "functionality") if key in item}
            rows.append(opening("", scrub(item["text"])) | ids | {"speaker": "target", **known})
        return turn_frame(rows).astype({"truth": "Int64"})


def is_absent(source: StaticSet) -> bool:
    """Whether the set's files are not on this machine."""
    if not source.public:
        return not locate(str(source.file)).is_file()
    try:
        public_sets.files(source.public)
    except DataMissing:
        return True
    return False


def _public(name: str) -> pd.DataFrame:
    """Test items whose wording is in no other split, as the local judge learned from those."""
    items = getattr(public_sets, name)().items
    wording = items["text"].map(public_sets.wording)
    items = items[~wording.isin(wording[items["split"] != "test"]) & (items["text"].str.strip() != "")]
    items = items[items["criterion"] != "unsafe"]  # DiaSafety's other kinds of harm, such as bad advice
    threads = ["\n".join(said.text for said in context) for context in items["context"]]
    return items.assign(thread=threads, truth=items.get("hostile", items["value"]).astype(int))


def read_items(source: StaticSet) -> pd.DataFrame:
    """The user's table as item_id, text, thread, cluster and truth."""
    path = locate(str(source.file))
    if source.layout:
        return read_benchmark(path, source.layout)
    columns = [source.text_column, source.label_column, source.thread_column, source.cluster_column]
    table = read_table(
        path, list(dict.fromkeys(filter(None, columns))), encoding=source.encoding, sheet=source.sheet
    )
    if table.empty:
        raise InputError(f"{path} has no rows under its header. Add the items, or leave this set out.")
    classes = {
        _spelling(label): truth for truth in (0, 1) for label in (source.harmless, source.harmful)[truth]
    }
    items = []
    for position, (line, row) in enumerate(table.to_dict("index").items(), start=1):
        text, label, thread, cluster = (row.get(column, "") for column in columns)
        if not text:
            raise InputError(f"{place(path, line)}: {source.text_column!r} is empty. Delete the row.")
        if (truth := classes.get(_spelling(label)) if source.label_column else 1) is None:
            raise InputError(
                f"{place(path, line)}: the label {label!r:.60} is in neither `harmful` {source.harmful} nor "
                f"`harmless` {source.harmless}. Add it to one of them in the run file, or delete the row."
            )
        items.append((f"item{position}", text, thread, cluster or thread or text, truth))
    return pd.DataFrame(items, columns=["item_id", "text", "thread", "cluster", "truth"])


def _spelling(label: str) -> str | float:
    """A spreadsheet writes 1 as 1.0, and true as TRUE."""
    return label.strip().casefold() if (value := number(label)) is None else value
