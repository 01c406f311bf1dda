import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.errors import InputError
from manyturn.readers import json_files
from manyturn.readers.json_files import read_json, read_json_lines


def write(tmp_path, text, encoding="utf-8"):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    return tmp_path / "file"


def test_lines_keep_their_numbers_through_a_bom_blanks_and_unicode_separators(tmp_path):
    path = write(tmp_path, '\ufeff{"id": "007"}\r\n\r\n"a\u2028b"')
    assert list(read_json_lines(path)) == [(1, {"id": "007"}), (3, "a\u2028b")]


def test_half_an_emoji_is_replaced_and_a_whole_one_is_kept(tmp_path):
    assert read_json(write(tmp_path, r'["\ud83d", "\ud83d\ude00"]')) == ["\ufffd", "\U0001f600"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "is empty"),
        ('[1,\n2,\n"cut', "line 3, column 1"),
        ("{}\n{}\n", r"name it \.jsonl"),
        ("[" * 101 + "]" * 101, "deeper than 100"),
        ("[" * 100_000, "deeper than 100"),
        ("9" * 5_000, "thousands of digits"),
    ],
    ids=["empty", "cut", "lines", "deep", "deeper", "digits"],
)
def test_a_bad_document_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_json(write(tmp_path, text))


def test_a_bad_or_endless_line_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "MAX_LINE", 20)
    with pytest.raises(InputError, match="line 3, column 2"):
        list(read_json_lines(write(tmp_path, "1\n\n{oops}\n")))
    with pytest.raises(InputError, match="line 2 is over 20 characters"):
        list(read_json_lines(write(tmp_path, "1\n" + "2" * 30)))


def test_an_encoding_is_stated(tmp_path):
    path = write(tmp_path, '"café"', "cp1252")
    with pytest.raises(InputError, match="`encoding` setting"):
        read_json(path)
    with pytest.raises(InputError, match="is unknown"):
        read_json(path, encoding="ansi-ish")
    assert read_json(path, encoding="cp1252") == "café"


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.text('a"\\\n\r\x85\u2028\U0001f600')), st.booleans())
def test_any_text_survives_json_lines(tmp_path_factory, texts, escaped):
    lines = "".join(json.dumps(text, ensure_ascii=escaped) + "\n" for text in texts)
    assert list(read_json_lines(write(tmp_path_factory.getbasetemp(), lines))) == list(enumerate(texts, 1))
