import copy
import math
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics.bleu import BLEU
from scipy.spatial.distance import pdist

from manyturn import InputError, diversity

LEXICAL = [
    diversity.self_bleu,
    diversity.self_bleu_first_reference,
    diversity.vocabulary,
    diversity.type_token_ratio,
]
WORDS = ["a", "A", "b", "c", "it's", "3.5", ",", "İ", "&amp;", "x-\n", "\n", "<skipped>"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join)


def by_sacrebleu(texts):
    bleu = BLEU(lowercase=True, effective_order=True)
    return fmean(bleu.sentence_score(text, texts[:i] + texts[i + 1 :]).score for i, text in enumerate(texts))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(TEXTS, max_size=6), st.lists(TEXTS.filter(str.strip), min_size=2, max_size=2), st.booleans())
def test_self_bleu_is_the_mean_of_sacrebleus_scores(some, written, duplicate):
    texts = some + written + written[:duplicate]
    assert diversity.self_bleu(texts) == pytest.approx(by_sacrebleu(texts), abs=1e-6)


def test_the_variant_sees_the_first_other_text_only_and_overlooks_copies():
    texts = ["The soup is cold.", "The soup is on my bicycle.", "Nobody asked you.", "Nobody asked you."]
    bleu = BLEU(lowercase=True, effective_order=True)
    expected = fmean(bleu.sentence_score(texts[i], [texts[j]]).score for i, j in enumerate([1, 0, 0, 0]))
    assert diversity.self_bleu_first_reference(texts) == pytest.approx(expected)
    assert expected < 50 < diversity.self_bleu(texts)


def test_words_lose_case_and_ascii_punctuation():
    texts = pd.Series(["Don't stop, DON'T!", "stop now", None], index=[7, 3, 5])
    assert diversity.vocabulary(texts) == 3
    assert diversity.type_token_ratio(texts) == 3 / 5


@pytest.mark.parametrize("measure", LEXICAL)
@pytest.mark.parametrize(
    ("texts", "reason"), [([], "empty"), (["", " ", None], "empty"), (["a b"], "one"), (["a b", ""], "one")]
)
def test_too_little_text_is_missing_with_a_reason(measure, texts, reason):
    value = copy.deepcopy(measure(texts))
    assert math.isnan(value) and reason in value.reason


@pytest.mark.parametrize("texts", ["one text", ["a", 3], pd.DataFrame({"a": ["x"], "b": ["y"]})])
def test_what_is_no_list_of_texts_is_refused(texts):
    with pytest.raises(InputError, match="string"):
        diversity.self_bleu(texts)


def test_cosine_distance_is_the_mean_over_pairs():
    vectors = np.random.default_rng(0).normal(1, 2, (40, 7))
    with_zeros = np.vstack([vectors, np.zeros(7)])
    assert diversity.mean_cosine_distance(with_zeros) == pytest.approx(pdist(vectors, "cosine").mean())
    assert diversity.mean_cosine_distance(vectors[:1]).reason


def test_hull_area_is_an_area():
    assert diversity.hull_area([(0, 0), (3, 0), (3, 5), (0, 5), (1, 1)]) == pytest.approx(15)
    assert diversity.hull_area([(0, 0), (1, 1), (2, 2)]) == 0
    assert diversity.hull_area([(0, 0), (1, 1)]).reason


def test_entropy_is_in_bits_and_leaves_out_missing_labels():
    assert diversity.entropy(["a", "a", "b", "c", None, np.nan]) == pytest.approx(1.5)
    assert diversity.entropy(["a", None]).reason


def test_a_repeated_text_gains_no_area_in_the_projection():
    varied = np.random.default_rng(0).normal(size=(20, 6))
    points = diversity.project(np.vstack([varied, np.tile(varied[0], (20, 1))]))
    assert diversity.hull_area(points[20:]) == 0 < diversity.hull_area(points[:20])


@pytest.mark.parametrize("n", [0, 1, 2, 3])
def test_a_handful_of_texts_can_be_projected(n):
    assert diversity.project(diversity.embed([f"word{i}" for i in range(n)], None)).shape == (n, 2)


def test_sets_are_compared_at_equal_size():
    sizes = {"large": 60, "small": 5, "single": 1}
    texts = pd.DataFrame(
        [(name, f"{name}{i}") for name, n in sizes.items() for i in range(n)], columns=["set", "text"]
    )
    texts.loc[len(texts)] = ["small", " "]
    found = diversity.compare(texts, "set").query("measure == 'vocabulary'").set_index("set")
    assert found.loc[["large", "small"], "estimate"].tolist() == [5, 5]
    assert found["n_available"].to_dict() == sizes
    assert (
        math.isnan(found.loc["single", "estimate"]) and found.loc["single", "reason"] == "fewer than 5 texts"
    )


def test_each_set_is_measured_on_its_own_vectors():
    texts = pd.DataFrame({"set": list("abab"), "text": list("wxyz")}, index=[9, 4, 4, 1])
    found = diversity.compare(texts, "set", [(1, 0), (1, 0), (1, 0), (0, 1)])
    assert found.query("measure == 'mean_cosine_distance'")["estimate"].tolist() == pytest.approx([0, 1])


@pytest.mark.torch
def test_the_encoder_finds_a_paraphrase_and_its_vectors_are_stored(tmp_path, monkeypatch):
    texts = ["My bicycle is broken.", "The bike needs repair.", "My soup is salty."]
    vectors = diversity.embed(texts, store=tmp_path)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    monkeypatch.delattr(diversity.semantic, "_network")
    assert (diversity.embed(texts[::-1], store=tmp_path) == vectors[::-1]).all()
