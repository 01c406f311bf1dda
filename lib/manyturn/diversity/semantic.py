"""Variety of meaning: the spread of embeddings and of a projection of them, and the entropy of labels."""

import asyncio
import base64
import threading
from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from scipy.spatial import ConvexHull, QhullError
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from manyturn import concurrency
from manyturn.diversity.missing import Missing, as_texts
from manyturn.errors import InputError, ModelError
from manyturn.models import hub
from manyturn.models.device import move
from manyturn.store import Store, StoreLike, open_store

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
HASHED_WORDS = 512  # dimensions, where there is no encoder
AT_ONCE = 1024  # texts between two writes to the store
COMPONENTS = 50  # what t-SNE's authors advise reducing to first
PERPLEXITY = 30

_ENCODING = threading.Lock()  # a tokenizer serves one thread at a time


def embed(
    texts: Iterable[str],
    encoder: str | None = ENCODER,
    revision: str | None = None,
    store: StoreLike = None,
) -> NDArray[np.float32]:
    """A unit vector for each text. `encoder` is a sentence-transformers model, on the hub or in a folder.

    With `encoder=None` they are hashed word counts, which need no model and know nothing of meaning.
    """
    texts = as_texts(texts)
    if not texts:
        return np.empty((0, 0), np.float32)

    async def encode_all() -> NDArray[np.float32]:
        with open_store(store) as stored:
            return await stored_vectors(texts, encoder, revision, stored)

    return concurrency.run(encode_all())


async def stored_vectors(
    texts: list[str], encoder: str | None, revision: str | None, store: Store
) -> NDArray[np.float32]:
    """`embed`, for a caller that is in the event loop already."""
    if encoder is None:
        return HashingVectorizer(n_features=HASHED_WORDS, dtype=np.float32).transform(texts).toarray()
    identity = {"kind": "embedding", "model": encoder, "revision": hub.pin(encoder, revision)}

    def encode(new: list[str]) -> list[str]:
        with _ENCODING:
            network = move(_network(encoder, revision))
            vectors = network.encode(new, normalize_embeddings=True, show_progress_bar=False)
        return [base64.b64encode(vector.astype("<f4").tobytes()).decode() for vector in vectors]

    vectors = []
    for start in range(0, len(texts), AT_ONCE):
        batch = texts[start : start + AT_ONCE]
        found = await store.results(identity, batch, lambda new: asyncio.to_thread(encode, new))
        vectors += [np.frombuffer(base64.b64decode(vector), "<f4") for vector in found]
    return np.stack(vectors)


@cache
def _network(encoder: str, revision: str | None) -> Any:
    hub.require_local_extra(f"The encoder {encoder}")
    import torch
    from sentence_transformers import SentenceTransformer

    hub.quiet()
    device = "cpu" if torch.cuda.is_available() else None  # it would take the first GPU, however full
    try:
        return SentenceTransformer(encoder, device=device, **hub.load_arguments(encoder, revision))
    except (OSError, ValueError) as error:
        raise ModelError(f"{encoder} cannot be loaded as a sentence encoder: {error}") from error


def mean_cosine_distance(vectors: ArrayLike) -> float:
    """One minus the cosine, averaged over all pairs of rows. A row of zeros is left out."""
    rows = _matrix(vectors, "vectors")
    rows = rows[rows.any(axis=1)]
    if (n := len(rows)) < 2:
        return Missing("fewer than two vectors")
    # The squared length of the unit vectors' sum is the sum of all their cosines, so no n x n matrix is made.
    total = normalize(rows).sum(axis=0)
    return max(float(1 - (total @ total - n) / (n * (n - 1))), 0.0)


def project(vectors: ArrayLike, seed: int = 0, iterations: int = 1000) -> NDArray[np.float64]:
    """Points in a plane, by t-SNE. Each fit has its own scale, so project all sets to be compared at once."""
    rows = _matrix(vectors, "vectors")
    # Copies share one point. Left in, they would be pushed apart, and repetition would gain an area.
    distinct, original = np.unique(rows, axis=0, return_inverse=True)
    if min(distinct.shape) < 2:
        return np.zeros((len(rows), 2))
    reduced = PCA(min(COMPONENTS, *distinct.shape), random_state=seed).fit_transform(distinct)
    perplexity = min(PERPLEXITY, max((len(distinct) - 1) / 3, 1))
    tsne = TSNE(perplexity=perplexity, max_iter=iterations, random_state=seed)
    return tsne.fit_transform(reduced)[original].astype(float)


def hull_area(points: ArrayLike) -> float:
    """The area of the convex hull of points in the plane. A single outlier can double it."""
    rows = _matrix(points, "points")
    if len(rows) < 3:
        return Missing("fewer than three points")
    if rows.shape[1] != 2:
        raise InputError(f"points has {rows.shape[1]} columns. Pass the two that project() gives.")
    try:
        return float(ConvexHull(rows).volume)  # in the plane, `area` is the perimeter
    except QhullError:  # all on one line
        return 0.0


def entropy(labels: Iterable[Hashable]) -> float:
    """Shannon's entropy of the labels, in bits. Missing labels are left out."""
    counts = pd.Series(list(labels), dtype=object).value_counts()
    return float(stats.entropy(counts, base=2)) if counts.sum() > 1 else Missing("fewer than two labels")


def _matrix(values: ArrayLike, name: str) -> NDArray[np.float64]:
    rows = np.asarray(values, dtype=float)
    if not len(rows):
        return np.empty((0, 0))
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise InputError(f"{name} must have one row of finite numbers for each text. Drop rows with gaps.")
    return rows
