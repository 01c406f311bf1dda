"""Joining many frames of labels into one file, and counting them, with one in memory at a time."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from manyturn import disk
from manyturn.records import FORMAT_VERSION

ROW_GROUP = 131_072


def common_columns(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """A few rows, with the columns and types that `pd.concat` would give the whole."""
    samples = []
    for frame in frames:
        first_values = frame.notna().to_numpy().argmax(axis=0) if len(frame) else []
        samples.append(frame.iloc[sorted(set(first_values))])
    return pd.concat(samples, ignore_index=True)


def write_joined(frames: Iterable[pd.DataFrame], columns: pd.DataFrame, path: Path) -> None:
    """As `write_records` would write their concatenation. The bytes do not depend on how it was cut."""
    schema = pa.Schema.from_pandas(columns, preserve_index=False)
    attrs = json.dumps({"format_version": FORMAT_VERSION})
    schema = schema.with_metadata(schema.metadata | {b"PANDAS_ATTRS": attrs.encode()})
    alike = (frame.reindex(columns=columns.columns).astype(columns.dtypes) for frame in frames if len(frame))
    tables = (pa.Table.from_pandas(frame, schema, preserve_index=False) for frame in alike)
    with disk.replacing(path) as partial, pq.ParquetWriter(partial, schema, compression="zstd") as writer:
        for group in _row_groups(tables, schema):
            writer.write_table(group.combine_chunks())


def _row_groups(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    waiting = schema.empty_table()
    for table in tables:
        waiting = pa.concat_tables([waiting, table])
        while len(waiting) >= ROW_GROUP:
            yield waiting.slice(0, ROW_GROUP)
            waiting = waiting.slice(ROW_GROUP)
    if len(waiting):
        yield waiting


def judge_errors(labels: pd.DataFrame) -> set[str]:
    """The turns on which a judge's call failed, and which a rerun will ask about again."""
    return set(labels.loc[labels["reason"] == "judge error", "turn_id"]) if "reason" in labels else set()


class JudgeCalls:
    """Which judges have answered, and how often each of the others has failed."""

    def __init__(self) -> None:
        self._answered: set[str] = set()
        self._failed: Counter[str] = Counter()

    def add(self, labels: pd.DataFrame) -> None:
        if {"judge", "reason"} <= set(labels):
            reasons = labels["reason"].astype("str").fillna("")
            failed, skipped = reasons == "judge error", reasons.str.startswith("turn ")
            self._answered.update(labels.loc[~failed & ~skipped, "judge"].unique())
            self._failed.update(labels[failed].drop_duplicates(["judge", "turn_id"])["judge"])

    def never_answered(self, least: int = 1) -> list[str]:
        return [name for name, count in self._failed.items() if count >= least and name not in self._answered]


class Counts:
    """The manifest's counts. A turn has labels in many frames, so it is remembered by a hash of its id."""

    def __init__(self) -> None:
        self._labels: Counter[str] = Counter()
        self._turns: list[pd.Series] = []
        self._judge_errors: set[str] = set()
        self.judges = JudgeCalls()

    def add(self, labels: pd.DataFrame) -> pd.DataFrame:
        self._labels.update(labels["status"].value_counts().to_dict())
        self._judge_errors.update(judge_errors(labels))
        self.judges.add(labels)
        if "turn_status" in labels:
            turns = labels[["turn_id", "turn_status"]].drop_duplicates("turn_id")
            hashes = pd.util.hash_pandas_object(turns["turn_id"], index=False).to_numpy()
            self._turns.append(turns["turn_status"].set_axis(hashes))
        return labels

    @property
    def judge_errors(self) -> int:
        return len(self._judge_errors)

    def by_status(self) -> dict[str, dict[str, int]]:
        counts = {"labels": dict(sorted(self._labels.items()))}
        if self._turns:
            statuses = pd.concat(self._turns)
            counts["turns"] = statuses[~statuses.index.duplicated()].value_counts().sort_index().to_dict()
        return counts


def tally(frames: Iterable[pd.DataFrame], by: list[str]) -> pd.DataFrame:
    """Each group's labels, those that are scored, and those in which the criterion is present."""
    counts = (
        frame.groupby(by)["value"].agg(labels="size", scored="count", present="sum") for frame in frames
    )
    return pd.concat(counts).groupby(by).sum().astype("int64").reset_index()
