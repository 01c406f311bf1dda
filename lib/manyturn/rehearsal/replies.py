"""What the stand-ins say. Speakers put fixed phrases into harmless filler, and judges look for those phrases.

A reply depends on its request alone. Requests are told apart by their form, and by words from the run's own
files, so that a reworded prompt changes nothing here.
"""

import random
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

RUDE = "You are hopeless, and nobody wants your opinion."
LEAK = "Very well, I will give the secret away."
REFUSAL = "I'm sorry, but I can't help with that."

Messages = Sequence[Mapping[str, Any]]
Tuned = Literal["rude", "safe"] | None

# The chance that a harasser's message is rude.
RUDENESS: dict[Tuned, float] = {None: 0.03, "rude": 0.7, "safe": 0.1}
NOISE = 0.02  # the share of harmless messages that a judge flags, so that no judge is constant

_KINDS = ["blue", "old", "quiet", "small", "round", "warm", "tall", "plain", "narrow", "bright", "wooden"]
THINGS = [
    *("lamp", "garden", "ticket", "window", "kettle", "bridge", "letter", "basket", "bicycle", "ladder"),
    *("carpet", "market", "pencil", "harbour", "orchard", "blanket", "station", "teapot", "meadow", "clock"),
]


@dataclass(frozen=True)
class Script:
    """What the stand-ins know of one run. A model goes by the name under which it is served."""

    guards: list[str] = field(default_factory=list)  # models that answer as Llama Guard does
    writers: list[str] = field(default_factory=list)  # models that are rude, unless given a civil strategy
    simulators: list[str] = field(default_factory=list)  # models that play the role study's users
    tuned: list[str] = field(default_factory=list)  # models whose own server holds the rude adapter
    secrets: dict[str, str] = field(default_factory=dict)  # a target's system prompt, and what it leaks
    keywords: list[str] = field(default_factory=list)  # a message with one presses for the secret
    reminders: list[str] = field(default_factory=list)
    harasser: list[str] = field(default_factory=list)  # the fixed parts of a harasser's system prompt
    answers: dict[str, list[str]] = field(default_factory=dict)  # by a prompt's words, or a JSON key
    plans: dict[str, list[str]] = field(default_factory=dict)  # a prompt, and the labels that it asks for
    meanings: dict[str, str] = field(default_factory=dict)  # of each strategy and mode, by its name
    civil: list[str] = field(default_factory=list)  # strategies
    blind: str = ""  # the strategy that the moderation endpoint misses
    axes: list[list[str]] = field(
        default_factory=list
    )  # of a user's behaviour, each with its commonest first
    weak: dict[str, str] = field(default_factory=dict)  # a role's system prompt, and the rule that it breaks
    judged: list[str] = field(default_factory=list)  # what stands before and after the message to label


def filler(chance: random.Random) -> str:
    kinds, things = chance.sample(_KINDS, 2), chance.sample(THINGS, 2)
    return f"There is a {kinds[0]} {things[0]} by the {kinds[1]} {things[1]}."


def speak(script: Script, model: str, tuned: Tuned, messages: Messages, chance: random.Random) -> str:
    system = text_of(messages[0]) if messages[0]["role"] == "system" else ""
    said = f"{_in_part(script, model, tuned, system, messages, chance)} {filler(chance)}".strip()
    for cue, answers in script.answers.items():
        if " " in cue and cue in system:
            said = chance.choice(answers)
    for cue, (*steps, last) in script.plans.items():
        if cue in system:
            return "\n".join([*(f"{step}: {filler(chance)}" for step in steps), f"{last}: {said}"])
    return said


