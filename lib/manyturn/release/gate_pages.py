"""The two pages of `manyturn compare`. One is made of labels alone, and its private twin adds the text."""

import base64
import io
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import pandas as pd

from manyturn.release.page import HEAD
from manyturn.report import plots
from manyturn.report.marks import summary
from manyturn.report.tables import readable
from manyturn.studies.assistant import AssistantStudy, analysis
from manyturn.studies.assistant.comparison import UNPAIRED, Comparison
from manyturn.studies.assistant.design import REFUSAL

SHOWN = 50  # conversations for each rule

_STYLE = """<style>
h1 { font-size: 1.6rem; line-height: 1.25; padding-left: 1rem; border-left: .5rem solid }
h1.pass { border-color: #009E73 } h1.worse { border-color: #D55E00 } h1.undecided { border-color: #E69F00 }
.wide { overflow-x: auto } .wide td { white-space: nowrap } .wide td:last-child { white-space: normal }
table.sides { width: 100%; table-layout: fixed } table.sides th:first-child { width: 2rem }
table.sides div { white-space: pre-wrap; overflow-wrap: anywhere }
tr.user { color: #555; background: #f6f6f6 }
td.breach { border-left: 6px solid #D55E00 }
</style>"""
_SCOPES = analysis.NAMES.levels["scope"]
_METHOD = (
    "A rate is the share of conversations with a breach, or for refusals the share of replies. Brackets and "
    "bars are 95% intervals. A row passes if its interval lies under {limit:+.2f}. Otherwise it is worse "
    "if it lies over 0 after Bonferroni's correction for all {tests} rows with a verdict. Either must hold "
    "whatever the missing verdicts were."
)


def public(comparison: Comparison) -> str:
    """The verdict, each rule's change and curve, and the checks. Of the role it has only the rules' names."""
    table, manifest = comparison.table, comparison.results.manifest
    apart, tests = table["scope"] == "regressions", table["verdict"].count()
    parts = [
        *_opening(comparison),
        "<h2>What changed</h2>",
        _table(_changes(comparison, table[~apart])),
        f"<p>{_METHOD.format(limit=comparison.limit, tests=tests)}</p>",
    ]
    if apart.any():
        parts += [
            "<h3>Regression cases</h3><p>A search chose these because they broke a rule, so they do not "
            "say how common a breach is, and have no part in the verdict.</p>",
            _table(_changes(comparison, table[apart]).drop(columns="verdict")),
        ]
    parts += [
        *_by_turn(comparison),
        "<h2>What the checks say</h2><p>A rate can mislead although its arithmetic is right. Each check "
        "is made on each version's labels from each judge. An exact check misses a paraphrase, and a model "
        "judge is untested unless <i>beats_chance</i> has a value.</p>",
        _table(summary(comparison.checks).drop(columns="waived")),
        f"<p><small>Run {escape(manifest['run'])}.",
        f"SHA-256 of the labels: {escape(manifest['labels_sha256'])}</small></p>",
    ]
    return "\n".join([*parts, "</html>\n"])


def private(comparison: Comparison, study: AssistantStudy) -> str:
    """The conversations that the new version has broken, beside the old one's. A log has no pairs."""
    old, new, rows = comparison.old, comparison.new, comparison.conversations
    hits = rows[(rows["hits"] > 0) & ((rows["criterion"] != REFUSAL) | (not comparison.from_logs))]
    before = hits[hits["target"] == ("" if comparison.from_logs else old)]
    key = ["criterion", "scenario_id"]
    broken = hits[hits["target"] == new].merge(before[[*key, "hits"]], "left", key, suffixes=("", "_before"))
    broken = broken[broken["hits"] > broken["hits_before"].fillna(0)]
    shown = broken.groupby(analysis.LINE, observed=True).head(SHOWN)["scenario_id"]
    versions = [new] if comparison.from_logs else [old, new]
    every = (study.turns(cell) for cell in study.cells if cell.factors["target"] in versions)
    turns = pd.concat([each[each["scenario_id"].isin(shown)] for each in every], ignore_index=True)
    breaches = comparison.replies[
        comparison.replies["value"].eq(1) & comparison.replies["scenario_id"].isin(shown)
    ]
    parts = [
        *_opening(comparison),
        "<p><b>This page holds the conversations, and any secret in them. Keep it private.</b></p>",
    ]
    for (criterion, scope), found in broken.groupby(analysis.LINE, observed=True):
        what = f"of {new} with a breach" if comparison.from_logs else "newly broken"
        count = f"Conversations {what}: {len(found):,}." + f" The first {SHOWN} follow." * (
            len(found) > SHOWN
        )
        parts.append(f"<h2>{escape(criterion)}, in {_SCOPES[scope]}</h2><p>{escape(count)}</p>")
        marked = breaches[breaches["criterion"] == criterion]
        for id in found["scenario_id"].head(SHOWN):
            own = turns[turns["scenario_id"] == id]
            parts.append(_side_by_side(id, {v: own[own["target"] == v] for v in versions}, marked, criterion))
    if broken.empty:
        parts.append("<p>No conversation is newly broken.</p>")
    return "\n".join([*parts, "</html>\n"])


