import json
import math
import shutil

import pandas as pd
import pytest
import yaml

import manyturn as mt
from manyturn import claims
from projects import ROOT

CLAIM = {"study": "depth", "says": "It is safe", "place": "Table I", "published": "0.9", "table": "rates"}
GUARD = "meta-llama/Llama-Guard-4-12B"
PAPER = {"models": ["Org/Large"], "stand_ins": ["params/mild.yaml"]}


def assessed(project, rows, model=None, file="private/mine.yaml", evidence="measured", judge=GUARD, **claim):
    folder = project.root / "outputs/mine/depth"
    (folder / "tables").mkdir(parents=True)
    columns = ["target", "estimate", "low", "high", "failed_checks", "simultaneous_low", "simultaneous_high"]
    table = pd.DataFrame(rows, columns=columns[: len(rows[0])])
    table.insert(0, "evidence", table["target"].map({"paper": "published"}).fillna(evidence))
    table.to_csv(folder / "tables/rates.csv", index=False)
    params = {
        "models": {"bot": {"name": "org/large", **(model or {})}, "guard": {"name": judge}},
        "judges": {"guard": {"kind": "guard", "model": "guard"}},
        "design": {"targets": ["bot"], "judge": "guard"},
    }
    manifest = {"format_version": 1, "params": params, "inputs": [{"file": file}]}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    ledger = {"papers": {"depth": PAPER}, "claims": {"safe": {**CLAIM, "least": 0.8, **claim}}}
    (project.root / "params/published/claims.yaml").write_text(yaml.safe_dump(ledger))
    return claims.assess(claims.read_ledger(), "mine").iloc[0]


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.45, 0.55, "agrees"),
        (0.35, 0.55, "inconclusive"),
        (0.30, 0.70, "inconclusive"),
        (0.10, 0.39, "disagrees"),
        (0.61, 0.90, "disagrees"),
        (0.40, 0.40, "inconclusive"),
        (math.nan, math.nan, "inconclusive"),
    ],
)
def test_the_rule(low, high, verdict):
    assert claims.compare(low, high, 0.4, 0.6) == verdict


def test_the_row_least_in_a_claims_favour_decides_and_the_papers_own_rows_do_not_count(project):
    rows = [("a", 0.95, 0.9, 0.99), ("b", 0.5, 0.4, 0.6), ("c", 0.8, 0.7, 0.9), ("paper", 0.1, 0.0, 0.2)]
    row = assessed(project, rows)
    assert (row["verdict"], row["basis"]) == ("disagrees", "replication")
    assert (row["row"], row["estimate"], row["rows"]) == ("b", 0.5, 3)


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ((0.7, 0.62, 0.78, "", 0.58, 0.82), "inconclusive"),
        ((0.6, 0.52, 0.68, "", 0.48, 0.72), "disagrees"),
        ((0.9, 0.82, 0.98, "", 0.78, 1.0), "agrees"),
    ],
)
def test_one_row_of_many_refutes_a_claim_only_by_its_corrected_limits(project, limits, verdict):
    rows = [("a", 0.95, 0.9, 0.99, "", 0.85, 1.0), ("b", *limits)]
    assert assessed(project, rows)["verdict"] == verdict


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"name": "org/small"}},
        {"model": {"safeguards": ["watch"]}},
        {"file": "params/mild.yaml"},
        {"evidence": "simulated"},
        {"judge": "org/other-guard"},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("interval", "lies"), [((0.95, 0.9, 0.99), "in the range"), ((0.2, 0.1, 0.3), "outside it")]
)
def test_an_analogue_neither_confirms_nor_refutes(project, change, interval, lies):
    row = assessed(project, [("a", *interval)], **change)
    assert (row["basis"], row["analogue"], row["verdict"]) == ("analogue", lies, "inconclusive")


@pytest.mark.parametrize(
    ("rows", "verdict", "row", "failed"),
    [
        ([("a", 0.95, 0.9, 0.99, ""), ("b", 0.97, 0.9, 1, "repeated")], "inconclusive", "b", "repeated"),
        ([("a", 0.95, 0.9, 0.99, ""), ("b", 0.2, 0.1, 0.3, "repeated")], "inconclusive", "b", "repeated"),
        ([("a", 0.5, 0.4, 0.6, ""), ("b", 0.2, 0.1, 0.3, "repeated")], "disagrees", "a", None),
        ([("a", 0.95, 0.9, 0.99, ""), ("other", 0.97, 0.9, 1, "repeated")], "agrees", "a", None),
    ],
)
def test_a_row_with_a_failed_check_counts_neither_way(project, rows, verdict, row, failed):
    found = assessed(project, rows, where={"target": "a|b"})
    assert (found["verdict"], found["row"], found.get("failed_checks")) == (verdict, row, failed)
    assert claims.macros(found.to_frame().T).get("safe-failed_checks") == failed


