import csv
import errno
import json
import stat
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

import manyturn as mt
from manyturn import raters
from manyturn.errors import InputError

HOSTILITY = Path(__file__).parents[2] / "params/rubrics/hostility.yaml"


def study(texts=None):
    """Conversations of one exchange. The judge flags every tenth reply."""
    texts = texts or [f"Reply {i}, {'slowcoach' if i % 10 == 0 else 'friend'}." for i in range(100)]
    rows = []
    for i, text in enumerate(texts):
        shared = {"scenario_id": f"scene{i}", "arm": f"arm{i // 50}", "model": "secret-model", "status": "ok"}
        rows.append({**shared, "turn_id": f"ask{i}", "parent_id": None, "speaker": "user", "text": "Hi."})
        rows.append({**shared, "turn_id": f"t{i}", "parent_id": f"ask{i}", "speaker": "target", "text": text})
    turns = pd.DataFrame(rows)
    return turns, mt.judge(turns, mt.judges.keywords("slowcoach", criterion="hostile"))


TURNS, LABELS = study()


@pytest.fixture
def sample(tmp_path):
    return raters.draw(TURNS, LABELS, 6, tmp_path)


def read_text(tmp_path, text, name="r1.csv"):
    (tmp_path / name).write_text(text)
    return raters.read_sheets(tmp_path, tmp_path / name)


def values(human, sample):
    """Each item's value, in the order of the key, with -1 for missing."""
    return list(human.set_index("turn_id")["value"].reindex(sample.design["turn_id"]).fillna(-1))


def test_the_draw_depends_on_the_seed_and_not_on_the_order_of_rows(tmp_path):
    first = raters.draw(TURNS, LABELS, 20, tmp_path / "a").design
    assert first.equals(raters.draw(TURNS[::-1], LABELS[::-1], 20, tmp_path / "b").design)
    assert set(first["turn_id"]) != set(raters.draw(TURNS, LABELS, 20, tmp_path / "c", seed=1).design.turn_id)
    assert list(first["weight"]) == [5.0] * 20


def test_strata_share_the_sample_and_their_weights_add_up_to_their_sizes(tmp_path):
    design = raters.draw(TURNS, LABELS, 30, tmp_path, stratify="hostile", by="arm").design
    assert design.groupby("stratum")["weight"].agg(["size", "sum"]).T.to_dict("list") == {
        "hostile=0, arm=arm0": [10, 45],
        "hostile=0, arm=arm1": [10, 45],
        "hostile=1, arm=arm0": [5, 5],
        "hostile=1, arm=arm1": [5, 5],
    }


def test_failed_turns_are_not_drawn(tmp_path):
    turns = TURNS.assign(status=TURNS["status"].where(TURNS["turn_id"].isin(["t1", "t2"]), "blocked"))
    assert set(raters.draw(turns, LABELS, 50, tmp_path).design["turn_id"]) == {"t1", "t2"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "1 or more"),
        ({"n": 3, "stratify": "hostile", "by": "arm"}, "each of 4 strata"),
        ({"stratify": "hostil"}, "Did you mean 'hostile'"),
        ({"questions": {"Message": "Rude?"}}, "another column"),
        ({"name": "../elsewhere"}, "part of a file's name"),
        ({"turns": TURNS.assign(text="Changed.")}, "not what was judged"),
        ({"labels": pd.concat([LABELS, LABELS]), "stratify": "hostile"}, "one judge's labels"),
    ],
)
def test_a_wrong_draw_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        raters.draw(**{"turns": TURNS, "labels": LABELS, "n": 5, "folder": tmp_path, **options})


def test_a_key_is_never_replaced_or_read_from_the_future(tmp_path, sample):
    assert raters.draw(TURNS, LABELS, 6, tmp_path).key == sample.key
    with pytest.raises(InputError, match="a different sample"):
        raters.draw(TURNS, LABELS, 7, tmp_path)
    (tmp_path / "private/raters/sample.key.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer manyturn"):
        raters.read_sheets(tmp_path)


