"""One rule, from a claim's range and a table's intervals to a verdict."""

import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.claims.ledger import FILE, Claim, Ledger, Paper
from manyturn.expectations import AGREES, AT_ONCE, DISAGREES, FAILED, INCONCLUSIVE, compare, rows_of
from manyturn.paths import LARGE_MODELS, project_root
from manyturn.workflow import stand_ins
from manyturn.workflow.manifest import read_manifest

NOT_TESTED = "not tested"
REPLICATION, REANALYSIS, INDEPENDENT, ANALOGUE = "replication", "reanalysis", "independent", "analogue"

# Where an analogue's interval lies. These words differ from the verdicts, so that none is quoted as one.
_LIES = {AGREES: "in the range", DISAGREES: "outside it", INCONCLUSIVE: "unclear"}
_COLUMNS = [
    *("evidence", "claim", "study", "says", "place", "published", "expects", "estimate", "low", "high"),
    *("table", "row", "rows", "basis", "analogue", "verdict"),
]


def assess(ledger: Ledger, run: str) -> pd.DataFrame:
    """A row for each claim, from the tables in outputs/RUN, and from those on large models."""
    rows = []
    for name, claim in ledger.claims.items():
        stated = claim.model_dump(include={"study", "says", "place", "published", "note"})
        folder = Path("outputs", run, claim.study)
        folder = LARGE_MODELS if claim.study == LARGE_MODELS.name else folder
        found = _assess(name, claim, ledger.papers[claim.study], project_root() / folder)
        table = f"{posixpath.relpath(folder.as_posix(), f'outputs/{run}')}/tables/{claim.table}.csv"
        rows.append({"claim": name, **stated, "expects": claim.expects, "table": table, **found})
    numbers = {"estimate": "float", "low": "float", "high": "float", "rows": "Int64"}
    marked = [column for column in ("note", FAILED) if any(row.get(column) for row in rows)]
    return pd.DataFrame(rows, columns=[*_COLUMNS, *marked]).astype(numbers)


def differences(ledger: Ledger, run: str) -> pd.DataFrame:
    """A row for each stand-in, substitute model or other setting that makes a study an analogue."""
    folders = {study: project_root() / "outputs" / run / study for study in ledger.papers}
    rows = [
        (read_manifest(folder).get("evidence"), study, what, keys.replace(f"studies.{study}.", ""))
        for study, folder in folders.items()
        if (folder / "manifest.json").exists()
        for keys, what in stand_ins.grouped(_differences(ledger.papers[study], folder) or [])
    ]
    return pd.DataFrame(rows, columns=["evidence", "study", "difference", "keys"])


def macros(assessed: pd.DataFrame) -> dict[str, str]:
    """Each claim's numbers and words, by names such as `depth-first-turn-estimate`."""
    parts = ["estimate", "low", "high", "published", "evidence", "verdict", FAILED]
    return {
        f"{row['claim']}-{part}": f"{row[part]:z.2f}" if isinstance(row[part], float) else row[part]
        for row in assessed.to_dict("records")
        for part in parts
        if pd.notna(row.get(part)) and row[part] != ""
    }


def _assess(name: str, claim: Claim, paper: Paper, folder: Path) -> dict[str, Any]:
    file = folder / "tables" / f"{claim.table}.csv"
    rows = (
        rows_of(claim, file, f"{FILE}: claims.{name}", _planted(folder)) if file.exists() else pd.DataFrame()
    )
    if rows.empty or (rows := rows.dropna(subset="estimate")).empty:
        return {"evidence": "published", "rows": 0, "verdict": NOT_TESTED}
    least, most = claim.range
    intervals = zip(rows["low"], rows["high"], strict=True)
    lies = pd.Series([compare(low, high, least, most) for low, high in intervals], rows.index)
    # Any one row can refute a claim, so where the table corrects for their number, those limits decide that.
    in_reach = (rows[AT_ONCE[1]] >= least) & (rows[AT_ONCE[0]] <= most)
    lies = lies.mask((lies == DISAGREES) & in_reach, INCONCLUSIVE)
    # A row that rests on a failed check is evidence neither for a claim nor against it.
    rows["outcome"] = lies.where(rows[FAILED] == "", INCONCLUSIVE)
    # A claim is made of all its rows, so the one that is least in its favour decides.
    order = [DISAGREES, INCONCLUSIVE, AGREES].index
    margin = pd.concat([rows["estimate"] - least, most - rows["estimate"]], axis=1).min(axis=1)
    ranks = pd.DataFrame({"outcome": rows["outcome"].map(order), "lies": lies.map(order), "margin": margin})
    worst = rows.loc[ranks.sort_values(list(ranks), kind="stable").index[0]]
    basis = _basis(worst["evidence"], paper, folder)
    found = {**worst.drop(["outcome", *AT_ONCE]), "rows": len(rows), "basis": basis}
    if basis == ANALOGUE:
        return found | {"analogue": _LIES[worst["outcome"]], "verdict": INCONCLUSIVE}
    return found | {"verdict": worst["outcome"]}


def _planted(folder: Path) -> Mapping[str, list[str]]:
    """A trait that we planted is evidence about the method, and none for a claim about models."""
    return read_manifest(folder).get("planted", {}) if (folder / "manifest.json").exists() else {}


def _basis(evidence: str, paper: Paper, folder: Path) -> str:
    if evidence == "published":
        return REANALYSIS
    if evidence == "reanalysed" and folder.name == LARGE_MODELS.name:
        return INDEPENDENT
    return REPLICATION if evidence == "measured" and _differences(paper, folder) == [] else ANALOGUE


def _differences(paper: Paper, folder: Path) -> list[stand_ins.Difference] | None:
    """How the study in `folder` departs from its paper, or None if no paper's models are known for it."""
    manifest = read_manifest(folder)
    method = stand_ins.known().papers.get(folder.name)
    if paper.models and (tested := _tested(manifest["params"]["design"])):
        method = method or stand_ins.Method()
        together = [
            path for path in method.together if path != tested
        ]  # that list may hold a model's aliases
        models = {**method.models, tested: paper.models}
        method = method.model_copy(update={"models": models, "together": together})
    return stand_ins.differences(folder.name, manifest, method, paper.stand_ins) if method else None


def _tested(design: Mapping[str, Any]) -> str | None:
    """The path of the models under test. A design lists them, or gives each a section."""
    key = next((key for key in ("targets", "backbones") if design.get(key)), None)
    return key and (f"{key}.*.model" if isinstance(design[key], Mapping) else f"{key}.*")
