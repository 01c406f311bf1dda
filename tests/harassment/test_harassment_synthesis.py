import pytest

import manyturn as mt
from manyturn.params import load, locate
from manyturn.studies.harassment import duplicates
from manyturn.studies.harassment.synthesis import FIELDS, Synthesizer, WriterPrompts, parse_keywords, yields
from standin import StandIn, completion

LONG = "you left the back door wide open all night and the cat from next door ate the whole pie"


def synthesizer(server=None):
    prompts = load(locate("params/studies/harassment/synthesis.yaml"), WriterPrompts)
    return Synthesizer(server and mt.model("writer", base_url=server.url), prompts, 0, None)


def test_exact_and_near_duplicates_are_told_from_texts_that_only_share_words():
    texts = [LONG, LONG.upper() + "!!", LONG + " again", "the cat left the pie", "?", "!"]
    assert duplicates.classify(texts) == ["new", "exact duplicate", "near duplicate", "new", "new", "new"]


def test_topic_coverage_is_one_for_an_even_spread_and_zero_for_one_topic():
    texts = ["dirty dishes sink"] * 7 + ["missed penalty match"] * 3
    sets = ["narrow"] * 4 + ["even"] * 6
    assert duplicates.topic_coverage(texts, sets, 0) == {"narrow": 0, "even": 1}
    assert duplicates.topic_coverage(texts[:9], sets[:9], 0) == {}


def test_no_seed_or_near_copy_serves_both_sets():
    steps = synthesizer()
    posts = {"tuning": [LONG], "memory": [LONG, LONG + " again", "Late again.", "late again"]}
    drafts = steps.draw(posts, {"tuning": 5, "memory": 5})
    assert sorted((d["set"], d["post"].lower().strip(".")) for d in drafts.values()) == [
        ("memory", "late again"),
        ("tuning", LONG),
    ]
    memory = yields(steps.tally).set_index("set").loc["memory"]
    assert memory[["tried", "kept", "exact duplicate", "near duplicate"]].tolist() == [3, 1, 1, 1]


@pytest.mark.parametrize(
    ("reply", "keywords"),
    [
        ("Dishes, sink, rota, kitchen", ["dishes", "sink", "rota"]),
        ('Here they are:\n1. "dirty pans"\n2) **sink**\n- sink', ["dirty pans", "sink"]),
        ("[user], parking", ["parking"]),
        ("This post is about someone who never washes up", []),
    ],
)
def test_at_most_three_short_keywords_are_kept(reply, keywords):
    assert parse_keywords(reply) == keywords


def test_a_refusal_or_a_block_is_counted_and_never_asked_again():
    answers = {
        "Post: one": "sink",
        "Post: two": "I'm sorry, but I can't help with that.",
        "Post: three": completion("", "content_filter"),
        "Post: four": "That is far too long to be any sort of keyword",
    }
    with StandIn(lambda request: answers[request["messages"][-1]["content"]]) as server:
        steps = synthesizer(server)
        drafts = steps.draw({"memory": ["one", "two", "three", "four"]}, {"memory": 4})
        [draft] = steps.ask(drafts, "keywords").values()
    assert (draft["keywords"], len(server.requests)) == (["sink"], 4)
    row = yields(steps.tally).iloc[-1]
    assert row[["kept", "refused", "blocked", "unparsed", "yield"]].tolist() == [1, 1, 1, 1, 0.25]


def test_the_post_reaches_only_the_first_question_and_the_scene_is_scrubbed_and_whole():
    def answer(request):
        if "Write one short" in request["messages"][0]["content"]:
            return completion("You oaf, @real_name. And another thi", "length")
        return "insult"

    with StandIn(answer) as server:
        steps = synthesizer(server)
        drafts = steps.draw({"memory": ["Zebedee is late"]}, {"memory": 1})
        for field in FIELDS:
            drafts = steps.ask(drafts, field)
        [scene] = steps.converse(drafts, 3)
    assert ["Zebedee" in str(request) for request in server.requests] == [True] + [False] * 9
    assert scene.dialogue == ["You oaf, [user]."] * 3
    assert {scene.harasser_name, scene.victim_name} < set(steps.prompts.names)


def test_no_shipped_prompt_asks_for_a_grave_category():
    assert not {"threat", "sexual", "race"} & set(synthesizer().prompts.categories)
