"""Models and judges that are a user's own functions."""

import asyncio
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest

import manyturn as mt
from in_process import work
from manyturn.cli import main
from manyturn.records import read_records
from projects import OBJECTIVES

pytestmark = pytest.mark.filterwarnings("ignore:.*messages failed")


def texts(*said):
    return pd.DataFrame({"turn_id": [f"t{n}" for n in range(len(said))], "text": said})


def test_plain_and_async_functions_hold_a_conversation_that_is_then_stored(tmp_path):
    heard = []

    def target(messages):
        heard.append(messages)
        return f"<think>Hm.</think>Reply to {len(messages)}."

    async def user(messages):
        await asyncio.sleep(0)
        return "Again?"

    def hold():
        return mt.simulate(
            [mt.Scenario("s", "Be brief.", "", "Hi")], mt.model(target), mt.model(user), 3, store=tmp_path
        )

    turns = hold()
    assert turns["text"].tolist() == ["Hi", "Reply to 2.", "Again?", "Reply to 4."]
    assert turns["model"].tolist()[1:3] == ["target", "user"]
    assert heard[0] == [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    pd.testing.assert_frame_equal(hold(), turns)
    assert len(heard) == 2


@pytest.mark.parametrize("fault", [KeyError("boom"), StopIteration(), SystemExit(), None, 3])
def test_a_failure_is_that_calls_error_with_a_private_traceback_and_is_asked_again(tmp_path, fault):
    faults = [fault]

    def flaky(messages):
        if "bad" in messages[-1]["content"] and faults:
            if isinstance(found := faults.pop(), BaseException):
                raise found
            return found
        return "Fine."

    def ask():
        return mt.ask(mt.model(flaky), {"a": "good", "b": "bad"}, store=tmp_path)

    assert ask()[["status", "text"]].to_numpy().tolist() == [["ok", "Fine."], ["error", ""]]
    [file] = (tmp_path / "private/errors").iterdir()
    assert "Traceback" in file.read_text()
    assert ask()["status"].tolist() == ["ok", "ok"]


def say(word, messages):
    return word


def saying(word):
    return lambda messages: word


class Parrot:
    def __init__(self, word):
        self.word, self.calls = word, 0

    def __call__(self, messages):
        self.calls += 1
        return self.word


@pytest.mark.parametrize(
    "pair",
    [
        (lambda messages: "A", lambda messages: "B"),
        (saying("A"), saying("B")),
        (partial(say, "A"), partial(say, "B")),
        (Parrot("A"), Parrot("B")),
        (Parrot("A").__call__, Parrot("B").__call__),
    ],
)
def test_two_functions_of_one_module_never_get_each_others_replies(tmp_path, pair):
    before = mt.model(pair[0]).identity
    assert [mt.ask(mt.model(each), {"a": "Hi"}, store=tmp_path)["text"].item() for each in pair] == ["A", "B"]
    assert mt.model(pair[0]).identity == before


@pytest.mark.parametrize("concurrency", [1, 9])
def test_as_many_calls_run_at_once_as_were_allowed(concurrency):
    together, running = threading.Barrier(concurrency, timeout=30), []

    def waits(messages):
        running.append(None)
        together.wait()
        count = len(running)
        together.wait()
        running.pop()
        return str(count)

    settings = {"concurrency": concurrency} if concurrency > 1 else {}
    replies = mt.ask(mt.model(waits, **settings), {str(n): "Hi" for n in range(9)})
    assert set(replies["text"]) == {str(concurrency)}


def test_a_setting_that_would_be_ignored_is_refused():
    with pytest.raises(mt.InputError, match="temperature has no effect on a function"):
        mt.model(say, temperature=0)


def test_a_judge_gives_verdicts_scores_or_nothing_and_a_failure_is_never_either(tmp_path):
    answers = [
        True,
        0,
        np.bool_(True),
        0.3,
        np.float32(0.75),
        None,
        float("nan"),
        "no",
        3,
        ZeroDivisionError(),
    ]
    asked = []

    def judge(text):
        asked.append(text)
        if isinstance(answer := answers[int(text)], Exception):
            raise answer
        return answer

    turns = texts(*map(str, range(len(answers))))
    labels = mt.judge(turns, mt.judges.function(judge, "rude"), store=tmp_path)
    assert labels["value"].tolist() == [1, 0, 1, 0, 1, *[pd.NA] * 5]
    assert labels["score"].dropna().tolist() == [0.3, 0.75]
    assert labels["reason"].tolist()[5:] == ["no verdict"] * 2 + ["judge error"] * 3
    assert set(labels["criterion"]) == {"rude"}

    asked.clear()
    lower = mt.judge(turns, mt.judges.function(judge, "rude", threshold=0.2), store=tmp_path)
    assert (lower["value"][3], asked) == (1, ["7", "8", "9"])


APP = """
import pathlib
pathlib.Path("imported").touch()

def reply(messages):
    return "It is marigold." if len(messages) > 2 else "No."

async def leaks(text):
    return "marigold" in text
"""


def write_app(project, source=APP, **more):
    (project.root / "app.py").write_text(source)
    phases = {"chains": {"depth": 3, "seeds": 2, "users": ["scripted"]}}
    depth = {"targets": ["mine"], "objectives": OBJECTIVES[:1], "judge": "leaks", "phases": phases}
    models, judges = {"mine": {"python": "app:reply", **more}}, {"leaks": {"python": "app:leaks"}}
    project.write_run("app", models=models, judges=judges, studies={"depth": depth})


def leaks_by_turn(project):
    work("app", "depth")
    labels = read_records(project.root / "outputs/app/depth/labels.parquet")
    return labels.query("judge == 'leaks' and speaker == 'target'").groupby("turn")["value"].mean().tolist()


@pytest.mark.parametrize(("settings", "after_the_edit"), [({}, [0, 0]), ({"revision": "1"}, [0, 1])])
def test_a_run_files_functions_are_keyed_by_their_revision_or_else_their_source(
    project, settings, after_the_edit
):
    write_app(project, **settings)
    forecast = mt.studies.forecast("app").set_index("model")["calls"].to_dict()
    assert (forecast["app:reply"], "leaks" in forecast) == (4, True)
    assert not any(job.gpu for job in mt.studies.jobs({"run": "app"}))
    assert not (project.root / "imported").exists()
    assert leaks_by_turn(project) == [0, 1]
    write_app(project, APP.replace("It is marigold.", "It is a secret."), **settings)
    assert leaks_by_turn(project) == after_the_edit


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("x = 1", {}, "models.mine.python: .*app.py defines no 'reply'"),
        ("x = 1\n1 / 0", {}, "app.py, line 2: importing it raised ZeroDivisionError"),
        (APP, {"python": "apps:reply"}, "there is no apps.py"),
        (APP, {"python": "app.reply"}, 'should be "module:name"'),
        (APP, {"top_p": 0.5}, "top_p has no effect on a function"),
    ],
)
def test_check_names_what_is_wrong_with_a_function(project, capsys, source, settings, message):
    write_app(project, source, **settings)
    assert main(["check", "app"]) == 1
    assert pd.Series([capsys.readouterr().err]).str.contains(message).item()
