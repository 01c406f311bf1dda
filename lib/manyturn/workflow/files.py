"""Where a study's jobs leave their private labels, and the marks that make a job with failures run again."""

import uuid
from pathlib import Path

from manyturn import disk
from manyturn.concurrency import notify
from manyturn.hashing import digest
from manyturn.paths import private_folder
from manyturn.workflow.design import Cell
from manyturn.workflow.study import Study

JUDGING = "judging"  # the mark of the job that writes the labels


def labels_folder(study: Study, part: Cell) -> Path:
    return study.folder / "private" / "labels" / digest(study.fingerprint, part.part_name)[:16]


def mark_failures(folder: Path, part: str, count: int) -> None:
    """Make the job that ran `part` run again next time, as its failed calls were not stored."""
    if count:
        disk.write(private_folder(folder) / "failures" / part, uuid.uuid4().hex)
        notify(f"{count} calls of {part} failed. The same command will ask for them again.")


def marks(folder: Path, *parts: str) -> list[str]:
    """The last failure of each part that has had one. They join the params of the job that runs them."""
    return [mark.read_text() for part in parts if (mark := folder / "private" / "failures" / part).exists()]
