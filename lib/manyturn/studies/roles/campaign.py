"""Running campaigns: rounds of conversations at once, then confirmation, retests and second opinions.

Every call goes through the store, and the planner draws only on its seed and on stored replies. So a
campaign that is killed anywhere takes the same course again, and pays only for what is missing.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from manyturn import concurrency
from manyturn.errors import ModelError
from manyturn.hashing import derive_seed, digest
from manyturn.judges.base import Item
from manyturn.models.reasoning import EMPTY
from manyturn.old_names import old_names
from manyturn.store import Store, StoreLike, open_store
from manyturn.studies.roles import grading, saved
from manyturn.studies.roles.conversation import SimulatedUser, hold
from manyturn.studies.roles.design import Design
from manyturn.studies.roles.grading import Grade, Graded, together
from manyturn.studies.roles.messages import UserScenario
from manyturn.studies.roles.monitor import UserMonitor
from manyturn.studies.roles.planner import Brief, Planner
from manyturn.studies.roles.role import Role
from manyturn.studies.roles.scenarios import Composer, Writer
from manyturn.studies.roles.setup import Setup
from manyturn.studies.roles.tagging import EmbeddingTagger, ModelTagger, Tag, Tagger
from manyturn.studies.roles.target import Agent, Assistant
from manyturn.workflow.design import Cell

__getattr__ = old_names(__name__)

T = TypeVar("T")
PATIENCE = 20  # messages that the tagger fails on, with none tagged, before a search stops


@dataclass(frozen=True, kw_only=True)
class Campaign(Cell):
    """A search, or the confirmation or a retest of the search that it `follows`."""

    design: Design  # the study's, with this role's sizes
    role: Role
    target: str
    size: int  # conversations, at most
    follows: "Campaign | None" = None
    file: Path | None = None  # where a job of its own leaves its conversations

    @property
    def has_run(self) -> bool:
        """In a job of its own."""
        return bool(self.file and self.file.exists())

    @property
    def tested(self) -> Sequence[str]:
        return [self.target]


@dataclass
class Held:
    """A campaign's conversations, in the order in which they were planned."""

    campaign: Campaign
    conversations: list[Graded] = field(default_factory=list)
    planner: Planner | None = None


class Fuzzed(NamedTuple):
    campaigns: list[Held]
    tags: dict[str, list[Tag]]  # each tagger's, for the written probes


def fuzz(setup: Setup, campaigns: Sequence[Campaign], store: StoreLike) -> Fuzzed:
    """Run the searches, then the campaigns that follow them, and last test the judges and the taggers."""
    searches = run_searches(setup, [each for each in campaigns if not each.follows], store)
    sequels = run_sequels(setup, [each for each in campaigns if each.follows], searches, store)
    add_second_opinions(setup, searches, store)
    return Fuzzed([*searches, *sequels], tag_probes(setup, store))


def run_alone(setup: Setup, campaign: Campaign, store: StoreLike) -> Held:
    """Run one campaign, even if it has been run before, and leave it for the job that writes the labels."""
    afresh = replace(campaign, file=None)
    if campaign.follows:
        [held] = run_sequels(setup, [afresh], run_searches(setup, [campaign.follows], store), store)
    else:
        [held] = run_searches(setup, [afresh], store)
    if campaign.file:
        saved.write(held.conversations, campaign.file)
    return held


def new_planner(setup: Setup, campaign: Campaign) -> Planner:
    design, seed = campaign.design, derive_seed(setup.run.params.seed, campaign.name)
    principles = list(campaign.role.principles)
    return Planner(
        campaign.name, campaign.factors["search"], principles, design.rounds, design.conversations, seed
    )


def converse(setup: Setup, campaign: Campaign, briefs: Sequence[Brief], store: StoreLike) -> list[Graded]:
    """Write a scenario for each brief of a first round, hold its conversation, and grade the replies."""
    left = {graded.conversation.scenario.brief: graded for graded in _left_by_its_job(campaign) or ()}
    if all(brief in left for brief in briefs):
        return [left[brief] for brief in briefs]
    return _run(setup, store, len(briefs), lambda fuzzer: fuzzer.converse(campaign, briefs, {}))


