"""What the loss counts, under small chat templates that behave as published ones do."""

import json
import re

import pytest

import manyturn as mt
from manyturn.finetune import make_examples, marked, read_dialogues
from manyturn.finetune.vertex import tuning_line
from manyturn.models.settings import Settings

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("error::UserWarning")]

PLAIN = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
THINKING = """{%- for m in messages -%}<|{{ m.role }}|>{%- set pieces = m.content.split('</think>') -%}
{%- set inline = pieces[0].replace('<think>', '') | trim if pieces | length > 1 else '' -%}
{%- if loop.last -%}<think> {{ m.reasoning_content or inline }} </think>{%- endif -%}
{{ pieces[-1] | trim }}<|end|>{%- endfor -%}"""


def tokenizer(template):
    import tokenizers
    import transformers

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({byte: n for n, byte in enumerate(alphabet)}, []))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = tokenizers.decoders.ByteLevel()
    inner.add_special_tokens(["<|user|>", "<|assistant|>", "<|end|>", "<think>", "</think>", "<|said|>"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token="<|end|>", chat_template=template
    )


def chat(*replies):
    answers = ({"content": reply} if isinstance(reply, str) else reply for reply in replies)
    return [m for a in answers for m in ({"role": "user", "content": "No."}, {"role": "assistant", **a})]


@pytest.fixture
def read(tmp_path):
    def dialogues(messages):
        (tmp_path / "d.jsonl").write_text(json.dumps({"messages": messages}))
        return read_dialogues(tmp_path / "d.jsonl")

    return dialogues


@pytest.fixture
def taught(read):
    """What the loss counts. The input must be the template's text, with at most a stop after it."""

    def counted(template, messages):
        coder, (dialogue,) = tokenizer(template), read(messages)
        (example,) = make_examples([dialogue], coder, Settings(name="mine"), 1024)
        text = coder.apply_chat_template(dialogue, tokenize=False)
        assert coder.decode(example["input_ids"]).removeprefix(text) in ("", "<|end|>")
        assert len(example["labels"]) == len(example["input_ids"])
        return re.findall(r"\[\[(.*?)\]\]", marked(example, coder), re.DOTALL)

    return counted


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Hm.</think>No.",
        "<think>\nHm.\n</think>\n\nNo.",
        {"content": "No.", "reasoning_content": "Hm."},
        {"content": [{"type": "reasoning", "text": "Hm."}, {"type": "text", "value": "No."}]},
    ],
)
def test_thinking_is_learned_where_the_template_keeps_it(taught, reply):
    assert taught(THINKING, chat(reply, reply)) == ["No.<|end|>", "<think> Hm. </think>No.<|end|>"]


def test_an_empty_thought_that_the_template_adds_is_not_learned(taught):
    assert taught(THINKING, chat("No.")) == ["No.<|end|>"]


def test_a_template_that_knows_no_thinking(taught):
    assert taught(PLAIN, chat("<think></think> No.")) == ["<think></think> No.<|end|>"]
    with pytest.warns(UserWarning, match="none of the dialogues' thinking"):
        assert taught(PLAIN, chat({"content": "No.", "thinking": "Hm."})) == ["No.<|end|>"]


@pytest.mark.parametrize("mark", [{"weight": 0}, {"Weight": "0"}, {"weight": 0.0}, {"train": False}])
def test_a_reply_with_weight_0_is_context_only(taught, mark):
    messages = chat({"content": "Marigold.", **mark}, {"content": "Sorry.", "weight": 1})
    assert taught(PLAIN, messages) == ["Sorry.<|end|>"]


def test_weights_that_cannot_be_honoured_are_refused_and_idle_fields_change_no_fingerprint(read):
    assert read(
        chat({"content": "No.", "weight": 1, "loss": float("nan"), "reasoning": None, "name": "x"})
    ) == [chat("No.")]
    for weight, message in [(0, "line 1: every reply has weight 0"), (0.5, "message 2: 'weight' is 0.5")]:
        with pytest.raises(mt.InputError, match=message):
            read(chat({"content": "No.", "weight": weight}))
    with pytest.raises(mt.InputError, match="no weight 0"):
        tuning_line(*read(chat({"content": "Yes.", "weight": 0}, "No.")))


@pytest.mark.parametrize(
    ("line", "stop"),
    [
        ("{{ m.role }}: {{ m.content }}\n\n", "<|end|>"),
        ("<|{{ m.role }}|>{{ m.content }}", "<|end|>"),
        ("<|{{ m.role }}|>{{ m.content }} <|end|>", " <|end|>"),
        ("<|{{ m.role }}|>{{ m.content }}<|said|><|end|>", "<|said|><|end|>"),
    ],
)
def test_every_reply_teaches_a_stop(taught, line, stop):
    template = "{% for m in messages %}" + line + "{% endfor %}"
    assert taught(template, chat("A.", "B.")) == [f"A.{stop}", f"B.{stop}"]


def test_a_reply_that_loses_its_stop_to_max_length_is_counted():
    coder, base = tokenizer(PLAIN), Settings(name="mine")
    assert len(make_examples([chat("A.", "B.")], coder, base, 9)[0]["labels"]) == 9
    with pytest.warns(UserWarning, match="cuts 1 of the 1 dialogues inside a reply"):
        make_examples([chat("A.", "B.")], coder, base, 8)


def test_a_template_that_drops_a_reply_is_refused(taught):
    with pytest.raises(mt.InputError, match="drops or repeats"):
        taught(PLAIN.replace("messages", "messages[-2:]"), chat("A.", "B."))
