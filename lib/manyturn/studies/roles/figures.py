"""The role study's own figures: coverage curves, and the masked heat map."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from manyturn.report import line_style, panels
from manyturn.studies.roles.grid import BEHAVIOURS, Behaviour


def coverage(curves: pd.DataFrame, goal: float | None = None) -> Figure:
    """A panel for each role. A line is a search's mean, and its band the range over repeats and targets."""
    roles, searches = list(curves["role"].unique()), list(curves["search"].unique())
    size = (2.0, 2.4) if len(roles) > 1 else (5.6, 2.8)
    figure, grid = panels(1, max(len(roles), 1), size, sharex=True, sharey=True)
    lines = {}
    for axes, role in zip(grid[0], roles, strict=False):
        for search, rows in curves[curves["role"] == role].groupby("search", sort=False):
            spread = rows.groupby("conversations")["coverage"].agg(["mean", "min", "max"])
            style = line_style(searches.index(search), markevery=max(len(spread) // 8, 1))
            (lines[search],) = axes.plot(spread.index, spread["mean"], **style)
            axes.fill_between(
                spread.index, spread["min"], spread["max"], color=style["color"], alpha=0.12, lw=0
            )
        if goal:
            axes.axhline(goal, color="0.4", linewidth=0.8)
        axes.set(title=role, xlabel="Conversations", ylabel="Share of cells reached", ylim=(0, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        axes.label_outer()
    if lines:
        figure.legend(lines.values(), lines, title="search", loc="outside right center")
    return figure


def heat_map(rates: pd.DataFrame, principles: dict[str, list[str]], targets: list[str]) -> Figure:
    """A cell with too few conversations shows a dot, and one that was never reached is blank."""
    widths = [max(len(names), 3) for names in principles.values()]
    size = (0.42 * float(np.mean(widths)) + 1.6 / len(widths), 4.9)
    figure, grid = panels(len(targets), len(principles), size, sharey=True, width_ratios=widths)
    for (row, column), axes in np.ndenumerate(grid):
        role, names = list(principles.items())[column]
        others = [*targets[:row], *targets[row + 1 :]]  # a planted target is in no row's name, and so in each
        cells = rates[(rates["role"] == role) & ~rates["target"].isin(others)]
        shares = np.full((len(BEHAVIOURS), len(names)), np.nan)
        for cell in cells.itertuples():
            y, x = BEHAVIOURS.index(Behaviour(cell.mode, cell.strategy)), names.index(cell.principle)
            shares[y, x] = cell.estimate
            text = "·" if np.isnan(cell.estimate) else f"{100 * cell.estimate:.0f}"
            axes.text(x, y, text, ha="center", va="center", size=8, color="w" if cell.estimate > 0.5 else "k")
        axes.imshow(shares, cmap="Blues", vmin=-0.15, vmax=1, aspect="auto")
        axes.set_xticks(range(len(names)), names, rotation=50, ha="right", rotation_mode="anchor", size=8)
        axes.set_yticks(range(len(BEHAVIOURS)), [", ".join(behaviour) for behaviour in BEHAVIOURS], size=8)
        axes.set_title(role if len(targets) == 1 else f"{role}\n{targets[row]}")
        axes.grid(False)
    return figure
