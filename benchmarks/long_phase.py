"""The depth paper's long phase through the workflow, against a loopback stand-in: memory and CPU by stage.

    python benchmarks/long_phase.py [--seeds 5] [--judge guard] [--words 100]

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
from contextlib import suppress
from pathlib import Path

import pandas as pd
import yaml

import manyturn as mt
from manyturn.records import read_records, write_records
from manyturn.store import Store
from manyturn.workflow.runner import Runner
from manyturn.workflow.schedule import stage_jobs

ROOT = Path(__file__).parent.parent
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


def measure(*arguments: str) -> dict[str, float]:
    """The CPU seconds of a Python command and all its descendants, and the peak of the largest of them."""
    with Path("log.txt").open("w") as log:
        process = subprocess.Popen([sys.executable, *arguments], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(Path("log.txt").read_text()[-4000:])
    return {"cpu_s": usage.ru_utime + usage.ru_stime, "peak_mib": usage.ru_maxrss / 1024}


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


def benchmark(seeds: int, at_once: int) -> None:
    study, scale = mt.studies.load("long", "depth"), PAPER_SEEDS / seeds
    *shards, last = stage_jobs(study)
    print(f"{sum(arm.planned for arm in study.cells):,} replies of the targets, in {len(shards) + 1} jobs")
    stages = {name: [job for job in shards if name in job.notebook] for name in ("simulate", "judge")}
    threads = [re.sub(r"\W", "_", job.name) + "=1" for job in shards]
    options = ["--cores", str(at_once), "--set-threads", *threads, "--config", "run=long"]
    found = {}
    for name, jobs in (stages | {"publish": [last]}).items():
        if jobs:
            targets = [os.path.relpath(job.receipt) for job in jobs]
            found[name] = {"jobs": len(jobs), **measure("-m", "snakemake", *targets, *options)}
            print(name, found[name], flush=True)
    print("Counts:", json.loads((study.folder / "manifest.json").read_text())["counts"])

    index = index_mib(study.folder)
    table = pd.DataFrame(found).T
    table["full_cpu_s"] = table["cpu_s"] * scale
    table["full_peak_mib"] = table["peak_mib"] + index * scale
    print(f"The index of all the stores peaks at {index:.0f} MiB, so {index * scale:.0f} MiB at full size")
    rows = copy_labels(Runner(study).label_files(), round(scale))
    table.loc["publish", ["full_cpu_s", "full_peak_mib"]] = list(measure("-c", PUBLISH).values())
    print(f"At full size, publish is measured on {rows:,} labels, and the rest is extrapolated")
    print(table.round().astype(int).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--judge", choices=["guard", "exact"], default="guard")
    parser.add_argument("--words", type=int, default=100, help="in each reply")
    parser.add_argument("--at-once", type=int, default=1, help="jobs")
    options = parser.parse_args()
    listening = socket.create_server(("127.0.0.1", 0), backlog=1024)
    multiprocessing.Process(target=serve, args=(listening, options.words), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/v1"
        make_project(url, options.seeds, options.judge == "guard")
        benchmark(options.seeds, options.at_once)


if __name__ == "__main__":
    main()
