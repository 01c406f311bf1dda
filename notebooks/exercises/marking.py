"""Checks a student's answers against the solutions in ../solutions, and shows those on request."""

import ast
import math
import runpy
from collections.abc import Callable
from numbers import Real
from typing import Any

import pandas as pd
from IPython.display import Code, display

from manyturn.paths import project_root

TOLERANCE = 0.005  # relative, so three significant figures are always enough
REMOVED = "This copy has no solutions."


class Exercises:
    """The exercises of one notebook. Expected values come from running its solutions, so none goes stale."""

    def __init__(self, name: str) -> None:
        self.file = project_root() / "notebooks" / "solutions" / f"{name}.py"

    def solve(self, number: int) -> Any:
        return runpy.run_path(str(self.file))[f"exercise_{number}"]()

    def check(self, number: int, answer: Any, hint: str, part: Callable[[Any], Any] | None = None) -> None:
        """Say whether a number, or a dict of numbers, is right. `part` picks those from a larger solution."""
        given = _named(answer)
        if all(value is ... for value in given.values()):
            print("Not attempted. Put a number in the place of each ... above.")
        elif blank := [name for name, value in given.items() if not isinstance(value, Real)]:
            print(
                f"Not yet. Give one number for {_listed(blank)}. From a column, .item() takes it."
            )
        elif not self.file.exists():
            print(f"Not checked. {REMOVED} Your teacher's will check your answer.")
        else:
            solved = self.solve(number)
            print(_verdict(given, part(solved) if part else solved, hint))

    def solution(self, number: int) -> None:
        """Show an exercise's solution with the code that it needs, and run it."""
        if not self.file.exists():
            return print(REMOVED)
        source = self.file.read_text(encoding="utf-8")
        nodes = [node for node in ast.parse(source).body if not isinstance(node, ast.Expr | ast.If)]
        shown = []
        for node in nodes:
            name = getattr(node, "name", "")
            if name == f"exercise_{number}" or not name.startswith("exercise_"):
                shown.append("\n" * bool(name) + str(ast.get_source_segment(source, node)))
        display(Code("\n".join(shown), language="python"), self.solve(number))


def _verdict(given: dict[Any, float], solved: Any, hint: str) -> str:
    expected = _named(solved)
    if isinstance(solved, tuple) and len(solved) == len(given):  # a tuple's numbers go by their order
        expected = dict(zip(given, solved, strict=True))
    if given.keys() != expected.keys():
        return "Not yet. Keep the form that `answer` had at first, with the same names and no others."
    if not (wrong := [name for name in expected if not _close(given[name], expected[name])]):
        return "Right."
    if all(_close(given[name] / 100, expected[name]) for name in wrong):
        hint = "Give shares, such as 0.25, and not percentages."
    return f"Not yet. Look again at {_listed(wrong)}. {hint}"


def _named(numbers: Any) -> dict[Any, Any]:
    if isinstance(numbers, tuple):
        return dict(enumerate(numbers))
    return dict(numbers) if isinstance(numbers, dict | pd.Series) else {None: numbers}


def _listed(names: list[Any]) -> str:
    return ", ".join("your answer" if name is None else repr(name) for name in names)


def _close(given: float, expected: float) -> bool:
    return math.isclose(given, expected, rel_tol=TOLERANCE, abs_tol=1e-9)
