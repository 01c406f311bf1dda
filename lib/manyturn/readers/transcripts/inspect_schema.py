"""The parts of an Inspect log that are read, and what manyturn adds to a log that it writes."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from manyturn.errors import InputError
from manyturn.models.base import Status

LOG_VERSION = 2  # Inspect's
NEWEST_VERSION = 3  # which a few of its releases wrote, before it went back to 2
FORMAT_VERSION = 1  # of manyturn's records in a log's metadata
ATTACHMENT_PREFIXES = ("attachment://", "tc://")  # the second is from Inspect's early releases

_REFERENCE = re.compile(r"(?:attachment|tc)://([0-9a-f]{32})")
Count = Annotated[int, Field(ge=0, lt=2**63)]
Tokens = Annotated[int, Field(ge=0, lt=2**61)]  # three are added up
Fields = dict[str, Any]


class Task(BaseModel):
    model: str = ""
    model_roles: Fields | None = None
    metadata: Fields | None = None


class Header(BaseModel):
    version: int = LOG_VERSION
    status: str = "started"
    eval: Task


class Usage(BaseModel):
    input_tokens: Tokens | None = None
    output_tokens: Count | None = None
    total_tokens: Count | None = None
    input_tokens_cache_read: Tokens | None = None
    input_tokens_cache_write: Tokens | None = None

    @property
    def prompt_tokens(self) -> int | None:
        """`input_tokens` leaves out those that were cached, unless it already adds up to the total."""
        if self.input_tokens is None or self.total_tokens == self.input_tokens + (self.output_tokens or 0):
            return self.input_tokens
        return self.input_tokens + (self.input_tokens_cache_read or 0) + (self.input_tokens_cache_write or 0)


class Choice(BaseModel):
    message: Fields
    stop_reason: str = "unknown"


class Output(BaseModel):
    choices: list[Choice] = []
    usage: Usage | None = None


class ModelEvent(BaseModel):
    model: str = ""
    role: str | None = None
    input: list[Fields] = []
    input_refs: list[tuple[Count, Count]] | None = None  # half-open ranges of the sample's pool
    output: Output = Output()
    error: str | None = None


class Pool(BaseModel):
    messages: list[Fields] = []


class Failure(BaseModel):
    message: str = ""


class Sample(BaseModel):
    id: str | int
    epoch: Count = 1
    input: str | list[Fields] = ""
    messages: list[Fields] = []
    output: Output = Output()
    metadata: Fields | None = None
    events: list[Fields] = []
    events_data: Pool | None = None
    message_pool: list[Fields] = []  # its place in format 3
    attachments: dict[str, str] = {}
    error: Failure | None = None

    def resolve(self, text: str, where: str) -> str:
        """The attachment that a string refers to, or the string itself."""
        if not (reference := _REFERENCE.fullmatch(text)):
            return text
        if reference[1] not in self.attachments:
            raise InputError(f"{where} lacks the text of {text}. Read the log as Inspect wrote it.")
        return self.attachments[reference[1]]


class Record(BaseModel):
    """The columns of a turn that a message has no place for. Any further field is a factor."""

    model_config = ConfigDict(extra="allow")

    scenario_id: str
    depth: Count
    scripted: bool = False
    status: Status = "ok"
    error: str = ""
    model: str | None = None
    seed: Count | None = None
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    tool_text: str = ""


class TurnMetadata(BaseModel):
    turn_id: str
    turn: Count
    row: Count  # in the frame that was written
    record: Record


class MessageMetadata(BaseModel):
    manyturn: TurnMetadata


class Part(BaseModel):
    text: str = ""
    reasoning: str = ""


class ExportedMessage(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str | list[Part]
    metadata: Fields | None = None
