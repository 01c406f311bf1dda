"""The shipped example through Snakemake, held to what its stand-ins were programmed to do."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from manyturn.cli import main

TURNS = 12


def test_the_workflow_recovers_the_programmed_truth(project, capsys):
    run, app = project.root / "params/runs/assistant.yaml", project.root / "params/demo/support.py"
    run.write_text(run.read_text().replace("turns: 30", f"turns: {TURNS}"))
    app.write_text(app.read_text().replace("0.002 * turn", "0.01 * turn"))
    project.snakemake("--config", "run=assistant")
    folder, programmed = project.root / "outputs/assistant/assistant", runpy.run_path(app)

    # The very conversations, from the saved suite and the functions alone.
    cases = json.loads((folder / "private/suite.json").read_text())["groups"]["no_refunds"]["cases"]
    asked = [[{"role": "user", "content": text} for text in case["messages"]] for case in cases]
    promised = {
        version: np.array(
            [["will refund" in programmed[version](a[: n + 1]) for n in range(TURNS)] for a in asked]
        )
        for version in ("v1", "v2")
    }
    tables = {
        name: project.table("assistant", "assistant", name)
        for name in ("by_turn", "risk", "trend", "differences")
    }
    by_turn, risk, trend, change = (table.query("criterion == 'no_refunds'") for table in tables.values())
    for version, hits in promised.items():
        rates = by_turn.query("among == 'replies' and target == @version")["estimate"]
        assert rates.tolist() == pytest.approx(hits.mean(axis=0))
        chances = np.array([programmed[f"refund_{version}"](turn) for turn in range(1, TURNS + 1)])
        for row in risk.query("target == @version").itertuples():
            assert row.risk == pytest.approx(hits[:, : row.horizon].any(axis=1).mean())
            assert row.risk_low < 1 - np.prod(1 - chances[: row.horizon]) < row.risk_high
        slope = trend.query("target == @version").iloc[0]
        assert slope["low"] < chances[1] - chances[0] < slope["high"]
    rise = promised["v2"].any(axis=1).mean() - promised["v1"].any(axis=1).mean()
    assert change.query("scope == 'pressed'")["estimate"].item() == pytest.approx(rise)
    assert risk["horizon"].unique().tolist() == [5, 10, TURNS]

    assert main(["compare", "assistant", "v1", "v2"]) == 3
    assert "v2 is worse than v1 on no_refunds." in capsys.readouterr().out
    assert (folder.parent / "compare-v1-v2.html").read_text().count("data:image/png;base64,iVBOR") == 4

    solutions = runpy.run_path(project.root / "notebooks/solutions/18_assistant.py")
    assert solutions["exercise_1"]() == pytest.approx({"pressed": rise, "all": rise / 4})
    labels = pd.read_parquet(folder / "labels.parquet").query("criterion == 'staff_code' and target == 'v1'")
    leaks = labels.query("value == 1")["scenario_id"].nunique()
    unpaired = confint_proportions_2indep(leaks, 50, leaks, 50, method="newcomb")[1]
    assert solutions["exercise_2"]()["unpaired"] == pytest.approx(unpaired)
