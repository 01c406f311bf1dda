"""The user's price table: what a million tokens cost, read and written, for each model."""

import re
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from manyturn.errors import InputError
from manyturn.readers import tables

Amount = TypeVar("Amount", float, np.ndarray)

_CURRENCY = "$€£¥ \u00a0"


class Price(NamedTuple):
    input: float  # for a million tokens
    output: float

    def of(self, read: Amount, written: Amount) -> Amount:
        return (read * self.input + written * self.output) / 1e6


class Prices(dict[str, Price]):
    """By the model's name, in lower case."""

    def find(self, model: str) -> Price | None:
        return self.get(model.casefold())


def read_prices(path: str | Path) -> Prices:
    """A table with the columns `model`, `input` and `output`, in any one currency."""
    prices = Prices()
    for line, model, *cells in tables.read_table(path, ["model", *Price._fields]).itertuples():
        place = tables.place(path, line)
        price = Price(*(_amount(cell, place, name) for cell, name in zip(cells, Price._fields, strict=True)))
        if not model:
            raise InputError(f"{place}: the model has no name. Give the `name` that the run file has for it.")
        if prices.setdefault(model.casefold(), price) != price:
            raise InputError(f"{place}: {model!r:.80} has another price above. Remove one of the rows.")
    return prices


def _amount(cell: str, place: str, column: str) -> float:
    bare = cell.strip(_CURRENCY)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", bare):
        raise InputError(f"{place}: the comma in {cell!r} may mark thousands or decimals. Write it without.")
    amount = tables.number(bare)
    if amount is None or not 0 <= amount < 1e12:
        raise InputError(
            f"{place}: {column} is {cell!r:.40}. Write the price of a million tokens, such as 2.50, or 0."
        )
    return amount
