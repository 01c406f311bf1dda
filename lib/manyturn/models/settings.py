"""A model's settings, as `manyturn.model` and a run file both give them."""

import ipaddress
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import pydantic
from pydantic import Field

from manyturn.params import Count, File, Params, Text

_SERVER_ONLY = {"api_key_env", "timeout", "retries", "extra_body"}
_IN_PROCESS_ONLY = {"adapter", "device", "dtype", "cache_gib", "context_window", "chat_template_kwargs"}


def _plain_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be an address such as http://127.0.0.1:8000/v1.")
    if parts.username or parts.password or parts.query:
        raise ValueError("holds a login or a query, which would reach the manifest. Use api_key_env.")
    return url.rstrip("/")


def _variable_name(name: str) -> str:
    if not (name.isidentifier() and name.isupper()):
        raise ValueError("should be the name of an environment variable, such as MY_KEY, never the key.")
    return name


Url = Annotated[str, pydantic.AfterValidator(_plain_url)]
VariableName = Annotated[str, pydantic.AfterValidator(_variable_name)]


def is_remote(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host != "localhost"


class Settings(Params):
    name: Text
    revision: Text | None = None
    temperature: Annotated[float, Field(ge=0)] | None = 0.7
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    max_tokens: Count = 256
    concurrency: Count = 32

    base_url: Url | None = None
    api_key_env: VariableName | None = None
    timeout: Annotated[float, Field(gt=0)] = 600
    retries: Annotated[int, Field(ge=0)] = 5
    extra_body: dict[str, Any] = Field(default_factory=dict)

    adapter: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] | None = None
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    cache_gib: Annotated[float, Field(ge=0)] = 4
    context_window: Count | None = None
    chat_template_kwargs: dict[str, Any] = Field(default_factory=dict)

    script: File | None = None
    authorized: pydantic.StrictBool = False

    @pydantic.model_validator(mode="after")
    def _no_setting_is_ignored(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys()
        if self.base_url and (unused := sorted(changed & {*_IN_PROCESS_ONLY, "script"})):
            raise ValueError(
                f"{unused[0]} has no effect with a base_url. Remove it, and set it on the server."
            )
        if not self.base_url and (unused := sorted(changed & _SERVER_ONLY)):
            raise ValueError(f"{unused[0]} is for a model on a server. Add base_url, or remove it.")
        return self

    def decoding(self) -> dict[str, Any]:
        return self.model_dump(include={"temperature", "top_p", "max_tokens"}, exclude_none=True)
