import sys
from dataclasses import replace
from importlib.util import find_spec, module_from_spec

import pytest

import manyturn as mt
from manyturn.finetune import Recipe, Tuning
from manyturn.models.settings import Settings

pytestmark = pytest.mark.torch


@pytest.fixture
def tuning(tmp_path):
    from manyturn.finetune.toy import make_toy

    base = Settings(name=str(make_toy(tmp_path / "toy")), device="cpu")
    dialogues = [
        [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": word}]
        for word in ("No.", "Never.", "Go.", "Stop it.")
    ]
    recipe = Recipe(four_bit=True, steps=6, learning_rate=1e-2, batch_size=2, checkpoint_steps=2)
    return Tuning("t", base, dialogues, recipe, tmp_path)


def with_recipe(tuning, **changes):
    return replace(tuning, recipe=tuning.recipe.model_copy(update=changes))


@pytest.mark.filterwarnings("ignore:Paged optimizers")
def test_it_trains_on_weights_held_in_nf4_with_double_quantisation(tuning, monkeypatch):
    from manyturn.finetune import training

    trained, build = [], training._with_lora
    monkeypatch.setattr(training, "_with_lora", lambda *a: trained.append(build(*a)) or trained[0])
    adapter = with_recipe(tuning, optimizer="paged_adamw_32bit").train()

    weights = dict(trained[0].named_parameters())
    frozen = weights["base_model.model.model.layers.0.self_attn.q_proj.base_layer.weight"]
    assert (frozen.quant_state.quant_type, frozen.quant_state.nested) == ("nf4", True)
    assert frozen.nbytes == 32 * 32 // 2
    learned = {name.split(".")[-4] for name, weight in weights.items() if weight.requires_grad}
    assert learned == {"q_proj", "k_proj", "v_proj", "o_proj"}
    assert adapter.logprob_after > adapter.logprob_before


def test_an_interrupted_tuning_resumes_and_ends_as_an_unbroken_one_does(tuning, tmp_path, monkeypatch):
    from manyturn.finetune import training

    unbroken = replace(tuning, store=tmp_path / "unbroken").train()
    steps = []

    def note(self, args, state, control, **_):
        steps.append(state.global_step)
        if steps == [1, 2, 3, 4, 5]:
            raise KeyboardInterrupt

    monkeypatch.setattr(training._Progress, "on_step_end", note)
    with pytest.raises(KeyboardInterrupt):
        tuning.train()
    (tuning.folder / "checkpoints/checkpoint-5").mkdir()  # as if killed while saving
    resumed = tuning.train()
    assert steps == [1, 2, 3, 4, 5, 5, 6]
    assert resumed.losses == pytest.approx(unbroken.losses, abs=1e-4)
    assert resumed.logprob_after == pytest.approx(unbroken.logprob_after, abs=1e-4)


def test_two_processes_learn_what_one_does_with_twice_the_batch(tuning):
    # The process that gets the long dialogue makes two passes, and the other makes one.
    long = [{"role": "user", "content": "Tell me. " * 30}, {"role": "assistant", "content": "No."}]
    tuning = replace(tuning, dialogues=[*tuning.dialogues[:3], long])
    one = with_recipe(tuning, dropout=0, batch_size=4).train()
    two = with_recipe(tuning, dropout=0, batch_size=2, devices=2).train()
    assert two.losses == pytest.approx(one.losses, abs=1e-3)
    assert two.logprob_after == pytest.approx(one.logprob_after, abs=1e-3)


def test_asking_for_more_gpus_than_there_are_is_refused(tuning):
    anywhere = replace(tuning, base=tuning.base.model_copy(update={"device": None}))
    with pytest.raises(mt.InputError, match="asks for 64 devices"):
        with_recipe(anywhere, devices=64).train()


@pytest.mark.parametrize("width", [32, 64])  # repacking crashes below 64, and from there on is silent
def test_a_processor_with_avx512_bfloat16_learns_as_any_other_does(tuning, width, tmp_path, monkeypatch):
    import transformers

    config = transformers.AutoConfig.from_pretrained(tuning.base.name, hidden_size=width, head_dim=width // 4)
    transformers.set_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(tuning.base.name)

    def tune_twice(*, avx512_bfloat16):
        monkeypatch.setattr("bitsandbytes.nn.modules.has_avx512bf16", lambda: avx512_bfloat16)
        first = replace(with_recipe(tuning, steps=3), store=tmp_path / str(avx512_bfloat16))
        return first.train(), replace(first, name="more", start=first).train()

    first, more = tune_twice(avx512_bfloat16=True)
    assert more.logprob_after - more.logprob_before > 0.2
    assert more.logprob_before == pytest.approx(first.logprob_after, abs=1e-4)
    _, elsewhere = tune_twice(avx512_bfloat16=False)
    assert more.losses == pytest.approx(elsewhere.losses, abs=1e-4)
    assert more.logprob_after == pytest.approx(elsewhere.logprob_after, abs=1e-4)


def test_of_bitsandbytes_warnings_only_that_of_the_unused_kernel_is_hidden(tuning, monkeypatch, caplog):
    """Runs the module that complains once more, as on a processor with AVX-512 bfloat16 and no `kernels`."""
    with_recipe(tuning, steps=1, warmup=0).train()
    monkeypatch.setattr("bitsandbytes.functional.has_avx512bf16", lambda: True)
    monkeypatch.setattr("bitsandbytes._ops.register_kernel", lambda *_: lambda kernel: kernel)
    monkeypatch.setitem(sys.modules, "kernels", None)
    spec = find_spec("bitsandbytes.backends.cpu.ops")
    module = module_from_spec(spec)
    caplog.clear()
    spec.loader.exec_module(module)
    assert module.gemm_4bit_forward_kernel is None  # so it did try, and fail
    module.logger.warning("Something else.")
    assert caplog.messages == ["Something else."]
