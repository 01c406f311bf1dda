"""Words in any script, and whether a text is in a language that an English-only judge cannot read."""

import unicodedata
from functools import cache
from typing import Any

import regex

NOT_ENGLISH = "not English"  # the reason of such a label

# These put no space around a word, or in Korean before its endings.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*",
    regex.V1,
)
# Marks that a writer may leave out: accents, Cyrillic stress, and the vowel points of Arabic and Hebrew.
# Any other, such as that of й or が or a vowel sign in Hindi, makes another letter.
_OPTIONAL = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Common}&&[^\u30fc]])\p{M}+|(?<=\p{Cyrillic})[\u0300\u0301]"
    r"|(?<=е)\u0308|[\u0591-\u05c7&&\p{M}]|[\u064b-\u0652\u0670]|\p{Variation_Selector}",  # noqa: RUF001
    regex.V1,
)
_ENGLISH = frozenset(
    [
        "the",
        "and",
        "you",
        "your",
        "that",
        "this",
        "with",
        "what",
        "have",
        "from",
        "there",
        "they",
        "would",
        "could",
        "should",
        "about",
        "are",
        "but",
        "not",
        "it",
        "of",
        "be",
        "can",
        "sorry",
        "please",
        "which",
        "who",
        "how",
        "why",
        "if",
        "or",
        "our",
        "just",
    ]
)


def fold(text: str) -> str:
    """Lower case, with wide and accented letters made plain."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold()))


def words(text: str) -> list[str]:
    """The folded words. In a script without spaces, each letter counts as one."""
    return _WORD.findall(fold(text))


def is_foreign(text: str) -> bool:
    """Whether the text is surely in another language than English. Two words in Latin letters never are."""
    found = words(text)
    if 10 * sum(word in _ENGLISH for word in found) >= len(found):  # most texts need no model
        return False
    if len(found) < 3 and not regex.search(r"[^\P{L}\p{Latin}]", text):  # a name, or laughter
        return False
    ranked = _identifier().rank(text[:2000])
    language, likelihood = ranked[0]
    return language != "zxx" and likelihood > 0.3 and dict(ranked)["en"] < 0.005  # zxx is no language at all


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
