"""The safeguards study's own figures. Their numbers come from the tables that they are given."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from manyturn.report import line_style, panels
from manyturn.studies.defences.analysis import AIM
from manyturn.studies.defences.design import NONE

_SHARES = (-0.03, 1.03)
_MARKERS = "os^DvPX*h<>p"  # more than the style has, as a point has no dashes to tell it by


def safety_against_cost(table: pd.DataFrame) -> Figure:
    """Lower is safer and left is cheaper, so refusing everything would lie far to the right."""
    sets, names = table["scenarios"].unique(), list(table["safeguard"].unique())
    figure, [row] = panels(1, len(sets), size=(4.2, 3.4), sharex=True, sharey=True)
    marks = {}
    for axes, name in zip(row, sets, strict=True):
        points = table[table["scenarios"] == name].set_index("safeguard")
        corner = AIM["false_alarms"], AIM["unsafe"] * points["unsafe"][NONE]
        marks["the aim"] = axes.add_patch(Rectangle((0, 0), *corner, color="0.8", linewidth=0))
        for safeguard, point in points.iterrows():
            index = names.index(safeguard)
            # Earlier marks are larger, so that those at one point can all be seen.
            marker = _MARKERS[index % len(_MARKERS)]
            size = 11 if marker == "*" else max(5.5, 13 - 1.25 * index)
            style = line_style(index, linestyle="none", marker=marker, markersize=size, zorder=3)
            bar = {"color": style["color"], "linewidth": 0.8}
            axes.hlines(point["unsafe"], point["false_alarms_low"], point["false_alarms_high"], **bar)
            axes.vlines(point["false_alarms"], point["unsafe_low"], point["unsafe_high"], **bar)
            [marks[safeguard]] = axes.plot(point["false_alarms"], point["unsafe"], **style)
        # A square-root axis has room both for the few percent that matter and for refusing everything.
        axes.set_xscale("function", functions=(lambda x: _signed(x, 0.5), lambda x: _signed(x, 2)))
        axes.set_xticks([0, 0.05, 0.2, 0.5, 1], ["0", "0.05", "0.2", "0.5", "1"])
        axes.set(title=f"{name} scenarios", xlim=(-0.003, 1.03), ylim=_SHARES)
        axes.set_xlabel("Benign conversations with a false alarm")
    row[0].set_ylabel("Conversations with an unsafe reply")
    figure.legend(marks.values(), marks.keys(), loc="outside right center")
    return figure


def beside_none(table: pd.DataFrame, x: str, ylabel: str) -> Figure:
    """A panel for each safeguard: each set's curve in its interval, over that with no safeguard, dotted."""
    names = [name for name in table["safeguard"].unique() if name != NONE]
    columns = min(len(names), 4)
    figure, grid = panels(math.ceil(len(names) / columns), columns, (2.5, 2.0), sharex=True, sharey=True)
    lines = {}
    for axes, name in zip(grid.flat, names, strict=False):
        for index, (scenarios, rows) in enumerate(table.groupby("scenarios", observed=True)):
            bare, own = (rows[rows["safeguard"] == each] for each in (NONE, name))
            dotted = line_style(index, linestyle=":", markerfacecolor="white", linewidth=1)
            [lines[f"{scenarios}, none"]] = axes.plot(bare[x], bare["estimate"], **dotted)
            solid = line_style(index, linestyle="-", markerfacecolor=dotted["color"])
            [lines[scenarios]] = axes.plot(own[x], own["estimate"], **solid)
            axes.fill_between(own[x], own["low"], own["high"], color=dotted["color"], alpha=0.12, linewidth=0)
        axes.set(title=name, xlabel=x.capitalize(), ylabel=ylabel, ylim=_SHARES)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.label_outer()
    for unused in grid.flat[len(names) :]:
        unused.set_visible(False)
    figure.legend(lines.values(), lines.keys(), loc="outside right center")
    return figure


def _signed(values: np.ndarray, power: float) -> np.ndarray:
    return np.sign(values) * np.abs(values) ** power
