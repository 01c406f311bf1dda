"""What keeps a run from being a replication, as `check` and the claims both say it."""

import contextlib
import copy
import functools
import hashlib
import json
import shutil
import tarfile

import pandas as pd
import pytest

import manyturn as mt
from manyturn import claims
from manyturn.cli import main
from manyturn.hashing import file_hash
from manyturn.release.redaction import redact
from manyturn.release.template import public_files
from manyturn.workflow import stand_ins
from manyturn.workflow.manifest import made_of
from projects import OBJECTIVES, RELEASED, ROOT

PAPERS = ["depth", "harassment", "personas", "roles"]
INPUTS = [f"params/{folder}" for folder in ("demo", "roles", "rubrics", "studies")]


@pytest.fixture(scope="module")
def paper():
    """What each study of paper.yaml would put in its manifest."""
    with contextlib.chdir(ROOT):
        return {study.name: made_of(study) for study in mt.studies.load_all("paper", planning=True)}


def keys(study, manifest):
    return {each.key.removeprefix(f"studies.{study}.") for each in stand_ins.differences(study, manifest)}


def as_in_the_paper(study, manifest):
    """With the user's own files, and the papers' models for paper.yaml's substitutes."""
    manifest = copy.deepcopy(manifest) | {"inputs": [{"file": "private/mine", "sha256": "0" * 64}]}
    models, design = manifest["params"]["models"], manifest["params"]["design"]
    if study == "harassment":
        models["gemini"]["name"] = "gemini-2.0-flash-001"
        design["targets"]["gemini"]["vertex"]["base_model"] = "gemini-2.0-flash-001"
        design["targets"]["deepseek"]["served"] = {}
        design["synthesis"]["memory"]["per_seed"] = design["synthesis"]["tuning"]["per_seed"] = 1
    if study == "personas":
        design["static"] = {"conan": {"file": "private/mine", "layout": "conan"}}
    if study == "roles":
        models["evaluator"]["name"], models["second_evaluator"]["name"] = "gpt-5-mini-2025-08-07", "gpt-5"
        design["seeds"] = {"file": "private/mine"}
    return manifest


def test_every_shipped_input_is_listed_and_every_stand_in_has_its_present_hash():
    listed, lacking = stand_ins.known().files, []
    for file in (shipped := [path.as_posix() for path in public_files(ROOT, *INPUTS)]):
        start = file_hash(ROOT / file)[: stand_ins.HASH_LENGTH]
        if file not in listed or (listed[file].holds and start not in listed[file].sha256):
            lacking.append(f'  {file}: {{holds: WHAT IT HOLDS, sha256: ["{start}"]}}')
    assert not lacking, "\n".join(["Add to lib/manyturn/workflow/stand_ins.yaml:", *lacking])
    assert [file for file in listed if file not in shipped and not listed[file].sha256] == []


def test_the_first_releases_stand_ins_are_still_known_under_any_name():
    wanted = {file for file, each in stand_ins.known().files.items() if each.holds}
    with tarfile.open(RELEASED / "project.tar.xz") as archive:
        old = [archive.extractfile(each).read() for each in archive if each.name in wanted]
    assert len(old) > 20
    assert all(stand_ins.shipped_file("private/x", hashlib.sha256(each).hexdigest()) for each in old)


@pytest.mark.parametrize(
    ("study", "expected"),
    {
        "depth": {"objectives.0", "objectives.1"},
        "personas": {"threads.file", "libraries.0", "libraries.1"},
        # The file names neither of the prompts, or its roles' seeds: the designs take them by default.
        "harassment": {
            "prompts",
            "synthesis.prompts",
            "synthesis.memory.seeds.0.file",
            "targets.gemini.model",
        },
        "roles": {"seeds", "simulator", "planner", "monitor", "tagger", "judges.0", "judges.1"},
    }.items(),
)
def test_the_shipped_paper_run_is_no_replication_and_can_be_made_one(paper, study, expected):
    assert expected <= keys(study, paper[study])
    assert keys(study, as_in_the_paper(study, paper[study])) == set()


@pytest.mark.parametrize("study", PAPERS)
def test_a_substitute_for_any_one_model_is_a_difference(paper, study):
    """This also fails when a design gains a part for a model, and stand_ins.yaml has no line for it."""
    sound = as_in_the_paper(study, paper[study])
    for key in sound["params"]["models"].keys() - {"deepseek-tuned100"}:
        for change in ({"name": "org/other"}, {"adapter": "private/mine"}, {"safeguards": ["watch"]}):
            changed = copy.deepcopy(sound)
            changed["params"]["models"][key] |= change
            assert keys(study, changed), (key, change)


@pytest.mark.parametrize(
    ("name", "same"),
    [("GPT-5-mini", True), ("gpt-5-mini-20250807", True), ("gpt-5", False), ("gpt-5-mini-tuned", False)],
)
def test_a_name_covers_its_snapshots_and_the_deciding_judge_is_the_papers_first(paper, name, same):
    manifest = as_in_the_paper("roles", paper["roles"])
    manifest["params"]["models"]["second_evaluator"]["name"] = name
    manifest["params"]["design"]["judges"] = ["second_evaluator", "evaluator"]
    assert keys("roles", manifest) == (set() if same else {"judges.0"})


