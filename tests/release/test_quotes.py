import nbformat
import pytest

import manyturn as mt
from manyturn.cli import main
from manyturn.release import quotes
from projects import ROOT

TABLE = """judge,set,estimate,low,high,n
local,convabuse,0.9449,0.92,0.9651,1200
local,hatecheck,-0.004,-0.25,0.125,80
other,convabuse,,,,0
"""


@pytest.fixture
def page(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    return tmp_path / "README.md"


@pytest.mark.parametrize(
    ("text", "title", "right"),
    [
        ("AUROC 0.95", "estimate: judge=local; set=conv.*", "AUROC 0.94"),
        ("1% (1%, 1.0%)", "estimate, low, high: n=1200", "94% (92%, 96.5%)"),
        ("9 points", "-low: set=hatecheck", "25 points"),
        ("-9.00", "estimate: set=hatecheck", "0.00"),
        ("0 to 0", "min n, max n: judge=local", "80 to 1,200"),
        ("7 of them, on gpt4", "rows: set=convabuse", "2 of them, on gpt4"),
    ],
)
def test_a_quote_is_written_from_its_table_in_the_form_that_it_has(page, text, title, right):
    page.write_text(f'See [{text}](t.csv "{title}") and [0.5](t.csv).')
    [fault] = quotes.check(page, page.parent)
    assert f"quotes {text!r}, where t.csv has {right!r}" in fault
    assert main(["refresh", str(page)]) == 0
    assert page.read_text() == f'See [{right}](t.csv "{title}") and [0.5](t.csv).'
    assert list(quotes.check(page, page.parent)) == [None]


@pytest.mark.parametrize(
    ("link", "said"),
    [
        ('[0.9](t.csv "estimate: judge=local")', "picks 2 rows"),
        ('[0.9](t.csv "estimate: judge=nobody")', "picks 0 rows"),
        ('[0.9](t.csv "estimate: judge=other")', "0 of them with a number"),
        ('[0.9](t.csv "estimat: n=80")', "Did you mean 'estimate'"),
        ('[0.9](t.csv "estimate: set=(")', "no regular expression"),
        ('[0.9 of 80](t.csv "estimate: n=80")', "should hold 1 numbers"),
        ('[0.9](gone.csv "estimate")', "not there"),
    ],
)
def test_a_quote_that_names_no_one_value_is_a_fault(page, link, said):
    page.write_text(link)
    assert said in next(quotes.check(page, page.parent))
    with pytest.raises(mt.InputError, match=r"README\.md"):
        quotes.update(page)
    assert page.read_text() == link


def test_a_notebook_quotes_in_its_prose_alone(page):
    link = '[0.1](t.csv "high: n=80")'
    cells = [
        nbformat.v4.new_markdown_cell(link.replace("0.1", "0.999")),
        nbformat.v4.new_code_cell(f"# {link}"),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), notebook := page.with_suffix(".ipynb"))
    quotes.update(notebook)
    assert [cell.source[:8] for cell in nbformat.read(notebook, 4).cells] == ["[0.125](", "# [0.1]("]


def test_all_that_the_project_quotes_is_in_its_tables():
    found = [fault for page in quotes.pages(ROOT) for fault in quotes.check(page, ROOT)]
    assert len(found) > 8
    assert [fault for fault in found if fault] == []
