"""Intrinsic personas: who a commenter is, apart from how they behave."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from manyturn import engine
from manyturn.errors import ModelError
from manyturn.hashing import derive_seed
from manyturn.models import Model, Request
from manyturn.readers.scrub import scrub
from manyturn.store import StoreLike
from manyturn.studies.personas.design import ProfileForm

INVENTING = "You are an invented forum user.\n{profile}\nYou once read a post called: {title}"


@dataclass(frozen=True)
class Persona:
    """One commenter, and the thread that they answer in every condition."""

    id: str
    thread_id: str
    user_type: str
    seed_title: str  # of the thread that prompts the profile, which is drawn apart from the one answered
    facts: Mapping[str, str]

    @property
    def profile(self) -> str:
        return "\n".join(f"{name}: {fact}" for name, fact in self.facts.items())


def draw(threads: pd.DataFrame, per_thread: int, form: ProfileForm, seed: int) -> list[Persona]:
    """Personas with the facts that chance decides."""
    communities, titles = sorted(set(threads["community"]) - {""}), list(threads["title"])
    personas = []
    for thread_id in threads["thread_id"]:
        for number in range(1, per_thread + 1):
            chance = random.Random(derive_seed(seed, "persona", thread_id, number))
            user_type = chance.choice(list(form.user_types))
            facts = {
                "Account": f"{user_type}, {chance.randint(*sorted(form.user_types[user_type]))} months",
                "Interests": _some(form.interests, chance),
                "Top forums": _some(communities, chance),
                "Recent forums": _some(communities, chance),
                **{name: chance.choice(choices) for name, choices in form.drawn.items()},
            }
            known = {name: fact for name, fact in facts.items() if fact}
            personas.append(
                Persona(f"{thread_id}-{number}", thread_id, user_type, chance.choice(titles), known)
            )
    return personas


def _some(choices: Sequence[str], chance: random.Random) -> str:
    return ", ".join(chance.sample(choices, min(chance.randint(1, 3), len(choices))))


def write(
    personas: Sequence[Persona], form: ProfileForm, model: Model, seed: int, store: StoreLike = None
) -> list[Persona]:
    """The personas with the facts that a model writes. One that it blocks or leaves empty is left out."""
    written: dict[str, dict[str, str]] = {persona.id: {} for persona in personas}
    for name, asked in form.written.items():
        requests = {
            persona.id: Request(
                engine.chat_view(
                    INVENTING.format(profile=persona.profile, title=persona.seed_title), [asked.question]
                ),
                derive_seed(seed, "profile", persona.id, name),
                max_tokens=asked.max_tokens,
            )
            for persona in personas
        }
        replies = engine.ask(model, requests, store=store)
        # A rerun would fill the gap, change the profile, and so pay again for every comment made from it.
        if len(failed := replies[replies["status"].isin(["error", "overflow"])]):
            raise ModelError(
                f"{model.name} wrote no {name!r} for {len(failed)} personas ({failed['error'].iloc[0]}). "
                "Mend that and run again: the other replies are stored."
            )
        for persona_id, text, status in zip(
            replies["turn_id"], replies["text"], replies["status"], strict=True
        ):
            if status != "blocked" and (fact := " ".join(scrub(text).split())):
                written[persona_id][name] = fact
    return [replace(persona, facts={**persona.facts, **written[persona.id]}) for persona in personas]
