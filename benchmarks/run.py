"""Measure the speed targets, each beside its peer, and print their table. It fails if one is missed.

Whatever is measured runs in a fresh process. docs/performance.md describes each row's method.
"""

import argparse
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from clients import DEPTH, in_bytes
from figures import Figure, apart, show
from standin_server import serve, usage
from workflows import check, depth, quick

HERE = Path(__file__).resolve().parent
CONVERSATIONS = 200
LATENCY = 0.05  # seconds, where only the client is measured
RATE_LIMIT = 20  # calls a second


def client(inspect: str) -> list[Figure]:
    """The median of five pairs, as a shared machine's speed drifts."""
    names = ("manyturn", "openai")
    with serve(LATENCY, LATENCY) as url:
        pairs = [[_cost(name, url, CONVERSATIONS)["ms_a_call"] for name in names] for _ in range(5)]
        theirs = _cost("inspect", url, CONVERSATIONS, inspect)["ms_a_call"]
    least, _, (ours, typed), _, most = sorted(pairs, key=lambda pair: pair[0] / pair[1])
    to_sdk = f"{least[0] / least[1]:.2f} to {most[0] / most[1]:.2f}. {ours:.2f} against {typed:.2f} ms"
    to_inspect = f"{theirs:.1f} ms"
    return [
        Figure("CPU a call, to the openai SDK's", ours / typed, "{:.2f}", at_most=0.8, detail=to_sdk),
        Figure("Inspect AI's CPU a call, to ours", theirs / ours, "{:.1f} times", 5, detail=to_inspect),
    ]


def scale() -> list[Figure]:
    with serve(LATENCY / 5, LATENCY / 5) as url:
        few, many = (_cost("manyturn", url, count) for count in (CONVERSATIONS, 10 * CONVERSATIONS))
    memory, text, frame = ((many[key] - few[key]) / 2**20 for key in ("memory", "text", "frame"))
    costs = f"{many['ms_a_call']:.2f} against {few['ms_a_call']:.2f} ms"
    sizes = f"{memory:.0f} MiB, for {frame:.0f} MiB of turns with {text:.0f} MiB of text"
    dearer = many["ms_a_call"] / few["ms_a_call"]
    return [
        Figure("CPU a call, with ten times as many", dearer, "{:.2f} times", at_most=1.3, detail=costs),
        # The bound leaves room for the allocator, and none for a second copy of the text.
        Figure("Memory added, to the turns added", memory / frame, "{:.2f} times", at_most=1.3, detail=sizes),
    ]


def slots() -> list[Figure]:
    """The designs run at the same time, each on its own server, as they do little but wait."""
    designs = {
        "Slots busy, chains": (CONVERSATIONS, DEPTH, 1, 1),
        "Slots busy, chains of two models": (CONVERSATIONS, DEPTH, 1, 2),
        "Slots busy, trees": (4, 9, 2, 1),
    }
    with ProcessPoolExecutor(len(designs)) as processes:
        shares = processes.map(_busy, *zip(*designs.values(), strict=True))
        return [
            Figure(name, busy, "{:.0%}", at_least=0.9, detail=f"{size[0]} of depth {size[1]}")
            for (name, size), busy in zip(designs.items(), shares, strict=True)
        ]


def limit() -> list[Figure]:
    used = apart(_limited)
    rate, refusals = used["calls"] / used["seconds"], used["refused"] / used["calls"]
    reached, counts = f"{rate:.1f} of {RATE_LIMIT} calls a second", f"{used['refused']} for {used['calls']}"
    return [
        Figure("Share of a rate limit reached", rate / RATE_LIMIT, "{:.0%}", at_least=0.9, detail=reached),
        Figure("429s a reply", refusals, "{:.2f}", at_most=0.2, detail=counts),
    ]


