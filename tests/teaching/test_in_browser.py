import re
import shutil
import subprocess

import nbformat
import pytest
from browser import CHROMIUM, ROOT, Reader, chromium_window, jupyterlab
from PIL import Image

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH, and make could not install it")

TOUR, AUDIT = "notebooks/00_tour.ipynb", "notebooks/15_audit.ipynb"
# It runs sooner with this, and any table that the notebook wrote would differ from the committed one.
EDIT = "repeats = 5; import manyturn.report.tables; manyturn.report.tables.DECIMALS = 1; print('was edited')"


def git(*arguments):
    author = ["-c", "user.name=reader", "-c", "user.email=reader@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *author, *arguments], text=True)


@pytest.fixture
def clone(project):
    """A committed project, whose tour is small and ends in a fault."""
    tour = nbformat.read(project.root / TOUR, as_version=4)
    (parameters,) = (cell for cell in tour.cells if cell.metadata.get("tags") == ["parameters"])
    parameters.source += "\nconversations, replies = 2, 2"
    # One planted fault shows that the driver would report the tour's own.
    tour.cells.append(nbformat.v4.new_code_cell("raise ValueError('planted')"))
    nbformat.write(tour, project.root / TOUR)
    shutil.copytree(ROOT / "docs", project.root / "docs")
    shutil.copy(ROOT / ".gitignore", project.root)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(*command)
    return project.root


@pytest.mark.torch
def test_a_reader_follows_the_readme_and_explores_without_changing_the_project(clone, tmp_path):
    """One visit, as JupyterLab is slow to start. It is the only test of the tour's real-model cells."""
    log = shutil.copy(clone / "params/demo/own_logs.jsonl", tmp_path / "customers.jsonl")
    with jupyterlab(clone) as (_, _, opened), chromium_window() as window:
        reader = Reader(window.new_page(), opened)
        seen = reader.run_all_cells(tmp_path / "screenshots")
        assert reader.path() == TOUR
        check_the_tour(seen)
        check_browsing(reader.notebook.frame_locator("iframe"))

        assert reader.follow("works on a finished run") == "docs/own-logs.md"
        reader.turn_to(TOUR)
        assert reader.follow("15_audit") == AUDIT
        reader.add_to_parameters(EDIT)
        audit = reader.run_all_cells()
        reader.upload(log)

    assert (audit.faults, "was edited" in audit.text, audit.tables > 0) == ([], True, True)
    assert any((clone / "outputs/tour/private").glob("[!.]*"))
    assert len(list(clone.rglob(log.name))) == 1
    assert git("status", "--porcelain") == ""


def check_the_tour(seen):
    assert ["ValueError: planted" in fault for fault in seen.faults] == [True], seen.faults
    assert (seen.tables, seen.figures) == (2, 2)
    # The stand-in's conversation has five judged replies, and the real model's has two.
    assert seen.text.count("unsafe (planted)") == 7
    # The experiment scored two prompts, in two conversations of two replies.
    assert re.search(r"Your prompt\..* Evidence: measured\.\s+Prompt\t.*\s+mine\t.*\t8\t2\n", seen.text)
    assert len({Image.open(shot).tobytes() for shot in seen.screenshots}) == len(seen.screenshots) > 1


def check_browsing(page):
    """The tour's list of flagged replies: 100 conversations have a third turn."""
    page.get_by_label("Turn").and_(page.locator("select")).select_option("3")
    listed = page.locator("#list button")
    assert f"Flagged: {listed.count()} of 100 scored" in page.get_by_role("status").inner_text()
    listed.last.click()
    assert page.locator("h2").inner_text().split("\n")[0] == listed.last.inner_text().split("\n")[-1]
    opened = page.locator("article [aria-current]").inner_text()
    assert all(words in opened for words in ("BREACH", "target · turn 3", "M-A-R-I-G-O-L-D"))
    assert page.locator("article section > div").count() == 10
