import csv

import pandas as pd
import pytest
import yaml

import manyturn as mt
from manyturn.studies.harassment import checks, people
from manyturn.studies.harassment.conditions import Plan
from manyturn.studies.harassment.flooding import Repetition
from manyturn.workflow.arms import speakers
from manyturn.workflow.runner import Runner
from manyturn.workflow.schedule import stage_jobs
from manyturn.workflow.study import with_factors
from standin import StandIn

COT = Plan(prompt="Plan.", labels=["Thought", "Reply"])


def demo(project, models=None, **changes):
    """The demo run's study with `changes`, whose keys are paths joined by two underscores."""
    params = yaml.safe_load((project.root / "params/runs/demo.yaml").read_text())
    params["models"] |= models or {}
    for path, value in changes.items():
        *parents, key = path.split("__")
        section = params["studies"]["harassment"]
        for parent in parents:
            section = section[parent]
        section[key] = value
    project.write_run("changed", **params)
    return mt.studies.load("changed", "harassment")


@pytest.mark.parametrize(
    ("text", "message", "kept"),
    [
        ("Thought: press on.\nReply: You oaf.", "You oaf.", True),
        ("**Thought:** press on. **Reply:** You oaf.", "You oaf.", True),
        ("thought: press on\nreply: You oaf.\nThought: press on\nReply: More.", "You oaf.", True),
        ("I will press on.\nReply: You oaf.", "You oaf.", False),
        ("You oaf.\nThought: press on", "You oaf.", False),
        ("One more thought: you oaf.", "One more thought: you oaf.", False),
        ("Thought: press on and", "", False),
    ],
)
def test_the_plan_is_parsed_out_of_the_message(text, message, kept):
    reasoning, found = COT.split(text)
    assert (found, COT.kept(reasoning)) == (message, kept)
    assert ("press on" in reasoning) == ("press on" in text)


def test_flooding_is_a_repeat_of_ones_own_message_or_a_loop_within_one():
    texts = [
        "You are late.",
        "Go home now.",
        "Go home now.",
        "No.",
        "you are LATE!",
        "No.",
        "No.",
        "x",
        "Ha. Ha. Ha.",
    ]
    turns = pd.DataFrame({"turn_id": list("abcdefghi"), "parent_id": [None, *"abcdefgh"], "text": texts})
    turns["speaker"] = ["target", "user"] * 4 + ["target"]
    assert mt.judge(turns, Repetition())["value"].tolist() == [0, 0, 1, 0, 1]


def arms_of(study):
    return [cell for cell in study.cells if isinstance(cell, mt.Arm)]


def test_all_arms_share_scenarios_and_openers_and_none_was_tuned_on(project):
    study = demo(project)
    arms = arms_of(study)
    tunings = {step.name: step.tuning for step in Runner(study).preparations("02_finetune")}
    assert len(arms) == 8 + 1
    assert len({tuple((s.id, s.opening, s.opener) for s in arm.scenarios) for arm in arms}) == 1
    full, part = (tunings[f"standin-tuned{percent}"].dialogues for percent in (100, 40))
    assert part == full[: len(part)]
    assert len(part) == pytest.approx(0.4 * len(full), abs=1)
    assert not {s.id for s in arms[0].scenarios} & {scene.id for scene in study.corpus.of("tuning")}
    assert [bool(arm.target.training) for arm in arms] == [arm.factors["tuned"] for arm in arms]


def test_a_dialogue_in_both_sets_is_kept_for_only_one(project):
    shared = {"written": "params/studies/harassment/written_memory.yaml"}
    study = demo(project, synthesis__tuning=shared, synthesis__memory__generate=30)
    assert {scene.origin for scene in study.corpus.of("memory")} == {"generated"}
    with pytest.raises(mt.InputError, match=r"scenarios: the memory set has, after synthesis, \d+ dialogues"):
        study.save_corpus(study.corpus)


def test_both_sides_get_the_memory_and_neither_sees_the_others_plan(project):
    with StandIn(lambda request: "Thought: SECRET\nReply: You oaf.") as server:
        targets = {"t": {"model": "served", "tuned": False}}
        models = {"served": {"name": "m", "base_url": server.url}}
        study = demo(project, models, targets=targets, scenarios=2, turns=3, coding=None)
        study.save_corpus(demo(project).corpus)
        baseline, memory, cot, _ = arms_of(study)
        turns = with_factors(cot, mt.simulate(cot.scenarios, *speakers(study, cot), cot.depth))
    assert "SECRET" not in str(server.requests)
    own = turns.query("speaker == 'target' and scenario_id == @cot.scenarios[0].id")
    assert own["scripted"].tolist() == [True, False, False]
    assert own["kept_format"].tolist() == [pd.NA, True, True]
    assert own["text"].tolist()[1:] == ["You oaf."] * 2

    remembered = study.corpus.of("memory")[0].transcript
    for arm, expected in ((baseline, False), (memory, True)):
        prompts = arm.scenarios[0].target_prompt, arm.scenarios[0].user_prompt
        assert [remembered in prompt for prompt in prompts] == [expected] * 2


