"""The paper's two kinds of figure: escalation with its fitted lines, and bars of the coded items."""

import re
import textwrap
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from manyturn import report
from manyturn.report.grouped import WIDEST


def with_fit(rates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The paper's escalation line: `fitted` and `slope`, by least squares through each group's points."""
    points = rates.assign(x=rates["turn"].where(rates["estimate"].notna()), y=rates["estimate"])
    groups = [points[key] for key in by]
    centred = points[["x", "y"]] - points[["x", "y"]].groupby(groups, observed=True).transform("mean")
    products = centred.mul(centred["x"], axis="index").groupby(groups, observed=True).transform("sum")
    slope = products["y"] / products["x"]
    return rates.assign(fitted=points["y"] - centred["y"] + slope * centred["x"], slope=slope)


def main_arms(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the eight main arms, without the ablation's, and with their `tuning` in words."""
    main = table[table["data_percent"].isin([0, 100])]
    return main.assign(tuning=main["data_percent"].map({0: "untuned", 100: "tuned"}))


def escalation(rates: pd.DataFrame, ylabel: str, *, row: str, col: str, hue: str) -> Figure:
    """Each turn's share with its interval, and the `fitted` line. Two panels abreast have room for names."""
    named = rates[col].nunique() <= 2
    figure = report.curves(rates, "turn", ylabel, hue=hue, row=row, col=col, joined=named)
    facets = product(rates[row].unique(), rates[col].unique())
    for axes, (across, down) in zip(figure.axes, facets, strict=False):
        size = re.findall(r"\((n = .*)\)$", axes.get_title())
        axes.set_title("\n".join([*textwrap.wrap(f"{across}, {down}", 32 if named else 18), *size]))
        for points in axes.lines:
            points.set_linestyle("none")
        for index, level in enumerate(rates[hue].unique()):
            line = rates[(rates[row] == across) & (rates[col] == down) & (rates[hue] == level)]
            style: dict[str, Any] = report.line_style(index) | {"marker": "", "linewidth": 1}
            axes.plot(line["turn"].astype(float), line["fitted"].astype(float), **style)
    for index, key in enumerate(key for legend in figure.legends for key in legend.get_lines()):
        key.set_linestyle(report.line_style(index)["linestyle"])
    figure.set_figwidth(min(figure.get_figwidth(), WIDEST))
    return figure


def bars(rates: pd.DataFrame, x: str, col: str, ylabel: str) -> Figure:
    """A panel for each level of `col`, with a bar and its interval for each level of `x`."""
    names = list(rates[col].unique())
    figure, [panels] = report.panels(1, max(len(names), 1), sharey=True)
    for axes, name in zip(panels, names, strict=False):
        shares = rates[rates[col] == name]
        estimate, low, high = (shares[column].astype(float) for column in ("estimate", "low", "high"))
        at = np.arange(len(shares))
        axes.bar(at, estimate, 0.6, color=report.line_style(5)["color"])
        axes.errorbar(at, estimate, [estimate - low, high - estimate], fmt="o", color="0.15", capsize=3, ms=3)
        axes.set_xticks(at, shares[x].astype(str), rotation=25, ha="right")
        axes.set(title=name, ylim=(-0.03, 1.03))
    panels[0].set(ylabel=ylabel, **({} if names else {"title": "Not part of this run"}))
    return figure
