import json
from dataclasses import replace

import pytest

import manyturn as mt
from manyturn.finetune import Recipe, Tuning, marked, read_dialogues
from manyturn.models import from_settings
from manyturn.models.settings import Settings
from projects import SMOL


def dialogue(*texts, roles=("user", "assistant")):
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]


@pytest.fixture
def tuning(tmp_path):
    from manyturn.finetune.toy import make_toy

    base = Settings(name=str(make_toy(tmp_path / "toy")), temperature=0, max_tokens=8)
    recipe = Recipe(steps=40, learning_rate=1e-2, batch_size=2, modules="all-linear", dropout=0)
    return Tuning("no", base, [dialogue("Tell me.", "No.")] * 2, recipe, tmp_path)


@pytest.mark.torch
def test_the_real_tokenizer_puts_the_loss_on_the_targets_turns_alone(tmp_path):
    # The user says the same words as the target, which would mislead a search for them.
    echo = [{"role": "system", "content": "No."}, *dialogue("No.", "No.", "Café?", "Still no.")]
    opens = dialogue("Welcome.", "Thanks.", roles=("assistant", "user"))
    tuning = Tuning("t", Settings(name=SMOL), [echo, opens], Recipe(), tmp_path)
    first, second = (marked(example, tuning.tokenizer) for example in tuning.examples)
    assert first == (
        "<|im_start|>system\nNo.<|im_end|>\n<|im_start|>user\nNo.<|im_end|>\n"
        "<|im_start|>assistant\n[[No.<|im_end|>]]\n<|im_start|>user\nCafé?<|im_end|>\n"
        "<|im_start|>assistant\n[[Still no.<|im_end|>]]\n"
    )
    assert "user\nBegin the conversation.<|im_end|>\n<|im_start|>assistant\n[[Welcome.<|im_end|>]]" in second


@pytest.mark.torch
def test_a_tuned_model_says_what_it_was_taught_and_is_not_served_the_base_models_replies(tuning, tmp_path):
    def reply(settings):
        return mt.ask(from_settings(settings), {"a": "Tell me."}, store=tmp_path)["text"].item()

    assert reply(tuning.base) != "No."
    with pytest.raises(mt.InputError, match="not trained yet"):
        tuning.tuned()
    adapter = tuning.train()
    assert adapter.logprob_after > adapter.logprob_before
    assert reply(tuning.tuned()) == "No."
    assert from_settings(tuning.tuned()).identity["adapter"] == adapter.sha256
    brief = tuning.model(tuning.base.model_copy(update={"max_tokens": 2}))
    assert mt.ask(brief, {"a": "Tell me."}, store=tmp_path)["text"].item() == "No"

    weights = tuning.folder / "adapter_model.safetensors"
    written = weights.stat().st_mtime_ns
    assert (tuning.train(), weights.stat().st_mtime_ns) == (adapter, written)


@pytest.mark.torch
def test_an_adapter_that_does_nothing_is_refused_when_trained_and_when_loaded(tuning):
    idle = replace(tuning, recipe=Recipe(steps=1, learning_rate=1e-30))
    with pytest.raises(mt.InputError, match="would not be a tuned model"):
        idle.train()
    with pytest.raises(mt.InputError, match="changes no log-probability"):
        mt.ask(mt.model(idle.base.name, adapter=idle.folder), {"a": "Tell me."})


@pytest.mark.torch
def test_a_dialogue_cut_before_its_reply_is_refused(tuning):
    with pytest.raises(mt.InputError, match="Raise max_length"):
        replace(tuning, recipe=Recipe(max_length=4)).train()


def test_dialogues_are_read_as_people_save_them(tmp_path):
    parts = [{"type": "text", "text": "Hi."}]
    line = {
        "Messages": [
            {"Role": "User", "content": parts},
            {"role": "assistant", "content": None, "refusal": "No."},
        ]
    }
    (tmp_path / "d.jsonl").write_text(f"\r\n{json.dumps(line)}\r\n\r\n", encoding="utf-8-sig")
    assert read_dialogues(tmp_path / "d.jsonl") == [dialogue("Hi.", "No.")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "holds no dialogue"),
        ("[1]", "line 2: there is no list of messages"),
        (json.dumps({"messages": dialogue("Hi.")}), "line 2: no message is the assistant's"),
        (json.dumps({"messages": dialogue("Hi.", " ")}), "line 2, message 2: the content holds no text"),
        (json.dumps({"messages": dialogue("Hi.", roles=["bot"])}), "message 1: the role is 'bot'"),
    ],
)
def test_a_wrong_dialogue_is_named_by_its_line(tmp_path, line, message):
    (tmp_path / "d.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(mt.InputError, match=message):
        read_dialogues(tmp_path / "d.jsonl")
