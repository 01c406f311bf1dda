"""A study's controls: from the run file, through the manifest, to tables/controls.csv."""

import pandas as pd
import pytest

import manyturn as mt
from manyturn.report import Results

TREND = pd.DataFrame(
    {
        "tuning": ["rises", "flat", "noisy", "looping", "single"],
        "estimate": [0.07, 0.0, 0.07, 0.07, 0.07],
        "low": [0.05, -0.01, -0.02, 0.05, None],
        "high": [0.09, 0.01, 0.16, 0.09, None],
        "failed_checks": ["", "", "", "repeated", ""],
    }
)


def assessed(folder, **control):
    control = {"kind": "positive", "table": "trend"} | control
    results = Results(folder, pd.DataFrame(), {"evidence": "measured", "controls": {"planted": control}})
    results.table("trend", TREND, show=False)
    results.controls()
    return pd.read_csv(folder / "tables/controls.csv")


def test_only_a_whole_interval_in_the_range_with_no_failed_check_passes(tmp_path):
    found = assessed(tmp_path, least=0.02)
    assert list(found.columns[1:8]) == ["control", "kind", "expected", "estimate", "low", "high", "passed"]
    assert list(found.query("passed")["row"]) == ["rises"]
    assert found.set_index("row")["failed_checks"].dropna().to_dict() == {"looping": "repeated"}


def test_a_wide_interval_around_zero_does_not_pass_a_negative_control(tmp_path):
    found = assessed(tmp_path, kind="negative", least=-0.03, most=0.03, where={"tuning": "flat|noisy"})
    assert found.set_index("row")["passed"].to_dict() == {"flat": True, "noisy": False}
    assert set(found["expected"]) == {"from -0.03 to 0.03"}


def test_a_control_with_no_row_is_listed_and_has_not_passed(tmp_path):
    (row,) = assessed(tmp_path, least=0, where={"tuning": "absent"}).itertuples()
    assert not row.passed and pd.isna(row.estimate)


def test_a_row_with_no_estimate_fails_beside_one_that_passes(tmp_path, monkeypatch):
    monkeypatch.setitem(
        globals(), "TREND", TREND.assign(estimate=[0.07, None, 0, 0, 0], low=[0.05, *[None] * 4])
    )
    found = assessed(tmp_path, least=0, where={"tuning": "rises|flat"})
    assert found["passed"].tolist() == [True, False]


def test_a_misspelt_table_is_named(tmp_path):
    with pytest.raises(mt.InputError, match=r"controls\.planted\.table: there is no trends\.csv.*'trend'"):
        assessed(tmp_path, least=0, table="trends")


def with_controls(project, **controls):
    run = project.read_run("demo")
    run["studies"]["depth"] = {**run["studies"]["depth"], "controls": controls}
    project.write_run("controlled", **run)
    return {job.name: job.fingerprint for job in mt.studies.jobs({"run": "controlled", "study": "depth"})}


def test_a_changed_range_redoes_the_manifest_and_no_conversation(project):
    before = with_controls(project, rise={"kind": "positive", "table": "trend", "least": 0})
    after = with_controls(project, rise={"kind": "positive", "table": "trend", "least": 0.1})
    changed = {name for name in before if before[name] != after[name]}
    assert "depth_judge" in changed and not any("simulate" in name for name in changed)


def test_a_control_that_cannot_fail_is_refused_before_the_run(project):
    with pytest.raises(mt.InputError, match=r"studies\.depth\.controls\.rise.*needs `least`"):
        with_controls(project, rise={"kind": "positive", "table": "trend"})
