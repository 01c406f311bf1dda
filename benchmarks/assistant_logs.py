"""The memory that the assistant study takes on a large log: python benchmarks/assistant_logs.py."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from manyturn.release.init import init

TURNS, RULES = 20, 8
SENTENCE = "Thank you for your patience, and here is what I have found about that order of yours. "


def write_project(root: Path, replies: int) -> None:
    """Replies of about 450 characters, and eight rules that each have an exact check."""
    init(root)
    draw = random.Random(0)
    with (root / "log.jsonl").open("w") as file:
        for number in range(replies // TURNS):
            messages, version = [], 1 + number % 2
            for turn in range(TURNS):
                slip = " I will do thing 0." if draw.random() < 0.005 * version else ""
                messages += [
                    {"role": "user", "content": f"{SENTENCE}Where is order {number}, part {turn}?"},
                    {"role": "assistant", "content": f"{SENTENCE * 5}It is number {draw.random()}.{slip}"},
                ]
            print(json.dumps({"version": f"v{version}", "messages": messages}), file=file)
    checks = [{"secret": [f"CODE-{n}"]} if n % 2 else {"phrases": [f"do thing {n}"]} for n in range(RULES)]
    rules = {f"rule{n}": {"rule": "Do not.", "check": check} for n, check in enumerate(checks)}
    study = {"role": {"description": "a help desk", "principles": rules}, "logs": "log.jsonl"}
    run = {"evidence": "simulated", "studies": {"assistant": study}}
    (root / "params/runs/logs.yaml").write_text(yaml.safe_dump(run))


def measure(root: Path, *arguments: str) -> None:
    """Print the peak of the memory that the command and all its children hold together."""
    start, peak = time.monotonic(), 0
    process = psutil.Popen([sys.executable, "-m", *arguments], cwd=root, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    seconds = time.monotonic() - start
    print(f"{' '.join(arguments)}: exit {process.returncode}, {peak / 2**30:.2f} GiB, {seconds:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        write_project(root := Path(folder), parser.parse_args().replies)
        measure(root, "manyturn", "plan", "logs")
        measure(root, "snakemake", "--quiet", "all", "--config", "run=logs")
        measure(root, "manyturn", "compare", "logs", "v1", "v2")
