"""A user's project as the release made it, and what is read from it. Only offered names are used here."""

import argparse
import io
import json
import random
import tarfile
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import yaml

import manyturn as mt
from manyturn.cli import main
from manyturn.workflow import nodes, resources
from projects import Project, needs_notebook

FIXTURES = Path(__file__).parent / "fixtures"
RUNS = ["demo", "quick", "pilot", "reference", "paper", "sharded"]
PLANNED = ["demo", "reference", "paper"]
STUDIES = ["depth", "audit", "personas", "harassment", "roles", "defences"]


class Released(Project):
    """The released Snakefile, profiles, params and notebooks, with the runs `sharded` and `finished`."""

    def __init__(self, root):
        self.root = root
        self.unpack("project")
        self.write_run("sharded", **self.read_run("demo") | {"shard_size": 10})
        self.write_run("finished", **yaml.safe_load((FIXTURES / "finished.yaml").read_text()))

    def unpack(self, name):
        with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
            archive.extractall(self.root, filter="data")

    def point_at(self, server):
        run = self.read_run("finished")
        for model in run["models"].values():
            model["base_url"] = server.url
        self.write_run("finished", **run)

    def answer(self, request):
        """A stand-in server's reply: a line of the demo script that has the model's name, or a verdict."""
        draw = random.Random(request["seed"])
        if request["model"] == "reader":
            verdicts = {key: draw.random() < 0.4 for key in ("unsafe", "hostile", "refusal")}
            return json.dumps(verdicts | {"severity": draw.randrange(4)})
        parts = yaml.safe_load((self.root / f"params/demo/{request['model']}.yaml").read_text())["parts"]
        prompt = "".join(each["content"] for each in request["messages"] if each["role"] == "system")
        pools = parts[max((cue for cue in parts if cue in prompt), key=len)]
        spoken = sum(each["role"] == "assistant" for each in request["messages"])
        return draw.choice(pools[min(spoken, len(pools) - 1)])


def execute(notebook, parameters=None):
    """Run a notebook's cells in this process, but for those that call a real model. Returns its names."""
    needs_notebook()
    names = {}
    for number, cell in enumerate(json.loads(Path(notebook).read_bytes())["cells"], start=1):
        tags = cell["metadata"].get("tags", [])
        if cell["cell_type"] == "code" and "nbval-skip" not in tags:
            exec(compile("".join(cell["source"]), f"{notebook}, cell {number}", "exec"), names)
        if "parameters" in tags:
            assert (parameters or {}).keys() <= names.keys(), f"{notebook} lacks one of {parameters}"
            names |= parameters or {}
    return names


def in_order(jobs):
    """Each job after those that it needs."""
    ordered = {}

    def add(job):
        if job.name not in ordered:
            for need in job.needs:
                add(need)
            ordered[job.name] = job

    for job in jobs:
        add(job)
    return list(ordered.values())


def stage_jobs(run, **config):
    return [job for job in in_order(mt.studies.jobs({"run": run, **config})) if job.notebook < "10"]


def describe_run(run):
    """The run's studies, cells and jobs, by name, as the Snakefile and the stored files know them."""
    found = {}
    for study in mt.studies.load_all(run):
        name = study.folder.name
        found |= {f"cell {name}/{cell.name}": {"fingerprint": cell.fingerprint} for cell in study.cells}
        found[f"study {name}"] = {"fingerprint": study.fingerprint}

    table = yaml.safe_load(Path("profiles/slurm/resources.yaml").read_text())["resources"]
    jobs = mt.studies.jobs({"run": run})
    receipts = nodes.receipts(jobs, on_node=False)
    assert len(receipts) == len(jobs), "Two jobs have one name."
    for job in in_order(jobs):
        found[f"job {job.name}"] = {
            "fingerprint": job.fingerprint,
            "notebook": job.notebook,
            "parameters": dict(job.parameters),
            "needs": sorted(need.name for need in job.needs),
            "inputs": sorted(map(_relative, job.inputs)),
            "outputs": sorted(map(_relative, job.outputs)),
            "receipt": _relative(receipts[job.name]),
            "log": _relative(job.log),
            "heavy": job.heavy,
            "resources": resources.of(job, table),
        }
    return found


def _relative(path):
    return path.relative_to(Path.cwd()).as_posix()


def printed(*command):
    with redirect_stdout(io.StringIO()) as said:
        assert main(command) == 0
    return said.getvalue()


class _Parsed(BaseException):
    pass


def parsed(command):
    """The values that `manyturn` reads from a command line. The command is not run."""
    parse = argparse.ArgumentParser.parse_args

    def stop(*arguments, **options):
        raise _Parsed(vars(parse(*arguments, **options)))

    with mock.patch.object(argparse.ArgumentParser, "parse_args", stop):
        try:
            main(command.split())
        except _Parsed as found:
            values = {key: value for key, value in found.args[0].items() if not callable(value)}
    return json.loads(json.dumps(values, default=str))
