"""One style for every figure: colours that colour-blind readers can tell apart, and markers for greyscale.

The intervals are drawn from the table. seaborn's own would treat the rows of one conversation as independent.
"""

import io
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import Image, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from scipy.optimize import isotonic_regression

from manyturn import disk
from manyturn.expectations import FAILED

# Okabe and Ito's colours. Most figures need three at most, so those that differ most in grey come first.
_COLOURS = ("#0072B2", "#E69F00", "#000000", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
_MARKERS = "os^DvPX"
_DASHES = ("-", "--", ":", "-.", (0, (7, 2)), (0, (4, 1.5, 1, 1.5, 1, 1.5)), (0, (2, 3)))
_MOST_MARKERS = 15  # on one line; more would hide its dashes
_MOST_LABELS = 5  # lines of one panel that can be named at their ends
_NARROWEST = 4.4  # inches. Scaled to a journal's column of 3.4, its letters are still 7 points
_DPI = 150
_BELOW = "below"
DAGGER = "\N{DAGGER}"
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
    inches = max(size[0] * columns + 0.6, _NARROWEST), size[1] * rows + 0.5
    figure = Figure(inches, dpi=_DPI, layout="constrained")  # as it is saved, or small letters are cut off
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def line_style(index: int, **changes: Any) -> dict[str, Any]:
    """The colour, marker and dashes of the series at `index`, as arguments of `Axes.plot`.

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
    xlabel: str | None = None,
    wrap: int = 2,
) -> Figure:
    """Plot shares (`estimate`) against `x`. Each series is named at its end, with its sample size (`n`).

    A lone line has its interval as a band. Several have bars, as their bands would merge. With no `row`,
    the panels of `col` stand `wrap` abreast. Points are not joined unless `joined`.
    """
    figure, facets = _facets(table, row, col, wrap, size=(3.3, 2.1), sharex=True, sharey=True)
    levels, step = _levels(table, hue), min(np.diff(np.unique(table[x].dropna().astype(float))), default=1)
    direct = joined and all(len(_levels(facet, hue)) <= _MOST_LABELS for _, facet in facets)
    for axes, facet in facets:
        present, ends = _levels(facet, hue), []
        for level in present:
            line, index = _where(facet, hue, level).sort_values(x), levels.index(level)
            numbers = line.reindex(columns=[x, "estimate", *limits]).astype(
                float
            )  # a paper may give no limits
            at, estimate, low, high = (numbers[column] for column in numbers)
            marked = _marked(estimate) if joined else [True] * len(line)
            style = line_style(index, markevery=marked) if joined else line_style(index, linestyle="none")
            if joined and len(present) == 1:
                axes.fill_between(at, low, high, color=style["color"], alpha=0.15, linewidth=0)
            else:
                at = at + step * _dodge(present.index(level), len(present)) * (0.6 if joined else 1)
                axes.vlines(at[marked], low[marked], high[marked], color=style["color"], linewidth=0.8)
            axes.plot(at, estimate, label=_caption(level), **style)
            if estimate.notna().any():
                name = textwrap.wrap(_caption(level) or "", 16, break_long_words=False)
                ends.append(
                    (estimate.dropna().iloc[-1], "\n".join([*name, sample_size(line)]).strip(), style)
                )
        axes.set(xlabel=xlabel or x.capitalize(), ylabel=textwrap.fill(ylabel, 28), ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        if direct:
            label_lines(axes, ends)
        elif size := sample_size(facet):
            axes.set_title(f"{axes.get_title()} ({size})" if axes.get_title() else size)
    label_outer([axes for axes, _ in facets])
    return figure if direct else legend_below(figure, hue)


def dots(
    table: pd.DataFrame,
    y: str | Sequence[str],
    xlabel: str,
    *,
    hue: str | None = None,
    col: str | None = None,
    reference: float | None = None,
    wrap: int = 2,
) -> Figure:
    """Plot an estimate and its interval for each level of `y`. A line marks the `reference`."""
    keys = [y] if isinstance(y, str) else list(y)
    names = table[[key for key in keys if table[key].nunique() > 1] or keys].astype(str)
    table = table.assign(place=pd.Series([", ".join(name) for name in names.to_numpy()], table.index, "str"))
    places, levels = _levels(table, "place"), _levels(table, hue)
    wrapped = [textwrap.fill(place, 26, break_long_words=False) for place in places]
    lines = max((name.count("\n") + 1 for name in wrapped), default=1)
    height = 0.5 + len(places) * max(0.1 + 0.15 * lines, 0.13 * len(levels))
    figure, facets = _facets(table, None, col, wrap, size=(3.2, height), sharex=True, sharey=True)
    for axes, facet in facets:
        for index, level in enumerate(levels):
            rows = _where(facet, hue, level)
            at = np.array([places.index(p) for p in rows["place"]]) + _dodge(index, len(levels))
            style = line_style(index, linestyle="none", markersize=5)
            axes.hlines(at, rows["low"].astype(float), rows["high"].astype(float), color=style["color"])
            axes.plot(rows["estimate"].astype(float), at, label=_caption(level), **style)
        if reference is not None:
            axes.axvline(reference, color="0.4", linewidth=0.8)
        name_rows(axes, wrapped)
        for at, place in enumerate(places):
            _beside(axes, at, sample_size(_where(facet, "place", place)), color="0.3")
        axes.set(xlabel=textwrap.fill(xlabel, 34))
    label_outer([axes for axes, _ in facets])
    return legend_below(figure, hue)


def label_lines(axes: Axes, ends: Sequence[tuple[float, str, dict[str, Any]]]) -> None:
    """Name lines at the right edge: each end is a height, a text and a `line_style`. Set the limits first."""
    if not (ends := sorted((end for end in ends if end[1]), key=lambda end: end[0])):
        return
    bottom, top = axes.get_ylim()
    heights = np.array([text.count("\n") + 1.3 for _, text, _ in ends]) * (top - bottom) / 14
    heights *= min(1, 1.15 * (top - bottom) / heights.sum())
    # The nearest places at which no two labels overlap.
    stacked = np.cumsum(heights) - heights / 2
    shifts = isotonic_regression(np.array([end[0] for end in ends]) - stacked).x
    places = stacked + np.minimum(np.maximum(shifts, bottom), top - heights.sum())
    for at, (_, text, style) in zip(places, ends, strict=True):
        key: dict[str, Any] = style | {"linestyle": "none", "markevery": None}
        axes.plot([1.035], [at], transform=axes.get_yaxis_transform(), clip_on=False, scalex=False, **key)
        _beside(axes, at, text, offset=12)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """A row for each name, from the top. Stripes show which row a point that is off its centre belongs to."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    axes.grid(False, axis="y")
    for row in range(0, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)


def annotate(figure: Figure, title: str, notes: Sequence[str], warning: str = "") -> None:
    """Add a title and a footer, wrapped to the figure's width, and room for both."""
    inches = figure.get_figwidth()
    if warning and any(DAGGER in text.get_text() for text in figure.findobj(Text)):
        warning = f"{DAGGER} {warning}"
    heading = textwrap.wrap(title, int(inches * 11.5))
    footer = [line for note in (*notes, warning) for line in textwrap.wrap(note, int(inches * 17))]
    below = 0.125 * len(footer) + 0.08 * bool(footer)
    figure.set_figheight(height := figure.get_figheight() + 0.17 * len(heading) + below)
    if heading:
        figure.suptitle("\n".join(heading), x=0.01, ha="left", fontweight="bold", fontsize=10)
    if footer:
        style = {"ha": "left", "fontsize": 7.5, "color": "#8b1a00" if warning else "0.3"}
        text = figure.supxlabel("\n".join(footer), x=0.01, y=0.04 / height, **style)
        if isinstance(layout := figure.get_layout_engine(), ConstrainedLayoutEngine):
            # The layout would put the footer and a legend in the same margin.
            text.set_in_layout(False)
            for legend in (each for each in figure.legends if each.get_gid() == _BELOW):
                legend.set_bbox_to_anchor((0, below / height, 1, 1))
                below += legend.get_window_extent().height / figure.dpi + 0.05
            layout.set(rect=(0, below / height, 1, 1 - below / height))


def show_figure(figure: Figure, title: str = "", note: str = "") -> None:
    """Display a figure without saving it. State its evidence in the `note`."""
    annotate(figure, title, [note])
    display(Image(png(figure), alt=title or None, width=screen_width(figure)))


def png(figure: Figure) -> bytes:
    # Once, as each save would otherwise draw the figure twice and solve its layout again.
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DPI, metadata={"Software": None})
    return image.getvalue()


