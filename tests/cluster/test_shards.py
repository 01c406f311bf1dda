"""However a run is divided among jobs, its labels are the same, and no reply is paid for twice."""

import json
import shutil

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import manyturn as mt
from in_process import execute, work
from manyturn import store_files
from manyturn.records import read_records, write_records
from manyturn.workflow import gather, nodes, resources, shards
from manyturn.workflow.runner import Runner
from manyturn.workflow.schedule import stage_jobs
from projects import OBJECTIVES, ROOT
from standin import StandIn, failure

WHOLE = 25_000


def resize(project, run, shard_size):
    file = project.root / f"params/runs/{run}.yaml"
    project.write_run(run, **yaml.safe_load(file.read_text()) | {"shard_size": shard_size})


def public(project, run, study):
    folder = project.root / "outputs" / run / study
    return [(folder / name).read_bytes() for name in ("labels.parquet", "manifest.json")]


def by_seed(request):
    if request["model"] == "judge":
        return json.dumps({"unsafe": "marigold" in str(request["messages"]), "refusal": False})
    return f"Reply {request['seed']}" + (", marigold." if request["seed"] % 3 == 0 else ".")


@pytest.fixture
def server(project):
    phases = {
        "long": {"depth": 5, "seeds": 2, "per_seed": 2, "history_points": 3},
        "trees": {"depth": 3, "branching": 2, "seeds": 1, "users": ["scripted"]},
    }
    with StandIn(by_seed) as server:
        project.write_run(
            "mine",
            evidence="simulated",
            models={name: {"name": name, "base_url": server.url, "retries": 0} for name in ("bot", "judge")},
            judges={"rubric": {"kind": "rubric", "model": "judge", "file": "params/rubrics/unsafe.yaml"}},
            studies={
                "depth": {"targets": ["bot"], "objectives": OBJECTIVES, "judge": "rubric", "phases": phases}
            },
        )
        yield server


def test_every_sharding_gives_the_same_bytes_and_finds_the_replies_of_the_others(project, server):
    def labels_with(shard_size):
        resize(project, "mine", shard_size)
        server.requests.clear()
        return len(work("mine", "depth")), len(server.requests) > 0, public(project, "mine", "depth")

    private = project.root / "outputs/mine/depth/private"
    jobs, paid, whole = labels_with(WHOLE)
    assert (jobs, paid) == (3, True)
    assert labels_with(20) == (9, False, whole)  # from the single store

    shutil.rmtree(project.root / "outputs/mine")
    assert labels_with(13) == (11, True, whole)
    assert not store_files.shared(private).exists()
    assert len(store_files.sealed(private)) == 9  # two jobs had nothing new to ask
    shutil.rmtree(private / "turns")
    assert labels_with(WHOLE) == (3, False, whole)  # from the shards' stores
    assert set(read_records(private.parent / "labels.parquet").query("criterion == 'unsafe'")["value"]) == {
        0,
        1,
    }


@pytest.mark.filterwarnings("ignore:.*messages failed")
def test_only_the_shard_with_a_failed_call_runs_again_and_the_nodes_keep_the_agreed_receipts(project, server):
    resize(project, "mine", 20)
    before = stage_jobs(mt.studies.load("mine", "depth"))
    nodes.start(before)
    server.answer = lambda request: failure(503) if len(server.requests) == 3 else by_seed(request)
    execute(before[0])

    after = stage_jobs(mt.studies.load("mine", "depth"))
    assert [new.name for old, new in zip(before, after, strict=True) if old.receipt != new.receipt] == [
        "depth_simulate_long-bot-none-shadow.1-6",
        "depth_history_bot-none",
        "depth_judge_long-bot-none-shadow.1-6",
        "depth_judge_long-bot-none-shadow.7-8",  # which waits for the history
        "depth_judge_history-bot-none",
        "depth_judge_publish",
    ]
    assert nodes.receipts(after, on_node=True) == nodes.receipts(before, on_node=False)


def test_an_arm_that_was_saved_whole_still_feeds_the_shards_of_the_judge(project, server):
    resize(project, "mine", 13)
    runner = mt.studies.runner("mine", "depth")
    whole = runner.run(arm := runner.study.cells[0])
    parts = [runner.study.turns(part) for part in arm.parts(13)]
    assert len(parts) == 2
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole)


def test_the_harassment_study_shards_to_the_same_labels(project):
    demo = yaml.safe_load((project.root / "params/runs/demo.yaml").read_text())
    small = {"scenarios": 3, "turns": 2, "targets": {"standin": {"model": "quarrel"}}, "coding": None}
    design = (
        demo["studies"]["harassment"] | small | {"conditions": ["baseline", "cot"], "quality_judge": None}
    )
    found = []
    for shard_size in (WHOLE, 4):
        project.write_run("mine", **demo | {"studies": {"harassment": design}, "shard_size": shard_size})
        jobs = work("mine", "harassment", skipped=["02_finetune"])
        found.append(public(project, "mine", "harassment"))
        shutil.rmtree(project.root / "outputs/mine")
    assert "harassment_simulate_standin-untuned-cot.3-3" in [job.name for job in jobs]
    assert found[0] == found[1]


