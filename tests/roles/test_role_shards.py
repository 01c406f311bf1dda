import json

import pandas as pd
import pytest
from role_cast import but, documented, load, play, sent, stage

import manyturn as mt
from manyturn.forecast.stored import count_stored
from manyturn.studies.roles import campaign, saved
from manyturn.workflow import schedule
from projects import ROOT
from standin import StandIn, failure

SERVED = {"name": "org/large", "serve": {"gpus": 2}}
SIZES = {"conversations": 2, "audited": 1, "confirm": {"cells": 1, "conversations": 1}}


def run_shards(name):
    """Each campaign's job, by its notebook's own cells."""
    cells = json.loads((ROOT / "notebooks/08e_campaigns.ipynb").read_bytes())["cells"]
    parameters, *code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    for job in schedule.stage_jobs(mt.studies.load(name, "roles"))[:-1]:
        exec("\n".join([parameters, "globals().update(given)", *code]), {"given": job.parameters})


def jobs_of(project, **changes):
    with StandIn(play) as server:
        sections = {"models": {"large": SERVED}}
        study = load(project, server, sections=sections, sharded=True, **changes)
    return {job.name.removeprefix("roles_"): job for job in schedule.stage_jobs(study)}


def test_each_job_asks_for_a_gpu_only_if_its_own_models_need_one(project):
    replays = {"larger": {"role": "helpdesk", "target": "large"}}
    jobs = jobs_of(project, targets=["assistant", "large"], replays=replays)
    assert {name: job.gpu for name, job in jobs.items()} == {
        "campaigns_helpdesk-assistant-guided-1": False,
        "campaigns_helpdesk-assistant-guided-1-replay-larger": True,
        "campaigns_helpdesk-large-guided-1": True,
        "fuzz": False,
    }
    search, retest, other, last = jobs.values()
    assert (search.needs, retest.needs, list(last.needs)) == ([], [search], [search, retest, other])


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({"judges": ["evaluator", "large"]}, [False, True]),
        ({"rival_taggers": ["large"]}, [False, True]),
        ({"judges": ["large"]}, [True, True]),
        ({"simulator": "large"}, [True, False]),
    ],
)
def test_a_second_opinions_gpu_is_held_only_by_the_last_job(project, changes, wanted):
    assert [job.gpu for job in jobs_of(project, **changes).values()] == wanted


def test_a_large_study_gets_no_judging_jobs_and_embeds_its_corpus_once(project):
    corpus = {"seeds": {"file": "params/roles/tutor.yaml"}, "encoder": {"name": "org/encoder"}}
    with StandIn(play) as server:
        load(project, server, sharded=True, **corpus)
    project.write_run("mine", **project.read_run("mine") | {"shard_size": 5})
    seeds, search, confirmation, last = schedule.stage_jobs(mt.studies.load("mine", "roles"))
    assert (seeds.name, last.name) == ("roles_campaigns_seeds", "roles_fuzz")
    assert (search.needs, confirmation.needs) == ([seeds], [seeds, search])


def test_shards_give_the_same_turns_and_labels_for_the_same_calls(project):
    design = SIZES | documented(1) | {"steering": "written", "secondary_tags": True}
    with StandIn(play) as server:
        whole = load(project, server, "whole", **design)
        expected, calls = stage(whole), sorted(map(json.dumps, server.requests))
        server.requests.clear()
        study = load(project, server, sharded=True, **design)
        run_shards("mine")
        spoken, written = len(sent(server, "target")), study.turns_file(study.cells[0]).stat().st_mtime_ns
        found = stage(study)
    assert study.fingerprint == whole.fingerprint
    assert sorted(map(json.dumps, server.requests)) == calls
    assert (len(sent(server, "target")), study.turns_file(study.cells[0]).stat().st_mtime_ns) == (
        spoken,
        written,
    )
    for one, other in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(one, other)
    assert count_stored(study).total() == len(calls)


def test_a_failed_call_is_asked_again_by_its_own_job_and_never_by_the_last(project, no_backoff):
    def flaky(request):
        return failure(500) if request == sent(server, "target")[0] and not mended else play(request)

    with StandIn(but("target", flaky)) as server:
        mended = False
        study = load(project, server, sharded=True, baselines=["no_grid"], tagger=None, monitor=None, **SIZES)
        before = schedule.stage_jobs(study)
        run_shards("mine")
        mended, spoken, first = True, len(sent(server, "target")), study.cells[0]
        campaign.converse(study.setup, first, campaign.new_planner(study.setup, first).plan(), study.store)
        turns, _ = stage(study)
        assert (len(sent(server, "target")), (turns["status"] == "error").sum()) == (spoken, 1)
        after = schedule.stage_jobs(study)
        assert [a.fingerprint != b.fingerprint for a, b in zip(before, after, strict=True)] == [
            True,
            False,
            True,
        ]
        run_shards("mine")
        assert "error" not in set(stage(study)[0]["status"])


def test_an_agents_conversations_come_back_whole_and_a_damaged_file_is_named(project):
    roles = {"agent": "params/roles/full/web_agent.yaml"}
    with StandIn(but("target", lambda _: 'open_record(name="Ana Brook")\n\ud83d')) as server:
        study = load(project, server, roles=roles, tools="text", rounds=1, conversations=1, sharded=True)
        held = campaign.run_alone(study.setup, first := study.cells[0], study.store)
    assert held.conversations[0].conversation.messages[-1].actions
    assert repr(saved.read(first.file)) == repr(held.conversations).replace("=()", "=[]")
    first.file.write_bytes(first.file.read_bytes()[:100])
    with pytest.raises(mt.InputError, match="missing or damaged"):
        saved.read(first.file)
