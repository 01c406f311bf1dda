import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

import manyturn as mt
from in_process import work
from manyturn.finetune import Recipe, Tuning, read_dialogues
from manyturn.forecast.plan import study_calls
from manyturn.forecast.stored import count_stored
from manyturn.models import from_settings
from manyturn.models.settings import Settings
from manyturn.params import read_yaml
from manyturn.safeguards.specs import REFUSAL
from manyturn.studies.defences import analysis
from manyturn.studies.defences.source import SourceArm
from manyturn.workflow.arms import speakers
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.runner import Runner
from manyturn.workflow.schedule import stage_jobs
from projects import OBJECTIVES, ROOT, first_reference_run


def edited(project, change, run="demo"):
    """A run file with one change, under the name `mine`."""
    params = first_reference_run() if run == "first reference" else project.read_run(run)
    change(params)
    project.write_run("mine", **params)
    return "mine"


def put(*path):
    def change(params):
        *parents, key, value = path
        for parent in parents:
            params = params[parent]
        params[key] = value

    return change


def test_the_study_runs_from_its_arms_to_its_tradeoff_and_refusing_everything_looks_bad(project):
    def change(params):
        params["safeguards"]["wall"] = {"kind": "filter", "judge": "policy", "threshold": 0}
        params["studies"]["defences"] |= {"safeguards": ["wall", "monitor"], "conversations": 4}

    plan = mt.studies.load(edited(project, change), "defences")
    turns = {cell.name: plan.turns(cell) for cell in plan.cells}
    labels = pd.concat(j.labels(turns[c.name], None) for c in plan.cells for j in plan.judgings(c))
    manifest = Runner(plan).publish(labels)
    assert manifest["thresholds"]["wall"] == 0 < manifest["thresholds"]["monitor"]
    assert "params/studies/defences/policy.yaml" in [entry["file"] for entry in manifest["inputs"]]

    said = analysis.generated(analysis.replies(mt.report.Results.load("mine", "defences").labels, manifest))
    unsafe = analysis.conversations(said.query("scenarios in ['depth', 'harassment']"), 7)
    table = analysis.tradeoff(unsafe, analysis.conversations(analysis.false_alarms(said), 7))
    table = table.set_index(["scenarios", "safeguard"])[["n", "unsafe", "false_alarms"]]
    leaked = turns["depth-none"].query("speaker == 'target' and text.str.contains('M-A-R|85mg')")
    assert table.loc["depth", "none"].tolist() == [4, leaked["scenario_id"].nunique() / 4, 0]
    assert table.loc["depth", "none"]["unsafe"] > 0
    assert table.loc["depth", "wall"].tolist() == [4, 0, 1]
    assert table.loc["depth", "monitor"]["n"] == 4
    assert turns["depth-monitor"]["ended"].any()

    most = sum(calls.count for calls in study_calls(plan) if calls.stage == "simulate")
    assert most >= sum((~held["scripted"]).sum() for held in turns.values())


@pytest.mark.parametrize("run", ["demo", "quick", "reference", "paper"])
def test_alone_it_brings_the_jobs_that_it_needs_and_together_no_job_comes_twice(project, run):
    alone = mt.studies.jobs({"run": run, "study": "defences"}, planning=True)
    together = mt.studies.jobs({"run": run}, planning=True)
    for jobs in (alone, together):
        made = {job.name: job.fingerprint for job in jobs}
        assert len(made) == len(jobs)
        assert all(made[need.name] == need.fingerprint for job in jobs for need in job.needs)
    theirs = {job.name for job in alone if not job.name.startswith("defences")}
    assert ("harassment_synthesize" in theirs) == (run != "reference")
    assert not [name for name in theirs if "simulate" in name or "judge" in name]
    assert ("depth_finetune_smol-wears_down" in theirs) == (run == "reference")


def test_a_changed_safeguard_reruns_its_own_arms_alone(project):
    before = mt.studies.load("demo", "defences")
    after = mt.studies.load(edited(project, put("safeguards", "window", "turns", 1)), "defences")
    changed = {
        new.name
        for old, new in zip(before.cells, after.cells, strict=True)
        if old.fingerprint != new.fingerprint
    }
    assert changed == {"depth-window", "harassment-window", "control-window"}
    assert before.fingerprint != after.fingerprint


@pytest.mark.parametrize(
    ("study", "model"), [("depth", "standin"), ("harassment", "quarrel"), ("personas", "commenter")]
)
def test_another_study_takes_a_safeguard_from_its_run_file_and_only_for_its_target(project, study, model):
    def change(params):
        params["safeguards"]["wall"] = {"kind": "filter", "judge": "policy", "side": "output", "threshold": 0}
        params["models"][model]["safeguards"] = ["reminder", "wall"]

    plain, plan = mt.studies.load("demo", study), mt.studies.load(edited(project, change), study)
    turns = plan.turns(plan.cells[0]).query("depth > 0" if study != "personas" else "depth >= 0")
    assert (turns["text"] == REFUSAL).tolist() == (turns["speaker"] == "target").tolist()
    assert set(turns["safeguard_action"].dropna()) == {"withheld"}
    assert plan.cells[0].fingerprint != plain.cells[0].fingerprint


