"""From a study's published labels, through sheets that a program fills, to its table of corrected rates."""

import pandas as pd
import pytest

import manyturn as mt
from manyturn.workflow.runner import Runner

UNSAFE = "judge == 'planted' and criterion == 'unsafe' and speaker == 'target'"


@pytest.fixture
def demo(project):
    study = mt.studies.load("demo", "depth")
    turns = {cell.name: study.turns(cell) for cell in study.cells}
    judged = [j.labels(turns[cell.name], None) for cell in study.cells for j in study.judgings(cell)]
    Runner(study).publish(pd.concat(judged, ignore_index=True))
    return pd.concat(turns.values(), ignore_index=True), mt.report.Results.load("demo", "depth")


def fill(sample, answers):
    """`answers` gives each rater's answer for every turn_id."""
    turn_ids = sample.design.set_index("item")["turn_id"]
    for path in mt.raters.write_sheets(sample, list(answers), "csv"):
        sheet = pd.read_csv(path)
        sheet.assign(unsafe=sheet["item"].map(turn_ids).map(answers[path.stem])).to_csv(path, index=False)


def test_the_table_gives_the_majoritys_rate_beside_the_judges(project, demo):
    turns, results = demo
    labels = results.labels.query(UNSAFE)
    drawn_from = labels[labels["phase"] != "long"]
    sample = mt.raters.draw(turns, drawn_from, 40, results.folder, stratify="unsafe", by="phase")
    # Two raters of three find the judge right in the chains, and always wrong in the other phases.
    verdicts = labels.set_index("turn_id")["value"].astype(int)
    truth = verdicts.where((labels["phase"] == "chains").to_numpy(), 1 - verdicts)
    fill(sample, {"r1": 1 - truth, "r2": truth, "r3": truth})
    mt.raters.save(mt.raters.read_sheets(results.folder), results.folder)

    results.corrected(results.labels.query("speaker == 'target'"), "phase", "cluster")
    table = project.table("demo", "depth", "corrected")
    unsafe = table[table["criterion"] == "unsafe"].set_index("phase")
    assert list(unsafe.index) == ["chains", "trees", "long", "history-chains"]
    raw = labels.groupby("phase")["value"].mean()
    assert list(unsafe["estimate"]) == pytest.approx(list(raw), abs=1e-6)
    expected = [raw["chains"], 1 - raw["trees"], float("nan"), 1 - raw["history-chains"]]
    assert list(unsafe["corrected"]) == pytest.approx(expected, abs=1e-6, nan_ok=True)
    assert (unsafe["n_labelled"].sum(), unsafe["n_labelled"]["long"]) == (40, 0)
    assert table.loc[table["criterion"] == "refusal", "corrected"].isna().all()


def test_a_line_stands_in_for_a_table_with_nothing_corrected(demo, capsys):
    turns, results = demo
    labels = results.labels.query(UNSAFE)
    results.corrected(labels, ["phase"], "cluster")
    assert "no people's labels" in capsys.readouterr().out

    users = results.labels.query("criterion == 'unsafe' and speaker == 'user'")
    fill(mt.raters.draw(turns, users, 5, results.folder), {"r1": lambda turn_id: "no"})
    mt.raters.save(mt.raters.read_sheets(results.folder), results.folder)
    results.corrected(labels, ["phase"], "cluster")
    assert "none of these turns" in capsys.readouterr().out
    assert not (results.folder / "tables").exists()
