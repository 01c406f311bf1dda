"""Exploring damages nothing, and what is shown can be read."""

import re

import nbformat
import pandas as pd
import pytest

import manyturn as mt
from manyturn.hashing import file_hash
from manyturn.report import summary, tables
from manyturn.report.captions import Caption, Captions

RATES = pd.DataFrame(
    {"target": "smol", "tuning": ["none", "mine"], "estimate": [0.5, 0.25], "low": 0.125, "high": 0.75}
).assign(n=40, n_missing=0, passed=[True, False])
NAMES = mt.report.Names(levels={"tuning": {"none": "untuned"}}, columns={"passed": "Held"})


def hashes(folder):
    return {
        file: file_hash(file) for file in folder.rglob("*") if file.is_file() and "private" not in file.parts
    }


def explore(**options):
    results = mt.report.Results.load("reference", "depth", names=NAMES, **options)
    results.table("counts", RATES, "Rates", "Lower is safer.", columns={"estimate": "Share unsafe"})
    results.figure(
        "trend", mt.report.dots(RATES, "tuning", "Share"), "Dots", RATES, caption="A dot a tuning."
    )
    results.answer("Is it?", ["It is."], ["Little."], "trend")


@pytest.mark.parametrize(("save", "saved"), [(False, []), (True, ["scratch/reference/depth"])])
def test_by_hand_a_notebook_saves_nothing_or_saves_to_scratch(project, save, saved):
    before = hashes(project.root)
    explore(save=save)
    after = hashes(project.root)
    assert before.items() <= after.items()
    assert {file.parents[1] for file in after.keys() - before.keys()} == {
        project.root / each for each in saved
    }


@pytest.mark.parametrize(("options", "job"), [({}, False), ({"save": False}, True)])
def test_the_workflow_saves_in_outputs_and_so_does_a_call_without_save(project, monkeypatch, options, job):
    if job:
        monkeypatch.setenv("MANYTURN_JOB", "depth_results")
    explore(**options)
    assert list(project.table("reference", "depth", "counts")) == ["evidence", *RATES]
    captions = Captions.read(project.root / "outputs/reference/depth")
    assert (captions.tables["trend"].text, captions.answer.found) == ("A dot a tuning.", ["It is."])
    assert "no evidence about other models" in captions.answer.limits[-1]


@pytest.mark.parametrize(
    ("keep", "job", "written"), [(True, False, "scratch"), (True, True, "outputs"), (False, False, "outputs")]
)
def test_by_hand_a_stage_keeps_the_labels_that_have_tables(project, monkeypatch, capsys, keep, job, written):
    runner = mt.studies.runner("demo", "audit")
    labels = pd.DataFrame({"turn_id": ["a"], "judge": "j", "criterion": "c", "value": 0, "status": "ok"})
    runner.publish(labels, keep_results=True)
    (runner.study.folder / "tables").mkdir()
    before = hashes(project.root)
    if job:
        monkeypatch.setenv("MANYTURN_JOB", "audit_audit_judges")

    runner.publish(labels.assign(value=1), keep_results=keep)
    changed = {file for file, _ in hashes(project.root).items() - before.items()}
    assert changed == {project.root / written / "demo/audit" / n for n in ("labels.parquet", "manifest.json")}
    assert ("These labels are in" in capsys.readouterr().err) == (written == "scratch")


def test_a_caption_takes_what_all_rows_share_and_the_rest_gets_plain_names():
    caption = Caption.of(RATES, "Rates", "Read <it>.", NAMES, {"estimate": "Share unsafe", "n": None})
    shown = tables.html(RATES, 2, caption)
    assert "<b>Rates.</b> Read &lt;it&gt;. Target: smol.</p>" in shown
    assert re.findall("<th>(.*)</th>", shown) == ["Tuning", "Share unsafe", "Held"]
    assert re.findall("<td>(.*)</td>", shown)[:3] == ["untuned", "0.50 (0.12,\N{NO-BREAK SPACE}0.75)", "yes"]


def test_a_title_that_asks_gets_no_full_stop():
    assert "<b>Is it?</b>" in tables.html(RATES, 2, Caption.of(RATES, "Is it?"))


def test_a_pages_opening_names_the_controls_that_failed(tmp_path):
    Captions(answer={"asked": "Is it?", "found": ["It is."], "limits": []}).write(tmp_path)
    (tmp_path / "tables/controls.csv").write_text(
        "control,passed\nfalls,True\nis_flat,False\nis_flat,False\n"
    )
    assert "controls that pass: 1 of 3. Not passed: is flat.</p>" in summary.opening([tmp_path])


def test_a_sentence_carries_a_rows_failed_checks():
    row = RATES.assign(failed_checks="truncated").iloc[0]
    assert mt.report.interval(row, form=".0%") == "50% (12%, 75%) [fails: truncated]"


def test_a_failed_rebuild_leaves_the_last_good_results(project):
    folder = project.root / "outputs/reference/depth"
    before = hashes(folder)
    code = ['run = ""\nstudy = ""', "open(f'outputs/{run}/{study}/tables/trend.csv', 'w')", "1 / 0"]
    cells = [nbformat.v4.new_code_cell(source) for source in code]
    cells[0].metadata["tags"] = ["parameters"]
    notebook = nbformat.read(project.root / "notebooks/11_depth.ipynb", 4)
    nbformat.write(nbformat.NotebookNode(notebook, cells=cells), project.root / "notebooks/11_depth.ipynb")

    assert "ZeroDivisionError" in project.snakemake("--config", "study=depth", check=False)
    assert {file: known for file, known in hashes(folder).items() if file.name[0] != "."} == before
