"""Headline numbers as LaTeX macros, so that a paper's text follows the results."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from manyturn import disk
from manyturn.errors import InputError
from manyturn.report.latex import escape

PREFIX = "mt"  # keeps names such as `delta` and `large` clear of LaTeX's own
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")


def macro_name(name: str) -> str:
    """LaTeX allows only letters, so `depth-first-turn-1` becomes `mtDepthFirstTurnOne`."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    if not (words := re.findall(r"[A-Za-z]+|\d", plain)):
        raise InputError(f"The name {name!r} has no Latin letter or digit to make a macro of. Rename it.")
    return PREFIX + "".join(_DIGITS[int(w)] if w.isdigit() else w[0].upper() + w[1:] for w in words)


def write_macros(values: Mapping[str, str], path: str | Path) -> None:
    """Write a `\\newcommand` for each value, in a file for a paper's preamble to `\\input`."""
    names: dict[str, str] = {}
    for name in values:
        if (other := names.setdefault(macro_name(name), name)) != name:
            raise InputError(f"{other!r} and {name!r} would both be \\{macro_name(name)}. Rename one.")
    lines = (f"\\newcommand{{\\{macro}}}{{{escape(str(values[name]))}}}\n" for macro, name in names.items())
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    disk.write(Path(path), "".join(lines))