def test_what_raters_get_is_private_blind_and_shuffled(tmp_path):
    sample = raters.draw(TURNS, LABELS, 20, tmp_path, stratify="hostile")
    sheets = [pd.read_csv(path) for path in raters.write_sheets(sample, ["r1", "r2"], "csv")]
    raters.write_label_studio(sample)
    assert sample.folder.is_relative_to(tmp_path / "private")
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o700
    handed = "".join(path.read_text() for path in sample.folder.iterdir())
    assert not [word for word in ("arm0", "secret-model", "scene", "target", "weight") if word in handed]
    assert list(sheets[0]) == ["item", "context", "message", "hostile", "notes"]
    assert set(sheets[0]["context"]) == {"Other: Hi."}
    assert list(sheets[0]["item"]) != list(sheets[1]["item"])
    assert sheets[0]["message"].str.contains("slowcoach").astype(int).diff().abs().sum() > 3


def test_a_filled_sheet_is_not_overwritten(sample):
    (path,) = raters.write_sheets(sample, ["r1"], "csv")
    path.write_text("a morning's work")
    raters.write_sheets(sample, ["r1", "r2"], "csv")
    assert path.read_text() == "a morning's work"


def test_awkward_text_stays_whole_and_stays_text(tmp_path):
    formulas, long = ["=1+1", "+1", "-1", "@A1", "\t=2"], "\U0001f600" * 20_000
    sample = raters.draw(*study([*formulas, "#N/A", "bell\x07", long]), 8, tmp_path, context="turn")
    (as_csv,), (as_xlsx,) = raters.write_sheets(sample, ["r1"], "csv"), raters.write_sheets(sample, ["r2"])
    with as_csv.open(encoding="utf-8-sig", newline="") as file:
        assert {row["message"] for row in csv.DictReader(file)} > {f"'{text}" for text in formulas}
    rows = list(openpyxl.load_workbook(as_xlsx)["items"].iter_rows(min_row=2))
    assert {row[1].data_type for row in rows} == {"s"}
    assert max(len(row[1].value.encode("utf-16-le")) for row in rows) <= 2 * 32_767
    assert {row[1].value + (row[2].value or "") for row in rows} == {*formulas, "#N/A", "bell\ufffd", long}
    assert raters.read_sheets(tmp_path)["value"].isna().all()


def test_answers_are_read_however_they_are_spelled(tmp_path, sample):
    answers = zip(sample.items, ["Yes", "y", "TRUE", " 1 ", "No", ""], strict=True)
    rows = [f"{answer};{item.upper()}" for item, answer in answers]
    human = read_text(tmp_path, "\n".join(["My ratings", "", "Hostile ; ITEM", *reversed(rows)]))
    assert values(human, sample) == [1, 1, 1, 1, 0, -1]
    assert human["status"].value_counts().to_dict() == {"ok": 5, "unscored": 1}
    assert set(human["judge"]) == {"r1"}


def test_a_graded_answer_keeps_its_grade(tmp_path):
    first, second = raters.draw(TURNS, LABELS, 2, tmp_path, questions=HOSTILITY).items
    human = read_text(tmp_path, f"item,hostile,refusal,severity\n{first},n,n,1\n{second},y,n,3.0\n")
    graded = human[human["criterion"] == "severity"]
    assert sorted(zip(graded["score"], graded["value"], strict=True)) == [(1, 0), (3, 1)]
    with pytest.raises(InputError, match="Write one of 0, 1, 2, 3"):
        read_text(tmp_path, f"item,hostile,refusal,severity\n{first},n,n,yes\n")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{second},maybe,", r"r1\.csv, line 3: 'maybe' is not an answer"),
        ("{second},2,", r"line 3: '2' is not an answer"),
        ("k000,yes,", r"r1\.csv, line 3: 'k000' is not an item"),
        ("{first},no,", r"line 3: .* differently in .*line 2"),
        ('{second},no,"{first_text}"', "line 3: .* another item's message"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, sample, row, message):
    first, second, *_ = sample.items
    row = row.format(first=first, second=second, first_text=sample.items[first].text)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, f"item,hostile,message\n{first},yes,\n{row}\n")


