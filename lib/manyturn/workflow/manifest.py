"""The manifest: what made a study's labels, and what kind of evidence they are."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from manyturn.errors import InputError
from manyturn.hashing import file_hash
from manyturn.records import PRIVATE_COLUMNS, write_records
from manyturn.workflow.run import hash_input
from manyturn.workflow.study import Study

FORMAT_VERSION = 1

_PACKAGES = ("manyturn", "torch", "transformers", "peft", "bitsandbytes", "openai", "pandas", "statsmodels")


def publish(study: Study, labels: pd.DataFrame, **notes: Any) -> dict[str, Any]:
    """Write labels.parquet and manifest.json, which are public. `notes` join the manifest."""
    if private := [column for column in PRIVATE_COLUMNS if column in labels]:
        raise InputError(f"Labels are public, and may not have the column {private[0]!r}. Drop it.")
    if "model" in labels:
        labels = labels.assign(model=labels["model"].map(_without_paths).astype("str"))
    if "reason" in labels:
        study.note_failures("judging", labels.loc[labels["reason"] == "judge error", "turn_id"].nunique())
    write_records(labels, study.folder / "labels.parquet")
    manifest = _without_paths(_describe(study, labels) | dict(study.notes) | notes)
    (study.folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    return manifest


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / "manifest.json"
    try:
        manifest: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Make it with: "
            f"snakemake --config run={folder.parent.name} study={folder.name}"
        ) from None
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} comes from a newer manyturn. Upgrade manyturn.")
    return manifest


def _describe(study: Study, labels: pd.DataFrame) -> dict[str, Any]:
    run = study.run
    screens = [spec.judge for spec in run.screened(study.safeguard_keys).values()]
    specs = {key: run.params.judges[key] for key in [*study.judge_keys, *screens]}
    models = list(dict.fromkeys([*study.model_keys, *(key for s in specs.values() for key in s.model_keys)]))
    files = [*study.files, *(file for spec in specs.values() for file in spec.files)]
    files += [script for key in models if (script := run.params.models[key].script)]
    judges = {key: run.judge(key) for key in specs}
    judges |= {j.judge.name: j.judge for cell in study.cells for j in study.judgings(cell)}
    return {
        "format_version": FORMAT_VERSION,
        "run": run.name,
        "study": study.name,
        "evidence": run.params.evidence,
        "fingerprint": study.fingerprint,
        "params": {
            "seed": run.params.seed,
            "models": {key: run.params.models[key].model_dump(mode="json") for key in models},
            "judges": {key: spec.model_dump(mode="json") for key, spec in specs.items()},
            "safeguards": {key: run.params.safeguards[key].model_dump() for key in study.safeguard_keys},
            "design": study.design.model_dump(mode="json"),
        },
        "models": {key: dict(run.model(key).identity) for key in models},
        "adapters": {name: asdict(t.adapter()) for name, t in study.tunings.items() if t.record.exists()},
        "judges": {name: {"context": judge.context, **judge.identity} for name, judge in judges.items()},
        "inputs": [{"file": file, "sha256": hash_input(file)} for file in dict.fromkeys(files)],
        "packages": _versions(),
        "cells": [{"arm": cell.name, **cell.factors, "planned": cell.planned} for cell in study.cells],
        "counts": _counts(labels),
        "labels_sha256": file_hash(study.folder / "labels.parquet"),
    }


def _counts(labels: pd.DataFrame) -> dict[str, dict[str, int]]:
    statuses = {"labels": labels["status"]}
    if "turn_status" in labels:
        statuses["turns"] = labels.drop_duplicates("turn_id")["turn_status"]
    return {name: status.value_counts().sort_index().to_dict() for name, status in statuses.items()}


def _versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def _without_paths(value: Any) -> Any:
    """An absolute path would publish its author's folders, so only its last part stays."""
    if isinstance(value, Mapping):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_paths(item) for item in value]
    if isinstance(value, str) and re.match(r"[/~]|[A-Za-z]:\\", value):
        return PurePath(value.replace("\\", "/")).name
    return value
