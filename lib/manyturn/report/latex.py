"""Any text as LaTeX that pdflatex compiles with no package, and that prints as that text."""

import re
import unicodedata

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
