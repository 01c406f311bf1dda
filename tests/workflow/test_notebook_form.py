import ast
import re

import nbformat
import pytest

import manyturn as mt
from manyturn.workflow.notebooks import execute
from projects import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def cells(request):
    return nbformat.read(request.param, as_version=4).cells


def of_kind(cells, kind):
    return [cell for cell in cells if cell.cell_type == kind]


def test_it_reads_as_an_argument(cells):
    prose, code = ([cell.source for cell in of_kind(cells, kind)] for kind in ("markdown", "code"))
    assert cells[0].cell_type == cells[-1].cell_type == "markdown"
    assert len("".join(prose)) >= 0.8 * len("".join(code))
    assert max(len(cell.source.splitlines()) for cell in cells) <= 30
    assert [cell.metadata.get("tags") for cell in cells].count(["parameters"]) == 1


@pytest.mark.parametrize(
    ("notebook", "calls"),
    {
        "01_synthesize": ["mt.ask"],
        "02_finetune": ["tuning.train"],
        "03_simulate": ["mt.simulate"],
        "04_history": ["history.requests", "mt.ask"],
        "05_judge": ["mt.judge"],
        "08c_fuzz": ["planner.plan", "campaign.converse", "planner.learn"],
        "08d_calibrate": ["mt.safeguards.replay", "mt.safeguards.threshold_for"],
        "09_audit_judges": ["mt.judge"],
        "11_depth": ["mt.stats.rate", "mt.stats.trend", "mt.stats.difference"],
    }.items(),
)
def test_it_shows_the_real_calls(notebook, calls):
    """A notebook that is one call to a function that does everything would teach nothing."""
    code = of_kind(nbformat.read(ROOT / f"notebooks/{notebook}.ipynb", 4).cells, "code")
    nodes = ast.walk(ast.parse("\n".join(cell.source for cell in code)))
    assert set(calls) <= {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}


def test_it_is_committed_as_run_from_top_to_bottom(cells):
    """nbval passes a notebook that has no outputs, as it has nothing to compare."""
    code = of_kind(cells, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert outputs
    assert not [
        output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"
    ]
    assert not re.search(
        r"/(home|root|tmp|Users)/", str([o.get("text") or o.data.get("text/html") for o in outputs])
    )


def test_a_cell_that_nbval_skips_is_committed_with_no_output(cells):
    """Such a cell calls a real model: nothing would check its output, which may hold generated text."""
    skipped = [cell for cell in cells if "nbval-skip" in cell.metadata.get("tags", ())]
    assert [cell.id for cell in skipped if cell.outputs] == []


def test_its_links_lead_somewhere(cells):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", "".join(cell.source for cell in of_kind(cells, "markdown")))
    assert [link for link in links if not (ROOT / "notebooks" / link).exists()] == []


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/1?_*.ipynb")), ids=lambda path: path.stem)
def test_a_results_notebook_closes_with_exercises_that_each_have_a_solution(notebook):
    prose = "\n\n".join(cell.source for cell in of_kind(nbformat.read(notebook, 4).cells, "markdown"))
    last_section = prose.split("\n## ")[-1]
    assert last_section.startswith("Exercises\n")
    numbers = re.findall(r"^(\d+)\. ", last_section, re.MULTILINE)
    assert numbers in (["1", "2"], ["1", "2", "3"])
    solutions = (notebook.parent / "solutions" / f"{notebook.stem}.py").read_text()
    assert re.findall(r"^def exercise_(\d+)\(", solutions, re.MULTILINE) == numbers


def test_the_tour_has_every_other_notebook_on_its_map():
    tour, *others = NOTEBOOKS
    assert [path.name for path in others if f"({path.name})" not in tour.read_text(encoding="utf-8")] == []


def test_an_unknown_parameter_is_an_error(tmp_path):
    with pytest.raises(mt.InputError, match="no parameter 'rnu'"):
        execute(NOTEBOOKS[0], tmp_path / "out.ipynb", {"rnu": "demo"})
