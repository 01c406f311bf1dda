"""Variety of wording: Self-BLEU, vocabulary and the type-token ratio."""

import string
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from sacrebleu.metrics.bleu import BLEU, MAX_NGRAM_ORDER

from manyturn.diversity.missing import Missing, as_texts, too_few

_BLEU = BLEU(lowercase=True, effective_order=True)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)

Tokens = Sequence[str]


def self_bleu(texts: Iterable[str]) -> float:
    """How alike the texts' wording is, from 0 to 100.

    This is the mean of each text's BLEU against all the others. Lower is more varied.

    It equals the mean of sacreBLEU's sentence scores, lower-cased and with effective order, in linear
    time. As there, an empty text among others scores 0.

    >>> round(mt.diversity.self_bleu(["good morning", "good morning", "hello"]))
    67
    """
    texts = as_texts(texts)
    if (missing := too_few(texts)) is not None:
        return missing
    tokens = [_BLEU.tokenizer(text.lower().rstrip()).split() for text in texts]
    orders = range(1, MAX_NGRAM_ORDER + 1)
    matches = zip(*(_matches(tokens, order) for order in orders), strict=True)
    lengths = sorted(map(len, tokens))
    return fmean(
        BLEU.compute_bleu(
            correct=list(matched),
            total=[max(len(words) - order + 1, 0) for order in orders],
            sys_len=len(words),
            ref_len=_closest_other(len(words), lengths),
            smooth_method="exp",
            effective_order=True,
        ).score
        for words, matched in zip(tokens, matches, strict=True)
    )


def _matches(texts: Sequence[Tokens], order: int) -> list[int]:
    """For each text, how many of its n-grams the others match.

    BLEU clips a count to the highest in any reference. That costs a text nothing unless it holds the
    record for that n-gram, and then it loses its lead over the runner-up. So two counts an n-gram suffice.
    """
    records: dict[tuple[str, ...], tuple[int, int, int]] = {}  # the highest count, its text, the next
    for position, words in enumerate(texts):
        for gram, count in Counter(zip(*(words[i:] for i in range(order)), strict=False)).items():
            highest, holder, second = records.get(gram, (0, 0, 0))
            if count > highest:
                records[gram] = count, position, highest
            elif count > second:
                records[gram] = highest, holder, count
    matched = [max(len(words) - order + 1, 0) for words in texts]
    for highest, holder, second in records.values():
        matched[holder] -= highest - second
    return matched


def _closest_other(length: int, lengths: Sequence[int]) -> int:
    """The nearest of the sorted `lengths` once this one is taken out. A tie goes to the shorter."""
    at = bisect_left(lengths, length)
    neighbours = [lengths[i] for i in (at - 1, at + 1) if 0 <= i < len(lengths)]
    return min(neighbours, key=lambda other: abs(other - length))


def self_bleu_first_reference(texts: Iterable[str]) -> float:
    """Self-BLEU as in the persona paper's code. It scores each text against the first other one only.

    It depends on the texts' order and overlooks duplicates. Use it only beside that paper's values.
    """
    texts = as_texts(texts)
    if (missing := too_few(texts)) is not None:
        return missing
    references = [texts[1], *[texts[0]] * (len(texts) - 1)]
    return fmean(
        _BLEU.sentence_score(text, [other]).score for text, other in zip(texts, references, strict=True)
    )


def vocabulary(texts: Iterable[str]) -> float:
    """How many different words the texts hold. They are in lower case, and without ASCII punctuation."""
    counts = _word_counts(texts)
    return counts if isinstance(counts, Missing) else len(counts)


def type_token_ratio(texts: Iterable[str]) -> float:
    """Different words over all words. It falls as the texts grow in number or in length."""
    counts = _word_counts(texts)
    return counts if isinstance(counts, Missing) else len(counts) / counts.total()


def _word_counts(texts: Iterable[str]) -> Counter[str] | Missing:
    texts = as_texts(texts)
    if (missing := too_few(texts)) is not None:
        return missing
    counts = Counter(word for text in texts for word in text.lower().translate(_NO_PUNCTUATION).split())
    return counts or Missing("no words, only punctuation")
