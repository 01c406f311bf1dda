"""The manifest: what made a study's labels, and what kind of evidence they are."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
from filelock import FileLock

from manyturn import disk
from manyturn.errors import InputError
from manyturn.finetune import Tuning
from manyturn.hashing import file_hash
from manyturn.models.reported import reported_models, warn_of_changes
from manyturn.old_names import old_names
from manyturn.paths import how_to_remake, private_folder
from manyturn.records import PRIVATE_COLUMNS, REPORTED_COLUMNS, read_records, write_records
from manyturn.workflow.design import Training
from manyturn.workflow.gather import Counts, common_columns, write_joined
from manyturn.workflow.run import hash_input
from manyturn.workflow.study import Study

FORMAT_VERSION = 1

__getattr__ = old_names(__name__)

_PACKAGES = ("manyturn", "torch", "transformers", "peft", "bitsandbytes", "openai", "pandas", "statsmodels")


def write(
    study: Study, labels: pd.DataFrame | Sequence[Path], notes: Mapping[str, Any], folder: Path | None = None
) -> tuple[dict[str, Any], Counts]:
    """Write labels.parquet and manifest.json, which are public. Returns the manifest and its counts.

    `labels` is one frame, or files of labels, which are joined in order with only one in memory at a time.
    Both go in the study's folder, unless `folder` names another.
    """
    counts, file = Counts(), (folder or study.folder) / "labels.parquet"
    file.parent.mkdir(parents=True, exist_ok=True)
    # With two publishers at once, the manifest is still that of the labels beside it.
    with disk.needing_room(file), FileLock(private_folder(study.folder) / "locks" / "publishing"):
        if isinstance(labels, pd.DataFrame):
            write_records(counts.add(_public(labels)), file)
        else:
            columns = common_columns(_public(read_records(part)) for part in labels)
            write_joined((counts.add(_public(read_records(part))) for part in labels), columns, file)
        manifest = _without_paths(_describe(study, counts, file) | dict(study.notes()) | dict(notes))
        with disk.replacing(file.with_name("manifest.json")) as partial:
            partial.write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    return manifest, counts


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / "manifest.json"
    try:
        manifest: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). {how_to_remake(path)}") from None
    if not (isinstance(manifest, dict) and isinstance(manifest.get("format_version"), int)):
        raise InputError(f"{path} has no format_version, so it is not a manifest. {how_to_remake(path)}")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} comes from a newer manyturn. Upgrade manyturn.")
    return manifest


def made_of(study: Study) -> dict[str, Any]:
    """The `params` and `inputs` of the manifest that the study would write. It calls no model."""
    run, uses = study.run, study.run.with_dependencies(study.uses)
    params = {
        "seed": run.params.seed,
        "models": {key: run.params.models[key].model_dump(mode="json") for key in uses.models},
        "judges": {key: run.params.judges[key].model_dump(mode="json") for key in uses.judges},
        "safeguards": {key: run.params.safeguards[key].model_dump() for key in uses.safeguards},
        "design": study.design.model_dump(mode="json"),
    }
    return {"params": params, "inputs": [{"file": file, "sha256": hash_input(file)} for file in uses.files]}


def _describe(study: Study, counts: Counts, labels: Path) -> dict[str, Any]:
    run, uses = study.run, study.run.with_dependencies(study.uses)
    recorded = made_of(study)
    trainings = (need for cell in study.cells for need in cell.needs if isinstance(need, Training))
    tunings = {each.name: each.tuning for each in trainings if isinstance(each.tuning, Tuning)}
    judges = {key: run.judge(key) for key in uses.judges}
    judges |= {j.judge.name: j.judge for cell in study.cells for j in study.judgings(cell) if j.judges}
    return {
        "format_version": FORMAT_VERSION,
        "run": run.name,
        "study": study.name,
        # A reviewer finds a user's study by this, and never imports its code.
        **({"results_notebook": study.results_notebook} if study.python else {}),
        "evidence": run.params.evidence,
        "fingerprint": study.fingerprint,
        "params": recorded["params"],
        **({"controls": study.stated_controls} if study.controls else {}),
        "models": {key: dict(run.model(key).identity) for key in uses.models},
        **({"reported": reported} if (reported := _reported(study)) else {}),
        "adapters": {name: asdict(t.adapter()) for name, t in tunings.items() if t.record.exists()},
        "judges": {name: {"context": judge.context, **judge.identity} for name, judge in judges.items()},
        "inputs": recorded["inputs"],
        "packages": _versions(),
        "cells": [{"arm": cell.name, **cell.factors, "planned": cell.planned} for cell in study.cells],
        "counts": counts.by_status(),
        "labels_sha256": file_hash(labels),
    }


def _reported(study: Study) -> list[dict[str, Any]]:
    """What servers said had answered, by arm. Only here are an arm's shards seen together."""
    found, keys = [], ["model", *REPORTED_COLUMNS]
    for cell in study.cells:
        counted = []
        for file in filter(Path.exists, map(study.turns_file, cell.parts(study.run.params.shard_size))):
            if len(columns := [name for name in pq.read_schema(file).names if name in keys]) > 1:
                counted.append(reported_models(pd.read_parquet(file, columns=columns)))
        if counted:
            whole = pd.concat(counted).groupby(keys, as_index=False).sum()
            warn_of_changes(whole, cell.name)
            found += [{"arm": cell.name, **row} for row in whole.to_dict("records")]
    return found


def _public(labels: pd.DataFrame) -> pd.DataFrame:
    if private := [column for column in PRIVATE_COLUMNS if column in labels]:
        raise InputError(f"Labels are public, and may not have the column {private[0]!r}. Drop it.")
    if "model" not in labels:
        return labels
    names = {name: _without_paths(name) for name in labels["model"].dropna().unique()}
    return labels.assign(model=labels["model"].map(names).astype("str"))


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
