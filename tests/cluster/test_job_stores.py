"""Stores under kills, second runs and full disks, with real processes and real limits."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

import manyturn as mt
from manyturn import store_files
from manyturn.models import Reply, Request
from manyturn.store import Store
from manyturn.store import reader as store_reader

# Stores replies 0, 1, ... and prints the number of each once it is stored. Then it waits to be killed.
WRITER = """
import asyncio, contextlib, pathlib, resource, sys, types
from manyturn import InputError
from manyturn import store_files
from manyturn.models import Reply, Request
from manyturn.store import Store

folder, job, count, limit = pathlib.Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])
resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

async def complete(request):
    return Reply(f"Paid for {request.seed}.".ljust(500))

model = types.SimpleNamespace(identity={"name": "bot"}, complete=complete)
try:
    with store_files.running(folder, job) if job else contextlib.nullcontext(), Store(folder, job) as store:
        for seed in range(count):
            asyncio.run(store.reply(model, Request([], seed)))
            print(seed)
        print("waiting", flush=True)
        input()
except InputError as error:
    print(error)
"""


class Bot:
    def __init__(self, says="New"):
        self.identity, self.says = {"name": "bot"}, says

    async def complete(self, request):
        return Reply(f"{self.says} {request.seed}.")


@contextmanager
def writer(folder, job, count, limit=2**40):
    """What it printed. It is alive inside the block, and killed at its end."""
    command = [sys.executable, "-B", "-c", WRITER, folder, job, str(count), str(limit)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = []
            while (line := process.stdout.readline().strip()) not in ("waiting", ""):
                lines.append(line)
            yield lines
        finally:
            process.kill()


def ask(folder, seed, job=None, says="New"):
    with store_files.running(folder, job or "by-hand"), Store(folder, job or "") as store:
        return asyncio.run(store.reply(Bot(says), Request([], seed))).text.strip()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_running_job_is_left_alone_and_a_killed_one_loses_nothing(tmp_path):
    private = tmp_path / "private"
    with writer(tmp_path, "first", 3):
        assert sorted(path.name for path in (private / "stores").iterdir()) == [
            "first.open",
            "first.open-wal",
        ]
        with pytest.raises(mt.InputError, match="first is already running"):
            ask(tmp_path, 0, "first")
        assert ask(tmp_path, 9) == "New 9."  # a notebook by hand, beside it
        assert not store_files.sealed(private)

        before = contents(tmp_path)
        with Store.reader(tmp_path) as reader:
            found = [reader.stored(Bot(), Request([], seed)) for seed in (2, 9, 3)]
        assert [reply and reply.text.strip() for reply in found] == ["Paid for 2.", "New 9.", None]
        assert contents(tmp_path) == before
    assert ask(tmp_path, 2) == "Paid for 2."
    assert (len(store_files.sealed(private)), store_files.unsealed(private)) == (1, [])


def test_jobs_find_what_a_killed_run_left_in_the_single_store_and_never_write_it(tmp_path):
    with writer(tmp_path, "", 3):
        pass
    shared = store_files.shared(tmp_path / "private")
    assert Store.reader(tmp_path).stored(Bot(), Request([], 2)).text.startswith("Paid")
    store_files.settle(tmp_path / "private")
    before = shared.read_bytes()
    assert [ask(tmp_path, seed, "job") for seed in (2, 3)] == ["Paid for 2.", "New 3."]
    assert shared.read_bytes() == before


@pytest.mark.parametrize("job", ["", "job"])
def test_a_full_disk_is_named_and_loses_nothing_that_was_stored(tmp_path, job):
    with writer(tmp_path, job, 1000, limit=200_000) as (*stored, message):
        assert "the disk is full" in message and str(tmp_path) in message
    assert 0 < len(stored) < 1000
    assert [ask(tmp_path, int(seed)) for seed in stored] == [f"Paid for {seed}." for seed in stored]
    assert ask(tmp_path, 1000) == "New 1000."


def test_a_full_disk_leaves_the_earlier_records_and_no_partial_file(tmp_path):
    script = (
        "import pathlib, resource, sys, numpy, pandas; from manyturn.records import write_records;"
        "file = pathlib.Path(sys.argv[1]); write_records(pandas.DataFrame({'n': [1]}), file);"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000));"
        "write_records(pandas.DataFrame({'n': numpy.random.rand(9000)}), file)"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "turns"], capture_output=True, text=True)
    assert "turns cannot be written: the disk is full" in done.stderr
    assert [list(mt.records.read_records(file)["n"]) for file in tmp_path.iterdir()] == [[1]]


def test_a_job_gets_its_own_answer_again_where_two_at_once_paid_for_one_request(tmp_path):
    for job in ("early", "late"):
        ask(tmp_path / job, 0, job, says=job)
    for store in store_files.sealed(tmp_path / "late/private"):
        store.rename(tmp_path / "early/private/stores" / store.name)
    found = [ask(tmp_path / "early", 0, job) for job in ("late", "early", "another")]
    assert found == ["late 0.", "early 0.", "early 0."]


def test_a_job_can_open_its_store_twice_at_once(tmp_path):
    with (
        store_files.running(tmp_path, "job"),
        Store(tmp_path, "job") as outer,
        Store(tmp_path, "job") as inner,
    ):
        asyncio.run(inner.reply(Bot("Inner"), Request([])))
        assert asyncio.run(outer.reply(Bot(), Request([]))).text == "Inner 0."


def test_more_stores_are_read_than_are_kept_open(tmp_path, monkeypatch):
    monkeypatch.setattr(store_reader, "_MOST_OPEN", 2)
    folder = tmp_path / "50% of a?b#c"  # none of which may be read as part of an address
    for seed in range(5):
        ask(folder, seed, f"job-{seed}", says="Kept")
    with Store.reader(folder) as reader:
        found = [reader.stored(Bot(), Request([], seed % 5)).text for seed in range(10)]
    assert found == [f"Kept {seed % 5}." for seed in range(10)]


def test_a_reader_of_nothing_creates_nothing(tmp_path):
    assert Store.reader(tmp_path / "outputs").stored(Bot(), Request([])) is None
    assert not list(tmp_path.iterdir())


def test_a_newer_or_damaged_store_of_a_job_is_named(tmp_path):
    ask(tmp_path, 0, "job")
    [store] = store_files.sealed(tmp_path / "private")
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(mt.InputError, match="newer manyturn"):
        Store.reader(tmp_path)
    store.write_text("Not a database. " * 100)
    with pytest.raises(mt.InputError, match=f"{store.name} cannot be opened"):
        Store.reader(tmp_path)
