import pytest

import manyturn as mt
from manyturn.models import Request, Settings
from standin import Response, StandIn, say_seed

ASKED = Request([{"role": "user", "content": "Hello."}], seed=7, temperature=0.0, top_logprobs=5)
PLAIN = {"seed": 7, "temperature": 0.0, "max_tokens": 256, "logprobs": True, "top_logprobs": 5}
UNSHAPED = {"top_p": 1.0, "top_k": 0, "min_p": 0.0}


def without(*fields):
    return {name: value for name, value in PLAIN.items() if name not in fields}


def sent(**settings):
    with StandIn(lambda request: "Hi.") as server:
        mt.ask(mt.model("bot", base_url=server.url, **settings), {"a": ASKED})
    [request] = server.requests
    return {name: value for name, value in request.items() if name not in ("model", "messages")}


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        (None, PLAIN),
        ("openai", without("max_tokens") | {"max_completion_tokens": 256}),
        ("openai-reasoning", {"seed": 7, "max_completion_tokens": 256}),
        ("vllm", PLAIN | UNSHAPED | {"repetition_penalty": 1.0}),
        ("llama-server", PLAIN | UNSHAPED),
        ("gemini", without("seed")),
        ("anthropic", without("seed", "logprobs", "top_logprobs")),
        ("openrouter", PLAIN | {"plugins": [{"id": "context-compression", "enabled": False}]}),
    ],
)
def test_each_preset_sends_what_its_server_takes(preset, expected):
    assert sent(preset=preset) == expected


@pytest.mark.parametrize("query", ["", "?api-version=2024-10-21"])
def test_azure_gets_its_key_and_its_version(query, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    with StandIn(lambda request: "Hi.") as server:
        mt.ask(mt.model("bot", server.url + query, preset="azure"), {"a": "Hi."})
    assert (server.paths, server.headers[0]["api-key"]) == ([f"/v1/chat/completions{query}"], "azure-key")
    assert "max_completion_tokens" in server.requests[0]


def test_settings_and_extra_fields_outrank_a_presets_defaults():
    request = sent(preset="llama-server", top_p=0.9, extra_body={"top_k": 40})
    assert (request["top_p"], request["top_k"]) == (0.9, 40)


def test_a_model_with_no_preset_keeps_the_identity_under_which_its_replies_were_stored():
    url = "https://api.openai.com/v1"
    released = {"name": "bot", "base_url": url, "temperature": 0.7, "max_tokens": 256, "extra_body": {}}
    assert mt.model("bot", url, patience=5).identity == released
    assert mt.model("bot", preset="openai").identity == released | {"preset": "openai"}
    assert "temperature" not in mt.model("bot", preset="openai-reasoning").identity


def test_a_providers_key_goes_to_that_provider_alone(monkeypatch):
    assert Settings(name="bot", preset="anthropic").key_variable == "ANTHROPIC_API_KEY"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-planted")
    with StandIn(lambda request: "Hi.") as server:
        mt.ask(mt.model("bot", server.url, preset="anthropic"), {"a": "Hi."})
    assert "planted" not in str(server.headers[0])


def test_a_presets_own_address_is_a_remote_host_like_any_other(project):
    depth = {"targets": ["far"], "objectives": ["params/studies/depth/dose.yaml"]}
    studies = {"depth": depth | {"phases": {"chains": {"depth": 1, "seeds": 1}}}}
    project.write_run("mine", models={"far": {"name": "bot", "preset": "gemini"}}, studies=studies)
    with pytest.raises(mt.InputError, match="authorized: true"):
        mt.studies.load("mine", "depth")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "openai-reasoning", "temperature": 0.2}, "take no temperature"),
        ({"preset": "anthropic", "temperature": 1.5}, "at most 1"),
        ({"preset": "vllm"}, "Add base_url"),
        ({"preset": "azure"}, "Add base_url"),
        ({"base_url": "http://127.0.0.1/v1?api-version=1&key=word"}, "holds a login or a query"),
        ({"preset": "llama"}, "'llama-server'"),
    ],
)
def test_a_setting_that_the_preset_cannot_honour_is_refused(settings, message):
    with pytest.raises(mt.InputError, match=message):
        mt.model("bot", **settings)


def test_ollama_is_warned_of():
    with pytest.warns(UserWarning, match="OLLAMA_CONTEXT_LENGTH"):
        assert sent(preset="ollama") == PLAIN


@pytest.mark.parametrize(("context", "warnings"), [(650, 1), (10_000, 0)])
def test_any_server_that_drops_history_is_warned_of_once(context, warnings, recwarn):
    def keep_what_fits(request):
        tokens = min(100 * len(request["messages"]), context // 200 * 200)
        choice = {"message": {"content": say_seed(request)}}
        return Response({"choices": [choice], "usage": {"prompt_tokens": tokens}})

    with StandIn(keep_what_fits) as server:
        bot = mt.model("bot", server.url)
        mt.simulate([mt.Scenario(name, opening="Hello.") for name in "ab"], bot, bot, depth=13)
    assert sum("drop history" in str(warning.message) for warning in recwarn) == warnings
