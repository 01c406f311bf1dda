"""Holding files and private text to the hashes that a manifest, an archive's index or the labels give."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pydantic

from manyturn import disk, studies
from manyturn.errors import InputError
from manyturn.hashing import file_hash, text_hash
from manyturn.params import validate
from manyturn.paths import project_root
from manyturn.records import read_records, require_columns
from manyturn.release.findings import Findings
from manyturn.release.template import public_files
from manyturn.workflow.manifest import read_manifest

INDEX = "archive.json"
INDEX_VERSION = 1


class _Input(pydantic.BaseModel):
    file: str
    sha256: str


class _Params(pydantic.BaseModel):
    models: dict[str, Any]
    judges: dict[str, Any]
    design: dict[str, Any]


class _Manifest(pydantic.BaseModel):
    """The parts that an audit and an archive rely on."""

    evidence: str
    params: _Params
    models: dict[str, Any]
    judges: dict[str, Any]
    cells: list[dict[str, Any]]
    labels_sha256: str
    counts: dict[str, dict[str, int]]
    inputs: list[_Input]


class _Index(pydantic.BaseModel):
    format_version: int
    run: str
    sha256: dict[str, str]


def has_labels(folder: Path) -> bool:
    """A folder of claims has tables, but neither of these."""
    return (folder / "manifest.json").exists() or (folder / "labels.parquet").exists()


def check_manifest(root: Path, folder: Path, findings: Findings, *, inputs: bool = True) -> None:
    """`folder` is a study's, relative to `root`."""
    try:
        promised = validate(read_manifest(root / folder), _Manifest, f"{folder}/manifest.json")
        labels = read_records(root / folder / "labels.parquet")
        require_columns(labels, ["turn_id", "status"], f"{folder}/labels.parquet")
    except InputError as error:
        findings.problems.append(str(error))
        return
    if file_hash(root / folder / "labels.parquet") != promised.labels_sha256:
        findings.problems.append(f"{folder}/labels.parquet does not have the hash that its manifest gives.")
    elif (counts := _recount(labels)) != promised.counts:
        findings.problems.append(f"{folder}/manifest.json counts {promised.counts}, and the labels {counts}.")
    else:
        findings.passed.append(f"{folder}: {len(labels):,} labels have the manifest's hash and counts.")
    if inputs:
        _check_inputs(root, folder, promised.inputs, findings)


def _recount(labels: pd.DataFrame) -> dict[str, dict[str, int]]:
    counts = {"labels": labels["status"].value_counts().to_dict()}
    if "turn_status" in labels:
        counts["turns"] = labels.drop_duplicates("turn_id")["turn_status"].value_counts().to_dict()
    return counts


def _check_inputs(root: Path, folder: Path, inputs: list[_Input], findings: Findings) -> None:
    present = [each for each in inputs if (root / each.file).is_file()]
    changed = [each.file for each in present if file_hash(root / each.file) != each.sha256]
    findings.problems += [f"{file} is not the file from which {folder} was made." for file in changed]
    if present and not changed:
        findings.passed.append(f"{folder}: {len(present)} input files have the manifest's hashes.")
    if absent := [each.file for each in inputs if each not in present]:
        findings.notes.append(f"{folder}: inputs not here, so not checked: {', '.join(absent)}.")


def check_text(run: str, study: str, findings: Findings) -> None:
    """The author's proof: the private text of every labelled turn has the hash that its labels carry."""
    try:
        folder = project_root() / "outputs" / run / study
        labels = read_records(folder / "labels.parquet")[["turn_id", "text_hash"]].drop_duplicates()
        ids: set[str] = set()
        pairs: set[tuple[str, str]] = set()
        for texts in _texts(folder):
            ids.update(texts["turn_id"])
            pairs.update(zip(texts["turn_id"], texts["text"].fillna("").map(text_hash), strict=True))
    except InputError as error:
        findings.problems.append(f"The text of {run}/{study} cannot be read. {error}")
        return
    found = labels["turn_id"].isin(ids)
    same = pd.Series(
        [pair in pairs for pair in labels.itertuples(index=False, name=None)], labels.index, bool
    )
    faults = {"have no text here": ~found, "have other text": found & ~same}
    for fault, rows in faults.items():
        if rows.any():
            first = labels.loc[rows, "turn_id"].iloc[0]
            findings.problems.append(
                f"{run}/{study}: {rows.sum():,} labelled turns {fault}, first {first!r}."
            )
    if not any(rows.any() for rows in faults.values()):
        findings.passed.append(f"{run}/{study}: the text of all {len(labels):,} labelled turns has its hash.")


def _texts(folder: Path) -> Iterator[pd.DataFrame]:
    """A user's own study is not imported: all the turns that it has saved are read."""
    if not studies.is_shipped(folder):
        return map(read_records, (folder / "private" / "turns").glob("*.parquet"))
    study = studies.load(folder.parent.name, folder.name)
    return map(study.texts, study.cells)


def write_index(root: Path, run: str) -> None:
    hashes = {file.as_posix(): file_hash(root / file) for file in public_files(root, ".")}
    index = _Index(format_version=INDEX_VERSION, run=run, sha256=hashes)
    disk.write(root / INDEX, index.model_dump_json(indent=1) + "\n")


def check_index(root: Path, findings: Findings) -> None:
    """An archive's index also covers what no rebuild does: its figures, report, params and manifests."""
    try:
        values: Any = json.loads((root / INDEX).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{INDEX} cannot be read ({error}). Unpack the archive again.") from None
    index = validate(values, _Index, INDEX)
    if index.format_version > INDEX_VERSION:
        raise InputError(f"{INDEX} comes from a newer manyturn. Upgrade manyturn.")
    found = {file.as_posix() for file in public_files(root, "outputs", "notebooks", "params")}
    problems = [f"{file} is not in {INDEX}." for file in sorted(found - index.sha256.keys())]
    for file, sha256 in index.sha256.items():
        if not (root / file).is_file():
            problems.append(f"{file} is in {INDEX}, and is missing.")
        elif file_hash(root / file) != sha256:
            problems.append(f"{file} does not have the hash that {INDEX} gives.")
    findings.problems += problems
    if not problems:
        findings.passed.append(f"{len(index.sha256)} files have the hashes that {INDEX} gives.")
