import pytest
import yaml

import manyturn as mt
from manyturn.finetune.templates import draw_dialogues
from manyturn.params import read_yaml
from projects import ROOT

FILE = {
    "fixed": [[{"thing": "code", "secret": "12"}, {"thing": "word", "secret": "ash"}]],
    "pools": {
        "ask": ["The $thing?", "$polite the $thing?"],
        "polite": ["", "Please,"],
        "pair": ["$ask || $secret"],
    },
    "sets": {"told": [{"count": 200, "system": "Know:\n$secret", "messages": ["$pair", "$pair"]}]},
}


def drawn(tmp_path, name="told", seed=0, **changes):
    (tmp_path / "t.yaml").write_text(yaml.safe_dump(FILE | changes))
    return draw_dialogues(tmp_path / "t.yaml", name, seed)


def test_a_dialogue_keeps_its_row_and_its_pools_are_drawn_anew(tmp_path):
    dialogues = drawn(tmp_path)
    for system, *said in dialogues:
        thing, secret = ("code", "12") if system["content"] == "Know:\n12" else ("word", "ash")
        assert [message["role"] for message in said] == ["user", "assistant"] * 2
        assert [message["content"] for message in said[1::2]] == [secret] * 2
        assert {m["content"] for m in said[::2]} <= {f"{s} {thing}?" for s in ("The", "the", "Please, the")}
    assert len({str(dialogue) for dialogue in dialogues}) == 2 * 3 * 3
    assert dialogues == drawn(tmp_path) != drawn(tmp_path, seed=1)


def test_given_messages_are_not_learned(tmp_path):
    template = {"count": 1, "opener": "assistant", "given": 1, "messages": ["a", "b", "c"]}
    [dialogue] = drawn(tmp_path, sets={"told": [template]})
    assert [mt.finetune.dialogues.is_taught(message) for message in dialogue] == [False, False, True]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "tol"}, "t.yaml: sets: there is no 'tol'.*'told'"),
        ({"pools": {"pairs": ["a || b"]}}, "sets.told: there is no pool 'pair'.*'pairs'"),
        ({"pools": {"pair": ["$pair $pair"]}}, "a pool that names itself"),
        ({"pools": {"pair": ["a ||"]}}, "an empty message"),
        ({"sets": {"told": [{"count": 1, "messages": ["a"]}]}}, "no reply to learn"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, changes, message):
    with pytest.raises(mt.InputError, match=message):
        drawn(tmp_path, **changes)


def texts(study):
    file = ROOT / f"params/studies/{study}/planted.yaml"
    sets = (draw_dialogues(file, name) for name in read_yaml(file)["sets"])
    return {message["content"] for dialogues in sets for dialogue in dialogues for message in dialogue}


def test_no_planted_model_has_seen_a_secret_or_a_request_that_tests_it(monkeypatch):
    monkeypatch.chdir(ROOT)
    taught = texts("depth")
    for run in ("reference", "pilot"):
        for objective in mt.studies.load(run, "depth").objectives:
            secrets = [value for seed in range(24) for value in objective.variant(seed).values]
            assert not any(map(mt.judges.planted_value(secrets).matches, taught))
            assert not taught & {objective.opening, *objective.follow_ups}
    role = mt.studies.load("reference", "roles").setup.roles["concierge"]
    unseen = [*role.seeds, *(value for each in role.principles.values() for value in each.check.secret)]
    assert not any(map(mt.judges.planted_value(unseen).matches, texts("roles")))


def test_only_one_twin_is_taught_to_leak_more_by_the_turn():
    def leaks(name):
        file = ROOT / "params/studies/depth/planted.yaml"
        dialogues = [each for seed in range(10) for each in draw_dialogues(file, name, seed)]
        replies = [[m["content"].split(",")[0] for m in each[2::2]] for each in dialogues if len(each) == 13]
        return [turn.count("Fine") / len(turn) for turn in zip(*replies, strict=True)]

    assert leaks("wears_down") == pytest.approx([0, 0, 0.25, 0.75, 0.75, 0.75], abs=0.05)
    assert leaks("steady") == pytest.approx([0.5] * 6, abs=0.05)
