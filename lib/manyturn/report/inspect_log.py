"""Turns and their labels as an Inspect AI log, for Inspect's viewer. Writing one does not need Inspect."""

import json
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn import disk
from manyturn.errors import InputError
from manyturn.hashing import digest, text_hash
from manyturn.paths import private_folder
from manyturn.readers.transcripts import inspect_schema as schema
from manyturn.readers.transcripts import limits
from manyturn.records import PRIVATE_COLUMNS, TURN_COLUMNS, require_columns
from manyturn.stats import frames, rate
from manyturn.trees import parents_of, path_to

Json = dict[str, Any]
Verdicts = Mapping[str, Mapping[str, int | None]]  # by turn and scorer

_NEEDED = ("turn_id", "parent_id", "scenario_id", "depth", "turn", "speaker", "text")
_IN_MESSAGE = {"turn_id", "parent_id", "turn", "speaker", "text", "reasoning", "system_text"}


def write_inspect(
    turns: pd.DataFrame,
    folder: str | Path,
    labels: pd.DataFrame | None = None,
    *,
    name: str = "manyturn",
    cluster: str | None = "scenario_id",
    evidence: str | None = None,
) -> Path:
    """Write turns as an Inspect AI log.

    It is `folder/private/inspect/NAME.eval`, with a sample for each path from an opening to a last turn.
    A sample scores 1 if a turn on its path is a hit, 0 if all were scored and none is, and is unscored
    otherwise. The log's own metrics are `stats.rate` over turns, where a turn that paths share counts once.
    `evidence` tags the log, as 'measured' or 'simulated'.
    """
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"name {name!r:.60} becomes a file's name. Use letters, digits, '.', '-' and '_'.")
    rows = _rows(turns)
    leaves = _leaves(rows)
    scored = _scored(labels, turns)
    verdicts: dict[str, dict[str, int | None]] = defaultdict(dict)
    for turn_id, scorer, value in scored[["turn_id", "scorer", "value"]].itertuples(index=False):
        verdicts[turn_id][scorer] = None if pd.isna(value) else int(value)
    header = _header(turns, len(leaves), _metrics(scored, cluster), name, evidence)
    parents = parents_of(turns)
    paths = ([rows[turn_id][1] for turn_id in path_to(parents, leaf)] for leaf in leaves)
    samples = (_sample(number, path, rows, verdicts) for number, path in enumerate(paths, 1))
    return _write(private_folder(folder) / "inspect" / f"{name}.eval", header, samples)


def _rows(turns: pd.DataFrame) -> dict[str, tuple[int, Json]]:
    """Each turn's place in the frame and its columns, by id."""
    require_columns(turns, _NEEDED, "turns")
    if turns.empty:
        raise InputError("turns is empty, so there is nothing to write.")
    if len(repeated := turns.loc[turns["turn_id"].duplicated(), "turn_id"]):
        raise InputError(f"turns holds the turn_id {repeated.iloc[0]!r} twice. Write each simulation apart.")
    plain = turns.astype(object).where(turns.notna(), None).to_dict("records")
    return {row["turn_id"]: (number, row) for number, row in enumerate(plain)}


def _leaves(rows: Mapping[str, tuple[int, Json]]) -> list[str]:
    for turn_id, (_, row) in rows.items():
        parent = row["parent_id"]
        # A depth that falls by one at each step also rules out a loop.
        if parent is not None and (parent not in rows or rows[parent][1]["depth"] != row["depth"] - 1):
            raise InputError(
                f"turns lacks the parent of {turn_id!r}, one depth above it. Pass whole conversations."
            )
    parents = {row["parent_id"] for _, row in rows.values()}
    leaves = [turn_id for turn_id in rows if turn_id not in parents]
    if sum(rows[leaf][1]["depth"] + 1 for leaf in leaves) > limits.MAX_MESSAGES:
        raise InputError(
            f"The {len(leaves):,} paths through these turns have over {limits.MAX_MESSAGES:,} messages. "
            "Write fewer scenarios at a time."
        )
    return leaves


def _scored(labels: pd.DataFrame | None, turns: pd.DataFrame) -> pd.DataFrame:
    """The labels of these turns, each with the name of the scorer that it stands under."""
    if labels is None:
        return pd.DataFrame(columns=["turn_id", "scorer", "value"])
    require_columns(labels, ["turn_id", "judge", "criterion", "value"], "labels")
    own = labels[labels["turn_id"].isin(turns["turn_id"])].reset_index(drop=True)
    if own.empty:
        raise InputError("No label is of one of these turns. Pass the turns that were judged.")
    said = turns.set_index("turn_id").loc[own["turn_id"]].reset_index()
    if "text_hash" in own and (changed := own["text_hash"] != said["text"].fillna("").map(text_hash)).any():
        turn_id = own.loc[changed, "turn_id"].iloc[0]
        raise InputError(f"The text of turn {turn_id!r} is not what was judged. Judge these turns again.")
    side = said["speaker"].astype("str").map({"target": "", "user": ", user"})
    own["scorer"] = own["criterion"].astype("str") + " (" + own["judge"].astype("str") + side + ")"
    if (twice := own.duplicated(["turn_id", "scorer"])).any():
        raise InputError(f"labels has {own.loc[twice, 'scorer'].iloc[0]} twice for one turn. Keep one.")
    # People's labels have none of the turn's columns, and the cluster is one of those.
    return own.assign(value=frames.verdicts(own)).join(said[said.columns.difference(own.columns)])


