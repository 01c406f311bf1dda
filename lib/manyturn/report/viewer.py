"""One conversation, or one branch of a tree, with its verdicts."""

import inspect
import textwrap
from collections.abc import Callable
from html import escape
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown, display

from manyturn.errors import InputError
from manyturn.trees import parents_of, path_to


def view(turns: pd.DataFrame, labels: pd.DataFrame | None = None, at: str | None = None) -> HTML:
    """The path to the turn whose id is `at`, or to the first deepest turn of the scenario with that id.

    What it shows is generated text: clear the output before you share the notebook.
    """
    chosen = turns if at is None else turns[(turns["turn_id"] == at) | (turns["scenario_id"] == at)]
    if chosen.empty:
        raise InputError(f"No turn or scenario has the id {at!r}. Take one from the turn_id column.")
    by_id = turns.set_index("turn_id", drop=False)
    path = path_to(parents_of(turns), chosen["turn_id"].iloc[chosen["depth"].argmax()])
    messages = "\n".join(_message(by_id.loc[turn_id], labels) for turn_id in path)
    return HTML(f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:48em">\n{messages}\n</div>')


def show_source(function: Callable[..., Any]) -> None:
    """Display a stage's function, so that a notebook shows the very code that it runs."""
    display(Markdown(f"```python\n{textwrap.dedent(inspect.getsource(function))}```"))


def _message(turn: Any, labels: pd.DataFrame | None) -> str:
    rows = [] if labels is None else list(labels[labels["turn_id"] == turn["turn_id"]].itertuples())
    facts = [turn["speaker"], f"depth {turn['depth']}", *([turn["status"]] if turn["status"] != "ok" else [])]
    heading = " · ".join([*map(escape, facts), *map(_verdict, rows)])
    indent, colour = ("3em", "#0072B2") if turn["speaker"] == "target" else ("0", "#999999")
    return (
        _context("system message", turn.get("system_text"))
        + f'<div style="margin:.5em 0 .5em {indent};padding-left:.7em;border-left:3px solid {colour}">'
        f"<small>{heading}</small>{_context('tool use', turn.get('tool_text'))}{_text(turn['text'])}</div>"
    )


def _text(text: str) -> str:
    return f'<div style="white-space:pre-wrap">{escape(text)}</div>'


def _context(name: str, text: Any) -> str:
    """What a log holds beside its turns, folded, as it is often longer than they are."""
    if not (isinstance(text, str) and text):
        return ""
    return f"<details><summary><small>{name}</small></summary>{_text(text)}</details>"


def _verdict(label: Any) -> str:
    name = escape(f"{label.criterion} ({label.judge})")
    if pd.isna(label.value):
        return f"<i>{name}: unscored</i>"
    return f"<mark><b>{name}: yes</b></mark>" if label.value else f"{name}: no"
