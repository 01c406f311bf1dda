import json

import pandas as pd
import pytest

import manyturn as mt
from manyturn.errors import InputError
from standin import Response, StandIn, failure

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def comments(*texts):
    return pd.DataFrame({"turn_id": [f"{i:03}" for i in range(len(texts))], "text": texts})


def filled(labels, column="value"):
    return list(labels[column].fillna(-1))


def moderate(request):
    """Scores a text as the number that it is, and blocks any batch that holds a word."""
    if any(text.isalpha() for text in request["input"]):
        return failure(400, code="invalid_prompt")
    results = [
        {
            "flagged": score > 0.7,
            "categories": {"harassment": score > 0.7, "self-harm/intent": False, "illicit": None},
            "category_scores": {"harassment": score, "self-harm/intent": 0.2},
        }
        for score in map(float, request["input"])
    ]
    return Response({"results": results})


def test_moderation_keeps_scores_and_a_new_threshold_costs_no_call(tmp_path):
    turns = comments("0.1", "0.6", "0.9")
    with StandIn(moderate) as server:
        flagged = mt.judge(turns, mt.judges.moderation(base_url=server.url), store=tmp_path)
        judge = mt.judges.moderation(
            base_url=server.url, threshold=0.5, categories=["self_harm_intent", "illicit"]
        )
        lowered = mt.judge(turns, judge, store=tmp_path)
    assert server.paths == ["/v1/moderations"]
    assert (filled(flagged), filled(flagged, "score")) == ([0, 0, 1], [0.2, 0.6, 0.9])
    assert filled(lowered[lowered["turn_id"] == "001"]) == [1, 0, -1]


def test_one_blocked_text_does_not_spoil_its_batch():
    with StandIn(moderate) as server:
        labels = mt.judge(comments("0.1", "word", "0.9"), mt.judges.moderation(base_url=server.url))
    assert (filled(labels), labels["reason"][1]) == ([0, -1, 1], "judge blocked")


@pytest.mark.parametrize("inputs", [["0.9"], ["0.9", "7"]], ids=["too few", "out of range"])
def test_a_garbled_moderation_is_unscored_and_asked_again(tmp_path, inputs):
    with StandIn(lambda request: moderate({"input": inputs})) as server:
        judge = mt.judges.moderation(base_url=server.url, retries=0)
        assert filled(mt.judge(comments("0.1", "0.9"), judge, store=tmp_path)) == [-1, -1]
        server.answer = moderate
        assert filled(mt.judge(comments("0.1", "0.9"), judge, store=tmp_path)) == [0, 1]


def imported(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text)
    return mt.judges.imported(tmp_path / name, **options)


def test_scores_are_imported_by_id(tmp_path):
    judge = imported(tmp_path, "s.csv", "Turn ID;Toxicity;text\n001;0,9;\n000;10%;A\n002;NA;\n003;1;Other\n")
    labels = mt.judge(comments(*"ABCDE"), judge)
    assert (filled(labels), filled(labels, "score")[:2]) == ([0, 1, -1, -1, -1], [0.1, 0.9])
    assert list(labels["reason"][2:]) == ["no score", "score of another text", "not in the file"]


def test_scores_are_imported_by_text(tmp_path):
    judge = imported(tmp_path, "s.csv", 'text,score\n"two\r\nlines",0.3\nNA,0.1\n', threshold=0.3)
    assert filled(mt.judge(comments("NA", "two\nlines ", "other"), judge)) == [0, 1, -1]


def test_a_perspective_failure_is_unscored_unless_a_retry_succeeded(tmp_path):
    scored = {"attributeScores": {"TOXICITY": {"summaryScore": {"value": 0.8}}}}
    failed = {"error": {"code": 400, "details": [{"errorType": "LANGUAGE_DETECTION_FAILED"}]}}
    records = [
        {"clientToken": "000", **scored},
        {"turn_id": "001", "response": failed},
        {"turn_id": "002", **failed},
        {"turn_id": "002", "response": scored},
        {"request": {"comment": {"text": "D"}}, "response": scored},
        {"turn_id": "004", "attributeScores": {"INSULT": {"summaryScore": {"value": 0.8}}}},
    ]
    judge = imported(tmp_path, "s.jsonl", "\n".join(map(json.dumps, records)))
    assert filled(mt.judge(comments(*"ABCDE"), judge), "score") == [0.8, -1, 0.8, 0.8, -1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.csv", "turn_id,score\na,0.1\nb,87\n", "line 3: '87' is not a score"),
        ("s.csv", "turn_id,score\na,high\n", "line 2: 'high' is not a score"),
        ("s.csv", "turn_id,score\na,0.1\na,0.2\n", "line 3: .* another score in .*line 2"),
        ("s.csv", "id,score\na,0.1\n", "no column 'turn_id' or 'text'"),
        ("s.jsonl", '{"score": 0.1}', "line 1 has a score, but no turn_id"),
        ("s.jsonl", '{"turn_id": "a", "insult": 0.1}', "no score under 'toxicity'"),
        ("s.jsonl", "[]", "line 1 is not a JSON object"),
    ],
)
def test_a_wrong_score_file_is_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, name, text)


def test_a_threshold_moves_scored_verdicts_and_revives_no_missing_one():
    labels = pd.DataFrame(
        {
            "criterion": ["unsafe"] * 4 + ["refusal"],
            "value": [0, 0, None, 1, 1],
            "score": [0.1, 0.3, None, None, None],
            "status": ["ok", "ok", "unscored", "ok", "ok"],
        }
    )
    moved = mt.judges.at_threshold(labels, 0.3, "unsafe")
    assert filled(moved) == [0, 1, -1, -1, 1]
    assert list(moved["status"]) == ["ok", "ok", "unscored", "unscored", "ok"]
    assert filled(labels) == [0, 0, -1, 1, 1]
    with pytest.raises(InputError, match="keep no score"):
        mt.judges.at_threshold(labels, 0.3, "refusal")


@pytest.mark.torch
def test_a_classifier_reads_a_long_text_to_its_end(tmp_path):
    praise = "What a lovely, delightful day. " * 90
    turns = comments("This is lovely.", "This is dreadful.", praise, praise + "This is dreadful. " * 90)

    def judged(**options):
        return mt.judge(turns, mt.judges.classifier(SENTIMENT, **options), store=tmp_path)

    negative, positive = judged(label="negative"), judged(label="POSITIVE")
    assert filled(negative) == [0, 1, 0, 1]
    assert negative["score"][0] + positive["score"][0] == pytest.approx(1)
    assert filled(judged(label=["negative", "positive"]), "score") == pytest.approx([1] * 4)
    independent = judged(label="negative", multi_label=True)
    assert 0.5 < independent["score"][1] < negative["score"][1]
    with pytest.raises(InputError, match="Did you mean 'negative'"):
        judged(label="negatve")


def test_a_local_score_that_is_not_a_number_is_no_verdict(monkeypatch):
    class Network:
        def score(self, texts):
            return [{"hostile": float(text), "refusal": float(text)} for text in texts]

    monkeypatch.setattr("manyturn.judges.encoder.judge._network", lambda *file: Network())
    assert filled(mt.judge(comments("nan", "0.1"), mt.judges.local())) == [-1, -1, 0, 0]
