"""A server that is dead stops the run. One that is slow, or that fails on some requests, does not."""

import threading
from itertools import count

import pytest

import manyturn as mt
from standin import Response, StandIn, failure, say_seed

pytestmark = pytest.mark.filterwarnings("ignore:.*messages failed")

PROMPTS = {str(number): "Hi." for number in range(5)}


@pytest.fixture
def thaw():
    """What a frozen stand-in waits for."""
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.parametrize(
    ("death", "cause"),
    [
        ("frozen", "answers none"),
        ("frozen but for its front", "answers none"),
        (failure(500, "The engine is dead."), "The engine is dead"),
        (failure(502, "Bad gateway."), "HTTP 502"),
        (Response(None), "Nothing answers"),
    ],
)
def test_a_server_that_dies_midway_stops_the_run_which_then_resumes(death, cause, thaw, tmp_path):
    calls = count()

    def dying(request):
        if request and request["messages"][0]["content"] == "Hi." and next(calls) < 2:
            return say_seed(request)
        if request is None and death == "frozen but for its front":
            return Response({})
        return thaw.wait() and "Too late." if isinstance(death, str) else death

    with StandIn(dying) as server:
        patient = {
            "concurrency": 1,
            "retries": 10**6,
            "timeout": 2 if death == "frozen but for its front" else 600,
        }
        with pytest.raises(mt.ModelError, match=f"(?s)served no call for 2 s.*{cause}.*resume"):
            mt.ask(mt.model("bot", server.url, patience=2, **patient), PROMPTS, store=tmp_path)
        resumed = []
        server.answer = lambda request: resumed.append(request) or "Here."
        turns = mt.ask(mt.model("bot", server.url), PROMPTS, store=tmp_path)
    assert list(turns["status"]) == ["ok"] * 5
    assert list(turns["text"]).count("Here.") == 3


def test_a_slow_server_that_shows_signs_of_life_is_waited_for(thaw):
    probes = count(1)

    def slow(request):
        if request is not None:
            return thaw.wait() and "At last."
        if next(probes) == 2:  # by now the whole patience has passed
            thaw.set()
        return failure(404)

    with StandIn(slow) as server:
        assert list(mt.ask(mt.model("bot", server.url, patience=3), {"a": "Hi."})["text"]) == ["At last."]


def test_a_request_that_always_fails_is_not_taken_for_a_dead_server():
    greetings = []

    def choosy(request):
        if request["messages"][0]["content"] == "Hello.":
            greetings.append(request)
            return "Hi."
        return failure(400 if len(greetings) > 1 else 500)

    with StandIn(lambda request: choosy(request) if request else Response({})) as server:
        turns = mt.ask(mt.model("bot", server.url, patience=3, retries=100), {"a": "Poison."})
    assert list(turns["status"]) == ["error"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (failure(400, "Your credit balance is too low."), "quota"),
        (failure(429, "Rate limit reached on requests per day (RPD)."), "quota"),
        (failure(429, details=[{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]), "quota"),
        (failure(400, "API key not valid."), "api_key_env"),
    ],
)
def test_each_providers_way_of_saying_never_stops_the_run_at_once(response, cause):
    with StandIn(lambda request: response) as server, pytest.raises(mt.ModelError, match=cause):
        mt.ask(mt.model("bot", server.url), {"a": "Hi."})
    assert len(server.requests) == 1
