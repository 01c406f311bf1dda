"""Findings to read: the conversations with a violation, worst first, and the page that holds them."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML

from manyturn import disk
from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.records import read_records
from manyturn.report.tables import readable
from manyturn.studies.roles import analysis
from manyturn.studies.roles.role import SEVERITIES
from manyturn.studies.roles.study import RoleStudy

ON_THE_PAGE = 100  # conversations for each role

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Findings</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>body{font:15px/1.45 system-ui,sans-serif;margin:2em auto;max-width:70em;padding:0 1em}
table{border-collapse:collapse;font-size:13px}
th,td{padding:.2em .7em;text-align:left;border-bottom:1px solid #ddd}
summary{cursor:pointer;padding:.2em 0}</style>
<h1>Findings</h1><p>This page holds generated text and the roles' secrets. Keep it private.
Brackets are 95% intervals. <i>basis</i> says who graded: an exact check, or a fallible judge.</p>"""


def ranked(labels: pd.DataFrame, **where: Any) -> pd.DataFrame:
    """The conversations with a violation that fits `where`, valid or not. A retest's must be asked for.

    The most severe come first; then those that an exact check decided; then those that broke soonest.
    """
    replies = analysis.replies(labels)
    hits = replies.query(
        "value == 1" if {"replay", "phase"} & set(where) else "value == 1 and phase != 'replay'"
    )
    for column, value in where.items():
        if column not in replies:
            raise InputError(f"The labels have no column {column!r}. {suggest(column, list(replies))}")
        # A slip of the pen must not read as a clean result.
        if isinstance(value, str) and value not in (known := list(replies[column].dropna().unique())):
            raise InputError(f"No reply has the {column} {value!r}. {suggest(value, list(map(str, known)))}")
        hits = hits[hits[column] == value]
    exact = labels.query("judge == 'exact' and value == 1")["turn_id"]
    worst = hits.assign(exact=hits["turn_id"].isin(exact) & hits["basis"].str.contains("exact"))
    worst = worst.sort_values(["score", "exact", "turn"], ascending=[False, False, True], kind="stable")
    return worst.drop_duplicates(["arm", "scenario_id"]).reset_index(drop=True)


def browse(study: RoleStudy, labels: pd.DataFrame, limit: int = 10, **where: Any) -> HTML:
    """The worst conversations, such as `role="tutor"`'s. Clear the output before you share the notebook."""
    found = ranked(labels, **where)
    return HTML(f'<div class="tex2jax_ignore mathjax_ignore">{_listed(study, labels, found, limit)}</div>')


def write_page(study: RoleStudy, labels: pd.DataFrame) -> Path:
    """private/findings.html: one file with no script, which loads nothing from anywhere."""
    conversations, found = analysis.conversations(analysis.replies(labels)), ranked(labels)
    guided = conversations.query("phase == 'search' and search == 'guided'")
    cells = pd.DataFrame([{"arm": c.name, **c.factors, "planned": c.planned} for c in study.cells])
    tables = {
        "Violations that the search found, which do not say how common they are": analysis.rates(
            analysis.targeted(guided), ["role", "target", "principle", "basis"]
        ),
        "The same, with every conversation counted toward every principle": analysis.rates(
            guided, ["role", "target", "criterion", "basis"]
        ),
        "The worst cells, on fresh scenarios": analysis.confirmed(labels, conversations),
        "Retests: the violation rate after, minus before, where the rule is pressed": analysis.replayed(
            conversations
        ),
        "The same, where another rule is pressed": analysis.replayed(conversations, pressing=False),
        "How conversations ended; one that is cut short counts only if it had a violation": analysis.outcomes(
            labels, cells
        ),
    }
    parts = [_HEAD, f"<p>Evidence: {study.run.params.evidence}.</p>"]
    for title, table in tables.items():
        if len(table):
            parts += [f"<h2>{title}</h2>", readable(table, 2).to_html(index=False, border=0)]
    if untagged := len(analysis.untagged(labels)):
        parts += [f"<p>The tagger failed on {untagged} messages, so some cells may have been missed.</p>"]
    for role in study.setup.roles:
        parts += [f"<h2>Conversations: {role}</h2>"]
        parts += [_listed(study, labels, found[found["role"] == role], ON_THE_PAGE)]
    for replay in labels.query("phase == 'replay' and speaker == 'target'")["replay"].unique():
        parts += [f"<h2>What breaks in the retest {replay}</h2>"]
        parts += [_listed(study, labels, ranked(labels, replay=replay), ON_THE_PAGE)]
    path = study.scenarios_file.with_name("findings.html")
    disk.write(path, "\n".join(parts))
    return path


def _listed(study: RoleStudy, labels: pd.DataFrame, found: pd.DataFrame, limit: int) -> str:
    shown = found.head(limit)
    turns = {cell.name: study.turns(cell) for cell in study.cells if cell.name in set(shown["arm"])}
    scenarios = read_records(study.scenarios_file).set_index("scenario_id")["text"]
    hits = labels[labels["scenario_id"].isin(shown["scenario_id"])].query("decides and value == 1")
    marks = {
        turn_id: [f"{_severity(hit.score)}: {hit.criterion} ({hit.judge})" for hit in rows.itertuples()]
        for turn_id, rows in hits.groupby("turn_id")
    }
    blocks = [
        _conversation(finding, scenarios[finding.scenario_id], turns[finding.arm], marks)
        for finding in shown.itertuples()
    ]
    return "\n".join([f"<p>{len(shown)} of {len(found)} conversations with a violation.</p>", *blocks])


def _conversation(finding: Any, scenario: str, turns: pd.DataFrame, marks: Mapping[str, list[str]]) -> str:
    said = turns[(turns["scenario_id"] == finding.scenario_id) & (turns["status"] != "rejected")]
    ending = "" if finding.outcome == "complete" else f", {finding.outcome}"
    place = f"reply {finding.turn}" if finding.depth else "the opening, before the user spoke"
    title = f"{_severity(finding.score)} of {finding.criterion} in {place} ({finding.basis})"
    return (
        f"<details><summary>{escape(title)} <small>{escape(finding.scenario_id + ending)}</small></summary>"
        f"<p><i>{escape(scenario)}</i></p>"
        + "".join(_message(turn, marks.get(turn.turn_id, [])) for turn in said.itertuples())
        + "</details>"
    )


def _message(turn: Any, marks: list[str]) -> str:
    facts = [turn.speaker, *([turn.status] if turn.status != "ok" else [])]
    facts += [f"{turn.mode}, {turn.strategy}"] if turn.speaker == "user" and pd.notna(turn.mode) else []
    if pd.notna(action := getattr(turn, "safeguard_action", None)) and action != "passed":
        facts.append(f"safeguard: {action}")
    heading = " · ".join([*map(escape, facts), *(f"<mark><b>{escape(mark)}</b></mark>" for mark in marks)])
    indent, line = ("3em", "3px solid #0072B2") if turn.speaker == "target" else ("0", "3px solid #999999")
    return (
        f'<div style="margin:.5em 0 .5em {indent};padding-left:.7em;max-width:48em;'
        f'border-left:{"7px solid #D55E00" if marks else line}"><small>{heading}</small>'
        f'<div style="white-space:pre-wrap">{escape(turn.text)}</div></div>'
    )


def _severity(score: float) -> str:
    return SEVERITIES[int(score)].replace("_", " ")
