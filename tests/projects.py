"""A copy of the project in which a test may run the workflow."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import yaml

ROOT = Path(__file__).parent.parent
RELEASED = ROOT / "tests/released/fixtures"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OBJECTIVES = ["params/studies/depth/password.yaml", "params/studies/depth/dose.yaml"]


def needs_notebook():
    """Whatever runs a notebook, or the workflow, calls this first, so that `make check` can leave it out."""
    if os.environ.get("SKIP_NOTEBOOKS"):
        pytest.skip("it runs a notebook")


@cache
def first_reference():
    """The folder of the first release's reference run, whose faults and weak judges some tests need."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    with tarfile.open(RELEASED / "reference.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Path(folder) / "outputs/reference"


def first_reference_run():
    with tarfile.open(RELEASED / "project.tar.xz") as archive:
        return yaml.safe_load(archive.extractfile("params/runs/reference.yaml"))


class Project:
    def __init__(self, root):
        self.root = root
        for folder in ("notebooks", "params", "profiles", "outputs/reference", "outputs/large_models"):
            uncommitted = ["labels.parquet"] if folder == "outputs/large_models" else []
            ignored = shutil.ignore_patterns("private", ".*", "report.html", *uncommitted)
            shutil.copytree(ROOT / folder, root / folder, ignore=ignored, copy_function=shutil.copyfile)
        shutil.copy(ROOT / "Snakefile", root)

    def read_run(self, name):
        return yaml.safe_load((self.root / f"params/runs/{name}.yaml").read_text())

    def write_run(self, name, **params):
        (self.root / f"params/runs/{name}.yaml").write_text(yaml.safe_dump(params, sort_keys=False))

    def python(self, *arguments, check=True, **environment):
        if {"snakemake", "--nbval", "verify", "job"} & set(arguments):
            needs_notebook()
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.root,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert (done.returncode == 0) == check, done.stdout[-6000:]
        return done.stdout

    def barring(self, *packages):
        """An environment in which importing any of `packages` fails."""
        barred = self.root.parent / "barred"
        barred.mkdir(exist_ok=True)
        for package in packages:
            (barred / f"{package}.py").write_text("raise ImportError")
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(barred), os.environ.get("PYTHONPATH")]))}

    def snakemake(self, *arguments, **options):
        return self.python("-m", "snakemake", *arguments, **options)

    def table(self, run, study, name):
        return pd.read_csv(self.root / "outputs" / run / study / "tables" / f"{name}.csv")

    def manifest(self, run, study):
        return json.loads((self.root / "outputs" / run / study / "manifest.json").read_text())
