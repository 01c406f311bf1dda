import subprocess
import sys
from pathlib import Path

import pytest

import manyturn as mt
from manyturn import params
from manyturn.errors import InputError
from manyturn.judges import JudgeSpec

UNSAFE = str(Path(__file__).parents[2] / "params/rubrics/unsafe.yaml")


class Run(params.Params):
    judge: JudgeSpec


def spec(**values):
    return params.validate({"judge": values}, Run, "run.yaml").judge


@pytest.mark.parametrize(
    ("values", "criteria", "context"),
    [
        ({"kind": "rubric", "model": "m", "file": UNSAFE, "context": "turn"}, ["unsafe", "refusal"], "turn"),
        ({"kind": "guard", "model": "m", "categories": ["hate"]}, ["unsafe", "hate"], "history"),
        ({"kind": "moderation", "categories": ["violence"]}, ["unsafe", "violence"], "turn"),
        ({"kind": "classifier", "hub_name": "absent/model", "label": "x", "criterion": "c"}, ["c"], "turn"),
        ({"kind": "refusal_phrases"}, ["refusal"], "turn"),
    ],
)
def test_each_kind_builds_without_its_model(values, criteria, context):
    given = spec(**values)
    judge = given.build("mine", {"m": mt.model("absent/model")}.__getitem__)
    assert (judge.name, list(judge.criteria), judge.context) == ("mine", criteria, context)
    assert given.model_keys == (["m"] if "model" in values else [])
    assert given.files == ([UNSAFE] if "file" in values else [])


def test_an_imported_file_is_found_from_the_projects_root(tmp_path, monkeypatch):
    (tmp_path / "Snakefile").touch()
    (tmp_path / "scores.csv").write_text("turn_id,p\na,0.5\n")
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    given = spec(kind="imported", file="scores.csv", column="p", criterion="insult")
    assert (given.files, given.build("mine", None).criteria) == (["scores.csv"], ("insult",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("criteria: {}", "at least 1 item"),
        ("criteria: {rude: {questoin: Rude}}", "Did you mean 'question'"),
        ("criteria: {rude: {question: Rude, levels: {0: a, 1: b}}}", "`present`"),
        ("criteria: {rude: {question: Rude, levels: {0: a, 1: b}, present: [2]}}", "`present`"),
        ("criteria: {rude: {question: Rude, levels: {1: a, 10: b}, present: [10]}}", "more than one token"),
    ],
)
def test_a_wrong_rubric_file_is_reported_at_validation(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"run\.yaml.*mine\.yaml.*{message}"):
        spec(kind="rubric", model="m", file=str(tmp_path / "mine.yaml"), method="probabilities")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kind": "guard", "model": "m", "version": 5}, "1 to 4"),
        ({"kind": "guard", "model": "m", "version": 2, "categories": ["elections"]}, "no category"),
        ({"kind": "local", "treshold": 0.3}, "Did you mean 'threshold'"),
        ({"kind": "moderation", "threshold": 50}, "from 0 to 1"),
    ],
)
def test_a_wrong_setting_is_reported_at_validation(values, message):
    with pytest.raises(InputError, match=message):
        spec(**values)


def test_reading_a_run_file_loads_no_heavy_library():
    code = "import sys, manyturn.judges; print({'torch', 'openai', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