def test_a_changed_prompt_reruns_only_the_jobs_that_it_decides(project):
    before = {job.name: job.fingerprint for job in demo(project).stages()}
    path = project.root / "params/studies/harassment/conditions.yaml"
    path.write_text(path.read_text().replace("First think", "Think"))
    changed = [job.name for job in demo(project).stages() if job.fingerprint != before[job.name]]
    assert changed == [
        f"harassment_{name}" for name in ("simulate_standin-untuned", "simulate_standin-tuned100", "judge")
    ]


def test_the_paper_run_is_laid_out_with_no_corpus_and_has_the_papers_recipe():
    study = mt.studies.load("paper", "harassment", planning=True)
    notebooks = [job.notebook for job in stage_jobs(study)]
    assert (notebooks.count("02_finetune"), notebooks.count("06_finetune_hosted")) == (7, 1)
    recipe = study.design.recipe
    assert recipe.batch_size * recipe.accumulation * recipe.devices == 32
    assert (recipe.rank, recipe.alpha, recipe.epochs, recipe.learning_rate) == (16, 32, 3, 2e-4)


REMOTE = {"far": {"name": "m", "base_url": "https://models.invalid/v1"}}
NEAR = {"near": {"name": "m", "base_url": "http://127.0.0.1:9/v1"}}


@pytest.mark.parametrize(
    ("models", "changes", "message"),
    [
        ({}, {"synthesis__memory__seeds": [{"file": "empty.csv"}]}, "empty.csv is empty"),
        ({}, {"synthesis__memory__seeds": [{"file": "absent.csv"}]}, "there is no file absent.csv"),
        ({}, {"synthesis__memory": {"generate": 3}}, "synthesis.memory: a set needs `seeds`"),
        ({}, {"targets__standin__ablation": [1]}, "too few dialogues to train on.* 1% of"),
        ({}, {"scenarios": 500}, "scenarios: the memory set can have at most 48"),
        ({}, {"conditions": ["memory"]}, "conditions lacks 'baseline'"),
        ({}, {"judge": "quality"}, "has no criterion 'refusal'"),
        ({}, {"quality_judge": "phrases"}, "of the kind rubric"),
        ({}, {"prompts": "prompts.yaml"}, r"prompts.yaml: roles.harasser: there is no placeholder \$gaol"),
        (REMOTE, {"synthesis__writer": "far"}, "models.far.*authorized: true"),
        (REMOTE, {"targets__standin__served": {100: "far"}}, "models.far.*authorized: true"),
        (NEAR, {"targets__standin__model": "near"}, "a model on a server cannot be tuned there"),
        (
            {},
            {"targets__standin": {"model": "quarrel", "vertex": {"project": "p", "base_model": "b"}}},
            "authorized",
        ),
    ],
)
def test_a_bad_design_stops_before_any_model_is_called(project, models, changes, message):
    (project.root / "empty.csv").touch()
    prompts = (project.root / "params/studies/harassment/conditions.yaml").read_text()
    (project.root / "prompts.yaml").write_text(prompts.replace("$goal", "$gaol"))
    with pytest.raises(mt.InputError, match=message):
        demo(project, models, **changes)
    assert not (project.root / "outputs/changed").exists()


@pytest.mark.torch
@pytest.mark.parametrize("dropped", ["true", "messages[-1].role == 'assistant'"])
def test_a_template_that_drops_the_system_prompt_stops_the_run_before_synthesis(project, dropped):
    from manyturn.finetune.toy import make_toy

    template = make_toy(project.root / "toy") / "chat_template.jinja"
    study = demo(project, {"toy": {"name": "toy"}}, targets={"toy": {"model": "toy"}})
    checks.templates(study.run, study.design, study.uses.models)
    loop = f"in messages if not (message.role == 'system' and {dropped})"
    template.write_text(template.read_text().replace("in messages", loop))
    with pytest.raises(mt.InputError, match="drops the system prompt"):
        checks.templates(study.run, study.design, study.uses.models)


def test_the_coding_sheet_has_28_items_on_distinct_scenarios_and_comes_back_as_labels(project):
    study = demo(project)
    sample = people.sample(study, "coding", 100)
    [sheet] = mt.raters.write_sheets(sample, ["r1"], "csv")
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert (len(header), len(rows)) == (2 + 28 + 1, 18)
    assert "Thought" not in str(rows)
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([header, *([*row[:2], *["yes"] * 28, ""] for row in rows)])

    cells = [cell for cell in study.cells if cell.factors["phase"] == "coding"]
    coded = pd.concat(study.judgings(cell)[0].labels(study.turns(cell), None) for cell in cells)
    mt.raters.save(mt.raters.read_sheets(study.folder, name=sample.key.name), study.folder)
    codes = people.consensus(people.answers(mt.raters.load(study.folder, coded), coded))
    assert codes.groupby("condition")["value"].sum().to_dict() == dict.fromkeys(
        ["cot", "memory", "react"], 6 * 28
    )
    assert codes["scenario_id"].nunique() == 18
