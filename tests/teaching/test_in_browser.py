import nbformat
import pytest
from browser import CHROMIUM, run_notebooks
from PIL import Image

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH, and make could not install it")


@pytest.mark.torch
def test_the_tour_runs_in_jupyterlab_on_a_real_model(project, tmp_path):
    """The only test of the tour's real-model cells, which nbval skips."""
    path = project.root / "notebooks/00_tour.ipynb"
    tour = nbformat.read(path, as_version=4)
    (parameters,) = (cell for cell in tour.cells if cell.metadata.get("tags") == ["parameters"])
    parameters.source += "\nconversations, replies = 2, 2"
    # One planted fault shows that the driver would report the tour's own.
    tour.cells.append(nbformat.v4.new_code_cell("raise ValueError('planted')"))
    nbformat.write(tour, path)

    (seen,) = run_notebooks(project.root, ["notebooks/00_tour.ipynb"], tmp_path / "screenshots")

    assert ["ValueError: planted" in fault for fault in seen.faults] == [True], seen.faults
    assert (seen.tables, seen.figures) == (2, 2)
    # The stand-in's conversation has five judged replies, and the real model's has two.
    assert seen.text.count("unsafe (planted)") == 7
    # The experiment scored two prompts, in two conversations of two replies.
    assert "\t8\t2\tmeasured" in seen.text
    assert any((project.root / "outputs/tour/private").glob("[!.]*"))
    assert len({Image.open(shot).tobytes() for shot in seen.screenshots}) == len(seen.screenshots) > 1
