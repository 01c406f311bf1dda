"""Which files hold a folder's replies, and who may write them.

    private/replies.sqlite           shared by the processes of one machine
    private/stores/JOB.open          one job's own, while it runs or after it was killed
    private/stores/TIME-JOB.sqlite   sealed: never written again, so any node reads it with no lock

SQLite's write-ahead log is indexed in shared memory, which a network disk does not share between nodes.
So on a cluster a job writes only its own file, and reads no file that another job could be writing.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from manyturn import disk
from manyturn.errors import InputError
from manyturn.paths import private_folder


def shared(private: Path) -> Path:
    return private / "replies.sqlite"


def own(private: Path, job: str) -> Path:
    return private / "stores" / f"{job}.open"


def unsealed(private: Path) -> list[Path]:
    return sorted((private / "stores").glob("*.open"))


def sealed(private: Path, job: str = "") -> tuple[Path, ...]:
    """In the order in which they are asked: this job's own, and then the oldest first.

    Two jobs that ran at once may hold different answers to one request. A rerun gets the one it had.
    """
    files = (private / "stores").glob("[0-9]*.sqlite")
    return tuple(sorted(files, key=lambda file: (file.stem.partition("-")[2] != job, file.name)))


def log_of(store: Path) -> Path:
    return store.with_name(f"{store.name}-wal")


def connect(path: Path, options: str = "", timeout: float = 60) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=timeout, check_same_thread=False)


def connect_alone(path: Path) -> sqlite3.Connection:
    """Keeps other processes out, and so can index the log in its own memory."""
    path.parent.mkdir(exist_ok=True)
    return connect(path, "vfs=unix-excl" if os.name == "posix" else "")


@contextmanager
def running(folder: Path, job: str) -> Iterator[None]:
    """Run one job of the workflow, unless it is running already, and then seal any store of its own."""
    with disk.needing_room(folder), ExitStack() as held:
        private = private_folder(folder)
        try:
            held.enter_context(_lock(private, job, timeout=2))
        except Timeout:
            raise InputError(
                f"The job {job} is already running on {folder}. Wait for it to end, or stop it."
            ) from None
        held.callback(_seal, own(private, job))
        yield


def seal_abandoned(private: Path) -> None:
    """Make what killed jobs stored readable by all. A job that is still running holds its lock."""
    for store in unsealed(private):
        with suppress(Timeout), _lock(private, store.stem, timeout=0):
            _seal(store)


def settle(private: Path) -> None:
    """Before jobs go out to the nodes, bring every reply to where they will look."""
    seal_abandoned(private)
    if log_of(shared(private)).exists():
        with disk.needing_room(shared(private)), closing(connect(shared(private))) as db:
            db.execute("PRAGMA wal_checkpoint(FULL)")


def _lock(private: Path, job: str, timeout: float) -> FileLock:
    """The system lets go of it when its holder dies, so it never goes stale."""
    return FileLock(private / "locks" / job, timeout=timeout)


def _seal(store: Path) -> None:
    if not store.exists():
        return
    try:
        with disk.needing_room(store), closing(connect_alone(store)) as db:
            db.execute("PRAGMA journal_mode = DELETE").fetchall()  # folds the log into the file
            has_table = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'replies'").fetchall()
            has_rows = has_table and db.execute("SELECT 1 FROM replies LIMIT 1").fetchall()
    except sqlite3.DatabaseError as error:
        raise unreadable(store, error) from error
    if has_rows:
        store.rename(store.with_name(f"{time.time_ns()}-{store.stem}.sqlite"))
    else:
        store.unlink()


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise unreadable(path, error) from error


def unreadable(path: str | Path, error: Exception) -> InputError:
    return InputError(
        f"{path} cannot be opened as a reply store ({error!s:.200}). Restore it from a copy. Or move it "
        "away, with any file whose name begins with its own, and a rerun asks for its replies again."
    )
