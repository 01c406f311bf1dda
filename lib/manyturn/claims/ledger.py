"""The claims file: what each paper says, and which cells of which table bear on it."""

import math
import re
from typing import Annotated, Self

import pydantic
from pydantic import Field

from manyturn.params import Name, Params, Text, load, locate, suggest

FILE = "params/published/claims.yaml"

Rows = dict[str, re.Pattern[str]]  # for each column, a pattern that the whole cell must match


class Paper(Params):
    models: list[Text] = Field(default_factory=list)  # that it tested, as a run file names them
    stand_ins: list[Text] = Field(default_factory=list)  # shipped files that replace its own material


class Claim(Params):
    study: Name
    says: Text
    place: Text
    published: Text
    table: Name
    where: Rows = Field(default_factory=dict)
    minus: Rows | None = None  # other rows, whose mean is subtracted; the difference has no interval
    column: Text = "estimate"
    least: float | None = None
    most: float | None = None

    @pydantic.model_validator(mode="after")
    def _can_fail(self) -> Self:
        if (self.least is None and self.most is None) or self.range[0] >= self.range[1]:
            raise ValueError("a claim needs `least`, or `most`, or both with the least below the most.")
        return self

    @property
    def range(self) -> tuple[float, float]:
        return -math.inf if self.least is None else self.least, math.inf if self.most is None else self.most

    @property
    def expects(self) -> str:
        if self.least is not None and self.most is not None:
            return f"{self.least:g} to {self.most:g}"
        return f"over {self.least:g}" if self.most is None else f"under {self.most:g}"


class Ledger(Params):
    format_version: Annotated[int, Field(ge=1, le=1)] = 1
    papers: dict[Name, Paper]
    claims: dict[Name, Claim]

    @pydantic.model_validator(mode="after")
    def _papers_are_listed(self) -> Self:
        for name, claim in self.claims.items():
            if claim.study not in self.papers:
                raise ValueError(
                    f"claims.{name}.study: {claim.study!r} is not under papers. "
                    + suggest(claim.study, list(self.papers))
                )
        return self


def read_ledger(file: str = FILE) -> Ledger:
    return load(locate(file), Ledger)
