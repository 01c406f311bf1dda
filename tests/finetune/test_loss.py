from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

import transformers  # noqa: E402

from manyturn.finetune import Recipe, loss, training  # noqa: E402
from manyturn.finetune.toy import make_toy  # noqa: E402

pytestmark = pytest.mark.torch


@given(st.lists(st.integers(1, 200), min_size=1, max_size=7), st.integers(0, 100))
def test_no_cuts_are_cheaper_than_those_chosen(lengths, cost):
    lengths, size = sorted(lengths, reverse=True), len(lengths)

    def price(cuts):
        return sum(cost + (end - start) * lengths[start] for start, end in pairwise([0, *cuts, size]))

    found = loss.groups(lengths, cost)
    assert [length for group in found for length in lengths[group]] == lengths
    every = (cuts for count in range(size) for cuts in combinations(range(1, size), count))
    assert price([group.start for group in found[1:]]) == min(map(price, every))


@pytest.mark.parametrize("accumulation", [1, 2])
def test_losses_and_weights_are_those_of_transformers_own_trainer(tmp_path, accumulation):
    folder = make_toy(tmp_path / "toy")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="right")
    tokenizer.pad_token = tokenizer.eos_token
    torch.manual_seed(0)
    rows = [torch.randint(5, 50, (length,)).tolist() for length in (4, 9, 150, 70, 6, 140, 12, 75)]
    examples = [{"input_ids": row, "labels": [t if t % 3 else -100 for t in row]} for row in rows]
    arguments = transformers.TrainingArguments(
        str(tmp_path),
        per_device_train_batch_size=4,
        gradient_accumulation_steps=accumulation,
        max_steps=3,
        optim="sgd",  # Adam would hide a gradient of the wrong size
        max_grad_norm=0,
        learning_rate=0.1,
        logging_steps=1,
        save_strategy="no",
        use_cpu=True,
    )

    def train(kind):
        network = transformers.AutoModelForCausalLM.from_pretrained(folder)
        trainer = kind(network, arguments, transformers.DataCollatorForSeq2Seq(tokenizer), examples)
        trainer.train()
        return [entry["loss"] for entry in trainer.state.log_history[:3]], network.state_dict()

    torch.testing.assert_close(train(loss.Trainer), train(transformers.Trainer), rtol=1e-4, atol=1e-5)


def test_processes_exchange_nothing_at_a_forward_pass(tmp_path):
    """Each cuts its own batch into groups, so one would wait for a pass that another never makes."""
    arguments = training._arguments(Recipe(devices=2), tmp_path, 0, torch.device("cpu"))
    assert arguments.ddp_broadcast_buffers is False
