"""Makes a rule of each job of the run that --config names. The Snakefile includes this, and lists the stages.

No rule declares the reply store or an adapter, so Snakemake never deletes what was slow or paid for.
"""

import atexit
import gc
import os
import re
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import manyturn
from manyturn.hashing import digest, file_hash
from manyturn.paths import project_root
from manyturn.workflow import fork_server, nodes, resources as cluster_resources
from manyturn.workflow.run import Run

atexit.register(gc.freeze)  # or the way out takes a second, to collect what the libraries hold


@contextmanager
def stopping_on_faults():
    try:
        yield
    except (manyturn.InputError, manyturn.ModelError) as error:
        print(f"manyturn: {error}", file=sys.stderr)
        sys.exit(1)


with stopping_on_faults():
    ASKED = {key: value for key, value in config.items() if key != "resources"}
    JOBS = manyturn.studies.jobs(ASKED, planning=workflow.output_settings.dryrun)
    JOBS = nodes.with_stores(JOBS, on_node=workflow.remote_exec)
    RESOURCES = {job.name: cluster_resources.of(job, config.get("resources", {})) for job in JOBS}
    AT_ONCE = Run.load(str(config["run"])).params.jobs_at_once if "run" in config else 1
    RECEIPTS = nodes.receipts(JOBS, on_node=workflow.remote_exec)

# A param, as Snakemake would list every input of a job that fails, and so bury the cause.
LIBRARY = digest([file_hash(file) for file in sorted(Path(manyturn.__file__).parent.rglob("*.py"))])[:16]
PYTHON = sys.executable
REPORTED = {"figures": "{name}.png", "tables": "{name}.csv"}  # of a study's folders; never private/
# Every study's checks read the audit's labels, if the run has one, and so its results wait for them.
AUDITED = [path for job in JOBS if job.folder.name == "audit" for path in job.outputs if path.suffix]
UNLISTED = {job.name: job for job in JOBS}

if REPORTING := any(argument.partition("=")[0] == "--report" for argument in sys.argv):
    from manyturn.workflow import report_text

    REPORT_TEXT = tempfile.TemporaryDirectory(prefix="manyturn-")
    with stopping_on_faults():
        report_text.write([job.folder for job in JOBS if job.makes_results], Path(REPORT_TEXT.name))

    report: f"{REPORT_TEXT.name}/opening.rst"


def declared(paths):
    return [os.path.relpath(path) for path in paths]


def marked(job, path):
    name = os.path.relpath(path)
    if path.suffix:
        return name
    if path.parent != job.folder or path.name not in REPORTED:
        return directory(name)
    return report(
        update(directory(name)),  # so that a job that fails leaves the last good results
        patterns=[REPORTED[path.name]],
        caption=f"{REPORT_TEXT.name}/{job.folder.name}.rst" if REPORTING else None,
        category=job.folder.name,
        subcategory=path.name,
        labels={"name": "{name}"},
    )


def restore_interrupted_results():
    """Snakemake restores an output when its job fails, but not when it is itself stopped."""
    for path in declared(path for job in JOBS if job.makes_results for path in job.outputs):
        if Path(".snakemake/backups", path).exists():
            workflow.persistence.restore_output(Path(path))


def threads_of(job):
    """Two torch processes that share a core are far slower than one after the other."""
    return max(1, workflow.cores // AT_ONCE) if job.heavy else 1


# Snakemake skips this in a dry run, and when there is nothing to do.
onstart:
    if workflow.local_exec:
        fork_server.start(max(map(threads_of, JOBS)), networks=any(job.gpu for job in JOBS))

    from manyturn.workflow.preflight import before_run

    with stopping_on_faults():
        restore_interrupted_results()
        nodes.start(JOBS)
        # Jobs up to an --until may need no server.
        if "run" in config and not workflow.dag_settings.until:
            before_run(manyturn.studies.load_all(str(config["run"]), config.get("study")))


onsuccess:
    for thread in threading.enumerate():  # the scheduler's, which would delay the way out by a second
        if isinstance(thread, threading.Timer) and thread.function.__module__.startswith("snakemake"):
            thread.cancel()


onerror:
    restore_interrupted_results()
    with stopping_on_faults():
        if causes := [f"{job.name} failed: {job.cause.read_text()}" for job in JOBS if job.cause.exists()]:
            raise manyturn.ModelError("\n".join(causes))


def stage(notebooks, does):
    """Make the rules of the jobs whose notebook matches the pattern. `does` is shown as each one starts."""
    for job in [job for job in UNLISTED.values() if Path(job.notebook).match(notebooks)]:
        del UNLISTED[job.name]

        rule:
            name:
                re.sub(r"\W", "_", job.name)
            message:
                f"{job.name} ({does})"
            input:
                declared(path for need in job.needs for path in (RECEIPTS[need.name], *need.outputs)),
                declared([*job.inputs, *(AUDITED if job.makes_results else [])]),
                declared(project_root().glob(f"notebooks/tables/{job.notebook}.ipynb")),
                notebook=f"notebooks/{job.notebook}.ipynb",
            output:
                [marked(job, path) for path in job.outputs],
                receipt=os.path.relpath(RECEIPTS[job.name]),
            log:
                os.path.relpath(job.log),
            params:
                parameters=[f"{name}={value}" for name, value in job.parameters.items()]
                + ["--results"] * job.makes_results,
                library=LIBRARY,
            threads: threads_of(job)
            resources:
                **RESOURCES[job.name],
            shell:
                "{PYTHON:q} -m manyturn job {input.notebook:q} {log:q} {output.receipt:q} {params.parameters:q}"
