"""Which files make a project. The build runs this module alone, so it imports only the standard library."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

PACKAGED = "_project"  # where a wheel keeps them, inside the package

PARTS = (
    "Snakefile",
    ".gitattributes",
    ".gitignore",
    "requirements.lock",
    "docs",
    "notebooks",
    # Not its labels, which are other people's rows.
    *(f"outputs/large_models/large_models/{part}" for part in ("figures", "manifest.json", "tables")),
    "outputs/reference",
    "params",
    "profiles",
)


def installed_project() -> Path:
    """The project that came with this manyturn: the wheel's copy, or the checkout of an editable install."""
    package = Path(__file__).parent.parent
    return package / PACKAGED if (package / PACKAGED).is_dir() else package.parent.parent


def public_files(root: Path, *parts: str | Path) -> list[Path]:
    """The files in `parts`, relative to `root`, less whatever is private or hidden."""
    return [file.relative_to(root) for part in parts for file in _walk(root / part)]


def copy_files(files: Iterable[Path], source: Path, target: Path) -> None:
    for file in files:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        partial = (target / file).with_name(f".{file.name}.partial")  # `init` would keep a cut file for good
        shutil.copyfile(source / file, partial)
        partial.replace(target / file)


def is_private(path: Path) -> bool:
    return "private" in (part.lower() for part in path.parts)


def _walk(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            hidden = child.name.startswith(".") or child.name == "__pycache__"
            leads_to = Path(os.path.relpath(child.resolve(), path.resolve()))  # a link may have any name
            if not (hidden or is_private(Path(child.name, leads_to))):
                yield from _walk(child)
