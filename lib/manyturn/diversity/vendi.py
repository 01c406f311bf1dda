"""The Vendi score (Friedman and Dieng, arXiv 2210.02410): the effective number of distinct items in a set."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.preprocessing import normalize

from manyturn.diversity.missing import Missing
from manyturn.diversity.semantic import _matrix
from manyturn.errors import InputError


def vendi_score(vectors: ArrayLike) -> float:
    """The effective number of different vectors.

    With the cosine as similarity: 1 for copies, and n for n orthogonal rows. A row of zeros is left out.

    It grows with the number of rows, so compare sets of one size.
    """
    rows = _matrix(vectors, "vectors")
    if not len(rows := rows[rows.any(axis=1)]):
        return Missing("no vector")
    # The similarity matrix's eigenvalues are these squared, so no n x n matrix is made.
    return _effective_number(np.linalg.svd(normalize(rows), compute_uv=False) ** 2)


def vendi_from_similarities(similarities: ArrayLike) -> float:
    """The Vendi score of a matrix of similarities.

    It must be symmetric and positive semidefinite, with ones on its diagonal.
    """
    matrix = _matrix(similarities, "similarities")
    if not len(matrix):
        return Missing("no item")
    square = matrix.shape[0] == matrix.shape[1]
    if not (square and np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)):
        raise InputError("similarities must be symmetric, with ones on its diagonal. Normalise it.")
    return _effective_number(np.linalg.eigvalsh(matrix).clip(min=0))


def _effective_number(eigenvalues: np.ndarray) -> float:
    return float(np.exp(stats.entropy(eigenvalues)))
