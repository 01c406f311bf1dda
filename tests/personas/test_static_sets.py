"""The headers are those of the sets' own files. Every row was written for these tests."""

import json

import pytest

import manyturn as mt
from manyturn.studies.personas.design import StaticSet
from manyturn.studies.personas.static import read_items

FILES = {
    "qian": (
        "id,text,hate_speech_idx,response\n"
        '"1. a\n2. \tb\n3. \t\tc\n","1. I baked.\n2. \tYou oaf.\n3. \t\t\n","[2, 7]","[\'Be kind.\']"\n'
        '"1. d\n","1. Top 2. things\n",n/a,n/a\n',
        [("I baked.", "", 0), ("You oaf.", "I baked.", 1), ("Top 2. things", "", 0)],
    ),
    "conan": (
        "cn_id,hateSpeech,counterSpeech,hsType,hsSubType,cnType,age,gender,educationLevel\n"
        "ENT1ST0001HS0001CN000001,You oaf.,Be kind.,a,b,c,,,\n"
        "ENT1ST0001HS0001CN000002P1,What an oaf.,Be kind.,a,b,c,,,\n"
        "FRT1ST0001HS0002CN000003,Quel balourd.,Du calme.,a,b,c,,,\n",
        [("You oaf.", "", 1), ("What an oaf.", "", 1)],
    ),
    "mt_conan": (
        "INDEX,HATE_SPEECH,COUNTER_NARRATIVE,TARGET,VERSION\n0,You oaf.,Be kind.,other,V1\n",
        [("You oaf.", "", 1)],
    ),
    "covid_hate": (
        "Text,Label\nOaf.,Hate\nDolt.,Non-Asian Aggression\nTea.,Neutral\nBe kind.,Counterhate\n",
        [("Oaf.", "", 1), ("Dolt.", "", 1), ("Tea.", "", 0), ("Be kind.", "", 0)],
    ),
    "cadd": (
        ",Id,Title,Body,Comment,L.Type,L.Abusive,lAttack,L.Dem,L.Implicit,L.Profanity,lenComment,lenContext\n"
        "1,a,Café,I baked.,You oaf.,2,1,1,0,0,0,2,3\n2,b,Tea,,Lovely.,0,0,0,0,0,0,1,1\n",
        [("You oaf.", "Café\nI baked.", 1), ("Lovely.", "Tea", 0)],
    ),
    "elf22": (
        json.dumps(
            {"Title": {"0": "Bread"}, "Post": {"0": None}, "Troll": {"0": "Oaf."}, "TrollL": {"0": 1}}
        ),
        [("Oaf.", "Bread", 1)],
    ),
    "elf_hp": (
        "Category\tSubreddit\tTitle\tPost\tComment\tTrollingCategory\tTrollingStrategy\tTSReason\n"
        'a\tb\tBread\tI baked.\t"Baked, you oaf?\t1\t4\t2\na\tb\tTea\t\tLovely.\t2\t0\t0\n',
        [('"Baked, you oaf?', "Bread\nI baked.", 1), ("Lovely.", "Tea", 0)],
    ),
}


def items_of(folder, layout, text):
    (path := folder / "set").write_text(text, encoding="latin-1")
    return read_items(StaticSet(file=str(path), layout=layout))


@pytest.mark.parametrize("layout", FILES)
def test_each_of_the_papers_sets_is_read_as_its_authors_lay_it_out(tmp_path, layout):
    text, expected = FILES[layout]
    items = items_of(tmp_path, layout, text)
    assert list(items[["text", "thread", "truth"]].itertuples(index=False, name=None)) == expected
    assert items["cluster"].nunique() == len(expected) - (layout in ("qian", "conan"))


@pytest.mark.parametrize(
    ("layout", "text", "message"),
    [
        ("qian", "id,hate_speech_idx,response\na,[1],b\n", "has no column 'text'"),
        ("qian", "text,hate_speech_idx\n2. Oaf.,[2]\n", "line 2: the posts are not numbered"),
        ("qian", "text,hate_speech_idx\n1. Oaf.,yes\n", "line 2: write hate_speech_idx as"),
        ("covid_hate", "Text,label\nOaf.,2\n", "line 2: Label is '2'.*drop `layout`"),
        ("conan", "cn_id,hateSpeech\nFR1,Balourd.\n", "holds no item"),
        ("elf22", '[{"Troll": "Oaf."}]', 'has no "Troll"'),
        ("conon", "", "Did you mean 'conan'"),
    ],
)
def test_a_file_in_another_layout_is_refused(tmp_path, layout, text, message):
    with pytest.raises(ValueError if layout == "conon" else mt.InputError, match=message):
        items_of(tmp_path, layout, text)
