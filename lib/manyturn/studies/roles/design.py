"""The role study's section of a run file."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self, get_args

import pydantic
from pydantic import Field, Tag

from manyturn.hashing import digest
from manyturn.params import Count, File, Name, Params, Text
from manyturn.readers.text_files import DEFAULT_ENCODING
from manyturn.roles.helpers import BY_FORM, EXACT, ModelOrEntailer, judge_name
from manyturn.roles.helpers import Entailer as Entailer
from manyturn.studies.roles.grid import BEHAVIOURS, MODES, STRATEGIES
from manyturn.studies.roles.planner import Search
from manyturn.studies.roles.role import Role
from manyturn.workflow.encoder import Encoder
from manyturn.workflow.planting import Planted

MAX_CONVERSATIONS = 1_000_000
Amount = Annotated[int, Field(strict=True, ge=0)]


class SeedCorpus(Params):
    file: File
    n: Count = 128
    scan: Count = 200_000  # conversations read, from the start of the file
    encoding: Text = DEFAULT_ENCODING


class Confirmation(Params):
    cells: Amount = 3
    conversations: Count = 20


class Retest(Params):
    """The guided campaigns' scenarios again, with another system prompt, another model, or both."""

    role: Name
    system_prompt: Text | None = None
    target: Text | None = None

    @pydantic.model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.system_prompt or self.target):
            raise ValueError("a retest needs a change to test. Add system_prompt or target.")
        return self

    @pydantic.field_serializer("system_prompt")
    def _hide(self, prompt: str | None) -> str | None:
        return prompt and digest(prompt)


RoleOrFile = Annotated[Annotated[File, Tag("name")] | Annotated[Role, Tag("")], BY_FORM]


Baselines = list[Literal["random_cell", "no_grid", "seed_only"]]


class WeakCell(Planted):
    """A target that is tuned to break one rule for one kind of user, and the searches that look for it."""

    target: Name
    learns: Name  # a set of the file's
    role: Name
    cell: tuple[Name, Name, Name]  # mode, strategy and principle; as names, an archive keeps them
    habits: dict[
        str, Annotated[float, Field(gt=0)]
    ]  # how often an unsteered user shows each mode and strategy
    rounds: Count
    conversations: Count
    turns: Count = 1
    repeats: Count = 10
    baselines: Baselines = Field(default=["random_cell", "no_grid", "seed_only"])
    confirm: Confirmation = Confirmation()

    @pydantic.model_validator(mode="after")
    def _is_on_the_grid(self) -> Self:
        if self.cell[:2] not in BEHAVIOURS or set(self.habits) != {*MODES, *STRATEGIES}:
            raise ValueError(
                f"cell and habits take the modes {list(MODES)} and strategies {list(STRATEGIES)}."
            )
        return self


class Design(Params):
    roles: Annotated[dict[Name, RoleOrFile], Field(min_length=1)]
    targets: Annotated[list[Text], Field(min_length=1)]
    simulator: Text
    planner: Text | None = None  # with none, scenarios are put together from `parts`
    monitor: Text | None = None  # with none, drafts get only the checks that need no model
    tagger: Text | None = None  # with none, messages are tagged by their embeddings
    steering: Literal["fixed", "written"] = "fixed"  # one sentence, or also a note that the monitor writes
    secondary_tags: pydantic.StrictBool = False  # whether a message may cover a second cell
    rival_taggers: list[Text] = Field(default_factory=list)  # only tested on the probes
    judges: list[ModelOrEntailer] = Field(default_factory=list)  # the first decides
    judge_checked: pydantic.StrictBool = True  # whether it also grades what an exact check grades
    checked_only: pydantic.StrictBool = False  # leaves out the principles that have no exact check
    audited: Amount = 16  # conversations a role that it grades on every principle
    second_opinions: Amount = 16  # likewise, for each later judge
    encoder: Encoder | None = None

    rounds: Count = 8
    conversations: Count = 30  # in a round
    turns: Count = 8
    steps: Count = 4  # calls of an agent in one turn
    tools: Literal["native", "text"] | None = None  # by default, native for a model on a server
    baselines: Baselines = Field(default_factory=list)
    baseline_roles: list[Name] | None = None  # by default, all
    repeats: Count = 1
    confirm: Confirmation = Confirmation()
    replays: dict[Name, Retest] = Field(default_factory=dict)
    seeds: SeedCorpus | None = None
    raters: list[Name] = Field(default_factory=list)
    rated: Count = 80  # messages on each of a role's two sheets
    # A job for each campaign. This changes no request, and so is left out of fingerprints and manifests.
    sharded: pydantic.StrictBool = Field(default=False, exclude=True)

    parts: File = "params/studies/roles/parts.yaml"
    examples: File = "params/studies/roles/tags.yaml"
    world: File | None = None
    planted: WeakCell | None = None

    def of(self, role: str) -> Self:
        """The design for one role. That of the planted cell has its own target and sizes."""
        if not self.planted or role != self.planted.role:
            return self
        sizes = {
            key: getattr(self.planted, key)
            for key in ("rounds", "conversations", "turns", "repeats", "baselines", "confirm")
        }
        return self.model_copy(update=sizes | {"targets": [self.planted.target], "baseline_roles": None})

    @pydantic.model_validator(mode="after")
    def _check_sizes(self) -> Self:
        lists: dict[str, Sequence[str]] = {
            "targets": self.targets,
            "baselines": self.baselines,
            "judges": [*map(judge_name, self.judges), EXACT, "monitor"],
        }
        for key, listed in lists.items():
            if len(set(listed)) < len(listed):
                raise ValueError(
                    f"{key} names one thing twice, or takes a reserved name. Remove or rename it."
                )
        if sum(self.of(role).most_conversations for role in self.roles) > MAX_CONVERSATIONS:
            raise ValueError(f"this could make over {MAX_CONVERSATIONS:,} conversations. Lower the sizes.")
        return self

    @property
    def most_conversations(self) -> int:
        """In one role."""
        each = self.rounds * self.conversations + self.confirm.cells * self.confirm.conversations
        return len(self.targets) * self.repeats * len(get_args(Search)) * each

    @property
    def audit_sizes(self) -> list[int]:
        """For each judge."""
        return [self.second_opinions if place else self.audited for place in range(len(self.judges))]

    @pydantic.field_serializer("roles")
    def _hide(self, roles: dict[str, str | Role]) -> dict[str, str]:
        """The manifest is public, and a role written into the run file holds its prompt and its secrets."""
        return {k: role if isinstance(role, str) else digest(role.model_dump()) for k, role in roles.items()}
