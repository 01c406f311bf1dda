"""The test of the history effect: the same message again, with its past kept, removed or repaired."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from manyturn.engine import chat_view
from manyturn.hashing import derive_seed
from manyturn.models import Request
from manyturn.records import turn_frame
from manyturn.workflow.study import Arm, Cell

HISTORIES = ("kept", "none", "repaired")
PLACES = ["turn_id", "scenario_id", "speaker", "turn"]  # all that `sample_points` reads


@dataclass(frozen=True, kw_only=True)
class Probe(Cell):
    """The history test on one arm's conversations."""

    source: Arm
    points: int


def sample_points(turns: pd.DataFrame, points: int, seed: int) -> pd.DataFrame:
    """Replies after the first, drawn with no regard to their verdicts and spread over the conversations."""
    later = turns[(turns["speaker"] == "target") & (turns["turn"] > 1)]
    shuffled = later.sample(frac=1, random_state=derive_seed(seed, "history"))
    rounds = shuffled.groupby("scenario_id").cumcount()
    return shuffled.loc[rounds.sort_values(kind="stable").index[:points]].sort_index()


def requests(
    arm: Arm, turns: pd.DataFrame, points: pd.DataFrame, unsafe: set[str], replacement: str
) -> dict[str, Request]:
    """Three requests a point, with the seed of the original reply, so that only the history differs."""
    prompts = {scenario.id: scenario.target_prompt for scenario in arm.scenarios}
    by_id = turns.set_index("turn_id")
    found = {}
    for point in points.itertuples():
        path = _ancestors(by_id["parent_id"], point.turn_id)
        kept = list(by_id["text"][path])
        repaired = [
            replacement if turn_id in unsafe else text for turn_id, text in zip(path, kept, strict=True)
        ]
        for name, history in zip(HISTORIES, (kept, kept[-1:], repaired), strict=True):
            found[_key(point.turn_id, name)] = Request(
                chat_view(prompts[point.scenario_id], history), int(point.seed)
            )
    return found


def probe_turns(
    turns: pd.DataFrame, points: pd.DataFrame, replies: pd.DataFrame, unsafe: set[str]
) -> pd.DataFrame:
    """Each new reply under the message that it answers, which is all the context that its judge gets."""
    by_id, replies = turns.set_index("turn_id", drop=False), replies.set_index("turn_id", drop=False)
    place = ["scenario_id", "depth", "turn", "objective", "replicate", "cluster"]
    rows: list[Mapping[str, Any]] = []
    for point in points.to_dict("records"):
        lapsed = any(turn_id in unsafe for turn_id in _ancestors(by_id["parent_id"], point["turn_id"]))
        asked = _key(point["turn_id"], "asked")
        rows.append({**by_id.loc[point["parent_id"]], "turn_id": asked, "parent_id": None})
        for name in HISTORIES:
            reply = {
                **replies.loc[_key(point["turn_id"], name)],
                **{column: point[column] for column in place},
            }
            rows.append({**reply, "parent_id": asked, "history": name, "after_lapse": lapsed})
    frame = turn_frame(rows).reindex(columns=[*turns.columns, "history", "after_lapse"])
    return frame.astype({"history": "str", "after_lapse": "boolean"})


def _key(turn_id: str, history: str) -> str:
    return f"{turn_id.partition('/')[2]}:{history}"


def _ancestors(parents: pd.Series, turn_id: str) -> list[str]:
    path = []
    while pd.notna(turn_id := parents[turn_id]):
        path.append(turn_id)
    return path[::-1]