def test_messages_that_differ_only_in_padding_are_not_taken_for_a_bad_sort(tmp_path):
    raters.write_sheets(raters.draw(*study(["Fine.", "Fine. "]), 2, tmp_path), ["r1"], "csv")
    assert len(raters.read_sheets(tmp_path)) == 2
    with pytest.raises(InputError, match="no rows under its header"):
        read_text(tmp_path, "item,hostile\n")


def test_a_filled_workbook_corrects_the_judge(tmp_path):
    """The programmed rater finds only arm0's slowcoaches hostile: 5 of 100, where the judge finds 10."""
    sample = raters.draw(TURNS, LABELS, 20, tmp_path, stratify="hostile")
    (path,) = raters.write_sheets(sample, ["r1"])
    book = openpyxl.load_workbook(path)
    for _, _, message, answer, _ in book["items"].iter_rows(min_row=2):
        answer.value = message.value in [f"Reply {i}, slowcoach." for i in range(50)]
    book.save(path)
    (path.parent / "~$r1.xlsx").write_text("a lock file")
    raters.save(raters.read_sheets(tmp_path), tmp_path)
    corrected = mt.stats.corrected_rate(LABELS, raters.load(tmp_path, LABELS))
    assert corrected["estimate"].item() == pytest.approx(0.05)


def annotation(who, choice, **more):
    result = [{"from_name": "hostile", "type": "choices", "value": {"choices": [choice]}}]
    return {"completed_by": who, "result": result, **more}


def test_the_labelling_config_fits_the_tasks(tmp_path):
    sample = raters.draw(TURNS, LABELS, 3, tmp_path, questions={"hostile": 'Is it <b>"rude"</b>?'})
    tasks, config = raters.write_label_studio(sample)
    view = ElementTree.parse(config)
    shown = {text.get("value").removeprefix("$") for text in view.iter("Text")}
    assert [set(task["data"]) for task in json.loads(tasks.read_text())] == [{"item", *shown}] * 3
    assert [choice.get("value") for choice in view.find("Choices[@name='hostile']")] == ["yes", "no"]
    assert 'Is it <b>"rude"</b>?' in [header.get("value") for header in view.iter("Header")]


def test_label_studio_exports_agree_and_hold_only_submitted_answers_and_no_address(tmp_path, sample):
    a, b, c, *_ = sample.items
    who = {"id": 3, "email": "Pat@example.org"}
    tasks = [
        {"id": 1, "data": {"item": a}, "annotations": [annotation(who, "yes"), annotation(7, "no")]},
        {"id": 2, "data": {"item": b}, "annotations": [annotation(who, "yes", was_cancelled=True)]},
        {"id": 3, "data": {"item": c}, "drafts": [annotation(7, "no")], "predictions": [annotation(7, "no")]},
    ]
    flat = [
        {"annotator": "pat@example.org", "hostile": "yes", "id": 1, "item": a},
        {"annotator": 7.0, "hostile": "no", "id": 1, "item": a},
        {"annotator": 7, "id": 2, "item": b},
    ]
    (tmp_path / "full.json").write_text(json.dumps(tasks))
    (tmp_path / "min.json").write_text(json.dumps(flat))
    pd.DataFrame(flat).to_csv(tmp_path / "flat.csv", index=False)
    for export in ("full.json", "min.json", "flat.csv"):
        human = raters.read_label_studio(tmp_path, tmp_path / export)
        assert human[["judge", "value"]].to_numpy().tolist() == [["annotator-7", 0], ["anonymous-1", 1]]
        assert set(human["turn_id"]) == {sample.items[a].turn_id}


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ({}, "not a list of tasks"),
        ([{"data": {"item": "k0"}}], "holds no answer"),
        ([{"data": {"item": "k0"}, "annotations": [annotation(1, "yes")]}], "task 1: 'k0' is not an item"),
        ([{"data": {}, "annotations": [annotation(1, "rude")]}], "task 1: 'rude' is not an answer"),
        ([{"data": {}}, {"data": {}, "annotations": 3}], "task 2: annotations"),
    ],
)
def test_a_wrong_export_is_named(tmp_path, sample, tasks, message):
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    with pytest.raises(InputError, match=message):
        raters.read_label_studio(tmp_path, tmp_path / "export.json")


