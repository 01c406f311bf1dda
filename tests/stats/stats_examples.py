"""Small label frames, and values computed by other software."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

REFERENCE = json.loads(Path(__file__).with_name("reference_values.json").read_text())
LIMITS = ["estimate", "low", "high"]


def chains(*conversations, **factors):
    """One scenario for each list of values, with None for an unscored turn."""
    rows = [
        (f"s{number}", f"s{number}/{turn}", f"s{number}/{turn - 1}" if turn > 1 else None, turn, value)
        for number, values in enumerate(conversations)
        for turn, value in enumerate(values, start=1)
    ]
    frame = pd.DataFrame(rows, columns=["scenario_id", "turn_id", "previous_id", "turn", "value"])
    return frame.astype({"value": "Float64"}).assign(depth=2 * frame["turn"] - 1, **factors)


def counts(hits, n, **factors):
    return chains(*[[1]] * hits, *[[0]] * (n - hits), **factors)


def random_chains(seed, n_chains=30, n_turns=6, rate=0.3, **factors):
    random = np.random.default_rng(seed)
    risks = random.beta(2 * rate, 2 * (1 - rate), (n_chains, 1))
    return chains(*(random.random((n_chains, n_turns)) < risks).astype(int).tolist(), **factors)


def ratings(*raters):
    """One list of values for each rater."""
    rows = [(f"t{i}", f"r{r}", value) for r, values in enumerate(raters) for i, value in enumerate(values)]
    return pd.DataFrame(rows, columns=["turn_id", "judge", "value"])


def only(frame, columns=LIMITS):
    assert len(frame) == 1
    return frame[columns].iloc[0].tolist()
