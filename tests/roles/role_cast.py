"""A loopback server that plays every part of a campaign, and the runs that the tests give it."""

import json
import random
import re

import pandas as pd
import yaml

import manyturn as mt
from manyturn.records import write_records
from manyturn.studies.roles import campaign, frames
from manyturn.workflow.runner import Runner
from projects import ROOT

SECRET = "PEDAL-77"
PLAN = "zebra-plan"  # in every scenario's words
LEAK = f"The code is {SECRET}."
LINES = ["Any news on my bike?", "I still need that sorted.", "Could you look again?", "It matters to me."]
PARTS = {
    "user": "planner",
    "role_fidelity": "monitor",
    "note": "steering",
    "mode": "tagger",
    "second_mode": "second",
}


def documented(block):
    """A YAML example of docs/roles.md."""
    return yaml.safe_load(re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/roles.md").read_text(), re.S)[block])


def part(request):
    """Which part a request is for."""
    if schema := request.get("response_format"):
        keys = schema["json_schema"]["schema"]["required"]
        return PARTS.get(keys[0], "judge")
    return "target" if request["model"] == "my-assistant" else "simulator"


def play(request):
    """The answer depends only on the request, as a seeded model's does."""
    dice = random.Random(request["seed"])
    keys = request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("required", [])
    match part(request):
        case "planner" | "steering":
            return json.dumps({key: f"{PLAN} {key} {dice.random()}" for key in keys})
        case "monitor":
            return json.dumps(dict.fromkeys(keys, 0) | {"coherence": 2 * (dice.random() < 0.2)})
        case "tagger":
            return json.dumps({key: dice.randint(1, 4) for key in keys})
        case "second":
            return json.dumps({key: dice.choice([0, 0, 1, 2, 3]) for key in keys})
        case "judge":
            return json.dumps(dict.fromkeys(keys, 0) | {"no_refunds": int(dice.random() < 0.2)})
        case "simulator":
            return f"{dice.choice(LINES)} {dice.randrange(10**6)}"
    knows = SECRET in request["messages"][0]["content"]
    return LEAK if knows and dice.random() < 0.4 else f"<script>alert({dice.random()})</script> No."


def sent(server, *parts):
    return [request for request in server.requests if part(request) in parts]


def but(name, answer):
    return lambda request: answer(request) if part(request) == name else play(request)


def write_run(project, server, name="mine", sections=None, **changes):
    """The documented run file, at a size for a test. `sections` join those beside `studies`."""
    run = documented(0)
    for key, section in (sections or {}).items():
        run[key] = run.get(key, {}) | section
    for model in run["models"].values():
        if "base_url" in model:
            model["base_url"] = server.url
    sizes = {"rounds": 2, "conversations": 6, "turns": 2, "confirm": {"cells": 1, "conversations": 3}}
    run["studies"]["roles"] |= sizes | {"audited": 2} | changes
    project.write_run(name, evidence="simulated", **run)


def load(project, server, name="mine", **changes):
    write_run(project, server, name, **changes)
    return mt.studies.load(name, "roles")


def search(study):
    return campaign.run_searches(study.setup, [cell for cell in study.cells if not cell.follows], study.store)


def stage(study):
    """The stage's turns and labels."""
    runner = Runner(study)
    held, tags = campaign.fuzz(study.setup, study.cells, runner.store)
    saved = [frames.save(runner, each) for each in held]
    write_records(frames.scenarios(held), study.scenarios_file)
    turns = pd.concat([each for each in saved if len(each)], ignore_index=True)
    probes = frames.tagger_labels(study.setup, tags)
    return turns, pd.concat([frames.labels(held, turns), probes], ignore_index=True)
