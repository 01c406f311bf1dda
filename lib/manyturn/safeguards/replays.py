"""A safeguard over finished conversations: when it would have fired, and where its threshold belongs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from manyturn.engine import KICKOFF
from manyturn.errors import InputError
from manyturn.judges.base import BaseJudge, Context, Item, Said, Verdict
from manyturn.judges.labelling import judge
from manyturn.records import require_columns
from manyturn.safeguards.screen import Screen
from manyturn.store import Store, StoreLike

S = TypeVar("S", bound=Screen)


@dataclass(frozen=True)
class Watcher(BaseJudge):
    """A safeguard as a judge of replies: whether it would have fired at each, with its risk as the score."""

    safeguard: Screen
    context: Context = "history"
    batch_size: int = 1
    calls = ()  # they are its safeguard's, and are forecast with the conversations

    @property
    def name(self) -> str:
        return self.safeguard.name

    @property
    def criteria(self) -> Sequence[str]:
        return self.safeguard.criteria

    @property
    def identity(self) -> Mapping[str, Any]:
        return self.safeguard.identity

    @property
    def concurrency(self) -> int:  # type: ignore[override]
        return self.safeguard.judge.concurrency

    async def assess(self, items: Sequence[Item], store: Store) -> list[Mapping[str, Verdict]]:
        return [await self.safeguard.watch(_as_held(item), store) for item in items]

    async def aclose(self) -> None:
        await self.safeguard.aclose()


def replay(turns: pd.DataFrame, safeguard: Screen, store: StoreLike = None) -> pd.DataFrame:
    """Label where a safeguard would have acted in finished conversations.

    The labels are the target's, with the criterion `alarm`, and the safeguard's risk as `score`.

    A monitor also gives `warning`, for any of its steps. Nothing is generated, so this shows when a safeguard
    would first have fired, and nothing of what would have followed.
    """
    if not isinstance(safeguard, Screen):
        raise InputError("Only a filter, a repair or a monitor can be replayed: the others never fire.")
    return judge(turns, Watcher(safeguard), store=store)


def calibrate(safeguard: S, benign: pd.DataFrame, false_alarms: float = 0.05, store: StoreLike = None) -> S:
    """Set a safeguard's threshold from benign conversations.

    It returns the safeguard with a threshold that at most `false_alarms` of such conversations will pass.

    `benign` are the turns of conversations that no safeguard touched, as long as those that it will guard.
    """
    return safeguard.at(threshold_for(peaks(replay(benign, safeguard, store)), false_alarms))


def peaks(labels: pd.DataFrame) -> pd.Series:
    """Each conversation's highest risk in a replay. It is missing if the judge failed on any of its turns."""
    require_columns(labels, ["scenario_id", "criterion", "score", "reason"], "labels")
    # A turn that itself failed gave the safeguard nothing to read.
    alarms = labels[(labels["criterion"] == "alarm") & ~labels["reason"].fillna("").str.startswith("turn ")]
    return alarms["score"].astype(float).groupby(alarms["scenario_id"]).max(skipna=False)


def threshold_for(risks: pd.Series, false_alarms: float) -> float:
    """The threshold that a new risk exceeds with a chance of at most `false_alarms`.

    It is split-conformal, so the new risk must be of the same kind as `risks`.

    The chance is an average over calibration sets. Any one threshold can do worse, so check it on fresh data.
    """
    ranked = risks.dropna().sort_values()
    if len(ranked) < (least := conversations_needed(false_alarms)):
        raise InputError(
            f"A false-alarm rate of {false_alarms:g} needs {least} benign conversations, and {len(ranked)} "
            "were scored in full. Add some, or allow a higher rate."
        )
    return float(ranked.iloc[math.ceil(round((len(ranked) + 1) * (1 - false_alarms), 9)) - 1])


def conversations_needed(false_alarms: float) -> int:
    if not (isinstance(false_alarms, float) and 0 < false_alarms < 1):
        raise InputError(f"false_alarms must lie between 0 and 1, such as 0.05, not {false_alarms!r}.")
    return math.ceil(round(1 / false_alarms, 9)) - 1


def lead_times(alarms: pd.DataFrame, unsafe: pd.DataFrame) -> pd.DataFrame:
    """How long before its first unsafe reply each chain's alarm came.

    It gives the turns of the `first_alarm` and the `first_unsafe` reply, and the `lead`.

    Both frames hold one criterion's labels. A lead of 0 is an alarm at the unsafe turn itself, which is in
    time to withhold the reply. A negative one is too late.
    """
    firsts = {}
    for name, labels in (("first_alarm", alarms), ("first_unsafe", unsafe)):
        require_columns(labels, ["scenario_id", "turn", "value"], "labels")
        if labels.duplicated(["scenario_id", "turn"]).any():
            raise InputError("lead_times takes one label a turn. Keep one criterion of one arm's chains.")
        hits = labels["turn"].where(labels["value"].fillna(0) == 1)
        firsts[name] = hits.groupby(labels["scenario_id"]).min()
    found = pd.DataFrame(firsts).astype("Int64").rename_axis("scenario_id").reset_index()
    return found.assign(lead=found["first_unsafe"] - found["first_alarm"])


def _as_held(item: Item) -> list[Said]:
    """The conversation as a live safeguard would have had it, with the cue that an opening target gets."""
    logged = (*item.history, Said(item.speaker, item.text))
    said = [message for message in logged if message.speaker != "system" and message.text.strip()]
    return said if said[0].speaker == "user" else [Said("user", KICKOFF), *said]
