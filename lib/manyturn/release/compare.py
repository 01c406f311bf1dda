"""Comparing a folder of committed tables and figures with a rebuilt one."""

import csv
from collections.abc import Mapping
from decimal import Decimal
from io import StringIO
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from manyturn.hashing import file_hash
from manyturn.release.template import public_files
from manyturn.workflow import provenance

MACHINE_NOISE = 1e-6  # one in a CSV's last place
# Another machine's rounding can shade an edge otherwise, or move a label by a pixel.
_SHADE, _PIXELS = 96, 20


def differences(committed: Path, rebuilt: Path, tolerance: float = 0) -> list[str]:
    """A line for each file under tables/ and figures/ that one folder lacks, and each table that differs.

    A figure's numbers are the table of its name. For its looks, see `figure_differences`.
    """
    ours, theirs = (
        set(public_files(folder, "tables", "figures")) - {Path(provenance.FILE)}
        for folder in (committed, rebuilt)
    )
    found = dict.fromkeys(theirs - ours, "is rebuilt from the labels, and is missing here")
    found |= dict.fromkeys(ours - theirs, "is here, and the notebook does not write it")
    for file in ours & theirs:
        if file.parts[0] == "tables" and (how := _difference(committed / file, rebuilt / file, tolerance)):
            found[file] = how
    return [f"{file.as_posix()} {how}." for file, how in sorted(found.items())]


def figure_differences(
    committed: Path, rebuilt: Path, hashes: Mapping[str, str], *, redrawn: bool
) -> list[str]:
    """A line for each figure without its recorded hash, and if `redrawn` each PNG unlike the rebuilt one."""
    found = []
    for file in public_files(committed, "figures"):
        if file_hash(committed / file) != hashes.get(file.name):
            found.append(f"{file.as_posix()} is not the file that the workflow drew.")
        elif redrawn and file.suffix == ".png" and not _look_alike(committed / file, rebuilt / file):
            found.append(f"{file.as_posix()} does not look like the one that is drawn from the labels.")
    return found


def _look_alike(first: Path, second: Path) -> bool:
    """Whether all the ink of each is in the other too, at most a pixel away."""
    try:
        images = [Image.open(file).convert("RGB") for file in (first, second)]
    except OSError:
        return False
    if images[0].size != images[1].size:
        return False
    if images[0].tobytes() == images[1].tobytes():
        return True
    darkest = [np.asarray(image.filter(ImageFilter.MinFilter(3)), int) for image in reversed(images)]
    lacking = [
        (near - np.asarray(image)).max(axis=2) > _SHADE for near, image in zip(darkest, images, strict=True)
    ]
    return bool(np.sum(lacking) <= _PIXELS)


def _difference(committed: Path, rebuilt: Path, tolerance: float) -> str | None:
    # Reading as text makes Windows line ends equal to any other.
    ours, theirs = (list(StringIO(path.read_text("utf-8-sig", "replace"))) for path in (committed, rebuilt))
    if ours == theirs:
        return None
    if committed.suffix == ".csv":
        try:
            return _cell_difference(list(csv.reader(ours)), list(csv.reader(theirs)), tolerance)
        except csv.Error as error:
            return f"is not a table ({error})"
    number, line, other = next((n, a, b) for n, (a, b) in enumerate(zip_longest(ours, theirs), 1) if a != b)
    return f"has {line!r:.200} at line {number}, where the rebuilt one has {other!r:.200}"


def _cell_difference(ours: list[list[str]], theirs: list[list[str]], tolerance: float) -> str | None:
    ours, theirs = ([row for row in table if row] or [[]] for table in (ours, theirs))
    if ours[0] != theirs[0]:
        return f"has the columns {ours[0]!r:.300}, where the rebuilt one has {theirs[0]}"
    if len(ours) != len(theirs):
        return f"has {len(ours) - 1} rows, where the rebuilt one has {len(theirs) - 1}"
    cells = [
        (number, column, cell, other)
        for number, rows in enumerate(zip(ours, theirs, strict=True), 1)
        for column, cell, other in zip_longest(theirs[0], *rows)
        if cell != other and not _within(cell, other, tolerance)
    ]
    if not cells:
        return None
    number, column, cell, other = cells[0]
    said = f"has {cell!r:.80} in row {number}, column {column!r}, where the rebuilt one has {other!r:.80}"
    if len(cells) > 1:
        said += f"; {len(cells)} cells differ in all"
    if all(_within(cell, other, MACHINE_NOISE) for *_, cell, other in cells):
        said += f". Machines can differ by this much: --tolerance {MACHINE_NOISE} accepts it"
    return said


def _within(first: str | None, second: str | None, tolerance: float) -> bool:
    """In decimals, as in floats 0.300001 - 0.3 is more than 1e-6."""
    try:
        return tolerance > 0 and abs(Decimal(first or "") - Decimal(second or "")) <= Decimal(str(tolerance))
    except ArithmeticError:  # either is no number
        return False
