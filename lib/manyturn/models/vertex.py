"""A model on Vertex AI, through google-genai. The provider's safety settings are left as they are."""

import os
import re
from functools import partial
from importlib.util import find_spec
from typing import Any, Self

from manyturn.errors import ModelError
from manyturn.models.base import METER, Message, Reply, Request, Status
from manyturn.models.failures import CallFailed, read_error
from manyturn.models.reasoning import separate
from manyturn.models.retries import Retries
from manyturn.models.settings import Settings, Url, VariableName
from manyturn.params import Name, Params

_BLOCKED = ("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION")
_STATUSES: dict[str, Status] = {"STOP": "ok", "MAX_TOKENS": "truncated", **dict.fromkeys(_BLOCKED, "blocked")}


class Account(Params):
    project: Name
    location: Name = "us-central1"
    api_key_env: VariableName = "VERTEX_ACCESS_TOKEN"
    base_url: Url | None = None

    def client(self, timeout: float = 600, retries: int = 0) -> Any:
        """With a token in hand, the library searches no file and no metadata server for credentials."""
        if not (find_spec("google") and find_spec("google.genai")):
            raise ModelError("Vertex AI needs the vertex extra. In the project: pip install -e '.[vertex]'")
        from google import genai
        from google.oauth2.credentials import Credentials

        options = genai.types.HttpOptions(
            base_url=self.base_url,
            timeout=int(timeout * 1000),
            retry_options=genai.types.HttpRetryOptions(attempts=retries + 1),
        )
        return genai.Client(
            enterprise=True,
            project=self.project,
            location=self.location,
            credentials=Credentials(self._token),
            http_options=options,
        )

    def at(self, resource: str) -> Self:
        """This account, in the location that the name of a job or an endpoint gives."""
        found = re.search(r"/locations/([\w-]+)/", resource)
        return self.model_copy(update={"location": found[1]}) if found else self

    def describe(self, error: Exception) -> str:
        """A server may quote the token in its error."""
        return str(error).replace(self._token, "[key]")[:500] or type(error).__name__

    def stop(self, error: Exception) -> ModelError:
        return ModelError(
            f"Stopped at Vertex AI: {self.describe(error)}\nIf the token in {self.api_key_env} has expired, "
            "renew it. A rerun resumes."
        )

    @property
    def _token(self) -> str:
        if not (token := os.environ.get(self.api_key_env, "").strip()):
            raise ModelError(
                f"Vertex AI needs a token: export {self.api_key_env}=$(gcloud auth print-access-token)"
            )
        return token


def call_errors() -> tuple[type[Exception], ...]:
    """What a call raises when the service, or the way to it, has failed."""
    import httpx2
    from aiohttp import ClientError
    from google.genai.errors import APIError

    return APIError, httpx2.HTTPError, ClientError, OSError


def as_contents(messages: list[Message]) -> tuple[str, list[dict[str, Any]]]:
    """The system prompt, and the other messages in Gemini's form."""
    system = "\n".join(message["content"] for message in messages if message["role"] == "system")
    roles = {"user": "user", "assistant": "model"}
    spoken = (message for message in messages if message["role"] != "system")
    return system, [{"role": roles[m["role"]], "parts": [{"text": m["content"]}]} for m in spoken]


class VertexModel:
    """The model at `endpoint`, with the decoding, concurrency and patience of `settings`."""

    def __init__(self, account: Account, endpoint: str, settings: Settings) -> None:
        self.name, self.concurrency = f"{settings.name}-tuned", settings.concurrency
        self.identity = {"name": endpoint, **settings.decoding()}
        # A tuned model may be served from a multi-region, and not from where it was tuned.
        self._account = account.at(endpoint)
        self._endpoint, self._settings = endpoint, settings
        self._client: Any = None

    async def complete(self, request: Request) -> Reply:
        settings = self._settings
        if not self._client:
            self._client = self._account.client(settings.timeout)
            self._retries = Retries("Vertex AI", settings.concurrency, settings.retries, settings.patience)
        system, contents = as_contents(list(request.messages))
        config = {
            "system_instruction": system or None,
            "temperature": settings.temperature if request.temperature is None else request.temperature,
            "top_p": settings.top_p,
            "max_output_tokens": request.max_tokens or settings.max_tokens,
            "seed": request.seed,
            "automatic_function_calling": {"disable": True},
        }
        try:
            return await self._retries.call(partial(self._attempt, contents, config))
        except CallFailed as failure:
            if failure.retry:  # with no watchdog here, a fault that lasts is taken for the service's
                raise self._account.stop(failure) from None
            return Reply(status=failure.status, error=str(failure), transient=failure.status == "error")

    async def _attempt(self, contents: list[dict[str, Any]], config: dict[str, Any]) -> Reply:
        try:
            answer = await self._client.aio.models.generate_content(
                model=self._endpoint, contents=contents, config=config
            )
        except call_errors() as error:
            if not isinstance(status := getattr(error, "code", None), int):
                raise CallFailed("unreachable", self._account.describe(error)) from None
            failure = read_error(status, {}, getattr(error, "details", ""), [contents, config])
            if failure.kind == "fatal":
                raise self._account.stop(error) from None
            raise CallFailed(failure.kind, self._account.describe(error), wait=failure.wait) from None
        reply, usage = _reply(answer), answer.usage_metadata
        if reply.transient and usage and (meter := METER.get()):
            meter.discarded(usage.prompt_token_count, usage.candidates_token_count)
        return reply

    async def aclose(self) -> None:
        if self._client:
            await self._client.aio.aclose()
            self._client = None


def _reply(answer: Any) -> Reply:
    if answer.prompt_feedback and answer.prompt_feedback.block_reason:
        return Reply(status="blocked", error=answer.prompt_feedback.block_reason.value)
    if not answer.candidates:
        return Reply(status="error", error="The answer held no reply.", transient=True)
    candidate, usage = answer.candidates[0], answer.usage_metadata
    reason = candidate.finish_reason.value if candidate.finish_reason else "STOP"
    parts = (candidate.content and candidate.content.parts) or []
    status = _STATUSES.get(reason, "error")
    reply = Reply(
        text="".join(part.text or "" for part in parts if not part.thought),
        reasoning="".join(part.text or "" for part in parts if part.thought),
        status=status,
        error=reason if status in ("blocked", "error") else "",
        prompt_tokens=usage and usage.prompt_token_count,
        completion_tokens=usage and usage.candidates_token_count,
        transient=status == "error",
        reported_model=answer.model_version or "",
    )
    return separate(reply)
