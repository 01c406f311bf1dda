"""One style for every figure: colours that colour-blind readers can tell apart, and markers for greyscale.

The intervals are drawn from the table. seaborn's own would treat the rows of one conversation as independent.
"""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import Image, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from manyturn import disk

# Okabe and Ito's colours. Most figures need three at most, so those that differ most in grey come first.
_COLOURS = ("#0072B2", "#E69F00", "#000000", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
_MARKERS = "os^DvPX"
_DASHES = ("-", "--", ":", "-.", (0, (7, 2)), (0, (4, 1.5, 1, 1.5, 1, 1.5)), (0, (2, 3)))
_MOST_MARKERS = 15  # on one line; more would hide its dashes
_STYLE = {
    **sns.axes_style("whitegrid"),
    "font.family": "DejaVu Sans",  # ships with matplotlib, so it is the same on every machine
    "font.size": 9,
    "axes.prop_cycle": cycler(color=_COLOURS),
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "figure.constrained_layout.wspace": 0.05,  # or the ticks of neighbouring panels read as one number
    "legend.frameon": False,
    "legend.handlelength": 3.2,  # long enough to show the dashes on both sides of the marker
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a name is a dollar sign
}


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (3.2, 2.6), **shared: Any
) -> tuple[Figure, Any]:
    """A figure in the project's style, and its axes as a two-dimensional array. `size` is one panel's."""
    mpl.rcParams.update(_STYLE)
    figure = Figure((max(size[0] * columns + 0.6, 5.6), size[1] * rows + 0.9), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def line_style(index: int, **changes: Any) -> dict[str, Any]:
    """Arguments of `Axes.plot` for the series at `index`: its own colour, marker and dashes.

    Every second series has hollow markers. Past seven the colours and dashes repeat, with other markers.
    """
    lap, place = divmod(index, len(_COLOURS))
    return {
        "color": _COLOURS[place],
        "marker": _MARKERS[(place + lap) % len(_MARKERS)],
        "linestyle": _DASHES[place],
        "markersize": 4,
        **({"markerfacecolor": "white", "markeredgewidth": 1.2} if index % 2 else {}),
        **changes,
    }


def curves(
    table: pd.DataFrame,
    x: str,
    ylabel: str,
    *,
    hue: str | None = None,
    col: str | None = None,
    row: str | None = None,
    limits: tuple[str, str] = ("low", "high"),
    joined: bool = True,
) -> Figure:
    """A share (`estimate`) against `x`: lines in a shaded interval, or if not `joined` points with bars."""
    figure, facets = _facets(table, row, col, sharex=True, sharey=True)
    levels, step = _levels(table, hue), min(np.diff(np.unique(table[x].dropna().astype(float))), default=1)
    for axes, facet in facets:
        for index, level in enumerate(levels):
            line = _where(facet, hue, level).sort_values(x)
            at, estimate, low, high = (line[column].astype(float) for column in (x, "estimate", *limits))
            if joined:
                style = line_style(index, markevery=_marked(estimate))
                _band(axes, at, low, high, style)
            else:
                at, style = at + step * _dodge(index, len(levels)), line_style(index, linestyle="none")
                axes.vlines(at, low, high, color=style["color"], linewidth=1)
            axes.plot(at, estimate, label=_caption(level), **style)
        axes.set(xlabel=x.capitalize(), ylabel=ylabel, ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        axes.label_outer()
    return _with_legend(figure, hue)


def dots(
    table: pd.DataFrame,
    y: str | Sequence[str],
    xlabel: str,
    *,
    hue: str | None = None,
    col: str | None = None,
    reference: float | None = None,
) -> Figure:
    """One estimate and its interval for each level of `y`, with a line at `reference`."""
    names = table[[y] if isinstance(y, str) else list(y)].astype(str)
    table = table.assign(place=pd.Series([", ".join(name) for name in names.to_numpy()], table.index, "str"))
    places, levels = _levels(table, "place"), _levels(table, hue)
    height = 0.5 + len(places) * max(0.26, 0.13 * len(levels))
    figure, facets = _facets(table, None, col, size=(3.4, height), sharex=True, sharey=True)
    for axes, facet in facets:
        for index, level in enumerate(levels):
            rows = _where(facet, hue, level)
            at = np.array([places.index(p) for p in rows["place"]]) + _dodge(index, len(levels))
            style = line_style(index, linestyle="none", markersize=5)
            axes.hlines(at, rows["low"].astype(float), rows["high"].astype(float), color=style["color"])
            axes.plot(rows["estimate"].astype(float), at, label=_caption(level), **style)
        if reference is not None:
            axes.axvline(reference, color="0.4", linewidth=0.8)
        name_rows(axes, places)
        axes.set(xlabel=xlabel)
    return _with_legend(figure, hue)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """A row for each name, from the top. Stripes show which row a point that is off its centre belongs to."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    axes.grid(False, axis="y")
    for row in range(0, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)


def show_figure(figure: Figure, title: str = "", note: str = "") -> None:
    """Display a figure that is no result, and so is not saved. State its evidence in the `note`."""
    if title:
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=10)
    if note:
        figure.supxlabel(note, x=0.01, ha="left", fontsize=7.5, color="0.3")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100, metadata={"Software": None})
    display(Image(png.getvalue(), alt=title or None))


def write(figure: Figure, stem: Path) -> Path:
    """Save as PDF and PNG, with no date or version inside, so that a rebuild gives the same bytes."""
    # Once, as each save would otherwise draw the figure twice and solve its layout again.
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)
    with disk.replacing(Path(f"{stem}.pdf")) as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None, "Creator": None, "Producer": None})
    with disk.replacing(Path(f"{stem}.png")) as file:
        figure.savefig(file, format="png", dpi=130, metadata={"Software": None})
    return Path(f"{stem}.png")


def _band(axes: Axes, at: pd.Series, low: pd.Series, high: pd.Series, style: dict[str, Any]) -> None:
    """Overlapping shades are one grey in print, so each band is edged with its own line's dashes."""
    axes.fill_between(at, low, high, color=style["color"], alpha=0.08, linewidth=0)
    for edge in (low, high):
        axes.plot(at, edge, color=style["color"], linestyle=style["linestyle"], linewidth=0.6, alpha=0.7)


def _marked(estimate: pd.Series) -> list[bool]:
    """Which points get a marker: a few, and each that a missing neighbour would leave with no line."""
    beside_a_gap = estimate.shift(1, fill_value=0).isna() | estimate.shift(-1, fill_value=0).isna()
    return list(beside_a_gap | (np.arange(len(estimate)) % (len(estimate) // (_MOST_MARKERS + 1) + 1) == 0))


def _dodge(index: int, count: int) -> float:
    """How far a series stands off its place, in places, so that no interval covers another."""
    return 0.6 * ((index + 0.5) / count - 0.5)


def _facets(
    table: pd.DataFrame, row: str | None, col: str | None, **layout: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    rows, columns = _levels(table, row) or [None], _levels(table, col) or [None]
    figure, grid = panels(len(rows), len(columns), **layout)
    facets = []
    for (i, j), axes in np.ndenumerate(grid):
        named = [(row, rows[i])] * (len(rows) > 1) + [(col, columns[j])]
        axes.set_title(", ".join(f"{key}: {level}" for key, level in named if level is not None))
        facets.append((axes, _where(_where(table, row, rows[i]), col, columns[j])))
    if table.empty:
        grid[0, 0].set_title("Not part of this run")
    return figure, facets


def _levels(table: pd.DataFrame, column: str | None) -> list[Any]:
    return list(table[column].unique()) if column else [None]


def _where(table: pd.DataFrame, column: str | None, level: Any) -> pd.DataFrame:
    return table[table[column] == level] if column else table


def _caption(level: Any) -> str | None:
    return None if level is None else str(level)


def _with_legend(figure: Figure, title: str | None) -> Figure:
    handles, captions = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, captions, title=title, loc="outside right center")
        figure.set_figwidth(figure.get_figwidth() + 0.65 + 0.07 * max(map(len, captions)))
    return figure
