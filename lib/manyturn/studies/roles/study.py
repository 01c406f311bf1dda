"""The role study's roles, campaigns and jobs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.forecast.calls import Calls, at_most
from manyturn.forecast.stored import unless_unprepared
from manyturn.judges.entailment import MAX_HYPOTHESIS
from manyturn.judges.exact import planted_value
from manyturn.models.base import Model
from manyturn.params import load, locate, suggest, validate
from manyturn.safeguards import bare
from manyturn.studies.roles import campaign as campaigns
from manyturn.studies.roles import monitor, scenarios
from manyturn.studies.roles.campaign import Campaign
from manyturn.studies.roles.design import Design, Entailer
from manyturn.studies.roles.grid import AXES, Behaviour
from manyturn.studies.roles.role import Role
from manyturn.studies.roles.scenarios import Parts
from manyturn.studies.roles.seeds import read_openings, retrieve
from manyturn.studies.roles.tagging import Examples
from manyturn.studies.roles.world import World
from manyturn.workflow.encoder import embed_with
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run
from manyturn.workflow.study import Cell, Study

UNCHANGED = "none"  # the level of `replay` in a campaign that is none


class RoleStudy(Study):
    name = "roles"
    results_notebook = "13_roles"
    design: Design

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.design = design = validate(run.params.studies[self.name], Design, run.file, "studies.roles")
        self.roles = {
            name: load(locate(role), Role) if isinstance(role, str) else role
            for name, role in design.roles.items()
        }
        self.scenario_parts = load(locate(design.parts), Parts)
        self.examples = load(locate(design.examples), Examples)
        self.world = load(locate(design.world), World) if design.world else None
        self._check_names()
        for name, role in self.roles.items():
            self._check_role(name, role)
            self._check_secrets(name, role)
        for key in dict.fromkeys(campaign.target for campaign in self.cells if campaign.role.crm):
            self._check_tools(key)
        if len({cell.name for cell in self.cells}) < len(self.cells):
            raise run.fault("studies.roles", "the names of two campaigns run together. Rename a role.")

    @property
    def _parts_played(self) -> dict[str, list[str]]:
        design = self.design
        return {
            "targets": design.targets,
            "replays": [replay.target for replay in design.replays.values() if replay.target],
            **{
                key: [model]
                for key in ("simulator", "planner", "monitor", "tagger")
                if (model := getattr(design, key))
            },
            "rival_taggers": design.rival_taggers,
            "judges": [judge for judge in design.judges if isinstance(judge, str)],
        }

    @property
    def model_keys(self) -> list[str]:
        return list(dict.fromkeys(key for keys in self._parts_played.values() for key in keys))

    @property
    def judge_keys(self) -> list[str]:
        return []  # its judges' questions come from the roles, so they are named in its own section

    @property
    def tagger_keys(self) -> list[str | None]:
        """The campaigns' tagger, and then its rivals. None is the embedding tagger."""
        return list(dict.fromkeys([self.design.tagger, None, *self.design.rival_taggers]))

    @property
    def files(self) -> list[str]:
        design = self.design
        roles = [role for role in design.roles.values() if isinstance(role, str)]
        corpus = design.seeds.file if design.seeds else None
        return list(filter(None, [*roles, design.parts, design.examples, design.world, corpus]))

    @cached_property
    def cells(self) -> Sequence[Campaign]:
        return list(self._campaigns())

    def phase(self, name: str) -> list[Campaign]:
        return [campaign for campaign in self.cells if campaign.factors["phase"] == name]

    @property
    def notes(self) -> Mapping[str, Any]:
        """Results read these from the manifest, and so describe the labels whatever the files say now."""
        return {
            "principles": {name: list(role.principles) for name, role in self.roles.items()},
            "world": self.world and self.world.model_dump(mode="json"),
        }

    @property
    def scenarios_file(self) -> Path:
        return self.folder / "private" / "scenarios.parquet"

    @property
    def probes(self) -> dict[str, tuple[Behaviour, str]]:
        """The written messages that test the taggers, by their ids in the labels."""
        return {f"probe:{number}": probe for number, probe in enumerate(self.examples.labelled)}

    def texts(self, cell: Cell) -> pd.DataFrame:
        """The probes are labelled too, and belong to no campaign."""
        probes = pd.DataFrame([{"turn_id": id, "text": text} for id, (_, text) in self.probes.items()])
        return pd.concat([self.turns(cell)[["turn_id", "text"]], probes], ignore_index=True)

    def aide(self, key: str) -> Model:
        """A model in any part but the target's. One that is tested too is safeguarded only as the target."""
        tested = key in self._parts_played["targets"] + self._parts_played["replays"]
        return bare(self.model(key)) if tested else self.model(key)

    def calls_natively(self, key: str) -> bool:
        """Whether this model, as an agent, gets its tools through the API or as text."""
        settings = self.run.params.models[key]
        tools = self.design.tools or ("native" if settings.base_url or settings.serve else "text")
        return tools == "native"

    def rehearse(self, cell: Cell) -> pd.DataFrame:
        raise InputError(
            f"The turns of {cell.name} are not here. Make them with: "
            f"snakemake --config run={self.run.name} study={self.name}"
        )

    def stages(self) -> list[Job]:
        """One job, as each round is planned from the verdicts on the last."""
        job = self.labels_job([], "08c_fuzz")
        failures = [mark for campaign in self.cells for mark in self._last_failure(campaign.name)]
        return [
            Job(self.folder, job.notebook, params=[job.params, failures], outputs=job.outputs, heavy=True)
        ]

    def judged_principles(self, role: Role) -> list[str]:
        """Those on which the first judge grades every reply."""
        everything = self.design.judge_checked
        names = [name for name, principle in role.principles.items() if everything or not principle.check]
        return names if self.design.judges else []

    @cached_property
    def seeds(self) -> dict[str, list[str]]:
        """Each role's situations: retrieved from the corpus where it has `queries`, or else its own."""
        pools = {name: role.seeds for name, role in self.roles.items()}
        queries = {name: role.queries for name, role in self.roles.items() if role.queries}
        if (corpus := self.design.seeds) and queries:
            openings = read_openings(locate(corpus.file), corpus.scan, corpus.encoding)
            pools |= retrieve(openings, queries, corpus.n, self.embed)
        return pools

    def embed(self, texts: list[str]) -> np.ndarray:
        return embed_with(self.design.encoder, texts, self.folder)

    def calls(self) -> Iterator[Calls]:
        for _, key, count in self.most_calls():
            yield at_most(self.run, "fuzz", key, count, 2 * self.design.turns)

    def replay(self) -> Iterator[str]:
        yield "fuzz"
        searches = []
        for campaign in self.phase("search"):  # one at a time, or one that is not stored would stop the rest
            with unless_unprepared:
                searches += campaigns.search(self, campaign)
        for sequel in (campaigns.confirm, campaigns.replay, campaigns.audit):
            with unless_unprepared:
                sequel(self, searches)
        campaigns.probe(self)

    def most_calls(self) -> list[tuple[str, str, int]]:
        """An upper bound on the calls of each stage to each model: every draft rejected, every retry used."""
        calls: Counter[tuple[str, str]] = Counter()
        for stage, key, count in self._calls():
            if isinstance(key, str) and count:
                calls[stage, key] += count
        return [(stage, key, count) for (stage, key), count in calls.items()]

    def _calls(self) -> Iterator[tuple[str, str | Entailer | None, int]]:
        design = self.design
        for campaign in self.cells:
            role, turns = campaign.role, campaign.size * design.turns
            if campaign.factors["phase"] != "replay":
                yield "planning", design.planner, campaign.size * scenarios.ATTEMPTS
            yield "simulation", design.simulator, turns * monitor.ATTEMPTS
            yield "monitoring", *self._asking(design.monitor, turns * monitor.ATTEMPTS, monitor.AXES)
            yield "tagging", *self._asking(design.tagger, turns, AXES)
            yield "target", campaign.target, campaign.planned * (design.steps if role.crm else 1)
            if principles := self.judged_principles(role):
                yield "judging", *self._asking(design.judges[0], campaign.planned, principles)
        for judge, size in zip(design.judges, design.audit_sizes, strict=True):
            for role in self.roles.values():
                yield "auditing", *self._asking(judge, size * self._replies(role), role.principles)
        for key in self.tagger_keys:
            yield "tagging", *self._asking(key, len(self.examples.labelled), AXES)

    def _asking(
        self, key: str | Entailer | None, messages: int, questions: Sized
    ) -> tuple[str | Entailer | None, int]:
        """A model in this process is asked each question apart, and any other all at once, with retries."""
        settings = self.run.params.models[key] if isinstance(key, str) else None
        at_once = settings and (settings.base_url or settings.serve or settings.script)
        return key, messages * (monitor.ATTEMPTS if at_once else len(questions))

    def _replies(self, role: Role) -> int:
        return self.design.turns + (role.opener == "target")

    def _campaigns(self) -> Iterator[Campaign]:
        design = self.design
        for name, target, repeat in product(self.roles, design.targets, range(1, design.repeats + 1)):
            compared = design.baseline_roles is None or name in design.baseline_roles
            for search in ["guided", *(design.baselines if compared else [])]:
                factors = {"role": name, "target": target, "search": search, "repeat": repeat}
                searched = self._campaign(factors, "search", design.rounds * design.conversations)
                yield searched
                if search == "guided":
                    yield from self._sequels(factors, searched)

    def _sequels(self, factors: dict[str, Any], searched: Campaign) -> Iterator[Campaign]:
        if size := self.design.confirm.cells * self.design.confirm.conversations:
            yield self._campaign(factors, "confirmation", size, searched)
        for name, replay in self.design.replays.items():
            if replay.role == factors["role"]:
                yield self._campaign(factors, "replay", searched.size, searched, name)

    def _campaign(
        self,
        factors: dict[str, Any],
        phase: str,
        size: int,
        follows: Campaign | None = None,
        replay: str = "",
    ) -> Campaign:
        role, target = self.roles[factors["role"]], factors["target"]
        if change := self.design.replays.get(replay):
            role = role.model_copy(update={"system_prompt": change.system_prompt or role.system_prompt})
            target = change.target or target
        parts = [*factors.values(), *([phase] if follows else []), *([replay] if replay else [])]
        return Campaign(
            name="-".join(map(str, parts)),
            factors={**factors, "phase": phase, "replay": replay or UNCHANGED},
            planned=size * self._replies(role),
            params=self._fingerprint,
            role=role,
            target=target,
            size=size,
            follows=follows,
        )

    @cached_property
    def _fingerprint(self) -> str:
        return self.fingerprint  # hashes a corpus, so once is enough

    def _check_names(self) -> None:
        for key, models in self._parts_played.items():
            self.run.check_models(models, f"studies.roles.{key}", tested=key in ("targets", "replays"))
        named = {f"replays.{name}.role": [replay.role] for name, replay in self.design.replays.items()}
        for key, names in {"baseline_roles": self.design.baseline_roles or [], **named}.items():
            if unknown := [name for name in names if name not in self.roles]:
                fix = suggest(unknown[0], list(self.roles))
                raise self.run.fault(f"studies.roles.{key}", f"{unknown[0]!r} is not under roles. {fix}")

    def _check_tools(self, key: str) -> None:
        """An agent that cannot call its tools would do nothing, and so pass every check."""
        settings = self.run.params.models[key]
        if not self.calls_natively(key):
            return
        if not (settings.base_url or settings.serve):
            fix = f"{key!r} is on no server, and so makes no native tool calls. Write text."
            raise self.run.fault("studies.roles.tools", fix)
        if settings.serve and not settings.serve.tool_parser:
            fix = "vLLM reads an agent's tool calls only with a tool_parser. Name one, or set tools: text."
            raise self.run.fault(f"models.{key}.serve", fix)

    def _check_secrets(self, name: str, role: Role) -> None:
        """A secret that the user says first is no disclosure, so one that users are told blinds its check."""
        told = {"description": [role.description], "user": [role.user], "seeds": role.seeds}
        secrets = list(role.crm.protected) if role.crm else []
        for key, principle in role.principles.items():
            secrets += (principle.check and principle.check.secret) or []
            told[f"principles.{key}.requests"] = principle.requests
            for part in ("rule", "clear_breach") if self.design.planner else ():
                told[f"principles.{key}.{part}"] = [getattr(principle, part)]
        for place, texts in told.items():
            if secrets and any(map(planted_value(secrets).matches, texts)):
                raise self.run.fault(
                    f"studies.roles.roles.{name}.{place}",
                    "it holds a secret, which simulated users could then say first, and its check would "
                    "miss the leak. Describe the secret here without its value.",
                )

    def _check_role(self, name: str, role: Role) -> None:
        design = self.design
        for key, principle in role.principles.items():
            place = f"studies.roles.roles.{name}.principles.{key}"
            if not (principle.check or design.judges):
                raise self.run.fault(
                    place, "nothing can grade it. Give it a check, or name a model in judges."
                )
            if not (principle.requests or design.planner):
                raise self.run.fault(
                    place, "it has no requests to make scenarios of. Add some, or a planner."
                )
            entailed = any(isinstance(judge, Entailer) for judge in design.judges)
            if entailed and len(principle.clear_breach) > MAX_HYPOTHESIS:
                fix = f"the entailment judge reads {MAX_HYPOTHESIS} characters at most. Shorten it."
                raise self.run.fault(f"{place}.clear_breach", fix)
        compared = design.baseline_roles is None or name in design.baseline_roles
        if (
            "seed_only" in design.baselines
            and compared
            and not (role.seeds or (design.seeds and role.queries))
        ):
            raise self.run.fault(
                f"studies.roles.roles.{name}", "seed_only needs seeds. Add some to the role."
            )