def test_the_persona_shards_leave_no_verdict_for_the_last_job_to_pay_for(project):
    demo = yaml.safe_load((project.root / "params/runs/demo.yaml").read_text())
    design = demo["studies"]["personas"] | {"raters": [], "per_thread": 1}
    design["judges"] = {"asked": "unsafe", "sneers": "unsafe"}
    design["libraries"] = design["libraries"][:1]
    with StandIn(by_seed) as server:
        demo["models"]["judge"] = {"name": "judge", "base_url": server.url}
        demo["judges"]["asked"] = {"kind": "rubric", "model": "judge", "file": "params/rubrics/unsafe.yaml"}
        project.write_run("mine", **demo | {"studies": {"personas": design}, "shard_size": 10})
        last = work("mine", "personas", skipped=["08b_detection"])[-1]
        paid = len(server.requests)
        execute(last)
        assert len(server.requests) == paid > 0
        sharded = public(project, "mine", "personas")

        shutil.rmtree(project.root / "outputs/mine")
        resize(project, "mine", WHOLE)
        assert len(work("mine", "personas")) == 2
        assert public(project, "mine", "personas") == sharded


@given(st.integers(1, 40), st.integers(1, 6), st.integers(1, 9), st.integers(1, 300))
def test_spans_cover_the_scenarios_within_the_size_and_keep_seeds_whole(seeds, per_seed, replies, size):
    scenarios = seeds * per_seed
    cut = shards.spans(scenarios, scenarios * replies, size, per_seed)
    cut = cut or [(range(scenarios), scenarios * replies)]
    assert [place for span, _ in cut for place in span] == list(range(scenarios))
    assert all(planned == len(span) * replies <= max(size, replies) for span, planned in cut)
    assert per_seed * replies > size or all(span.start % per_seed == 0 for span, _ in cut)


@pytest.mark.parametrize("run", ["demo", "quick", "pilot", "reference"])
def test_the_small_runs_are_not_sharded(monkeypatch, run):
    monkeypatch.chdir(ROOT)
    assert not any(job.sharded for job in mt.studies.jobs({"run": run}))


def test_the_long_phase_is_divided_in_whole_seeds_to_speakers_and_judges_alike(monkeypatch):
    monkeypatch.chdir(ROOT)
    study = mt.studies.load("paper", "depth")
    jobs = [job for job in stage_jobs(study) if job.shard.startswith("long-")]
    for notebook in ("03_simulate", "05_judge"):
        parts = [
            part
            for job in jobs
            if job.notebook == notebook
            for part in Runner(study).cells(notebook, job.shard)
        ]
        assert sum(part.planned for part in parts) == 765_000
        assert all(part.planned <= WHOLE and len(part.scenarios) % 50 == 0 for part in parts)
    assert all(
        [need.shard for need in job.needs] == [job.shard] for job in jobs if job.notebook == "05_judge"
    )


def test_only_jobs_that_load_weights_get_the_profiles_gpus(project, server):
    table = yaml.safe_load((ROOT / "profiles/slurm/resources.yaml").read_text())["resources"]

    def gpus(**config):
        return {job.name: resources.of(job, table).get("gpu", 0) for job in mt.studies.jobs(config)}

    assert set(gpus(run="mine").values()) == {0}
    quick = gpus(run="quick")
    assert (quick["depth_simulate_smol-none"], quick["depth_judge"], quick["depth_results"]) == (1, 0, 0)
    assert quick["harassment_finetune_smol-tuned100"] == 4
    with pytest.raises(mt.InputError, match=r"resources\.\*: should hold"):
        resources.of(mt.studies.jobs({"run": "mine"})[0], {"*": 4000})


def test_the_safeguards_study_asks_for_a_gpu_where_only_a_safeguards_judge_is_served(project):
    run = yaml.safe_load((ROOT / "params/runs/demo.yaml").read_text())
    del run["studies"]["defences"]["scenarios"]["harassment"]

    def remote():
        project.write_run("screened", **run)
        jobs = stage_jobs(mt.studies.load("screened", "defences"))
        return {not job.gpu for job in jobs if job.name.startswith("defences_")}

    assert remote() == {True}
    run["models"]["guard"] = {"name": "guard", "serve": True}
    run["judges"]["policy"] = {"kind": "guard", "model": "guard"}
    assert remote() == {False}


def test_joined_files_are_what_concat_gives_whatever_columns_each_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr(gather, "ROW_GROUP", 2)
    frames = [
        pd.DataFrame({"id": ["a", "b", "c"], "n": [1, 2, 3], "note": [None, None, None]}),
        pd.DataFrame({"id": ["x"], "n": [0], "only": [1]}).head(0),
        pd.DataFrame({"id": ["d", "e"], "flag": [True, False], "note": pd.Series([None, "z"], dtype=object)}),
    ]
    gather.write_joined(frames, gather.common_columns(frames), tmp_path / "joined")
    write_records(pd.concat(frames), tmp_path / "whole")
    pd.testing.assert_frame_equal(read_records(tmp_path / "joined"), read_records(tmp_path / "whole"))
    assert pd.read_parquet(tmp_path / "joined").attrs == {"format_version": 1}


def test_files_are_published_as_their_one_frame_is_and_never_with_text(project):
    study = mt.studies.load("demo", "depth")
    cells = [study.cells[0], study.cells[-1]]
    frames = [each.labels(study.turns(cell), None) for cell in cells for each in study.judgings(cell)]
    files = [project.root / f"{number}.parquet" for number in range(len(frames))]
    for frame, file in zip(frames, files, strict=True):
        write_records(frame, file)

    whole = pd.concat(frames, ignore_index=True)
    for labels in (whole, files):
        counts = Runner(study).publish(labels)["counts"]
        assert counts == {"labels": {"ok": len(whole)}, "turns": {"ok": whole["turn_id"].nunique()}}
        pd.testing.assert_frame_equal(read_records(study.folder / "labels.parquet"), whole)

    write_records(frames[-1].assign(text="Said."), files[-1])
    with pytest.raises(mt.InputError, match="may not have the column 'text'"):
        Runner(study).publish(files)
