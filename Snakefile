"""Runs the numbered notebooks through papermill.

snakemake                                 rebuild outputs/reference's tables and figures; calls no model
snakemake --config run=NAME               run every study in params/runs/NAME.yaml
snakemake --config run=NAME study=depth   run one of them

Each study lists its own jobs (lib/manyturn/studies), and every job becomes one rule below. No rule
declares the reply store or an adapter, so Snakemake never deletes what was slow or paid for.
"""

import os
import re
import sys
from pathlib import Path

from snakemake.utils import min_version

import manyturn

min_version("9.0")

try:
    JOBS = manyturn.studies.jobs(config)
except manyturn.InputError as error:
    print(f"manyturn: {error}", file=sys.stderr)
    sys.exit(1)

LIBRARY = sorted(Path(manyturn.__file__).parent.rglob("*.py"))


def declared(paths):
    return [os.path.relpath(path) for path in paths]


# Snakemake skips this in a dry run, and when there is nothing to do. Jobs up to an --until may need no server.
onstart:
    if "run" in config and not workflow.dag_settings.until:
        from manyturn.workflow.preflight import before_run

        try:
            before_run(manyturn.studies.load_all(str(config["run"]), config.get("study")))
        except manyturn.ModelError as error:
            print(f"manyturn: {error}", file=sys.stderr)
            sys.exit(1)


rule all:
    input:
        declared(job.receipt for job in JOBS),


for job in JOBS:

    rule:
        name:
            re.sub(r"\W", "_", job.name)
        message:
            job.name
        input:
            declared(path for need in job.needs for path in (need.receipt, *need.outputs)),
            declared([*job.inputs, *LIBRARY]),
            notebook=f"notebooks/{job.notebook}.ipynb",
        output:
            [path if Path(path).suffix else directory(path) for path in declared(job.outputs)],
            receipt=os.path.relpath(job.receipt),
        log:
            os.path.relpath(job.log),
        params:
            python=sys.executable,
            parameters=[f"{name}={value}" for name, value in job.parameters.items()],
        # Two torch processes at once are far slower than one after the other.
        threads: workflow.cores if job.heavy else 1
        shell:
            "{params.python:q} -m manyturn job {input.notebook:q} {log:q} {output.receipt:q} {params.parameters:q}"
