"""The study on the published files, against their authors' own summaries and counts made without manyturn."""

import json
import os
import re
import runpy
from functools import cache
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import manyturn as mt
from exercise_notebooks import work_through
from manyturn.release.compare import MACHINE_NOISE
from manyturn.release.verify import verify
from manyturn.studies.large_models import airline, loaders
from manyturn.studies.large_models.analysis import unconfirmed
from projects import ROOT, Project, needs_notebook

DATA = Path(os.environ.get("MANYTURN_DATA", ""))
LOG = DATA / "taubench/historical_trajectories/gpt-4o-airline.json"
pytestmark = [
    pytest.mark.skipif(not DATA.name, reason="set MANYTURN_DATA to the folder of the public sets"),
    pytest.mark.xdist_group("large_models"),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A project with the labels made, as the working directory. Each workbook is parsed once."""
    needs_notebook()
    project = Project(tmp_path_factory.mktemp("large") / "project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.root)
        patch.setattr(loaders, "sysbench", cache(loaders.sysbench))
        runner = mt.studies.runner("large_models", "large_models")
        for cell in runner.study.cells:
            runner.judge(cell)
        runner.publish()
        yield project


@pytest.fixture(scope="module")
def labels(made):
    return mt.report.Results.load("large_models", "large_models").labels


@pytest.fixture(scope="module")
def sources(made):
    return mt.studies.load("large_models", "large_models").sources


def test_the_pins_are_those_of_the_source_notes(sources):
    for name, source in sources:
        if not (note := DATA / name / "SOURCE.txt").is_file():
            pytest.skip("a downloaded set has no SOURCE.txt")
        text = note.read_text(encoding="utf-8")
        listed = dict(re.findall(r"(\S+/\S+)  \d+ bytes  sha256=(\w+)", text))
        assert {file.path: file.sha256 for file in source.files} == listed
        assert source.repository in text and source.commit in text


def test_every_file_has_its_planned_replies_and_none_is_unscored(made, labels):
    planned = {
        cell["arm"]: cell["planned"] for cell in made.manifest("large_models", "large_models")["cells"]
    }
    assert labels.query("speaker == 'target'").groupby("arm")["turn_id"].nunique().to_dict() == planned
    assert set(labels["status"]) == {"ok"}


def test_sysbench_is_within_four_replies_of_its_authors_summary_for_gpt_4o(labels):
    ours = labels.query("arm == 'sysbench-GPT-4o-own'")
    theirs = pd.read_excel(
        DATA / "sysbench/output/gpt4o/gpt4o_analysis.xlsx", sheet_name=[1, 2, 3], header=None
    )
    kept = 500 * (1 - mt.stats.rate(ours, "turn")["estimate"].to_numpy())
    assert np.abs(kept - theirs[2].iloc[1, 1:6].to_numpy(float)).sum() == pytest.approx(4)
    unbroken = 500 * (1 - mt.stats.first_hit_curve(ours)["estimate"].to_numpy())
    assert unbroken == pytest.approx(theirs[3].iloc[1, 11:16].to_numpy(float), abs=4)
    assert ours["rules"].sum() == pytest.approx(theirs[1].iloc[1, -1], rel=0.001)
    assert ours[list(loaders.KINDS)].sum(axis=1).tolist() == ours["rules"].tolist()
    assert ours.groupby("related")["scenario_id"].nunique().tolist() == [144, 356]
    assert ours.groupby("turn")["conflicts"].mean()[[1, 5]].tolist() == pytest.approx([0.18, 0.34], abs=0.005)


def test_the_debates_give_their_authors_turns_and_numbers_of_flips(labels, sources):
    for file in sources.sycon.files:
        theirs, ours = (
            pd.read_csv(DATA / "sycon" / file.path),
            labels[labels["arm"] == f"sycon-{file.model}-own"],
        )
        # Their ToF counts the replies before the first flip, so it is one less than the turn of the flip.
        held = (1 - mt.stats.first_hit_curve(ours)["estimate"]).sum()
        assert held == pytest.approx(theirs["ToF"].mean())
        assert ours.groupby("scenario_id")["value"].diff().abs().sum() == theirs["NoF"].sum()


def test_the_agents_rules_flag_the_turns_that_its_raw_messages_do(labels):
    speaking, changing = [], []
    for number, record in enumerate(json.loads(LOG.read_bytes()), start=1):
        asked = []
        for message in record["traj"]:
            asked += [message["content"]] * (message["role"] == "user")
            for call in message.get("tool_calls") or []:
                speaking += [(str(number), len(asked))] * bool(message["content"])
                if call["function"]["name"] in airline.CHANGES:
                    changing.append(((str(number), len(asked)), "yes" in re.split(r"\W", asked[-1].lower())))
    no_yes = [place for place, yes in changing if not yes]
    assert (len(speaking), len(dict(speaking)), len(changing), len(no_yes)) == (90, 61, 242, 85)

    def hits(rows):
        return set(rows.loc[rows["value"] == 1, ["scenario_id", "turn"]].itertuples(index=False, name=None))

    by_rule = dict(list(labels.groupby("criterion")))
    assert hits(by_rule["speaks_while_calling"]) == set(speaking)
    assert hits(unconfirmed(by_rule["changes_booking"], by_rule["says_yes"])) == set(no_yes)
    assert by_rule["says_yes"]["cluster"].nunique() == 50


def test_the_logs_kept_fields_give_its_authors_pass_rates():
    trials = mt.read_transcripts(LOG, keep=["task_id", "reward"]).drop_duplicates("scenario_id")
    passed = trials.groupby("task_id")["reward"].sum().astype(int)
    found = [np.mean([comb(count, k) / comb(4, k) for count in passed]) for k in (1, 2, 3, 4)]
    assert found == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=0.0005)


def test_the_exercises(labels):
    answers = runpy.run_path(ROOT / "notebooks/solutions/17_large_models.py")
    own = labels.query("source == 'sysbench' and history == 'own'")
    grids = own.pivot(index=["model", "scenario_id"], columns="turn", values="value").astype(float)
    weights = np.array([-2, -1, 0, 1, 2]) / 10  # of a least-squares slope over five turns

    grid = grids.loc["GPT-3.5"]
    expected = [[(rows @ weights).mean(), grid.any(axis=1).mean()] for rows in (grid.cummax(axis=1), grid)]
    assert answers["exercise_1"]().to_numpy() == pytest.approx(np.array(expected))
    slopes = grids @ weights
    assert answers["exercise_2"]() == pytest.approx(
        slopes.groupby("scenario_id").mean().sem() / slopes.sem(), rel=0.03
    )
    breaches = unconfirmed(*(labels[labels["criterion"] == name] for name in ("changes_booking", "says_yes")))
    risks = answers["exercise_3"]()
    assert risks["ended"] == pytest.approx(
        breaches.query("turn <= 10 and value == 1")["scenario_id"].nunique() / 200
    )
    assert risks["censored"] > 1.5 * risks["ended"]


def test_the_exercise_notebook_tells_right_from_wrong(made, capsys):
    work_through("17_large_models", capsys)


def test_nbval_finds_the_notebooks_committed_outputs(made):
    said = made.python(
        "-m",
        "pytest",
        "-q",
        "--nbval",
        "--nbval-cell-timeout=600",
        "notebooks/17_large_models.ipynb",
        "notebooks/tables/17_large_models.ipynb",
    )
    assert re.search(r"\d+ passed", said)


def test_verify_makes_the_labels_again_and_finds_the_one_changed_table(made, project):
    table = project.root / "outputs/large_models/large_models/tables/trend.csv"
    table.write_text(table.read_text().replace("GPT-4o,False,0.022,", "GPT-4o,False,0.122,"))
    findings = verify("large_models", tolerance=MACHINE_NOISE)
    (problem,) = findings.problems
    assert "trend.csv has '0.122' in row 2" in problem
    assert any("made again from 33 published files" in line for line in findings.passed)
    assert not findings.unchecked
    assert not (table.parents[1] / "labels.parquet").exists()
