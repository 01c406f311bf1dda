"""The exercise notebooks and their checks. tests/large_models has the one that needs others' files."""

import re
import runpy

import nbformat
import numpy as np
import pandas as pd
import pytest

from exercise_notebooks import FOLDER, work_through
from projects import ROOT

NAMES = sorted(path.stem for path in (ROOT / "notebooks/solutions").glob("*.py"))
SOLUTIONS = """
def half():
    return 0.5

def exercise_1():
    return {"a": half(), "b": 2 / 3}

def exercise_2():
    return 0.25, 59
"""


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("17_large_models", "18_assistant")])
def test_each_check_tells_a_blank_a_right_and_a_wrong_answer_apart(name, capsys, monkeypatch):
    monkeypatch.chdir(FOLDER)
    work_through(name, capsys)


def test_the_assistants_exercises_make_their_labels_outside_the_project(project, capsys):
    run = project.read_run("assistant")
    run["studies"]["assistant"] |= {"per_rule": 4, "turns": 2}
    project.write_run("assistant", **run)
    before = set(project.root.rglob("*"))
    work_through("18_assistant", capsys)
    assert set(project.root.rglob("*")) == before


@pytest.mark.parametrize("name", NAMES)
def test_it_is_committed_blank_and_its_links_lead_somewhere(name):
    cells = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4).cells
    assert not any(cell.get("outputs") for cell in cells)
    links = re.findall(r"\]\(([^)#]+)", "".join(c.source for c in cells if c.cell_type == "markdown"))
    assert links
    assert [link for link in links if not (FOLDER / link).exists()] == []


@pytest.fixture
def exercises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Snakefile").touch()
    toy = runpy.run_path(FOLDER / "marking.py")["Exercises"]("toy")
    toy.file.parent.mkdir(parents=True)
    toy.file.write_text(SOLUTIONS)
    return toy


@pytest.mark.parametrize(
    ("number", "answer", "said"),
    [
        (1, {"b": 0.667, "a": np.float32(0.5)}, "Right."),
        (1, pd.Series({"a": 0.5, "b": 0.667}), "Right."),
        (1, {"a": 0.5, "b": 0.66}, "Look again at 'b'. Think."),
        (1, {"a": 0.5, "b": np.nan}, "Look again at 'b'. Think."),
        (1, {"a": 50, "b": 66.7}, "not percentages"),
        (1, {"a": 0.5, "b": ...}, "Give one number for 'b'"),
        (1, {"a": pd.Series([0.5]), "b": "2/3"}, "Give one number for 'a', 'b'"),
        (1, pd.DataFrame({"a": [0.5]}), "Give one number for your answer"),
        (1, None, "Give one number for your answer"),
        (1, {"a": 0.5}, "Keep the form"),
        (1, 0.5, "Keep the form"),
        (2, {"share": 0.25, "count": 59}, "Right."),
        (2, {"share": 0.25, "count": 58}, "Look again at 'count'"),
        (2, 0.25, "Keep the form"),
    ],
)
def test_what_a_check_says(exercises, capsys, number, answer, said):
    exercises.check(number, answer, "Think.")
    assert said in capsys.readouterr().out


def test_with_the_solutions_removed_nothing_is_called_right_and_nothing_raises(exercises, capsys):
    exercises.file.unlink()
    exercises.check(1, {"a": ..., "b": ...}, "Think.")
    exercises.check(1, {"a": 0.5, "b": 2 / 3}, "Think.")
    exercises.solution(1)
    said = [line.split(".")[0] for line in capsys.readouterr().out.splitlines()]
    assert said == ["Not attempted", "Not checked", "This copy has no solutions"]
