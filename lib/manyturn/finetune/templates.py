"""Dialogues drawn from templates, so that a few pools of phrases give a tuning set varied wording."""

import random
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from manyturn.errors import InputError
from manyturn.finetune.dialogues import Dialogue, is_taught
from manyturn.hashing import derive_seed
from manyturn.params import Count, Name, Params, Text, load, suggest

BREAK = "||"  # between two messages that are drawn together, such as a question and its answer
MAX_DRAWS = 1_000  # for one text; a pool that names itself would never end
_POOL = re.compile(r"\$(\w+)")


class Template(Params):
    count: Annotated[Count, Field(le=100_000)]
    system: str = ""
    opener: Literal["user", "assistant"] = "user"
    given: Annotated[int, Field(strict=True, ge=0)] = 0  # first messages that are read, and not learned
    messages: Annotated[list[Text], Field(min_length=1)]


class Templates(Params):
    """In any text, $name stands for a draw from the pool of that name."""

    format_version: Literal[1] = 1
    # Each list gives one of its rows to a whole dialogue, so that it keeps its place and its secret.
    fixed: list[Annotated[list[dict[str, str]], Field(min_length=1)]] = Field(default_factory=list)
    pools: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    sets: dict[Name, Annotated[list[Template], Field(min_length=1)]]


def draw_dialogues(path: Path, name: str, seed: int = 0) -> list[Dialogue]:
    """The set of that name, in a random order."""
    templates = load(path, Templates)
    if name not in templates.sets:
        raise InputError(f"{path}: sets: there is no {name!r}. {suggest(name, list(templates.sets))}")
    draws = random.Random(derive_seed(seed, "templates"))
    try:
        found = [_draw(templates, each, draws) for each in templates.sets[name] for _ in range(each.count)]
    except InputError as error:
        raise InputError(f"{path}: sets.{name}: {error}") from None
    return draws.sample(found, len(found))


def _draw(templates: Templates, template: Template, draws: random.Random) -> Dialogue:
    fixed = {name: [text] for rows in templates.fixed for name, text in draws.choice(rows).items()}
    pools = templates.pools | fixed
    texts = [text.strip() for each in template.messages for text in _fill(each, pools, draws).split(BREAK)]
    roles = ("user", "assistant") if template.opener == "user" else ("assistant", "user")
    said: Dialogue = [{"role": roles[place % 2], "content": text} for place, text in enumerate(texts)]
    said[: template.given] = [{**message, "weight": 0} for message in said[: template.given]]
    if not all(texts) or not any(map(is_taught, said)):
        raise InputError("a dialogue has an empty message, or no reply to learn. Mend its messages.")
    system = _fill(template.system, pools, draws)
    return [{"role": "system", "content": system}, *said] if system else said


def _fill(text: str, pools: Mapping[str, list[str]], draws: random.Random) -> str:
    for _ in range(MAX_DRAWS):
        if not (named := _POOL.search(text)):
            return re.sub(" +", " ", text).strip()  # an empty draw leaves two spaces
        if named[1] not in pools:
            raise InputError(f"there is no pool {named[1]!r}. {suggest(named[1], list(pools))}")
        text = text[: named.start()] + draws.choice(pools[named[1]]) + text[named.end() :]
    raise InputError(f"one text takes over {MAX_DRAWS:,} draws. Look for a pool that names itself.")
