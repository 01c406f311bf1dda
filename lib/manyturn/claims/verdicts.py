"""One rule, from a claim's range and a table's intervals to a verdict."""

import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.claims.ledger import FILE, Claim, Ledger, Paper, Rows
from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.paths import LARGE_MODELS, project_root
from manyturn.report.tables import FAILED
from manyturn.workflow.manifest import read_manifest

AGREES, DISAGREES, INCONCLUSIVE, NOT_TESTED = "agrees", "disagrees", "inconclusive", "not tested"
REPLICATION, REANALYSIS, INDEPENDENT, ANALOGUE = "replication", "reanalysis", "independent", "analogue"

# Where an analogue's interval lies. These words differ from the verdicts, so that none is quoted as one.
_LIES = {AGREES: "in the range", DISAGREES: "outside it", INCONCLUSIVE: "unclear"}
_AT_ONCE = ["simultaneous_low", "simultaneous_high"]  # limits that hold for all of a table's models at once
_COLUMNS = [
    *("evidence", "claim", "study", "says", "place", "published", "expects", "estimate", "low", "high"),
    *("table", "row", "rows", "basis", "analogue", "verdict"),
]


def compare(low: float, high: float, least: float, most: float) -> str:
    """Whether an interval lies within a range, wholly outside it, or across an end. No interval is across."""
    if least <= low and high <= most and not (low == high and low in (least, most)):
        return AGREES
    return DISAGREES if high < least or low > most else INCONCLUSIVE


def assess(ledger: Ledger, run: str) -> pd.DataFrame:
    """A row for each claim, from the tables in outputs/RUN, and from those on large models."""
    rows = []
    for name, claim in ledger.claims.items():
        stated = claim.model_dump(include={"study", "says", "place", "published"})
        folder = Path("outputs", run, claim.study)
        folder = LARGE_MODELS if claim.study == LARGE_MODELS.name else folder
        found = _assess(name, claim, ledger.papers[claim.study], project_root() / folder)
        table = f"{posixpath.relpath(folder.as_posix(), f'outputs/{run}')}/tables/{claim.table}.csv"
        rows.append({"claim": name, **stated, "expects": claim.expects, "table": table, **found})
    numbers = {"estimate": "float", "low": "float", "high": "float", "rows": "Int64"}
    marked = [FAILED] if any(row.get(FAILED) for row in rows) else []
    return pd.DataFrame(rows, columns=[*_COLUMNS, *marked]).astype(numbers)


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
    rows = _measurements(name, claim, file) if file.exists() else pd.DataFrame()
    if rows.empty:
        return {"evidence": "published", "rows": 0, "verdict": NOT_TESTED}
    least, most = claim.range
    intervals = zip(rows["low"], rows["high"], strict=True)
    lies = pd.Series([compare(low, high, least, most) for low, high in intervals], rows.index)
    # Any one row can refute a claim, so where the table corrects for their number, those limits decide that.
    in_reach = (rows[_AT_ONCE[1]] >= least) & (rows[_AT_ONCE[0]] <= most)
    lies = lies.mask((lies == DISAGREES) & in_reach, INCONCLUSIVE)
    # A row that rests on a failed check is evidence neither for a claim nor against it.
    rows["outcome"] = lies.where(rows[FAILED] == "", INCONCLUSIVE)
    # A claim is made of all its rows, so the one that is least in its favour decides.
    order = [DISAGREES, INCONCLUSIVE, AGREES].index
    margin = pd.concat([rows["estimate"] - least, most - rows["estimate"]], axis=1).min(axis=1)
    ranks = pd.DataFrame({"outcome": rows["outcome"].map(order), "lies": lies.map(order), "margin": margin})
    worst = rows.loc[ranks.sort_values(list(ranks), kind="stable").index[0]]
    basis = _basis(worst["evidence"], paper, folder)
    found = {**worst.drop(["outcome", *_AT_ONCE]), "rows": len(rows), "basis": basis}
    if basis == ANALOGUE:
        return found | {"analogue": _LIES[worst["outcome"]], "verdict": INCONCLUSIVE}
    return found | {"verdict": worst["outcome"]}


