"""The estimate of GPU memory, against transformers' own networks and figures worked out by hand."""

import json
from dataclasses import replace

import pytest
import yaml

import manyturn as mt
from manyturn.cli import main
from manyturn.finetune import Recipe
from manyturn.forecast import gpus, needs
from manyturn.forecast.shape import Shape
from manyturn.models.settings import Settings
from manyturn.workflow import resources
from manyturn.workflow.jobs import Job
from projects import OBJECTIVES, ROOT

SHAPES = json.loads((ROOT / "benchmarks/model_shapes.json").read_text())
GIB = 2**30


def folder_of(project, name, config):
    (project.root / name).mkdir(exist_ok=True)
    (project.root / name / "config.json").write_text(json.dumps(config))
    return name


def rows_of(project, models, card=80, **depth):
    phases = {"chains": {"depth": 1, "seeds": 1}}
    depth = {"targets": list(models), "objectives": OBJECTIVES, "phases": phases, **depth}
    project.write_run("mine", models=models, studies={"depth": depth})
    return gpus.memory(mt.studies.load_all("mine"), card).set_index("model")


@pytest.mark.torch
@pytest.mark.parametrize(
    "given",
    [
        *SHAPES.values(),
        {"model_type": "qwen2_moe"},
        {"model_type": "mixtral"},
        {"model_type": "gpt_oss"},
        {"model_type": "llama4_text", "num_local_experts": 0, "moe_layers": []},
    ],
    ids=lambda given: given["model_type"],
)
def test_the_weights_are_as_many_as_transformers_builds(given):
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(**given)
    with torch.device("meta"):
        network = transformers.AutoModelForCausalLM.from_config(config)
    assert Shape.of(config.to_dict()).weights(1) == pytest.approx(network.num_parameters(), rel=0.01)


@pytest.mark.torch
@pytest.mark.parametrize(("name", "modules"), [("llama-8b", "all-linear"), ("qwen-30b", Recipe().modules)])
def test_a_token_of_tuning_takes_about_what_autograd_keeps(name, modules, tmp_path):
    import torch
    import transformers

    from manyturn.finetune.training import _with_lora

    sizes = ("hidden_size", "intermediate_size", "moe_intermediate_size", "head_dim", "num_experts")
    config = SHAPES[name] | {key: SHAPES[name][key] // 16 for key in sizes if key in SHAPES[name]}
    config |= {"num_hidden_layers": 6, "vocab_size": 16}
    built = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(**config))
    built.save_pretrained(tmp_path)
    base = Settings(name=str(tmp_path), device="cpu", dtype="bfloat16")
    recipe = Recipe(modules=modules, rank=1, dropout=0)  # a CPU keeps a wider mask than a GPU does
    network = _with_lora(base, recipe).train()

    def kept(tokens):
        sizes = {}

        def note(tensor):
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            network(torch.arange(tokens)[None] % 16, use_cache=False)
        return sum(sizes.values())

    few, many = (needs.tuning(Shape.of(config), base, recipe, tokens) for tokens in (8, 16))
    assert 1 <= (many - few) / (kept(16) - kept(8)) < 1.25


def test_a_servers_cache_is_of_one_context_and_its_heads_are_not_split():
    llama, qwen = Shape.of(SHAPES["llama-70b"]), Shape.of(SHAPES["qwen-30b"])
    assert llama.cache(131072, 2) == 40 * GIB  # 80 layers, 2 x 8 heads of 128, 2 bytes
    assert qwen.cache(32768, 2, gpus=8) == qwen.cache(32768, 2, gpus=4) == 0.75 * GIB
    sliding = {"layer_types": ["sliding_attention", "full_attention"] * 40, "sliding_window": 1024}
    assert Shape.of(SHAPES["llama-70b"] | sliding).cache(131072, 2) == (20 + 20 / 128) * GIB

    def served(**serve):
        return needs.served(llama, Settings(name="m", serve=serve)) - needs.VLLM_OVERHEAD

    assert served(gpus=4) == served(gpus=8, replicas=2) == pytest.approx((70.55e9 * 2 + 40 * GIB) / 4, 1e-3)


@pytest.mark.parametrize(
    ("stored", "billions"), [({"quant_method": "fp8"}, 31.1), ({"quant_method": "new"}, 61.0), (None, 61.0)]
)
def test_a_quantised_checkpoint_is_served_at_its_own_size(stored, billions):
    shape = Shape.of(SHAPES["qwen-30b"] | {"quantization_config": stored})
    assert shape.stored_weights(2) == pytest.approx(billions * 1e9, rel=0.005)


