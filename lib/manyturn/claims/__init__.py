"""The papers' headline claims beside a run's tables, and checks of the papers' own arithmetic."""

from manyturn.claims import arithmetic
from manyturn.claims.ledger import Claim, Ledger, read_ledger
from manyturn.claims.summary import summarise
from manyturn.claims.verdicts import assess, differences, macros
from manyturn.expectations import compare

__all__ = [
    "Claim",
    "Ledger",
    "arithmetic",
    "assess",
    "compare",
    "differences",
    "macros",
    "read_ledger",
    "summarise",
]
