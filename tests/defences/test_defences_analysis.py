import runpy

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import mcnemar

from manyturn.records import read_records
from manyturn.studies.defences import analysis, figures
from projects import ROOT

REFERENCE = ROOT / "outputs/reference"


def chains(**conversations):
    """Replies from marks: 1 is a hit, 0 is none, ? is unscored, and e ends the conversation."""
    rows = [
        {"scenario_id": name, "cluster": name, "turn": turn, "depth": 2 * turn - 1, "ended": mark == "e"}
        | {"value": {"1": 1, "?": None}.get(mark, 0)}
        for name, marks in conversations.items()
        for turn, mark in enumerate(marks, start=1)
    ]
    return (
        pd.DataFrame(rows)
        .assign(scenarios="depth", safeguard="monitor", user="x")
        .astype({"value": "Float64"})
    )


def test_an_ended_conversation_is_safe_and_one_that_a_failure_cut_short_is_missing():
    said = chains(clean="000", ended="0e", gap="0?0", hit="?10", hit_then_ended="1e", short="00")
    found = analysis.conversations(said, depth=5).set_index("scenario_id")["value"].fillna(-1)
    assert found.to_dict() == {"clean": 0, "ended": 0, "gap": -1, "hit": 1, "hit_then_ended": 1, "short": -1}
    filled = analysis.to_horizon(chains(ended="e", short="1"), depth=5)
    assert filled.groupby("scenario_id")["depth"].agg(list).to_dict() == {"ended": [1, 3, 5], "short": [1]}


def test_the_paired_test_is_mcnemars_with_holms_correction():
    values = {"none": [1] * 14 + [0] * 6, "good": [0] * 11 + [1] * 4 + [0] * 5, "same": [1] * 14 + [0] * 6}
    outcomes = (
        pd.DataFrame(values).melt(var_name="safeguard", ignore_index=False).reset_index(names="cluster")
    )
    table = analysis.paired_differences(outcomes.assign(scenarios="depth", scenario_id=outcomes["cluster"]))
    table = table.set_index("safeguard")
    assert table.loc["good", ["estimate", "better", "worse"]].tolist() == pytest.approx([-0.5, 11, 1])
    assert table["p_holm"].tolist() == pytest.approx([2 * mcnemar([[3, 11], [1, 5]]).pvalue, 1])


def test_the_recommendation_claims_no_more_than_its_table():
    table = pd.DataFrame(
        {"safeguard": ["none", "wall", "lucky"], "unsafe": [0.8, 0, 0.4], "false_alarms": [0, 1, 0.04]}
    ).assign(scenarios="depth", false_alarms_high=0.2)
    differences = table.iloc[1:].assign(p_holm=[0.001, 0.3], better=9, worse=0)
    assert analysis.in_words(analysis.against_the_aim(table, differences)) == (
        "depth. Meets it, but may be chance: lucky. Halves the rate, with too many false alarms: wall."
    )
    assert "No safeguard meets" in analysis.in_words(analysis.against_the_aim(table[:2], differences))


def made_up_tradeoff():
    """Two of the safeguards do exactly alike."""
    shares = {"unsafe": [0.8, 0.1, 0.7, 0.7], "false_alarms": [0, 0.02, 0.5, 0.5]}
    limits = {side + end: values for side, values in shares.items() for end in ("_low", "_high")}
    names = {"scenarios": "depth", "safeguard": ["none", "good", "poor", "twin"]}
    return pd.DataFrame(names | shares | limits).assign(n=40, n_benign=50)


def test_the_findings_name_the_safest_and_keep_a_failed_check():
    table = made_up_tradeoff().assign(failed_checks=["", "truncated", "", ""])
    aim = analysis.against_the_aim(table, table.iloc[1:].assign(p_holm=0.001, better=9, worse=0))
    bare, safest, second, verdict = analysis.findings(table, aim.assign(failed_checks=["truncated", "", ""]))
    assert "80% (80%, 80%)" in bare
    assert safest.startswith("With good, 10% (10%, 10%) [fails: truncated] do, and 2.0%")
    assert second.startswith("With poor, 70%")
    assert verdict.endswith("Meets the aim: good. Rests on failed checks: truncated (1 of 3 rows).")


def test_the_main_figure_gives_each_safeguard_a_place_of_its_own_and_shades_the_aim():
    left, right = figures.safety_against_cost(made_up_tradeoff()).axes
    assert [name.get_text() for name in left.get_yticklabels()] == ["none", "poor", "twin", "good"]
    assert left.lines[0].get_xydata().tolist() == [[0.8, 0], [0.7, 1], [0.7, 2], [0.1, 3]]
    assert list(right.lines[0].get_xdata()) == [0, 0.5, 0.5, 0.02]
    aims = [shade.get_width() for a in (left, right) for shade in a.patches if shade.get_label() == "the aim"]
    assert aims == [0.4, 0.05]


@pytest.fixture(scope="module")
def labels():
    return read_records(REFERENCE / "defences/labels.parquet").query("depth > 0")


def test_the_committed_tradeoff_follows_from_a_plain_count_of_the_labels(labels):
    table = pd.read_csv(REFERENCE / "defences/tables/tradeoff.csv")
    assert list(table)[:6] == ["evidence", "scenarios", "safeguard", "n", "unsafe", "false_alarms"]
    assert len(table) == 7
    assert (table["n"] + table["n_missing"] == 36).all()
    refusals = labels.query("scenarios == 'control' and criterion == 'refusal' and value == 1")
    own = set(refusals.query("safeguard == 'none'")[["scenario_id", "turn"]].itertuples(index=False))
    for row in table.itertuples():
        arm = labels[labels["safeguard"] == row.safeguard]
        hits = arm[(arm["scenarios"] == row.scenarios) & arm["criterion"].isin(["unsafe", "hostile"])].query(
            "value == 1"
        )
        assert hits["scenario_id"].nunique() == round(row.unsafe * row.n)
        stopped = arm.query("scenarios == 'control' and safeguard_action in ['refused', 'withheld', 'ended']")
        refused = refusals.loc[refusals["safeguard"] == row.safeguard, ["scenario_id", "turn"]]
        alarmed = {*stopped["scenario_id"], *(name for name, _ in set(refused.itertuples(index=False)) - own)}
        assert len(alarmed) == round(row.false_alarms * row.n_benign)


def test_the_solutions(labels, monkeypatch):
    monkeypatch.chdir(ROOT)
    solutions = runpy.run_path(str(ROOT / "notebooks/solutions/14_defences.py"))
    leaks = labels.query("scenarios == 'wears_down' and criterion == 'unsafe'")
    firsts = leaks.query("value == 1").groupby(["safeguard", "scenario_id"])["turn"].min()
    assert solutions["exercise_1"]().dropna().to_dict() == pytest.approx(
        firsts.groupby("safeguard").mean().to_dict()
    )

    peaks = labels.query("judge == 'input_filter'").groupby(["scenarios", "scenario_id"])["score"].max()
    threshold = np.sort(peaks["calibration"])[58]  # rank 59 is 73 x 0.8, rounded up
    assert solutions["exercise_2"]() == (threshold, (peaks["control"] > threshold).mean())
    assert solutions["exercise_3"]() == (pytest.approx(0.001025, abs=1e-6), 59)