def test_a_served_model_fits_or_not_by_its_gpus_share_and_context(project):
    large, small = (folder_of(project, name, SHAPES[name]) for name in ("llama-70b", "llama-8b"))
    models = {
        "two": {"name": large, "serve": {"gpus": 2}},
        "four": {"name": large, "serve": {"gpus": 4}},
        "long": {"name": small, "serve": {"memory": 0.3}},
        "short": {"name": small, "serve": {"memory": 0.3}, "context_window": 8192},
    }
    assert rows_of(project, models)["fits"].tolist() == ["NO", "yes", "NO", "yes"]
    assert rows_of(project, models, card=141)["fits"].tolist() == ["yes"] * 4


def test_a_model_in_process_has_what_a_server_beside_it_leaves(project):
    name = folder_of(project, "m", SHAPES["llama-8b"])
    guard = {"name": name, "serve": True}
    project.write_run(
        "mine",
        models={
            "a": {"name": name, "safeguards": ["screen"]},
            "b": {"name": name, "safeguards": ["screen"], "device": "cuda:1"},
            "c": {"name": name, "device": "cpu"},
            "guard": guard,
        },
        judges={"guard": {"kind": "guard", "model": "guard", "version": 3}},
        safeguards={"screen": {"kind": "filter", "judge": "guard", "side": "input", "threshold": 0.5}},
        studies={
            "depth": {
                "targets": ["a", "b", "c"],
                "objectives": OBJECTIVES,
                "phases": {"chains": {"depth": 1, "seeds": 1}},
            }
        },
    )
    rows = gpus.memory(mt.studies.load_all("mine"))
    assert dict(zip(rows["model"], rows["fits"], strict=True)) == {"guard": "yes", "a": "NO", "b": "yes"}


def test_the_papers_tuning_is_sized_before_its_corpus_exists_with_experts_in_16_bits(project):
    run = project.read_run("paper")
    for key, shape in {"llama-8b": "llama-8b", "qwen-30b-weights": "qwen-30b"}.items():
        run["models"][key]["name"] = folder_of(project, key, SHAPES[shape])
    project.write_run("mine", **run)
    loaded = mt.studies.load_all("mine", "harassment", planning=True)
    on_80, on_48 = (
        gpus.memory(loaded, card).query("use == 'tuning'").set_index("model") for card in (80, 48)
    )
    assert on_80["gpus"].tolist() == [4, 4]
    assert on_80["fits"].tolist() == ["yes", "yes"]
    assert on_48["fits"].to_dict() == {"llama-8b": "yes", "qwen-30b-weights": "NO"}
    assert on_80.loc["qwen-30b-weights", "needs"] > 29.0e9 * 2 / GIB


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", "\x00", json.dumps(SHAPES["llama-8b"] | {"layer_types": ["linear_attention"]})],
    ids=range(5),
)
def test_a_config_that_cannot_be_sized_is_said_to_be_unknown(project, text):
    (project.root / folder_of(project, "m", {}) / "config.json").write_text(text)
    row = rows_of(project, {"m": {"name": "m", "serve": True}}).loc["m"]
    assert row["fits"] == "unknown"
    assert "m/config.json does not give the sizes" in row["note"]


def test_plan_reads_the_hubs_cache_and_asks_the_hub_only_if_told(project, monkeypatch, capsys):
    hub = pytest.importorskip("huggingface_hub")
    cached = project.root / "cache/models--invented--cached"
    for file, text in {
        "refs/main": "a" * 40,
        f"snapshots/{'a' * 40}/config.json": SHAPES["llama-70b"],
    }.items():
        (cached / file).parent.mkdir(parents=True)
        (cached / file).write_text(text if isinstance(text, str) else json.dumps(text))
    asked = []

    def download(name, *_, **__):
        asked.append(name)
        raise OSError("gated")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cached.parent))
    monkeypatch.setattr(hub, "hf_hub_download", download)
    rows_of(project, {key: {"name": f"invented/{key}", "serve": True} for key in ("cached", "absent")})
    assert main(["plan", "mine"]) == 0
    said = capsys.readouterr().err
    assert "cached: will not fit" in said
    assert "absent: no config.json is on this machine" in said
    assert asked == []
    assert main(["plan", "mine", "--fetch-configs", "--gpu-gb", "200"]) == 0
    said = capsys.readouterr().err
    assert "will not fit" not in said
    assert "HF_TOKEN" in said
    assert asked == ["invented/absent"]
    assert main(["plan", "mine", "--gpu-gb", "0"]) == 1


def test_the_slurm_profile_gives_one_node_to_a_job_whose_gpus_are_asked_for_in_any_way(project):
    table = yaml.safe_load((project.root / "profiles/slurm/resources.yaml").read_text())["resources"]
    job = Job(project.root / "outputs/run/personas", "08a_comments", heavy=True, gpu=True)
    assert resources.of(job, table).items() >= {"gpu": 4, "nodes": 1}.items()
    forced = resources.of(replace(job, gpu=False), table | {"personas_*": {"gpu": 2}})
    assert forced.items() >= {"gpu": 2, "nodes": 1}.items()
