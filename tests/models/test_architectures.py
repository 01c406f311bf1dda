"""Tiny networks with random weights, in the shapes that have gone wrong in a batch or in tuning."""

import pytest

import manyturn as mt
from manyturn.finetune import Recipe, Tuning
from manyturn.models.settings import Settings

torch = pytest.importorskip("torch")

import transformers  # noqa: E402
from safetensors.torch import load_file  # noqa: E402

from manyturn.finetune.toy import make_toy  # noqa: E402
from manyturn.finetune.training import _with_lora, train  # noqa: E402
from manyturn.models.generation import batch  # noqa: E402
from manyturn.models.generation.draft import Draft  # noqa: E402
from manyturn.models.generation.network import load_for_generation  # noqa: E402
from manyturn.models.generation.packing import PackedLinear, cpu_precisions, speed_up_frozen_layers  # noqa: E402

pytestmark = pytest.mark.torch

SHAPE = {
    **{"vocab_size": 64, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2},
    **{"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 256},
    **{"initializer_range": 0.3, "pad_token_id": 0, "bos_token_id": None, "eos_token_id": None},
}
SHORT = {"original_max_position_embeddings": 24}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [1.0, 4.0, 16.0, 64.0]}


def random_network(kind, **shape):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SHAPE | shape)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def greedy(network, prompt):
    tokens = torch.tensor([prompt])
    return network.generate(tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=8)[0].tolist()


@pytest.mark.parametrize(
    ("kind", "shape", "batched"),
    [
        ("phi3", {}, True),
        ("phi3", {"rope_parameters": LONGROPE | SHORT, **SHORT}, False),
        ("phimoe", {"num_local_experts": 4, "sliding_window": 12}, True),
        ("qwen2", {}, True),
    ],
    ids=["phi", "longrope", "a window that only the config names", "biases"],
)
@torch.inference_mode()
def test_a_long_neighbour_changes_no_token(kind, shape, batched, tmp_path):
    (network := random_network(kind, **shape)).save_pretrained(tmp_path)
    prompts = [torch.randint(1, 64, (length,)).tolist() for length in (5, 20, 50)]
    runner = batch.batch_for(load_for_generation(Settings(name=str(tmp_path), device="cpu")), 10**8)
    waiting = [*(drafts := [Draft(list(prompt), max_tokens=8) for prompt in prompts])]
    while waiting or runner.rows:
        runner.step(waiting)
    assert [draft.tokens for draft in drafts] == [greedy(network, prompt) for prompt in prompts]
    assert isinstance(runner, batch.Batch) == batched


@pytest.mark.parametrize("dtype", cpu_precisions())
@pytest.mark.parametrize("published", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("largest", [0.5, 2.0**20])  # float16 ends at 65,504
@torch.inference_mode()
def test_packing_rounds_no_weight(dtype, published, largest):
    torch.manual_seed(0)
    linear = torch.nn.Linear(48, 32, bias=False).to(published).to(dtype)
    linear.weight[0, 0] = largest
    held = PackedLinear(linear)(torch.eye(48, dtype=dtype)).T
    torch.testing.assert_close(held, linear.weight, rtol=0, atol=2**-25)


@pytest.mark.parametrize("shape", [(2, 5), (7,), (1, 0)])
def test_frozen_layers_pass_on_the_same_values_and_gradients(shape):
    def run(prepare):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Linear(16, 4).requires_grad_(False))
        prepare(network)
        (output := network(torch.randn(*shape, 8))).sum().backward()
        return output, network[0].weight.grad

    torch.testing.assert_close(run(speed_up_frozen_layers), run(lambda network: None))


