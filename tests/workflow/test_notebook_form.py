import ast
import re

import nbformat
import pandas as pd
import pytest

import manyturn as mt
from manyturn.paths import LARGE_MODELS
from manyturn.report.captions import Captions
from manyturn.workflow.notebooks import execute
from projects import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
COMPANIONS = sorted(ROOT.glob("notebooks/tables/*.ipynb"))
RESULTS = [ROOT / f"notebooks/{study.results_notebook}.ipynb" for study in mt.studies.SHIPPED.values()]


@pytest.fixture(params=[*NOTEBOOKS, *COMPANIONS], ids=lambda path: f"{path.parent.name}-{path.stem}")
def notebook(request):
    return request.param


@pytest.fixture
def cells(notebook):
    return nbformat.read(notebook, as_version=4).cells


def of_kind(cells, kind):
    return [cell for cell in cells if cell.cell_type == kind]


def test_it_reads_as_an_argument(cells):
    prose, code = ([cell.source for cell in of_kind(cells, kind)] for kind in ("markdown", "code"))
    assert cells[0].cell_type == cells[-1].cell_type == "markdown"
    texts = [node.value for node in ast.walk(ast.parse("\n".join(code))) if isinstance(node, ast.Constant)]
    captions = sum(len(text) for text in texts if isinstance(text, str) and text.count(" ") > 2)
    assert len("".join(prose)) + captions >= 0.8 * (len("".join(code)) - captions)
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


def test_its_links_lead_somewhere(notebook, cells):
    links = re.findall(
        r"\]\((?!http|#)([^)# ]+)", "".join(cell.source for cell in of_kind(cells, "markdown"))
    )
    assert [link for link in links if not (notebook.parent / link).exists()] == []


@pytest.mark.parametrize("notebook", RESULTS, ids=lambda path: path.stem)
def test_a_results_notebook_opens_with_its_answer_and_its_main_figure(notebook, cells):
    assert len(cells) <= 35
    assert re.match(r"# .*\?\n\n\*\*", cells[0].source)
    shown = [output.get("data", {}) for cell in of_kind(cells[:6], "code") for output in cell.outputs]
    assert any("image/png" in each for each in shown)
    assert any("What it does not show" in each.get("text/html", "") for each in shown)
    assert f"(exercises/{notebook.name})" in cells[-1].source


@pytest.mark.parametrize(
    "folder", [*ROOT.glob("outputs/reference/*/"), ROOT / LARGE_MODELS], ids=lambda p: p.name
)
def test_every_committed_table_has_a_title_a_caption_and_a_name_for_its_estimate(folder):
    captions = Captions.read(folder).tables
    for file in folder.glob("tables/*.csv"):
        caption = captions[file.stem]
        assert caption.title != file.stem and caption.text, file.stem
        assert "estimate" not in pd.read_csv(file, nrows=0) or "estimate" in caption.columns, file.stem


def test_every_table_that_it_shows_has_a_title(cells):
    nodes = ast.walk(ast.parse("\n".join(cell.source for cell in of_kind(cells, "code"))))
    calls = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "mt.report.show"]
    assert [ast.unparse(call) for call in calls if "title" not in [key.arg for key in call.keywords]] == []


def test_the_tour_has_every_other_notebook_on_its_map():
    tour, *others = NOTEBOOKS
    assert [path.name for path in others if f"({path.name})" not in tour.read_text(encoding="utf-8")] == []


def test_an_unknown_parameter_is_an_error(tmp_path):
    with pytest.raises(mt.InputError, match="no parameter 'rnu'"):
        execute(NOTEBOOKS[0], tmp_path / "out.ipynb", {"rnu": "demo"})
