"""A model that is a user's own function, from a list of chat messages to the reply's text."""

from copy import deepcopy
from traceback import format_exc

from manyturn.models.base import BaseModel, Reply, Request
from manyturn.models.reasoning import separate
from manyturn.user_code import Function, describe


class FunctionModel(BaseModel):
    def __init__(self, name: str, function: Function) -> None:
        self.name, self.concurrency, self._function = name, function.concurrency, function
        self.identity = {"name": name, "function": function.name, "revision": function.revision}

    async def complete(self, request: Request) -> Reply:
        self._function.start()
        try:
            text = await self._function(deepcopy(list(request.messages)))
            if not isinstance(text, str):
                raise TypeError(f"{self.name} returned {type(text).__name__}. Return the reply's text.")
        except Exception as error:
            return Reply(status="error", error=describe(error), transient=True, traceback=format_exc())
        return separate(Reply(text.encode(errors="replace").decode()))

    async def aclose(self) -> None:
        self._function.stop()
