"""All the measures for several sets of texts, at one sample size."""

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manyturn.diversity import lexical, semantic
from manyturn.diversity.missing import Missing, as_texts
from manyturn.errors import InputError
from manyturn.hashing import derive_seed
from manyturn.records import require_columns

COLUMNS = ["measure", "estimate", "least", "most", "n", "n_available", "reason"]

Measure = Callable[[np.ndarray], float]  # of the positions of one sample's rows


def compare(
    texts: pd.DataFrame,
    by: str,
    vectors: ArrayLike | None = None,
    *,
    label: str | None = None,
    n: int | None = None,
    draws: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """Compare sets of texts on each measure, in samples of equal size.

    The column `by` names the sets, and a value is the mean over `draws` samples of `n` texts.

    `n` is by default the size of the smallest set that has two texts or more; empty texts do not count.
    `vectors`, a row a text, add the cosine distance; columns `x` and `y` the hull area; and the column named
    by `label` its entropy. `least` and `most` are the extremes of the draws, and no confidence interval.
    """
    require_columns(texts, ["text", by, *filter(None, [label])], "texts")
    if draws < 1 or (n is not None and n < 2):
        raise InputError(f"draws must be 1 or more and n 2 or more, not {draws!r} and {n!r}.")
    words = np.array(as_texts(texts["text"]), dtype=object)
    written = np.array([bool(text.strip()) for text in words], dtype=bool)
    sets = {name: np.flatnonzero(texts[by].isin([name]) & written) for name in texts[by].unique()}
    size = n or min((len(rows) for rows in sets.values() if len(rows) > 1), default=2)
    measures = dict(_measures(texts, words, vectors, label))
    found = [
        (name, measure, *_summary(function, rows, size, draws, derive_seed(seed, str(name))))
        for name, rows in sets.items()
        for measure, function in measures.items()
    ]
    return pd.DataFrame(found, columns=[by, *COLUMNS]).astype({"reason": "str"})


def _measures(
    texts: pd.DataFrame, words: np.ndarray, vectors: ArrayLike | None, label: str | None
) -> Iterator[tuple[str, Measure]]:
    def on(function: Callable[[Any], float], values: ArrayLike) -> tuple[str, Measure]:
        array = np.asarray(values)
        if len(array) != len(texts):
            raise InputError(f"There are {len(array)} vectors for {len(texts)} texts. Pass one for each.")
        return function.__name__, lambda rows: function(array[rows])

    for function in (
        lexical.self_bleu,
        lexical.self_bleu_first_reference,
        lexical.type_token_ratio,
        lexical.vocabulary,
    ):
        yield on(function, words)
    if label:
        yield on(semantic.entropy, texts[label])
    if vectors is not None:
        yield on(semantic.mean_cosine_distance, vectors)
    if "x" in texts and "y" in texts:
        yield on(semantic.hull_area, texts[["x", "y"]])


def _summary(measure: Measure, rows: np.ndarray, size: int, draws: int, seed: int) -> tuple[Any, ...]:
    values: list[float] = [Missing(f"fewer than {size} texts")]
    if len(rows) >= size:
        generator = np.random.RandomState(seed)  # its stream is the same in every version of numpy
        values = [measure(generator.permutation(rows)[:size]) for _ in range(draws)]
    if reasons := [value.reason for value in values if isinstance(value, Missing)]:
        return np.nan, np.nan, np.nan, size, len(rows), reasons[0]
    return fmean(values), min(values), max(values), size, len(rows), None
