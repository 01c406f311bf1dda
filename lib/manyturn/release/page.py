"""A run's report: one HTML file with every figure and table in it, and no script or outside asset."""

import html
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn import disk, studies
from manyturn.errors import InputError
from manyturn.release.hashes import has_labels
from manyturn.report import marks, summary, tables
from manyturn.report.captions import SHARED_TABLES, Caption, Captions
from manyturn.validity import COLUMNS
from manyturn.workflow.manifest import read_manifest

MAX_ROWS = 200
_WRITTEN_AS = {
    "float64": r"-?(\d+\.\d+|[\d.]+e-?\d+|inf)",
    "Int64": r"0|-?[1-9]\d{0,15}",
    "boolean": "True|False",
}

HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; font-size: 1.25rem; border-bottom: 2px solid #222 }
nav a { margin-right: 1rem }
img { max-width: 100% }
figcaption, details p { font-size: 14px }
figure { margin: 2rem 0 }
details { overflow-x: auto }
summary { cursor: pointer }
summary strong { color: #8b1a00 }
table { border-collapse: collapse; margin: .5rem 0 1rem; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; text-align: left; vertical-align: top; border-bottom: 1px solid #ddd }
</style>"""

_PREFACE = """<p>Each table and figure states its evidence: <em>published</em> is a paper's value,
<em>reanalysed</em> is our analysis of others' conversations, <em>measured</em> comes from real models, and
<em>simulated</em> from a programmed stand-in. An interval stands in brackets after its estimate.
<code>manyturn verify</code> rebuilds all of this from the labels.</p>"""


def write(run: str) -> Path:
    """Write `outputs/RUN/report.html`, of the studies that have their tables so far."""
    folders = [job.folder for job in studies.result_jobs(run) if (job.folder / "tables").is_dir()]
    if not folders:
        raise InputError(f"The run {run} has no tables yet. Make them with: snakemake --config run={run}")
    disk.write(file := folders[0].parent / "report.html", report(run, folders))
    return file


def report(run: str, folders: Sequence[Path]) -> str:
    title = html.escape(f"manyturn: results of the run {run}")
    links = "".join(f'<a href="#{name}">{name}</a>' for name in (html.escape(f.name) for f in folders))
    details = f"<h2>Every table and figure</h2>{_PREFACE}<nav>{links}</nav>"
    parts = [HEAD, f"<title>{title}</title><h1>{title}</h1>", summary.opening(folders), details]
    return "\n".join([*parts, *(part for folder in folders for part in _section(folder)), "</html>\n"])


def _section(folder: Path) -> Iterator[str]:
    yield f'<h2 id="{html.escape(folder.name)}">{html.escape(folder.name)}</h2>'
    if has_labels(folder):
        yield _provenance(read_manifest(folder))
    captions = Captions.read(folder).tables
    files = {table.stem: table for table in sorted(folder.glob("tables/*.csv"))}
    files = {name: files[name] for name in (*captions, *files) if name in files}  # in the notebooks' order
    if checks := files.pop("checks", None):
        yield _checks(checks) + _table(checks, captions.get("checks"))
    for figure in sorted(folder.glob("figures/*.png")):
        yield summary.figure_html(figure, captions.get(figure.stem))
        if numbers := files.pop(figure.stem, None):
            yield _table(numbers, captions.get(figure.stem))
    yield "<h3>Tables</h3>"
    yield from (_table(file, captions.get(name)) for name, file in files.items())


def _provenance(manifest: Mapping[str, Any]) -> str:
    models = (f"{key}: {m['name']} {m.get('revision') or ''}" for key, m in manifest["models"].items())
    facts = {
        "Evidence": manifest["evidence"],
        "Models": "; ".join(models) or "none",
        "Judges": ", ".join(manifest["judges"]),
        "Labels": ", ".join(f"{n:,} {status}" for status, n in manifest["counts"]["labels"].items()),
        "SHA-256 of the labels": manifest["labels_sha256"],
    }
    rows = (f"<tr><th>{name}</th><td>{html.escape(fact)}</td></tr>" for name, fact in facts.items())
    return f"<table>{''.join(rows)}</table>"


def _checks(path: Path) -> str:
    found = pd.read_csv(path, dtype={"waived": "str"}, keep_default_na=False)
    if not set(COLUMNS) <= set(found):  # an author's notebook may have its own table of that name
        return ""
    table, about = marks.summary(found), SHARED_TABLES["summary"]
    return tables.html(
        table, 2, Caption.of(table, about["title"], about["caption"], columns=about["columns"])
    )


def _table(path: Path, caption: Caption | None) -> str:
    table = pd.read_csv(path, dtype="str", keep_default_na=False, na_values=[""])
    # Only what was written as a number becomes one, so that a model named 007 keeps its name.
    for kind, pattern in _WRITTEN_AS.items():
        for column in [
            c for c in table.select_dtypes("str") if table[c].dropna().str.fullmatch(pattern).all()
        ]:
            cells = table[column].map({"True": True, "False": False}) if kind == "boolean" else table[column]
            table[column] = pd.array(cells, kind)
    rows = f"{len(table)} rows" if len(table) <= MAX_ROWS else f"the first {MAX_ROWS} of {len(table):,} rows"
    title = html.escape(f"{caption.title + ', in ' if caption else ''}tables/{path.name}: {rows}")
    if note := tables.warning(table):
        title += f". <strong>{html.escape(note)}</strong>"
    return f"<details><summary>{title}</summary>{tables.html(table.head(MAX_ROWS), 3, caption)}</details>"
