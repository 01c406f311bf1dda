"""What may import what. Imports inside functions, and those only for type checking, count too."""

import ast
from graphlib import TopologicalSorter

from projects import ROOT

MODULES = {
    ".".join(file.relative_to(ROOT / "lib").with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "lib/manyturn").rglob("*.py")
}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (member if member in MODULES else node.module for member in members)


IMPORTS = {name: set(imported_by(file)) & MODULES.keys() for name, file in MODULES.items()}


def test_there_is_no_import_cycle():
    order = list(TopologicalSorter(IMPORTS).static_order())  # raises on one, and names it
    assert order.index("manyturn.store") < order.index("manyturn.engine")


def test_nothing_imports_the_old_names():
    assert [name for name, imports in IMPORTS.items() if "manyturn.compat" in imports] == []


def test_the_core_imports_no_study_and_no_study_imports_another():
    above = ("manyturn.cli", "manyturn.compat", "manyturn.release", "manyturn.claims", "manyturn.rehearsal")
    for name, imports in IMPORTS.items():
        if not name.startswith(above) and name != "manyturn.studies":
            own = ".".join(name.split(".")[:3])
            assert [i for i in imports if i.startswith("manyturn.studies") and not i.startswith(own)] == [], (
                name
            )


def test_readers_import_no_judge():
    readers = (imports for name, imports in IMPORTS.items() if name.startswith("manyturn.readers"))
    assert [each for imports in readers for each in imports if each.startswith("manyturn.judges")] == []
