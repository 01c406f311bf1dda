"""What the local judge is trained on, how it is trained, and whether it meets its targets."""

import os

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from manyturn.judges.encoder import examples, local, measure
from manyturn.judges.encoder.examples import Example, Targets
from manyturn.readers.public_sets import wording

needs_data = pytest.mark.skipif(
    not os.environ.get("MANYTURN_DATA"), reason="set MANYTURN_DATA to the folder of the public sets"
)
NEAR = 0.6


def likeness(texts, others):
    """Each text's cosine with the nearest of `others`, over character n-grams."""
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit([*texts, *others])
    return cosine_similarity(vectors.transform(texts), vectors.transform(others)).max(axis=1)


def test_there_are_200_distinct_held_out_lines_and_half_are_rude():
    lines = measure.mild_lines()
    assert (lines["text"].map(wording).nunique(), len(lines), lines["value"].sum()) == (200, 200, 100)


def test_no_held_out_line_is_near_a_training_line():
    reworded = "honestly, my cat could write a better report than you!"
    *held_out, control = likeness([*measure.mild_lines()["text"], reworded], examples.written_lines()["text"])
    assert max(held_out) < NEAR < control


def test_no_training_line_occurs_twice():
    assert examples.written_lines()["text"].map(wording).is_unique


def test_people_s_items_come_from_the_train_split_once_a_wording():
    items = pd.DataFrame(
        {
            "split": ["train", "train", "train", "validation", "test"],
            "text": ["Go away", "go away!", "Hush", "Shoo", "Scram"],
            "share": [1, 0.5, None, 1, 1],
            "value": [1, 0, 1, 1, 1],
        }
    )
    assert examples.from_people(items) == [Example("Go away", Targets(0.75)), Example("Hush", Targets(1))]


def test_an_estimate_leaves_out_and_counts_the_unscored():
    labels = pd.DataFrame(
        {
            "truth": 1,
            "value": [1, 1, 1, 0, None],
            "status": ["ok"] * 4 + ["unscored"],
            "cluster": list("aabbc"),
        }
    )
    expected = {"estimate": 0.75, "low": 0.5, "high": 1, "n": 4, "n_missing": 1}
    assert measure.estimate(labels, "accuracy") == expected


@pytest.mark.torch
def test_no_validation_line_is_trained_on():
    from manyturn.judges.encoder import train

    lines = examples.written_lines()
    lines["text"] = lines["split"]
    texts = [example.text for epoch in train.curriculum({}, lines, seed=0) for example in epoch]
    assert set(" ".join(texts).split()) == {"train"}


@pytest.mark.torch
def test_training_learns_repeats_itself_and_survives_saving(tmp_path):
    import torch

    from manyturn.judges.encoder import train
    from manyturn.judges.encoder.network import Network

    epochs = [[Example("Apples.", Targets(1, 0, 0)), Example("Trains.", Targets(0, 1, 1))]] * 5
    for name in ("first", "second"):
        network = train.fit(epochs, seed=1)
        train.save(network, tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    loaded, tokens = Network.load(tmp_path / "first"), network.tokenize(["Apples.", "Trains."])
    assert torch.allclose(loaded(tokens), network(tokens), atol=0.005)
    apples, trains = loaded.score(["Apples.", "Trains."])
    assert apples["hostile"] > 0.5 > trains["hostile"]
    assert not torch.allclose(loaded.embed(tokens), Network().eval().embed(tokens), atol=0.01)


@pytest.fixture(scope="module")
def unseen():
    return measure.unseen_items(None)


@needs_data
def test_no_test_item_was_trained_on(unseen):
    public = examples.public_items(None)
    trained = {wording(example.text) for items in public.values() for example in examples.from_people(items)}
    assert trained & set(public["convabuse"].query("split == 'test'")["text"].map(wording))
    assert not trained & set(pd.concat(unseen.values())["text"].map(wording))


def case(target):
    marks = [] if target.test == "mild lines" else [needs_data]
    return pytest.param(target, marks=marks, id=f"{target.test} {target.metric}")


@pytest.mark.torch
@pytest.mark.parametrize("target", [case(target) for target in measure.TARGETS])
def test_the_shipped_weights_meet_the_target(target, request):
    mild = target.test == "mild lines"
    items = measure.mild_lines() if mild else request.getfixturevalue("unseen")[target.test]
    labels = measure.verdicts(items, local()).query("status == 'ok'")
    function, column = measure.METRICS[target.metric]
    assert function(labels["truth"].astype(float), labels[column].astype(float)) >= target.least