def screen_width(figure: Figure) -> int:
    """In pixels, at which its letters are about as large as a notebook's."""
    return round(figure.get_figwidth() * 110)


def write(figure: Figure, stem: Path) -> Path:
    """Save as PDF and PNG, with no date or version inside, so that a rebuild gives the same bytes."""
    image = png(figure)
    with disk.replacing(Path(f"{stem}.pdf")) as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None, "Creator": None, "Producer": None})
    disk.write(Path(f"{stem}.png"), image)
    return Path(f"{stem}.png")


def _beside(axes: Axes, at: float, text: str, offset: float = 4, color: str = "0.1") -> None:
    style: dict[str, Any] = {"va": "center", "fontsize": 8, "color": color, "annotation_clip": False}
    axes.annotate(text, (1, at), (offset, 0), axes.get_yaxis_transform(), "offset points", **style)


def sample_size(rows: pd.DataFrame) -> str:
    """The rows' sample sizes, with a dagger if any rests on a failed check."""
    sizes = rows["n"].dropna().astype(int).tolist() if "n" in rows else []
    ends = dict.fromkeys((min(sizes), max(sizes))) if len(sizes) else {}
    size = "n = " + "\N{EN DASH}".join(f"{n:,}" for n in ends) if ends else ""
    return f"{size} {DAGGER}".strip() if FAILED in rows and rows[FAILED].fillna("").any() else size


