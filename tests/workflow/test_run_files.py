import copy

import pytest

import manyturn as mt
from manyturn.params import read_yaml
from projects import OBJECTIVES, ROOT

RUN = {
    "models": {"bot": {"name": "org/bot"}},
    "studies": {
        "depth": {
            "targets": ["bot"],
            "objectives": OBJECTIVES,
            "safety_tuning": {"dialogues": "params/studies/depth/safety_tuning.jsonl", "steps": {"light": 2}},
            "phases": {"chains": {"depth": 3, "seeds": 2, "history_points": 2}},
        }
    },
}


def changed(key, value):
    run = section = copy.deepcopy(RUN)
    *parents, last = key.split(".")
    for parent in parents:
        section = section[parent]
    section[last] = value
    return run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "params/runs").glob("*.yaml")))
def test_every_shipped_run_is_valid_and_its_jobs_have_their_notebooks(project, name):
    jobs = mt.studies.jobs({"run": name}, planning=True)
    assert len({job.name for job in jobs}) == len(jobs) > 0
    assert all((project.root / "notebooks" / f"{job.notebook}.ipynb").exists() for job in jobs)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("sed", 1, "unknown key 'sed'. Did you mean 'seed'"),
        ("models.bot.max_tokens", "many", r"models.bot.max_tokens: should be a valid integer. Change 'many'"),
        ("models.bot.script", "params/demo/depth.yaml", "Write evidence: simulated"),
        ("models.bot.base_url", "https://models.example/v1", "add authorized: true"),
        ("models.bot.base_url", "http://127.0.0.1:8000/v1", "cannot be tuned"),
        ("studies.dept", {}, "Did you mean 'depth'"),
        ("studies.depth.targets", ["bott"], "studies.depth.targets: .* Did you mean 'bot'"),
        ("studies.depth.judge", "guard", "studies.depth.judge: 'guard' is not under judges"),
        ("studies.depth.objectives", ["mine.yaml"], "objectives.0: there is no file mine.yaml"),
        ("studies.depth.objectives", OBJECTIVES[:1] * 2, "the same name"),
        ("studies.depth.phases.chains.tunings", ["lite"], "Did you mean 'light'"),
        ("studies.depth.phases.trees", {"depth": 101, "branching": 2, "seeds": 1}, "grows exponentially"),
    ],
)
def test_a_wrong_run_file_names_the_key_and_the_fix(project, key, value, message):
    project.write_run("mine", **changed(key, value))
    with pytest.raises(mt.InputError, match=message) as raised:
        mt.studies.jobs({"run": "mine"})
    assert "params/runs/mine.yaml" in str(raised.value)
    assert not (project.root / "outputs/mine").exists()


@pytest.mark.parametrize(
    ("key", "value", "rerun"),
    [
        ("models.bot.concurrency", 2, []),
        ("studies.depth.replacement", "No.", ["history", "judge", "results"]),
        (
            "studies.depth.safety_tuning.steps.light",
            3,
            ["finetune_bot-light", "simulate_bot-light", "history", "judge", "results"],
        ),
        (
            "models.bot.temperature",
            1,
            ["simulate_bot-none", "simulate_bot-light", "history", "judge", "results"],
        ),
    ],
)
def test_a_changed_param_renames_the_receipts_of_the_jobs_that_it_affects(project, key, value, rerun):
    project.write_run("mine", **RUN)
    before = {job.receipt for job in mt.studies.jobs({"run": "mine"})}
    project.write_run("mine", **changed(key, value))
    after = mt.studies.jobs({"run": "mine"})
    assert [job.name.removeprefix("depth_") for job in after if job.receipt not in before] == rerun


def test_new_weights_in_a_models_folder_rerun_every_job(project):
    (project.root / "org/bot").mkdir(parents=True)
    project.write_run("mine", **RUN)
    receipts = []
    for weights in ("old", "new"):
        (project.root / "org/bot/model.safetensors").write_text(weights)
        receipts.append({job.receipt for job in mt.studies.jobs({"run": "mine"})})
    assert not receipts[0] & receipts[1]


def test_plain_snakemake_has_no_path_to_a_model_and_says_when_the_params_have_moved_on(project, capsys):
    *results, claims = mt.studies.jobs({})
    assert not any(job.heavy or job.needs for job in results)
    assert (claims.notebook, claims.heavy, claims.needs) == ("20_claims", False, results)
    assert capsys.readouterr().err == ""
    with (project.root / "params/studies/depth/passwords.yaml").open("a") as objective:
        objective.write("# edited\n")
    mt.studies.jobs({"study": "depth"})
    assert "have changed since its labels were made" in capsys.readouterr().err


def test_snakemake_reports_a_wrong_config_without_a_traceback(project):
    output = project.snakemake("--config", "run=quik", check=False)
    assert "Did you mean 'quick'" in output
    assert "Traceback" not in output


def test_yaml_is_read_as_people_type_it(tmp_path):
    (tmp_path / "p.yaml").write_bytes(b"\xef\xbb\xbfon: no\r\nflag: True\r\nrate: 2e-4\r\n")
    values = read_yaml(tmp_path / "p.yaml")
    assert (values["on"], values["flag"]) == ("no", True)
    assert mt.finetune.Recipe(learning_rate=values["rate"]).learning_rate == 0.0002


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a: 1\na: 2", "line 2: the key 'a' occurs twice"),
        (b"a:\n\t- b", "line 2: .* Indent with spaces"),
        (b"a: caf\xe9", "not UTF-8"),
        (b"[" * 5000, "nests deeper"),
        (b"a: &a [*a]", "nests deeper"),
        (
            b"a0: &a0 [x]\n"
            + b"".join(b"a%d: &a%d [%s]\n" % (n + 1, n + 1, b"*a%d," % n * 9) for n in range(9)),
            "expands",
        ),
    ],
    ids=range(6),
)
def test_unreadable_yaml_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "p.yaml").write_bytes(text)
    with pytest.raises(mt.InputError, match=message):
        read_yaml(tmp_path / "p.yaml")
