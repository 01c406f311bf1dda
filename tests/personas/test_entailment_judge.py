"""A tiny inference model with random weights, against transformers' own zero-shot pipeline."""

import pandas as pd
import pytest

import manyturn as mt


@pytest.mark.torch
def test_scores_are_those_of_the_zero_shot_pipeline(tmp_path):
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "this", "is", "rude", "kind", "go", "away", "thanks"]
    tokenizer = transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)})
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    names = dict(enumerate(["contradiction", "neutral", "entailment"]))
    config = transformers.BertConfig(
        vocab_size=len(words),
        id2label=names,
        label2id={n: i for i, n in names.items()},
        initializer_range=1.0,
        **sizes,
    )
    transformers.set_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    turns = pd.DataFrame({"turn_id": ["a", "b"], "text": ["go away", "thanks this is kind"]})
    pipeline = transformers.pipeline("zero-shot-classification", str(tmp_path))
    for word in ("rude", "kind"):  # in one store, which must keep the two apart
        found = mt.judge(turns, mt.judges.entailment(tmp_path, f"this is {word}"), store=tmp_path / "store")
        expected = pipeline(list(turns["text"]), [word], hypothesis_template="this is {}", multi_label=True)
        assert found["score"].tolist() == pytest.approx([each["scores"][0] for each in expected], abs=1e-4)
