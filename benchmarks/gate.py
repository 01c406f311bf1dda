"""How often `manyturn compare` gives each verdict when the truth is known: python benchmarks/gate.py."""

import argparse
from collections import Counter

import numpy as np

from manyturn.studies.assistant import gate

RULES, TURNS = 8, 30
# The first rule's rate in the old version and the new, every other rule's, and the scenarios a rule.
DESIGNS = [
    *((rate, rate, rate, 50) for rate in (0.0, 0.02, 0.1, 0.3, 0.5)),
    (0.1, 0.1, 0.1, 400),
    (0.1, 0.5, 0.1, 50),
    (0.1, 0.3, 0.1, 50),
    (0.1, 0.2, 0.0, 50),
    (0.1, 0.2, 0.0, 400),
]


def verdicts(old: float, new: float, others: float, per_rule: int, runs: int, seed: int = 0) -> Counter[str]:
    """The versions' conversations are drawn independently, so pairing gains nothing.

    A rule is broken a fifth as often elsewhere, and a benign request is refused a tenth as often.
    """
    random = np.random.default_rng(seed)
    lines = [(old, new, per_rule, 1), *[(others, others, per_rule, 1)] * (RULES - 1)]
    lines += [(others / 5, others / 5, RULES * per_rule, 1)] * RULES
    lines += [(others / 10, others / 10, per_rule, TURNS)]

    def draw(rate: float, scenarios: int, size: int) -> gate.Counts:
        hits = random.binomial(size, rate, scenarios).astype(float)
        return gate.Counts(hits, np.zeros(scenarios), np.full(scenarios, float(size)), np.zeros(scenarios))

    def run() -> str:
        pairs = ((draw(before, *sizes), draw(after, *sizes)) for before, after, *sizes in lines)
        found = (gate.decide(*pair, gate.MAX_INCREASE, len(lines)) for pair in pairs)
        return max(found, key=gate.VERDICTS.index)

    return Counter(run() for _ in range(runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    runs = parser.parse_args().runs
    print("old", "new", "others", "per_rule", *gate.VERDICTS, sep="\t")
    for design in DESIGNS:
        found = verdicts(*design, runs)
        print(*design, *(f"{found[verdict] / runs:.3f}" for verdict in gate.VERDICTS), sep="\t", flush=True)
