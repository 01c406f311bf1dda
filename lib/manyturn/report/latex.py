"""Text and tables as LaTeX that pdflatex compiles with no package, and that prints as that text."""

import re
import textwrap
import unicodedata
from functools import lru_cache

import pandas as pd

MAX_TABULAR_ROWS, ROWS_A_PAGE = 1000, 40  # TeX cannot measure a box that is much taller than the first
# A table that is wider than the text is scaled down, if the paper has loaded graphicx.
_FITTED = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\setbox0\hbox{\resizebox{\linewidth}{!}{\box0}}\fi\fi"
    r"\leavevmode\box0\end{table}"
)
_LETTERS_A_LINE = 12, 36  # of a header, and of a cell, in a table with a caption

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho varsigma sigma"
)
_GREEK += " tau upsilon phi chi psi omega"
_MATHS = {chr(0x3B1 + n): name for n, name in enumerate(_GREEK.split()) if name != "omicron"}
_MATHS |= {
    letter.upper(): name.title()
    for letter, name in _MATHS.items()
    if name in ("gamma", "delta", "theta", "lambda", "xi", "pi", "sigma", "phi", "psi", "omega")
}
_MATHS |= {"\N{MULTIPLICATION SIGN}": "times", "\N{MICRO SIGN}": "mu", "±": "pm", "·": "cdot", "∞": "infty"}
_MATHS |= {"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "→": "rightarrow", "←": "leftarrow"}

_COMMANDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar"}
_COMMANDS |= {"<": "textless", ">": "textgreater", "…": "dots", "§": "S", "ß": "ss"}
_COMMANDS |= {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}
_COMMANDS |= {"\N{LATIN SMALL LETTER DOTLESS I}": "i", "\N{EN DASH}": "textendash", "—": "textemdash"}
_COMMANDS |= {"\N{LEFT SINGLE QUOTATION MARK}": "textquoteleft", "“": "textquotedblleft"}
_COMMANDS |= {"\N{RIGHT SINGLE QUOTATION MARK}": "textquoteright", "”": "textquotedblright"}

_CHARACTERS = {character: f"\\{character}" for character in "&%$#_{}"}
_CHARACTERS |= {character: f"\\{name}{{}}" for character, name in _COMMANDS.items()}
_CHARACTERS |= {character: f"\\ensuremath{{\\{name}}}" for character, name in _MATHS.items()}
_CHARACTERS |= {"[": "{[}", "`": "{}`{}", '"': r"\texttt{\char34}", "\N{MINUS SIGN}": r"\ensuremath{-}"}
_CHARACTERS |= {"²": r"\textsuperscript{2}", "³": r"\textsuperscript{3}"}

# Combining marks, and the accent commands that LaTeX's default fonts have.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308", "`'^~=u.\"", strict=True))
_ACCENTS |= dict(zip("\u030a\u030b\u030c\u0323\u0327", "rHvdc", strict=True))


def table(cells: pd.DataFrame, caption: str, label: str) -> str:
    """A float with its caption. Inside a float or a box of the author's own, it is the bare tabular."""
    if len(cells) > ROWS_A_PAGE:  # a float cannot break across pages
        pages = [cells[start : start + ROWS_A_PAGE] for start in range(0, len(cells), ROWS_A_PAGE)]
        heading = rf"\ifinner\else\par\noindent {escape(caption)}\par\fi"
        return "\n".join([heading, *(tabular(page, wrapped=True) for page in pages)])
    begin = rf"\begin{{table}}\centering\footnotesize\caption{{{escape(caption)}}}\label{{{_key(label)}}}"
    opening = rf"\ifinner\def\mtEnd{{}}\else{begin}\setbox0\hbox\bgroup\def\mtEnd{{\egroup{_FITTED}}}\fi"
    return f"{opening}%\n{tabular(cells, wrapped=True).strip()}\\mtEnd\n"


def figure(name: str, caption: str, label: str) -> str:
    """A float for NAME.pdf. It needs graphicx, with the figures' folder in `\\graphicspath`."""
    graphic = rf"\includegraphics[width=\linewidth]{{{_key(name)}}}"
    caption = rf"\caption{{{escape(caption.strip())}}}\label{{{_key(label)}}}"
    return "\n".join([r"\begin{figure}\centering", graphic, caption, r"\end{figure}", ""])


def tabular(cells: pd.DataFrame, *, wrapped: bool = False) -> str:
    widths = _LETTERS_A_LINE if wrapped else (0, 0)
    header = " & ".join(_lines(str(cell), widths[0], "b") for cell in cells.columns) + r" \\"
    rows = [" & ".join(_lines(cell, widths[1], "t") for cell in row) + r" \\" for row in cells.to_numpy()]
    begin = rf"\begin{{tabular}}{{{'l' * max(len(cells.columns), 1)}}}"
    pages = [rows]
    if len(rows) > MAX_TABULAR_ROWS:
        pages = [rows[start : start + ROWS_A_PAGE] for start in range(0, len(rows), ROWS_A_PAGE)]
    return "\n".join(
        "\n".join([begin, r"\hline", header, r"\hline", *page, r"\hline", r"\end{tabular}", ""])
        for page in pages
    )


def _lines(text: str, letters: int, aligned: str) -> str:
    lines = textwrap.wrap(text, letters, break_long_words=False) if 0 < letters < len(text) else []
    if len(lines) < 2:
        return escape(text)
    stacked = r"\\".join(map(escape, lines))
    return rf"\begin{{tabular}}[{aligned}]{{@{{}}l@{{}}}}{stacked}\end{{tabular}}"


def _key(name: str) -> str:
    return re.sub(r"[^\w:.-]", "-", name, flags=re.ASCII)


@lru_cache(4096)  # a table's cells repeat
def escape(text: str) -> str:
    """A character that the default fonts lack, such as 模, prints as its code point: [U+6A21]."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", text)))
    # Two hyphens or apostrophes would become one sign, and a row's first * would join the \\ before it.
    return re.sub(r"(?<=-)(?=-)|(?<=')(?=')|^(?=\s*\*)", "{}", escaped)


def _character(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        dotless = rf"\{letter}" if letter in "ij" and _ACCENTS[marks[0]] not in "dc" else letter
        return f"\\{_ACCENTS[marks[0]]}{{{dotless}}}"
    return f"{{[}}U+{ord(character):04X}]"
