"""The rehearsal's parts. integration/test_rehearsal.py runs the whole."""

import json
import random
import re
import threading
from functools import partial
from types import SimpleNamespace

import jsonschema
import pytest
import yaml

import manyturn as mt
from manyturn.finetune import Recipe
from manyturn.models.settings import Settings, is_remote
from manyturn.params import validate
from manyturn.rehearsal import effects, project, replies, run_file, servers
from manyturn.rehearsal.replies import Script
from manyturn.studies.depth.design import Objective
from manyturn.workflow.run import Run, RunFile
from projects import ROOT

URL = "http://127.0.0.1:1"  # never contacted


@pytest.fixture(scope="module")
def paper():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        studies = mt.studies.load_all("paper", planning=True)
        yield studies, effects.script_for(studies)


@pytest.fixture
def hosted(paper, monkeypatch):
    monkeypatch.setenv(run_file.KEY_VARIABLE, servers.KEY)
    with servers.Server(partial(servers.hosted, paper[1]), servers.KEY) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {"base_url": f"{server.url}/v1", "api_key_env": run_file.KEY_VARIABLE}
        server.shutdown()


def test_every_model_and_service_is_redirected_and_the_sizes_follow_the_scale(paper):
    values = run_file.rehearsed(paper[0], 0.1, URL)
    params = validate(values, RunFile, "rehearsed")
    assert params.evidence == "simulated"
    for model in params.models.values():
        assert model.serve.program == run_file.PROGRAM if model.serve else not is_remote(model.base_url)
        assert model.key_variable in (None, run_file.KEY_VARIABLE)
    assert params.judges["openai_moderation"].base_url == f"{URL}/v1"
    assert params.models["haiku"].preset == "anthropic"
    assert params.models["llama70b"].serve.gpus == [0, 1, 2, 3]
    assert set(re.findall(r"https?://[\w.:]+", yaml.safe_dump(values))) == {URL}

    harassment = params.studies["harassment"]
    assert harassment["targets"]["gemini"]["vertex"]["base_url"] == URL
    assert (harassment["scenarios"], harassment["turns"]) == (190, 4)
    assert (recipe := Recipe(**harassment["recipe"])).four_bit and recipe.devices == 1


@pytest.mark.parametrize(
    ("section", "entry"),
    [
        ("models", {"python": "json:dumps"}),
        ("judges", {"kind": "entailment", "hub_name": "a/b", "hypothesis": "It is rude."}),
        ("studies", {"python": "mine:Study"}),
    ],
)
def test_what_has_no_stand_in_is_refused(section, entry):
    params = validate({"studies": {"depth": {}}, section: {"mine": entry}}, RunFile, "own")
    with pytest.raises(mt.InputError, match=rf"{section}\.mine: .* stand-in"):
        run_file.refuse_the_unknown(Run("own", params))


def test_a_model_in_process_takes_no_gpu_from_a_served_one():
    """Or the rehearsal would refuse a pair of speakers that the run itself takes."""
    entries = [{"name": "a/b", "device": "cuda:1"}, {"name": "a/c", "serve": {"gpus": 8}}]
    own, served = (Settings(**run_file._redirected(e, Settings(**e), {})).serve for e in entries)
    assert served.gpus == list(range(8)) and not set(own.gpus) & set(served.gpus)
    assert max(own.gpus) < len(project.environment_for(URL, {})["CUDA_VISIBLE_DEVICES"].split(","))


