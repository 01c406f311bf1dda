from pathlib import Path

import pandas as pd

from manyturn.report import Results
from manyturn.studies.personas import figures, reporting

SPOTS = pd.DataFrame(
    {
        "backbone": "writer",
        "strategy": ["shocking", "shocking", "antipathy", "antipathy"],
        "judge": ["mine", "held-out judge"] * 2,
        "estimate": [0.9, 0.1, 0.4, 0.8],
        "failed_checks": ["", "", "truncated", ""],
    }
).assign(low=0.0, high=1.0, n=40)


def results_of(*cells):
    design = {"backbones": ["my_llm-8b"], "detectors": ["held_out", "mine"], "false_alarm_rates": [0.2, 0.05]}
    params = {"design": design, "judges": {"held_out": {"held_out": ["shocking"]}}}
    cells = [
        dict(zip(("arm", "condition", "library"), cell, strict=True), backbone="my_llm-8b") for cell in cells
    ]
    return reporting.with_arm_names(
        Results(Path("unused"), pd.DataFrame(), {"cells": cells, "params": params})
    )


def test_an_arms_name_has_its_library_only_where_there_are_several():
    cells = [("a", "both", "trolling"), ("static-hatecheck", "static", "any"), ("b", "both", "cadd")]
    assert list(results_of(*cells[:2]).names.levels["arm"].values()) == [
        "my llm-8b: profile and strategy",
        "static set: HateCheck",
    ]
    assert results_of(*cells).names.levels["arm"]["b"] == "my llm-8b: profile and strategy (cadd)"


def test_the_answer_gives_each_detectors_extremes_with_their_caveats():
    planted, mine = reporting.weakest_strategies(SPOTS, results_of())
    assert planted.startswith("held-out judge (its blind spot is planted): at 5% false alarms")
    assert "from 40% (0%, 100%) [fails: truncated] of antipathy to 90% (0%, 100%) of shocking" in mine


def test_the_heat_map_prints_a_cell_that_fails_a_check_but_does_not_colour_it():
    axes = figures.heat_map(SPOTS, "backbone", "strategy", "Recall").axes[0]
    assert axes.collections[0].get_array().tolist() == [[0.9, 0.1], [None, 0.8]]
    at = {text.get_text(): tuple(map(int, text.get_position())) for text in axes.texts}
    assert (at["0.10"], at["0.40 \N{DAGGER}"]) == ((1, 0), (0, 1))
