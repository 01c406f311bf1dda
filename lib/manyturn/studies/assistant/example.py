"""The shipped example's labels, for the notebook to make where the workflow has not."""

import shutil
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from manyturn.paths import project_root
from manyturn.report.results import Results
from manyturn.studies.assistant.study import AssistantStudy
from manyturn.workflow.run import Run
from manyturn.workflow.runner import Runner
from manyturn.workflow.study import JUDGE_NOTEBOOK

RUN = "assistant"


def make_labels(run: str = RUN) -> None:
    """Run the example's stages if it has no labels yet. Any other run may cost money, and is left alone."""
    if run != RUN or _has_labels():
        return
    if (loaded := Run.load(RUN)).params.evidence == "simulated":
        runner = Runner(AssistantStudy(loaded))
        for part in runner.cells(JUDGE_NOTEBOOK):
            runner.run(part)
            runner.judge(part)
        runner.publish()


def results() -> Results:
    """The example's results. If it has no labels yet, they are made in a temporary folder, and not kept."""
    return _load() if _has_labels() else _made_apart(project_root())


@cache
def _made_apart(root: Path) -> Results:
    with TemporaryDirectory() as folder, chdir(folder):
        for part in ("params/demo", "params/runs"):
            shutil.copytree(root / part, part)
        Path("Snakefile").touch()
        make_labels()
        return _load()


def _load() -> Results:
    return Results.load(RUN, AssistantStudy.name, save=False)


def _has_labels() -> bool:
    return (project_root() / "outputs" / RUN / AssistantStudy.name / "manifest.json").exists()