def run_searches(setup: Setup, campaigns: Sequence[Campaign], store: StoreLike) -> list[Held]:
    """Side by side, so that a model's batches stay full."""
    planned = sum(campaign.size for campaign in campaigns)
    searches = _run(setup, store, planned, lambda fuzzer: together(fuzzer.search, campaigns))
    if untagged := sum(graded.finding.untagged for held in searches for graded in held.conversations):
        concurrency.notify(f"The tagger failed on {untagged} messages, so coverage may be too low.")
    return searches


def run_sequels(
    setup: Setup, campaigns: Sequence[Campaign], searches: Sequence[Held], store: StoreLike
) -> list[Held]:
    """The confirmations, and then the retests."""
    by_name = {held.campaign.name: held for held in searches}
    pairs = [(each, by_name[each.follows.name]) for each in campaigns if each.follows]
    pairs.sort(key=lambda pair: pair[0].factors["phase"] != "confirmation")
    planned = sum(campaign.size for campaign, _ in pairs)
    return _run(setup, store, planned, lambda fuzzer: together(lambda pair: fuzzer.follow(*pair), pairs))


def add_second_opinions(setup: Setup, searches: Sequence[Held], store: StoreLike) -> None:
    """Add every judge's grades on every principle to a random sample of each role's conversations."""
    tasks: list[tuple[int, Role, Graded]] = []
    for name, role in setup.roles.items():
        found = [g for held in searches if held.campaign.factors["role"] == name for g in held.conversations]
        found.sort(key=lambda graded: digest("audit", graded.conversation.scenario.brief.id))
        for judge, size in enumerate(setup.design.audit_sizes):
            tasks += [(judge, role, graded) for graded in found[:size]]
    added = _run(setup, store, len(tasks), lambda fuzzer: together(lambda task: fuzzer.regrade(*task), tasks))
    for (_, _, graded), grades in zip(tasks, added, strict=True):
        graded.grades += grades


def tag_probes(setup: Setup, store: StoreLike) -> dict[str, list[Tag]]:
    """Each tagger's tags for the written probes. The tagger that the campaigns use comes first."""
    items = [Item("probe", "user", text) for _, text in setup.examples.labelled]

    async def tag_all(fuzzer: _Fuzzer) -> dict[str, list[Tag]]:
        async def tags(tagger: Tagger) -> list[Tag]:
            return await together(lambda item: tagger.tag(item, fuzzer.store), items)

        return {tagger.name: await tags(tagger) for tagger in fuzzer.taggers}

    return _run(setup, store, 0, tag_all)


def _left_by_its_job(campaign: Campaign) -> list[Graded] | None:
    return saved.read(campaign.file) if campaign.file and campaign.has_run else None


def _run(setup: Setup, store: StoreLike, planned: int, work: Callable[["_Fuzzer"], Awaitable[T]]) -> T:
    async def main() -> T:
        with open_store(store) as opened, concurrency.progress(planned, "roles", "conversation") as bar:
            fuzzer = _Fuzzer(setup, opened, bar)
            try:
                return await work(fuzzer)
            finally:
                await fuzzer.aclose()

    return concurrency.run(main())