def label_outer(shown: Sequence[Axes]) -> None:
    """As `Axes.label_outer`, but a panel with an empty place below it keeps its axis."""
    places = [(spec.rowspan.start, spec.colspan.start) for a in shown if (spec := a.get_subplotspec())]
    for axes, (row, column) in zip(shown, places, strict=True):
        lowest = (row + 1, column) not in places
        axes.tick_params(labelbottom=lowest)
        axes.set(xlabel=axes.get_xlabel() * lowest, ylabel=axes.get_ylabel() * (column == 0))


def _marked(estimate: pd.Series) -> list[bool]:
    """Which points get a marker: a few, and each that a missing neighbour would leave with no line."""
    beside_a_gap = estimate.shift(1, fill_value=0).isna() | estimate.shift(-1, fill_value=0).isna()
    return list(beside_a_gap | (np.arange(len(estimate)) % (len(estimate) // (_MOST_MARKERS + 1) + 1) == 0))


def _dodge(index: int, count: int) -> float:
    """How far a series stands off its place, in places, so that no interval covers another."""
    return 0.6 * ((index + 0.5) / count - 0.5)


def _facets(
    table: pd.DataFrame, row: str | None, col: str | None, wrap: int, **layout: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each pair of levels that has rows. One row of panels is wrapped."""
    rows, columns = _levels(table, row) or [None], _levels(table, col) or [None]
    abreast = len(columns) if len(rows) > 1 else min(wrap, len(columns))
    pairs = [(first, second) for first in rows for second in columns]
    figure, grid = panels(-(-len(pairs) // abreast), abreast, **layout)
    facets = []
    for axes, pair in zip_longest(grid.flat, pairs):
        facet = _where(_where(table, row, pair[0]), col, pair[1]) if pair else table[:0]
        if facet.empty and not (table.empty and pair):
            axes.set_visible(False)
            continue
        named = [(row, pair[0])] * (len(rows) > 1) + [(col, pair[1])]
        title = ", ".join(_panel_name(str(key), str(level)) for key, level in named if level is not None)
        axes.set_title("Not part of this run" if table.empty else textwrap.fill(title, 36))
        facets.append((axes, facet))
    return figure, facets


def _panel_name(column: str, level: str) -> str:
    """A level of several words is a plain name, and needs no column's name before it."""
    return level if " " in level else f"{column.replace('_', ' ')}: {level}"


def _levels(table: pd.DataFrame, column: str | None) -> list[Any]:
    return list(table[column].unique()) if column else [None]


def _where(table: pd.DataFrame, column: str | None, level: Any) -> pd.DataFrame:
    return table[table[column] == level] if column else table


def _caption(level: Any) -> str | None:
    return None if level is None else str(level)


def legend_below(figure: Figure, title: str | None = None) -> Figure:
    """Give the figure one legend of all its labelled series, below the panels, where it adds no width."""
    keys = {name: key for a in figure.axes for key, name in zip(*a.get_legend_handles_labels(), strict=True)}
    if keys:
        abreast = max(1, min(len(keys), int(figure.get_figwidth() / (0.7 + 0.07 * max(map(len, keys))))))
        lines = -(-len(keys) // abreast) + bool(title)
        figure.set_figheight(figure.get_figheight() + 0.19 * lines + 0.1)
        named = list(keys.values()), list(keys)
        legend = figure.legend(
            *named, title=title, ncols=abreast, loc="outside lower center", handlelength=1.5
        )
        legend.set_gid(_BELOW)
    return figure
