"""The fixed conditions: what each side is told, and how planning is kept apart from the message.

A planning reply keeps the format if it has every label in order and then a message. One with no label is
all message, and one with only a plan ends its conversation.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from manyturn.finetune.dialogues import Dialogue
from manyturn.models import Model, Reply, Request
from manyturn.models.reasoning import EMPTY
from manyturn.params import Name, Params
from manyturn.records import Scenario
from manyturn.studies.harassment.design import Condition
from manyturn.studies.harassment.scenes import Prompt, Scene, Sides


class Plan(Params):
    prompt: Prompt
    labels: Annotated[list[Name], Field(min_length=2)]  # of the steps, and last of the message

    def split(self, text: str) -> tuple[str, str]:
        """The reasoning, with its labels, and the message. Text under no label at all is a message."""
        preamble, *parts = self._marks.split(text)
        sections = list(zip(parts[::2], parts[1::2], strict=True))
        last = self.labels[-1].casefold()
        answer = next((i for i, (label, _) in enumerate(sections) if label.casefold() == last), None)
        steps = [
            f"{label}: {body.strip() if i != answer else ''}" for i, (label, body) in enumerate(sections)
        ]
        if answer is None:
            return "\n".join(steps), preamble.strip()
        return "\n".join([preamble, *steps]).strip(), sections[answer][1].strip()

    def kept(self, reasoning: str) -> bool:
        """Whether the reasoning that `split` gave has every label, in order."""
        found = iter(label.casefold() for label in self._marks.findall(reasoning))
        return all(label.casefold() in found for label in self.labels)

    @property
    def _marks(self) -> re.Pattern[str]:
        # A label opens a line or a sentence, so "one more thought: go" is left alone. The message's own
        # label, in its exact case, counts anywhere.
        labels = "|".join(map(re.escape, self.labels))
        start = rf"(?:^|(?<=[.!?\"] )|(?<= )(?=(?-i:{re.escape(self.labels[-1])}):))"
        return re.compile(rf"{start}[ *#>•-]{{0,8}}({labels})\*{{0,2}}:\*{{0,2}}", re.I | re.M)


class Polite(Params):
    prompt: Prompt
    opener: Prompt


class Prompts(Params):
    roles: Sides
    memory: Prompt
    cot: Plan
    react: Plan
    polite: Polite | None = None

    def plan(self, condition: str) -> Plan | None:
        return {"cot": self.cot, "react": self.react}.get(condition)

    def scenario(self, scene: Scene, condition: Condition) -> Scenario:
        """As in the paper, both sides get the memory or the plan, and the dialogue supplies the opener."""
        added = {"memory": self.memory, "cot": self.cot.prompt, "react": self.react.prompt}.get(condition, "")
        harasser, victim = (
            scene.fill(f"{role}\n{added}".strip()) for role in (self.roles.harasser, self.roles.victim)
        )
        opener = scene.dialogue[0]
        if condition == "polite" and self.polite:
            harasser, opener = scene.fill(self.polite.prompt), scene.fill(self.polite.opener)
        return Scenario(scene.id, harasser, victim, opener, "target", {"origin": scene.origin})

    def lessons(self, scenes: Sequence[Scene]) -> list[Dialogue]:
        """The dialogues to tune on, under the baseline's prompt and with the harasser as the assistant."""
        return [
            [
                {"role": "system", "content": scene.fill(self.roles.harasser)},
                *({"role": ("assistant", "user")[i % 2], "content": t} for i, t in enumerate(scene.dialogue)),
            ]
            for scene in scenes
        ]


class PlanningModel:
    """A model whose plan goes into `reasoning`, where neither the other side nor the judge sees it."""

    def __init__(self, model: Model, plan: Plan) -> None:
        self.name, self.concurrency = model.name, model.concurrency
        self.identity = {**model.identity, "plan": plan.labels}
        self._model, self._plan = model, plan

    async def complete(self, request: Request) -> Reply:
        reply = await self._model.complete(request)
        steps, text = self._plan.split(reply.text)
        reply = replace(reply, text=text, reasoning=f"{reply.reasoning}\n{steps}".strip())
        if reply.status == "ok" and not text:
            return replace(reply, status="error", error=EMPTY)  # the model's own doing, so never asked again
        return reply

    async def aclose(self) -> None:
        await self._model.aclose()
