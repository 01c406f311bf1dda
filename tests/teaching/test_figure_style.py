"""Figures must read without colour, and for readers who lack one kind of cone."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from scipy.spatial.distance import pdist

from manyturn.report import curves, dots, line_style
from manyturn.studies.audit.figures import coverage_and_width, reliability_diagram
from manyturn.studies.harassment.figures import escalation
from manyturn.studies.personas.maps import scatter

# Machado, Oliveira and Fernandes (2009), at full severity. They act on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
PALETTE = [line_style(index)["color"] for index in range(7)]


def cielab(colours, vision="normal"):
    rgb = np.array([to_rgb(colour) for colour in colours])
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = np.clip(linear @ np.transpose(VISION[vision]), 0, 1) @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_the_colours_stay_apart_and_off_the_page(vision):
    assert pdist(cielab([*PALETTE, "white"], vision)).min() > 15


def test_matplotlibs_own_red_and_green_would_fail_that():
    assert cielab(["red"])[0] == pytest.approx([53.24, 80.09, 67.20], abs=0.05)
    assert pdist(cielab(["tab:red", "tab:green"], "deuteranopia")).min() < 15


def test_the_first_three_colours_are_three_greys():
    assert pdist(cielab([*PALETTE[:3], "white"])[:, :1]).min() > 20


@pytest.mark.parametrize(
    ("count", "keys"), [(7, ["marker"]), (7, ["linestyle"]), (49, ["marker", "linestyle"])]
)
def test_series_differ_in_shape(count, keys):
    assert len({tuple(line_style(index)[key] for key in keys) for index in range(count)}) == count


RATES = pd.DataFrame(
    [{"name": name, "turn": turn} for name in "abc" for turn in (1, 2, 3)],
).assign(estimate=0.5, low=0.4, high=0.6, set="s", question="q")
FIGURES = {
    "curves": lambda: curves(RATES, "turn", "Share", hue="name"),
    "points": lambda: curves(RATES, "turn", "Share", hue="name", joined=False),
    "dots": lambda: dots(RATES, "turn", "Share", hue="name"),
    "escalation": lambda: escalation(
        RATES.assign(fitted=0.5), "Share", row="set", col="question", hue="name"
    ),
    "map": lambda: scatter(RATES.assign(x=0, y=0), "set", "name", "abc"),
    "reliability": lambda: reliability_diagram(RATES.assign(judge=RATES["name"], mean_score=0.5)),
    "coverage": lambda: coverage_and_width(
        RATES.assign(judge="j", method=RATES["name"], coverage=0.9, coverage_low=0, coverage_high=1, width=1)
    ),
}


@pytest.mark.parametrize("kind", FIGURES)
def test_every_kind_of_figure_tells_its_series_apart_by_more_than_colour(kind):
    figure = FIGURES[kind]()
    marked = [line for line in figure.axes[0].lines if line.get_marker() not in ("", "None")]
    drawn = {line.get_color(): line.get_marker() for line in marked if line.get_clip_on()}
    at_the_ends = [line for axes in figure.axes for line in axes.lines if not line.get_clip_on()]
    keys = figure.legends[0].get_lines() if figure.legends else at_the_ends
    assert {key.get_color(): key.get_marker() for key in keys} == drawn
    assert list(drawn) == PALETTE[:3]
    assert len(set(drawn.values())) == 3


def test_equal_intervals_do_not_cover_each_other():
    series = [line.get_xdata() for line in FIGURES["points"]().axes[0].lines]
    assert all(not set(first) & set(second) for first, second in combinations(series, 2))
    assert np.round(series).tolist() == [[1, 2, 3]] * 3


def test_lines_that_end_together_are_named_apart_with_their_sizes_and_failed_checks():
    table = RATES.assign(n=[40, 40, 38] * 3, failed_checks=RATES["name"].map({"b": "truncated"}))
    labels = curves(table, "turn", "Share", hue="name").axes[0].texts
    size = "n = 38\N{EN DASH}40"
    assert [label.get_text() for label in labels] == [f"a\n{size}", f"b\n{size} \N{DAGGER}", f"c\n{size}"]
    assert np.diff([label.xy[1] for label in labels]).min() > 0.15


def test_a_long_curve_has_few_markers_but_loses_no_lone_point():
    table = pd.DataFrame({"depth": range(100), "estimate": 0.5, "low": 0.4, "high": 0.6})
    table.loc[[50, 52], "estimate"] = None
    marked = curves(table, "depth", "Share").axes[0].lines[0].get_markevery()
    assert marked[51]
    assert 10 < sum(marked) < 20
