"""Self-BLEU's agreement with sacreBLEU and its speed, and the memory that all the measures take.

    python benchmarks/diversity.py speed
    python benchmarks/diversity.py memory [--encoder]

The texts are synthetic: words drawn by Zipf's law, with one text in twenty a copy. Times are CPU seconds.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from statistics import fmean

import numpy as np
import pandas as pd
from sacrebleu.metrics.bleu import BLEU

from manyturn import diversity

VOCABULARY = 20_000
DIMENSIONS = 384  # all-MiniLM-L6-v2's


def synthetic(n: int, seed: int = 0) -> list[str]:
    """Texts of 5 to 75 words."""
    generator = np.random.default_rng(seed)
    weights = 1 / np.arange(1, VOCABULARY + 1)
    ends = generator.integers(5, 76, n).cumsum()
    words = generator.choice(VOCABULARY, ends[-1], p=weights / weights.sum())
    texts = [" ".join(map(str, text)) + "." for text in np.split(words, ends[:-1])]
    return [texts[i - 1] if i % 20 == 19 else text for i, text in enumerate(texts)]


def by_sacrebleu(texts: list[str], hypotheses: int) -> float:
    bleu = BLEU(lowercase=True, effective_order=True)
    return fmean(bleu.sentence_score(texts[i], texts[:i] + texts[i + 1 :]).score for i in range(hypotheses))


def timed(function: Callable[..., float], *arguments: object) -> tuple[float, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def speed(n: int, hypotheses: int) -> None:
    texts = synthetic(n)
    _, ours = timed(diversity.self_bleu, texts)  # first, so that sacreBLEU gets the tokenizer's warm cache
    _, sampled = timed(by_sacrebleu, texts, hypotheses)
    theirs = sampled * n / hypotheses
    print(f"{n:,} texts: self_bleu {ours:.2f} s; sacreBLEU {theirs:.0f} s, scaled from {hypotheses} texts")
    print(f"{theirs / ours:.0f} times as fast")
    few = synthetic(200)
    gap = abs(diversity.self_bleu(few) - by_sacrebleu(few, len(few)))
    print(f"{len(few)} texts, all scored: the two differ by {gap:.1e}")


def memory(n: int, encoder: bool, iterations: int) -> None:
    texts, generator = synthetic(n), np.random.default_rng(0)
    vectors = diversity.embed(texts) if encoder else generator.normal(size=(n, DIMENSIONS)).astype(np.float32)
    x, y = diversity.project(vectors, iterations=iterations).T
    frame = pd.DataFrame(
        {"set": "all", "text": texts, "x": x, "y": y, "label": generator.integers(7, size=n)}
    )
    print(diversity.compare(frame, "set", vectors, label="label", draws=1)[["measure", "estimate", "n"]])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    print(f"{n:,} texts: a peak of {peak:.2f} GiB resident, in {time.process_time():.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("target", choices=["speed", "memory"])
    parser.add_argument("--texts", type=int, help="3,000 for speed and 30,000 for memory")
    parser.add_argument("--hypotheses", type=int, default=20, help="how many texts sacreBLEU is timed on")
    parser.add_argument("--encoder", action="store_true", help="embed the texts, instead of drawing vectors")
    parser.add_argument("--iterations", type=int, default=1000, help="of t-SNE; they cost time, not memory")
    options = parser.parse_args()
    if options.target == "speed":
        speed(options.texts or 3000, options.hypotheses)
    else:
        memory(options.texts or 30_000, options.encoder, options.iterations)