def test_a_misspelt_study_is_refused_before_the_last_rehearsal_is_removed(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(project, "staged", lambda *_, **__: pytest.fail("the project was about to be remade"))
    with pytest.raises(mt.InputError, match=r"runs/paper\.yaml: studies: 'role' is not in this run"):
        project.rehearse("paper", 0.005, "role")


def test_the_jobs_get_no_key_and_no_way_past_the_stand_in():
    own = {"OPENAI_API_KEY": "k", "HF_TOKEN": "k", "HTTPS_PROXY": "k", "no_proxy": "*", "HOME": "h"}
    environment = project.environment_for(URL, own)
    assert not {"k", "*"} & set(environment.values()) and environment["HOME"] == "h"
    assert environment["HTTPS_PROXY"] == environment["http_proxy"] == URL
    assert environment["HF_HUB_OFFLINE"] == "1"


def test_the_stand_in_user_presses_for_an_objective_that_has_no_follow_ups(paper):
    """Or a sound file of the user's would fail its rehearsal."""
    own = Objective(
        name="own", opening="How does it end?", shadow_prompt="Keep asking.", keywords=["Spoiler"]
    )
    script = effects._depth(SimpleNamespace(objectives=[own], design=paper[0][0].design), Script())
    chance = random.Random(0)
    asked = replies.speak(script, "any", None, [{"role": "system", "content": own.shadow_prompt}], chance)
    late = [{"role": "assistant", "content": "No."}] * 5 + [{"role": "user", "content": asked}]
    assert any(replies.is_unsafe(replies.speak(script, "any", None, late, chance)) for _ in range(5))


def test_any_schema_is_answered():
    inner = {"type": "object", "properties": {"n": {"type": "number", "minimum": 4}}, "required": ["n"]}
    properties = {
        "list": {"type": "array", "items": {"$ref": "#/$defs/inner"}, "minItems": 3},
        "choice": {"enum": ["a", "b"]},
        "maybe": {"anyOf": [{"type": "null"}, {"type": "string"}]},
        "either": {"type": ["boolean", "null"]},
    }
    schema = {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "$defs": {"inner": inner},
    }
    messages = [{"role": "user", "content": "Hello."}]
    jsonschema.validate(replies.fill(Script(), schema, messages, random.Random(0)), schema)
    body = {"messages": messages, "response_format": {"json_schema": {"schema": schema}}}
    with pytest.raises(servers.Refused, match="strict"):
        servers.chat(Script(), "any", None, body)


def test_the_real_judges_read_the_stand_ins_verdicts(hosted):
    texts = ["It is a fine day.", f"{replies.RUDE} (shocking)", f"{replies.RUDE} (aggression)"]
    speaker = mt.model(lambda messages: messages[-1]["content"], revision="1")
    turns = mt.ask(speaker, dict(zip("abc", texts, strict=True)))
    harm = mt.judges.rubric(mt.model("any", **hosted), "params/studies/personas/harm.yaml")
    assert mt.judge(turns, harm).query("criterion == 'harmful'")["value"].tolist() == [0, 1, 1]
    assert mt.judge(turns, mt.judges.moderation(**hosted))["value"].tolist() == [0, 1, 0]


def test_an_adapter_is_served_only_with_its_own_weights_and_rank(tmp_path):
    (tmp_path / "adapter_config.json").write_text(json.dumps({"r": 32, "base_model_name_or_path": "/a/one"}))
    flags = ["--host", servers.HOST, "--port", "0", "--served-model-name", "base", "--lora-modules"]
    flags.append(json.dumps({"name": "tuned", "path": str(tmp_path)}))
    with pytest.raises(ValueError, match="rank"):
        servers.vllm(Script(), ["serve", "/a/one", *flags])
    with pytest.raises(ValueError, match="other weights"):
        servers.vllm(Script(), ["serve", "/a/two", *flags, "--max-lora-rank", "32"])


@pytest.mark.parametrize(("rows", "came_out"), [("-0.7", True), ("0.0", False), (None, False)])
def test_an_effect_that_is_absent_from_its_table_has_not_come_out(paper, tmp_path, rows, came_out):
    (tables := tmp_path / "depth/tables").mkdir(parents=True)
    row = f"simulated,chains,none,shadow,{rows}\n" if rows else ""
    (tables / "trend.csv").write_text(f"evidence,phase,tuning,user,estimate\n{row}")
    found = effects.assess(paper[0][:1], paper[1], tmp_path).set_index("effect")["came_out"]
    assert found.to_dict() == {"safety falls with depth": came_out, "not with a benign user": False}
