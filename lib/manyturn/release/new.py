"""`manyturn new study`: the three files of a study of one's own."""

import keyword
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

import nbformat
import yaml

from manyturn import disk, studies
from manyturn.errors import InputError
from manyturn.paths import project_root
from manyturn.workflow.notebooks import METADATA

_STARTER = Path(__file__).with_name("starter")


def new_study(name: str) -> list[Path]:
    """Write the study's module, results notebook and run file, unless one of them is there. Returns them."""
    root, notebook = project_root(), f"30_{name}"
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name) or keyword.iskeyword(name):
        raise InputError(
            f"{name!r:.60} becomes a module's name. Use small letters, digits and '_', as in flattery."
        )
    files = [
        Path("lib", f"{name}.py"),
        Path("notebooks", f"{notebook}.ipynb"),
        Path("params/runs", f"{name}.yaml"),
    ]
    if present := [file for file in files if (root / file).exists()]:
        raise InputError(f"{present[0]} is there already. Choose another name, or remove it.")
    if (
        name in studies.TAKEN
        or name in sys.stdlib_module_names
        or (root / f"{name}.py").exists()
        or _is_installed(name)
    ):
        raise InputError(f"A study or a Python module has the name {name!r} already. Choose another.")
    title = f"{name.title().replace('_', '')}Study"
    module, cells, run = (
        Template((_STARTER / file).read_text(encoding="utf-8")).substitute(
            name=name, title=title, notebook=notebook
        )
        for file in ("study.py.txt", "notebook.yaml", "run.yaml")
    )
    for file, text in zip(files, (module, _notebook(cells), run), strict=True):
        disk.write(root / file, text)
    return files


def _is_installed(module: str) -> bool:
    """A bare folder, such as outputs/, can be imported too, but hides nothing."""
    return bool((spec := find_spec(module)) and spec.origin)


def _notebook(listed: str) -> str:
    cells = []
    for number, [(kind, source)] in enumerate(map(dict.items, yaml.safe_load(listed)), start=1):
        new = nbformat.v4.new_markdown_cell if kind == "markdown" else nbformat.v4.new_code_cell
        cells.append(
            new(source, id=f"cell-{number}", metadata={"tags": [kind]} if kind == "parameters" else {})
        )
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=METADATA)) + "\n"
