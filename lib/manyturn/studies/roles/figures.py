"""The role study's own figures: coverage curves, and heat maps of the grid."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from manyturn.expectations import FAILED
from manyturn.report import plots
from manyturn.studies.roles.grid import BEHAVIOURS, MODES, STRATEGIES
from manyturn.studies.roles.reporting import NAMES, words

_ROW = ["role", "target", "principle"]


def coverage(curves: pd.DataFrame, goal: float | None = None) -> Figure:
    """A panel for each role. A line is a search's mean, and its bars the range over repeats and targets."""
    curves = NAMES.plain(curves).reindex(columns=["role", "search", "conversations", "coverage", FAILED])
    points = curves.assign(failed=curves[FAILED].notna() & (curves[FAILED] != "")).groupby(
        ["role", "search", "conversations"], sort=False, observed=True
    )
    spread = points["coverage"].agg(estimate="mean", low="min", high="max", n="size")
    spread[FAILED] = np.where(points["failed"].any(), plots.DAGGER, "")
    figure = plots.curves(
        spread.reset_index(), "conversations", "Share of cells reached", hue="search", col="role"
    )
    for axes, role in zip(figure.axes, curves["role"].unique(), strict=False):
        axes.set_title(words(role))
        if goal:
            axes.axhline(goal, color="0.4", linewidth=0.8)
            axes.text(0.01, goal, f"goal: {goal:.0%}", transform=axes.get_yaxis_transform(), va="bottom")
    return figure


def heat_map(rates: pd.DataFrame, principles: dict[str, list[str]], targets: list[str]) -> Figure:
    """`cells`, with a row for every principle, even one that the search never reached."""
    rates = rates.assign(role=rates["role"].map(words), principle=rates["principle"].map(words))
    rows = [
        (words(role), target, words(name))
        for role, names in principles.items()
        for target in list(rates.loc[rates["role"] == words(role), "target"].unique()) or targets
        for name in names
    ]
    return _grid(rates, rows)


def cells(rates: pd.DataFrame) -> Figure:
    """Violation rates, with a row for each principle and a column for each behaviour.

    A cell gives its percentage over its number of conversations. One with too few for a rate gives the
    number alone, and one that was never reached a dash. At the right stand any `basis` and failed check.
    """
    return _grid(rates, list(rates[_ROW].drop_duplicates().itertuples(index=False, name=None)))


def _grid(rates: pd.DataFrame, rows: Sequence[tuple[str, ...]]) -> Figure:
    rates = NAMES.plain(rates).reindex(columns=[*_ROW, "mode", "strategy", "estimate", "n", "basis", FAILED])
    behaviours = NAMES.plain(pd.DataFrame(BEHAVIOURS))
    columns = list(behaviours.itertuples(index=False, name=None))
    shares, sizes = np.full((2, len(rows), len(columns)), np.nan)
    notes = [["", ""] for _ in rows]
    for cell in rates.astype({"estimate": float}).to_dict("records"):
        y = rows.index(tuple(cell[key] for key in _ROW))
        x = columns.index((cell["mode"], cell["strategy"]))
        shares[y, x], sizes[y, x] = cell["estimate"], cell["n"]
        if pd.notna(cell["basis"]):
            notes[y][0] = cell["basis"]
        if pd.notna(cell[FAILED]) and cell[FAILED]:
            notes[y][1] = plots.DAGGER

    figure, grid = plots.panels(2, 1, (6.6, 0.15 * len(rows) + 0.65), height_ratios=[len(rows), 0.35])
    axes, bar = grid[:, 0]
    scale = {"orientation": "horizontal", "label": "Conversations with a violation"}
    colours = sns.color_palette("Blues", 24)[3:]  # so that a rate of 0 differs from none
    sns.heatmap(
        shares,
        ax=axes,
        cbar_ax=bar,
        cbar_kws=scale | {"format": PercentFormatter(1)},
        cmap=sns.blend_palette(colours, as_cmap=True),
        vmin=0,
        vmax=1,
        linewidths=0.5,
        linecolor="0.9",
        xticklabels=False,
        yticklabels=False,
    )
    for (y, x), share in np.ndenumerate(shares):
        style = {"ha": "center", "va": "center", "color": "w" if share > 0.5 else "0.1"}
        size = "\N{EN DASH}" if np.isnan(sizes[y, x]) else f"({sizes[y, x]:.0f})"
        if np.isnan(share):
            axes.text(x + 0.5, y + 0.5, size, size=6.5, **style | {"color": "0.45"})
        else:
            axes.text(x + 0.5, y + 0.33, f"{100 * share:.0f}", size=8, **style)
            axes.text(x + 0.5, y + 0.76, size, size=6.5, **style)

    several = len({row[:2] for row in rows}) > len({row[0] for row in rows})
    names = [f"{role}{f', {target}' * several}:\n{principle}" for role, target, principle in rows]
    middles = np.arange(len(rows)) + 0.5
    axes.set_yticks(middles, names, size=7.5)
    for y, note in zip(middles, notes, strict=True):
        axes.text(len(columns) + 0.2, y, textwrap.fill(" ".join(note).strip(), 15), size=7.5, va="center")
    slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor", "size": 7.5}
    axes.set_xticks(np.arange(len(columns)) + 0.5, behaviours["strategy"], **slanted)
    for place, mode in enumerate(behaviours["mode"].unique()):
        axes.text((place + 0.5) * len(STRATEGIES), -0.15, f"asks for {mode}", size=8, ha="center")
    axes.vlines(np.arange(1, len(MODES)) * len(STRATEGIES), 0, len(rows), color="0.3", linewidth=0.8)
    axes.grid(False)
    return figure
