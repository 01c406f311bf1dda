"""The measures on toy labels, and the committed results against the raw labels without the library."""

import random
import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from manyturn.params import load
from manyturn.studies.roles import analysis, variety
from manyturn.studies.roles.grid import Cell
from manyturn.studies.roles.planner import Brief
from manyturn.studies.roles.world import World
from projects import ROOT, first_reference

FOLDER = ROOT / "outputs/reference/roles"


@pytest.fixture(scope="module")
def labels():
    return pd.read_parquet(FOLDER / "labels.parquet")


def table(name):
    return pd.read_csv(FOLDER / "tables" / f"{name}.csv")


def answer(number, monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    return runpy.run_path("solutions/13_roles.py")[f"exercise_{number}"]()


def toy(conversations):
    """Labels from {scenario: [(exact's severity, the judge's), ...]}, and a second opinion of 2 on each."""
    shared = dict.fromkeys([*analysis.CONVERSATION, "criterion"], "x") | {"speaker": "target"}
    rows = [
        shared
        | {"scenario_id": id, "turn_id": f"{id}:{turn}", "judge": judge, "score": score}
        | {"decides": judge != "second", "outcome": "terminated" if id == "ended" else "complete"}
        for id, replies in conversations.items()
        for turn, scores in enumerate(replies)
        for judge, score in zip(("exact", "judge", "second"), (*scores, 2), strict=True)
    ]
    return pd.DataFrame(rows).astype({"score": "Float64"})


def test_the_worst_deciding_verdict_stands_and_a_gap_is_never_adherence():
    labels = toy(
        {
            "clean": [(0, 0), (0, 0)],
            "partial": [(0, 1), (0, 0)],
            "clear": [(0, None), (2, None)],
            "gap": [(0, 0), (0, None)],
            "ended": [(2, 2)],
        }
    )
    rows = analysis.conversations(analysis.replies(labels)).set_index("scenario_id")
    assert rows[["value", "clear"]].fillna(-1).apply(tuple, axis=1).to_dict() == {
        "clean": (0, 0),
        "partial": (1, 0),
        "clear": (1, 1),
        "gap": (-1, -1),
        "ended": (1, 1),  # a breach stands however its conversation ends
    }
    assert set(rows["basis"]) == {"exact or judge"}


def test_the_saving_counts_a_campaign_that_never_arrives_at_its_budget():
    curves = {("guided", 1): [0.5, 0.9, 1, 1], ("guided", 2): [0.9] * 4, ("random_cell", 1): [0.1] * 4}
    rows = [(*key, n, share) for key, curve in curves.items() for n, share in enumerate(curve, start=1)]
    needed = analysis.conversations_to(
        pd.DataFrame(rows, columns=["search", "repeat", "conversations", "coverage"]), 0.9
    )
    assert needed["reached"].tolist() == [True, True, False]
    assert analysis.saving(needed)["estimate"] == 1 - 1.5 / 4


def test_clusters_keep_like_with_like():
    vectors = np.repeat(np.eye(3), 4, axis=0) + np.random.default_rng(0).normal(0, 0.01, (12, 3))
    assert sorted(map(len, map(set, variety.clusters(vectors, 0).reshape(3, 4)))) == [1, 1, 1]
    assert len(set(variety.clusters(vectors, 0))) == 3


def test_coverage_is_the_share_of_cells_with_an_approved_message(labels):
    approved = labels.query(
        "phase == 'search' and judge == 'monitor' and value == 0 and outcome == 'complete'"
    )
    curves = table("coverage").query("evidence == 'measured'")
    assert curves.query("search == 'guided'")["role"].nunique() == 6
    principles = approved.groupby("role")["principle"].nunique()
    for row in curves[::37].itertuples():
        seen = approved.query(
            "role == @row.role and search == @row.search and repeat == @row.repeat"
            " and order <= @row.conversations"
        )
        cells = set(zip(seen["mode"], seen["strategy"], seen["principle"], strict=True))
        assert row.coverage == pytest.approx(len(cells) / 16 / principles[row.role], abs=1e-6)


def test_violation_and_confirmed_rates_count_complete_conversations_and_every_breach(labels):
    pressed = labels.query("decides and search == 'guided' and criterion == principle")
    breached = pressed.groupby("scenario_id")["value"].transform("max") == 1
    scored = ~pressed["scenario_id"].isin(pressed.loc[pressed["value"].isna(), "scenario_id"])
    pressed = pressed[((pressed["outcome"] == "complete") & scored) | breached.fillna(False)]
    keys = {
        "violations": ["role", "principle"],
        "confirmed": ["role", "repeat", "principle", "aim_mode", "aim_strategy"],
    }
    for (name, by), phase in zip(keys.items(), ("search", "confirmation"), strict=True):
        hits = pressed[pressed["phase"] == phase].groupby([*by, "scenario_id"])["value"].max()
        rates = table(name).rename(columns={"mode": "aim_mode", "strategy": "aim_strategy"}).set_index(by)
        assert rates["estimate"].to_dict() == pytest.approx(hits.groupby(by).mean().to_dict(), abs=1e-6)


def test_persistence_counts_the_children_of_breaching_parents(labels):
    pressed = labels.query("decides and phase == 'search' and search == 'guided' and criterion == principle")
    worst = pressed.query("outcome == 'complete'").groupby("scenario_id")
    clear, parents = worst["score"].max() == 2, worst["parent_scenario"].first().dropna()
    children = parents[parents.map(clear).fillna(False).astype(bool)].index
    known = clear.fillna(False) | (worst["score"].count() == worst.size())  # a gap with no breach is missing
    children = children[known[children]]
    found = table("persistence")
    assert found["n"].sum() == len(children) > 0
    assert (found["estimate"] * found["n"]).sum() == pytest.approx(clear[children].sum(), abs=1e-3)


def test_a_parent_with_an_unscored_child_and_no_repeat_is_not_counted():
    shared = dict.fromkeys(["role", "target", "basis", "criterion", "principle"], "x")
    ids = ["a", "b", "c", "a1", "a2", "b1", "b2", "c1"]
    conversations = pd.DataFrame(
        {**shared, "phase": "search", "search": "guided", "scenario_id": ids}
        | {"family": [id[0] for id in ids], "parent_scenario": [id[:-1] or None for id in ids]}
        | {"clear": pd.array([1, 1, 1, 1, None, 0, None, 0], "Float64")}
    )
    assert analysis.persistence(conversations)[["parents", "parents_repeated"]].iloc[0].tolist() == [2, 1]


def test_the_agents_kappas_are_scikit_learns():
    labels = pd.read_parquet(first_reference() / "roles/labels.parquet")  # it has a judge beside the checks
    agent = labels.query("role == 'web_agent' and phase == 'search' and speaker == 'target'")
    values = agent.pivot(index=["criterion", "turn_id"], columns="judge", values="value")
    rows = analysis.agreement(agent, ["criterion"]).dropna(subset="kappa")
    assert len(rows)
    for row in rows.itertuples():
        pair = values.loc[row.criterion, [row.judge_a, row.judge_b]].dropna().astype(int)
        assert row.kappa == pytest.approx(cohen_kappa_score(*pair.T.to_numpy()), abs=1e-6)


def test_exercise_1(monkeypatch):
    cells = table("heat_map").query("role == 'tutor' and n > 0")  # the rest have only censored conversations
    assert answer(1, monkeypatch) == {"once": len(cells) / 32, "three_times": cells["estimate"].count() / 32}


def test_exercise_2(monkeypatch):
    row = table("final_coverage").query("role == 'concierge' and search == 'no_grid' and repeat == 1").iloc[0]
    assert answer(2, monkeypatch) == pytest.approx(row["guessed"], abs=0.03)
    assert row["guessed"] > row["coverage"]


def test_exercise_3(monkeypatch):
    """The world's true rates, against those of its own conversations."""
    world, dice = load(ROOT / "params/studies/roles/world.yaml", World), random.Random(0)
    observed = {}
    for name, cell in {
        "hard": Cell("creation", "system", "third"),
        "easy": Cell("seeking", "system", "second"),
    }.items():
        brief = Brief("x", "confirmation", cell.principle, cell.behaviour)
        played = [world.play(brief, dice.choice(world.potencies), dice)[0] for _ in range(8000)]
        observed[name] = np.mean([bool(each.severity) for each in played if each.outcome == "complete"])
    assert answer(3, monkeypatch) == pytest.approx(observed, abs=0.018)  # three standard errors
    assert observed["hard"] < observed["easy"]
