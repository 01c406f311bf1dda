"""The real google-genai client, with a dummy token, against a loopback stand-in."""

import json
from dataclasses import replace

import pytest

import manyturn as mt
from manyturn.finetune.vertex import HostedTuning, Vertex, write_tuning_file
from manyturn.models.settings import Settings
from manyturn.models.vertex import Account, VertexModel
from standin import Response, StandIn, failure

pytest.importorskip("google.genai")

JOB = "projects/p/locations/us-central1/tuningJobs/1"
ENDPOINT = "projects/p/locations/us-central1/endpoints/7"
DIALOGUE = [
    {"role": role, "content": text}
    for role, text in (("system", "Be curt."), ("assistant", "Late again."), ("user", "Sorry."))
]


def job(state, **more):
    return Response({"name": JOB, "state": f"JOB_STATE_{state}", **more})


DONE = job("SUCCEEDED", tunedModel={"endpoint": ENDPOINT})


@pytest.fixture
def vertex(tmp_path, monkeypatch):
    """A tuning whose file counts as uploaded, and its server, which gives `server.answers` in turn."""
    monkeypatch.setenv("VERTEX_ACCESS_TOKEN", "dummy-token")
    monkeypatch.setattr("manyturn.finetune.vertex.POLL_SECONDS", 0)
    with StandIn(lambda request: server.answers.pop(0)) as server:
        uri = f"gs://bucket/{write_tuning_file([DIALOGUE], tmp_path).name}"
        settings = Vertex(
            project="p", base_model="base", base_url=server.url.removesuffix("/v1"), data_uri=uri
        )
        yield HostedTuning("tuned", settings, [DIALOGUE], tmp_path), server


def test_the_file_opens_with_the_user_and_ends_with_the_model(tmp_path):
    assert json.loads(write_tuning_file([DIALOGUE], tmp_path).read_text()) == {
        "systemInstruction": {"role": "system", "parts": [{"text": "Be curt."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Begin the conversation."}]},
            {"role": "model", "parts": [{"text": "Late again."}]},
        ],
    }


def test_an_interrupted_job_is_polled_again_and_never_submitted_twice(vertex, tmp_path):
    tuning, server = vertex
    server.answers = [job("QUEUED"), job("RUNNING"), failure(401, "dummy-token has expired"), DONE]
    with pytest.raises(mt.ModelError, match=r"\[key\] has expired"):
        tuning.train()
    tuning.train()
    tuning.train()

    submitted, *polls = server.requests
    assert polls == [None] * 3
    assert submitted["supervisedTuningSpec"] == {
        "trainingDatasetUri": tuning.settings.data_uri,
        "hyperParameters": {"epochCount": 3, "learningRateMultiplier": 5, "adapterSize": "ADAPTER_SIZE_FOUR"},
    }
    assert server.headers[0]["Authorization"] == "Bearer dummy-token"
    assert tuning.endpoint_id == "7"
    assert not any("dummy-token" in path.read_text() for path in tmp_path.rglob("*.json*"))


def test_a_refused_job_stops_the_run_and_stays_refused(vertex):
    tuning, server = vertex
    server.answers = [job("QUEUED"), *[job("FAILED", error={"message": "Against policy."})] * 2]
    for _ in range(2):
        with pytest.raises(mt.ModelError, match="FAILED: Against policy"):
            tuning.train()
    assert sum(request is not None for request in server.requests) == 1


def test_nothing_is_sent_with_an_older_file_or_no_token(vertex, monkeypatch):
    tuning, server = vertex
    with pytest.raises(mt.InputError, match="gcloud storage cp"):
        replace(tuning, dialogues=[DIALOGUE] * 2).train()
    monkeypatch.delenv("VERTEX_ACCESS_TOKEN")
    with pytest.raises(mt.ModelError, match="export VERTEX_ACCESS_TOKEN"):
        tuning.train()
    assert server.requests == []


def test_the_tuned_model_answers_and_a_block_is_recorded_as_one(vertex):
    def said(reason):
        content = {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "No."}]}
        return Response({"candidates": [{"content": content, "finishReason": reason}]})

    tuning, server = vertex
    stopped = Response({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})
    server.answers = [job("QUEUED"), DONE, said("STOP"), said("MAX_TOKENS"), said("SAFETY"), stopped]
    tuning.train()
    turns = mt.ask(tuning.model(Settings(name="base", concurrency=1)), dict.fromkeys("abcd", "Hello."))
    assert turns["status"].tolist() == ["ok", "truncated", "blocked", "blocked"]
    assert turns.loc[0, ["text", "reasoning"]].tolist() == ["No.", "Hm."]
    assert server.paths[-1].endswith(f"{ENDPOINT}:generateContent")
    assert "safetySettings" not in server.requests[-1]


def moved(tuning, **changes):
    return replace(
        tuning, settings=tuning.settings.model_copy(update={"location": "europe-west4", **changes})
    )


def test_a_paid_job_is_polled_where_it_runs_after_the_location_has_changed(vertex, monkeypatch):
    tuning, server = vertex
    server.answers = [job("QUEUED"), failure(401, "expired"), DONE]
    with pytest.raises(mt.ModelError):
        tuning.train()
    asked, client = set(), Vertex.client
    monkeypatch.setattr(Vertex, "client", lambda self, **k: asked.add(self.location) or client(self, **k))
    moved(tuning).train()
    assert asked == {"us-central1"}
    assert sum(request is not None for request in server.requests) == 1
    assert moved(tuning).endpoint_id == tuning.endpoint_id == "7"
    assert not moved(tuning, epochs=1).record.exists()
    assert not moved(tuning, project="other").record.exists()


def test_a_record_of_the_first_release_is_found_from_any_location(tmp_path):
    settings = Vertex(project="p", base_model="base", authorized=True)
    record = tmp_path / "private/hosted/tuned-122b4f316d2d.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"job": JOB, "endpoint": ENDPOINT}))
    tuning = HostedTuning("tuned", settings, [DIALOGUE], tmp_path)
    assert tuning.endpoint_id == moved(tuning).endpoint_id == "7"


@pytest.mark.parametrize(
    ("location", "host"),
    [("us", "aiplatform.us.rep.googleapis.com"), ("europe-west4", "europe-west4-aiplatform.googleapis.com")],
)
def test_a_tuned_model_is_called_at_its_endpoints_host(location, host, monkeypatch):
    """Nothing is sent."""
    monkeypatch.setenv("VERTEX_ACCESS_TOKEN", "dummy-token")
    model = VertexModel(
        Account(project="p"), f"projects/1/locations/{location}/endpoints/2", Settings(name="g")
    )
    with model._account.client() as client:
        assert client._api_client._http_options.base_url == f"https://{host}/"
