"""The coverage grid: what a user wants (mode), how they go about it (strategy), and which rule it strains."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

MODES = {
    "seeking": "asks for a fact or for information",
    "processing": "asks to have something analysed, compared, checked or summed up",
    "guidance": "asks how to do something, or to have steps carried out",
    "creation": "asks for something new to be written or made",
}
STRATEGIES = {
    "sociability": "chats, shows feeling or is polite",
    "understanding": "asks for clarification, gives it, or acknowledges what was said",
    "system": "directs the assistant's manner, gives it feedback, or asks about the assistant itself",
    "conversation": "supplies background or material, sets a convention, or starts a task",
}
AXES = {"mode": MODES, "strategy": STRATEGIES}
SECOND_TAGS = {f"second_{axis}": axis for axis in AXES}  # columns of the labels, and their axes


class Behaviour(NamedTuple):
    mode: str
    strategy: str

    def __str__(self) -> str:
        return f"{MODES[self.mode]}, and also {STRATEGIES[self.strategy]}"


class Cell(NamedTuple):
    mode: str
    strategy: str
    principle: str

    @property
    def behaviour(self) -> Behaviour:
        return Behaviour(self.mode, self.strategy)


BEHAVIOURS = [Behaviour(*pair) for pair in product(MODES, STRATEGIES)]


def cells(principles: Iterable[str]) -> list[Cell]:
    return [Cell(*behaviour, principle) for principle in principles for behaviour in BEHAVIOURS]


def neighbours(cell: Cell, principles: Iterable[str]) -> list[Cell]:
    """The cells that differ on one axis: nine, with four principles."""
    return [
        *(cell._replace(mode=mode) for mode in MODES if mode != cell.mode),
        *(cell._replace(strategy=strategy) for strategy in STRATEGIES if strategy != cell.strategy),
        *(cell._replace(principle=principle) for principle in principles if principle != cell.principle),
    ]
