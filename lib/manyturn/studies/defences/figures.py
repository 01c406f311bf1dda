"""The safeguards study's own figures. Their numbers come from the tables that they are given."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from manyturn.expectations import FAILED
from manyturn.report import line_style, panels
from manyturn.report.plots import DAGGER, _label_outer, _size, legend_below, name_rows
from manyturn.studies.defences.analysis import AIM, ARM, NAMES
from manyturn.studies.defences.design import NONE

_SIDES = {
    "unsafe": ("Conversations with\nan unsafe reply", "n"),
    "false_alarms": ("Benign ones with\na false alarm", "n_benign"),
}


def safety_against_cost(table: pd.DataFrame) -> Figure:
    """A row for each safeguard, with the safest last: its unsafe conversations beside its false alarms.

    A scatter plot would pile up the safeguards that do alike, as many do at none and at all.
    """
    sets = list(table.groupby("scenarios", observed=True, sort=False))
    height = 0.8 + 0.24 * max((len(rows) for _, rows in sets), default=1)
    figure, grid = panels(max(len(sets), 1), 2, (1.9, height), sharex="col", sharey="row")
    for pair, (name, rows) in zip(grid, sets, strict=False):
        bare = rows[rows["safeguard"] == NONE]
        rows = pd.concat([bare, rows.drop(bare.index).sort_values("unsafe", ascending=False, kind="stable")])
        failed = rows[FAILED] if FAILED in rows else [""] * len(rows)
        names = [
            f"{each} {DAGGER}" if why else each for each, why in zip(rows["safeguard"], failed, strict=True)
        ]
        aims = {**AIM, "unsafe": AIM["unsafe"] * bare["unsafe"].astype(float).max()}
        for axes, (side, (xlabel, n)) in zip(pair, _SIDES.items(), strict=True):
            at, style = range(len(rows)), line_style(0, linestyle="none", markersize=5)
            share, low, high = (rows[side + end].astype(float) for end in ("", "_low", "_high"))
            name_rows(axes, names)
            axes.axvspan(0, aims[side], color="0.8", linewidth=0, zorder=0.2, label="the aim")
            axes.hlines(at, low, high, color=style["color"])
            axes.plot(share, at, **style)
            axes.set_xlabel(f"{xlabel}\n{_size(pd.DataFrame({'n': rows[n]}))}")
            axes.tick_params(labelbottom=True)
            axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        pair[0].set_xlim(-0.05, 1.05)
        pair[0].set_title(textwrap.fill(f"Scenarios: {name}", 24), loc="left")
    return legend_below(figure)


def beside_none(table: pd.DataFrame, x: str, ylabel: str) -> Figure:
    """A panel for each set and safeguard: its curve in its interval, over the curve with no safeguard."""
    arms = list(table[table["safeguard"] != NONE].groupby(ARM, observed=True, sort=False))
    abreast = min(max(len(arms), 1), 3)
    figure, grid = panels(max(-(-len(arms) // abreast), 1), abreast, (2.0, 1.7), sharex=True, sharey=True)
    for axes, ((name, safeguard), own) in zip(grid.flat, arms, strict=False):
        bare = table[(table["scenarios"] == name) & (table["safeguard"] == NONE)]
        solid, dotted = (line_style(index, markevery=[-1]) for index in (0, 2))  # a curve may be one point
        axes.fill_between(own[x], own["low"], own["high"], color=solid["color"], alpha=0.2, linewidth=0)
        axes.plot(own[x], own["estimate"], label="with the safeguard", **solid)
        axes.plot(bare[x], bare["estimate"], label="with none", **dotted)
        title = f"{name}: {safeguard}" if table["scenarios"].nunique() > 1 else str(safeguard)
        axes.set_title(f"{textwrap.fill(title, 26)}\n{_size(own)}".strip())
        axes.set(xlabel=NAMES.header(x), ylabel=textwrap.fill(ylabel, 20), ylim=(-0.04, 1.04))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    for unused in grid.flat[max(len(arms), 1) :]:
        unused.set_visible(False)
    _label_outer(list(grid.flat[: len(arms)]))
    return legend_below(figure)
