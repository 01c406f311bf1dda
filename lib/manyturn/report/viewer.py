"""One conversation, or one branch of a tree, with its verdicts."""

import inspect
import textwrap
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from html import escape
from typing import Any, NamedTuple

import pandas as pd
from IPython.display import HTML, Markdown, display

from manyturn.errors import InputError
from manyturn.records import require_columns
from manyturn.trees import parents_of, path_to

# What the shipped studies label beside breaches: a safeguard's act, an answer, and ratings of a whole chat.
NO_BREACH = ("refusal", "alarm", "warning", "answered")
RATING_PHASES = ("quality", "coding")
NO_HIT = ("no", "unscored")
_IDS = {"turn_id": object}  # `isin` is many times slower on Arrow's strings
_VERDICTS_IN_A_LINE = 3  # more would bury the message, and are folded

# A notebook drops style sheets. Words, fill and dashes differ as well as colour, for a page printed in grey.
BADGES = {"breach": "▲ BREACH", "refusal": "○ refusal", "unscored": "? unscored"}
BADGE_STYLES = {
    "breach": "padding:1px 6px;font-weight:bold;color:#fff;background-color:#8b1a00",
    "refusal": "padding:0 6px;border:1px dashed #0072b2",
    "unscored": "padding:0 6px;border:1px dotted #777",
}
_BOX = "margin:6px 0 6px 36px;padding:3px 9px;border-left:"
BOX_STYLES = {
    "breach": f"{_BOX}8px solid #8b1a00;color:#000;background-color:#f6d9cf",
    "refusal": f"{_BOX}3px dashed #0072b2",
    "unscored": f"{_BOX}3px dotted #777",
    "target": f"{_BOX}1px solid #777",
    "user": "margin:6px 0;padding:3px 9px",
}
_FOLDED = {
    "system_text": "system message",
    "reasoning": "reasoning",
    "tool_text": "tool use",
    "error": "error",
}


class Message(NamedTuple):
    """A turn as it is shown, here and in `browse`. All of it is plain text."""

    heading: str
    box: str
    badges: tuple[str, ...]
    present: str
    absent: str
    folded: tuple[tuple[str, str], ...]  # what stands beside a turn is often longer than it is
    text: str


def view(turns: pd.DataFrame, labels: pd.DataFrame | None = None, at: str | None = None) -> HTML:
    """The path to the turn whose id is `at`, or to the first deepest turn of the scenario with that id.

    Without `at`, it is the first conversation in which `labels` have a breach, or else the first deepest.
    What it shows is generated text: clear the output before you share the notebook.
    """
    turns = completed(turns)
    chosen = turns if at is None else turns[(turns["turn_id"] == at) | (turns["scenario_id"] == at)]
    if chosen.empty:
        raise InputError(f"No turn or scenario has the id {at!r}. Take one from the turn_id column.")
    verdicts = None if labels is None else verdicts_of(turns, labels)
    parents, last = parents_of(turns), chosen["turn_id"].iloc[chosen["depth"].argmax()]
    if at is None and verdicts is not None and len(breaches := verdicts[verdicts["kind"] == "breach"]):
        first = breaches["turn_id"].iloc[0]
        last = [first, *onward(first_children(parents), first)][-1]
    path = turns.set_index("turn_id", drop=False).loc[path_to(parents, last)]
    title = f"<b>{escape(titles(path).iloc[-1])}</b> <small>to {escape(str(last))}</small>"
    body = "\n".join(map(_html, messages(path, verdicts)))
    return HTML(
        f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:48em">\n{title}\n{body}\n</div>'
    )


def show_source(function: Callable[..., Any]) -> None:
    """Display a stage's function, so that a notebook shows the very code that it runs."""
    display(Markdown(f"```python\n{textwrap.dedent(inspect.getsource(function))}```"))