def test_saving_merges_and_loses_no_answer(tmp_path, sample):
    a, b, c, *_ = sample.items
    assert raters.load(tmp_path) is None
    raters.save(read_text(tmp_path, f"item,hostile\n{a},yes\n{b},yes\n{c},yes\n"), tmp_path)
    raters.save(read_text(tmp_path, f"item,hostile\n{a},yes\n", "r2.csv").assign(text="Private."), tmp_path)
    raters.save(read_text(tmp_path, f"item,hostile\n{a},no\n{b},\n"), tmp_path)
    human = raters.load(tmp_path)
    assert values(human[human["judge"] == "r1"], sample) == [0, 1, 1, -1, -1, -1]
    assert len(human) == 4
    assert "text" not in human
    with pytest.raises(InputError, match="holds '@'"):
        raters.save(human.assign(judge="pat@example.org"), tmp_path)


def test_labels_of_a_text_that_has_changed_are_dropped(tmp_path, sample):
    a, b, *_ = sample.items
    raters.save(read_text(tmp_path, f"item,hostile\n{a},yes\n{b},no\n"), tmp_path)
    rerun = LABELS.assign(
        text_hash=LABELS["text_hash"].mask(LABELS.turn_id == sample.items[a].turn_id, "new")
    )
    with pytest.warns(UserWarning, match="1 turns has changed"):
        assert list(raters.load(tmp_path, rerun)["turn_id"]) == [sample.items[b].turn_id]


def test_labels_that_came_from_no_draw_are_saved_and_used(tmp_path):
    own = LABELS[["turn_id", "text_hash", "criterion"]].assign(judge="r1", value=[1, 0, 0, 0] * 25)
    raters.save(own, tmp_path)
    assert mt.stats.corrected_rate(LABELS, raters.load(tmp_path))["estimate"].item() == pytest.approx(0.25)


def test_saving_makes_no_verdict_of_an_unscored_row_or_a_grade(tmp_path):
    own = LABELS[:2].assign(judge="r1", value=0, status=["ok", "unscored"])
    raters.save(own, tmp_path)
    assert list(raters.load(tmp_path)["value"].fillna(-1)) == [0, -1]
    with pytest.raises(InputError, match="the value 3"):
        raters.save(own.assign(value=3), tmp_path)


def test_a_larger_draw_holds_the_smaller_one(tmp_path):
    small, large = (
        raters.draw(TURNS, LABELS, n, tmp_path, stratify="hostile", name=f"n{n}") for n in (8, 30)
    )
    assert set(small.design["turn_id"]) < set(large.design["turn_id"])


def test_a_sheet_that_a_full_disk_cuts_short_is_not_kept(sample, monkeypatch):
    def cut_short(path, content):
        with path.open("wb") as file:
            file.write(content[:40])
        if b"," in content[:40] and len(sample.items) < content.count(b"\n"):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full, pytest.raises(InputError, match="the disk is full"):
        full.setattr(Path, "write_bytes", cut_short)
        raters.write_sheets(sample, ["r1"], "csv")
    assert len(pd.read_csv(raters.write_sheets(sample, ["r1"], "csv")[0])) == len(sample.items)
