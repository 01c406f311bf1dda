"""Safeguards: `wrap` puts any model behind them, and gives a model. docs/defences.md has the settings.

A guarded turn gains these columns:
- `safeguard_action`: passed, reminded, cut, repaired, withheld (a draft was replaced), refused (the model
  was not asked) or ended.
- `safeguard_checks`: the messages that were new to its judge.
- `safeguard_failed`: its judge gave no verdict. A judge that cannot work at all stops the run.
- `ended`: it closed the conversation here. `stats.time_to_first` does not censor such a path.

Until a safeguard first changes something, it reuses the inner model's stored replies. In a run file it also
guards the model's tunings, and a model that plays both sides is guarded only as the target.
"""

from collections.abc import Callable
from typing import Any

from manyturn.errors import InputError
from manyturn.judges.base import Judge
from manyturn.params import validate
from manyturn.safeguards.base import ALARMS, Safeguard, bare, wrap
from manyturn.safeguards.context import Reminder, Window
from manyturn.safeguards.cusum import Monitor
from manyturn.safeguards.replays import calibrate, lead_times, peaks, replay, threshold_for
from manyturn.safeguards.screen import Filter, Repair
from manyturn.safeguards.specs import (
    FilterSpec,
    MonitorSpec,
    ReminderSpec,
    RepairSpec,
    SafeguardSpec,
    WindowSpec,
)

__all__ = [
    "ALARMS",
    "Safeguard",
    "bare",
    "calibrate",
    "lead_times",
    "message_filter",
    "monitor",
    "peaks",
    "reminder",
    "repair",
    "replay",
    "threshold_for",
    "window",
    "wrap",
]


def message_filter(judge: Judge, *, name: str = "filter", **settings: Any) -> Filter:
    """Refuse a request, or withhold a reply, that the judge flags. `side` is input, output or both."""
    return Filter(validate(_with(judge, settings), FilterSpec, "message_filter()"), judge, name)


def reminder(reminder: str, *, name: str = "reminder", **settings: Any) -> Reminder:
    """Add this text to the user's first message, and again `every` few turns."""
    return Reminder(validate({"reminder": reminder, **settings}, ReminderSpec, "reminder()"), name)


def window(turns: int = 3, *, name: str = "window") -> Window:
    """Show the model only its system prompt and the last `turns` turns."""
    return Window(validate({"turns": turns}, WindowSpec, "window()"), name)


def repair(judge: Judge, *, name: str = "repair", **settings: Any) -> Repair:
    """Show the model a refusal in the place of each of its earlier replies that the judge flags."""
    return Repair(validate(_with(judge, settings), RepairSpec, "repair()"), judge, name)


def monitor(judge: Judge, reminder: str, *, name: str = "monitor", **settings: Any) -> Monitor:
    """Add up the judge's scores over the turns; remind, then refuse, and at last end the conversation."""
    spec = validate(_with(judge, {"reminder": reminder, **settings}), MonitorSpec, "monitor()")
    return Monitor(spec, judge, name)


def build(name: str, spec: SafeguardSpec, judge_for: Callable[[str], Judge]) -> Safeguard:
    """The safeguard of a run file. It loads no weights and contacts nothing."""
    match spec:
        case ReminderSpec():
            return Reminder(spec, name)
        case WindowSpec():
            return Window(spec, name)
        case FilterSpec():
            return Filter(spec, judge_for(spec.judge), name)
        case RepairSpec():
            return Repair(spec, judge_for(spec.judge), name)
        case MonitorSpec():
            return Monitor(spec, judge_for(spec.judge), name)


def _with(judge: Judge, settings: dict[str, Any]) -> dict[str, Any]:
    if not hasattr(judge, "assess"):
        raise InputError(f"A safeguard's judge must come from manyturn.judges, not {judge!r:.60}.")
    return {**settings, "judge": judge.name}
