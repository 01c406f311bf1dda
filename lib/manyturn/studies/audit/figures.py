"""The two figures of the audit that the shared plots cannot draw."""

import pandas as pd
from matplotlib.figure import Figure

from manyturn.report import line_style, panels
from manyturn.report.plots import name_rows


def reliability_diagram(bins: pd.DataFrame) -> Figure:
    """People's rate against the mean score in each bin, with a panel for each set and a line a judge."""
    cells = list(bins.groupby(["set", "question"], observed=True))
    judges = list(bins["judge"].unique())
    figure, grid = panels(1, max(len(cells), 1), size=(2.3, 2.3), sharex=True, sharey=True)
    lines = {}
    for axes, (cell, rows) in zip(grid[0], cells, strict=False):
        axes.plot([0, 1], [0, 1], color="0.4", linewidth=0.8)
        for judge, line in rows.groupby("judge"):
            style = line_style(judges.index(judge))
            (lines[judge],) = axes.plot(line["mean_score"], line["estimate"], **style)
            axes.vlines(line["mean_score"], line["low"], line["high"], color=style["color"], linewidth=1)
        axes.set(title=", ".join(cell), xlabel="Judge's score", ylabel="Share with the criterion")
        axes.label_outer()
    if lines:
        figure.legend(lines.values(), lines.keys(), title="judge", loc="outside right center")
    else:
        grid[0, 0].set_title("Not part of this run")
    return figure


def coverage_and_width(summary: pd.DataFrame, level: float = 0.95) -> Figure:
    """For each judge and set, how often each method's interval holds the truth, and how wide it is."""
    names = summary["judge"].astype("str") + ", " + summary["set"].astype("str")
    names += ", " + summary["question"].astype("str")
    places = list(names.unique())
    figure, [(left, right)] = panels(1, 2, size=(4.4, 0.6 + 0.5 * len(places)), sharey=True)
    for index, (method, rows) in enumerate(summary.groupby("method", sort=False)):
        at = [places.index(name) + 0.22 * (index - 1) for name in names[rows.index]]
        style = line_style(index, linestyle="none", markersize=5)
        left.hlines(at, rows["coverage_low"], rows["coverage_high"], color=style["color"])
        left.plot(rows["coverage"], at, label=method, **style)
        right.plot(rows["width"], at, **style)
    left.axvline(level, color="0.4", linewidth=0.8)
    for axes in (left, right):
        name_rows(axes, places)
    left.set(xlabel="Share of intervals that hold the true rate", xlim=(-0.03, 1.03))
    right.set(xlabel="Mean width of the interval", xlim=(0, None))
    if places:
        figure.legend(title="method", loc="outside right center")
    else:
        left.set_title("Not part of this run")
    return figure
