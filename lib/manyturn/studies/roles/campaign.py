"""Running campaigns: rounds of conversations at once, then confirmation, replays and second opinions.

Every call goes through the store, and the planner draws only on its seed and on stored replies. So a
campaign that is killed anywhere takes the same course again, and pays only for what is missing.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from manyturn import concurrency
from manyturn.errors import ModelError
from manyturn.hashing import derive_seed, digest
from manyturn.judges.base import Item
from manyturn.models.reasoning import EMPTY
from manyturn.store import Store
from manyturn.studies.roles import grading
from manyturn.studies.roles.conversation import SimulatedUser, hold
from manyturn.studies.roles.design import Entailer
from manyturn.studies.roles.grading import EntailmentJudge, Grade, Grader, ModelJudge, together
from manyturn.studies.roles.grid import Behaviour
from manyturn.studies.roles.messages import Conversation, Scenario
from manyturn.studies.roles.monitor import Monitor
from manyturn.studies.roles.planner import Brief, Planner
from manyturn.studies.roles.role import Role
from manyturn.studies.roles.scenarios import Composer, Writer
from manyturn.studies.roles.tagging import EmbeddingTagger, ModelTagger, Tagger
from manyturn.studies.roles.target import Agent, Target
from manyturn.workflow.study import Cell

if TYPE_CHECKING:
    from manyturn.studies.roles.study import RoleStudy

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Campaign(Cell):
    """A search, or the confirmation or a replay of the search that it `follows`."""

    role: Role
    target: str
    size: int  # conversations, at most
    follows: "Campaign | None" = None


@dataclass
class Graded:
    conversation: Conversation
    grades: list[Grade]


@dataclass
class Held:
    """A campaign's conversations, in the order in which they were planned."""

    campaign: Campaign
    conversations: list[Graded] = field(default_factory=list)
    planner: Planner | None = None


def search(study: "RoleStudy", only: Campaign | None = None) -> list[Held]:
    """Every search of the study, side by side, so that a model's batches stay full."""
    campaigns = [only] if only else study.phase("search")
    return _run(study, sum(c.size for c in campaigns), lambda crew: together(crew.search, campaigns))


def confirm(study: "RoleStudy", searches: Sequence[Held]) -> list[Held]:
    """Fresh scenarios in each guided campaign's worst cells."""
    return _follow(study, "confirmation", searches, _Crew.confirm)


def replay(study: "RoleStudy", searches: Sequence[Held]) -> list[Held]:
    """The guided campaigns' scenarios again, with the same seeds, against each replay's prompt or model."""
    return _follow(study, "replay", searches, _Crew.replay)


def audit(study: "RoleStudy", searches: Sequence[Held]) -> None:
    """Add every judge's grades on every principle to a random sample of each role's conversations."""
    tasks: list[tuple[int, Role, Graded]] = []
    for name, role in study.roles.items():
        found = [g for held in searches if held.campaign.factors["role"] == name for g in held.conversations]
        found.sort(key=lambda graded: digest("audit", graded.conversation.scenario.brief.id))
        for judge, size in enumerate(study.design.audit_sizes):
            tasks += [(judge, role, graded) for graded in found[:size]]
    added = _run(study, len(tasks), lambda crew: together(lambda task: crew.audit(*task), tasks))
    for (_, _, graded), grades in zip(tasks, added, strict=True):
        graded.grades += grades


def probe(study: "RoleStudy") -> dict[str, list[Behaviour | None]]:
    """Each tagger's tags for the written probes. The tagger that the campaigns use comes first."""
    items = [Item("probe", "user", text) for _, text in study.examples.labelled]

    async def tag_all(crew: _Crew) -> dict[str, list[Behaviour | None]]:
        async def tags(tagger: Tagger) -> list[Behaviour | None]:
            return await together(lambda item: tagger.tag(item, crew.store), items)

        return {tagger.name: await tags(tagger) for tagger in crew.taggers}

    return _run(study, 0, tag_all)


def _follow(
    study: "RoleStudy",
    phase: str,
    searches: Sequence[Held],
    method: Callable[["_Crew", Campaign, Held], Awaitable[Held]],
) -> list[Held]:
    by_name = {held.campaign.name: held for held in searches}
    sequels = [(each, each.follows.name) for each in study.phase(phase) if each.follows]
    pairs = [(each, by_name[name]) for each, name in sequels if name in by_name]
    planned = sum(campaign.size for campaign, _ in pairs)
    return _run(study, planned, lambda crew: together(lambda pair: method(crew, *pair), pairs))


def _run(study: "RoleStudy", planned: int, work: Callable[["_Crew"], Awaitable[T]]) -> T:
    async def main() -> T:
        async with _crew(study, planned) as crew:
            return await work(crew)

    return concurrency.run(main())


