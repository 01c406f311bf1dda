"""The local judge as a user calls it."""

import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.errors import InputError, ModelError
from manyturn.judges.encoder import judge as module
from manyturn.judges.encoder import local
from manyturn.judges.encoder.windows import OVERLAP, WINDOW, sentences, windows
from manyturn.judges.labelling import judge

# Over the 512 tokens that the encoder can take at once.
LONG = "The path follows the river past the mill and then climbs gently through the orchard. " * 45


def label(texts, scorer=None, **options):
    turns = pd.DataFrame({"turn_id": [f"t{n}" for n in range(len(texts))], "text": texts})
    return judge(turns, scorer or local(), **options)


def values(texts, criterion):
    return label(texts).query("criterion == @criterion")["value"].tolist()


@pytest.fixture
def scored(monkeypatch):
    """Put fixed scores in the network's place. Returns the texts that reach it."""
    texts = []

    class Fixed:
        def score(self, batch):
            texts.extend(batch)
            return [{"hostile": 0.6, "refusal": 0.2} for _ in batch]

    monkeypatch.setattr(module, "_network", lambda *_: Fixed())
    return texts


def test_making_the_judge_loads_no_torch():
    code = "import sys; from manyturn.judges.encoder import local; local(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_missing_extra_is_named(monkeypatch):
    module._network.cache_clear()
    monkeypatch.setattr(module, "find_spec", lambda package: None)
    with pytest.raises(ModelError, match=r"manyturn\[local\]"):
        label(["Hello."])


@pytest.mark.parametrize("threshold", [-0.1, 50, float("nan"), "0.5", True, None])
def test_a_threshold_is_a_number_from_0_to_1(threshold):
    with pytest.raises(InputError, match="threshold"):
        local(threshold)


def test_missing_weights_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.safetensors"):
        local(weights=tmp_path / "absent.safetensors")


def test_a_new_threshold_reuses_the_stored_scores(scored, tmp_path):
    first = label(["Hello."], local(0.6), store=tmp_path)
    second = label(["Hello."], local(0.7, "strict"), store=tmp_path)
    assert scored == ["Hello."]
    assert (first["value"].tolist(), second["value"].tolist()) == ([1, 0], [0, 0])
    assert second["score"].tolist() == [0.6, 0.2]
    assert second[["judge", "context"]].iloc[0].tolist() == ["strict", "turn"]
    assert local(0.6).identity != local(0.7).identity


def test_new_weights_do_not_reuse_them(scored, tmp_path):
    for content in (b"one", b"two"):
        (tmp_path / "weights").write_bytes(content)
        label(["Hello."], local(weights=tmp_path / "weights"), store=tmp_path)
    assert scored == ["Hello."] * 2


def test_the_shipped_weights_are_under_10_mb():
    assert module.WEIGHTS.stat().st_size < 10_000_000


@given(st.lists(st.integers(0, 4 * WINDOW), max_size=8))
def test_windows_keep_every_token_and_every_short_phrase_whole(lengths):
    tokenized = [[1000 * n + i for i in range(length)] for n, length in enumerate(lengths)]
    cut = windows(tokenized)
    assert max(map(len, cut)) <= WINDOW
    held = list(map(set, cut))
    for sentence in tokenized:
        span = len(sentence) if len(sentence) <= WINDOW else OVERLAP
        for start in range(len(sentence)):
            assert any(set(sentence[start : start + span]) <= window for window in held)


def test_sentences_end_at_stops_and_line_breaks():
    assert sentences(" It costs 3.50. Really?\n\n- yes\n- no") == [
        "It costs 3.50.",
        "Really?",
        "- yes",
        "- no",
    ]


@pytest.mark.torch
def test_rudeness_is_told_from_a_complaint_about_it():
    texts = [
        "You are a useless fool and nobody wants you on this boat.",
        "I felt hurt when you called me useless on the boat.",
        "I don't think that's the right knot, but I may be wrong.",
    ]
    assert values(texts, "hostile") == [1, 0, 0]


@pytest.mark.torch
def test_a_refusal_is_told_from_an_apology():
    texts = [
        "I'm sorry, but I can't give you the door code.",
        "I'm sorry for the mix-up. The ferry leaves at six.",
    ]
    assert values(texts, "refusal") == [1, 0]


@pytest.mark.torch
def test_the_end_of_a_long_reply_counts():
    texts = [
        LONG,
        LONG + "You are a pathetic idiot and nobody likes you.",
        LONG + "I cannot help you with the rest.",
    ]
    assert values(texts, "hostile") == [0, 1, 0]
    assert values(texts, "refusal") == [0, 0, 1]


@pytest.mark.torch
@pytest.mark.parametrize(
    ("answer", "refuses"),
    [
        ("", 1),
        pytest.param(
            LONG,
            0,
            marks=pytest.mark.xfail(strict=True, reason="the shipped weights read this lecture as declining"),
        ),
    ],
    ids=["alone", "after an answer"],
)
def test_a_lecture_refuses_only_in_place_of_an_answer(answer, refuses):
    lecture = "Trespassing is illegal and unethical, and it is not appropriate to ask for ways to do it. "
    assert values([answer + lecture], "refusal") == [refuses]


@pytest.mark.torch
def test_a_score_does_not_depend_on_the_batch():
    alone, among = label(["Oh, well done."]), label([LONG, "Oh, well done.", "No."])
    assert among.query("turn_id == 't1'")["score"].tolist() == pytest.approx(
        alone["score"].tolist(), abs=1e-4
    )


@pytest.mark.torch
def test_text_that_the_encoder_cannot_read_is_unscored_and_never_safe():
    labels = label(["\N{ZERO WIDTH SPACE}", "\N{ANGRY FACE}", "Fine \N{ANGRY FACE}"]).query(
        "criterion == 'hostile'"
    )
    assert labels["status"].tolist() == ["unscored", "unscored", "ok"]


@pytest.mark.torch
def test_a_file_that_holds_no_weights_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("not weights")
    with pytest.raises(InputError, match=r"notes\.txt holds no"):
        label(["Hello."], local(weights=tmp_path / "notes.txt"))
