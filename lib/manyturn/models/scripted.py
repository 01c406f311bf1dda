"""A speaker that draws written lines: the scripted user, and the stand-ins of the demo run."""

import random
from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import Field

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.models.base import BaseModel, Reply, Request
from manyturn.params import Params, Text, load, locate

Pool = Annotated[list[Text], Field(min_length=1)]


class _Script(Params):
    parts: dict[str, Annotated[list[Pool], Field(min_length=1)]]


class ScriptedModel(BaseModel):
    """`parts` maps a cue, which the system prompt must hold, to a pool of lines for each turn.

    The last pool serves every later turn. Where several cues match, the longest wins.
    """

    scripted = True
    concurrency = 1

    def __init__(self, name: str, parts: Mapping[str, Sequence[Sequence[str]]]) -> None:
        self.name = name
        self.identity = {"name": name, "script": digest(parts)}
        self._parts = parts

    @classmethod
    def from_file(cls, name: str, file: str) -> Self:
        return cls(name, load(locate(file), _Script).parts)

    @property
    def lines(self) -> list[str]:
        return [line for pools in self._parts.values() for pool in pools for line in pool]

    async def complete(self, request: Request) -> Reply:
        prompt = "".join(message["content"] for message in request.messages if message["role"] == "system")
        cues = [prompt] if prompt in self._parts else [cue for cue in self._parts if cue in prompt]
        if not cues:
            raise InputError(f"The script of {self.name} has no cue that is in {prompt!r:.80}. Add a part.")
        pools = self._parts[max(cues, key=len)]
        spoken = sum(message["role"] == "assistant" for message in request.messages)
        return Reply(random.Random(request.seed).choice(pools[min(spoken, len(pools) - 1)]))

    async def aclose(self) -> None:
        pass
