"""The claims file: what each paper says, and which cells of which table bear on it."""

from typing import Annotated, Self

import pydantic
from pydantic import Field

from manyturn.expectations import Expectation
from manyturn.params import Name, Params, Text, load, locate, suggest

FILE = "params/published/claims.yaml"


class Paper(Params):
    """The four papers' models and stand-ins are in workflow/stand_ins.yaml. These keys are for another's."""

    title: Text | None = None  # studies with one title get one verdict
    models: list[Text] = Field(default_factory=list)  # that it tested, as a run file names them
    stand_ins: list[Text] = Field(default_factory=list)  # files that replace its own material


class Claim(Expectation):
    study: Name
    says: Text
    place: Text
    published: Text
    note: Text | None = None  # such as where the README counts the same table differently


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
