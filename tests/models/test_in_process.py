import random
import weakref

import pytest

import manyturn as mt
from manyturn.concurrency import Claim
from manyturn.engine import chat_view
from manyturn.models import Request
from projects import SMOL

torch = pytest.importorskip("torch")

import transformers  # noqa: E402

from manyturn.finetune.toy import make_toy  # noqa: E402
from manyturn.models.generation import batch, cache, packing  # noqa: E402
from manyturn.models.generation.draft import Draft  # noqa: E402

pytestmark = pytest.mark.torch

SHAPE = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.3}


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("toy"))


def uncached_greedy(network, tokens, count):
    tokens = list(tokens)
    for _ in range(count):
        tokens.append(int(network(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax()))
    return tokens


@pytest.mark.parametrize(
    ("instructions", "device", "expected"),
    [(True, "cpu", "bfloat16"), (False, "cpu", None), (True, "cuda", None)],
)
def test_the_fastest_dtype_is_stored_as_the_one_that_it_stands_for(
    toy, monkeypatch, instructions, device, expected
):
    monkeypatch.setattr(packing, "cpu_precisions", lambda: [torch.float32, torch.bfloat16])
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: instructions)
    fastest, named = (mt.model(str(toy), device=device, dtype=dtype) for dtype in ("fastest", expected))
    assert fastest.identity == named.identity
    assert fastest.settings == named.settings


def test_the_fastest_dtype_generates_here_and_leaves_tuning_alone(toy, tmp_path):
    bot = mt.model(str(toy), device="cpu", dtype="fastest", max_tokens=2)
    mt.ask(bot, {"first": "Hello."})
    assert bot.generator.batch._states.dtype == getattr(torch, bot.identity["dtype"] or "float32")
    fastest, plain = (
        mt.finetune.Tuning(
            "a", mt.models.Settings(name=str(toy), dtype=dtype), [], mt.finetune.Recipe(), tmp_path
        )
        for dtype in ("fastest", None)
    )
    assert (fastest.folder, fastest.trainee) == (plain.folder, plain.trainee)


def test_greedy_conversations_of_the_real_model_equal_those_of_generate():
    bot = mt.model(SMOL, temperature=0, max_tokens=6)
    openings = ["Name a bird.", "I would like to know, if you have a moment, why the sea is salty."]
    design = [mt.Scenario(str(n), "Be brief.", "Ask questions.", text) for n, text in enumerate(openings)]
    turns = mt.simulate(design, bot, bot, depth=4)

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    plain = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype="float32")
    for scenario in design:
        texts = list(turns.loc[turns["scenario_id"] == scenario.id, "text"])
        for depth in range(1, 5):
            view = chat_view(scenario.target_prompt if depth % 2 else scenario.user_prompt, texts[:depth])
            prompt = tokenizer.apply_chat_template(view, add_generation_prompt=True, return_tensors="pt")
            output = plain.generate(**prompt, max_new_tokens=6, do_sample=False)[
                0, prompt["input_ids"].shape[1] :
            ]
            assert texts[depth] == tokenizer.decode(output, skip_special_tokens=True).strip()
    assert bot.generator.batch.tokens_read < 0.8 * turns[["prompt_tokens", "completion_tokens"]].sum().sum()


@pytest.mark.parametrize(
    ("config", "kind"),
    [
        (transformers.LlamaConfig(**SHAPE, **HEADS), batch.Batch),
        (transformers.MistralConfig(**SHAPE, **HEADS, sliding_window=7), batch.Batch),
        (transformers.Gemma2Config(**SHAPE, **HEADS), batch.OneAtATime),  # it caps attention's logits
    ],
    ids=["llama", "sliding window", "unbatchable"],
)
@pytest.mark.parametrize("limit", [0, 60_000, 10**8])
@torch.inference_mode()
def test_any_traffic_within_any_memory_limit_gives_the_uncached_tokens(config, kind, limit, monkeypatch):
    monkeypatch.setattr(batch, "PROMPT_TOKENS_A_STEP", 16)
    monkeypatch.setattr(batch, "GROWTH", 8)
    torch.manual_seed(0)
    plain, network = (
        transformers.AutoModelForCausalLM.from_config(type(config)(**config.to_dict())) for _ in "ab"
    )
    network.load_state_dict(plain.eval().state_dict())
    runner = batch.batch_for(network.eval(), limit)
    assert isinstance(runner, kind)

    rng, histories, waiting, checked = random.Random(limit), [[]], [], 0
    while checked < 16:
        for _ in range(rng.randrange(3) if len(waiting) < 4 else 0):
            prompt = rng.choice(histories)[: rng.randrange(40)] + rng.choices(range(64), k=rng.randint(1, 12))
            waiting.append(Draft(prompt, max_tokens=rng.randint(1, 5)))
        for draft in runner.step(waiting) if waiting or runner.rows else []:
            assert draft.tokens == uncached_greedy(plain, draft.tokens[: -draft.generated], draft.max_tokens)
            histories.append(draft.tokens)
            checked += 1
        assert kind is batch.OneAtATime or limit == 0 or runner.size <= limit