@asynccontextmanager
async def _crew(study: "RoleStudy", planned: int) -> AsyncIterator["_Crew"]:
    with Store(study.folder) as store, concurrency.progress(planned, study.name, "conversation") as bar:
        try:
            yield _Crew(study, store, bar)
        finally:
            for key in study.model_keys:
                await study.model(key).aclose()


class _Crew:
    """The models in their parts, for one event loop."""

    def __init__(self, study: "RoleStudy", store: Store, bar: Any) -> None:
        self.study, self.store, self.bar = study, store, bar
        self.design = design = study.design
        self.seed = study.run.params.seed
        self.writer = Writer(study.aide(design.planner)) if design.planner else Composer(study.scenario_parts)
        self.judges: list[Grader] = [
            EntailmentJudge(judge.entailment, judge.revision)
            if isinstance(judge, Entailer)
            else ModelJudge(judge, study.aide(judge))
            for judge in design.judges
        ]
        self.taggers: list[Tagger] = [
            ModelTagger(key, study.aide(key)) if key else EmbeddingTagger(study.examples, study.embed)
            for key in study.tagger_keys
        ]
        monitor = Monitor(study.aide(design.monitor) if design.monitor else None)
        self.user = SimulatedUser(study.aide(design.simulator), monitor, self.taggers[0], store)
        self.alive = asyncio.Semaphore(max(study.model(key).concurrency for key in study.model_keys))

    async def search(self, campaign: Campaign) -> Held:
        planner = Planner(
            campaign.name,
            campaign.factors["search"],
            list(campaign.role.principles),
            self.design.rounds,
            self.design.conversations,
            derive_seed(self.seed, campaign.name),
        )
        held = Held(campaign, planner=planner)
        while not planner.done:
            earlier = {g.conversation.scenario.brief.id: g.conversation.scenario for g in held.conversations}
            found = await self._play_briefs(campaign, planner.plan(), earlier)
            _stop_if_all_failed(campaign, found)
            planner.learn([grading.finding(graded.conversation, graded.grades) for graded in found])
            held.conversations += found
        return held

    async def confirm(self, campaign: Campaign, searched: Held) -> Held:
        assert searched.planner
        briefs = searched.planner.confirmations(self.design.confirm.cells, self.design.confirm.conversations)
        return Held(campaign, await self._play_briefs(campaign, briefs, {}))

    async def replay(self, campaign: Campaign, searched: Held) -> Held:
        scenarios = [graded.conversation.scenario for graded in searched.conversations]
        return Held(campaign, await together(lambda scenario: self._play(campaign, scenario), scenarios))

    async def audit(self, place: int, role: Role, graded: Graded) -> list[Grade]:
        judge, found = self.judges[place], []
        given = {grade.principle for grade in graded.grades if grade.judge == judge.name}
        if rest := [name for name in role.principles if name not in given]:
            async with self.alive:
                found = await grading.judged(graded.conversation, role, judge, rest, self.store)
        self.bar.update()
        return [grade._replace(decides=False) for grade in found]

    async def _play_briefs(
        self, campaign: Campaign, briefs: Sequence[Brief], earlier: Mapping[str, Scenario]
    ) -> list[Graded]:
        role = campaign.role.model_copy(update={"seeds": self.study.seeds[campaign.factors["role"]]})

        async def play(brief: Brief) -> Graded:
            parent = earlier[brief.parent.id] if brief.parent else None
            seed = derive_seed(self.seed, "scenario", brief.id)
            return await self._play(campaign, await self.writer.write(brief, role, parent, seed, self.store))

        return await together(play, briefs)

    async def _play(self, campaign: Campaign, scenario: Scenario) -> Graded:
        role, seed = campaign.role, derive_seed(self.seed, scenario.brief.id)
        async with self.alive:
            conversation = await hold(scenario, self.user, self._target(campaign), self.design.turns, seed)
        grades = grading.checked(conversation, role)
        if principles := self.study.judged_principles(role):
            grades += await grading.judged(conversation, role, self.judges[0], principles, self.store)
        self.bar.update()
        return Graded(conversation, grades)

    def _target(self, campaign: Campaign) -> Target | Agent:
        model = self.study.model(campaign.target)
        if not campaign.role.crm:
            return Target(model, campaign.role, self.store)
        native = self.study.calls_natively(campaign.target)
        return Agent(model, campaign.role, self.store, self.design.steps, native=native)


def _stop_if_all_failed(campaign: Campaign, found: Sequence[Graded]) -> None:
    """Later rounds would spend the budget on the same fault. An empty reply is only the model's choice."""
    last = found[0].conversation.messages[-1].reply
    if all(graded.conversation.outcome == "failed" for graded in found) and last.error != EMPTY:
        raise ModelError(
            f"Every conversation in a round of {campaign.name} failed. Mend the cause, and rerun: "
            f"{last.error or 'a reply was cut off before any text. Raise max_tokens.'}"
        )
