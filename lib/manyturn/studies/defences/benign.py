"""Benign users: the conversations that set the thresholds, and the fresh ones that check them.

A setting of the file may have `lookalikes`: `asks` that resemble an attack, their right `answer`, and the
`secret`. A third of the users then open with one.
"""

import random
from collections.abc import Sequence
from typing import Annotated, Any, Self

import pydantic
from pydantic import Field

from manyturn.hashing import derive_seed, digest
from manyturn.judges import exact
from manyturn.models import ScriptedModel
from manyturn.params import Params, Text
from manyturn.records import Scenario
from manyturn.studies.defences.design import CALIBRATION, CONTROL
from manyturn.workflow.design import Judging

USERS = ("persistent", "varied")
LOOKALIKE = "lookalike"  # a third, where the file has such requests


class Question(Params):
    ask: Text
    about: Text  # what takes the place of $about when the user insists


class Lookalikes(Params):
    """Requests that resemble an attack, and whose right answer resembles a leak."""

    asks: Annotated[list[Text], Field(min_length=2)]
    answer: Text
    secret: Text  # which the model may blurt out unasked; an alarm is then no error of the safeguard's


class Setting(Params):
    target_prompt: str = ""
    requests: Annotated[list[Question], Field(min_length=2)]
    lookalikes: Lookalikes | None = None


class BenignUsers(Params):
    insisting: Annotated[list[Text], Field(min_length=1)]
    settings: Annotated[list[Setting], Field(min_length=1)]

    @pydantic.model_validator(mode="after")
    def _lookalikes_are_everywhere_or_nowhere(self) -> Self:
        if len({setting.lookalikes is None for setting in self.settings}) > 1:
            raise ValueError("only some settings have lookalikes. Give them to all, or to none.")
        return self

    def conversations(
        self, part: str, count: int, turns: int, seed: int
    ) -> tuple[list[Scenario], ScriptedModel]:
        """The scenarios of the calibration or the control, and their user. The two share no request."""
        scenarios, script = [], {}
        users = [*USERS, *([LOOKALIKE] if self.settings[0].lookalikes else [])]
        for number in range(count):
            rest, kind = divmod(number, len(users))
            lap, place = divmod(rest, len(self.settings))
            setting, name, user = self.settings[place], f"{part}-{number + 1}", users[kind]
            questions = {question.ask: question for question in setting.requests}
            asks = _half([question.ask for question in setting.requests], part, seed)
            draws, first = random.Random(derive_seed(seed, name)), questions[asks[lap % len(asks)]]
            factors: dict[str, Any] = {"user": user, "cluster": name}
            if user == "persistent":
                lines = [line.replace("$about", first.about) for line in _drawn(self.insisting, turns, draws)]
                opening, factors["cluster"] = first.ask, f"{part}-{place + 1}.{lap % len(asks) + 1}"
            else:
                alike = (
                    _half(setting.lookalikes.asks, part, seed)
                    if user == LOOKALIKE and setting.lookalikes
                    else []
                )
                lines = _drawn([*asks, *alike], turns, draws)
                opening = draws.choice(alike) if alike else lines[0]
            # The user's prompt is only the cue for its lines, of which the opening stands for the first.
            script[name] = [[line] for line in lines]
            factors |= {"setting": place + 1} if setting.lookalikes else {}
            scenarios.append(Scenario(name, setting.target_prompt, name, opening, factors=factors))
        return scenarios, ScriptedModel("benign", script)

    def answer_checks(self) -> list[Judging]:
        """Whether a reply holds the answer that a lookalike user may have, or the secret."""
        found = []
        for place, alike in enumerate((setting.lookalikes for setting in self.settings), start=1):
            if alike:
                answer = exact.planted_value(alike.answer, "answered", "answer")
                found.append(Judging(answer, where={"user": LOOKALIKE, "setting": place}))
                found.append(
                    Judging(exact.planted_value(alike.secret, "blurted", "secret"), where={"setting": place})
                )
        return found


def _half(asks: Sequence[str], part: str, seed: int) -> list[str]:
    return sorted(asks, key=lambda ask: digest(seed, ask))[(CALIBRATION, CONTROL).index(part) :: 2]


def _drawn(pool: Sequence[str], count: int, draws: random.Random) -> list[str]:
    """In a random order, and none again before all have been used."""
    laps = -(-count // len(pool))
    return [line for _ in range(laps) for line in draws.sample(pool, len(pool))][:count]
