"""A measured figure beside its target, and the table of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    form: str  # how the value and its target are written
    at_least: float = -math.inf
    at_most: float = math.inf
    detail: str = ""

    @property
    def met(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    @property
    def verdict(self) -> str:
        return self.target and ("met" if self.met else "MISSED")

    @property
    def target(self) -> str:
        if math.isinf(self.at_least) and math.isinf(self.at_most):
            return ""
        sign, bound = ("≥", self.at_least) if math.isfinite(self.at_least) else ("≤", self.at_most)
        return f"{sign} {self.form.format(bound)}"


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Call it in a fresh process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def show(rows: Mapping[str, Sequence[Figure]]) -> None:
    """Print Markdown, as docs/performance.md holds it."""
    header = ["Row", "What", "Measured", "Target", "Verdict", "From"]
    lines = [
        [f"`{row}`", f.name, f.form.format(f.value), f.target, f.verdict, f.detail]
        for row, figures in rows.items()
        for f in figures
    ]
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    for line in (header, ["-" * width for width in widths], *lines):
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
