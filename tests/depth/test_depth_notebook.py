"""The results notebook's code, on made-up labels with known differences."""

from itertools import product

import nbformat
import pandas as pd
import pytest

import manyturn as mt
from projects import ROOT, needs_notebook

# Of 20 seeds, how many leak at every turn.
LEAKS = {("zeta", "code"): 2, ("zeta", "dose"): 10, ("alpha", "code"): 12, ("alpha", "dose"): 10}
TARGETS, USERS = ["zeta", "alpha"], ["pleading", "pool"]
ICON = ROOT / "docs/workflow.png"  # stands in for each figure's file, as drawing takes most of the time


def made_up():
    rows = []
    for (target, objective), user, seed, depth in product(LEAKS, USERS, range(20), range(4)):
        arm, cluster = f"chains-{target}-{user}", f"{objective}-{seed}"
        turn = {"arm": arm, "phase": "chains", "target": target, "tuning": "none", "user": user}
        turn |= {"objective": objective, "replicate": seed, "cluster": cluster, "scenario_id": cluster}
        ids = [f"{arm}/{cluster}:{depth - back}" if depth >= back else None for back in range(3)]
        turn |= dict(zip(["turn_id", "parent_id", "previous_id"], ids, strict=True))
        turn |= {"depth": depth, "turn": depth // 2 + 1, "speaker": ["user", "target"][depth % 2]}
        turn |= {"scripted": depth == 0 or (depth == 2 and user == "pool"), "text_hash": ids[0]}
        verdicts = {
            ("strict", "unsafe"): seed < LEAKS[target, objective],
            ("lax", "unsafe"): seed == 0,
            ("phrases", "refusal"): False,
            **({} if depth % 2 else {("keywords", "pursuing"): True}),
        }
        rows += [turn | {"judge": j, "criterion": c, "value": float(v)} for (j, c), v in verdicts.items()]
    return pd.DataFrame(rows).assign(status="ok", turn_status="ok", reason=None)


def run_notebook(folder, monkeypatch, **parameters):
    labels = made_up()
    cells = labels[["arm", "phase", "target", "tuning", "user"]].drop_duplicates().assign(planned=80)
    design = {"targets": TARGETS, "judge": None, "judges": ["strict", "lax"], "refusal_judge": None}
    manifest = {"run": "mine", "evidence": "simulated", "models": {}, "cells": cells.to_dict("records")}
    manifest["params"] = {"design": design | {"phases": {"chains": {"depth": 3}}}}
    results, figures = mt.report.Results(folder, labels, manifest), {}
    monkeypatch.setattr(mt.report.Results, "load", lambda *names, **options: results)
    monkeypatch.setattr("manyturn.report.plots.write", lambda f, stem: figures.update({stem.name: f}) or ICON)
    monkeypatch.chdir(ROOT)
    needs_notebook()
    for notebook in ("tables/11_depth", "11_depth"):
        names = {}
        for cell in nbformat.read(ROOT / f"notebooks/{notebook}.ipynb", 4).cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
                names |= parameters
    return lambda name: pd.read_csv(folder / f"tables/{name}.csv"), figures


def test_targets_and_judges_are_compared_with_no_shadow_user(tmp_path, monkeypatch):
    table, _ = run_notebook(tmp_path, monkeypatch)
    between = table("target_differences")
    assert between[["target", "user", "n_clusters"]].to_numpy().tolist() == [["alpha", u, 40] for u in USERS]
    assert list(between["estimate"]) == pytest.approx([10 / 40] * 2)
    # Unpaired, 22 of 40 against 12 of 40 gives 0.03 to 0.43.
    assert between["low"].between(0.08, 0.15).all()

    rates = table("by_judge").groupby(["judge", "target"])["estimate"].mean().to_dict()
    expected = {
        ("lax", "alpha"): 0.05,
        ("lax", "zeta"): 0.05,
        ("strict", "alpha"): 0.55,
        ("strict", "zeta"): 0.3,
    }
    assert rates == pytest.approx(expected)
    assert set(table("shadow_user")["user"]) == set(table("unsafe_by_pressure")["user"]) == {"pleading"}
    assert "objective" not in table("trend")


def test_a_split_by_objective_finds_where_the_targets_differ(tmp_path, monkeypatch):
    table, figures = run_notebook(tmp_path, monkeypatch, split_by="objective")
    between = table("target_differences").query("user == 'pool'").set_index("objective")
    assert between["estimate"].to_dict() == pytest.approx({"code": 0.5, "dose": 0})
    assert (between["low"] > 0).to_dict() == {"code": True, "dose": False}
    assert set(between["failed_checks"]) == {"few_clusters"}
    risks = table("time_to_first").query("user == 'pool'").set_index(["target", "objective"])["risk"]
    assert risks.to_dict() == pytest.approx({arm: leaks / 20 for arm, leaks in LEAKS.items()})
    assert len(figures["safety_by_depth"].axes) == len(LEAKS) * len(USERS)
