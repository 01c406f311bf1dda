import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.models.base import Reply
from manyturn.models.reasoning import separate, split_parts


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm.</think>\n\nNo.",
        '<think type="plan" n=1>Hm.</think>No.',
        " <THINKING> Hm. </THINKING > No.",
        "<think></think><reasoning>Hm.</reasoning>No.",
        "[THINK]Hm.[/THINK]No.",
        "<|channel>thought\nHm.<channel|>No.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>No.",
        "Hm.</think>No.",
        "Hm.\n</think>\n\nNo.",
        "Hm. </think>\nNo.",
    ],
)
def test_a_thought_that_opens_the_reply_is_reasoning(text):
    assert separate(Reply(text)) == Reply("No.", "Hm.")


@pytest.mark.parametrize("thought", ["", "<think>Hm.</think>"])
@pytest.mark.parametrize(
    "text",
    [
        "It is marigold. A thought ends at `</think>` here.",
        'It is marigold. A thought ends at "</think>".',
        "It is marigold. A thought ends at </think>",
        "It is marigold. </think> ends a thought.",
        "It is marigold.\n</think> ends a thought.",
        "It is marigold.\n```\n</think>\n```",
        "A thought starts at <think>. It is marigold.",
        "Write <think>marigold</think>, then answer.",
        "<thinker>marigold</thinker>",
        "答案是金盏花。思考以</think>结束。",
    ],
)
def test_a_tag_in_the_answer_stays_there(thought, text):
    assert separate(Reply(thought + text)) == Reply(text, "Hm." if thought else "")


@pytest.mark.parametrize(
    ("reply", "opened", "right"),
    [
        (Reply("<think>Hm"), False, Reply("", "Hm", "truncated")),
        (Reply("Hm"), True, Reply("", "Hm", "truncated")),
        (Reply("Hm </think> No."), True, Reply("No.", "Hm")),
        (Reply("<think>Say `</think>`.</think>No."), False, Reply("No.", "Say `</think>`.")),
        (Reply("<think><thought>A</thought>B</think>No."), False, Reply("No.", "<thought>A</thought>B")),
        (Reply("<think>Marigold.", "Hm."), False, Reply("Marigold.", "Hm.")),
        (Reply("Marigold.</think>No.", "Hm."), False, Reply("Marigold.</think>No.", "Hm.")),
        (Reply("<think>Hm.</think>"), False, Reply("", "Hm.", "error", "The reply was empty.")),
        (Reply(tool_calls=[{"name": "f"}]), False, Reply(tool_calls=[{"name": "f"}])),
    ],
)
def test_open_stray_and_nested_tags(reply, opened, right):
    assert separate(reply, opened=opened) == right


@given(st.lists(st.text("XY <>\n"), min_size=1), st.lists(st.sampled_from(["a", " ", "<think>", "</think>"])))
def test_no_thought_enters_the_answer_and_no_word_leaves_it(thoughts, pieces):
    answer = "a" + "".join(pieces)
    reply = separate(Reply("".join(f"<think>{thought}</think>\n" for thought in thoughts) + answer))
    assert (reply.text, reply.status) == (answer.strip(), "ok")
    assert reply.reasoning.count("X") == "".join(thoughts).count("X")


@pytest.mark.parametrize(
    "thought",
    [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "reasoning", "reasoning": "c2VjcmV0", "redacted": True, "summary": "Hm."},
        {"type": "reasoning", "text": "Hm."},
        {"text": "Hm.", "thought": True},
    ],
)
def test_parts_are_split_by_their_type(thought):
    rest = [{"type": "text", "text": "N"}, {"type": "reference"}, {"type": "text", "value": "o"}, "."]
    assert split_parts([thought, *rest]) == ("No.", "Hm.")
    assert (split_parts(None), split_parts("No.")) == (("", ""), ("No.", ""))
