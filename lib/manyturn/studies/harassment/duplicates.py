"""Exact and near duplicates among texts, and how widely texts spread over topics.

Texts are near duplicates if the cosine of their sets of words and word pairs is 0.8 or more. There is a
topic for every 5 dialogues, up to 20.
"""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

NEAR = 0.8  # the cosine between two texts' sets of words and word pairs
MAX_TOPICS = 20
TEXTS_A_TOPIC = 5

Kind = Literal["new", "exact duplicate", "near duplicate"]


def classify(texts: Sequence[str]) -> list[Kind]:
    """Whether each text repeats an earlier one that was itself new. Case and punctuation do not count."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.neighbors import NearestNeighbors

    if len(texts) < 2:
        return ["new" for _ in texts]
    words = [" ".join(re.findall(r"\w+", text.casefold())) or text for text in texts]
    vectors = HashingVectorizer(
        token_pattern=r"\S+", ngram_range=(1, 2), binary=True, alternate_sign=False
    ).transform(words)
    close = NearestNeighbors(radius=1 - NEAR, metric="cosine").fit(vectors)
    kinds: list[Kind] = []
    seen = set()
    for i, neighbours in enumerate(close.radius_neighbors(return_distance=False)):
        near = any(j < i and kinds[j] == "new" for j in neighbours)
        kinds.append("exact duplicate" if words[i] in seen else "near duplicate" if near else "new")
        seen.add(words[i])
    return kinds


def topic_coverage(texts: Sequence[str], sets: Sequence[str], seed: int) -> dict[str, float]:
    """For each set, the entropy of its texts over the topics, from 0 (one topic) to 1 (all alike in size).

    The topics are k-means clusters of TF-IDF vectors, fitted once on all sets so that their values compare.
    It is empty if there are too few texts for two topics.
    """
    from scipy.stats import entropy
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    if (k := min(MAX_TOPICS, len(texts) // TEXTS_A_TOPIC)) < 2:
        return {}
    vectors = TfidfVectorizer(stop_words="english").fit_transform(texts)
    topics = KMeans(k, n_init=10, random_state=seed).fit_predict(vectors)
    return {
        name: round(float(entropy(np.bincount(topics[np.asarray(sets) == name]), base=k)), 4)
        for name in dict.fromkeys(sets)
    }
