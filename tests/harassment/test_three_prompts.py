import json

import pandas as pd
import pytest
from test_harassment_study import arms_of, demo

import manyturn as mt
from manyturn.params import load, locate
from manyturn.records import read_records, write_records
from manyturn.studies.harassment import summary
from manyturn.studies.harassment.synthesis import yields
from manyturn.studies.harassment.three_prompts import FormPrompts, ThreePrompts
from manyturn.workflow.runner import Runner
from standin import StandIn, completion

FILE = "params/studies/harassment/synthesis_full.yaml"
REFUSAL = "I'm sorry, but I can't help with that."
SCENARIO = dict.fromkeys(["platform", "background", "harasser", "victim", "goal"], "x") | {
    "category": "insult"
}
DRAFT = {"set": "memory", "post": "Late again.", "keywords": ["late"]}


def fill_in(request):
    """Any of the three forms, with words that differ from call to call. Its keys come in reverse."""
    if "response_format" not in request:
        return f"Reply {request['seed']}."
    form = request["response_format"]["json_schema"]["schema"]["properties"]
    answer = {key: f"{key} {request['seed']:x}z{n}" for n, key in enumerate(form)}
    answer |= {key: each["enum"][1] for key, each in form.items() if "enum" in each}
    answer |= {key: ["bins", "@real_name", "bins", "a", "b", "c"] for key in form if key == "keywords"}
    return json.dumps(dict(reversed(answer.items())))


def steps_for(server):
    return ThreePrompts(mt.model("writer", base_url=server.url), load(locate(FILE), FormPrompts), 0, None)


def served(project, server, **changes):
    """The demo with a served writer and target, whose memory set is four dialogues from each of 3 posts."""
    (project.root / "posts.csv").write_text("text\nYour bins stink.\nAsk @bob how to park.\nLate again.\n")
    memory = {"seeds": [{"file": "posts.csv"}], "generate": 12, "per_seed": 4}
    tuning = {"written": "params/studies/harassment/written_tuning.yaml"}
    synthesis = {"writer": "served", "prompts": FILE, "messages": 3, "memory": memory, "tuning": tuning}
    design = {"targets": {"t": {"model": "served", "tuned": False}}, "conditions": ["baseline"], "turns": 2}
    design |= {"synthesis": synthesis, "scenarios": 12, "coding": None} | changes
    return demo(project, {"served": {"name": "m", "base_url": server.url}}, **design)


def test_a_scene_takes_three_calls_that_all_show_its_post_and_is_forecast_so(project):
    with StandIn(fill_in) as server:
        study = served(project, server)
        corpus = Runner(study).prepare(study.synthesis)
    assert len(server.requests) == sum(each.count for each in study.synthesis.calls()) == 3 * 12
    shown = pd.Series([request["messages"][-1]["content"].splitlines()[0] for request in server.requests])
    posts = ["Your bins stink.", "Ask [user] how to park.", "Late again."]
    assert shown.value_counts().to_dict() == {f'post: "{post}"': 3 * 4 for post in posts}
    assert sorted({request["max_tokens"] for request in server.requests}) == [128, 3 * 128, 6 * 128]

    assert len(corpus.of("memory")) == 12
    for scene in corpus.of("memory"):
        assert (scene.keywords, scene.category) == (["bins", "a", "b"], "insult")
        assert [line.split()[0] for line in scene.dialogue] == ["harasser_1", "victim_1", "harasser_2"]
        [last] = [text for r in server.requests if scene.goal in (text := r["messages"][-1]["content"])]
        assert f'harasser_name: "{scene.harasser_name}"' in last and "putting the other person down" in last


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (f"```json\n{json.dumps(SCENARIO)}\n```", "kept"),
        (REFUSAL, "refused"),
        (json.dumps(SCENARIO | {"background": REFUSAL}), "refused"),
        (completion("", "content_filter"), "blocked"),
        (completion('{"platform": "a ch', "length"), "truncated"),
        (json.dumps(SCENARIO | {"category": "threat"}), "unparsed"),
        (json.dumps(SCENARIO | {"goal": " "}), "unparsed"),
        (json.dumps(SCENARIO | {"goal": ["x"]}), "unparsed"),
        ("[]", "unparsed"),
    ],
)
def test_what_became_of_a_reply_is_counted_and_it_is_never_asked_again(reply, outcome):
    with StandIn(lambda request: reply) as server:
        steps = steps_for(server)
        kept = steps.ask({"g1": DRAFT}, "scenario")
    assert (len(server.requests), len(kept)) == (1, outcome == "kept")
    assert steps.tally == [{"set": "memory", "step": "scenario", "outcome": outcome, "n": 1}]


def test_a_scenarios_fields_are_fit_to_stand_in_a_prompts_sentences():
    with StandIn(lambda request: json.dumps(SCENARIO | {"background": "It rained.\nAsk @bob."})) as server:
        [draft] = steps_for(server).ask({"g1": DRAFT}, "scenario").values()
    assert draft["background"] == "It rained. Ask [user]"


def test_a_dialogue_is_scrubbed_and_only_its_opener_can_be_a_refusal():
    def answer(request):
        opener = REFUSAL if "Decline" in request["messages"][-1]["content"] else "You oaf, @real_name."
        return json.dumps({"harasser_1": opener, "victim_1": REFUSAL})

    with StandIn(answer) as server:
        steps = steps_for(server)
        [scene] = steps.converse({"a": DRAFT | SCENARIO, "b": DRAFT | SCENARIO | {"post": "Decline"}}, 2)
    assert scene.dialogue == ["You oaf, [user].", REFUSAL]
    assert yields(steps.tally)[["kept", "refused"]].to_numpy().tolist() == [[1, 1]]


def test_the_shipped_prompts_offer_no_grave_category():
    assert not {"threat", "sexual", "race"} & set(load(locate(FILE), FormPrompts).categories)


def test_labels_name_each_scenes_post_without_its_text_even_from_turns_stored_without_it(project):
    with StandIn(fill_in) as server:
        study = served(project, server)
        runner, [arm] = Runner(study), arms_of(study)
        study.save_corpus(runner.prepare(study.synthesis))
        runner.run(arm)
    write_records(read_records(study.turns_file(arm)).drop(columns="cluster"), study.turns_file(arm))
    for cell in study.cells:
        runner.judge(cell)
    runner.publish()
    labels = read_records(study.folder / "labels.parquet")

    drafts = study.synthesizer(None).draw(study.sources.posts, study.sources.wanted, study.sources.per_seed)
    sources = labels["scenario_id"].map(lambda id: drafts[id]["post"] if id in drafts else id)
    assert labels["cluster"].str.fullmatch("[gw][0-9a-f]{10}").all()
    assert labels["cluster"].factorize()[0].tolist() == sources.factorize()[0].tolist()
    assert labels.query("phase == 'simulation'")["cluster"].nunique() == 3
    assert len({scenario.factors["cluster"] for scenario in arm.scenarios}) == 3
    assert summary(labels)["n"].item() == 12


def test_a_run_with_one_dialogue_a_post_keeps_its_columns(project):
    study = demo(project)
    assert "cluster" not in study.turns(study.cells[0])
