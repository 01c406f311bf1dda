"""Running the stage notebooks as the workflow would, but in this process, which is much faster."""

import nbformat

import manyturn as mt
from manyturn import store_files
from manyturn.workflow import nodes
from manyturn.workflow.schedule import stage_jobs
from projects import needs_notebook


def work(run, study, skipped=()):
    jobs = nodes.with_stores(stage_jobs(mt.studies.load(run, study)), on_node=False)
    nodes.start(jobs)
    for job in (job for job in jobs if job.notebook not in skipped):
        execute(job)
    return jobs


def execute(job):
    needs_notebook()
    names = {}
    with store_files.running(job.folder, job.name):
        for cell in nbformat.read(f"notebooks/{job.notebook}.ipynb", as_version=4).cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
                names |= job.parameters if cell.metadata.get("tags") == ["parameters"] else {}
    assert all(path.exists() for path in job.outputs)
