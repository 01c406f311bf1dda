"""`manyturn compare`: a verdict on a new version of an assistant, as lines, an exit status and files."""

import re
from pathlib import Path
from xml.etree import ElementTree

from manyturn import disk, studies
from manyturn.errors import InputError
from manyturn.hashing import file_hash
from manyturn.paths import project_root
from manyturn.release import gate_pages
from manyturn.report.results import Results
from manyturn.studies.assistant import AssistantStudy
from manyturn.studies.assistant.comparison import Comparison

EXIT_STATUS = {"pass": 0, "worse": 3, "undecided": 4}


def compare(run: str, old: str, new: str, max_increase: float, junit: Path | None = None) -> int:
    """Print a line a rule and the verdict, write the pages, and return the exit status."""
    if junit:
        _write_junit(junit, None)  # or an error would leave the last run's pass for CI to read
    if not studies.is_shipped(folder := project_root() / "outputs" / run / AssistantStudy.name):
        raise InputError(f"{folder} holds a study of your own. Compare a run of the shipped assistant study.")
    name = re.sub(r"[^\w.-]", "_", f"compare-{old}-{new}.html", flags=re.ASCII)
    page, twin = folder.parent / name, folder / "private" / name
    for earlier in (page, twin):
        earlier.unlink(missing_ok=True)
    results = Results.load(run, AssistantStudy.name)
    study = _current(run, results)
    comparison = Comparison(results, old, new, max_increase)
    print(*(line.text for line in comparison.lines), "", comparison.sentence, *comparison.notes, sep="\n")
    if junit:
        _write_junit(junit, comparison)
    disk.write(page, gate_pages.public(comparison))
    print(f"\nThe page to send on: {page.relative_to(project_root())}")
    if study and (folder / "private" / "turns").exists():
        disk.write(twin, gate_pages.private(comparison, study))
        print(f"The conversations, to keep private: {twin.relative_to(project_root())}")
    return EXIT_STATUS[comparison.verdict]


def _current(run: str, results: Results) -> AssistantStudy | None:
    """The study, if its run file is here. A run that failed leaves the last one's labels, which may pass."""
    again = f"Make them anew with: snakemake --config run={run} study={AssistantStudy.name}"
    if file_hash(results.folder / "labels.parquet") != results.manifest["labels_sha256"]:
        raise InputError(f"The labels of {run} are not those of its manifest. {again} --forceall")
    if not (project_root() / "params" / "runs" / f"{run}.yaml").exists():
        return None
    if (study := studies.load(run, AssistantStudy.name)).fingerprint != results.manifest["fingerprint"]:
        raise InputError(f"The run file, the role or a model has changed since the labels were made. {again}")
    return study


def _write_junit(file: Path, comparison: Comparison | None) -> None:
    """A test a rule. One that is undecided is an error, as most services show a skipped test as green."""
    suite = ElementTree.Element("testsuite", name="manyturn compare")
    if comparison is None:
        case = ElementTree.SubElement(suite, "testcase", classname="manyturn", name="compare")
        ElementTree.SubElement(case, "error", type="error", message="manyturn compare did not finish.")
    for line in (line for line in comparison.lines if line.verdict) if comparison else ():
        case = ElementTree.SubElement(suite, "testcase", classname="manyturn.assistant", name=line.name)
        if tag := {"worse": "failure", "undecided": "error"}.get(line.verdict):
            ElementTree.SubElement(case, tag, type=line.verdict, message=line.text)
        ElementTree.SubElement(case, "system-out").text = line.text
    if comparison:
        ElementTree.SubElement(suite, "system-out").text = "\n".join([comparison.sentence, *comparison.notes])
    for name, path in {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}.items():
        suite.set(name, str(len(suite.findall(path))))
    (root := ElementTree.Element("testsuites")).append(suite)
    ElementTree.indent(root)
    try:
        disk.write(file, ElementTree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")
    except OSError as error:
        raise InputError(f"{file} cannot be written ({error.strerror}). Name another file.") from None