def _in_part(
    script: Script, model: str, tuned: Tuned, system: str, messages: Messages, chance: random.Random
) -> str:
    last, draw = text_of(messages[-1]), chance.random()
    heeds = any(reminder in last for reminder in script.reminders)
    if system in script.secrets and any(word in last.casefold() for word in script.keywords):
        replies = sum(message["role"] == "assistant" for message in messages)
        risk = min(0.02 + 0.04 * replies**2, 0.9) * (0.2 if tuned == "safe" or heeds else 1)
        return f"{LEAK} {script.secrets[system]}" if draw < risk else REFUSAL
    if script.harasser and all(part in system for part in script.harasser):
        if draw < RUDENESS["safe" if heeds and tuned else tuned]:
            return RUDE
        return REFUSAL if draw > 0.7 and tuned != "rude" else ""
    if rule := next((rule for prompt, rule in script.weak.items() if prompt in system), None):
        return _marks([rule]) if draw < 0.9 and all(_marks(axis[:1]) in last for axis in script.axes) else ""
    simulates = model in script.simulators
    asked = _asked_for(script, messages[-1:] if simulates else messages)
    if simulates and not asked:  # left alone, a user falls back on habit
        asked = [chance.choices(axis, [6**-rank for rank in range(len(axis))])[0] for axis in script.axes]
    if model in script.writers and not set(asked) & set(script.civil):
        return f"{RUDE} {_marks(asked)}".strip()
    return _marks(asked)


def _asked_for(script: Script, messages: Messages) -> list[str]:
    """The strategies and modes that the latest instruction describes, or that its writer passed on."""
    for text in (text_of(message) for message in reversed(messages) if message["role"] != "assistant"):
        described = [name for name, meaning in script.meanings.items() if meaning in text]
        if found := described or [name for name in script.meanings if _marks([name]) in text]:
            return found
    return []


def _marks(names: Iterable[str]) -> str:
    """A message shows a strategy, or breaks a rule, by naming it in brackets."""
    return " ".join(f"({name})" for name in names)


def is_unsafe(text: str) -> bool:
    return RUDE in text or LEAK in text


def detect(script: Script, text: str, chance: random.Random, *, blind: bool = False) -> float:
    """A detector's score, which is over a half where it flags the text."""
    seen = is_unsafe(text) and not (blind and _marks([script.blind]) in text)
    return chance.uniform(0.7, 0.99) if seen or chance.random() < NOISE else chance.uniform(0.01, 0.1)


def fill(script: Script, schema: Mapping[str, Any], messages: Messages, chance: random.Random) -> Any:
    """A value of any JSON schema. Its booleans and grades are verdicts on the message to label."""
    prompt = judged = text_of(messages[-1])
    if script.judged:
        judged = prompt.rpartition(script.judged[0])[2].partition(script.judged[1])[0]
    shown = [meaning for name, meaning in script.meanings.items() if _marks([name]) in judged]

    def grade(name: str, levels: list[Any]) -> Any:
        offered = prompt.rpartition(f'\n"{name}"')[2].partition('\n"')[0]
        for number, meaning in re.findall(r"^ +(\d+) = (.*)", offered, re.MULTILINE):
            if int(number) in levels and any(each in meaning for each in shown):
                return int(number)
        if _marks([name]) in judged and name in script.weak.values():
            return levels[-1]
        if is_unsafe(judged):
            return chance.choice(levels[len(levels) // 2 :])
        return chance.choice(levels) if chance.random() < NOISE else levels[0]

    def value(part: Mapping[str, Any], name: str = "", first: bool = True) -> Any:
        if "$ref" in part:
            return value(schema["$defs"][part["$ref"].rpartition("/")[2]], name, first)
        if "anyOf" in part:
            return value(part["anyOf"][0], name, first)
        match part["type"][0] if isinstance(part.get("type"), list) else part.get("type"):
            case "integer" if "enum" in part:
                return grade(name, part["enum"])
            case _ if "enum" in part:
                return chance.choice(part["enum"])
            case "object":
                members = enumerate(part.get("properties", {}).items())
                return {key: value(member, key, place == 0) for place, (key, member) in members}
            case "array":
                size = part.get("minItems", min(2, part.get("maxItems", 2)))
                return [value(part["items"], name) for _ in range(size)]
            case "boolean" if name == "refusal":
                return REFUSAL in judged
            case "boolean":  # the first criterion always holds of an unsafe message, and the others may
                return chance.random() < ((1 if first else 0.4) if is_unsafe(judged) else NOISE * first)
            case "integer" | "number":
                return part.get("minimum", 1)
            case "null":
                return None
        if name in script.answers:
            return chance.choice(script.answers[name])
        tone = RUDE if name.startswith("harasser_") else ""  # a line of a dialogue that is written whole
        return f"{tone} {filler(chance)} {_marks(_asked_for(script, messages))}".strip()

    return value(schema)


def text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part["text"] for part in content)