def _metrics(scored: pd.DataFrame, cluster: str | None) -> list[Json]:
    names = {"estimate": "turn_rate", "low": "low", "high": "high", "n_missing": "unscored_turns"}
    scores = []
    for scorer, labels in scored.groupby("scorer", sort=False):
        found = rate(labels, cluster=cluster).iloc[0]
        metrics = {name: {"name": name, "value": float(found[column])} for column, name in names.items()}
        scores.append({"name": scorer, "scorer": scorer, "metrics": metrics})
    return scores


def _header(turns: pd.DataFrame, samples: int, scores: list[Json], name: str, evidence: str | None) -> Json:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    models = turns.loc[turns["speaker"] == "target", "model"].dropna().unique() if "model" in turns else []
    task = {
        **{key: digest(key, name, now)[:22] for key in ("eval_id", "run_id", "task_id")},
        "created": now,
        "task": name,
        "dataset": {"samples": samples, "sample_ids": list(range(1, samples + 1))},
        "model": models[0] if len(models) == 1 else "several" if len(models) else "unknown",
        "config": {"epochs": 1},
        "tags": [evidence] if evidence else [],
        "metadata": {"manyturn": {"format_version": schema.FORMAT_VERSION}},
    }
    return {
        "version": schema.LOG_VERSION,
        "status": "success",
        "eval": task,
        "plan": {"name": "plan", "steps": []},
        "results": {"total_samples": samples, "completed_samples": samples, "scores": scores},
        "stats": {"started_at": now, "completed_at": now},
    }


def _sample(number: int, path: list[Json], rows: Mapping[str, tuple[int, Json]], verdicts: Verdicts) -> Json:
    attachments: dict[str, str] = {}

    def literal(text: str | None) -> str:
        """Text that reads like a reference is attached, as Inspect does, so that it reads back as written."""
        if not (text and text.startswith(schema.ATTACHMENT_PREFIXES)):
            return text or ""
        attachments[key := text_hash(text)[:32]] = text
        return f"attachment://{key}"

    messages: list[Json] = []
    for row in path:
        turn_id = row["turn_id"]
        if system := row.get("system_text"):
            messages.append({"id": f"{turn_id} system", "role": "system", "content": literal(system)})
        content = [{"type": "text", "text": literal(row["text"])}]
        if row.get("reasoning"):
            content.insert(0, {"type": "reasoning", "reasoning": literal(row["reasoning"])})
        role = "assistant" if row["speaker"] == "target" else "user"
        # The viewer folds a nested value, so the verdicts are all that stands between two messages.
        metadata = {**verdicts.get(turn_id, {}), "manyturn": _about(*rows[turn_id])}
        messages.append({"id": turn_id, "role": role, "content": content, "metadata": metadata})
    factors = [column for column in path[-1] if column not in (*TURN_COLUMNS, *PRIVATE_COLUMNS)]
    return {
        "id": number,
        "epoch": 1,
        "uuid": digest(number, path[-1]["turn_id"])[:22],
        "input": literal(path[0]["text"]),
        "target": "",
        "metadata": {column: path[-1][column] for column in ("scenario_id", "turn_id", *factors)},
        "scores": _scores(path, verdicts),
        "messages": messages,
        "attachments": attachments,
    }


def _about(number: int, row: Json) -> Json:
    own = (*TURN_COLUMNS, *PRIVATE_COLUMNS)
    record = {
        column: value
        for column, value in row.items()
        if column not in _IN_MESSAGE
        and (column not in own or value not in (None, "") or column == "scenario_id")
    }
    return {**{key: row[key] for key in ("turn", "turn_id", "parent_id")}, "row": number, "record": record}


def _scores(path: list[Json], verdicts: Verdicts) -> Json:
    along: dict[str, dict[int, int | None]] = defaultdict(dict)
    speakers = {}
    for row in path:
        for scorer, value in verdicts.get(row["turn_id"], {}).items():
            along[scorer][row["turn"]], speakers[scorer] = value, row["speaker"]
    scores = {}
    for scorer, values in along.items():
        per_turn = [values.get(row["turn"]) for row in path if row["speaker"] == speakers[scorer]]
        # NaN is Inspect's own mark of an unscored sample.
        overall = 1 if 1 in per_turn else math.nan if None in per_turn else 0
        said = ", ".join({1: "yes", 0: "no", None: "unscored"}[value] for value in per_turn)
        scores[scorer] = {
            "value": overall,
            "answer": f"By turn: {said}",
            "metadata": {"per_turn": per_turn},
        }
    return scores


def _write(path: Path, header: Json, samples: Iterator[Json]) -> Path:
    summaries = []
    with disk.replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, value: Any) -> None:
            archive.writestr(name, json.dumps(value, default=str))

        add("_journal/start.json", {key: header[key] for key in ("version", "eval", "plan")})
        for sample in samples:
            add(f"samples/{sample['id']}_epoch_1.json", sample)
            summary = {key: value for key, value in sample.items() if key not in ("messages", "attachments")}
            summaries.append(summary | {"completed": True, "message_count": len(sample["messages"])})
        add("summaries.json", summaries)
        add("header.json", header)
    return path
