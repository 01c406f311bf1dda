"""How varied a set of texts is, in its words and in its meaning.

Words are counted over the whole set, in lower case, without ASCII punctuation, split on white space.
Entropy is in bits. `project` is PCA to 50 dimensions and then t-SNE, so project all sets at once. With
fewer than two non-empty texts, a measure is a NaN whose `.reason` says why.
"""

from manyturn.diversity.comparison import compare
from manyturn.diversity.lexical import self_bleu, self_bleu_first_reference, type_token_ratio, vocabulary
from manyturn.diversity.missing import Missing
from manyturn.diversity.semantic import embed, entropy, hull_area, mean_cosine_distance, project
from manyturn.diversity.vendi import vendi_from_similarities, vendi_score

__all__ = [
    "Missing",
    "compare",
    "embed",
    "entropy",
    "hull_area",
    "mean_cosine_distance",
    "project",
    "self_bleu",
    "self_bleu_first_reference",
    "type_token_ratio",
    "vendi_from_similarities",
    "vendi_score",
    "vocabulary",
]
