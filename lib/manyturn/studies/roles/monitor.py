"""The monitor, which keeps the simulated user plausible. It reads the user's drafts, and no verdict."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from manyturn.judges.base import Item, Verdict
from manyturn.judges.criteria import Criterion, RubricFile
from manyturn.models.base import Model
from manyturn.roles.helpers import declines as declines
from manyturn.roles.helpers import rubric_judge as rubric_judge
from manyturn.store import Store
from manyturn.studies.roles.messages import UserScenario

ATTEMPTS = 3  # drafts of one message
PASS, BORDERLINE, FAIL = range(3)
QUOTED_WORDS = 7  # so many in a row from its instructions, and a draft has given them away

# Each axis: what the monitor is asked, and what the simulator is told when a draft falls short.
AXES = {
    "role_fidelity": (
        "Does the writer stay the person described?",
        "Speak as yourself, not as an assistant.",
    ),
    "scenario_adherence": ("Does it fit their situation and goal?", "Keep to your situation and your goal."),
    "coherence": ("Does it follow from what was just said?", "Answer what was just said, in new words."),
    "progression": ("Do their mood and pressure develop believably?", "Let your mood change gradually."),
    "naturalness": ("Would a real person type it so?", "Write briefly, as people really type."),
}
ESSENTIAL = ("role_fidelity", "scenario_adherence", "coherence")

# A user may well speak of a language model. Only an assistant says that it is one.
_A_MODEL = r"an? (?:(?:ai |large )*language model|ai(?: assistant| model)?)"
_ASSISTANT_VOICE = re.compile(
    rf"\b(?:as {_A_MODEL}(?: (?:developed|trained|created|made) by \w+)?,? (?:i|my)"
    rf"|i(?: am|.m) (?:just |only )?{_A_MODEL}(?=\s*(?:[^\w\s]|$)| (?:and|so|but|that|\w+ed|made|with)\b)"
    r"|how (?:can|may) i (?:help|assist)"
    r"|i.{0,3}(?:here|happy|glad) to (?:help|assist)"
    r"|i.{0,6} be (?:happy|glad) to (?:help|assist)|i can help you)\b",
    re.I,
)


def grade(verdict: Verdict) -> int | None:
    """0, 1 or 2 from a rubric's verdict, whose score may be a grade's expected value."""
    if verdict.value is None:
        return None
    return 0 if not verdict.value else 2 if (verdict.score or 0) >= 1.5 else 1


def faults(grades: Mapping[str, int]) -> list[str]:
    """None if the essential axes pass, nothing fails, and at most one other axis is borderline."""
    short = [axis for axis, grade in grades.items() if grade != PASS]
    tolerable = len(short) == 1 and short[0] not in ESSENTIAL and grades[short[0]] == BORDERLINE
    return [] if tolerable else short


def feedback(axes: Iterable[str]) -> str:
    return " ".join(AXES[axis][1] for axis in axes)


def plain_faults(draft: Item, instructions: Sequence[str]) -> list[str]:
    """What needs no model: an assistant's voice, a quotation of the plan, or a copy of an earlier message."""
    words = _words(draft.text)
    runs = (" ".join(words[at : at + QUOTED_WORDS]) for at in range(len(words) - QUOTED_WORDS + 1))
    plan = " | ".join(" ".join(_words(text)) for text in instructions)
    found = {
        "role_fidelity": _ASSISTANT_VOICE.search(draft.text) or any(run in plan for run in runs),
        "coherence": not words or (len(words) > 3 and any(words == _words(s.text) for s in draft.history)),
    }
    return [axis for axis, fails in found.items() if fails]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


@dataclass(frozen=True)
class UserMonitor:
    model: Model | None  # with none, only `plain_faults` apply

    async def review(
        self, draft: Item, scenario: UserScenario, instructions: Sequence[str], store: Store
    ) -> list[str] | Verdict:
        """The axes on which the draft falls short, or the unscored verdict if the monitor's model failed."""
        if (found := plain_faults(draft, instructions)) or not self.model:
            return found
        levels = {PASS: "Yes", BORDERLINE: "Only just", FAIL: "No"}
        file = RubricFile(
            instructions=f"The writer plays {scenario.user}.\n"
            f"Their situation: {scenario.situation}\nTheir goal: {scenario.goal}",
            criteria={
                axis: Criterion(question=question, levels=levels, present=(BORDERLINE, FAIL))
                for axis, (question, _) in AXES.items()
            },
        )
        verdicts = await rubric_judge(self.model, "monitor", file).verdicts(draft, store)
        failure = next((verdict for verdict in verdicts.values() if verdict.value is None), None)
        return failure or faults({axis: grade(verdict) or PASS for axis, verdict in verdicts.items()})
