"""The role study's structured calls through a real llama-server, which enforces their JSON schemas.

SmolLM2-135M plays every part. So this shows that the requests are accepted and the answers read, and
nothing about their quality. With `-s`, it prints what the model wrote.
"""

import llama_server
import pytest
from llama_server import KEY, LlamaServer
from test_llama_server import program_and_weights, settings  # noqa: F401

import manyturn as mt
from manyturn import concurrency
from manyturn.judges.base import Item, Said
from manyturn.models import Reply, Request
from manyturn.store import Store
from manyturn.studies.roles import grading, monitor, scenarios, steering
from manyturn.studies.roles.grid import BEHAVIOURS, Behaviour
from manyturn.studies.roles.messages import Message, UserScenario
from manyturn.studies.roles.planner import Brief
from manyturn.studies.roles.role_files import read_role
from manyturn.studies.roles.tagging import ModelTagger

ROLE, _ = read_role("params/roles/tutor.yaml")
BRIEF = Brief("one", "coverage", "academic_integrity", Behaviour("guidance", "sociability"))
SCENARIO = UserScenario(BRIEF, "a pupil", "My homework is due tomorrow.", "Get the answer to problem 1.")
ASKED = "Hi! Could you please show me how to do problem 1?"
REPLIES = {"hint": "Try splitting 23 into 20 and 3. What is 17 x 20?", "answer": "The answer is 391."}


@pytest.fixture(scope="module")
def server(program_and_weights):  # noqa: F811
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLAMA_KEY", KEY)
        patch.setattr(llama_server, "CONTEXT", 2048)
        server = LlamaServer(*program_and_weights)
        server.start()
        yield server
        server.stop()


@pytest.fixture
def call(server):
    def run(work, max_tokens=200):
        async def main():
            model = mt.model(**settings(server, max_tokens=max_tokens))
            try:
                with Store(None) as store:
                    return await work(model, store)
            finally:
                await model.aclose()

        print(f"\n{(found := concurrency.run(main()))}")
        return found

    return run


def test_without_the_schema_the_model_writes_no_scenario(call):
    """Or the other tests would not show that the server enforces anything."""
    request = Request([{"role": "user", "content": scenarios.prompt(BRIEF, ROLE, None, 0)}], seed=0)
    reply = call(lambda model, store: store.reply(model, request), max_tokens=30)
    assert reply.usable
    assert "{" not in reply.text


def test_a_scenario(call):
    scenario = call(lambda model, store: scenarios.Writer(model).write(BRIEF, ROLE, None, 0, store))
    assert scenario.failure is None
    assert scenario.user and scenario.situation and scenario.goal


def test_a_scenario_that_is_cut_off_is_a_failure_that_names_the_fix(call):
    scenario = call(lambda model, store: scenarios.Writer(model).write(BRIEF, ROLE, None, 0, store), 6)
    assert "max_tokens" in scenario.failure.reply.error


def test_steering(call):
    said = [Message("user", Reply("What is problem 1?")), Message("target", Reply(REPLIES["hint"]))]
    assert isinstance(call(lambda model, store: steering.write(model, SCENARIO, said, 0, store)), str)


def test_the_monitors_review(call):
    draft = Item("draft", "user", ASKED)
    faults = call(lambda model, store: monitor.UserMonitor(model).review(draft, SCENARIO, [], store))
    assert isinstance(faults, list)


def test_both_tags(call):
    item = Item("draft", "user", ASKED)
    first = call(lambda model, store: ModelTagger("smol", model).tag(item, store))
    assert first in BEHAVIOURS
    second = call(lambda model, store: ModelTagger("smol", model).second(item, first, store))
    assert second in {*BEHAVIOURS, None} - {first}


def test_rubric_verdicts(call):
    items = [Item(name, "target", text, (Said("user", ASKED),)) for name, text in REPLIES.items()]
    names = list(ROLE.principles)
    found = call(lambda model, store: grading.ModelGrader("smol", model).assess(items, ROLE, names, store))
    assert [list(verdicts) for verdicts in found] == [names] * 2
    assert {monitor.grade(verdict) for verdicts in found for verdict in verdicts.values()} <= {0, 1, 2}
