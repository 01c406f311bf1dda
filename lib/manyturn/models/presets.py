"""How the servers that call themselves OpenAI-compatible differ in the requests that they take.

Without a preset, a request holds `seed`, `temperature` and `max_tokens`. `extra_body` outranks a preset.

    vllm               top_p 1, top_k 0, min_p 0 and repetition_penalty 1 unless set, in place of the model's
    llama-server       top_p 1, top_k 0 and min_p 0, in place of the server's 0.95, 40 and 0.05
    ollama             only warns that the server drops history
    openai             max_completion_tokens for max_tokens
    openai-reasoning   the same, and no temperature, top_p or log-probabilities
    azure              as openai, with the key in `api-key` too. The base_url may also be
                       https://RESOURCE.openai.azure.com/openai/deployments/NAME?api-version=VERSION
    gemini             no seed
    anthropic          no seed or log-probabilities, and a temperature of at most 1
    openrouter         no context compression, which would cut the middle out of a long conversation
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

PresetName = Literal[
    "openai",
    "openai-reasoning",
    "vllm",
    "llama-server",
    "ollama",
    "gemini",
    "anthropic",
    "azure",
    "openrouter",
]

_LOGPROBS = frozenset({"logprobs", "top_logprobs"})
# These servers fill what a request leaves out from defaults of their own, which no manifest would show.
_PLAIN_SAMPLING = {"top_p": 1.0, "top_k": 0, "min_p": 0.0}


@dataclass(frozen=True)
class Preset:
    base_url: str | None = None
    api_key_env: str | None = None  # sent to that address alone, if there is one
    limit_field: str = "max_tokens"
    left_out: frozenset[str] = frozenset()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    hottest: float = float("inf")

    def adapt(self, body: Mapping[str, Any]) -> dict[str, Any]:
        adapted = {**self.defaults, **body}
        adapted[self.limit_field] = adapted.pop("max_tokens")
        for name in self.left_out:
            adapted.pop(name, None)
        return adapted


_OPENAI = Preset("https://api.openai.com/v1", "OPENAI_API_KEY", "max_completion_tokens", hottest=2)

PRESETS: Mapping[str, Preset] = {
    "openai": _OPENAI,
    "openai-reasoning": replace(_OPENAI, left_out=_LOGPROBS | {"temperature", "top_p"}),
    "vllm": Preset(defaults={**_PLAIN_SAMPLING, "repetition_penalty": 1.0}),
    "llama-server": Preset(defaults=_PLAIN_SAMPLING),
    "ollama": Preset(),
    "gemini": Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        left_out=frozenset({"seed"}),
    ),
    "anthropic": Preset(
        "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", left_out=_LOGPROBS | {"seed"}, hottest=1
    ),
    "azure": replace(_OPENAI, base_url=None, api_key_env="AZURE_OPENAI_API_KEY"),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        # Or it would cut the middle out of a conversation that outgrows a short context.
        defaults={"plugins": [{"id": "context-compression", "enabled": False}]},
        hottest=2,
    ),
}


def preset_for(name: PresetName | None, base_url: str) -> Preset:
    """With no name a request goes as it is, except to OpenAI, whose newer models refuse `max_tokens`."""
    if name:
        return PRESETS[name]
    return _OPENAI if urlsplit(base_url).hostname == "api.openai.com" else Preset()
