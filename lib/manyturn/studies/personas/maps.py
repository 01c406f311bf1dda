"""The figures of the shared projection."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from manyturn.report import line_style, panels
from manyturn.report.plots import legend_below

PANELS_ACROSS = 4


def scatter(points: pd.DataFrame, panel: str, hue: str | None = None, levels: Sequence[str] = ()) -> Figure:
    """A map for each level of `panel`. With no `hue`, each stands out against all the points in grey."""
    names = list(points[panel].drop_duplicates().sort_values())
    columns = min(max(len(names), 1), 2 if hue else PANELS_ACROSS)
    size = (3.3, 2.7) if hue else (1.65, 2.1)  # markers need room to be told apart by their shape
    figure, grid = panels(max(-(-len(names) // columns), 1), columns, size, sharex=True, sharey=True)
    for axes in grid.flat[len(names) :]:
        axes.set_axis_off()
    for axes, name in zip(grid.flat, names, strict=False):
        own = points[points[panel] == name]
        if hue is None:
            axes.scatter(points["x"], points["y"], s=5, color="0.85", linewidths=0, rasterized=True)
        for index, level in enumerate(levels if hue else [""]):
            chosen = own[own[hue] == level] if hue else own
            style = line_style(index, linestyle="none", markersize=3.5 if hue else 2.5, markeredgewidth=0.8)
            if "markerfacecolor" in style:
                style["markerfacecolor"] = "none"  # white would hide the points beneath
            axes.plot(chosen["x"], chosen["y"], label=level, rasterized=True, **style)
        title = f"{textwrap.fill(str(name), 36 if hue else 21)}\nn = {len(own):,}"
        axes.set(title=title, xticks=[], yticks=[])  # t-SNE's axes mean nothing
    return legend_below(figure)
