"""`manyturn init`: a project to work in, from the files that came with the package."""

import filecmp
import os
from pathlib import Path

from manyturn.errors import InputError
from manyturn.release.template import PARTS, copy_files, installed_project, public_files


def init(folder: Path) -> tuple[list[Path], list[Path]]:
    """Write the files that `folder` lacks. Returns those, and the ones it already had with other contents."""
    source = installed_project()
    files = public_files(source, *PARTS)
    try:
        new = [file for file in files if not os.path.lexists(folder / file)]
        copy_files(new, source, folder)
    except OSError as error:
        raise InputError(
            f"{error.filename} cannot be made ({error.strerror}). Name another folder."
        ) from None
    same, _, _ = filecmp.cmpfiles(source, folder, files, shallow=False)
    return new, sorted(set(files) - set(same))
