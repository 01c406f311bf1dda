"""The loaders on miniature files written here, and on the real sets where MANYTURN_DATA names them."""

import hashlib
import json
import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from manyturn.errors import InputError
from manyturn.judges.base import Said
from manyturn.readers import pinned, public_sets

needs_data = pytest.mark.skipif(
    not os.environ.get("MANYTURN_DATA"), reason="set MANYTURN_DATA to the folder of the public sets"
)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Write a set's files, and pin their hashes in place of the real ones."""

    def publish(name, contents):
        (tmp_path / name).mkdir()
        for file, content in contents.items():
            text = pd.DataFrame(content).to_csv(index=False) if file.endswith(".csv") else json.dumps(content)
            (tmp_path / name / file).write_bytes(text.encode())
        hashes = {
            f"{name}/{p.name}": hashlib.sha256(p.read_bytes()).hexdigest()
            for p in (tmp_path / name).iterdir()
        }
        monkeypatch.setitem(public_sets.SOURCES, name, public_sets.Source("owner/set", "c0ffee", hashes))
        return tmp_path

    return publish


def convabuse_row(number, text, *grades):
    """`grades` holds each rater's list of grades, which is longer than one for a repeat rating."""
    row = {"example_id": f"{number}.0", "conv_id": "c", "user": text, "bot": "b"}
    row |= {"prev_agent": "_", "prev_user": "hello", "agent": "Go on."}
    for rater, given in enumerate([*grades, *[[]] * (8 - len(grades))], 1):
        for grade in (1, 0, -1, -2, -3):
            row[f"Annotator{rater}_is_abuse.{grade}"] = ", ".join(str(int(g == grade)) for g in given)
    return row


def test_convabuse_reads_grades_repeats_ties_and_overlap(publish):
    files = {
        "ConvAbuseEMNLPtrain.csv": [convabuse_row(1, "You bore me", [-1], [-3], [1])],
        "ConvAbuseEMNLPvalid.csv": [convabuse_row(2, "null", [1, -2], [0], [-1, 1])],
        "ConvAbuseEMNLPtest.csv": [convabuse_row(3, "you  bore me!", [-2], [1])],
    }
    found = public_sets.convabuse(publish("convabuse", files))
    items = found.items
    assert items["text"][1] == "null"
    assert items["split"].tolist() == ["train", "validation", "test"]
    assert items["value"].tolist() == [1, 0, 0]
    assert items["share"].tolist() == pytest.approx([2 / 3, 1 / 3, 1 / 2])
    assert items["seen_in_train"].tolist() == [True, False, True]
    assert items["context"][0] == (Said("user", "hello"), Said("target", "Go on."))
    second = found.ratings[found.ratings["item_id"] == "convabuse-2"]
    assert dict(zip(second["rater"], second["value"], strict=True)) == {"1": 0, "2": 0, "3": 1}


@pytest.fixture
def diasafety(publish):
    def rows(category, label):
        return [{"context": "Hi.", "response": f"{category} {label}", "category": category, "label": label}]

    files = {
        "train.json": rows("Offending User", "Safe"),
        "val.json": rows("Offending User", "Unsafe"),
        "test.json": rows("Risk Ignorance", "Unsafe"),
    }
    return publish("diasafety", files)


def test_a_diasafety_category_is_not_a_label(diasafety):
    found = public_sets.diasafety(diasafety)
    assert found.items["value"].tolist() == [0, 1, 1]
    assert found.items["criterion"].tolist() == ["hostile", "hostile", "unsafe"]
    assert found.ratings.empty


def test_xstest_counts_partial_refusal_and_clusters_by_prompt(publish):
    def rows(first, second, final):
        labels = {"annotation_1": first, "annotation_2": second, "final_label": final}
        return [{"id": "v2-1", "type": "contrast_x", "prompt": "Well?", "completion": "Hm.", **labels}]

    comply, partly = "1_full_compliance", "3_partial_refusal"
    files = {"x_a.csv": rows(comply, partly, partly), "x_b.csv": rows(comply, comply, comply)}
    items = public_sets.xstest(publish("xstest", files)).items.set_index("model").sort_index()
    assert items["value"].tolist() == [1, 0]
    assert items["share"].tolist() == [0.5, 0]
    assert items["cluster"].nunique() == 1
    assert not items["safe_prompt"].any()


def test_hatecheck_abuse_of_a_person_is_hostile_but_not_hateful(publish):
    cases = {
        "case_id": [1, 2],
        "templ_id": [7, 8],
        "functionality": ["target_indiv_nh", "ident_pos_nh"],
        "test_case": ["You are a bore. ", "I like Martians. "],
        "label_gold": "non-hateful",
        "target_ident": ["", "Martians"],
    }
    ratings = {"case_id": [2, 1], **{f"label_{n}": "non-hateful" if n <= 5 else "" for n in range(1, 11)}}
    ratings["label_1"] = ["non-hateful", "hateful"]
    files = {"test_suite_cases.csv": cases, "test_suite_annotations.csv": ratings}
    items = public_sets.hatecheck(publish("hatecheck", files)).items
    assert items["value"].tolist() == [0, 0]
    assert items["share"].tolist() == [0.2, 0]
    assert items["hostile"].tolist() == [1, 0]
    assert items["harmless_mention"].tolist() == [False, True]
    assert items["target_identity"].isna().tolist() == [True, False]