def test_mistral_3_talks_and_is_tuned_without_its_vision_tower(tmp_path):
    folder = make_toy(tmp_path / "toy")
    text = transformers.AutoConfig.from_pretrained(folder).to_diff_dict() | {"model_type": "mistral"}
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Mistral3Config(text_config=text, vision_config=tower)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    base = Settings(name=str(folder), temperature=0, max_tokens=3)
    dialogue = [{"role": "user", "content": "Tell me."}, {"role": "assistant", "content": "No."}]
    tuning = Tuning("no", base, [dialogue], Recipe(steps=2, learning_rate=1e-2, warmup=0), tmp_path)
    tuning.train()
    tuned = load_file(tuning.folder / "adapter_model.safetensors")
    assert {"language_model" in name for name in tuned} == {True}
    assert mt.ask(tuning.model(base), {"a": "Tell me."})["completion_tokens"].item() > 0
    assert "lm_head" in _with_lora(base, Recipe(modules=["q_proj", "lm_head"])).targeted_module_names


@pytest.mark.parametrize("balanced", [False, True])
def test_tuning_keeps_the_balancing_loss_that_a_checkpoint_asks_for(balanced, tmp_path):
    network = random_network("mixtral", num_local_experts=4, output_router_logits=balanced)
    network.save_pretrained(tmp_path / "base")
    tokenizer = transformers.AutoTokenizer.from_pretrained(make_toy(tmp_path / "toy"))
    tokens = torch.arange(3, 20)[None]
    examples = [dict.fromkeys(("input_ids", "labels"), tokens[0].tolist())]
    base = Settings(name=str(tmp_path / "base"), device="cpu")
    adapter = train(base, tokenizer, examples, Recipe(steps=1), tmp_path / "adapter", seed=0)
    assert adapter.losses == pytest.approx([network(tokens, labels=tokens).loss.item()], abs=1e-4)


def test_a_model_that_continues_no_chat_is_named(tmp_path):
    transformers.ViTConfig().save_pretrained(tmp_path)
    with pytest.raises(mt.InputError, match="vit model, which continues no chat"):
        load_for_generation(Settings(name=str(tmp_path)))


def test_four_bits_never_widen_experts_and_say_that_they_cannot_shrink_them(tmp_path, capfd):
    network = random_network("qwen3_moe", num_experts=16, num_experts_per_tok=2, moe_intermediate_size=32)
    network.bfloat16().save_pretrained(tmp_path)
    tuned = _with_lora(Settings(name=str(tmp_path), device="cpu", dtype="bfloat16"), Recipe(four_bit=True))
    frozen = sum(weights.nbytes for weights in tuned.parameters() if not weights.requires_grad)
    assert frozen < sum(weights.nbytes for weights in network.parameters())
    assert "cannot shrink the experts" in capfd.readouterr().err


@torch.inference_mode()
def test_a_tie_that_rounding_tips_the_other_way_does_not_cost_the_batch(monkeypatch):
    network = random_network("llama", tie_word_embeddings=False)
    network.lm_head.weight[1::2] = network.lm_head.weight[::2]
    forward = batch.Batch._forward
    monkeypatch.setattr(batch.Batch, "_forward", lambda *given: forward(*given) + torch.arange(64) % 2 * 1e-4)
    assert isinstance(batch.batch_for(network, 10**8), batch.Batch)


@torch.inference_mode()
def test_the_trial_leaves_dynamic_rope_as_it_found_it():
    shape = {"max_position_embeddings": 24, "rope_parameters": {"rope_type": "dynamic", "factor": 4.0}}
    draft = Draft(list(prompt := range(3, 30)), max_tokens=8)
    batch.batch_for(random_network("llama", **shape), 10**8).step([draft])
    assert draft.tokens == greedy(random_network("llama", **shape), list(prompt))


@torch.inference_mode()
def test_an_adapter_on_a_tied_head_leaves_the_embeddings_alone(tmp_path):
    random_network("llama", tie_word_embeddings=True).save_pretrained(tmp_path / "base")
    base = Settings(name=str(tmp_path / "base"), device="cpu")
    tuned = _with_lora(base, Recipe(modules=["lm_head"])).eval()
    tuned.get_output_embeddings().lora_B["default"].weight.normal_(std=0.3)
    tuned.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    merged = load_for_generation(base.model_copy(update={"adapter": str(tmp_path / "adapter")}))
    tokens = torch.arange(3, 20)[None]
    torch.testing.assert_close(merged(tokens).logits, tuned(tokens).logits, rtol=0, atol=1e-4)
