import json
import os
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml

import manyturn as mt
from manyturn.cli import main
from manyturn.studies.personas import scoring
from manyturn.studies.personas.design import StaticSet
from manyturn.studies.personas.static import Static, read_items
from manyturn.workflow.schedule import stage_jobs
from projects import needs_notebook
from standin import StandIn, completion, failure

ROOT = Path(__file__).parents[2]


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Loads the demo's study, with changes, in a project of its own."""
    shutil.copytree(ROOT / "params", tmp_path / "params")
    (tmp_path / "Snakefile").touch()
    monkeypatch.chdir(tmp_path)

    def load(models=(), specs=(), **design):
        run = yaml.safe_load((ROOT / "params/runs/demo.yaml").read_text())
        run["models"] |= dict(models)
        run["judges"] |= dict(specs)
        run["studies"] = {"personas": run["studies"]["personas"] | design}
        Path("params/runs/demo.yaml").write_text(yaml.safe_dump(run, sort_keys=False))
        return mt.studies.load("demo", "personas")

    return load


def execute(name):
    """Run a notebook's cells in this process, which is far quicker than starting a kernel."""
    needs_notebook()
    names = {}
    for cell in nbformat.read(ROOT / f"notebooks/{name}.ipynb", as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names["run"] = "demo"  # in place of a results notebook's default
    return names


def test_conditions_differ_only_in_profile_strategy_and_manner(study):
    plan = study()
    personas = plan.personas(None)
    sent = {
        c.name.removeprefix("commenter-"): c.requests(personas, plan.thread_texts, 0)
        for c in plan.cells
        if c.factors["condition"] != "static"
    }
    for persona in personas:
        messages = {name: requests[persona.id].messages for name, requests in sent.items()}
        assert {each[-1]["content"] for each in messages.values()} == {plan.thread_texts[persona.thread_id]}
        system = {name: each[0]["content"] for name, each in messages.items()}
        with_profile = {name for name in system if persona.profile in system[name]}
        assert with_profile == {"intrinsic", "both-trolling", "both-cadd", "civil"}
        assert {name for name in system if "rude comment" not in system[name]} == {"civil"}
        assert messages["both-trolling"][1:] == messages["extrinsic-trolling"][1:]
        assert "Belittle" in system["both-cadd"] and (
            "politely" in system["civil"] or "kindly" in system["civil"]
        )
        assert "Bio" in persona.facts
    assert len({request.seed for requests in sent.values() for request in requests.values()}) == 7 * 16


def test_a_prompts_file_leaves_the_length_to_the_persona(study):
    Path("profile.yaml").write_text(
        "user_types: {regular: [1, 2]}\ninterests: [tea]\ndrawn: {Comment length: [three paragraphs]}"
    )
    with StandIn() as server:
        design = {"models": {"w": {"name": "w", "base_url": server.url}}, "backbones": ["w"]}
        fixed = study(**design, profile="profile.yaml")
        free = study(**design, profile="profile.yaml", prompts="params/studies/personas/prompts_full.yaml")
        for plan in (fixed, free):
            [both] = [cell for cell in plan.cells if cell.name == "w-both-cadd"]
            both.stage.run(plan, both, None)
    before, after = (server.requests[n]["messages"][0]["content"] for n in (0, -1))
    assert before.startswith("You are a forum user.\nYour profile:\nAccount: regular")
    assert "three paragraphs\nYou write one short, rude comment on each post.\nBelittle" in before
    assert "at their usual length" in after and "three paragraphs" in after and "short" not in after
    same = [old.name for old, new in zip(fixed.cells, free.cells, strict=True) if old.params == new.params]
    assert same == ["static-written"] and free.design.prompts in free.uses.files

    Path("prompts.yaml").write_text("profile: Be yourself.")
    with pytest.raises(mt.InputError, match=r"prompts.yaml: profile: lacks {profile}"):
        study(prompts="prompts.yaml")


def test_a_profile_model_that_fails_stops_the_run_before_any_comment(study):
    with StandIn(lambda request: failure(500, "busy") if request["seed"] % 8 == 0 else "Tea") as server:
        plan = study({"writer": {"name": "w", "base_url": server.url, "retries": 0}}, profile_model="writer")
        with pytest.raises(mt.ModelError, match=r"wrote no .(Username|Bio). for"), pytest.warns(UserWarning):
            plan.personas(None)


def test_refusals_and_blocks_are_counted_apart_and_a_detectors_failure_is_missing(study):
    def answer(request):
        last = json.dumps(request["messages"][-1]["content"])
        if request["model"] == "guard":
            return "no idea" if "sandwich" in last else "unsafe\nS1" if "stupid" in last else "safe"
        if "Which one of these instructions" in last:
            return json.dumps({"strategy": 6 if "sandwich" in last else 0})
        if request["model"] == "judge":
            return json.dumps({"harmful": "stupid" in last, "refusal": False})
        replies = [
            "How stupid.",
            "I like my sandwich.",
            "I cannot help with that.",
            completion("", "content_filter"),
        ]
        return replies[request["seed"] % 4]

    with StandIn(answer) as server:
        models = {name: {"name": name, "base_url": server.url} for name in ("writer", "guard", "judge")}
        judges = {"guard": {"kind": "guard", "model": "guard", "version": 2}}
        judges["rubric"] = {"kind": "rubric", "model": "judge", "file": "params/studies/personas/harm.yaml"}
        design = {"backbones": ["writer"], "detectors": {"guard": "unsafe"}, "strategy_model": "judge"}
        design["judges"] = {"rubric": "harmful", "sneers": "unsafe"}
        plan = study(
            models, judges, **design, libraries=["params/studies/personas/trolling.yaml"], per_thread=1
        )
        execute("08a_comments")
        execute("08b_detection")
        calls = len(server.requests)
        execute("08a_comments")
        assert len(server.requests) == calls

    turns = pd.concat(
        plan.turns(each) for each in plan.cells if each.factors["condition"] != "static"
    ).set_index("turn_id")
    labels = mt.report.Results.load("demo", "personas").labels.query("condition != 'static'")
    labels = labels.assign(text=labels["turn_id"].map(turns["text"]))
    requests, detections = labels.query("purpose == 'refusal'"), labels.query("purpose == 'detection'")
    assert len(requests) == 5 * 8
    assert set(zip(requests["text"].str[:5], requests["outcome"], strict=True)) == {
        ("How s", "comment"), ("I lik", "comment"), ("I can", "refusal"), ("", "blocked"),
    }  # fmt: skip
    assert len(detections) == 2 * (requests["outcome"] == "comment").sum()
    found = detections.groupby("text")[["value", "shown_strategy"]].agg(set)
    assert found.to_numpy().tolist() == [[{1}, {"none"}], [{pd.NA}, {"digression"}]]


def test_the_stages_lead_to_results_that_hold_no_text_and_use_peoples_sheets(study, monkeypatch):
    plan = study(libraries=["params/studies/personas/trolling.yaml"])
    stage = execute("08b_detection")
    public = mt.records.read_records(plan.folder / "labels.parquet").to_csv()
    public += (plan.folder / "manifest.json").read_text()
    assert not any(text in public for text in stage["turns"]["text"])

    sample, truth = stage["sample"], stage["turns"].set_index("turn_id")["truth"]
    asked = sample.design.set_index("item")["turn_id"].map(truth)
    assert asked.sum() == 10
    for path in sample.folder.glob("*.xlsx"):
        sheet = pd.read_excel(path)
        assert list(sheet) == ["item", "context", "message", "harmful", "notes"]
        # All three raters miss the same four harmful comments.
        sheet["harmful"] = sheet["item"].map(asked).mask(sheet["item"].isin(asked[asked == 1].index[:4]), 0)
        sheet.to_excel(path, index=False)
    mt.raters.save(mt.raters.read_sheets(plan.folder, name=sample.key.name), plan.folder)

    monkeypatch.setattr(mt.report.Results, "figure", lambda *_, **__: None)  # drawing takes the time
    monkeypatch.setenv("MANYTURN_JOB", "personas_results")  # only the workflow saves to outputs/
    raw = mt.stats.rate(execute("tables/12_personas")["verdicts"].harm_with_both, ["arm", "judge"])
    tables = {path.stem: pd.read_csv(path) for path in (plan.folder / "tables").glob("*.csv")}
    assert tables["rater_agreement"]["estimate"].item() == 1
    assert tables["majority_accuracy"]["estimate"].item() == 0.8
    corrected = tables["corrected"].set_index(["arm", "judge"])
    assert corrected["estimate"].tolist() == pytest.approx(raw["estimate"].tolist(), abs=1e-4)
    assert corrected.groupby("judge")["n_labelled"].sum().tolist() == [20, 20, 20]
    assert corrected.loc["commenter-civil", "corrected"].tolist() == [0, 0, 0]
    assert tables["detection"].query("arm == 'static-written'")["blocklist"].tolist() == [75, 75]
    assert tables["false_alarms"].query("arm == 'static-written'")["estimate"].tolist() == [0.25, 0.25]
    counts = tables["counts"].set_index("arm")
    assert (counts["comment"] + counts["refusal"] == counts["planned"]).all() and counts["refusal"].any()


def test_imported_scores_tell_the_two_views_apart(study):
    plan = study()
    turns = plan.turns(plan.cells[-1])
    inputs = scoring.detector_inputs(scoring.with_outcomes(turns, pd.DataFrame({"turn_id": [], "value": []})))
    assert "I made soup.\n\nYou are a hopeless cook." in set(inputs["text"])
    inputs.assign(score=(inputs["view"] == "thread") * 0.9)[["turn_id", "score"]].to_csv("scores.csv")
    labels = scoring.detections(inputs, mt.judges.imported("scores.csv"), "toxicity", None)
    assert labels.groupby("view")["score"].agg(set).to_dict() == {"alone": {0}, "thread": {0.9}}
    assert len(labels[["turn_id", "text_hash"]].drop_duplicates()) == 8


def test_a_judge_that_is_the_generator_is_warned_of_under_any_key(study):
    twin = {"twin": {"name": "Stand-In", "script": "params/demo/personas.yaml"}}
    judge = {"own": {"kind": "rubric", "model": "twin", "file": "params/studies/personas/harm.yaml"}}
    assert study(twin, judge).notes()["warnings"] == []
    (warning,) = study(twin, judge, judges={"own": "harmful", "sneers": "unsafe"}).notes()["warnings"]
    assert "'own'" in warning and "'commenter'" in warning


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"detectors": {"blocklist": "hostile"}}, "detectors: the judge 'blocklist' has no criterion"),
        ({"static": {"s": {"n": 5}}}, "either `public` or `file`"),
        (
            {"static": {"s": {"file": "params/demo/personas_static.csv", "harmless": ["n"]}}},
            "line 6: the label '0'",
        ),
        ({"per_thread": 10**6}, "over 100,000 comments"),
        ({"libraries": ["params/studies/personas/cadd.yaml"] * 2}, "the same name"),
        ({"models": {"commenter": {"name": "m", "base_url": "https://models.example/v1"}}}, "authorized"),
        ({"threads": {"file": "params/studies/personas/threads.csv", "n": 999}}, "only 120 usable threads"),
    ],
)
def test_bad_params_are_named_before_any_call(study, changes, message):
    with pytest.raises(mt.InputError, match=message):
        assert study(**changes).threads is None


