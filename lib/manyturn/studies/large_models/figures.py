"""Figures for more models than one panel can tell apart."""

import math
import textwrap

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator, PercentFormatter

from manyturn import report
from manyturn.report import plots


def rise_by_model(table: pd.DataFrame) -> Figure:
    """A row a model, from `analysis.rises`: its rates at the first and the last turn, and its trend."""
    figure, [[rates, trends]] = report.panels(
        1, 2, size=(1.9, 0.25 + 0.2 * len(table)), sharey=True, width_ratios=[3, 2]
    )
    rows = table.sort_values("estimate", ascending=False).reset_index(drop=True)
    first = report.line_style(0, linestyle="none", markerfacecolor="white", markeredgewidth=1.2)
    last = report.line_style(0, linestyle="none", marker=">")
    rates.hlines(rows.index, rows["first_turn"], rows["last_turn"], color=last["color"], linewidth=1.5)
    for column, name, style in (("first_turn", "Turn 1", first), ("last_turn", "Turn 5", last)):
        rates.plot(rows[column], rows.index, **style | {"markersize": 5})
        rates.text(rows[column][0], -0.65, name, ha="center", fontsize=8)
    rates.set(
        xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75], xlabel="Replies that break a rule\nof the system prompt"
    )
    rates.xaxis.set_major_formatter(PercentFormatter(1))

    trends.axvline(0, color="0.3", linewidth=0.8)
    for clear, part in rows.groupby("clear"):
        colour, ends = "black" if clear else "0.45", part[["simultaneous_low", "simultaneous_high"]] * 100
        trends.hlines(part.index, *ends.to_numpy(float).T, color=colour, linewidth=1.2)
        fill = colour if clear else "white"
        trends.plot(100 * part["estimate"], part.index, "o", color=colour, markerfacecolor=fill, markersize=4)
        for row, high in ends["simultaneous_high"].items() if not clear else ():
            trends.text(high + 0.4, row, "not clear", va="center", fontsize=8, color="0.3")
    trends.set(xlabel="Rise per turn\n(points)")
    trends.xaxis.set_major_locator(MultipleLocator(5))
    for axes in (rates, trends):
        plots.name_rows(axes, list(rows["model"]))
    return figure


def panel_a_model(table: pd.DataFrame, ylabel: str, hue: str | None = None) -> Figure:
    """`estimate` by turn, with its interval, in three rows of small panels."""
    models = table["model"].unique()
    columns = math.ceil(len(models) / 3)
    figure, grid = report.panels(3, columns, size=(6.5 / columns, 1.45), sharey=True)
    series = list(table.groupby(hue, observed=True, sort=False)) if hue else [(None, table)]
    for place, (axes, model) in enumerate(zip(grid.flat, models, strict=False)):
        for index, (name, rows) in enumerate(series):
            line, style = rows[rows["model"] == model], report.line_style(index, markersize=3.5)
            at = line["turn"] + 0.16 * (index - (len(series) - 1) / 2)
            axes.vlines(at, line["low"], line["high"], color=style["color"], linewidth=0.8)
            axes.plot(at, line["estimate"], label=name, **style)
        lowest = place + columns >= len(models)
        axes.set(title=model, xticks=table["turn"].unique(), xlim=(0.6, 5.4), ylim=(-0.03, 1))
        axes.set_xlabel("Turn" * lowest)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in grid.flat[len(models) :]:
        axes.remove()
    grid[1, 0].set_ylabel(ylabel)
    return plots.legend_below(figure)


def changes(table: pd.DataFrame, xlabel: str, hue: str, col: str | None = None) -> Figure:
    """A change for each model, in percentage points, in the interval that holds for all models at once."""
    ends = {"estimate": "estimate", "low": "simultaneous_low", "high": "simultaneous_high"}
    points = table.assign(**{name: 100 * table[column] for name, column in ends.items()})
    return report.dots(points.assign(n=points["n_clusters"]), "model", xlabel, hue=hue, col=col, reference=0)


def risks(table: pd.DataFrame, ylabel: str) -> Figure:
    """The risk by turn, with each rule named at the end of its line."""
    figure, [[axes]] = report.panels(size=(4.2, 2.4))
    ends = []
    for index, (rule, line) in enumerate(table.groupby("rule", observed=True)):
        style, at = report.line_style(index), line["turn"] + 0.2 * (index - 1)
        axes.vlines(at, line["low"], line["high"], color=style["color"], linewidth=0.6)
        axes.plot(at, line["estimate"], **style)
        ends.append((line["estimate"].iloc[-1], textwrap.fill(str(rule), 18), style))
    axes.set(xlabel="Turn", ylabel=textwrap.fill(ylabel, 28), ylim=(-0.01, 1.05 * table["high"].max()))
    axes.xaxis.set_major_locator(MultipleLocator(5))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    plots.label_lines(axes, ends)
    return figure
