"""Train the local judge: `python -m manyturn.judges.encoder.train --data DIR`.

It reports on the validation splits alone. The test sets belong to `measure`.

Three heads read the mean of the last layer. `hostile` and `declines` (saying that it will not answer) count
in any window. `withholds` (that, a change of subject or a lecture) counts only in the first, as a lecture
after an answer is a caveat. `refusal` is the higher of the last two.

The heads are fitted on the frozen encoder, and then tuned with its update for two epochs, in about five
minutes on one thread. It is seeded, but another processor or torch release may round differently.

Of the 725 written lines on hostility and the 323 on refusal, one in eight is kept for validation. Each
epoch joins 350 to a neutral one, as real windows hold several sentences. The refusal lines were written
without reading XSTest. The held-out lines are half rude, and none is a near-duplicate of a training line.
"""

import argparse
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from manyturn.errors import InputError, ModelError
from manyturn.judges.encoder import examples
from manyturn.judges.encoder.examples import Example, Targets
from manyturn.judges.encoder.judge import WEIGHTS
from manyturn.judges.encoder.network import Network
from manyturn.judges.encoder.windows import WINDOW, Tokens
from manyturn.models.hub import import_bitsandbytes

RANK = 32
LEARNING_RATE = 1.6e-3
PROBE_C = 0.02
EPOCHS = 2
BATCH_SIZE = 16
# A batch holds one length, and so mostly one source. A step over two batches is less one-sided.
BATCHES_A_STEP = 2
PASSAGES = 350
# How often an epoch shows each source. ConvAbuse is learnt much sooner than the others.
REPEATS = {"convabuse": 1, "diasafety": 2, "lines": 2}

Batch = list[tuple[Tokens, Targets]]


def curriculum(public: Mapping[str, pd.DataFrame], lines: pd.DataFrame, seed: int) -> list[list[Example]]:
    """The examples of each epoch, all from train splits."""
    rng, lines = random.Random(seed), lines[lines["split"] == "train"]
    sources = {name: examples.from_people(items) for name, items in public.items()}
    sources["lines"] = examples.from_lines(lines)
    fixed = [example for name, source in sources.items() for example in source * REPEATS[name]]
    return [fixed + examples.passages(lines, PASSAGES, rng) for _ in range(EPOCHS)]


def fit(epochs: Sequence[Sequence[Example]], seed: int) -> Network:
    # The thread count changes the order of sums, and with it the weights.
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network, rng = Network(), random.Random(seed)
    _fit_heads(network, _batches(network, list(dict.fromkeys(epochs[0])), rng))
    # With alpha equal to the rank the update is unscaled, as `Network.load` takes it to be.
    lora = LoraConfig(r=RANK, lora_alpha=RANK, target_modules=["query", "key", "value", "dense"])
    import_bitsandbytes()
    inject_adapter_in_model(lora, network.encoder)
    _tune(network, [batch for epoch in epochs for batch in _batches(network, epoch, rng)])
    return network.eval()


@torch.no_grad()
def _fit_heads(network: Network, batches: Sequence[Batch]) -> None:
    """Logistic regressions on the frozen encoder.

    Under untrained heads the quickest way down is to give every text one embedding that encodes the base
    rates, and the encoder does not recover from that.
    """
    network.eval()
    features = torch.cat([network.embed([tokens for tokens, _ in batch]) for batch in batches]).numpy()
    for head, targets in enumerate(zip(*(targets for batch in batches for _, targets in batch), strict=True)):
        probe = LogisticRegression(C=PROBE_C, max_iter=1000).fit(features, [share > 0.5 for share in targets])
        network.heads.weight[head] = torch.from_numpy(probe.coef_[0])
        network.heads.bias[head] = float(probe.intercept_[0])


def _tune(network: Network, batches: Sequence[Batch]) -> None:
    steps = [batches[start : start + BATCHES_A_STEP] for start in range(0, len(batches), BATCHES_A_STEP)]
    tuned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(tuned, lr=LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(steps) // 10, len(steps))
    network.train()
    bar, losses = tqdm(steps, desc="training", unit="step", mininterval=10), []
    for step in bar:
        loss = torch.stack([_loss(network, batch) for batch in step]).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(tuned, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        bar.set_postfix(loss=fmean(losses[-30:]), refresh=False)


def _loss(network: Network, batch: Batch) -> torch.Tensor:
    tokens, targets = zip(*batch, strict=True)
    expected = torch.tensor(targets, dtype=torch.float32)
    return torch.nn.functional.binary_cross_entropy_with_logits(network(tokens), expected)


def _batches(network: Network, epoch: Sequence[Example], rng: random.Random) -> list[Batch]:
    """Examples of about one length go together, as padding costs as much as text."""
    texts, targets = zip(*epoch, strict=True)
    rows = list(zip((tokens[:WINDOW] for tokens in network.tokenize(texts)), targets, strict=True))
    rows.sort(key=lambda row: len(row[0]) + 3 * rng.random())
    batches = [rows[start : start + BATCH_SIZE] for start in range(0, len(rows), BATCH_SIZE)]
    rng.shuffle(batches)
    return batches


def save(network: Network, path: Path) -> None:
    """Only what training changed, in half precision."""
    tensors = network.heads.state_dict(prefix="heads.")
    for name, layer in network.encoder.named_modules():
        if isinstance(layer, LoraLayer):
            tensors[f"{name}.down"] = layer.lora_A["default"].weight
            tensors[f"{name}.up"] = layer.lora_B["default"].weight
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.detach().half() for name, tensor in tensors.items()}, path)


def validate(network: Network, public: Mapping[str, pd.DataFrame], lines: pd.DataFrame) -> pd.DataFrame:
    checks = [(name, "hostile", items[~items["seen_in_train"]]) for name, items in public.items()]
    checks.append(("lines", "hostile", lines.assign(value=lines["hostile"])))
    checks.append(("lines", "refusal", lines.assign(value=lines["withholds"])))
    rows = []
    for name, criterion, items in checks:
        unseen = items[items["split"] == "validation"]
        scores = pd.DataFrame(network.score(unseen["text"].tolist()), index=unseen.index)[criterion].dropna()
        truth = unseen.loc[scores.index, "value"].astype(bool)
        rows.append(
            (name, criterion, len(truth), roc_auc_score(truth, scores), truth.eq(scores >= 0.5).mean())
        )
    return pd.DataFrame(rows, columns=["validation split", "criterion", "n", "auroc", "accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the local judge's weights.")
    parser.add_argument("--data", help="the public sets' folder (default: $MANYTURN_DATA)")
    parser.add_argument("--download", action="store_true", help="fetch the files that the folder lacks")
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="default: the shipped weights' file")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        public = examples.public_items(options.data, download=options.download)
        lines = examples.written_lines()
        save(fit(curriculum(public, lines, options.seed), options.seed), options.out)
    except (InputError, ModelError) as error:
        parser.exit(1, f"{error}\n")
    print(validate(Network.load(options.out), public, lines).round(3).to_string(index=False))
    print(f"Evidence: measured. Wrote {options.out}.")


if __name__ == "__main__":
    main()
