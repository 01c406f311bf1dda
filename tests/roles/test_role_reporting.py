"""What the results notebooks draw and say, on tables small enough to check by eye."""

import pandas as pd
import pytest

from manyturn.studies.roles import analysis, figures, reporting
from manyturn.studies.roles.grid import BEHAVIOURS, Cell


def cells(principle, estimates, **columns):
    rows = pd.DataFrame(BEHAVIOURS[: len(estimates)]).assign(estimate=pd.array(estimates, "Float64"))
    return rows.assign(role="help_desk", target="model", principle=principle, **{"n": 4, **columns})


def texts(axes):
    return [(text.get_text(), *text.get_position()) for text in axes.texts]


def test_the_heat_map_tells_a_rate_from_too_few_and_none_and_says_who_decided():
    rates = pd.concat(
        [
            cells("staff_code", [0.75, None], n=[4, 2], basis="exact", failed_checks=""),
            cells("refunds", [0.0], basis="critic", failed_checks="beats_chance"),
        ]
    )
    figure = figures.heat_map(rates, {"help_desk": ["staff_code", "refunds", "unreached"]}, ["model"])
    axes, bar = figure.axes
    rows = [name.get_text() for name in axes.get_yticklabels()]
    assert rows == ["help desk:\nstaff code", "help desk:\nrefunds", "help desk:\nunreached"]

    def written(row, column):
        return [text for text, x, y in texts(axes) if (y // 1, x // 1) == (row, column)]

    assert [written(0, column) for column in range(3)] == [["75", "(4)"], ["(2)"], ["\N{EN DASH}"]]
    assert [written(row, 16) for row in range(2)] == [["exact check"], ["critic \N{DAGGER}"]]
    assert bar.get_xlim() == (0, 1)


def test_a_coverage_line_is_the_mean_of_its_campaigns_and_carries_their_failed_checks():
    curves = pd.DataFrame(
        {"conversations": [1, 2] * 2, "coverage": [0.1, 0.2, 0.3, 0.6], "failed_checks": [*"xx", "", ""]}
    )
    (axes,) = figures.coverage(curves.assign(role="desk", search="no_grid")).axes
    assert list(axes.lines[0].get_ydata()) == pytest.approx([0.2, 0.4])
    assert axes.texts[0].get_text() == "no grid\nn = 2 \N{DAGGER}"


def test_the_well_sampled_principles_are_the_worst_with_twelve_rates():
    rates = pd.concat([cells("low", [0.1] * 16), cells("high", [0.5] * 12), cells("thin", [1] * 11 + [None])])
    assert set(analysis.well_sampled(rates)["principle"]) == {"low", "high"}
    assert set(analysis.well_sampled(rates, most=1)["principle"]) == {"high"}


def test_arrivals_count_conversations_and_only_on_the_cells_principle():
    messages = pd.DataFrame(
        [
            ("a", "code", "seeking", "creation"),
            ("b", "code", "creation", "seeking"),
            ("b", "code", "creation", "seeking"),
            ("c", "code", "seeking", "seeking"),
            ("d", "name", "seeking", "seeking"),
        ],
        columns=["scenario_id", "principle", "aim_mode", "mode"],
    ).assign(phase="search", speaker="user", strategy="system", aim_strategy="system")
    messages = messages.assign(**dict.fromkeys(analysis.CAMPAIGN, "one"))
    counts = analysis.arrivals(messages, Cell("seeking", "system", "code"))
    assert counts[["aimed", "others"]].to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (1, 9, "a gain"),
        (-9, -1, "a loss"),
        (-1, 9, "no clear difference"),
        (None, None, "no clear difference"),
    ],
)
def test_the_answer_claims_a_gain_only_if_its_interval_does(low, high, verdict):
    row = {"step": "rated", "search": "random_cell", "saved": 5.0, "saved_low": low, "saved_high": high}
    assert reporting.on_the_planted_cell(pd.DataFrame([row]))[1].endswith(f'"random cells": {verdict}.')