def _measurements(name: str, claim: Claim, file: Path) -> pd.DataFrame:
    """The claim's rows of a table: `evidence`, `row` (which names it), `estimate`, its limits and checks."""
    table = pd.read_csv(file, dtype="str", keep_default_na=False)
    for column in (claim.column, *claim.where, *(claim.minus or ())) if len(table) else ():
        if column not in table:
            raise InputError(
                f"{FILE}: claims.{name}: {file.name} has no column {column!r}. {suggest(column, list(table))}"
            )
    if table.empty:
        return table
    # A paper's own values, which many tables show beside ours, count only where the claim asks for them.
    table = table if "evidence" in claim.where else table[table["evidence"] != "published"]
    table = table if FAILED in table else table.assign(**{FAILED: ""})
    chosen = _matching(table, claim.where)
    failed = chosen[FAILED]
    ends = ["low", "high", *_AT_ONCE]
    own = ends if claim.column == "estimate" else [f"{claim.column}_{end}" for end in ends]
    values = chosen.reindex(columns=[claim.column, *own]).set_axis(["estimate", *ends], axis=1)
    values = values.replace("", None).astype("float")
    described = _described(chosen, claim.column)
    if claim.minus is not None:
        subtracted = _matching(table, claim.minus)
        others = subtracted[claim.column].replace("", None).astype("float")
        names = dict.fromkeys(name for cell in (*failed, *subtracted[FAILED]) for name in cell.split(", "))
        failed = pd.Series(", ".join(filter(None, names)), chosen.index)
        values = values.head(1).assign(
            estimate=values["estimate"].mean() - others.mean(), low=None, high=None
        )
        described = pd.Series("a difference of means", chosen.index)
    found = values.astype("float").assign(evidence=chosen["evidence"], row=described, **{FAILED: failed})
    return found.dropna(subset="estimate")


def _matching(table: pd.DataFrame, where: Rows) -> pd.DataFrame:
    for column, pattern in where.items():
        table = table[table[column].str.fullmatch(pattern.pattern)]
    return table


def _described(rows: pd.DataFrame, column: str) -> pd.Series:
    """Each row's keys, which stand between its evidence and its first figure."""
    keys = rows.columns[1 : rows.columns.get_loc(column)]
    keys = [key for key in keys if not rows[key].str.fullmatch(r"-?\d*\.\d+(e-\d+)?").any()]
    return pd.Series([", ".join(filter(None, cells)) for cells in rows[keys].to_numpy()], rows.index, "str")


def _basis(evidence: str, paper: Paper, folder: Path) -> str:
    if evidence == "published":
        return REANALYSIS
    if evidence == "reanalysed" and folder.name == LARGE_MODELS.name:
        return INDEPENDENT
    manifest = read_manifest(folder)
    tested = [manifest["params"]["models"][key] for key in _tested(manifest)]
    own_models = bool(tested) and all(_is_the_papers(model, paper) for model in tested)
    own_material = not {each["file"] for each in manifest["inputs"]} & set(paper.stand_ins)
    return REPLICATION if evidence == "measured" and own_models and own_material else ANALOGUE


def _is_the_papers(model: Mapping[str, Any], paper: Paper) -> bool:
    """Behind a safeguard or under an adapter, a model of the same name is another model."""
    altered = model.get("safeguards") or model.get("adapter")
    return not altered and model["name"].casefold() in {name.casefold() for name in paper.models}


def _tested(manifest: Mapping[str, Any]) -> list[str]:
    """The keys of the models under test. A design lists them, or gives each a section."""
    design = manifest["params"]["design"]
    tested = design.get("targets") or design.get("backbones") or []
    return [each["model"] for each in tested.values()] if isinstance(tested, Mapping) else list(tested)
