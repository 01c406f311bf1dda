"""Runs the numbered notebooks through papermill.

snakemake                                 rebuild outputs/reference's tables and figures; calls no model
snakemake --config run=NAME               run every study in params/runs/NAME.yaml
snakemake --config run=NAME study=depth   run one of them
snakemake --profile profiles/slurm ...    any of these on a cluster (docs/cluster.md)
snakemake --report report.html ...        afterwards, one page with the figures and tables

Each study lists its own jobs (lib/manyturn/studies), and every job becomes one rule below. No rule
declares the reply store or an adapter, so Snakemake never deletes what was slow or paid for.
"""

import os
import re
import sys
from pathlib import Path

from snakemake.utils import min_version

import manyturn
from manyturn.workflow import nodes, resources as cluster_resources
from manyturn.workflow.run import Run

min_version("9.0")

try:
    JOBS = manyturn.studies.jobs({key: value for key, value in config.items() if key != "resources"})
    RESOURCES = {job.name: cluster_resources.of(job, config.get("resources", {})) for job in JOBS}
    AT_ONCE = Run.load(str(config["run"])).params.jobs_at_once if "run" in config else 1
    RECEIPTS = nodes.receipts(JOBS, on_node=workflow.remote_exec)
except manyturn.InputError as error:
    print(f"manyturn: {error}", file=sys.stderr)
    sys.exit(1)

nodes.choose_stores(JOBS, on_node=workflow.remote_exec)

LIBRARY = sorted(Path(manyturn.__file__).parent.rglob("*.py"))
PYTHON = sys.executable
REPORTED = {"figures": "{name}.png", "tables": "{name}.csv"}  # of a study's folders; never private/


def declared(paths):
    return [os.path.relpath(path) for path in paths]


def marked(job, path):
    name = os.path.relpath(path)
    if path.suffix:
        return name
    if path.parent != job.folder or path.name not in REPORTED:
        return directory(name)
    return report(
        directory(name),
        patterns=[REPORTED[path.name]],
        category=job.folder.name,
        subcategory=path.name,
        labels={"name": "{name}"},
    )


# Snakemake skips this in a dry run, and when there is nothing to do.
onstart:
    from manyturn.workflow.preflight import before_run

    try:
        nodes.start(JOBS)
        # Jobs up to an --until may need no server.
        if "run" in config and not workflow.dag_settings.until:
            before_run(manyturn.studies.load_all(str(config["run"]), config.get("study")))
    except (manyturn.InputError, manyturn.ModelError) as error:
        print(f"manyturn: {error}", file=sys.stderr)
        sys.exit(1)


rule all:
    input:
        declared(RECEIPTS.values()),


for job in JOBS:

    rule:
        name:
            re.sub(r"\W", "_", job.name)
        message:
            job.name
        input:
            declared(path for need in job.needs for path in (RECEIPTS[need.name], *need.outputs)),
            declared([*job.inputs, *LIBRARY]),
            notebook=f"notebooks/{job.notebook}.ipynb",
        output:
            [marked(job, path) for path in job.outputs],
            receipt=os.path.relpath(RECEIPTS[job.name]),
        log:
            os.path.relpath(job.log),
        params:
            parameters=[f"{name}={value}" for name, value in job.parameters.items()],
        # Two torch processes that share a core are far slower than one after the other.
        threads: max(1, workflow.cores // AT_ONCE) if job.heavy else 1
        resources:
            **RESOURCES[job.name],
        shell:
            "{PYTHON:q} -m manyturn job {input.notebook:q} {log:q} {output.receipt:q} {params.parameters:q}"
