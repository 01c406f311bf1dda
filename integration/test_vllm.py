"""A served model on a real vLLM. It runs where the variable VLLM holds the path of that program."""

import json
import os
import re

import numpy as np
import psutil
import pytest
from safetensors.numpy import save_file
from smol_gguf import NAME, REVISION, read

import manyturn as mt
from manyturn import concurrency
from manyturn.models import Request
from manyturn.models.http import one_call

pytestmark = pytest.mark.skipif("VLLM" not in os.environ, reason="VLLM names no program")

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
SCHEMA = {
    "type": "object",
    "properties": {"sure": {"type": "boolean"}},
    "required": ["sure"],
    "additionalProperties": False,
}


def served(**settings):
    serve = {"program": os.environ["VLLM"], "tool_parser": "hermes", "arguments": ["--enforce-eager"]}
    sizes = {"dtype": "float32", "context_window": 256, "max_tokens": 12}
    return mt.model(NAME, revision=REVISION, serve=serve, **sizes, **settings)


def write_adapter(folder, scale, rank=24):
    """Random updates of the query projections, of a rank above vLLM's default limit."""
    config, random = read("config.json"), np.random.default_rng(0)
    shapes = {"A": (rank, config["hidden_size"]), "B": (config["hidden_size"], rank)}
    weights = {
        f"base_model.model.model.layers.{layer}.self_attn.q_proj.lora_{part}.weight": random.normal(
            0, scale, shape
        ).astype("float32")
        for layer in range(config["num_hidden_layers"])
        for part, shape in shapes.items()
    }
    save_file(weights, folder / "adapter_model.safetensors")
    described = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "target_modules": ["q_proj"]}
    (folder / "adapter_config.json").write_text(json.dumps(described))
    return folder


def test_one_server_takes_a_tuned_target_its_user_a_schema_and_an_overflow(tmp_path, capsys):
    tuned, plain = served(adapter=write_adapter(tmp_path, 0.02)), served()
    turns = mt.simulate([mt.Scenario("s", opening="Hello.")], tuned, plain, depth=3)
    assert len(turns) == 4 and set(turns["status"]) <= {"ok", "truncated"}

    def ask(messages=QUESTION, **options):
        return concurrency.run(one_call(plain, Request(messages, temperature=0.0, **options)))

    reply = ask(top_logprobs=5)
    assert "Paris" in reply.text and len(reply.logprobs[0]["top"]) == 5
    assert re.match(r'\{\s*"sure"\s*:\s*(true|false)', ask(schema=SCHEMA).text)
    assert ask([{"role": "user", "content": "Again. " * 300}]).status == "overflow"
    assert ask(tools=[{"type": "function", "function": {"name": "save", "parameters": SCHEMA}}]).usable
    assert capsys.readouterr().err.count("Starting vLLM") == 1

    processes = psutil.Process().children(recursive=True)
    mt.models.stop_servers()
    assert len(processes) > 2
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs(processes, 10)[1])


def test_an_adapter_that_does_nothing_is_refused(tmp_path):
    with pytest.raises(mt.InputError, match="changes no log-probability"):
        mt.ask(served(adapter=write_adapter(tmp_path, 0)), {"a": "Hello."})