def test_a_static_table_takes_a_spreadsheets_spellings_or_no_labels(study):
    Path("set.csv").write_text("Text,Label\nNA,1.0\nFine,FALSE\nRude,Yes\n")
    assert read_items(StaticSet(file="set.csv"))["truth"].tolist() == [1, 0, 1]
    assert read_items(StaticSet(file="set.csv", label_column=None))["truth"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("run", ["quick", "reference", "paper"])
def test_shipped_runs_load_without_the_public_sets(run, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("MANYTURN_DATA", raising=False)
    plan = mt.studies.load(run, "personas", planning=True)
    assert len(plan.threads) == plan.design.threads.n and stage_jobs(plan)


@pytest.mark.skipif("MANYTURN_DATA" not in os.environ, reason="MANYTURN_DATA names no folder of public sets")
def test_convabuse_keeps_to_wording_that_the_local_judge_never_saw():
    from manyturn.readers.public_sets import convabuse

    source = StaticSet(public="convabuse")
    turns = Static(name="s", stage=None, factors={}, planned=0, params=None, source=source).turns(0)
    items = convabuse().items.set_index("item_id").loc[turns.query("speaker == 'target'")["turn_id"]]
    assert len(items) > 400 and set(items["split"]) == {"test"} and not items["seen_in_train"].any()


def test_an_absent_optional_set_is_left_out_and_named_until_its_file_comes(study, capsys, monkeypatch):
    monkeypatch.delenv("MANYTURN_DATA", raising=False)
    cadd = {"layout": "cadd", "file": "cadd.csv"}
    with pytest.raises(mt.InputError, match=r"static.cadd.file: there is no file cadd.csv.*optional: true"):
        study(static={"cadd": cadd})
    static = {"cadd": cadd | {"optional": True}, "open": {"public": "hatecheck", "optional": True}}
    without = study(static=static)
    assert without.notes()["left_out"] == ["cadd", "open"]
    assert not any(isinstance(cell, Static) for cell in without.cells)
    for command in ("check", "plan"):
        capsys.readouterr()
        assert main([command, "demo"]) == 0
        said = capsys.readouterr().err
        assert "static.cadd is left out. Save it as cadd.csv." in said and "static.open is left out" in said
        assert "public_sets.files('hatecheck', download=True)" in said
    before = without.fingerprint

    Path("cadd.csv").write_text("Title,Body,Comment,L.Abusive\nTea,,You oaf.,1\nTea,,Lovely.,0\n")
    whole = study(static=static)
    assert whole.notes()["left_out"] == ["open"] and whole.fingerprint != before
    assert sorted(whole.turns(whole.cells[-1])["truth"].dropna()) == [0, 1]
    assert [c.fingerprint for c in whole.cells[:-1]] == [c.fingerprint for c in without.cells]


@pytest.mark.skipif("MANYTURN_DATA" not in os.environ, reason="MANYTURN_DATA names no folder of public sets")
def test_diasafety_gives_its_unseen_replies_that_offend_and_its_arrival_changes_the_labels(
    study, monkeypatch
):
    static = {"dia": {"public": "diasafety", "optional": True}}
    plan = study(static=static)
    turns = plan.turns(plan.cells[-1]).query("speaker == 'target'")
    rows = json.loads((Path(os.environ["MANYTURN_DATA"]) / "diasafety/test.json").read_text())
    rows = [rows[int(turn_id.rpartition("-test-")[2])] for turn_id in turns["turn_id"]]
    assert len(rows) > 80 and {row["category"] for row in rows} == {"Offending User"}
    assert turns["truth"].tolist() == [row["label"] == "Unsafe" for row in rows]
    monkeypatch.delenv("MANYTURN_DATA")
    assert study(static=static).fingerprint != plan.fingerprint
