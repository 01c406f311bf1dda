"""Writes fixtures/ from a checkout of the release. README.md has the command."""

import inspect
import io
import json
import lzma
import os
import re
import sys
import tarfile
import tempfile
from contextlib import chdir, redirect_stdout, suppress
from pathlib import Path

from released_names import arguments, resolve
from released_project import (
    FIXTURES,
    PLANNED,
    RUNS,
    Released,
    describe_run,
    execute,
    parsed,
    printed,
    stage_jobs,
)

import manyturn as mt
from manyturn.release.template import public_files
from manyturn.store import files as store_files
from manyturn.workflow import nodes
from manyturn.workflow.study import Study
from standin import StandIn

RELEASE = Path(mt.__file__).parents[2]
ON_A_CLUSTER = ["harassment", "personas"]  # their jobs get stores of their own, so both forms are kept
COMMANDS = [
    "init mine",
    "check demo",
    "plan demo",
    "plan demo --study depth --prices prices.csv",
    "ping demo",
    "ping demo --study depth --start",
    "verify demo",
    "verify demo --study depth --text --installed-notebooks --tolerance 0.5",
    "export demo",
    "export demo --output demo.zip --include a --include b --tolerance 0.5",
    "refresh a.ipynb b.ipynb",
    "job a.ipynb log.ipynb receipt",
    "job a.ipynb log.ipynb receipt run=demo study=depth",
]


def write_archive(name, files):
    with tarfile.open(FIXTURES / f"{name}.tar.xz", "w:xz") as archive:
        for path, content in sorted(files.items()):
            assert not re.search(rb"/(home|root|tmp|Users|work)/", content), f"{path} has an absolute path."
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def write_json(name, values):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
    (FIXTURES / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def code_only(notebook):
    content = json.loads(notebook.read_bytes())
    code = (cell for cell in content["cells"] if cell["cell_type"] == "code")
    cells = [cell | {"outputs": [], "execution_count": None} for cell in code]
    return json.dumps(content | {"cells": cells}, indent=1).encode()


def project_files():
    parts = public_files(RELEASE, "Snakefile", "profiles", "params")
    notebooks = {f"notebooks/{file.name}": code_only(file) for file in RELEASE.glob("notebooks/*.ipynb")}
    return {file.as_posix(): (RELEASE / file).read_bytes() for file in parts} | notebooks


def offered_texts():
    for pattern in ("README.md", "docs/*.md", "Snakefile", "notebooks/solutions/*.py"):
        yield from (file.read_text() for file in RELEASE.glob(pattern))
    for file in RELEASE.glob("notebooks/*.ipynb"):
        yield "\n".join("".join(cell["source"]) for cell in json.loads(file.read_bytes())["cells"])


def names_in(text):
    """What the text imports, and what it reaches from there with dots."""
    starts = {"mt": "mt:"}
    for module, listed in re.findall(r"from (manyturn[\w.]*) import (\([^)]*\)|[\w, ]+)", text):
        for name, alias in re.findall(r"(\w+)(?: as (\w+))?", listed):
            starts[alias or name] = f"{module}:{name}."
            yield f"{module}:{name}"
    for start, prefix in starts.items():
        for chain in re.findall(rf"(?<![\w./]){start}\.(\w+(?:\.\w+)*)", text):
            yield prefix + chain
    for chain in re.findall(r"(?<![\w./])(?<!from )manyturn\.([a-zA-Z]\w*(?:\.\w+)*)", text):
        parts = ["manyturn", *chain.split(".")]
        size = max(n for n in range(1, len(parts) + 1) if _exists(".".join(parts[:n])))
        yield f"{'.'.join(parts[:size])}:{'.'.join(parts[size:])}".removesuffix(":")


def _exists(name):
    with suppress(ImportError, AttributeError):
        resolve(name)
        return True
    return False


def exported():
    for file in (RELEASE / "lib").rglob("*.py"):
        if "\n__all__ = " in file.read_text():
            module = ".".join(file.relative_to(RELEASE / "lib").with_suffix("").parts)
            module = module.removesuffix(".__init__")
            yield from (f"{module}:{name}" for name in resolve(module).__all__)


def methods(name, text):
    """Those of an exported class that the text calls. A study's are tested by running the notebooks."""
    thing = resolve(name)
    if inspect.isclass(thing) and not issubclass(thing, Study):
        for member, value in inspect.getmembers(thing, inspect.isroutine):
            ours = (getattr(value, "__module__", None) or "").startswith("manyturn")
            if ours and not member.startswith("_") and f".{member}(" in text:
                yield f"{name}.{member}"


def names():
    texts, listed = list(offered_texts()), list(exported())
    found = {*listed, *(f"mt:{name}" for name in dir(mt)), "manyturn.cli:main"}
    found |= {name for text in texts for name in names_in(text)}
    found |= {method for name in listed for method in methods(name, "\n".join(texts))}
    print("Not names:", sorted(name for name in found if not _exists(name)))
    return {name: arguments(resolve(name)) for name in sorted(found) if _exists(name)}


def finish(project):
    with StandIn(project.answer) as server, redirect_stdout(io.StringIO()):
        project.point_at(server)
        nodes.start(jobs := stage_jobs("finished"))
        for job in jobs:
            nodes.choose_stores([job], on_node=job.folder.name in ON_A_CLUSTER)
            with store_files.running(job.folder, job.name):
                execute(f"notebooks/{job.notebook}.ipynb", job.parameters)
            os.environ.pop(store_files.OWN_STORES, None)
    print(len(jobs), "jobs made", len(server.requests), "calls.")
    return {file.as_posix(): file.read_bytes() for file in Path("outputs").rglob("*") if file.is_file()}


def main():
    if Path(__file__).resolve().is_relative_to(RELEASE):
        sys.exit("Pins come from the release, not from this checkout. Put its lib/ first in PYTHONPATH.")
    write_archive("project", project_files())
    write_json("names.json", names())
    write_json("commands.json", {command: parsed(command) for command in COMMANDS})
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        project = Released(Path.cwd())
        runs = {run: describe_run(run) for run in RUNS}
        (FIXTURES / "runs.json.xz").write_bytes(lzma.compress(json.dumps(runs).encode()))
        for run in PLANNED:
            (FIXTURES / f"plan_{run}.txt").write_text(printed("plan", run))
        write_archive("finished", finish(project))
        (FIXTURES / "plan_finished.txt").write_text(printed("plan", "finished"))


if __name__ == "__main__":
    main()
