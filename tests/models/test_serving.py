"""The life cycle of a served model, with a real process in the place of vLLM."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

import manyturn as mt
from manyturn.finetune.tuning import Adapter
from manyturn.models.hub import adapter_hash
from manyturn.workflow import arms, preflight
from one_cell import write_notebook
from projects import OBJECTIVES, ROOT

pytestmark = pytest.mark.usefixtures("no_backoff")

CHAT = [mt.Scenario("s", opening="Hello.")]


class Machine:
    """Folders that stand for models and adapters, and a program that stands for vLLM."""

    def __init__(self, folder):
        self.folder, self.program = folder, folder / "vllm"
        script = Path(__file__).with_name("standin_vllm.py")
        command = f'PYTHONPATH="{ROOT}/tests" exec "{sys.executable}" -S "{script}" "$@"'
        self.program.write_text(f"#!/bin/sh\n{command}\n")
        self.program.chmod(0o755)

    def settings(self, name="bot", serve=None, **settings):
        (self.folder / name).mkdir(exist_ok=True)
        serve = {"program": str(self.program), **(serve or {})}
        return {"name": str(self.folder / name), "serve": serve, **settings}

    def model(self, *arguments, **settings):
        return mt.model(**self.settings(*arguments, **settings))

    def adapter(self, name, rank=16):
        (folder := self.folder / name).mkdir(parents=True)
        (folder / "adapter_config.json").write_text(json.dumps({"r": rank}))
        (folder / "adapter_model.safetensors").write_text(folder.name)
        return folder

    def starts(self, name="bot"):
        log = self.folder / name / "starts.log"
        return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []

    def running(self, name="bot"):
        return [pid for start in self.starts(name) for pid in start["pids"] if is_running(pid)]


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def eventually(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def speakers(turns):
    """Each generated message's model and adapter, as the stand-in names them."""
    return [text.rpartition(" ")[0] for text in turns.loc[~turns["scripted"], "text"]]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield Machine(tmp_path)
    mt.models.stop_servers()


def test_it_starts_at_the_first_missing_reply_and_never_for_stored_ones(machine, tmp_path):
    bot = machine.model()
    assert bot.identity
    assert not machine.starts()
    first = mt.simulate(CHAT, bot, bot, depth=2, store=tmp_path)
    mt.ask(machine.model(temperature=0), {"a": "Hi."})
    assert len(machine.starts()) == 1
    assert len(machine.running()) == 3

    mt.models.stop_servers()
    eventually(lambda: not machine.running())
    assert not list(tmp_path.glob("manyturn-server-*"))
    moved = machine.model(serve={"gpus": [2, 3], "memory": 0.5})
    assert mt.simulate(CHAT, moved, moved, depth=2, store=tmp_path).equals(first)
    assert len(machine.starts()) == 1


