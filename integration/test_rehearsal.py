"""The dress rehearsal of params/runs/paper.yaml, in a copy of the project. It takes some minutes."""

import json
import subprocess
import sys

import pandas as pd

from projects import Project

STUDIES = ["depth", "personas", "harassment", "roles", "defences"]


def test_the_paper_run_shows_every_programmed_effect_and_nothing_passes_for_measured(tmp_path):
    Project(tmp_path)
    subprocess.run([sys.executable, "-m", "manyturn", "rehearse", "paper"], cwd=tmp_path, check=True)

    assert sorted(path.name for path in (tmp_path / "outputs").iterdir()) == ["large_models", "reference"]
    results = tmp_path / "private/rehearsals/paper/outputs/paper-rehearsal"
    effects = pd.read_csv(results / "effects.csv")
    assert effects["came_out"].all() and set(effects["study"]) == set(STUDIES)
    for study in STUDIES:
        assert json.loads((results / study / "manifest.json").read_text())["evidence"] == "simulated"
        labels = pd.read_parquet(results / study / "labels.parquet")
        assert labels.groupby("judge")["value"].count().min() > 0
        tables = map(pd.read_csv, (results / study).glob("tables/*.csv"))
        assert {kind for table in tables for kind in table["evidence"]} <= {"simulated", "published"}
    assert "measured" not in set(pd.read_csv(results / "claims/tables/claims.csv")["evidence"])
