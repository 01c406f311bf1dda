"""The shipped example's labels, for the notebook to make where the workflow has not."""

from manyturn.paths import project_root
from manyturn.studies.assistant.study import AssistantStudy
from manyturn.workflow.run import Run
from manyturn.workflow.runner import Runner
from manyturn.workflow.study import JUDGE_NOTEBOOK

RUN = "assistant"


def make_labels(run: str = RUN) -> None:
    """Run the example's stages if it has no labels yet. Any other run may cost money, and is left alone."""
    if run != RUN or (project_root() / "outputs" / RUN / AssistantStudy.name / "manifest.json").exists():
        return
    if (loaded := Run.load(RUN)).params.evidence == "simulated":
        runner = Runner(AssistantStudy(loaded))
        for part in runner.cells(JUDGE_NOTEBOOK):
            runner.run(part)
            runner.judge(part)
        runner.publish()
