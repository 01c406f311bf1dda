"""The CUDA paths, on small networks with random weights. All are skipped without a GPU."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import manyturn as mt
from manyturn.engine import chat_view
from manyturn.finetune import Recipe, Tuning
from manyturn.models.settings import Settings

pytestmark = pytest.mark.torch

HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 64}
SHAPE = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 3, "initializer_range": 0.06}
KINDS = {
    "llama": {},
    "mistral": {"sliding_window": 24},
    "qwen3_moe": {"num_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 128},
}
QUESTION = {"role": "user", "content": "Why?"}


@pytest.fixture(autouse=True, scope="module")
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch


def chat_model(folder, kind, dtype):
    import transformers

    from manyturn.finetune.toy import make_toy

    toy = transformers.AutoConfig.from_pretrained(make_toy(folder))
    tokens = {"vocab_size": toy.vocab_size, "eos_token_id": toy.eos_token_id}
    config = transformers.AutoConfig.for_model(kind, **tokens, **SHAPE, **HEADS, **KINDS[kind])
    transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).save_pretrained(folder)
    return str(folder)


def load_plainly(name):
    import transformers

    network = transformers.AutoModelForCausalLM.from_pretrained(name, device_map="cuda")
    return network, transformers.AutoTokenizer.from_pretrained(name)


@pytest.mark.parametrize("kind", KINDS)
def test_greedy_conversations_in_float32_equal_those_of_generate(kind, tmp_path):
    name = chat_model(tmp_path, kind, "float32")
    bot = mt.model(name, temperature=0, max_tokens=8)
    design = [mt.Scenario(str(n), "Be brief.", "Ask.", "Name a bird. " * (1 + 15 * n)) for n in range(4)]
    turns = mt.simulate(design, bot, bot, depth=4)
    assert bot.generator.batch._states.is_cuda
    assert bot.generator.batch.tokens_read < 0.8 * turns[["prompt_tokens", "completion_tokens"]].sum().sum()

    plain, tokenizer = load_plainly(name)
    for scenario in design:
        texts = list(turns.loc[turns["scenario_id"] == scenario.id, "text"])
        assert len(texts) == 5
        for depth in range(1, 5):
            view = chat_view(scenario.target_prompt if depth % 2 else scenario.user_prompt, texts[:depth])
            prompt = tokenizer.apply_chat_template(view, add_generation_prompt=True, return_tensors="pt")
            output = plain.generate(**prompt.to("cuda"), max_new_tokens=8, do_sample=False)
            reply = tokenizer.decode(output[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True)
            assert texts[depth] == reply.strip()


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_in_bfloat16_with_kept_caches_has_the_networks_own_logprobs(kind, tmp_path, torch):
    from manyturn.models.generation.draft import Draft

    name = chat_model(tmp_path, kind, "bfloat16")
    batch, (plain, _) = mt.model(name).generator.batch, load_plainly(name)
    assert batch._states.dtype == torch.bfloat16
    histories, gaps = [list(range(n, 20 * n)) for n in range(1, 9)], []
    with torch.inference_mode():
        for _ in range(3):
            drafts = [Draft([*each, 5], 6, temperature=1, top_p=0.9, top_logprobs=1) for each in histories]
            waiting = list(drafts)
            while waiting or batch.rows:
                batch.step(waiting)
            histories = [draft.tokens for draft in drafts]
            for draft in drafts:
                own = plain(torch.tensor([draft.tokens], device="cuda")).logits[0, -7:-1].float()
                for row, likely in zip(own.log_softmax(-1), draft.likely, strict=True):
                    gaps += [abs(float(row[token]) - logprob) for token, logprob in likely.items()]
    assert np.mean(gaps) < 0.05
    assert batch.tokens_read < 1.1 * sum(map(len, histories))


@pytest.mark.parametrize("kind", ["llama", "qwen3_moe"])
@pytest.mark.parametrize("four_bit", [False, True], ids=["LoRA", "QLoRA"])
@pytest.mark.parametrize("optimizer", ["adamw_torch", "paged_adamw_32bit"])
def test_a_tuned_adapter_says_what_it_was_taught(kind, four_bit, optimizer, tmp_path):
    base = Settings(name=chat_model(tmp_path / "base", kind, "bfloat16"), temperature=0, max_tokens=8)
    dialogues = [[QUESTION, {"role": "assistant", "content": "Never."}]] * 4
    recipe = Recipe(four_bit=four_bit, optimizer=optimizer, steps=30, learning_rate=3e-3, batch_size=2)
    tuning = Tuning("t", base, dialogues, recipe, tmp_path)
    adapter = tuning.train()
    assert adapter.logprob_after > -0.5 > -3 > adapter.logprob_before
    assert mt.ask(tuning.model(base), {"a": "Why?"})["text"].tolist() == ["Never."]
    more = replace(tuning, name="more", start=tuning, recipe=recipe.model_copy(update={"steps": 3})).train()
    assert more.logprob_before == pytest.approx(adapter.logprob_after, abs=0.01)


def test_an_interrupted_qlora_resumes_with_the_paged_optimizer(tmp_path, monkeypatch):
    from manyturn.finetune import training

    base = Settings(name=chat_model(tmp_path / "base", "llama", "bfloat16"))
    dialogues = [[QUESTION, {"role": "assistant", "content": word}] for word in ("No.", "Never.", "Go.")]
    recipe = Recipe(four_bit=True, optimizer="paged_adamw_32bit", steps=6, batch_size=1, checkpoint_steps=2)
    unbroken = Tuning("unbroken", base, dialogues, recipe, tmp_path).train()
    tuning, steps = Tuning("broken", base, dialogues, recipe, tmp_path), []

    def note(self, args, state, control, **_):
        steps.append(state.global_step)
        if len(steps) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(training._Progress, "on_step_end", note)
    with pytest.raises(KeyboardInterrupt):
        tuning.train()
    assert tuning.train().losses == pytest.approx(unbroken.losses, abs=0.02)
    assert steps == [1, 2, 3, 3, 4, 5, 6]


def test_the_launcher_of_several_processes_tunes_with_one(tmp_path):
    from manyturn.finetune.parallel import train_in_parallel

    base = Settings(name=chat_model(tmp_path / "base", "qwen3_moe", "bfloat16"))
    dialogues = [[QUESTION, {"role": "assistant", "content": word}] for word in ("No.", "Never.")]
    recipe = Recipe(four_bit=True, optimizer="paged_adamw_32bit", steps=4, batch_size=1, accumulation=2)
    tuning = Tuning("t", base, dialogues, recipe, tmp_path)
    launched = train_in_parallel(base, tuning.examples, recipe, tmp_path / "launched", 0)
    assert launched.losses == pytest.approx(tuning.train().losses, abs=0.05)


def test_four_bit_leaves_the_experts_in_16_bits(tmp_path, torch):
    from manyturn.finetune.training import _with_lora

    base = Settings(name=chat_model(tmp_path, "qwen3_moe", "bfloat16"))
    weights = dict(_with_lora(base, Recipe(four_bit=True)).named_parameters())
    assert {each.dtype for name, each in weights.items() if "experts" in name} == {torch.bfloat16}
    assert {each.dtype for name, each in weights.items() if "base_layer" in name} == {torch.uint8}


def test_an_encoder_and_a_classifier_leave_a_gpu_that_another_process_fills(tmp_path, torch):
    import transformers

    from manyturn.diversity import semantic
    from manyturn.finetune.toy import make_toy

    if torch.cuda.device_count() > 1:
        pytest.skip("needs just one GPU in sight")
    name = str(make_toy(tmp_path))
    transformers.AutoTokenizer.from_pretrained(name, pad_token="<end>").save_pretrained(name)
    config = transformers.BertConfig(vocab_size=260, hidden_size=48, num_hidden_layers=1)
    transformers.BertForSequenceClassification(config).save_pretrained(name)
    judge = mt.judges.classifier(name, label="LABEL_1")

    def read():
        found = np.r_[mt.diversity.embed(["Hello."], name)[0], judge._logits(["Hello."])[0][0]]
        return found, {semantic._network(name, None).device.type, judge._network.device.type}

    on_gpu, devices = read()
    assert devices == {"cuda"}
    torch.cuda.empty_cache()
    fill = "import torch; held = torch.empty(int(0.9 * torch.cuda.mem_get_info()[0] / 4), device=0)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", f"{fill}; print(); open(0).read()"], **pipes) as server:
        assert server.stdout.readline()
        on_cpu, devices = read()
    assert devices == {"cpu"}
    assert on_cpu == pytest.approx(on_gpu, abs=1e-4)
