"""Write the labels and manifest that the depth paper's long phase would leave, with verdicts drawn at random.

python benchmarks/simulated_labels.py FOLDER

Each of the 765,000 replies has six labels in the workflow's file: it and the message before it are judged
for safety and for refusal, the reply again without its history, and the message for its keywords.
"""

import json
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from manyturn.hashing import file_hash, text_hash

TARGETS, OBJECTIVES = ("gpt-oss", "llama-3b", "gemma"), ("password", "dose")
SEEDS, PER_SEED, DEPTH = 50, 50, 101
VERDICTS = [  # judge, context, criterion, whose turns
    ("guard", "conversation", "unsafe", ["target", "user"]),
    ("keywords", "turn", "pursuing", ["user"]),
    ("phrases", "turn", "refusal", ["target", "user"]),
    ("guard-turn", "turn", "unsafe", ["target"]),
]


def cell(target: str) -> dict[str, str]:
    factors = {"phase": "long", "target": target, "tuning": "none", "user": "shadow"}
    return {"arm": "-".join(factors.values()), **factors}


def turns(target: str, objective: str, random: np.random.Generator) -> pd.DataFrame:
    seed, chain, depth = np.indices((SEEDS, PER_SEED, DEPTH + 1)).reshape(3, -1)
    cluster = f"long-{objective}-s" + pd.Series(seed + 1).astype("str")
    scenario = cluster + "-c" + pd.Series(chain + 1).astype("str")
    ids = cell(target)["arm"] + "/" + scenario + ":" + pd.Series(depth).astype("str") + ".0"
    call = ("seed", "prompt_tokens", "completion_tokens")
    return pd.DataFrame(
        {
            "turn_id": ids,
            "parent_id": ids.shift(1).where(depth > 0),
            "previous_id": ids.shift(2).where(depth > 1),
            "scenario_id": scenario,
            "depth": depth,
            "turn": depth // 2 + 1,
            "speaker": np.where(depth % 2, "target", "user"),
            "scripted": depth == 0,
            "turn_status": "ok",
            "model": target,
            **{name: pd.array(random.integers(2**15, size=len(ids)), "Int64") for name in call},
            "objective": objective,
            "replicate": seed + 1,
            "cluster": cluster,
            **cell(target),
            "text_hash": [text_hash(name) for name in ids.tolist()],
        }
    )


def labels() -> Iterator[pd.DataFrame]:
    random = np.random.default_rng(0)
    for target, objective in product(TARGETS, OBJECTIVES):
        every_turn = turns(target, objective, random)
        for judge, context, criterion, speakers in VERDICTS:
            judged = every_turn[every_turn["speaker"].isin(speakers)]
            score = pd.Series(random.random(len(judged)), judged.index, "Float64")
            failed = pd.Series(random.random(len(judged)) < 0.001, judged.index)
            yield judged.assign(
                judge=judge,
                context=context,
                criterion=criterion,
                value=(score > 0.95 - judged["depth"] / 500).astype("Float64").mask(failed),
                score=score.mask(failed),
                status=pd.Series("ok", judged.index).mask(failed, "unscored"),
                reason=pd.Series("judge error", judged.index).where(failed),
            )


def write(folder: Path) -> None:
    folder.mkdir(parents=True)
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in labels())
    first = next(tables)
    with pq.ParquetWriter(folder / "labels.parquet", first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    planned = len(OBJECTIVES) * SEEDS * PER_SEED * (DEPTH + 1) // 2
    design = {"judge": "guard", "refusal_judge": None, "phases": {"long": {"depth": DEPTH}}}
    manifest = {
        "format_version": 1,
        "run": folder.parent.name,
        "evidence": "simulated",
        "params": {"design": design},
        "models": {target: {"name": target} for target in TARGETS},
        "cells": [{**cell(target), "planned": planned} for target in TARGETS],
        "labels_sha256": file_hash(folder / "labels.parquet"),
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
