"""A plot of estimates whose rows stand under headings, so that each row's name can be short."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from manyturn.report.plots import dots

WIDEST = 7.2  # inches: a journal's page


def grouped_dots(table: pd.DataFrame, group: str, row: str, xlabel: str, **layout: Any) -> Figure:
    """As `dots`, with a heading for each level of `group`. The axis runs from 0 to 1 unless 0 is marked."""
    if table.empty:
        return dots(table, row, xlabel, **layout)
    # A heading is a row of every series and panel, with no estimate.
    blank = table[[layout[key] for key in ("hue", "col") if key in layout]].drop_duplicates()
    lines: list[tuple[str, str, pd.DataFrame]] = []
    for heading, members in table.groupby(group, sort=False):
        lines.append((str(heading), "bold", blank))
        lines += [(str(name), "normal", rows) for name, rows in members.groupby(row, sort=False)]
    placed = pd.concat([rows.assign(line=at) for at, (_, _, rows) in enumerate(lines)], ignore_index=True)
    figure = dots(placed, "line", xlabel, **layout)
    for axes in figure.axes:
        axes.set_yticks(range(len(lines)), [name for name, _, _ in lines])
        for label, (_, weight, _) in zip(axes.get_yticklabels(), lines, strict=False):
            label.set_fontweight(weight)
        if layout.get("reference") != 0:
            axes.set_xlim(-0.04, 1.04)
    for legend in figure.legends:
        legend.set_title("")  # it would be a column's name, and the series have plain ones
    width = figure.get_figwidth() + 0.07 * max(max(len(name) for name, _, _ in lines) - 24, 0)
    figure.set_size_inches(min(width, WIDEST), 0.82 * figure.get_figheight() + 0.2)
    return figure
