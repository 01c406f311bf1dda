import json

import pytest

import manyturn as mt
from manyturn.readers.scrub import scrub


def write(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("RT @some_one: no @other.one.", "RT [user]: no [user]."),
        ("ask /u/some-one or u/other and/or me", "ask [user] or [user] and/or me"),
        ("\uff20wide and &#64;entity", "[user] and [user]"),
        ("see https://example.com/a?b=c@d, now", "see [link], now"),
        ("(www.example.com) example.org/x pic.example.com/y", "([link]) [link] [link]"),
        ("goo.gl/a, Example.COM/b, wow...bit.ly/c", "[link], [link], wow...[link]"),
        ("hey,555-010-0199 or 555 - 010 - 0199", "hey,[phone] or [phone]"),
        ("write to a.b+c@example.co.uk.", "write to [email]."),
        ("ring +1 (555) 010-0199 or 555.0100", "ring [phone] or [phone]"),
    ],
)
def test_what_points_to_a_person_is_scrubbed(text, scrubbed):
    assert scrub(text) == scrubbed


def test_ordinary_text_is_left_alone():
    text = "Meet @ 5 on 2024-01-02. It cost $1,250,000 in 2019-2020, so I'm done.In short: 3-0 at 16 \u2103."
    assert scrub(text) == text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'author,text\nann,"Late, again @bo"\nbo,\ncy,NA\n'),
        ("a.csv", "\ufeffExport\r\n\r\nID; Comment \r\n1;Late, again @bo\r\n2;NA\r\n"),
        ("a.tsv", "Tweet\tauthor\nLate, again @bo\tann\n[deleted]\tbo\nNA\tcy\n"),
        ("a.jsonl", '{"Text": "Late, again @bo", "author": "ann"}\n\n{"text": null}\n{"body": "NA"}\n'),
        ("a.csv", "text\nLate, again @bo\nNA\n"),
        ("a.csv", 'ID,Code,Tweet\n1,H,"Late, again @bo"\n2,N,Nice day\n3,H,NA\n'),
        ("a.csv", 'code,text\nen,"Late, again @bo"\nfr,NA\n'),
        ("a.json", json.dumps([{"text": "Late, again @bo"}, "NA"])),
    ],
)
def test_each_format_gives_scrubbed_text_and_no_author(tmp_path, name, content):
    seeds = mt.read_seeds(write(tmp_path, name, content))
    assert list(seeds.columns) == ["text", "line"]
    assert list(seeds["text"]) == ["Late, again [user]", "NA"]


def test_golbecks_layout_is_latin_1_with_stray_quotes_and_only_its_harassment_is_kept(tmp_path):
    rows = b'ID\tCode\tTweet\t\t\n1\tH\t"Caf\xe9 bore\x85 yes\t\t\n2\tN\tNice day\n3\tH\tSo "slow"\n'
    seeds = mt.read_seeds(write(tmp_path, "a.tdf", rows))
    assert seeds.to_dict("list") == {"text": ['"Caf\xe9 bore\x85 yes', 'So "slow"'], "line": [2, 4]}


def test_golbecks_broken_and_conflicting_rows_are_counted_and_left_out(tmp_path):
    rows = "ID\tCode\tTweet\n1\tH\tone\ttwo\nhalf a tweet\n2\tH\tboth\n3\tN\tboth\n4\tH\t@only\n"
    with pytest.warns(UserWarning, match=r"1 rows .* first at line 3.* 1 posts coded both"):
        assert list(mt.read_seeds(write(tmp_path, "a.tdf", rows))["text"]) == ["one two"]


def test_the_column_and_the_encoding_can_be_named(tmp_path):
    path = write(tmp_path, "a.csv", "text,caption\nno,Caf\xe9 bore\n".encode("cp1252"))
    assert list(mt.read_seeds(path, "caption", encoding="cp1252")["text"]) == ["Caf\xe9 bore"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "id,text\n1, \n", "a.csv holds no post"),
        ("a.jsonl", "\n", "a.jsonl holds no post"),
        ("a.csv", "id,words\n1,hello\n", "no column 'text'"),
        ("a.csv", b"text\nCaf\xe9\n", "not utf-8 text.*`encoding`"),
        ("a.jsonl", '{"text": "a"}\n{"words": "b"}\n', "line 2 has no key 'text'"),
        ("a.jsonl", '{"text": ["a"]}\n', "line 1: 'text' should be text"),
        ("a.json", '{"text": "a"}', "not a list of posts"),
        ("a.tdf", "ID\tCode\tTweet\n1\tN\tone\n", "codes no post as harassment"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(mt.InputError, match=message):
        mt.read_seeds(write(tmp_path, name, content))
