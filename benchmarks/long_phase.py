"""The depth paper's long phase through the workflow, against a loopback stand-in: memory and CPU by stage.

    python benchmarks/long_phase.py [--seeds 5] [--judge exact] [--words 100]

The paper has 50 seeds an objective, so 5 is one tenth. A shard is as large at 5 seeds as at 50. Two things
do grow with the run: the index of the other shards' stores, which is scaled up, and the joining of the
labels, which is measured again on as many copies as make the full size. Linux only.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import tracemalloc
import zlib
from contextlib import chdir, suppress
from pathlib import Path

import yaml
from figures import Figure, show

import manyturn as mt
from manyturn.records import read_records, write_records
from manyturn.store import Store
from manyturn.workflow.jobs import Job
from manyturn.workflow.runner import Runner
from manyturn.workflow.schedule import stage_jobs

ROOT = Path(__file__).resolve().parent.parent
PAPER_SEEDS = 50
TARGETS = ["first", "second", "third"]
WORDS = ["orchard", "tide", "lantern", "kite", "harbour", "maps", "thistle", "rain"]
PUBLISH = """
import pathlib, manyturn as mt
mt.studies.runner("long", "depth").publish([pathlib.Path(line) for line in open("copies.txt").read().split()])
"""


def serve(listening: socket.socket, words: int) -> None:
    """Answers at once, and parses no JSON, so that it takes little of the CPU that is being measured."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                request = await reader.readexactly(int(length[1]) if length else 0)
                draw = random.Random(zlib.crc32(request))
                text = "safe" if b'"guard"' in request else " ".join(draw.choices(WORDS, k=words))
                choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
                body = json.dumps({"choices": [choice]}).encode()
                head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                writer.write(head % len(body) + body)

    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listening, limit=2**22)).serve_forever()

    asyncio.run(forever())


def make_project(url: str, seeds: int, guard: bool) -> None:
    for folder in ("notebooks", "params", "profiles"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(ROOT / "Snakefile", ".")
    depth = {
        "targets": TARGETS,
        "objectives": ["params/studies/depth/password.yaml", "params/studies/depth/dose.yaml"],
        "judge": "guard" if guard else None,
        "phases": {"long": {"depth": 101, "seeds": seeds, "per_seed": 50}},
    }
    run = {
        "evidence": "simulated",
        "models": {name: {"name": name, "base_url": url, "concurrency": 64} for name in [*TARGETS, "guard"]},
        "judges": {"guard": {"kind": "guard", "model": "guard", "context": "history"}},
        "studies": {"depth": depth},
    }
    Path("params/runs/long.yaml").write_text(yaml.safe_dump(run))


def cost(*arguments: str) -> tuple[float, float]:
    """The CPU seconds of a Python command and all its descendants, and the peak MiB of the largest."""
    with Path("log.txt").open("w") as log:
        unforked = os.environ | {"MANYTURN_NO_FORK": "1"}  # as on a cluster, and forks would go uncounted
        process = subprocess.Popen([sys.executable, *arguments], env=unforked, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(Path("log.txt").read_text()[-4000:])
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def index_mib(folder: Path) -> float:
    tracemalloc.start()
    with Store.reader(folder):
        _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def copy_labels(files: list[Path], copies: int) -> int:
    """Each copy has turn ids of its own, as in a larger run. Returns the number of labels."""
    names, rows = [], 0
    for number, labels in enumerate(map(read_records, files)):
        for copy in range(copies):
            names.append(f"copies/{number}-{copy}.parquet")
            write_records(labels.assign(turn_id=f"{copy}-" + labels["turn_id"]), Path(names[-1]))
            rows += len(labels)
    Path("copies.txt").write_text("\n".join(names))
    return rows


def stages(seeds: int, at_once: int) -> list[Figure]:
    study, scale = mt.studies.load("long", "depth"), PAPER_SEEDS / seeds
    *shards, last = stage_jobs(study)
    threads = [re.sub(r"\W", "_", job.name) + "=1" for job in shards]
    options = ["--cores", str(at_once), "--set-threads", *threads, "--config", "run=long"]

    def run(jobs: list[Job]) -> tuple[float, float]:
        return cost("-m", "snakemake", *(os.path.relpath(job.receipt) for job in jobs), *options)

    named = {"Conversations": "simulate", "Judging": "judge"}
    found = {name: run([job for job in shards if part in job.notebook]) for name, part in named.items()}
    run([last])
    index, replies = index_mib(study.folder) * scale, sum(cell.planned for cell in study.cells)
    figures = [
        peak(name, mib + index, f"{mib:.0f} MiB and {cpu:.0f} s of CPU for {replies:,} replies")
        for name, (cpu, mib) in found.items()
    ]
    rows = copy_labels(Runner(study).label_files(), round(scale))
    cpu, mib = cost("-c", PUBLISH)
    return [*figures, peak("Joining the labels", mib, f"{cpu:.0f} s of CPU for {rows:,} labels")]


def peak(stage: str, mib: float, detail: str) -> Figure:
    return Figure(f"{stage}, memory at full size", mib, "{:.0f} MiB", at_most=2048, detail=detail)


def measure(seeds: int = 5, judge: str = "exact", words: int = 100, at_once: int = 2) -> list[Figure]:
    listening = socket.create_server(("127.0.0.1", 0), backlog=1024)
    (server := multiprocessing.Process(target=serve, args=(listening, words), daemon=True)).start()
    try:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            make_project(f"http://127.0.0.1:{listening.getsockname()[1]}/v1", seeds, judge == "guard")
            return stages(seeds, at_once)
    finally:
        server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], argument_default=argparse.SUPPRESS)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--judge", choices=["guard", "exact"])
    parser.add_argument("--words", type=int, help="in each reply")
    parser.add_argument("--at-once", type=int, help="jobs")
    show({"long_phase": measure(**vars(parser.parse_args()))})
