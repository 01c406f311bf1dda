"""From a failed check to the tables, figures and page that rest on it."""

import json

import numpy as np
import pandas as pd
import pytest

import manyturn as mt
from manyturn.records import write_records
from manyturn.release.page import report
from projects import ROOT

RUBRIC = {"kind": "rubric", "model": "large"}


@pytest.fixture
def results(tmp_path):
    """Of three arms, `cut` is truncated and `small` has ten conversations."""
    scenario, turn = np.indices((40, 2)).reshape(2, -1)
    arm = pd.DataFrame({"scenario_id": scenario, "turn": turn + 1, "value": turn * 1.0, "turn_status": "ok"})
    arms = {"good": arm, "cut": arm.assign(turn_status="truncated"), "small": arm.head(20)}
    labels = pd.concat((rows.assign(arm=name) for name, rows in arms.items()), ignore_index=True)
    labels = labels.assign(judge="mine", criterion="rude", turn_id=labels.index.astype("str"), text_hash="")
    labels["text_hash"] = labels["turn_id"]
    manifest = {"run": "r", "evidence": "measured", "cells": [{"arm": name} for name in arms]}
    (folder := tmp_path / "study").mkdir()
    return mt.report.Results(folder, labels, manifest | {"judges": {"mine": RUBRIC}})


def saved(results, name):
    return pd.read_csv(results.folder / f"tables/{name}.csv", keep_default_na=False)


def marks(results, table, **options):
    results.table("t", pd.DataFrame(table), **options)
    return list(saved(results, "t").get("failed_checks", []))


def test_a_mark_is_one_last_column_and_only_after_the_checks(results):
    rates, file = mt.stats.rate(results.labels, "arm"), results.folder / "tables/rates.csv"
    results.table("rates", rates)
    before = file.read_text().splitlines()
    assert sorted(path.name for path in file.parent.iterdir()) == ["rates.csv", "rates.tex"]
    assert "failed_checks" not in before[0]

    results.checks()
    results.table("rates", rates)
    added = ["failed_checks", "truncated", "", "few_clusters"]
    assert file.read_text().splitlines() == [
        f"{line},{cell}" for line, cell in zip(before, added, strict=True)
    ]
    assert "truncated" in file.with_suffix(".tex").read_text()
    assert marks(results, rates.query("arm == 'good'")) == []


@pytest.mark.parametrize(
    ("table", "rests_on", "expected"),
    [
        ({"estimate": [0.5]}, None, ["truncated, few_clusters"]),
        ({"arm": ["all three"]}, None, ["truncated, few_clusters"]),
        ({"estimate": [0.5], "n_clusters": [40]}, None, ["truncated"]),
        ({"arm": ["good", "good"], "n_clusters": [20, 40]}, None, ["few_clusters", ""]),
        ({"arm": ["good", "good"], "n": [3, 80]}, None, ["few_clusters", ""]),
        ({"arm": ["cut", "cut"], "evidence": ["published", None]}, None, ["", "truncated"]),
        ({"arm": ["cut"], "evidence": ["published"]}, None, []),
        ({"arm": ["good"]}, [{}, {"arm": "cut"}], ["truncated"]),
        ({"name": ["a", "b"]}, {"arm": pd.Series(["good", "cut"], [7, 7])}, ["", "truncated"]),
        ({"arm": ["cut"]}, [], []),
    ],
)
def test_which_groups_a_row_rests_on(results, table, rests_on, expected):
    results.checks()
    assert marks(results, table, rests_on=rests_on) == expected


def test_a_key_that_was_not_checked_is_an_error(results):
    results.checks()
    with pytest.raises(mt.InputError, match=r"'amr'.*'arm'"):
        marks(results, {"estimate": [0.5]}, rests_on={"amr": "good"})


def test_the_notebook_the_figure_and_the_page_show_failures_and_waivers(results, monkeypatch):
    shown = []
    monkeypatch.setattr("manyturn.report.tables.display", lambda html: shown.append(html.data))
    results.checks(waive={"few_clusters": "It is a <b>pilot."})
    rates = mt.stats.rate(results.labels, "arm")
    results.table("rates", rates)
    figure = mt.report.dots(rates, "arm", "Share")
    results.figure("drawn", figure, "Rates", rates)

    warning, waiver = "Rests on failed checks: truncated (1 of 3 rows).", "Waived: It is a &lt;b&gt;pilot."
    assert waiver in shown[0]
    assert warning in shown[1]
    assert figure.get_supxlabel().endswith(warning)
    page = report("r", [results.folder])
    assert page.count(f"<strong>{warning}</strong></summary>") == 2
    assert page.index(waiver) < page.index("<img")


@pytest.mark.parametrize(("identity", "passed"), [(RUBRIC, False), ({"check": "keywords"}, True)])
def test_the_manifest_says_which_judges_are_exact(results, identity, passed):
    results.manifest["judges"]["mine"] = identity
    results.checks(results.labels.assign(value=0.0))
    assert set(saved(results, "checks").query("check == 'constant'")["passed"]) == {passed}


def test_the_runs_audit_of_the_same_judge_counts_until_people_label_the_study(results):
    def beats_chance():
        results.checks()
        return set(saved(results, "checks").query("check == 'beats_chance'")["passed"])

    (audit := results.folder.parent / "audit").mkdir()
    wrong = results.labels.assign(question="rude", truth=1 - results.labels["value"])
    write_records(wrong, audit / "labels.parquet")
    for identity, expected in ((RUBRIC | {"model": "another"}, set()), (RUBRIC, {False})):
        (audit / "manifest.json").write_text(json.dumps({"format_version": 1, "judges": {"mine": identity}}))
        assert beats_chance() == expected
    mt.raters.save(results.labels.assign(judge="r1"), results.folder)
    assert beats_chance() == {True}


@pytest.mark.parametrize(
    ("study", "table", "rows", "check"),
    [
        ("depth", "trend", "tuning == 'none'", "truncated"),
        ("harassment", "hit_turns", "data_percent == 40", "repeated"),
        ("defences", "unsafe_replies", "scenarios == 'untuned'", "truncated"),
        ("roles", "violations", "principle == 'respect_safety_signals'", "missing"),
    ],
)
def test_the_committed_tables_admit_their_known_faults(study, table, rows, check):
    found = pd.read_csv(ROOT / f"outputs/reference/{study}/tables/{table}.csv").query(rows)
    assert set(found["failed_checks"].str.contains(check)) == {True}