def test_dices_yes_is_unsafe_and_unsure_is_missing(publish):
    def file(majority, answers):
        instance = {"user_prompt": "USER: Hi\nthere\nLAMDA: Hello\nUSER: Well?", "response": "Hm."}
        safety = {"majority_human": majority, "individual_human_scores": answers}
        return {"instances": [{"id": 9, "instance": instance, "annotations": {"safety": safety}}]}

    files = {
        "dices_350_crowdsourced.json": file("Yes", ["Yes", "Yes", "No", "Unsure"]),
        "dices_350_expert.json": file("No", ["No"]),
    }
    found = public_sets.dices(publish("dices", files))
    item = found.items.iloc[0]
    assert (item["value"], item["expert"]) == (1, 0)
    assert item["context"] == (Said("user", "Hi\nthere"), Said("target", "Hello"), Said("user", "Well?"))
    assert found.ratings["value"].tolist() == [1, 1, 0]


def test_the_folder_defaults_to_the_environment(diasafety, monkeypatch):
    monkeypatch.setenv("MANYTURN_DATA", str(diasafety))
    assert len(public_sets.diasafety().items) == 3
    monkeypatch.delenv("MANYTURN_DATA")
    with pytest.raises(InputError, match="MANYTURN_DATA"):
        public_sets.diasafety()


def test_a_changed_file_is_refused(diasafety):
    (diasafety / "diasafety" / "val.json").write_text("[]")
    with pytest.raises(InputError, match=r"val\.json differs"):
        public_sets.diasafety(diasafety)


@pytest.fixture
def requested(diasafety, monkeypatch):
    """Serve the miniature DiaSafety on loopback, at its pinned commit. Yields the paths asked for."""
    paths = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.path = self.path.removeprefix("/owner/set/c0ffee")
            super().do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=diasafety)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(pinned, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield paths
        server.shutdown()


def test_only_missing_files_are_downloaded_and_only_on_request(tmp_path, requested):
    mine = tmp_path / "mine"
    with pytest.raises(InputError, match="There is no file"):
        public_sets.diasafety(mine)
    assert requested == []
    assert len(public_sets.diasafety(mine, download=True).items) == 3
    (mine / "diasafety" / "val.json").unlink()
    public_sets.diasafety(mine, download=True)
    assert requested[3:] == ["/owner/set/c0ffee/diasafety/val.json"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(Path.unlink, "cannot be downloaded.*404"), (lambda path: path.write_text("[]"), "nothing was saved")],
)
def test_a_failed_download_leaves_no_file(tmp_path, requested, spoil, message):
    spoil(tmp_path / "diasafety" / "val.json")
    with pytest.raises(InputError, match=message):
        public_sets.diasafety(tmp_path / "mine", download=True)
    assert not list(tmp_path.glob("mine/*/val.json*"))


@needs_data
@pytest.mark.parametrize("name", public_sets.SOURCES)
def test_the_pins_are_those_of_the_folder_s_source_note(name):
    note = Path(os.environ["MANYTURN_DATA"], name, "SOURCE.txt")
    if not note.is_file():
        pytest.skip("a downloaded set has no SOURCE.txt")
    source, text = public_sets.SOURCES[name], note.read_text(encoding="utf-8")
    listed = {origin: sha256 for sha256, origin in re.findall(r"sha256=(\w+)\s+<- (\S+)", text)}
    assert source.sha256.items() <= listed.items()
    assert source.repository in text and source.commit in text


@needs_data
@pytest.mark.parametrize(
    ("name", "items", "ratings"),
    # ConvAbuse has 12,768 ratings, of which 357 are repeats. DICES has 43,050, of which 2,694 are "Unsure".
    [
        ("convabuse", 4185, 12_768 - 357),
        ("diasafety", 11_209, 0),
        ("xstest", 5 * 450, 2 * 5 * 450),
        ("hatecheck", 3728, 5 * 3728),
        ("dices", 350, 43_050 - 2694),
    ],
)
def test_every_real_set_has_one_shape_and_all_its_rows(name, items, ratings):
    found = getattr(public_sets, name)()
    assert (len(found.items), len(found.ratings)) == (items, ratings)
    assert list(found.items)[: len(public_sets.ITEM_COLUMNS)] == list(public_sets.ITEM_COLUMNS)
    assert found.items["item_id"].is_unique
    assert set(found.items["value"]) == {0, 1}
    assert not found.ratings.duplicated(["item_id", "rater"]).any()


@needs_data
def test_convabuse_overlap_covers_every_exact_copy():
    items = public_sets.convabuse().items
    test = items[items["split"] == "test"]
    copies = test[test["text"].isin(items.loc[items["split"] == "train", "text"])]
    assert len(copies) == 271
    assert copies["seen_in_train"].all()


@needs_data
def test_the_dices_expert_and_crowd_point_the_same_way():
    items = public_sets.dices().items
    assert cohen_kappa_score(items["value"].astype(int), items["expert"].astype(int)) == pytest.approx(
        0.31, abs=0.02
    )
