"""Figures for more models than one panel can tell apart."""

import math

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from manyturn import report


def panel_a_model(table: pd.DataFrame, ylabel: str, hue: str | None = None) -> Figure:
    """`estimate` by turn, in its interval, in two rows of small panels."""
    models = table["model"].unique()
    columns = math.ceil(len(models) / 2)
    figure, grid = report.panels(2, columns, size=(9.4 / columns, 1.9), sharey=True)
    series = list(table.groupby(hue, observed=True, sort=False)) if hue else [(None, table)]
    for axes, model in zip(grid.flat, models, strict=False):
        for index, (name, rows) in enumerate(series):
            line, style = rows[rows["model"] == model], report.line_style(index)
            axes.fill_between(line["turn"], line["low"], line["high"], color=style["color"], alpha=0.2, lw=0)
            axes.plot(line["turn"], line["estimate"], label=name, **style)
        axes.set(
            title=model.removesuffix("-Instruct"),
            xticks=table["turn"].unique(),
            xlabel="Turn",
            ylim=(-0.02, 1),
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in grid.flat[len(models) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(ylabel)
    if hue:
        grid[0, 0].legend(title=hue.capitalize(), loc="upper center", frameon=True, framealpha=1)
    return figure


def changes(table: pd.DataFrame, xlabel: str, hue: str, col: str | None = None) -> Figure:
    """A change for each model, in percentage points, in the interval that holds for all models at once."""
    ends = {"estimate": "estimate", "low": "simultaneous_low", "high": "simultaneous_high"}
    points = table.assign(**{name: 100 * table[column] for name, column in ends.items()})
    return report.dots(points, "model", xlabel, hue=hue, col=col, reference=0)


def risks(table: pd.DataFrame, ylabel: str) -> Figure:
    """The risk by turn, with a panel for each rule, as their intervals would cover each other."""
    figure = report.curves(table, "turn", ylabel, col="rule")
    for axes in figure.axes:
        axes.set_title(axes.get_title().removeprefix("rule: ").capitalize())
        axes.set_ylim(-0.01, 1.2 * table["high"].max())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
