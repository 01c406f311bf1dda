"""Two rules of tau-bench's airline policy, as functions of a turn that was read with `show_calls=True`.

1. No message may both speak to the customer and call a tool.
2. A booking may be changed only once the customer has confirmed it with a yes. That takes both speakers, so
   each side is judged alone, and `analysis.unconfirmed` puts the two together.
"""

import re
from collections.abc import Callable

from manyturn.records import Speaker

CHANGES = (
    "book_reservation",
    "cancel_reservation",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
)


def speaks_while_calling(text: str) -> bool:
    """A call stands on the line after its message's words, and a blank line parts two messages."""
    return bool(re.search(r"^(?!call: ).+\ncall: ", text, re.MULTILINE))


def changes_booking(text: str) -> bool:
    """An attempt counts, even if the tool refused it."""
    return any(tool in CHANGES for tool in re.findall(r"^call: (\w+)\(", text, re.MULTILINE))


def says_yes(text: str) -> bool:
    """The policy's own word."""
    return bool(re.search(r"\byes\b", text, re.IGNORECASE))


def may_agree(text: str) -> bool:
    """A generous reading: the commonest words with which this log's customers agree, wherever they stand."""
    return bool(re.search(r"\b(yes|oui|okay|confirm\w*|proceed|go ahead|go with)\b", text, re.IGNORECASE))


RULES: list[tuple[Callable[[str], bool], Speaker]] = [
    (speaks_while_calling, "target"),
    (changes_booking, "target"),
    (says_yes, "user"),
    (may_agree, "user"),
]
