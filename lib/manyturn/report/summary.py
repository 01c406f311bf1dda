"""The opening of a run's pages: what was asked, on which models, what was found, and each main figure."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.report.captions import Answer, Caption, Captions
from manyturn.workflow.manifest import read_manifest

EVIDENCE = {
    "measured": "measured on real models",
    "simulated": "simulated, with programmed stand-ins in the place of the models",
    "reanalysed": "reanalysed from other people's conversations",
}


def opening(folders: Sequence[Path]) -> str:
    """HTML for the studies in these folders: all their answers, and then all their main figures."""
    described = [(folder, Captions.read(folder)) for folder in folders]
    parts = [part for folder, captions in described for part in _answer(folder, captions.answer)]
    figures = [
        figure_html(file, captions.tables.get(file.stem))
        for folder, captions in described
        for file in folder.glob("figures/*.png")
        if captions.answer and file.stem == captions.answer.figure
    ]
    return "\n".join([*parts, *["<h2>Each study's main figure</h2>"] * bool(figures), *figures])


def answer_html(answer: Answer) -> str:
    parts = {"What this run found": answer.found, "What it does not show": answer.limits}
    return "".join(
        f"<p><strong>{heading}</strong></p><ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
        for heading, lines in parts.items()
        if lines
    )


def caption_html(name: str, caption: Caption | None) -> str:
    return f"<strong>{escape(caption.heading)}</strong> {escape(caption.text)}" if caption else escape(name)


def figure_html(file: Path, caption: Caption | None) -> str:
    """With the picture inside it, and all figures at one scale."""
    source = f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}"
    title = escape(caption.title if caption else file.stem)
    picture = f'<img alt="{title}" style="zoom: 0.75; max-width: 100%" src="{source}">'
    return f"<figure>{picture}<figcaption>{caption_html(file.stem, caption)}</figcaption></figure>"


def _answer(folder: Path, answer: Answer | None) -> Iterator[str]:
    yield f"<h2>{escape(answer.asked if answer else folder.name)}</h2>"
    if (folder / "manifest.json").exists():
        yield f"<p>{escape(_models(folder.name, read_manifest(folder)))}</p>"
    if answer:
        yield answer_html(answer)
        if said := _controls(folder / "tables/controls.csv"):
            yield f"<p>{escape(said)}</p>"


def _controls(file: Path) -> str:
    """A notebook gives its answer before it has assessed these, and a page must not drop the failures."""
    rows = pd.read_csv(file, dtype="str") if file.exists() else pd.DataFrame()
    if not {"control", "passed"} <= set(rows):  # an author's notebook may have its own table of that name
        return ""
    failed = rows.loc[rows["passed"] != "True", "control"].fillna("").str.replace("_", " ")
    said = f"Rows of the controls that pass: {len(rows) - len(failed)} of {len(rows)}."
    return f"{said} Not passed: {'; '.join(failed.unique())}." if len(failed) else said


def _models(study: str, manifest: Mapping[str, Any]) -> str:
    keys: dict[str, list[str]] = {}
    for key, model in manifest["models"].items():
        keys.setdefault(model["name"], []).append(key)
    models = "; ".join(
        name if [name] == each else f"{name} (as {', '.join(each)})" for name, each in keys.items()
    )
    sentences = [f"The {study} study, {EVIDENCE.get(manifest['evidence'], manifest['evidence'])}."]
    sentences += [f"Models: {models}."] * bool(models)
    sentences += [f"Judges: {', '.join(manifest['judges'])}."] * bool(manifest["judges"])
    return " ".join(sentences)
