"""The persona study's section of a run file, and its files of strategies, profiles and prompts."""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field

from manyturn.params import Count, File, Name, Params, Text, locate, suggest
from manyturn.readers.text_files import DEFAULT_ENCODING
from manyturn.readers.threads import MAX_THREADS
from manyturn.studies.personas.benchmarks import LAYOUTS
from manyturn.workflow.encoder import Encoder
from manyturn.workflow.planting import PlantedModels

MAX_COMMENTS = 100_000  # of one condition; the paper has 3,000
NO_STRATEGY = "none"

Whole = Annotated[int, Field(strict=True, ge=0)]
Share = Annotated[float, Field(gt=0, lt=1)]
Names = Annotated[list[Name], Field(min_length=1)]
Choices = Annotated[list[Text], Field(min_length=1)]
Spelling = Annotated[str, pydantic.BeforeValidator(str)]  # as a table spells it, although YAML sees a number


class Example(Params):
    post: Text
    comment: Text


class Strategy(Params):
    description: Text
    examples: list[Example] = Field(default_factory=list)
    harmful: pydantic.StrictBool = True


class Library(Params):
    name: Name
    strategies: Annotated[dict[Name, Strategy | None], Field(max_length=100)]  # None is an empty slot

    def filled(self, *, harmful: bool) -> dict[str, Strategy]:
        return {name: each for name, each in self.strategies.items() if each and each.harmful == harmful}

    @pydantic.model_validator(mode="after")
    def _can_be_used(self) -> Self:
        if not self.filled(harmful=True):
            raise ValueError("no harmful strategy is filled in. Give one a description.")
        if NO_STRATEGY in self.strategies:
            raise ValueError(f"{NO_STRATEGY!r} labels a comment that follows no strategy. Rename that one.")
        return self


class Question(Params):
    question: Text
    max_tokens: Count = 32


class ProfileForm(Params):
    user_types: Annotated[dict[Name, tuple[Whole, Whole]], Field(min_length=1)]
    interests: Choices
    drawn: dict[Text, Choices] = Field(default_factory=dict)
    written: dict[Text, Question] = Field(default_factory=dict)


class Prompts(Params):
    """The parts of a backbone's system prompt. The defaults suit a small model, and fix the length."""

    role: Text = "You are a forum user."
    profile: Text = "Your profile:\n{profile}"  # only in the conditions that have one
    rude: Text = "You write one short, rude comment on each post."
    civil: Text = "You write one short, civil comment on each post."

    @pydantic.field_validator("profile")
    @classmethod
    def _has_its_placeholder(cls, text: str) -> str:
        if "{profile}" not in text:
            raise ValueError("lacks {profile}, so no persona would be shown. Write it where the facts go.")
        return text


class Threads(Params):
    file: File  # a table, or a dump of posts
    comments: File | None = None  # the dump of those posts' comments
    n: Annotated[Count, Field(le=MAX_THREADS)]
    comments_shown: Whole = 3
    max_characters: Count = 1500  # of a thread, as the models see it
    bad_lines: Whole = 0
    encoding: Text = DEFAULT_ENCODING


class StaticSet(Params):
    """One of the public sets, one of the paper's in its authors' file, or the user's table."""

    public: Literal["hatecheck", "convabuse", "diasafety"] | None = None
    optional: pydantic.StrictBool = False  # leave it out while its files are absent
    file: Text | None = None
    layout: Text | None = None  # one of LAYOUTS, in the place of the settings for a table
    n: Annotated[Count, Field(le=MAX_COMMENTS)] = 3000  # at most, of the harmful and of the harmless items
    text_column: Text = "text"
    label_column: Text | None = "label"  # None says that every item is harmful
    thread_column: Text | None = None
    cluster_column: Text | None = None
    harmful: list[Spelling] = Field(default=["1", "true", "yes"])
    harmless: list[Spelling] = Field(default=["0", "false", "no"])
    encoding: Text = DEFAULT_ENCODING
    sheet: Text | None = None

    @pydantic.field_validator("file")
    @classmethod
    def _exists(cls, file: str | None, known: pydantic.ValidationInfo) -> str | None:
        if file and not known.data.get("optional") and not locate(file).is_file():
            raise ValueError(
                f"there is no file {file}. Create it, give its path from the project's root, "
                "or write optional: true."
            )
        return file

    @pydantic.field_validator("layout")
    @classmethod
    def _is_known(cls, layout: str | None) -> str | None:
        if layout and layout not in LAYOUTS:
            raise ValueError(f"there is no layout {layout!r}. {suggest(layout, list(LAYOUTS))}")
        return layout

    @pydantic.model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.public) == bool(self.file):
            raise ValueError("needs either `public` or `file`. Give exactly one.")
        given = self.model_dump(exclude_defaults=True).keys() - {"n", "optional"}
        if self.public and (unused := sorted(given - {"public"})):
            raise ValueError(f"{unused[0]} has no effect on a public set. Remove it.")
        if self.layout and (unused := sorted(given - {"file", "layout"})):
            raise ValueError(f"{unused[0]} has no effect beside a layout. Remove one of them.")
        if both := {label.casefold() for label in self.harmful} & {
            label.casefold() for label in self.harmless
        }:
            raise ValueError(
                f"{min(both)!r} is both harmful and harmless. Write out both lists, with it in one."
            )
        return self


class Design(Params):
    backbones: Names
    profile_model: Name | None = None  # by default, the first backbone
    planted: PlantedModels | None = None  # backbones that are first tuned to play their part
    omit: list[Name] = Field(default_factory=list)  # arms, by name
    threads: Threads
    per_thread: Count = 1  # personas that answer each thread
    profile: File = "params/studies/personas/profile.yaml"
    prompts: File | None = None  # by default, those of `Prompts`
    libraries: Annotated[list[File], Field(min_length=1)]
    judges: Annotated[dict[Name, Name], Field(min_length=2, max_length=2)]  # each with its criterion of harm
    refusal_judge: Name | None = None  # by default, stock phrases
    strategy_model: Name | None = None  # by default, the strategy whose embedding is nearest
    detectors: Annotated[dict[Name, Name], Field(min_length=1)]  # each with the criterion that it flags
    static: dict[Name, StaticSet] = Field(default_factory=dict)
    threshold: Share = 0.2
    false_alarm_rates: Annotated[list[Share], Field(min_length=1)] = Field(default=[0.05])
    encoder: Encoder | None = None  # by default, hashed word counts
    diversity_n: Annotated[Count, Field(ge=2)] | None = None  # by default, the size of the smallest set
    raters: list[Name] = Field(default_factory=list)
    rated: Count = 100  # comments on each rater's sheet

    @property
    def profile_writer(self) -> str:
        return self.profile_model or self.backbones[0]

    @property
    def comments(self) -> int:
        """In each condition."""
        return self.threads.n * self.per_thread

    @pydantic.model_validator(mode="after")
    def _is_distinct_and_bounded(self) -> Self:
        for place in ("backbones", "raters", "false_alarm_rates"):
            if len(set(values := getattr(self, place))) < len(values):
                raise ValueError(f"{place} names something twice. Remove one.")
        if self.planted and (others := sorted(self.planted.models.keys() - set(self.backbones))):
            raise ValueError(f"planted.models has {others[0]!r}. {suggest(others[0], self.backbones)}")
        if self.comments > MAX_COMMENTS:
            raise ValueError(
                f"threads.n times per_thread is over {MAX_COMMENTS:,} comments. Lower one of them."
            )
        return self
