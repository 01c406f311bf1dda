"""The library that is running, as a wheel, so that an archive can be verified with nothing else at hand."""

import zipfile
from importlib.metadata import distribution
from pathlib import Path

from manyturn.release.template import PACKAGED, public_files

_WHEEL = "Wheel-Version: 1.0\nGenerator: manyturn\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    """It leaves out the project's files, which in a checkout may be the author's own."""
    package, installed = Path(__file__).parent.parent, distribution("manyturn")
    name = f"manyturn-{installed.version}"
    sources = [file for file in public_files(package, ".") if file.parts[0] != PACKAGED]
    files = {f"manyturn/{file.as_posix()}": (package / file).read_bytes() for file in sources}
    about = {
        "METADATA": (installed.read_text("METADATA") or "").partition("\n\n")[0] + "\n",  # less the README
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
        "WHEEL": _WHEEL,
    }
    files |= {f"{name}.dist-info/{file}": text.encode() for file, text in about.items()}
    record = f"{name}.dist-info/RECORD"
    files[record] = "".join(f"{file},,\n" for file in [*files, record]).encode()
    with zipfile.ZipFile(wheel := folder / f"{name}-py3-none-any.whl", "w") as zipped:
        for file, content in files.items():
            zipped.writestr(zipfile.ZipInfo(file), content, zipfile.ZIP_DEFLATED)
    return wheel
