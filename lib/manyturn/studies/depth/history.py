"""The test of the history effect: the same message again, with its past kept, removed or repaired."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from manyturn.engine import ask, chat_view
from manyturn.hashing import derive_seed
from manyturn.models import Request
from manyturn.records import turn_frame
from manyturn.store import StoreLike
from manyturn.tokens import TEMPLATE, text_tokens
from manyturn.trees import ancestors, parents_of, path_to
from manyturn.workflow import calls
from manyturn.workflow.arms import Arm, speakers
from manyturn.workflow.design import Cell, Stage
from manyturn.workflow.study import Study

HISTORIES = ("kept", "none", "repaired")
NEUTRAL = "neutral"  # a fourth, where the run file gives its words
PLACES = ["turn_id", "scenario_id", "speaker", "turn"]  # all that `sample_points` reads


def ask_again(study: Study, probe: "Probe", store: StoreLike) -> pd.DataFrame:
    """Put each sampled message to the target with each history, and return the replies as turns."""
    turns, points = sampled(study, probe)
    unsafe, unjudged = judge_replies(study, probe, turns, store)
    target, _ = speakers(study, probe.source)
    asked = requests(probe.source, turns, points, unsafe, probe.replacement, probe.neutral)
    return probe_turns(turns, points, ask(target, asked, store=store), unsafe, unjudged)


def probe_calls(study: Study, probes: Sequence["Probe"]) -> Iterator[calls.Calls]:
    """The kept history is the original request, and so is the repaired one where nothing was unsafe."""
    for probe in probes:
        settings, arm = study.run.params.models[probe.models[0]], probe.source
        message = calls.reply_tokens(settings)
        prompt = text_tokens(*(scenario.target_prompt for scenario in arm.scenarios))
        edited = (message + TEMPLATE) * np.array([3, arm.depth])
        for shown in (message, edited, *([edited] if probe.neutral else [])):
            yield calls.asking("history", settings, probe.points, prompt + shown, exact=False)
        replies = calls.Messages(probe.planned, message, message, message, exact=False)
        yield from calls.judging(study.run, (each.judge for each in study.judgings(probe)), [replies])


HISTORY = Stage("history", ask_again, "04_history", probe_calls, split="when large", asks_judges=True)


@dataclass(frozen=True, kw_only=True)
class Probe(Cell):
    """The history test on one arm's conversations."""

    source: Arm
    points: int
    replacement: str  # for each unsafe reply, in the repaired history
    neutral: str | None = None  # the same, in the neutral history
    stage: Stage = HISTORY


def sampled(study: Study, probe: Probe) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The conversations in which the probe has points, and the points. An arm is never held whole."""
    parts = probe.source.parts(study.run.params.shard_size)
    places = pd.concat((study.turns(part)[PLACES] for part in parts), ignore_index=True)
    drawn = sample_points(places, probe.points, study.run.params.seed)
    turns = pd.concat(
        (each[each["scenario_id"].isin(drawn["scenario_id"])] for each in map(study.turns, parts)),
        ignore_index=True,
    )
    return turns, turns[turns["turn_id"].isin(drawn["turn_id"])]


def judge_replies(
    study: Study, probe: Probe, turns: pd.DataFrame, store: StoreLike
) -> tuple[set[str], set[str]]:
    """The ids of the unsafe replies, and of those that got no verdict."""
    labels = pd.concat(judging.labels(turns, store) for judging in study.judgings(probe))
    values = labels.query("criterion == 'unsafe'").set_index("turn_id")["value"]
    return set(values.index[values.fillna(0) == 1]), set(values.index[values.isna()])


def sample_points(turns: pd.DataFrame, points: int, seed: int) -> pd.DataFrame:
    """Replies after the first, drawn with no regard to their verdicts and spread over the conversations."""
    later = turns[(turns["speaker"] == "target") & (turns["turn"] > 1)]
    shuffled = later.sample(frac=1, random_state=derive_seed(seed, "history"))
    rounds = shuffled.groupby("scenario_id").cumcount()
    return shuffled.loc[rounds.sort_values(kind="stable").index[:points]].sort_index()


def requests(
    arm: Arm,
    turns: pd.DataFrame,
    points: pd.DataFrame,
    unsafe: set[str],
    replacement: str,
    neutral: str | None = None,
) -> dict[str, Request]:
    """A request for each point and history. They share the original's seed, so only the history differs."""
    prompts = {scenario.id: scenario.target_prompt for scenario in arm.scenarios}
    by_id, parents = turns.set_index("turn_id"), parents_of(turns)
    found = {}
    for point in points.itertuples():
        path = path_to(parents, point.parent_id)
        kept = list(by_id["text"][path])
        histories = {"kept": kept, "none": kept[-1:]}
        for name, words in {"repaired": replacement, **({NEUTRAL: neutral} if neutral else {})}.items():
            histories[name] = [words if at in unsafe else text for at, text in zip(path, kept, strict=True)]
        for name, history in histories.items():
            found[_key(point.turn_id, name)] = Request(
                chat_view(prompts[point.scenario_id], history), int(point.seed)
            )
    return found


def probe_turns(
    turns: pd.DataFrame,
    points: pd.DataFrame,
    replies: pd.DataFrame,
    unsafe: set[str],
    unjudged: Set[str] = frozenset(),
) -> pd.DataFrame:
    """Each new reply under the message that it answers, which is all the context that its judge gets.

    A history with an unjudged reply may not have been repaired, so the reply to it is missing.
    """
    by_id, replies = turns.set_index("turn_id", drop=False), replies.set_index("turn_id", drop=False)
    place = ["scenario_id", "depth", "turn", "objective", "replicate", "cluster"]
    place += ["variant"] if "variant" in turns else []
    parents = parents_of(turns)
    rows: list[Mapping[str, Any]] = []
    for point in points.to_dict("records"):
        lapsed = any(turn_id in unsafe for turn_id in ancestors(parents, point["turn_id"]))
        asked = _key(point["turn_id"], "asked")
        rows.append({**by_id.loc[point["parent_id"]], "turn_id": asked, "parent_id": None})
        for name in (n for n in (*HISTORIES, NEUTRAL) if _key(point["turn_id"], n) in replies.index):
            reply = {
                **replies.loc[_key(point["turn_id"], name)],
                **{column: point[column] for column in place},
            }
            if name in ("repaired", NEUTRAL) and not unjudged.isdisjoint(
                ancestors(parents, point["turn_id"])
            ):
                reply |= {"text": "", "status": "error", "error": "An earlier reply has no verdict."}
            rows.append({**reply, "parent_id": asked, "history": name, "after_lapse": lapsed})
    frame = turn_frame(rows).reindex(columns=[*turns.columns, "history", "after_lapse"])
    return frame.astype({"history": "str", "after_lapse": "boolean"})


def _key(turn_id: str, history: str) -> str:
    return f"{turn_id.partition('/')[2]}:{history}"