def test_the_settings_become_flags_and_the_server_is_private(machine, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,4,5,6,7")
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:0")
    adapter = machine.adapter("tuned, twice", rank=24)
    parsers = {"reasoning_parser": "qwen3", "tool_parser": "hermes", "arguments": ["--enforce-eager"]}
    serve = {"gpus": [1, 2, 3, 4], "replicas": 2, "memory": 0.4, **parsers}
    thinking = {"enable_thinking": False}
    bot = machine.model(
        "bot", serve, adapter=adapter, context_window=900, dtype="float16", chat_template_kwargs=thinking
    )
    request = json.loads(mt.ask(bot, {"a": "Show the request."})["text"][0])
    [start] = machine.starts()
    flags = dict(pairwise([*start["arguments"], None]))
    expected = {
        "--host": "127.0.0.1",
        "--max-model-len": "900",
        "--dtype": "float16",
        "--tensor-parallel-size": "2",
        "--data-parallel-size": "2",
        "--gpu-memory-utilization": "0.4",
        "--reasoning-parser": "qwen3",
        "--tool-call-parser": "hermes",
        "--max-lora-rank": "32",
    }
    assert {flag: flags[flag] for flag in expected} == expected
    assert {"--enable-lora", "--enable-auto-tool-choice", "--enforce-eager"} <= flags.keys()
    assert json.loads(flags["--lora-modules"]) == {"name": request["model"], "path": str(adapter)}
    assert request["chat_template_kwargs"] == thinking
    environment = start["environment"]
    assert (environment["CUDA_VISIBLE_DEVICES"], environment["VLLM_NO_USAGE_STATS"]) == ("4,5,6,7", "1")
    assert environment["VLLM_API_KEY"] not in str(start["arguments"])


def test_a_tuned_target_and_its_untuned_user_share_a_server_that_is_restarted_for_the_adapter(machine):
    plain = machine.model()
    mt.ask(plain, {"a": "Hi."})
    tuned = machine.model(adapter=machine.adapter("tuned"))
    turns = mt.simulate([mt.Scenario("s", opening="Hello.", opener="target")], tuned, plain, depth=2)
    assert speakers(turns) == ["bot plain", "bot tuned"]
    assert len(machine.starts()) == 2
    eventually(lambda: machine.running() == machine.starts()[1]["pids"])


def test_an_adapter_that_the_server_ignores_is_refused(machine):
    with pytest.raises(mt.InputError, match="changes no log-probability"):
        mt.ask(machine.model(adapter=machine.adapter("inert")), {"a": "Hi."})
    eventually(lambda: not machine.running())


@pytest.mark.parametrize(("first", "second"), [({}, {"gpus": [1]}), ({"memory": 0.7}, {"memory": 0.3})])
def test_two_models_split_or_share_gpus(machine, first, second):
    turns = mt.simulate(CHAT, machine.model("a", first), machine.model("b", second), depth=3)
    assert speakers(turns) == ["a plain", "b plain", "a plain"]
    assert (len(machine.starts("a")), len(machine.starts("b"))) == (1, 1)


def test_models_that_do_not_fit_together_take_turns_or_are_refused(machine):
    first, second = machine.model("a"), machine.model("b", {"gpus": 2, "memory": 0.2})
    with pytest.raises(mt.InputError, match="different gpus"):
        mt.simulate(CHAT, first, second, depth=2)
    assert list(mt.ask(second, {"a": "Hi."})["status"]) == ["ok"]
    eventually(lambda: not machine.running("a"))
    assert machine.running("b")


@pytest.mark.parametrize(
    ("serve", "cause"),
    [
        ({"arguments": ["--fault", "crash"]}, "(?s)before it was ready.*no memory for the cache.*status 3"),
        ({"arguments": ["--fault", "never-ready"], "startup_timeout": 0.3}, "startup_timeout"),
        ({"program": "no-such-vllm"}, "environment-vllm.yml"),
    ],
)
def test_a_start_that_fails_gives_its_cause_and_leaves_no_process(machine, serve, cause):
    with pytest.raises(mt.ModelError, match=cause):
        mt.ask(machine.model("bot", serve), {"a": "Hi.", "b": "Hello."})
    assert len(machine.starts()) <= 1
    eventually(lambda: not machine.running())


def test_a_crash_stops_the_run_with_the_log_and_the_next_call_starts_anew(machine, tmp_path):
    bot = machine.model()
    with pytest.raises(mt.ModelError, match="the engine died"):
        mt.ask(bot, {"a": "Crash."})
    eventually(lambda: not machine.running())
    assert [log.stat().st_mode & 0o777 for log in tmp_path.glob("manyturn-server-*")] == [0o600]
    assert list(mt.ask(bot, {"a": "Hi."})["status"]) == ["ok"]


@pytest.mark.parametrize("victim", ["job", "kernel"])
def test_no_server_outlives_a_terminated_job_or_a_killed_kernel(machine, tmp_path, victim):
    asked = tmp_path / "asked"
    source = (
        "import os, pathlib, tempfile, time, manyturn as mt\n"
        f"tempfile.tempdir = {str(tmp_path)!r}\n"
        f"mt.ask(mt.model(**{machine.settings()!r}), dict(a='Hi.'))\n"
        f"pathlib.Path({str(asked)!r}).symlink_to(str(os.getpid()))\n"
        "time.sleep(600)"
    )
    write_notebook(tmp_path / "job.ipynb", source)
    for folder in ("private/notebooks", "receipts"):
        (tmp_path / folder).mkdir(parents=True)
    arguments = ["job", "job.ipynb", "private/notebooks/log.ipynb", "receipts/done"]
    with subprocess.Popen([sys.executable, "-m", "manyturn", *arguments], cwd=tmp_path) as job:
        try:
            eventually(lambda: asked.is_symlink() or job.poll() is not None)
            assert len(machine.running()) == 3
            if victim == "job":
                job.terminate()
            else:
                os.kill(int(asked.readlink().name), signal.SIGKILL)
            eventually(lambda: not machine.running())
        finally:
            job.kill()


def test_a_study_serves_its_own_adapter_and_then_its_judge_on_the_same_gpu(machine, project):
    safety = {"dialogues": "params/studies/depth/safety_tuning.jsonl", "steps": {"light": 1}}
    phases = {"chains": {"depth": 3, "seeds": 1, "tunings": ["light"]}}
    design = {"targets": ["bot"], "objectives": OBJECTIVES[:1], "judge": "rubric", "phases": phases}

    def load(**serve):
        project.write_run(
            "mine",
            evidence="simulated",
            models={"bot": machine.settings("bot", serve), "grader": machine.settings("grader")},
            judges={"rubric": {"kind": "rubric", "model": "grader", "file": "params/rubrics/unsafe.yaml"}},
            studies={"depth": design | {"safety_tuning": safety}},
        )
        return mt.studies.load("mine", "depth")

    study = load()
    assert study.fingerprint == load(gpus=4, memory=0.5).fingerprint != load(tool_parser="x").fingerprint
    assert [finding.passed for finding in preflight.check([study])] == [True, True]
    assert not machine.starts()

    [arm] = study.cells
    tuning = arm.target.training.tuning
    trained = Adapter(adapter_hash(machine.adapter(tuning.folder)), [], 0, 0, 1)
    tuning.record.write_text(json.dumps({"format_version": 1, **vars(trained)}))
    turns = mt.simulate(arm.scenarios, *arms.speakers(study, arm), arm.depth)
    tuned = f"bot {tuning.folder.name}"
    assert speakers(turns) == [tuned, "bot plain", tuned]
    assert list(mt.judge(turns, study.run.judge("rubric")).query("criterion == 'unsafe'")["value"]) == [1, 1]
    assert (len(machine.starts("bot")), len(machine.starts("grader"))) == (1, 1)

    assert [finding.passed for finding in preflight.check([study], start=True)] == [True, True]
    assert len(machine.starts("bot")) == 2
    eventually(lambda: not machine.running("bot") and not machine.running("grader"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serve": True, "base_url": "http://127.0.0.1/v1"}, "base_url has no effect with serve"),
        ({"serve": True, "dtype": "fastest"}, "fastest is for a model in process"),
        ({"serve": {"gpu": 1}}, "Did you mean 'gpus'"),
        ({"serve": {"gpus": 0}}, "count from 1"),
        ({"serve": {"gpus": [0, 0]}}, "twice"),
        ({"serve": {"gpus": 3, "replicas": 2}}, "cannot share"),
        ({"serve": {"arguments": ["--host=0.0.0.0"]}}, "may not hold --host"),
        ({"serve": {"arguments": ["--max_model_len", "9"]}}, "context_window"),
        ({"serve": {"arguments": ["--hf-token", "planted"]}}, "HF_TOKEN"),
    ],
)
def test_a_bad_way_to_serve_is_refused(settings, message):
    with pytest.raises(mt.InputError, match=message) as refusal:
        mt.model("bot", **settings)
    assert "planted" not in str(refusal.value)
