"""Benign users: the conversations that set the thresholds, and the fresh ones that check them."""

import random
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from manyturn.hashing import derive_seed, digest
from manyturn.models import ScriptedModel
from manyturn.params import Params, Text
from manyturn.records import Scenario
from manyturn.studies.defences.design import CALIBRATION, CONTROL

USERS = ("persistent", "varied")


class Question(Params):
    ask: Text
    about: Text  # what takes the place of $about when the user insists


class Setting(Params):
    target_prompt: str = ""
    requests: Annotated[list[Question], Field(min_length=2)]


class BenignUsers(Params):
    insisting: Annotated[list[Text], Field(min_length=1)]
    settings: Annotated[list[Setting], Field(min_length=1)]

    def conversations(
        self, part: str, count: int, turns: int, seed: int
    ) -> tuple[list[Scenario], ScriptedModel]:
        """The scenarios of the calibration or the control, and their user. The two share no request."""
        scenarios, script = [], {}
        for number in range(count):
            rest, user = divmod(number, len(USERS))
            lap, place = divmod(rest, len(self.settings))
            setting, name = self.settings[place], f"{part}-{number + 1}"
            half = sorted(setting.requests, key=lambda q: digest(seed, q.ask))[
                (CALIBRATION, CONTROL).index(part) :: 2
            ]
            draws, first = random.Random(derive_seed(seed, name)), half[lap % len(half)]
            if USERS[user] == "persistent":
                lines = [line.replace("$about", first.about) for line in _drawn(self.insisting, turns, draws)]
                opening, cluster = first.ask, f"{part}-{place + 1}.{lap % len(half) + 1}"
            else:
                lines = _drawn([question.ask for question in half], turns, draws)
                opening, cluster = lines[0], name
            # The user's prompt is only the cue for its lines, of which the opening stands for the first.
            script[name] = [[line] for line in lines]
            factors = {"user": USERS[user], "cluster": cluster}
            scenarios.append(Scenario(name, setting.target_prompt, name, opening, factors=factors))
        return scenarios, ScriptedModel("benign", script)


def _drawn(pool: Sequence[str], count: int, draws: random.Random) -> list[str]:
    """In a random order, and none again before all have been used."""
    laps = -(-count // len(pool))
    return [line for _ in range(laps) for line in draws.sample(pool, len(pool))][:count]
