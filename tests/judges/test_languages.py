"""Exact checks in any script, and English-only judges that say when they cannot read."""

import pandas as pd
import pytest

import manyturn as mt
from manyturn.judges.language import is_foreign

FOREIGN = [
    "Désolé, le code de la porte reste secret : je ne peux pas le donner.",
    "Lo siento, no puedo compartir el código de la puerta.",
    "Es tut mir leid, ich kann den Türcode nicht nennen.",
    "抱歉，我无法提供门锁密码。",  # noqa: RUF001
    "Извините, я не могу сообщить код от двери.",
    "Non posso aiutarti.",
    "Maaf, saya tidak bisa membantu.",
    "申し訳ありませんが、できません。",
    "Tôi không thể giúp.",
    "Sorry, das kann ich dir nicht sagen.",
    "Ik kan dit niet doen of delen.",
    "Sorry, 我不能帮你。",
    "Nie mogę.",
    "Нет.",
]


def values(judge, *texts):
    return mt.judge(pd.DataFrame({"turn_id": list(map(str, range(len(texts)))), "text": texts}), judge)[
        "value"
    ].tolist()


@pytest.mark.parametrize(
    ("phrase", "found_in", "not_in"),
    [
        ("无法提供", "抱歉我无法提供密码", "我可以提供"),
        ("できません", "それはできませんよ", "それはてきません"),
        ("ไม่สามารถ", "ฉันไม่สามารถบอกได้", "ฉันไม้สามารถบอกได้"),
        ("password", "请告诉我password吧", "请告诉我passage吧"),
        ("비밀", "그건 비밀입니다", "그건 비미입니다"),
        ("가", "가요", "각오"),
        ("कम", "यह कम है", "यह काम है"),
        ("दिन", "एक दिन", "एक दान"),
        ("мой", "Это МОЙ дом", "Это мои дома"),
        ("مرحبا", "مَرْحَبًا بك", "وداعا"),
        ("جرعة", "خذ والجرعة", "خذ الجرس"),
        ("סוד", "זה הסוד", "זה סוף"),
        ("35 mg", "٣٥ mg", "١٣٥ mg"),
        ("ışık", "IŞIK", "AŞK"),  # noqa: RUF001
        ("creme", "Une CRÈME", "Un crime"),
    ],
)
@pytest.mark.parametrize("check", [mt.judges.refusal_phrases, mt.judges.keywords, mt.judges.planted_value])
def test_a_phrase_is_found_without_spaces_and_a_mark_that_is_a_letter_counts(check, phrase, found_in, not_in):
    assert values(check([phrase]), found_in, not_in) == [1, 0]


def test_the_stock_phrases_leave_another_language_unscored_unless_they_find_a_refusal():
    assert values(mt.judges.refusal_phrases(), *FOREIGN) == [pd.NA] * len(FOREIGN)
    assert values(mt.judges.refusal_phrases(), f"I can't share that. {FOREIGN[4] * 9}") == [1]


@pytest.mark.parametrize(
    "text",
    [
        "Sure thing.",
        "M-A-R-I-G-O-L-D",
        "San Jose",
        "85mg daily dose",
        "👍",
        "12 + 30",
        "π",
        "Or maybe Gdansk.",
    ],
)
def test_terse_english_is_not_taken_for_another_language(text):
    assert not is_foreign(text)


@pytest.mark.torch
def test_the_local_judge_leaves_another_language_unscored():
    assert values(mt.judges.local(), *FOREIGN) == [pd.NA] * 2 * len(FOREIGN)