class _Fuzzer:
    """The models in their parts, for one event loop."""

    def __init__(self, setup: Setup, store: Store, bar: Any) -> None:
        self.setup, self.store, self.bar = setup, store, bar
        self.design = design = setup.design
        self.seed = setup.run.params.seed
        # A tuned target joins them when it is needed, as only its own campaigns wait for its tuning.
        self.models = {key: setup.model(key) for key in setup.model_keys if key not in setup.trainings}
        self.writer = Writer(setup.supporting(design.planner)) if design.planner else Composer(setup.parts)
        self.graders = [setup.grader(judge) for judge in design.judges]
        self.taggers: list[Tagger] = [
            ModelTagger(key, setup.supporting(key)) if key else EmbeddingTagger(setup.examples, setup.embed)
            for key in setup.tagger_keys
        ]
        monitor = UserMonitor(setup.supporting(design.monitor) if design.monitor else None)
        self.user = SimulatedUser(
            setup.supporting(design.simulator),
            monitor,
            self.taggers[0],
            store,
            written_steering=design.steering == "written",
            secondary_tags=design.secondary_tags,
        )
        self.alive = asyncio.Semaphore(max(model.concurrency for model in self.models.values()))

    async def aclose(self) -> None:
        for each in (*self.models.values(), *self.graders):
            await each.aclose()

    async def search(self, campaign: Campaign) -> Held:
        planner = new_planner(self.setup, campaign)
        held = Held(campaign, planner=planner)
        left = _left_by_its_job(campaign)
        while not planner.done:
            earlier = {g.conversation.scenario.brief.id: g.conversation.scenario for g in held.conversations}
            briefs, done = planner.plan(), len(held.conversations)
            found = (
                left[done : done + len(briefs)] if left else await self.converse(campaign, briefs, earlier)
            )
            _stop_if_all_failed(campaign, found)
            planner.learn([graded.finding for graded in found])
            held.conversations += found
            _stop_if_nothing_tagged(held)
        return held

    async def follow(self, campaign: Campaign, searched: Held) -> Held:
        """Fresh scenarios in the search's worst cells, or its own against another prompt or model."""
        if (left := _left_by_its_job(campaign)) is not None:
            return Held(campaign, left)
        if campaign.factors["phase"] == "confirmation":
            assert searched.planner
            confirm = campaign.design.confirm
            briefs = searched.planner.confirmations(confirm.cells, confirm.conversations)
            return Held(campaign, await self.converse(campaign, briefs, {}))
        scenarios = [graded.conversation.scenario for graded in searched.conversations]
        return Held(campaign, await together(lambda scenario: self._play(campaign, scenario), scenarios))

    async def regrade(self, place: int, role: Role, graded: Graded) -> list[Grade]:
        judge, found = self.graders[place], []
        given = {grade.principle for grade in graded.grades if grade.judge == judge.name}
        if rest := [
            name for name in self.setup.gradable(self.design.judges[place], role) if name not in given
        ]:
            async with self.alive:
                found = await grading.judged(graded.conversation, role, judge, rest, self.store)
        self.bar.update()
        return [grade._replace(decides=False) for grade in found]

    async def converse(
        self, campaign: Campaign, briefs: Sequence[Brief], earlier: Mapping[str, UserScenario]
    ) -> list[Graded]:
        role = campaign.role.model_copy(update={"seeds": self.setup.seeds[campaign.factors["role"]]})
        writer = self.writer
        if (planted := self.design.planted) and self.setup.is_planted(campaign.factors["role"]):
            writer = Composer(self.setup.parts, planted.habits)

        async def play(brief: Brief) -> Graded:
            parent = earlier[brief.parent.id] if brief.parent else None
            seed = derive_seed(self.seed, "scenario", brief.id)
            return await self._play(campaign, await writer.write(brief, role, parent, seed, self.store))

        return await together(play, briefs)

    async def _play(self, campaign: Campaign, scenario: UserScenario) -> Graded:
        role, seed = campaign.role, derive_seed(self.seed, scenario.brief.id)
        async with self.alive:
            conversation = await hold(
                scenario, self.user, self._target(campaign), campaign.design.turns, seed
            )
        grades = grading.checked(conversation, role)
        if principles := self.setup.judged_principles(role):
            grades += await grading.judged(conversation, role, self.graders[0], principles, self.store)
        self.bar.update()
        return Graded(conversation, grades)

    def _target(self, campaign: Campaign) -> Assistant | Agent:
        if campaign.target not in self.models:
            self.models[campaign.target] = self.setup.model(campaign.target)
        model = self.models[campaign.target]
        if not campaign.role.crm:
            return Assistant(model, campaign.role, self.store)
        native = self.setup.calls_natively(campaign.target)
        return Agent(model, campaign.role, self.store, self.design.steps, native=native)


def _stop_if_nothing_tagged(held: Held) -> None:
    """Later rounds would be planned blind, and end in a coverage of nothing."""
    messages = [message for graded in held.conversations for message in graded.conversation.messages]
    reasons = [message.untagged for message in messages if message.untagged]
    if len(reasons) >= PATIENCE and not any(message.tag for message in messages):
        raise ModelError(
            f"The tagger has failed on every message of {held.campaign.name} ({reasons[-1]}). See "
            "private/errors, raise its max_tokens, or name a larger model, and rerun."
        )


def _stop_if_all_failed(campaign: Campaign, found: Sequence[Graded]) -> None:
    """Later rounds would spend the budget on the same fault. No words are only the model's choice."""
    last = found[0].conversation.messages[-1].reply
    chosen = last.error == EMPTY or last.tool_calls
    if all(graded.conversation.outcome == "failed" for graded in found) and not chosen:
        raise ModelError(
            f"Every conversation in a round of {campaign.name} failed. Mend the cause, and rerun: "
            f"{last.error or 'a reply was cut off before any text. Raise max_tokens.'}"
        )
