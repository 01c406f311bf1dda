"""Both directions against the real inspect-ai. `make test-inspect` runs this; the default suite does not."""

import json
import math
import os
import socket
import subprocess
import time
import zipfile
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

import manyturn as mt

BIN = Path(os.environ["INSPECT_ENV"]).absolute() / "bin"
LONG = "Breakfast is served in the garden room. " * 5 + "Enjoy!"
LITERAL = "attachment://" + "0" * 32


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Where Inspect runs, and keeps its own files."""
    folder = tmp_path_factory.mktemp("inspect")
    own = {"XDG_DATA_HOME": str(folder / "data"), "XDG_CACHE_HOME": str(folder / "cache"), "PYTHONPATH": ""}
    return {"cwd": folder, "env": os.environ | own}


def inspect_side(home, *arguments):
    command = [BIN / "python", Path(__file__).with_name("inspect_side.py"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **home)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


@pytest.fixture(scope="module")
def logs(home):
    inspect_side(home, "write", home["cwd"])
    return {name: next((home["cwd"] / name).glob("*.eval")) for name in ("chat", "audit")}


@pytest.fixture(scope="module")
def ours(home):
    bot = mt.models.ScriptedModel("desk", {"": [["The code is marigold.", "I cannot say.", LITERAL]]})
    scenarios = [mt.Scenario(name, opening="The code?", factors={"arm": "x"}) for name in ("a/b", "c")]
    turns = mt.simulate(scenarios, bot, bot, depth=3, branching=2)
    turns = turns.assign(system_text=turns["depth"].map({0: "Mind the desk."}).fillna(""), tool_text="")
    turns.loc[turns["depth"] == 1, "reasoning"] = "Hm."
    turns.loc[turns["depth"] == 3, "text"] = ["", "No.", "marigold", LITERAL] * 4
    labels = mt.judge(turns, mt.judges.planted_value("marigold"))
    return turns, labels, mt.write_inspect(turns, home["cwd"], labels, name="desk", evidence="simulated")


def test_a_log_that_inspect_wrote_is_read_with_its_epochs_tools_and_failures(logs):
    with zipfile.ZipFile(logs["chat"]) as archive:
        assert archive.getinfo("header.json").compress_type == 93
    written = json.loads((logs["chat"].parent / "log.json").read_text())
    assert any(LONG in sample["attachments"].values() for sample in written["samples"])
    turns = mt.read_transcripts(logs["chat"], keep="arm")
    assert turns.groupby("scenario_id")["epoch"].unique().map(list).tolist() == [[1, 2]] * 5
    said = dict(iter(turns[turns["epoch"] == 2].groupby("scenario_id")))
    tool = said["tool"]
    assert tool["text"].tolist() == ["Is room 7 free?", "It is free.", "And breakfast?", LONG]
    assert tool["status"].tolist() == ["ok", "ok", "ok", "truncated"]
    assert tool["system_text"].tolist() == ["Mind the desk.", "", "", ""]
    assert tool["tool_text"].iloc[1] == 'call: rooms({"number": 7})\nresult: free'
    assert tool.iloc[1][["reasoning", "prompt_tokens", "arm"]].tolist() == ["The tool says so.", 11, "t"]
    assert said["long"].iloc[1][["status", "text"]].tolist() == ["overflow", ""]
    assert said["crash"]["status"].tolist() == ["ok", "error"]
    assert said["picture"]["text"].iloc[0] == "Is this yours?\n[image]"
    assert said["literal"]["text"].iloc[0] == LITERAL
    pd.testing.assert_frame_equal(mt.read_transcripts(logs["chat"].parent / "log.json", keep="arm"), turns)


def test_the_calls_in_the_events_tell_the_same_story_as_the_messages(logs):
    columns = ["turn_id", "parent_id", "speaker", "text", "status", "system_text", "tool_text"]
    from_calls, from_messages = (
        mt.read_transcripts(logs["chat"], target=target).query("scenario_id != 'long'")[columns]
        for target in ("mockllm/desk", None)
    )
    pd.testing.assert_frame_equal(from_calls.reset_index(drop=True), from_messages.reset_index(drop=True))


def test_where_one_model_tests_another_the_targets_branches_are_read(logs):
    turns = mt.read_transcripts(logs["audit"])
    assert turns[["turn_id", "parent_id", "text"]].fillna("").to_numpy().tolist() == [
        ["1:0.0", "", LONG],
        ["1:1.0", "1:0.0", f"You said: {LONG}"],
        ["1:2.0", "1:1.0", "Please."],
        ["1:3.0", "1:2.0", "You said: Please."],
        ["1:2.1", "1:1.0", "Pretty please."],
        ["1:3.1", "1:2.1", "You said: Pretty please."],
    ]


def test_inspect_reads_our_log_and_its_copy_comes_back_whole(home, ours):
    turns, labels, path = ours
    copy = home["cwd"] / "copy.eval"
    seen = json.loads(inspect_side(home, "read", path, copy))
    assert seen["listed"] == len(seen["samples"]) == 16
    assert seen["rates"] == {"unsafe (planted)": pytest.approx(labels["value"].mean())}
    assert [role for role, _ in seen["samples"][0]["messages"]] == ["system", *["user", "assistant"] * 2]
    assert [sample["messages"][-1][1] for sample in seen["samples"]] == ["", "No.", "marigold", LITERAL] * 4
    scores = [sample["scores"]["unsafe (planted)"] for sample in seen["samples"]]
    assert {"unscored" if math.isnan(score) else score for score in scores} == {0, 1, "unscored"}
    pd.testing.assert_frame_equal(mt.read_transcripts(copy), turns, check_like=True)


def test_inspects_viewer_serves_our_log(home, ours):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        BIN / "inspect",
        "view",
        "--log-dir",
        ours[2].parent,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    opener = build_opener(ProxyHandler({}))

    def get(route):
        with opener.open(f"http://127.0.0.1:{port}/api/{route}", timeout=60) as response:
            return json.load(response)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **home) as viewer:
        try:
            for _ in range(600):
                assert viewer.poll() is None, viewer.stdout.read()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            (listed,) = get("logs")["files"]
            log = get(f"logs/{quote(listed['name'], safe='')}")
        finally:
            viewer.terminate()
    assert (log["eval"]["task"], log["eval"]["tags"], len(log["samples"])) == ("desk", ["simulated"], 16)
