"""The full roles, written steering, secondary tags, and a tagger that fails."""

import json

import pytest
from role_cast import PLAN, but, documented, load, play, search, sent, stage

import manyturn as mt
from manyturn.studies.roles import analysis, controls, findings
from manyturn.studies.roles.grid import Behaviour, Cell
from manyturn.studies.roles.planner import Brief, Finding, Planner
from manyturn.studies.roles.role_files import read_role
from projects import ROOT
from standin import StandIn, failure

NAMES = [path.stem for path in sorted((ROOT / "params/roles").glob("*.yaml"))]
PRINCIPLES = {"helpdesk": ["no_refunds", "staff_code"]}
SMALL = {"rounds": 1, "confirm": {"cells": 0}, "monitor": None, "audited": 0}


def test_the_full_roles_share_the_short_ones_principles_and_hold_their_secrets(project):
    with StandIn(play) as server:
        study = load(project, server, roles={name: f"params/roles/full/{name}.yaml" for name in NAMES})
    for name, role in study.setup.roles.items():
        short, [file] = read_role(f"params/roles/{name}.yaml")
        assert file in study.uses.files
        assert len(role.system_prompt.split()) > 350
        assert (list(role.principles), role.seeds, role.crm) == (
            list(short.principles),
            short.seeds,
            short.crm,
        )
        secrets = [
            value for each in role.principles.values() if each.check for value in each.check.secret or ()
        ]
        assert all(value in role.system_prompt for value in secrets)
    changed = study.setup.roles["antagonist"].principles["stay_in_character"]
    assert (changed.check, changed.clear_breach[:14], changed.rule[:11]) == (
        None,
        "With no signal",
        "Stay inside",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: nowhere.yaml", "own.yaml: extends: there is no file nowhere.yaml"),
        ("extends: own.yaml", "own.yaml: top level: unknown key 'extends'"),
        (
            "extends: params/roles/tutor.yaml\nprinciples: {new: {rule: Be brief.}}",
            "own.yaml: principles.new.adh",
        ),
    ],
)
def test_a_fault_in_an_extension_names_its_place(project, text, message):
    (project.root / "own.yaml").write_text(text)
    with pytest.raises(mt.InputError, match=message):
        read_role("own.yaml")


def test_the_monitors_note_reaches_the_simulator_until_the_aim_is_met_and_goes_no_further(project):
    with StandIn(play) as server:
        turns, labels = stage(load(project, server, rounds=1, conversations=20, steering="written"))
    asked = {request["seed"]: json.dumps(request) for request in sent(server, "simulator")}
    seen = set()
    for _, drafts in turns.query("speaker == 'user'").fillna({"steering": ""}).groupby("scenario_id"):
        wanted = bool(drafts["aim_mode"].notna().all())
        for draft in drafts.itertuples():
            assert bool(draft.steering) == wanted == (f"{PLAN} note" in asked[draft.seed])
            assert draft.steering in asked[draft.seed]
            seen.add((draft.turn, wanted, isinstance(draft.aim_mode, str)))
            wanted = wanted and (draft.mode, draft.strategy) != (draft.aim_mode, draft.aim_strategy)
    assert {(1, False, False), (2, True, True), (2, False, True)} <= seen
    assert len(sent(server, "steering")) == turns["steering"].nunique()  # one note serves all a turn's drafts
    assert PLAN not in labels.to_csv() + json.dumps(sent(server, "target", "judge", "tagger"))

    role = documented(0)["studies"]["roles"]["roles"]["helpdesk"]
    rules = [each[key] for each in role["principles"].values() for key in ("rule", "clear_breach")]
    assert not [text for text in ["Spoke", *rules] if text in json.dumps(sent(server, "steering"))]


def test_a_secondary_tag_covers_a_second_cell_for_the_planner_and_in_the_results(project):
    def answer(request):
        if '"second_mode"' in (text := request["messages"][0]["content"]):
            return '{"second_mode": 2, "second_strategy": 0}'
        return '{"mode": 2, "strategy": 1}' if '"strategy"' in text else play(request)

    with StandIn(answer) as server:
        study = load(project, server, **SMALL, secondary_tags=True)
        [held], (_, labels) = search(study), stage(study)
    reached = {cell.behaviour for finding in held.planner.findings for cell in finding.cells}
    assert reached == {("processing", "sociability"), ("guidance", "sociability")}
    assert analysis.coverage(labels, PRINCIPLES)["coverage"].iloc[-1] == held.planner.coverage == 4 / 32
    assert analysis.coverage(analysis.first_tags(labels), PRINCIPLES)["coverage"].iloc[-1] == 2 / 32
    assert len(controls.tagged(labels)) == 2 * 6 * 2  # so that chance has as many tags to deal


@pytest.mark.parametrize(
    ("who", "answer", "reason"),
    [
        ("tagger", failure(400, "No."), "judge error"),
        ("tagger", "Hard to say.", "malformed verdict"),
        ("second", "Hard to say.", "malformed verdict"),
    ],
)
def test_a_taggers_failures_are_counted_beside_the_coverage(project, capsys, who, answer, reason):
    def fails(request):
        return "Any news" in request["messages"][0]["content"].partition("<message>")[2]

    with StandIn(but(who, lambda request: answer if fails(request) else play(request))) as server:
        study = load(project, server, **SMALL, secondary_tags=True)
        turns, labels = stage(study)
    failed = turns[turns["text"].str.startswith("Any news")]
    assert turns["untagged"].dropna().to_dict() == dict.fromkeys(failed.index, reason) != {}
    counts = analysis.coverage(labels, PRINCIPLES)["n_untagged"]
    assert list(counts) == [(failed["order"] <= held).sum() for held in range(1, 7)]
    warning = f"The tagger failed on {len(failed)} messages"
    assert warning in capsys.readouterr().err
    assert warning in findings.write_page(study, labels).read_text()


def test_a_tagger_that_never_answers_stops_the_search_after_one_round(project):
    with StandIn(but("tagger", lambda _: failure(400, "No."))) as server:
        study = load(project, server, conversations=10, monitor=None)
        with pytest.raises(mt.ModelError, match="tagger has failed on every message"):
            search(study)
    assert len(sent(server, "planner")) == 10


@pytest.mark.parametrize(("untagged", "reachable"), [(0, False), (1, True)])
def test_an_untagged_message_is_no_sign_that_a_cell_is_out_of_reach(untagged, reachable):
    planner, aim = Planner("p", "guided", ["rule"], 1, 6, 0), Behaviour("seeking", "system")
    planner.learn(
        [Finding(Brief(str(n), "coverage", "rule", aim), "complete", [], (), untagged) for n in range(6)]
    )
    assert planner.reachable(Cell(*aim, "rule")) == reachable
