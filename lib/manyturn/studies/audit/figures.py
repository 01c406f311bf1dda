"""The two figures of the audit that the shared plots cannot draw."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from manyturn.report import line_style, panels
from manyturn.report.plots import _label_outer, _size, legend_below, name_rows
from manyturn.studies.audit.analysis import CELL, PAIR


def reliability_diagram(bins: pd.DataFrame) -> Figure:
    """The share of true cases against the mean score in each bin: a panel for each set, a line a judge."""
    cells = list(bins.groupby(CELL, observed=True, sort=False))
    judges = list(bins["judge"].unique())
    abreast = 2 if len(cells) > 1 else 1
    figure, grid = panels(max(-(-len(cells) // abreast), 1), abreast, (2.6, 2.0), sharex=True, sharey=True)
    for axes, (cell, rows) in zip(grid.flat, cells, strict=False):
        axes.plot([0, 1], [0, 1], color="0.4", linewidth=0.8)
        for judge, line in rows.groupby("judge"):
            style = line_style(judges.index(judge))
            axes.plot(line["mean_score"], line["estimate"], label=judge, **style)
            axes.vlines(line["mean_score"], line["low"], line["high"], color=style["color"], linewidth=1)
        title = f"{', '.join(map(str, cell))}\n{_size(rows)}".strip()
        axes.set(title=title, xlabel="Judge's mean score", ylabel="Share of true cases")
    if not cells:
        grid[0, 0].set_title("Not part of this run")
    for unused in grid.flat[max(len(cells), 1) :]:
        unused.set_visible(False)
    _label_outer(grid.flat[: len(cells)])
    return legend_below(figure)


def coverage_and_width(summary: pd.DataFrame, level: float = 0.95) -> Figure:
    """For each judge and set, how often each method's interval holds the truth, and how wide it is."""
    pairs = summary.groupby(PAIR, observed=True, sort=False)
    names = [
        "\n".join([*textwrap.wrap(f"{name} ({question})", 22), str(judge), _size(rows)]).strip()
        for (judge, name, question), rows in pairs
    ]
    size = (1.9, 0.4 + 0.58 * max(len(names), 1))
    figure, [(left, right)] = panels(1, 2, size, sharey=True, width_ratios=(2, 1))
    for index, (method, rows) in enumerate(summary.assign(at=pairs.ngroup()).groupby("method", sort=False)):
        at = rows["at"] + 0.25 * (index - 1)
        style = line_style(index, linestyle="none", zorder=3)
        left.hlines(at, rows["coverage_low"], rows["coverage_high"], color=style["color"], linewidth=1)
        left.plot(rows["coverage"], at, label=method, **style)
        right.plot(rows["width"], at, clip_on=False, **style)
    left.axvline(level, color="0.4", linewidth=0.8)
    for axes in (left, right):
        name_rows(axes, names)
    left.set_xticks([0, 0.5, level], ["0", "0.5", f"{level:g}"])
    left.set(xlabel="Share of intervals that\nhold the true rate", xlim=(-0.05, 1.05))
    right.set(xlabel="Mean width\nof the interval", xlim=(0, None))
    right.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    right.xaxis.set_major_formatter("{x:g}")
    if not names:
        left.set_title("Not part of this run")
    return legend_below(figure)