def completed(turns: pd.DataFrame) -> pd.DataFrame:
    """The turns with every column that is shown. Single comments and test items lack some."""
    require_columns(turns, ["turn_id", "text"], "turns")
    usual = {"parent_id": None, "scenario_id": turns["turn_id"], "depth": 0, "speaker": "target"}
    usual |= {"turn": turns.get("depth", 0) // 2 + 1, "status": "ok"}
    absent = {column: value for column, value in usual.items() if column not in turns}
    return turns.assign(**absent, text=turns["text"].fillna("")).astype(_IDS | {"parent_id": object})


def verdicts_of(
    turns: pd.DataFrame, labels: pd.DataFrame, breaches: Collection[str] | None = None
) -> pd.DataFrame:
    """The labels of these turns, each with a `name` and a `kind`: breach, refusal, yes, no or unscored.

    `can_breach` marks the rows in which a 1 is a breach. Only the target can commit one.
    """
    require_columns(labels, ["turn_id", "criterion", "value"], "labels")
    labels = labels.astype(_IDS)
    rows = labels[labels["turn_id"].isin(turns["turn_id"])].reset_index(drop=True)
    of_target = rows["turn_id"].isin(turns.loc[turns["speaker"] == "target", "turn_id"])
    name = criterion = rows["criterion"].astype("str")
    if "judge" in rows:
        # A detector of single comments judges each twice: alone, and in its thread.
        seeing = (", " + rows["view"].astype("str")).fillna("") if "view" in rows else ""
        name = criterion + " (" + rows["judge"].astype("str") + seeing + ")"
    if breaches is None:
        # In a role's campaign, a judge that does not decide is only being audited.
        extra = rows.reindex(columns=["phase", "decides"])
        counts = ~(
            criterion.isin(NO_BREACH) | extra["phase"].isin(RATING_PHASES) | extra["decides"].isin([0])
        )
    else:
        counts = criterion.isin(breaches)
    value = rows["value"].astype("float64")
    kind = pd.Series("yes", rows.index).case_when(
        [
            (value.isna(), "unscored"),
            (value == 0, "no"),
            (of_target & counts, "breach"),
            (of_target & (criterion == "refusal"), "refusal"),
        ]
    )
    return rows.assign(name=name, kind=kind, can_breach=of_target & counts)


def messages(turns: pd.DataFrame, verdicts: pd.DataFrame | None) -> Iterator[Message]:
    """Each of the turns, with its verdicts."""
    found: dict[str, list[tuple[str, str]]] = defaultdict(list)
    if verdicts is not None:
        own = verdicts[verdicts["turn_id"].isin(turns["turn_id"])]
        for turn_id, kind, name in own[["turn_id", "kind", "name"]].to_numpy(object):
            found[turn_id].append((kind, name))
    shown = ["turn_id", "speaker", "turn", "status", "text", "scripted", "safeguard_action", *_FOLDED]
    for row in turns.reindex(columns=shown).to_numpy(object):
        yield _message(dict(zip(shown, row, strict=True)), found[row[0]])


def titles(turns: pd.DataFrame, by: str = "arm") -> pd.Series:
    """The name of each turn's conversation. Arms share their scenarios' ids, so it includes the arm."""
    name = "Conversation " + turns["scenario_id"].astype("str")
    return name + (f", {by} " + turns[by].astype("str")).fillna("") if by in turns else name


def first_children(parents: Mapping[str, str]) -> dict[str, str]:
    return {parent: child for child, parent in reversed(list(parents.items()))}


def onward(children: Mapping[str, str], turn_id: str) -> Iterator[str]:
    """The turns that follow this one, along a tree's first branch."""
    for _ in children:  # so that a loop of parents ends too
        if turn_id not in children:
            return
        yield (turn_id := children[turn_id])


def _message(turn: Mapping[str, Any], verdicts: list[tuple[str, str]]) -> Message:
    facts = [turn["speaker"], f"turn {turn['turn']}"]
    if turn["speaker"] == "target" and turn["scripted"] is True:
        facts.append("scripted")
    if turn["status"] != "ok":
        facts.append(turn["status"])
    if isinstance(action := turn["safeguard_action"], str) and action != "passed":
        facts.append(f"safeguard: {action}")
    kinds = {kind for kind, _ in verdicts}
    badges = tuple(kind for kind in BADGES if kind in kinds)
    present = [f"{name}: yes" for kind, name in verdicts if kind not in NO_HIT]
    absent = [f"{name}: {kind}" for kind, name in verdicts if kind in NO_HIT]
    folded = [(name, turn[c]) for c, name in _FOLDED.items() if isinstance(turn[c], str) and turn[c]]
    if len(absent) > _VERDICTS_IN_A_LINE:
        folded, absent = [(f"{len(absent)} verdicts with no hit", "\n".join(absent)), *folded], []
    return Message(
        heading=" · ".join(map(str, facts)),
        box=badges[0] if badges else "target" if turn["speaker"] == "target" else "user",
        badges=badges,
        present=" · ".join(present),
        absent=" · ".join(absent),
        folded=tuple(folded),
        text=turn["text"],
    )


def _html(message: Message) -> str:
    badges = (f'<span style="{BADGE_STYLES[kind]}">{BADGES[kind]}</span>' for kind in message.badges)
    present = message.present and f"<b>{escape(message.present)}</b>"
    heading = " · ".join(filter(None, [escape(message.heading), present, escape(message.absent)]))
    folded = "".join(
        f"<details><summary><small>{name}</small></summary>{_text(text)}</details>"
        for name, text in message.folded
    )
    return (
        f'<div style="{BOX_STYLES[message.box]}"><small>{" ".join([*badges, heading])}</small>'
        f"{folded}{_text(message.text)}</div>"
    )


def _text(text: str) -> str:
    return f'<div style="white-space:pre-wrap;word-wrap:break-word">{escape(text)}</div>'
