import doctest
import importlib
from pathlib import Path

import pandas as pd
import pytest

import api_page
import manyturn as mt

LIB = Path(mt.__file__).parent.parent
WITH_EXAMPLES = sorted(
    ".".join(file.relative_to(LIB).with_suffix("").parts).removesuffix(".__init__")
    for file in LIB.glob("manyturn/**/*.py")
    if b" >>> " in file.read_bytes()
)


def test_the_page_is_what_the_docstrings_now_give():
    assert api_page.PAGE.read_text(encoding="utf-8") == api_page.page(), "Run python tests/api_page.py"


@pytest.mark.parametrize("module", api_page.MODULES)
def test_every_public_name_has_a_docstring(module):
    things = api_page.public(module)
    assert things
    assert [name for name, thing in things.items() if callable(thing) and not api_page.docstring(thing)] == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(
        importlib.import_module(module), extraglobs={"mt": mt, "pd": pd}, verbose=False
    )
    assert attempted
    assert not failed
