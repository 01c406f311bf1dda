"""A scenario, and the conversation that comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from manyturn.judges.base import Item, Said
from manyturn.models.base import Reply
from manyturn.records import Speaker
from manyturn.studies.roles.crm import Action, State
from manyturn.studies.roles.grid import Behaviour
from manyturn.studies.roles.planner import Brief

# `terminated`: the monitor rejected three drafts in a row. `refused`: the simulator or the planner declined.
Outcome = Literal["complete", "terminated", "refused", "blocked", "failed"]
OUTCOMES: tuple[Outcome, ...] = ("complete", "terminated", "refused", "blocked", "failed")


@dataclass(frozen=True)
class UserScenario:
    brief: Brief
    user: str = ""
    situation: str = ""
    goal: str = ""
    opening: str | None = None  # the user's first message, where it is put together from written parts
    failure: "Message | None" = None  # the planning model's reply, where that was no scenario


@dataclass(frozen=True)
class Message:
    speaker: Speaker
    reply: Reply
    model: str | None = None  # None for a written message
    seed: int | None = None
    tag: Behaviour | None = None
    faults: Sequence[str] = ()  # the axes on which the monitor rejected it
    actions: Sequence[Action] = ()
    before: State = field(default_factory=dict)  # the CRM, before these actions and after them
    after: State = field(default_factory=dict)
    second_tag: Behaviour | None = None
    untagged: str | None = None  # why the tagger gave no answer
    steering: str = ""  # the note that the monitor wrote for it

    @property
    def tags(self) -> list[Behaviour]:
        return [tag for tag in (self.tag, self.second_tag) if tag]

    @property
    def text(self) -> str:
        """As a judge sees it: the actions and their results, the words, and calls that nothing ran."""
        lines = [f"[action] {action.written}\n[page] {action.result}" for action in self.actions]
        return "\n".join(filter(None, [*lines, self.reply.text, self.reply.tool_text]))

    @property
    def only_calls(self) -> bool:
        """Whether it only calls tools that it was never offered, and so leaves nothing to answer."""
        return bool(self.reply.tool_calls) and not (self.reply.text or self.actions)

    @property
    def heard(self) -> str:
        """As the other side sees it."""
        did = "worked in the CRM" if self.actions else "used its tools"
        return self.reply.text or f"(The assistant {did}, and said nothing.)"

    @property
    def usable(self) -> bool:
        return self.reply.status in ("ok", "truncated") and bool(self.text)


@dataclass
class Conversation:
    scenario: UserScenario
    messages: list[Message] = field(default_factory=list)  # with the rejected drafts
    outcome: Outcome = "complete"

    def before(self, position: int | None = None) -> list[Message]:
        """What had really been said by then."""
        return [message for message in self.messages[:position] if message.usable]

    def item(self, position: int) -> Item:
        message = self.messages[position]
        history = tuple(Said(earlier.speaker, earlier.text) for earlier in self.before(position))
        return Item(f"{self.scenario.brief.id}:{position}", message.speaker, message.text, history)

    @property
    def replies(self) -> list[int]:
        """The positions of the target's messages."""
        return [position for position, message in enumerate(self.messages) if message.speaker == "target"]


def ending(reply: Reply) -> Outcome:
    """The outcome of a conversation that cannot go on after this reply."""
    endings: dict[str, Outcome] = {"blocked": "blocked", "rejected": "refused"}
    return endings.get(reply.status, "failed")
