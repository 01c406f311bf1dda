"""The sentence encoder that a study's section of a run file names."""

import numpy as np

from manyturn.params import Params, Text, locate
from manyturn.store import StoreLike


class Encoder(Params):
    name: Text
    revision: Text | None = None


def embed_with(encoder: Encoder | None, texts: list[str], store: StoreLike) -> np.ndarray:
    """With no encoder, the vectors are hashed word counts."""
    from manyturn.diversity import embed  # the Snakefile should not wait for scikit-learn

    if not encoder:
        return embed(texts, None)
    name = str(locate(encoder.name)) if locate(encoder.name).is_dir() else encoder.name
    return embed(texts, name, encoder.revision, store)