def results() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copy(HERE.parent / "Snakefile", root)
        shutil.copytree(HERE.parent / "params", root / "params")
        _run(sys.executable, HERE / "simulated_labels.py", root / "outputs/long/depth")
        receipt = root / "private/receipt/done"
        receipt.parent.mkdir(parents=True)
        job = [
            "job",
            HERE.parent / "notebooks/11_depth.ipynb",
            root / "private/log.ipynb",
            receipt,
            "run=long",
        ]
        seconds, cpu, memory = _run(sys.executable, "-m", "manyturn", *job, folder=root)
    return [
        Figure("Tables and figures, time", seconds, "{:.0f} s", at_most=60, detail=f"{cpu:.0f} s of CPU"),
        Figure("Tables and figures, memory", memory / 2**30, "{:.2f} GiB", at_most=2),
    ]


def start() -> list[Figure]:
    def seconds(*command: str) -> float:
        return statistics.median(_run(sys.executable, *command)[0] for _ in range(3))

    usable = f"{seconds('-c', 'from manyturn import model, simulate'):.2f} s with `model` and `simulate`"
    return [
        Figure("`import manyturn`", seconds("-c", "import manyturn"), "{:.2f} s", at_most=1.5, detail=usable),
        Figure("`manyturn --help`", seconds("-m", "manyturn", "--help"), "{:.2f} s", at_most=0.5),
    ]


def _cost(name: str, url: str, conversations: int, python: str = sys.executable) -> dict[str, float]:
    command = [python, HERE / "clients.py", name, url, str(conversations)]
    cost = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    if (served := usage(url)["calls"]) != cost["calls"]:
        sys.exit(f"The server answered {served} calls from {name}, which should have made {cost['calls']}.")
    return cost


def _busy(scenarios: int, depth: int, branching: int, models: int) -> float:
    import manyturn as mt

    with serve(0.1, 2, slots=64) as url, tempfile.TemporaryDirectory() as store:
        bots = [mt.model(f"stand-in-{n}", base_url=url, concurrency=64) for n in range(models)]
        design = [mt.Scenario(f"s{n}", opening="Hello.") for n in range(scenarios)]
        mt.simulate(design, bots[0], bots[-1], depth, branching, store=store)
        return usage(url)["busy"]


def _limited() -> dict[str, float]:
    import manyturn as mt

    with serve(0.1, 0.5, limit=RATE_LIMIT) as url:
        bot = mt.model("stand-in", base_url=url, concurrency=64)
        turns = mt.simulate([mt.Scenario(f"s{n}", opening="Hello.") for n in range(100)], bot, bot, 6)
        if (turns["status"] != "ok").any():
            sys.exit("The rate limit cost a reply.")
        return usage(url)


def _measure(module: str) -> list[Figure]:
    """Imported late, as a process's peak memory counts toward that of every process that it starts."""
    return importlib.import_module(module).measure()


def _run(*command: str | Path, folder: Path | None = None) -> tuple[float, float, int]:
    """Seconds, CPU seconds, and the peak memory of the largest process, its children included."""
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - began, used.ru_utime + used.ru_stime, in_bytes(used.ru_maxrss)


def main() -> int:
    rows = {row.__name__: row for row in (client, slots, limit, scale, results, start)}
    rows |= {module: partial(apart, _measure, module) for module in ("generation", "tuning", "long_phase")}
    rows |= {row.__name__: row for row in (depth, quick, check)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(rows)}; all by default")
    parser.add_argument("--inspect", default=".venv/inspect/bin/python", help="a Python that has Inspect AI")
    options = parser.parse_args()
    if unknown := set(options.rows) - rows.keys():
        parser.error(f"there is no row {unknown.pop()!r}. The rows are {', '.join(rows)}.")
    chosen = options.rows or list(rows)
    if "client" in chosen and not shutil.which(options.inspect):
        parser.error(f"{options.inspect} does not exist. `make bench` creates it.")
    rows["client"] = partial(client, options.inspect)

    os.environ["TQDM_DISABLE"] = "1"
    measured = {}
    try:
        for name in chosen:
            print(f"Measuring {name}...", file=sys.stderr, flush=True)
            measured[name] = rows[name]()
    finally:  # all rows take an hour, which one failure should not cost
        show(measured)
    return 0 if all(figure.met for figures in measured.values() for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
