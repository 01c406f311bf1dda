import atexit
import gc
import os
import sys
from types import ModuleType

import pytest
from hypothesis import settings

from projects import Project, needs_notebook

# Progress bars appear only on a slow machine, and would then differ from the committed outputs.
os.environ["TQDM_DISABLE"] = "1"

# The collector would otherwise walk the libraries' million objects over and over.
gc.set_threshold(50_000)
atexit.register(gc.freeze)

if os.environ.get("SKIP_NOTEBOOKS"):  # merely collecting these imports torch
    collect_ignore = ["finetune/test_loss.py", "models/test_architectures.py", "models/test_in_process.py"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A fresh clone of the project, as the working directory."""
    clone = Project(tmp_path / "a project")
    monkeypatch.chdir(clone.root)
    monkeypatch.setattr(sys, "path", [*sys.path])  # which gains the project's, if it has code of its own
    yield clone
    for name, module in list(sys.modules.items()):
        if isinstance(module, ModuleType) and str(clone.root) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.fixture(autouse=True, scope="session")
def no_rebuilding_in_make_check():
    """`verify` and `export` run notebooks from the library, which knows nothing of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("SKIP_NOTEBOOKS"):
            patch.setattr("manyturn.release.rebuild._run", lambda *_: needs_notebook())
        yield


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("manyturn.models.retries.FIRST_WAIT", 0.001)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all the tests that load torch, and one all that share a workflow's outputs."""
    items.sort(key=lambda item: item.path.name != "test_reproduction.py")  # the slowest, or they end alone
    for item in items:
        if item.get_closest_marker("torch"):
            item.add_marker(pytest.mark.xdist_group("torch"))
        elif "served" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("served"))
