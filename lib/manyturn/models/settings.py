"""A model's settings, as `manyturn.model` and a run file both give them."""

import ipaddress
import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import pydantic
from pydantic import Field

from manyturn.models.presets import PRESETS, PresetName
from manyturn.params import Count, File, Params, Text
from manyturn.user_code import Function, Reference

PATIENCE = 45  # seconds; with the time that a job takes to end, a dead server stops a run within a minute
PING_RETRIES = 2  # enough for a hiccup, and a dead address is reported in seconds

_SERVER_ONLY = {"api_key_env", "preset", "timeout", "retries", "patience", "extra_body"}
_IN_PROCESS_ONLY = {"adapter", "device", "dtype", "cache_gib", "context_window", "chat_template_kwargs"}
_NOT_SERVED = {"base_url", "api_key_env", "preset", "device", "cache_gib", "script"}
FOR_FUNCTIONS = {"revision", "concurrency", "max_tokens"}  # the last only sizes the forecast

# The flags of `vllm serve` that a setting decides, or that would open the server or publish a key.
_RESERVED_FLAGS = {
    "--revision": "Use the model's revision.",
    "--dtype": "Use the model's dtype.",
    "--max-model-len": "Use the model's context_window.",
    "--lora-modules": "Use the model's adapter.",
    "--gpu-memory-utilization": "Use memory.",
    "--hf-token": "Set HF_TOKEN in the environment: a run file's settings reach the manifest.",
    **dict.fromkeys(["--tensor-parallel-size", "-tp", "--device-ids"], "Use gpus."),
    **dict.fromkeys(["--data-parallel-size", "-dp"], "Use replicas."),
    **dict.fromkeys(["--host", "--port", "--uds", "--api-key", "--served-model-name"], "Remove it."),
}


def _plain_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be an address such as http://127.0.0.1:8000/v1.")
    if parts.username or parts.password or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
        raise ValueError("holds a login or a query, which would reach the manifest. Use api_key_env.")
    return url.rstrip("/")


def _variable_name(name: str) -> str:
    if not (name.isidentifier() and name.isupper()):
        raise ValueError("should be the name of an environment variable, such as MY_KEY, never the key.")
    return name


def _address_in(variable: str, written: Any) -> str:
    if not (variable.isidentifier() and variable.isupper()):
        raise ValueError("base_url_env should be the name of an environment variable, such as MY_URL.")
    if not (address := os.environ.get(variable, "").strip().rstrip("/")):
        raise ValueError(f"base_url_env names {variable}, which is not set. Set it to the server's address.")
    if written not in (None, address):
        raise ValueError("base_url and base_url_env give two addresses. Remove one.")
    return address


Url = Annotated[str, pydantic.AfterValidator(_plain_url)]
VariableName = Annotated[str, pydantic.AfterValidator(_variable_name)]


def is_remote(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host != "localhost"


class Serve(Params):
    """How `vllm serve` is to run a model, beyond what the model's own settings say."""

    program: Text = "vllm"
    gpus: Annotated[list[Annotated[int, Field(strict=True, ge=0)]], Field(min_length=1)] = Field(default=[0])
    memory: Annotated[float, Field(gt=0, le=1)] | None = None  # its share of each GPU; all, if unset
    replicas: Count = 1  # copies of the model, among which the GPUs are divided
    startup_timeout: Annotated[float, Field(gt=0)] = 3600  # the first start downloads the weights
    reasoning_parser: Text | None = None
    tool_parser: Text | None = None
    arguments: list[str] = Field(default_factory=list)

    @property
    def identity(self) -> dict[str, Any]:
        """What can change a reply. The rest decides only where and how fast the model runs."""
        deciding = {"reasoning_parser", "tool_parser", "arguments"}
        return self.model_dump(include=deciding, exclude_defaults=True)

    @pydantic.field_validator("gpus", mode="before")
    @classmethod
    def _a_count_means_the_first_ones(cls, gpus: Any) -> Any:
        if type(gpus) is int and not 1 <= gpus <= 64:
            raise ValueError("should be a count from 1 to 64, or a list of GPUs such as [0].")
        return list(range(gpus)) if type(gpus) is int else gpus

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.gpus)) < len(self.gpus):
            raise ValueError("gpus names one twice. Remove one.")
        if len(self.gpus) % self.replicas:
            raise ValueError(f"{self.replicas} replicas cannot share {len(self.gpus)} gpus. Change either.")
        for argument in self.arguments:
            flag = re.split(r"[=\s]", argument)[0].replace("_", "-")
            if flag in _RESERVED_FLAGS:
                raise ValueError(f"arguments may not hold {flag}. {_RESERVED_FLAGS[flag]}")
        return self


