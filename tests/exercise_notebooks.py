"""Working through an exercise notebook in this process, as a student would."""

import re
import sys
from functools import cache
from unittest.mock import patch

import nbformat
import pandas as pd

from projects import ROOT

FOLDER = ROOT / "notebooks/exercises"


def opened(name):
    """The names that its first code cell makes, and for each exercise the answer's cell and the check's."""
    cells = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4).cells
    first, *rest = (cell.source for cell in cells if cell.cell_type == "code")
    names = {}
    with patch.object(sys, "path", [str(FOLDER), *sys.path]):  # a kernel starts in its notebook's folder
        exec(first, names)
    names["exercises"].solve = cache(names["exercises"].solve)
    return names, list(zip(rest[::2], rest[1::2], strict=True))


def filled(form, solved):
    """The answer cell's own form, with the solution's numbers in it."""
    if form is ...:
        return solved
    return dict(zip(form, solved, strict=True)) if isinstance(solved, tuple) else {k: solved[k] for k in form}


def work_through(name, capsys):
    names, pairs = opened(name)
    exercises = names["exercises"]
    assert len(re.findall(r"(?m)^def exercise_", exercises.file.read_text())) == len(pairs)

    def said(source, **answer):
        capsys.readouterr()
        exec(source, names | answer)
        return capsys.readouterr().out

    for number, (blank, check) in enumerate(pairs, start=1):
        exec(blank, names)
        assert said(check).startswith("Not attempted.")
        with patch.object(exercises, "check") as spy:
            said(check)
        given, variable = spy.call_args.kwargs, f"answer_{number}"
        right = filled(names[variable], given.get("part", lambda whole: whole)(exercises.solve(number)))
        assert said(check, **{variable: right}) == "Right.\n"
        for key, value in right.items() if isinstance(right, dict) else [(None, right)]:
            assert pd.notna(value)
            off = value * 1.02 or 0.01
            verdict = said(check, **{variable: off if key is None else right | {key: off}})
            assert verdict.startswith("Not yet.")
            assert given["hint"] in verdict

        with patch.object(sys.modules["marking"], "display") as display:
            said(check.replace("# exercises.solution", "exercises.solution"))
        code, result = display.call_args.args
        assert re.findall(r"def exercise_(\d)", code.data) == [str(number)]
        assert result is exercises.solve(number)
