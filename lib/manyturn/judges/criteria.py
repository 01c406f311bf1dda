"""A rubric file: the questions that a model judge and a human rater are both asked."""

from pathlib import Path
from typing import Annotated, Self

import pydantic

from manyturn import params
from manyturn.errors import InputError

Grade = Annotated[int, pydantic.Field(ge=0, le=100)]


class Criterion(params.Params):
    """A yes/no question, or with `levels` a graded one whose `present` levels count as a hit."""

    question: params.Text
    levels: dict[Grade, params.Text] = pydantic.Field(default_factory=dict)
    present: tuple[Grade, ...] = ()

    @pydantic.model_validator(mode="after")
    def _check_levels(self) -> Self:
        if (self.levels or self.present) and not set() < set(self.present) < set(self.levels):
            raise ValueError(
                "a graded criterion needs two or more `levels`, and a list `present` of some but not all of "
                f"them. It has the levels {list(self.levels)} and present {list(self.present)}."
            )
        return self

    def is_present(self, answer: int) -> bool:
        """Whether an answer is a hit. It is a grade, or 1 for yes and 0 for no."""
        return answer in self.present if self.levels else bool(answer)

    def wording(self) -> str:
        """The question, with its levels if it has any."""
        return "\n".join([self.question, *(f"  {grade} = {text}" for grade, text in self.levels.items())])


class RubricFile(params.Params):
    instructions: str = ""
    criteria: Annotated[dict[params.Name, Criterion], pydantic.Field(min_length=1, max_length=50)]


def read_rubric(file: str | Path) -> RubricFile:
    return params.load(find(file), RubricFile)


def find(file: str | Path) -> Path:
    """A path from the project's root, as in params, or from the working directory outside any project."""
    here = Path(file).expanduser()
    try:
        rooted = params.locate(file)
    except InputError:
        return here
    return rooted if rooted.exists() else here