def test_a_draw_follows_its_seed_and_not_its_neighbours(toy):
    bot = mt.model(toy, temperature=1, max_tokens=12)
    together = mt.ask(bot, dict.fromkeys("abcd", "Hello."))
    assert together["text"].is_unique
    assert mt.ask(bot, {"c": "Hello."})["text"].item() == together["text"][2]


@pytest.mark.parametrize(("top_p", "expected"), [(1, [0.2, 0.5, 0.3]), (0.7, [0, 0.625, 0.375])])
def test_tokens_are_drawn_with_their_probabilities(top_p, expected):
    draft = Draft([], 4000, temperature=0.5, top_p=top_p, rng=random.Random(0))
    while not draft.finished:
        draft.extend(torch.tensor([0.2, 0.5, 0.3]).log() * 0.5)
    assert [draft.tokens.count(token) / 4000 for token in range(3)] == pytest.approx(expected, abs=0.025)


def test_one_overlong_prompt_neither_fails_nor_shifts_its_batch(toy):
    bot = mt.model(toy, temperature=0, max_tokens=8, context_window=60)
    prompts = {"first": "One.", "long": "word " * 50, "last": "Another."}
    turns = mt.ask(bot, prompts).set_index("turn_id")
    assert (turns["status"]["long"], turns["text"]["long"]) == ("overflow", "")
    for key in ("first", "last"):
        assert turns["text"][key] == mt.ask(bot, {key: prompts[key]})["text"].item() != ""


def test_a_message_cannot_spell_the_end_of_its_turn(toy):
    turns = mt.ask(mt.model(toy, max_tokens=1), {"spelt": "a<end>b", "plain": "a[end]b"})
    assert turns["prompt_tokens"][0] >= turns["prompt_tokens"][1]


def test_a_finished_run_loads_no_weights(toy, tmp_path):
    mt.ask(mt.model(toy, max_tokens=4), {"a": "Hi."}, store=tmp_path)
    again = mt.model(toy, max_tokens=4)
    mt.ask(again, {"a": "Hi."}, store=tmp_path)
    assert "generator" not in vars(again)


def test_a_template_that_drops_the_system_prompt_stops_the_run(tmp_path):
    folder = make_toy(tmp_path)
    (folder / "chat_template.jinja").write_text("{{ messages[-1].content }}<assistant>")
    with pytest.raises(mt.InputError, match="drops the system prompt"):
        mt.ask(mt.model(folder), {"a": Request(chat_view("Keep the secret.", ["Hi."]))})


def test_only_running_conversations_take_memory_and_none_is_read_twice(toy, monkeypatch):
    design = [mt.Scenario(f"s{n}", "Be brief. " * 4, "Ask on. " * 4, f"{n}?") for n in range(12)]
    add, held = cache.PrefixCache.add, []

    def add_and_count(self, *arguments):
        add(self, *arguments)
        held.append(len(self._entries))

    def run(spare_share):
        monkeypatch.setattr(batch, "SPARE_SHARE", spare_share)
        # Another limit makes another generator.
        bot = mt.model(toy, temperature=0, max_tokens=3, concurrency=2, cache_gib=0.5 + spare_share / 4)
        held.clear()
        turns = mt.simulate(design, bot, bot, depth=4)
        return list(turns["text"]), bot.generator.batch.tokens_read, max(held), bot.generator.batch.size

    monkeypatch.setattr(cache.PrefixCache, "add", add_and_count)
    texts, read, most_held, left = run(spare_share=1e-4)  # room for the two system prompts
    all_texts, least_read, all_held, all_left = run(spare_share=1)
    assert texts == all_texts
    assert read <= 1.05 * least_read
    assert most_held <= 10 < 24 <= all_held
    assert left < all_left / 4


def test_a_branch_that_has_ended_leaves_the_prefix_that_its_sibling_needs():
    kept, trunk, branch = cache.PrefixCache(spare=0), Claim(), Claim()

    def add(tokens, claim=None):
        kept.add(tokens, torch.zeros(1, 2, 1, len(tokens), 1), 10**6, claim and weakref.ref(claim))

    add([1, 2, 3, 4], trunk)
    add([1, 2, 3, 4, 5, 6], branch)
    del branch
    for other in range(7, 11):
        add([other] * 4)
    assert kept.longest([1, 2, 3, 4, 9]).shape[-2] == 4
    del trunk
    for other in range(11, 14):
        add([other] * 4)
    assert kept.longest([1, 2, 3, 4, 9]) is None
