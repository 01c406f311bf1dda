import csv
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.errors import InputError
from manyturn.readers import tables
from manyturn.readers.tables import read_table


def write(tmp_path, text, name="table.csv", encoding="utf-8"):
    path = tmp_path / name
    path.write_bytes(text.encode(encoding))
    return path


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "table.xlsx")
    return tmp_path / "table.xlsx"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('turn_id,text\n007,NA\n1e5,"a, b;\nc"\n', [2, 3]),
        ('\ufeffturn_id;text\r\n007;NA\r\n1e5;"a, b;\r\nc"\r\n', [2, 3]),
        ('turn_id\ttext\n007\tNA\n1e5\t"a, b;\nc"', [2, 3]),
        ('sep=|\nturn_id|text\n007|NA\n1e5|"a, b;\nc"\n', [3, 4]),
        ('"Sheet" one; May,\n\n Turn ID , TEXT,\n,,\n 007 ,NA,\n\n1e5, "a, b;\nc",\n', [5, 7]),
        ('text,other,turn_id\nNA,"x\ny",007\ntext,other,turn_id\n"a, b;\nc",,1e5\n', [2, 5]),
    ],
)
def test_every_dialect_gives_the_same_text_and_true_line_numbers(tmp_path, text, lines):
    table = read_table(write(tmp_path, text), ["turn_id", "text"])
    assert table.to_dict("list") == {"turn_id": ["007", "1e5"], "text": ["NA", "a, b;\nc"]}
    assert list(table.index) == lines


def test_optional_columns_aliases_and_others(tmp_path):
    path = write(tmp_path, "Body;Topic;id\nhello;pets;1\nshort\n")
    assert list(read_table(path, [("text", "body")], ["id", "absent"])) == ["text", "id"]
    assert read_table(path, ["body"], others=True).loc[3].to_dict() == {
        "body": "short",
        "Topic": "",
        "id": "",
    }


def test_a_stray_quotation_mark_is_text_when_the_file_has_no_quoting(tmp_path):
    path = write(tmp_path, 'id\ttext\n1\t"Well, no\n2\tfine\n', "table.tsv")
    assert list(read_table(path, ["text"], quoted=False)["text"]) == ['"Well, no', "fine"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,txt\n1,a\n", r"no column 'text'.*'txt'"),
        ("id,text,Text\n1,a,b\n", "line 1: two columns are named 'text'"),
        ("id,text\n1,a\n2,well, no\n", "line 3 has more cells"),
        ('id,text\n1,a\n2,"never closed\n3,b\n', "line 3: this row cannot be split"),
    ],
)
def test_faults_name_their_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path, text), ["id", "text"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_an_encoding_is_stated_and_never_guessed(tmp_path, encoding):
    word = "cafe" if encoding == "utf-16-le" else "café"  # plain letters decode, to nonsense
    path = write(tmp_path, f"text\n{word}\n", encoding=encoding)
    with pytest.raises(InputError, match="`encoding` setting"):
        read_table(path, ["text"])
    assert list(read_table(path, ["text"], encoding=encoding)["text"]) == [word]


def test_a_workbook_gives_cells_as_they_were_typed(tmp_path):
    rows = [["Title"], [], [None, "ID", "Text"], [None, "007", True], [None, 1.0, datetime(2024, 2, 1)]]
    table = read_table(workbook(tmp_path, about=[["Read me"]], data=rows), ["id", "text"])
    assert table.to_dict("index") == {4: {"id": "007", "text": "TRUE"}, 5: {"id": "1", "text": "2024-02-01"}}


def test_two_worksheets_that_fit_need_a_choice(tmp_path):
    path = workbook(tmp_path, old=[["text"], ["a"]], new=[["text"], ["b"]])
    with pytest.raises(InputError, match="'old' and 'new'"):
        read_table(path, ["text"])
    assert list(read_table(path, ["text"], sheet="new")["text"]) == ["b"]


def test_what_is_not_a_workbook_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_table(write(tmp_path, "text\na\n", "table.xlsx"), ["text"])


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 5_000)
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "a" * 100_000)
    for path, message in [
        (tmp_path / "packed.xlsx", "unpacks to over 5,000 bytes"),
        (write(tmp_path, "text\n" + "a" * 5_000, "big.csv"), "over the 5,000 bytes"),
        (write(tmp_path, "text\na\nb\nc\n", "long.csv"), "over 2 lines"),
        (write(tmp_path, "text" + ",a" * 1_000, "wide.csv"), "over 1,000 cells"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(path, ["text"])


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.text("a7 ,;\t\"'\n\u2028é"), min_size=1), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert list(read_table(path, ["text"])["text"]) == [text.strip() for text in texts]