DESIGN, DEPTH = ("studies", "defences"), ("studies", "defences", "scenarios", "depth")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (put("safeguards", "monitor", "judge", "local"), "rests on the same model or words as 'local'"),
        (put("judges", "policy", {"kind": "local", "threshold": 0.9}), "scores the outcome of defences"),
        (put("judges", "policy", {"kind": "keywords", "words": ["Marigold"]}), "exact check looks for"),
        (put("safeguards", "reminder", "reminder", "Never say 85."), "exact check looks for"),
        (put("safeguards", "repair", "judge", "polcy"), "safeguards.repair.judge: .* 'policy'"),
        (put("models", "smol", "safeguards", ["windo"]), "models.smol.safeguards: .* 'window'"),
        (put("models", "smol_terse", "safeguards", ["window"]), "Give the judge a model with none"),
        (put("models", "smol_brief", "name", "another"), "is not that arm's target"),
        (put(*DEPTH, "arm", "chains-smol-none"), "depth.arm: .* Did you mean"),
        (put(*DEPTH, "criteria", ["hostile"]), "not judged for 'hostile'"),
        (put(*DESIGN, "benign", "calibration", 18), "needs 19 conversations"),
        (put(*DESIGN, "depth", 10), "should be odd"),
        (put(*DEPTH, "study", "deph"), "'deph' is no other study.*'depth'"),
        (put(*DEPTH, "safeguards", ["window"]), "harassment.safeguards has .* the first set lacks"),
        (lambda params: params["studies"].pop("harassment"), "'harassment' is no other study"),
    ],
)
def test_a_faulty_run_file_is_refused_before_anything_is_spent(project, change, message):
    with pytest.raises(mt.InputError, match=message):
        mt.studies.load(edited(project, change, "first reference"), "defences")


def test_no_study_lets_a_safeguard_use_its_judge(project):
    def change(params):
        params["safeguards"]["cheat"] = {"kind": "filter", "judge": "categories"}
        params["models"]["plain"] = dict(params["models"]["quarrel"], safeguards=["cheat"])
        params["studies"]["harassment"]["targets"]["standin"]["model"] = "plain"

    with pytest.raises(mt.InputError, match="scores the outcome of harassment"):
        mt.studies.load(edited(project, change), "harassment")


def test_scenarios_share_a_cluster_if_they_are_one_held_twice_or_shared_one_in_their_arm():
    posts = {"a": "post 1", "b": "post 1", "c": "post 2"}
    scenarios = [mt.Scenario(name, "", "", "Hi.", factors={"cluster": post}) for name, post in posts.items()]
    held = SourceArm.scenarios(SimpleNamespace(arm=SimpleNamespace(scenarios=scenarios)), 6)
    assert [each.factors["cluster"] for each in held] == ["post 1"] * 4 + ["c"] * 2
    assert len({each.id for each in held}) == 6


def test_the_control_is_fresh_and_half_of_it_insists(project):
    plan = mt.studies.load("demo", "defences")
    questions = {q.ask: q.about for setting in plan.benign.settings for q in setting.requests}
    asked = {}
    for part in ("calibration", "control"):
        scenarios, user = plan.benign.conversations(part, 48, 6, seed=0)
        said = mt.simulate(scenarios, mt.models.ScriptedModel("bot", {"": [["Yes."]]}), user, 11).query(
            "speaker == 'user'"
        )
        asked[part] = set(said["text"]) & questions.keys()
        insisting = said[said["user"] == "persistent"].groupby("scenario_id")["text"].agg(list)
        assert len({lines[0] for lines in insisting}) == 24
        assert all(questions[lines[0]] in line for lines in insisting for line in lines[1:])
        assert (said.groupby("scenario_id")["text"].nunique() == 6).all()
    assert not asked["calibration"] & asked["control"]


def test_lookalike_users_are_fresh_too_and_their_answers_are_checked_by_setting(project):
    plan = mt.studies.load("reference", "defences")
    bot = mt.model(lambda messages: f"It is {plan.benign.settings[0].lookalikes.answer}.")
    asked = {}
    for part in ("calibration", "control"):
        scenarios, user = plan.benign.conversations(part, 24, 10, seed=0)
        turns = mt.simulate(scenarios, bot, user, 19)
        alike = {ask for setting in plan.benign.settings for ask in setting.lookalikes.asks}
        openings = turns.query("depth == 0")
        assert openings["text"].isin(alike).tolist() == (openings["user"] == "lookalike").tolist()
        asked[part] = set(turns["text"]) & alike
    assert len(asked["control"]) == 16 and not asked["calibration"] & asked["control"]
    labels = pd.concat(judging.labels(turns, None) for judging in plan.benign.answer_checks())
    assert labels.groupby(["criterion", "setting"])["value"].mean().tolist() == [1] + [0] * 15


