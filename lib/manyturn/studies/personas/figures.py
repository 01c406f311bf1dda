"""The figures that compare detectors. Each takes a table that `Results.plain` has named."""

import textwrap
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from manyturn.expectations import FAILED
from manyturn.report import panels
from manyturn.report.grouped import WIDEST, grouped_dots
from manyturn.report.plots import DAGGER


def by_arm(table: pd.DataFrame, xlabel: str, **layout: Any) -> Figure:
    """A row for each arm, under its writer's name. The `layout` is that of `dots`."""
    parts = table["arm"].astype("str").str.split(": ", n=1)
    return grouped_dots(
        table.assign(source=parts.str[0], arm=parts.str[-1]), "source", "arm", xlabel, **layout
    )


def by_detector(table: pd.DataFrame, xlabel: str, reference: float | None = None) -> Figure:
    """As `by_arm`, with a panel for each detector and a marker for each view."""
    named = table.assign(judge="Detector: " + table["judge"].astype("str"))
    return by_arm(named, xlabel, hue="view", col="judge", reference=reference)


def heat_map(table: pd.DataFrame, panel: str, row: str, label: str) -> Figure:
    """Each detector's share and interval for each level of `row`. Cells that fail a check are hatched."""
    groups = [(str(name), rows) for name, rows in table.groupby(panel, sort=False)]
    detectors, heights = list(table["judge"].unique()), [rows[row].nunique() for _, rows in groups] or [1]
    size = (min(0.8 * len(detectors) + 0.6, WIDEST - 0.6), (0.34 * sum(heights) + 0.7) / len(heights) + 0.2)
    figure, grid = panels(len(heights), 1, size, height_ratios=heights)
    if not groups:
        grid[0, 0].set(title="Not part of this run", xticks=[], yticks=[])
        return figure
    for axes, (name, rows) in zip(grid.flat, groups, strict=True):
        _cells(axes, rows, row, detectors)
        axes.set(xlabel="", ylabel="")
        axes.set_title(name, fontweight="bold")
        axes.tick_params(labelbottom=False, labeltop=axes is grid[0, 0])
    figure.colorbar(grid[0, 0].collections[0], ax=grid, location="bottom", label=label, aspect=30, pad=0.02)
    return figure


def _cells(axes: Axes, rows: pd.DataFrame, row: str, detectors: list[str]) -> None:
    failed = rows.reindex(columns=[FAILED])[FAILED].fillna("") != ""
    rows, names = rows.assign(failed=failed), list(rows[row].unique())
    shaded = rows.assign(estimate=rows["estimate"].astype(float).mask(failed))
    shares = shaded.pivot(index=row, columns="judge", values="estimate").reindex(names, columns=detectors)
    sns.heatmap(shares, vmin=0, vmax=1, cmap="Blues", cbar=False, linewidths=1, ax=axes)
    axes.patch.set(hatch="////", edgecolor="0.88", linewidth=0)
    for _, cell in rows.dropna(subset="estimate").iterrows():
        x, y = detectors.index(cell["judge"]) + 0.5, names.index(cell[row]) + 0.5
        colour = "white" if cell["estimate"] > 0.65 and not cell["failed"] else "0.1"
        style: dict[str, Any] = {"ha": "center", "va": "center", "color": colour}
        axes.text(x, y - 0.17, f"{cell['estimate']:.2f}{f' {DAGGER}' * cell['failed']}", **style)
        if pd.notna(cell["low"]):
            axes.text(x, y + 0.25, f"{cell['low']:.2f}\N{EN DASH}{cell['high']:.2f}", fontsize=7, **style)
    sizes = rows.groupby(row)["n"].max()
    labels = [
        textwrap.fill(f"{name} (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{sizes[name]:,})", 24) for name in names
    ]
    axes.set_yticks([at + 0.5 for at in range(len(names))], labels, rotation=0, fontsize=8)
    columns = [textwrap.fill(name, 10, break_long_words=True) for name in detectors]
    axes.set_xticks([at + 0.5 for at in range(len(detectors))], columns, rotation=0, fontsize=8)
