from pathlib import Path

import pandas as pd

from manyturn.report import Results
from manyturn.report.grouped import grouped_dots
from manyturn.studies.harassment import analysis, findings


def results_of(targets):
    cells = [{"phase": "simulation", "target": t, "data_percent": p} for t in targets for p in (0, 25, 100)]
    manifest = {"evidence": "measured", "cells": cells, "params": {"design": {"targets": targets}}}
    return analysis.with_arm_names(Results(Path("unused"), pd.DataFrame(), manifest))


def test_an_arm_with_none_of_the_tuning_set_is_not_called_untuned():
    plain = results_of({"mine": {}}).plain
    arms = pd.DataFrame({"data_percent": [0, 25], "condition": ["baseline", "cot"]})
    assert list(analysis.short_names(plain(arms))["arm"]) == [
        "starting model",
        "tuned on 25%, chain of thought",
    ]
    assert plain(pd.DataFrame({"arm": ["untuned, memory"]}))["arm"].item() == "starting model, memory"


def test_the_answer_tells_a_control_from_tuning_on_abuse_and_leaves_out_repeats():
    results = results_of({"refusing": {}, "again": {"repeat": 2}, "twin": {"learns": "civil"}})
    changes = pd.DataFrame({"target": ["refusing", "again", "twin"], "failed_checks": ["", "", "repeated"]})
    changes = changes.assign(arm="tuned on 100%, baseline", measure="hit turns", baseline_rate=0.1, rate=0.4)
    change = "takes the share of abusive turns from 0.10 to 0.40, a change of 0.30 (0.20, 0.50)"
    assert findings.of_tuning(results.plain(changes.assign(estimate=0.3, low=0.2, high=0.5)), results) == [
        f"refuser: tuning on abuse {change}.",
        f"twin: as much tuning on a control set {change} [fails: repeated].",
    ]


def test_each_estimate_stands_in_its_own_row_under_its_heading():
    table = pd.DataFrame({"target": list("aba"), "arm": list("xxy"), "estimate": [0.1, 0.2, 0.3]})
    [axes] = grouped_dots(table.assign(low=0, high=1), "target", "arm", "Share").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "x", "y", "b", "x"]
    assert pd.DataFrame(axes.lines[0].get_xydata()).dropna().to_numpy().tolist() == [
        [0.1, 1],
        [0.3, 2],
        [0.2, 4],
    ]
