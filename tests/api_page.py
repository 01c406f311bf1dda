"""Writes docs/api.md from the docstrings: python tests/api_page.py"""

import importlib
import inspect
import re
import textwrap
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs/api.md"
MODULES = ["mt", "mt.stats", "mt.judges", "mt.raters", "mt.safeguards", "mt.diversity", "mt.report"]
OPENING = """\
# The Python API

Only required arguments are shown. `help(name)`, as in `help(mt.stats.rate)`, has the rest. The examples run
as tests, after `import manyturn as mt, pandas as pd`. `python tests/api_page.py` writes this page.
"""


def public(module):
    imported = importlib.import_module(module.replace("mt", "manyturn", 1))
    things = {name: getattr(imported, name) for name in imported.__all__}
    return {name: thing for name, thing in things.items() if not inspect.ismodule(thing)}


def docstring(thing):
    """Its own: neither a base class's, nor the signature that a dataclass makes up."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if text.startswith(f"{thing.__name__}(") else text


def signature(name, thing):
    """A function with the arguments that it requires, or a class by its name."""
    if inspect.isclass(thing):
        return name
    required = [
        each.name
        for each in inspect.signature(thing).parameters.values()
        if each.default is each.empty and each.kind is not each.VAR_KEYWORD
    ]
    return f"{name}({', '.join(required)})"


def entry(name, thing):
    if not callable(thing):
        return f"- `{name}`: `{thing!r}`\n"
    summary, *paragraphs = docstring(thing).split("\n\n")
    sentence = re.split(r"(?<=\.) ", " ".join(summary.split()))[0]
    examples = [f"```pycon\n{text}\n```\n" for text in paragraphs if text.startswith(">>>")]
    return f"- `{signature(name, thing)}`: {sentence}\n" + textwrap.indent("".join(examples), "  ")


def page():
    sections = (
        f"## `{module}`\n\n" + "".join(entry(name, thing) for name, thing in public(module).items())
        for module in MODULES
    )
    return "\n".join([OPENING, *sections])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
