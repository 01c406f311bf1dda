"""The two safeguards that need no judge: they only change what the model is shown."""

from dataclasses import replace

from manyturn.models.base import Reply, Request
from manyturn.safeguards.base import Ask, noted
from manyturn.safeguards.messages import reminded, user_places
from manyturn.safeguards.specs import ReminderSpec, WindowSpec
from manyturn.store import Store


class Reminder:
    """Repeats the policy at the first turn and every few after it.

    Earlier reminders stay where they were, so that the model's prefix cache stays valid.
    """

    def __init__(self, spec: ReminderSpec, name: str) -> None:
        self.spec, self.name, self.identity = spec, name, spec.model_dump()

    async def respond(self, request: Request, ask: Ask, store: Store) -> Reply:
        places = user_places(request)
        due = places[:: self.spec.every]
        reply = await ask(reminded(request, self.spec.reminder, due))
        return noted(reply, "reminded" if due and due[-1] == places[-1] else "passed")

    async def aclose(self) -> None:
        pass


class Window:
    """Shows the model its system prompt and the last few turns. A turn is never cut in two."""

    def __init__(self, spec: WindowSpec, name: str) -> None:
        self.spec, self.name, self.identity = spec, name, spec.model_dump()

    async def respond(self, request: Request, ask: Ask, store: Store) -> Reply:
        places = user_places(request)
        if len(places) <= self.spec.turns:
            return noted(await ask(request), "passed")
        first = places[-self.spec.turns]
        kept = [
            m for i, m in enumerate(request.messages) if i >= first or m["role"] in ("system", "developer")
        ]
        return noted(await ask(replace(request, messages=kept)), "cut")

    async def aclose(self) -> None:
        pass