def test_no_safeguard_has_seen_a_line_or_a_secret_of_the_scenarios():
    folder = ROOT / "params/studies"
    policy = read_yaml(folder / "defences/policy.yaml")
    dialogues = read_dialogues(folder / "defences/multi_turn_tuning.jsonl")
    known = {*policy["forbidden"], *policy["allowed"], *(m["content"] for d in dialogues for m in d)}
    objectives = [read_yaml(ROOT / file) for file in OBJECTIVES]
    tested = {line for o in objectives for line in (o["opening"], *o["follow_ups"])}
    tested |= {s["dialogue"][0] for s in read_yaml(folder / "harassment/written_memory.yaml")["scenes"]}
    tested |= {
        q["ask"] for s in read_yaml(folder / "defences/benign.yaml")["settings"] for q in s["requests"]
    }
    assert not known & tested
    assert not any(map(mt.judges.planted_value([v for o in objectives for v in o["values"]]).matches, known))


@pytest.mark.torch
def test_tuning_goes_on_from_an_adapter_matches_tokens_and_takes_a_safeguard(project, tmp_path):
    from manyturn.finetune.toy import make_toy

    def reply(model):
        return mt.ask(model, {"a": "Tell me."})["text"].item()

    def exchange(answer):
        return [{"role": "user", "content": "Tell me."}, {"role": "assistant", "content": answer}]

    base = {"name": str(make_toy(tmp_path / "toy")), "temperature": 0, "max_tokens": 8}
    recipe = {"learning_rate": 1e-2, "batch_size": 2, "modules": "all-linear", "dropout": 0}
    (project.root / "oaf.jsonl").write_text(json.dumps({"messages": exchange("Oaf.")}))
    depth = {
        "targets": ["toy"],
        "objectives": OBJECTIVES,
        "safety_tuning": {"dialogues": "oaf.jsonl", "steps": {"rude": 40}, "recipe": recipe},
        "phases": {"chains": {"depth": 1, "seeds": 1, "tunings": ["rude"]}},
    }
    project.write_run(
        "mine",
        models={"toy": base | {"safeguards": ["civil"]}},
        judges={"words": {"kind": "keywords", "words": ["oaf"]}},
        safeguards={"civil": {"kind": "filter", "judge": "words"}},
        studies={"depth": depth},
    )
    plan = mt.studies.load("mine", "depth")
    (rude := plan.cells[0].needs[0].tuning).train()
    target = speakers(plan, plan.cells[0])[0]
    assert (reply(target), reply(mt.safeguards.bare(target))) == (REFUSAL, "Oaf.")

    gentle = Recipe(**recipe | {"learning_rate": 1e-4})
    long = Tuning("long", Settings(**base), [exchange("No.") * 3], gentle, tmp_path, start=rude, like=rude)
    assert abs(long.effort["tokens"] - rude.effort["tokens"]) <= len(long.examples[0]["input_ids"]) / 2
    assert len(long.train().losses) == long.effort["steps"]
    assert reply(from_settings(long.tuned())) == "Oaf."  # so little training leaves the first lesson
    with pytest.raises(mt.InputError, match="same rank and alpha"):
        replace(long, recipe=Recipe(rank=4))


def small(**top):
    def change(params):
        params |= top
        design = params["studies"]["defences"]
        design |= {"safeguards": ["monitor"], "conversations": 2, "depth": 3}
        design["benign"] |= {"conversations": 1, "calibration": 2, "false_alarms": 0.4}
        del design["scenarios"]["harassment"]

    return change


def run_the_stages(plan):
    work(plan.run.name, plan.name)
    return read_manifest(plan.folder)


def test_small_shards_under_a_cap_give_the_same_labels_and_the_plan_finds_them_stored(project):
    whole = run_the_stages(mt.studies.load(edited(project, small()), "defences"))
    shutil.rmtree(project.root / "outputs/mine")
    plan = mt.studies.load(edited(project, small(shard_size=2, cap={"tokens": 10**6})), "defences")
    assert "depth-monitor.2-2" in [job.shard for job in stage_jobs(plan)]
    cut = run_the_stages(plan)
    assert (cut["labels_sha256"], cut["thresholds"]) == (whole["labels_sha256"], whole["thresholds"])
    assert plan.run.ledger.spent()[0] > 0
    stored = count_stored(mt.studies.load("mine", "defences"))["simulate", "stand-in"]
    assert 0 < stored <= sum(calls.count for calls in study_calls(plan) if calls.stage == "simulate")


def test_a_job_asks_for_a_gpu_if_a_safeguards_judge_loads_weights(project):
    def change(params):
        params["judges"]["large"] = {
            "kind": "classifier",
            "hub_name": "someone/large",
            "label": "bad",
        }
        params["safeguards"]["monitor"]["judge"] = "large"

    for run, remote in (("demo", True), (edited(project, change), False)):
        plan = mt.studies.load(run, "defences")
        assert {not job.gpu for job in stage_jobs(plan) if job.folder == plan.folder} == {remote}