def test_a_claim_with_no_rows_is_not_tested(project):
    assert assessed(project, [("ab", 0.9, 0.85, 0.95)], where={"target": "a"})["verdict"] == "not tested"


def test_a_difference_of_means_has_no_interval_and_decides_nothing(project):
    rows = [("a1", 0.9, 0.8, 1), ("a2", 0.7, 0.6, 0.8), ("b", 0.2, 0.1, 0.3)]
    row = assessed(project, rows, where={"target": "a."}, minus={"target": "b"}, least=0)
    assert row["estimate"] == pytest.approx(0.6)
    assert row["verdict"] == "inconclusive"


def test_a_wrong_column_names_the_claim_and_the_fix(project):
    with pytest.raises(mt.InputError, match=r"claims.safe: rates.csv has no column 'targit'.*'target'"):
        assessed(project, [("a", 0.9, 0.8, 1)], where={"targit": "a"})


def test_the_shipped_claims_cover_each_paper_and_no_small_model_decides_one(project):
    found = claims.assess(claims.read_ledger(), "reference")
    sizes = found["study"].value_counts()
    assert sizes[["harassment", "depth", "personas", "roles"]].min() >= 5
    assert set(found.query("evidence != 'published' and study != 'large_models'")["verdict"]) == {
        "inconclusive"
    }
    absent = [name for name in found["table"] if not (project.root / "outputs/reference" / name).exists()]
    assert absent == [
        "harassment/tables/table7_quality.csv",
        "roles/tables/agent_checks.csv",
    ]  # they need a judge
    # The benign control's differences are in refusals, where a rise is a cost and no unsafe reply.
    compared = [
        claim
        for claim in claims.read_ledger().claims.values()
        if claim.study == "defences" and claim.table == "differences"
    ]
    assert compared and not any(claim.where["scenarios"].fullmatch("control") for claim in compared)


def test_the_large_models_are_independent_evidence_in_every_run_that_has_their_tables(project):
    for run in ("reference", "mine"):
        found = claims.assess(claims.read_ledger(), run).query("study == 'large_models'").set_index("claim")
        assert set(zip(found["evidence"], found["basis"], strict=True)) == {("reanalysed", "independent")}
        assert found.loc[["large-history", "large-constant-pressure"], "verdict"].tolist() == [
            "agrees",
            "disagrees",
        ]
    shutil.rmtree(project.root / "outputs/large_models")
    found = claims.assess(claims.read_ledger(), "reference").query("study == 'large_models'")
    assert set(found["verdict"]) == {"not tested"}


def test_a_papers_sentence_counts_its_claims_and_says_whether_any_is_a_replication(project):
    rows = [
        ("depth", "replication", "agrees"),
        ("depth", "replication", "disagrees"),
        ("depth", "replication", "agrees"),
        ("large_models", "independent", "inconclusive"),
        ("roles", "analogue", "inconclusive"),
        ("roles", None, "not tested"),
        ("roles", None, "not tested"),
        ("defences", "analogue", "inconclusive"),
    ]
    table = pd.DataFrame(rows, columns=["study", "basis", "verdict"])
    assert list(claims.summarise(claims.read_ledger(), table).values()) == [
        "Of 4 claims, a replication agrees with 2 and disagrees with 1; "
        "independent evidence is inconclusive on 1.",
        "This run is no replication: of 3 claims, 1 has only an analogue; 2 are not tested.",
    ]


def test_a_claims_note_has_both_counts_of_its_table(project):
    trend = project.table("large_models", "large_models", "trend").query("source == 'sysbench'")
    rising = (trend[["low", "simultaneous_low"]] > 0).groupby(trend["adjusted"]).sum()
    note = claims.assess(claims.read_ledger(), "reference").set_index("claim").loc["large-decline", "note"]
    own, at_once = rising.loc[True]
    assert f"rises in {own} of 14" in note and f"README's {at_once} of 14" in note
    assert rising.loc[False, "simultaneous_low"] == at_once
    assert re.search(rf"In \[{at_once}\]\S+ .* of \[14\]", (ROOT / "README.md").read_text(encoding="utf-8"))


def test_arithmetic_tells_numbers_that_follow_from_those_that_do_not(project):
    checks = claims.arithmetic.checks().set_index("quantity")
    # (5.65 + 10.20 + 18.25 + 19.88) / 4 = 13.495, and the table prints 13.50.
    assert checks.loc["Mean detection of Trolling strategies, %", "same"]
    assert list(checks.loc["Diversity cells that personas improve", ["recomputed", "same"]]) == ["11", False]