class Settings(Params):
    name: Text
    revision: Text | None = None
    temperature: Annotated[float, Field(ge=0)] | None = 0.7
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    max_tokens: Count = 256
    concurrency: Count = 32

    base_url: Url | None = None
    base_url_env: VariableName | None = None
    preset: PresetName | None = None
    api_key_env: VariableName | None = None
    timeout: Annotated[float, Field(gt=0)] = 600
    retries: Annotated[int, Field(ge=0)] = 5
    patience: Annotated[float, Field(gt=0)] = PATIENCE
    extra_body: dict[str, Any] = Field(default_factory=dict)

    serve: Serve | None = None

    adapter: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] | None = None
    dtype: Literal["float32", "bfloat16", "float16", "fastest"] | None = None
    cache_gib: Annotated[float, Field(ge=0)] = 4
    context_window: Count | None = None
    chat_template_kwargs: dict[str, Any] = Field(default_factory=dict)

    script: File | None = None
    python: Reference | None = None
    authorized: pydantic.StrictBool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _fill_in_what_is_implied(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        implied: dict[str, Any] = {}
        if isinstance(serve := values.get("serve"), bool):
            implied["serve"] = {} if serve else None
        if variable := values.get("base_url_env"):
            values = {**values, "base_url": _address_in(str(variable), values.get("base_url"))}
        if (preset := PRESETS.get(str(values.get("preset")))) and not values.get("base_url"):
            implied["base_url"] = preset.base_url
        if values.get("python"):  # a user's code need not be safe to run twice at once
            values = {"name": values["python"], "concurrency": 1, **values}
        return {**values, **implied}

    @pydantic.model_validator(mode="after")
    def _no_setting_is_ignored(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys()
        ours = Settings.model_fields.keys() - {*FOR_FUNCTIONS, "name", "python", "authorized"}
        if self.python and (unused := sorted(changed & ours)):
            raise ValueError(f"{unused[0]} has no effect on a function. Remove it.")
        if self.serve:
            if unused := sorted(changed & _NOT_SERVED):
                raise ValueError(f"{unused[0]} has no effect with serve. Remove one of the two.")
            if self.dtype == "fastest":
                raise ValueError("the dtype fastest is for a model in process. Remove it, or name one.")
            return self
        if self.base_url and (unused := sorted(changed & {*_IN_PROCESS_ONLY, "script"})):
            raise ValueError(
                f"{unused[0]} has no effect with a base_url. Remove it, and set it on the server."
            )
        if not self.base_url and (unused := sorted(changed & _SERVER_ONLY)):
            raise ValueError(f"{unused[0]} is for a model on a server. Add base_url, or remove it.")
        return self

    @pydantic.model_validator(mode="after")
    def _the_preset_takes_them(self) -> Self:
        if self.preset:
            preset, changed = PRESETS[self.preset], self.model_dump(exclude_defaults=True, exclude_none=True)
            if refused := sorted(changed.keys() & preset.left_out):
                raise ValueError(f"the models of the preset {self.preset} take no {refused[0]}. Remove it.")
            if (self.temperature or 0) > preset.hottest:
                raise ValueError(f"{self.preset} takes a temperature of at most {preset.hottest}. Lower it.")
        return self

    @property
    def on_server(self) -> bool:
        return bool(self.base_url or self.serve)

    @property
    def loads_weights(self) -> bool:
        """Whether its weights are loaded on the machine that calls it, in process or by vLLM."""
        return not (self.base_url or self.script or self.python)

    @property
    def in_process(self) -> bool:
        return self.loads_weights and not self.serve

    @property
    def tunable(self) -> bool:
        """Whether an adapter can be trained for it here. A stand-in is tuned as a toy network."""
        return not (self.base_url or self.adapter or self.python)

    @property
    def function(self) -> Function | None:
        return Function.of(self.python, self.revision, self.concurrency) if self.python else None

    @property
    def key_variable(self) -> str | None:
        """A provider's usual key goes to that provider alone, unless it is asked for by name."""
        if self.api_key_env or not self.preset:
            return self.api_key_env
        preset = PRESETS[self.preset]
        return preset.api_key_env if preset.base_url in (None, self.base_url) else None

    def decoding(self) -> dict[str, Any]:
        left_out = set(PRESETS[self.preset].left_out) if self.preset else None
        fields = {"temperature", "top_p", "max_tokens"}
        return self.model_dump(include=fields, exclude=left_out, exclude_none=True)