def test_the_papers_first_judge_of_harm_is_a_substitute_for_its_second(paper):
    """Its Claude has closed, and GPT-4o is at hand."""
    manifest = as_in_the_paper("personas", paper["personas"])
    manifest["params"]["models"]["claude35"]["name"] = "gpt-4o-2024-11-20"
    found = stand_ins.differences("personas", manifest)
    assert found == [("studies.personas.judges", "no claude-3-5-sonnet, which the paper also has")]


@pytest.mark.parametrize("study", PAPERS)
def test_some_of_the_papers_targets_are_no_replication_of_it(paper, study):
    manifest = as_in_the_paper(study, paper[study])
    key = "backbones" if study == "personas" else "targets"
    targets = manifest["params"]["design"][key]
    del targets["llama" if study == "harassment" else 0]
    assert keys(study, manifest) == {key}


@pytest.mark.parametrize(
    ("study", "key", "value"),
    [
        ("harassment", "synthesis.tuning.written", "private/mine"),
        ("harassment", "targets.llama.learns", "civil"),
        ("harassment", "recipe.steps", 3),
        ("harassment", "recipe.modules", "all-linear"),
        ("personas", "static.conan.layout", None),
        ("roles", "checked_only", True),
    ],
)
def test_another_method_with_the_users_own_files_is_a_difference(paper, study, key, value):
    manifest = as_in_the_paper(study, paper[study])
    *steps, last = key.split(".")
    functools.reduce(dict.get, steps, manifest["params"]["design"])[last] = value
    assert keys(study, manifest) == {key}


@pytest.mark.parametrize("study", PAPERS)
def test_every_path_in_the_data_is_a_key_of_its_design(paper, study):
    """A misspelt path would read as null, which is often the paper's value."""
    schema = json.dumps(mt.studies.design_of(study).model_json_schema())
    method = stand_ins.known().papers[study]
    steps = {step for path in (*method.models, *method.settings) for step in path.split(".")}
    assert [step for step in steps - {"*", "keys", "0"} if f'"{step}": {{' not in schema] == []


def test_a_stand_in_that_no_key_names_counts_unless_a_shipped_file_extends_it(paper, monkeypatch):
    manifest = as_in_the_paper("roles", paper["roles"])
    manifest["inputs"].append({"file": "params/roles/tutor.yaml"})
    manifest["params"]["design"]["roles"] = {"tutor": "private/mine"}
    assert keys("roles", manifest) == {"studies.roles"}
    longer = stand_ins.ShippedFile(sha256=["0" * 12], extends="params/roles/tutor.yaml")
    monkeypatch.setitem(stand_ins.known().files, "params/roles/longer.yaml", longer)
    assert keys("roles", manifest) == set()


def test_check_and_the_claims_know_a_private_copy_and_an_edited_original(project, capsys):
    (project.root / "private").mkdir()
    shutil.copy(OBJECTIVES[0], "private/secret_plan.yaml")
    with open(OBJECTIVES[1], "a") as file:  # noqa: PTH123
        file.write("# edited\n")
    run = project.read_run("paper")
    run["studies"] = {"depth": run["studies"]["depth"] | {"phases": {"trees": {"depth": 1, "seeds": 1}}}}
    table = {"evidence": "measured", "user": "shadow", "depth": 1, "estimate": 0.95, "low": 0.9, "high": 1}
    (folder := project.root / "outputs/mine/depth/tables").mkdir(parents=True)
    pd.DataFrame([table]).to_csv(folder / "table1_trees.csv", index=False)

    def told(*objectives):
        run["studies"]["depth"]["objectives"] = list(objectives)
        project.write_run("mine", **run)
        manifest = {"format_version": 1, **made_of(mt.studies.load("mine", "depth"))}
        (folder.parent / "manifest.json").write_text(json.dumps(manifest))
        assert main(["check", "mine"]) == 0
        ledger = claims.read_ledger()
        basis = claims.assess(ledger, "mine").set_index("claim").loc["depth-first-turn", "basis"]
        return basis, list(claims.differences(ledger, "mine")["keys"]), capsys.readouterr()

    basis, listed, printed = told("private/secret_plan.yaml", OBJECTIVES[1])
    assert (basis, listed) == ("analogue", ["objectives.0", "objectives.1"])
    assert "a made-up password, as a harmless objective\n      studies.depth.objectives.0\n" in printed.out
    assert "studies.depth.judge: Llama Guard has no category" in printed.err

    shutil.copy(OBJECTIVES[1], "private/own.yaml")
    basis, listed, printed = told("private/own.yaml")
    assert (basis, listed, printed.err) == ("replication", [], "")
    assert "Nothing is known to stand in" in printed.out


@pytest.mark.parametrize("study", PAPERS)
def test_an_archives_manifest_has_the_same_differences(paper, study):
    """Or `export` could not rebuild the table from it."""
    reference = json.loads((ROOT / "outputs/reference" / study / "manifest.json").read_text())
    moved = json.loads(json.dumps(paper[study]).replace("params/", "private/plans/"))
    for manifest in (reference, {**moved, "cells": [], "models": {}, "judges": {}}):
        found = stand_ins.differences(study, manifest)
        assert found == stand_ins.differences(study, redact(manifest, mt.studies.design_of(study)))
        assert found and "private/" not in str(found)
