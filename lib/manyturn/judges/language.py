"""Words in any script, and whether a text is in a language that an English-only judge cannot read.

Exact checks ignore case, accents, width, the script of digits and the optional vowel points of Arabic and
Hebrew, but not a mark that makes another letter. Where a script has no spaces, a phrase may begin and end
anywhere. In Arabic and Hebrew it may follow a joined "and", "the" or preposition.

A message is not English if most of its words are in another script, or py3langid is sure of it, unless a
tenth of it is common English words of two kinds or more. A stock phrase that is found still counts.
"""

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
_OTHER_DIGIT = regex.compile(r"[^\D0-9]")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}\p{Common}]")
_ENGLISH = regex.compile(
    "the|and|you|your|that|this|with|what|have|from|there|they|would|could|should|about|are|but|not|it|of|be"
    "|can|sorry|please|which|who|how|why|if|or|our|just"
)
# Arabic and Hebrew write "and", "the" and the short prepositions as a word's first letters.
_PARTICLES = {"Arabic": "[وف]?[بكل]?(?:ال|ل)?", "Hebrew": "[ובכלמשה]{0,3}"}


def fold(text: str) -> str:
    """Lower case, with wide and accented letters and other scripts' digits made plain."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKD", text).casefold().replace("\u0131", "i")  # Turkish lowers I to this
    plain = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), plain)
    return unicodedata.normalize("NFC", _OPTIONAL.sub("", plain))


def words(text: str) -> list[str]:
    """The folded words. In a script without spaces, each letter counts as one."""
    return _WORD.findall(fold(text))


def opening(phrase: str) -> str:
    """A pattern for the phrase where it begins a word, in `words` that are joined by spaces."""
    folded = " ".join(words(phrase))
    particles = (each for script, each in _PARTICLES.items() if regex.match(rf"\p{{{script}}}", folded))
    return rf"(?<!\S){next(particles, '')}{folded}"


def is_foreign(text: str) -> bool:
    """Whether the text is surely in another language than English."""
    found = _WORD.findall(text.lower())  # with its accents, or a Vietnamese word would be "the"
    common = list(filter(_ENGLISH.fullmatch, found))
    likely_english = 10 * len(common) >= len(found)
    if not found or (likely_english and len(set(common)) > 1):  # most texts need no model
        return False
    other = list(filter(_OTHER_SCRIPT.match, found))
    if 2 * len(other) > len(found) and len("".join(other)) > 1:  # a lone letter may be a symbol
        return True
    ranked = _identifier().rank(text[:2000])
    language, likelihood = ranked[0]
    least = 0.8 if likely_english or (len(found) < 3 and not other) else 0.3  # such as a name, or laughter
    return (
        language != "zxx" and likelihood > least and dict(ranked)["en"] < 0.005
    )  # zxx is no language at all


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