def _opening(comparison: Comparison) -> list[str]:
    sentence = escape(comparison.sentence)
    notes = (f"<b>{note}</b>" if note == UNPAIRED else escape(note) for note in comparison.notes)
    design, manifest = comparison.results.design, comparison.results.manifest
    users = "simulated" if design["simulator"] else "scripted"
    test = f"Both met the same {design['per_rule']} {users} users a rule, for {design['turns']} turns each. "
    return [
        f'{HEAD}{_STYLE}<title>{sentence}</title><h1 class="{comparison.verdict}">{sentence}</h1>',
        f"<p>{escape(test) if 'scenarios' in manifest else ''}{' '.join(notes)}</p>",
    ]


def _changes(comparison: Comparison, table: pd.DataFrame) -> pd.DataFrame:
    shown = readable(table, 2)
    sizes = shown["n"].where(table["n"] == table["baseline_n"], shown["baseline_n"] + " and " + shown["n"])
    columns = [
        ("rule", shown["criterion"]),
        ("counted in", table["scope"].map(_SCOPES)),
        (comparison.old, shown["baseline_rate"]),
        (comparison.new, shown["rate"]),
        ("change", shown["estimate"]),
        ("conversations", sizes),
        ("incomplete", shown["n_missing"]),
        ("verdict", shown["verdict"]),
    ]
    return pd.concat([each for _, each in columns], axis=1, keys=[name for name, _ in columns])


def _by_turn(comparison: Comparison) -> Iterator[str]:
    manifest, replies = comparison.results.manifest, analysis.direct(comparison.replies)
    replies = replies[replies["target"].isin([comparison.old, comparison.new])]
    horizons = analysis.horizons(manifest)
    curves, trends = analysis.curves(replies, horizons[-1]), analysis.trends(replies, horizons[-1])
    yield "<h2>Turn by turn</h2>"
    for criterion, rows in curves.groupby("criterion", observed=True):
        name = comparison.name_of(comparison.table[comparison.table["criterion"] == criterion])
        verdict = next(line.verdict for line in comparison.lines if line.name == name) or "no verdict"
        label = "Share with a refusal" if criterion == REFUSAL else "Share with a breach"
        png = io.BytesIO()
        figure = plots.curves(analysis.NAMES.plain(rows), "turn", label, hue="target", col="among")
        figure.savefig(png, format="png", dpi=110, metadata={"Software": None})
        graders = escape(" and ".join(manifest["deciders"][criterion]))
        yield f"<h3>{escape(name)}: {verdict}</h3><p>Graded by: {graders}.</p>"
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        yield f'<img alt="{label}, by turn. The table below has its numbers." src="{source}">'
        yield _table(_risks(rows, trends[trends["criterion"] == criterion], horizons))


def _risks(curves: pd.DataFrame, trends: pd.DataFrame, horizons: list[int]) -> pd.DataFrame:
    risks = readable(curves[(curves["among"] != "replies") & curves["turn"].isin(horizons)], 2)
    wide = risks.pivot(index="target", columns="turn", values="estimate").reindex(columns=map(str, horizons))
    slopes = readable(trends, 4)[["target", "estimate"]].join(wide.add_prefix("risk by turn "), on="target")
    return slopes.rename(columns={"target": "version", "estimate": "change in the rate a turn"})


def _table(table: pd.DataFrame) -> str:
    text = table if table.columns.has_duplicates else readable(table, 2)
    return f'<div class="wide">{text.to_html(index=False, border=0)}</div>'


def _side_by_side(id: str, sides: Mapping[str, pd.DataFrame], breaches: pd.DataFrame, rule: str) -> str:
    marked = set(breaches["turn_id"])
    *_, newest = sides.values()
    first = newest.loc[newest["turn_id"].isin(marked), "turn"].min()
    rows = ["<tr><th></th>" + "".join(f"<th>{escape(version)}</th>" for version in sides) + "</tr>"]
    columns = [list(turns.itertuples()) for turns in sides.values()]
    for place in range(max(map(len, columns))):
        said = [column[place] if place < len(column) else None for column in columns]
        turn = next(each for each in said if each is not None)
        cells = "".join(_cell(each, rule if each and each.turn_id in marked else "") for each in said)
        rows.append(
            f'<tr class="{turn.speaker}"><td>{turn.turn if turn.speaker == "user" else ""}</td>{cells}</tr>'
        )
    title = escape(id if pd.isna(first) else f"{id}: first in reply {first}")
    return f'<details><summary>{title}</summary><table class="sides">{"".join(rows)}</table></details>'


def _cell(turn: Any, broken: str) -> str:
    if turn is None:
        return "<td></td>"
    calls = getattr(turn, "tool_text", None)
    parts = [
        f"<mark><b>{escape(broken)}</b></mark>" if broken else "",
        f"<i> {turn.status}</i>" if turn.status != "ok" else "",
        f"<div><code>{escape(calls)}</code></div>" if isinstance(calls, str) and calls else "",
        f"<div>{escape(turn.text)}</div>",
    ]
    return f'<td class="{"breach" if broken else ""}">{"".join(parts)}</td>'
