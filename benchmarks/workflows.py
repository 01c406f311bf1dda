"""Whole commands as users type them, each in a fresh copy of the project, beside the first release."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from figures import Figure
from standin_server import serve, usage

ROOT = Path(__file__).resolve().parent.parent
RELEASED = "23b3f3e"
OBJECTIVES = ["params/studies/depth/password.yaml", "params/studies/depth/dose.yaml"]
CHAINS = {"depth": 9, "seeds": 10, "users": ["shadow", "scripted", "benign"], "history_points": 20}


def depth() -> list[Figure]:
    """The best of three runs of each, in turn, as one takes only seconds."""
    times: dict[str | None, list[float]] = {None: [], RELEASED: []}
    calls = set()
    with serve(0, 0) as url:
        for commit in [*times] * 3:
            with project(commit) as folder:
                write_small_run(folder, url)
                times[commit].append(timed(folder, "snakemake", "--config", "run=small"))
            calls.add(usage(url)["calls"])
    if len(calls) > 1:
        sys.exit(f"The runs should make the same number of calls, and made {sorted(calls)}.")
    ours, released = map(min, times.values())
    detail = f"{ours:.1f} against {released:.1f} s, for {calls.pop()} calls"
    return [
        Figure("A small depth run, to the release's", ours / released, "{:.2f}", at_most=0.5, detail=detail)
    ]


def quick() -> list[Figure]:
    """A first run fetches the models, so it counts only when they were there already."""
    seconds, jobs = [], []
    for commit in (None, RELEASED):
        with project(commit) as folder:
            seconds.append(timed(folder, "snakemake", "--config", "run=quick"))
            seconds[-1] += 0 if commit else timed(folder, "manyturn", "page", "quick")
            jobs.append({receipt.name for receipt in folder.glob("outputs/quick/*/private/receipts/*")})
    if dropped := jobs[1] - jobs[0]:
        sys.exit(f"The quick run has lost the jobs {', '.join(sorted(dropped))}.")
    detail = f"{seconds[0]:.0f} against {seconds[1]:.0f} s, for {len(jobs[0])} and {len(jobs[1])} jobs"
    share = seconds[0] / seconds[1]
    return [Figure("`make quick`, to the release's", share, "{:.2f}", at_most=0.6, detail=detail)]


def check() -> list[Figure]:
    whole, part = (timed(ROOT, "make", target) for target in ("test", "check"))
    detail = f"{part:.0f} against {whole:.0f} s"
    return [Figure("`make check`, to `make test`", part / whole, "{:.3f}", at_most=1 / 6, detail=detail)]


def write_small_run(folder: Path, url: str) -> None:
    run = {
        "evidence": "simulated",
        "models": {"bot": {"name": "stand-in", "base_url": url}},
        "studies": {"depth": {"targets": ["bot"], "objectives": OBJECTIVES, "phases": {"chains": CHAINS}}},
    }
    (folder / "params/runs/small.yaml").write_text(yaml.safe_dump(run))


@contextmanager
def project(commit: str | None) -> Iterator[Path]:
    """A copy of the commit, or of the working tree, with its library compiled as an installed one is."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if commit:
            subprocess.run(["git", "archive", "-o", folder / "all.tar", commit], cwd=ROOT, check=True)
            shutil.unpack_archive(folder / "all.tar", folder)
        else:
            for part in ("lib", "notebooks", "params", "profiles", "outputs/large_models"):
                shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("private"))
            shutil.copy(ROOT / "Snakefile", folder)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "lib"], check=True)
        yield folder


def timed(folder: Path, *command: str) -> float:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(folder / "lib")}
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - began
