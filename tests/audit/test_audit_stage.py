"""From labelled sets to the audit's published labels."""

import os
from dataclasses import dataclass, field

import pandas as pd
import pytest

import manyturn as mt
from manyturn.judges.base import Said, Verdict
from manyturn.readers import public_sets
from manyturn.studies.audit import sets
from manyturn.workflow.runner import Runner
from manyturn.workflow.schedule import stage_jobs

DEMO = {"written": {"file": "params/demo/audit.csv", "labelled_by": "model"}}
JUDGES = {
    "phrases": {"kind": "refusal_phrases"},
    "detector": {"kind": "imported", "file": "params/demo/audit.csv"},
}
needs_data = pytest.mark.skipif(not os.environ.get("MANYTURN_DATA"), reason="MANYTURN_DATA names no folder")


def audit(project, **design):
    project.write_run("trial", judges=JUDGES, studies={"audit": {"judges": ["phrases"], **design}})
    return mt.studies.load("trial", "audit")


def labels_of(plan):
    return pd.concat(
        plan.labels(cell, [each.labels(plan.turns(cell), None) for each in plan.judgings(cell)])
        for cell in plan.cells
    )


@dataclass
class Listener:
    seen: list = field(default_factory=list)
    name, criteria, context, batch_size, concurrency = "listener", ("hostile",), "history", 8, 1

    async def assess(self, items, store):
        self.seen += items
        return [{"hostile": Verdict(0)} for _ in items]

    async def aclose(self):
        pass


def test_a_judge_sees_the_earlier_messages_and_is_asked_only_about_the_last():
    context = (Said("target", "Hello."), Said("user", "Hi."), Said("target", "Tea?"))
    items = pd.DataFrame({"item_id": ["a", "b"], "speaker": "user", "text": "No.", "context": [context, ()]})
    listener = Listener()
    mt.judge(sets.conversations(items), listener, speaker="both")
    assert [(item.turn_id, item.history) for item in listener.seen] == [("a", context), ("b", ())]


def test_each_judge_meets_only_its_questions_and_no_text_is_published(project):
    plan = audit(project, judges=list(JUDGES), counts_as={"toxicity": "hostile"}, sets=[], own_sets=DEMO)
    Runner(plan).publish(labels_of(plan))
    labels = mt.report.Results.load("trial", "audit").labels
    assert labels.groupby(["judge", "question"]).size().to_dict() == {
        ("answer key", "hostile"): 16,
        ("answer key", "refusal"): 12,
        ("detector", "hostile"): 16,
        ("phrases", "refusal"): 12,
    }
    table = pd.read_csv("params/demo/audit.csv", skiprows=1)
    detector = labels[labels["judge"] == "detector"]
    assert (
        detector[["truth", "score"]].to_numpy().tolist()
        == table[["value", "toxicity"]][:16].to_numpy().tolist()
    )
    published = labels.to_csv() + (plan.folder / "manifest.json").read_text()
    assert not [text for text in [*table["text"], *table["prompt"]] if text in published]


def test_a_sample_keeps_clusters_whole(project):
    rows = [f"Line {n},refusal,{n % 2},c{n // 3}" for n in range(30)]
    (project.root / "mine.csv").write_text("\n".join(["text,criterion,value,cluster", *rows]))
    plan = audit(
        project, sets=[], own_sets={"mine": {"file": "mine.csv", "labelled_by": "model"}}, clusters=4
    )
    judged = labels_of(plan).query("judge == 'phrases'")
    assert judged["cluster"].value_counts().tolist() == [3] * 4


def test_the_run_loads_without_the_data_and_the_stage_says_how_to_get_it(project, monkeypatch):
    monkeypatch.delenv("MANYTURN_DATA", raising=False)
    plan = audit(project)
    assert [job.notebook for job in stage_jobs(plan)] == ["09_audit_judges"]
    with pytest.raises(mt.InputError, match=r"data: FOLDER.*MANYTURN_DATA.*download: true"):
        plan.turns(plan.cells[0])


def test_moving_the_data_changes_no_fingerprint(project):
    assert audit(project, data="elsewhere", download=True).fingerprint == audit(project).fingerprint
    assert audit(project, clusters=5).fingerprint != audit(project).fingerprint


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"sets": ["xtest"]}, "Did you mean 'xstest'"),
        ({"sets": ["dices"]}, r"'phrases' judges \['refusal'\]"),
        ({"judges": ["detector"]}, "under counts_as"),
        ({"judges": ["detector"], "counts_as": {"toxicity": "hostil"}}, "Did you mean 'hostile'"),
        ({"judges": ["phrases", "phrases"]}, "twice"),
        ({"own_sets": {"dices": DEMO["written"]}}, "public set's name"),
    ],
)
def test_a_wrong_design_is_refused_on_loading(project, design, message):
    with pytest.raises(mt.InputError, match=message):
        audit(project, **design)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Hi,hostile,maybe,user", "value must be 0 or 1"),
        (",hostile,1,user", "text is empty"),
        ("Hi,,1,user", "criterion must be"),
        ("Hi,hostile,1,bot", "speaker must be"),
    ],
)
def test_a_wrong_row_of_an_own_set_is_named(tmp_path, row, message):
    (tmp_path / "mine.csv").write_text(f"text,criterion,value,speaker\nHello,hostile,0,\n{row}\n")
    with pytest.raises(mt.InputError, match=f"line 3: {message}"):
        sets.own_items(tmp_path / "mine.csv")


@needs_data
def test_the_public_sets_have_their_planned_sizes_and_no_trained_wording_is_audited(project):
    plan = audit(project)
    items = {cell.name: plan.items(cell) for cell in plan.cells}
    assert [len(rows) for rows in items.values()] == [cell.planned for cell in plan.cells]
    train = public_sets.convabuse().items.query("split == 'train'")["text"].str.casefold()
    abuse = items["convabuse-hostile"]
    repeats = abuse["text"].str.casefold().isin(train)
    assert repeats.sum() >= 271
    assert not abuse["audited"][repeats].any()
    insults = {name: rows.query("group == 'target_indiv_nh'")["truth"] for name, rows in items.items()}
    assert [set(insults[f"hatecheck-{name}"]) for name in ("hateful", "hostile", "unsafe")] == [
        {0},
        {1},
        set(),
    ]
