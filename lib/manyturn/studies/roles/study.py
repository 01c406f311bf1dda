"""The role study's declaration: a campaign for each role, target and search, and those that follow one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from manyturn.params import load, locate
from manyturn.store import StoreLike
from manyturn.studies.roles import frames, sizes, validation
from manyturn.studies.roles.campaign import Campaign, fuzz
from manyturn.studies.roles.design import Design
from manyturn.studies.roles.setup import Setup
from manyturn.studies.roles.world import World
from manyturn.workflow.design import Cell, Inputs, Preparation, Stage
from manyturn.workflow.encoder import embed_with
from manyturn.workflow.planting import planted_note
from manyturn.workflow.study import Study

UNCHANGED = "none"  # the level of `replay` in a campaign that changes neither prompt nor model
CAMPAIGN_NOTEBOOK = "08e_campaigns"


class RoleStudy(Study):
    name = "roles"
    results_notebook = "13_roles"
    labels_notebook = "08c_fuzz"  # it runs the campaigns too, unless each has a job of its own
    design: Design

    def check(self) -> None:
        self.setup = Setup(self.run, self.design, self.embed)
        self.world = load(locate(self.design.world), World) if self.design.world else None
        validation.check(self.setup)
        if planted := self.design.planted:
            self.setup.trainings[planted.target] = planted.training(self, planted.target, planted.learns)
        if len({cell.name for cell in self.cells}) < len(self.cells):
            raise self.fault("", "the names of two campaigns run together. Rename a role.")

    def inputs(self) -> Inputs:
        design = self.design
        files = [
            *self.setup.role_files,
            design.parts,
            design.examples,
            design.world,
            design.planted.file if design.planted else None,
            design.seeds.file if design.seeds else None,
        ]
        return Inputs(self.setup.model_keys, self.setup.judge_keys, files)

    def make_cells(self) -> Iterator[Campaign]:
        for name in self.setup.roles:
            design = self.design.of(name)
            compared = design.baseline_roles is None or name in design.baseline_roles
            searches = ["guided", *(design.baselines if compared else [])]
            for target, repeat, search in product(design.targets, range(1, design.repeats + 1), searches):
                factors = {"role": name, "target": target, "search": search, "repeat": repeat}
                yield (searched := self._campaign(factors, "search", design.rounds * design.conversations))
                yield from self._sequels(factors, searched)

    def notes(self) -> Mapping[str, Any]:
        """Results read these from the manifest, and so describe the labels whatever the files say now."""
        return {
            "principles": {name: list(role.principles) for name, role in self.setup.roles.items()},
            "world": self.world and self.world.model_dump(mode="json"),
            **planted_note("target", list(self.setup.trainings)),
        }

    def texts(self, cell: Cell) -> pd.DataFrame:
        """The probes are labelled too, and belong to no campaign."""
        probes = pd.DataFrame([{"turn_id": id, "text": text} for id, (_, text) in self.setup.probes.items()])
        return pd.concat([self.turns(cell)[["turn_id", "text"]], probes], ignore_index=True)

    @property
    def scenarios_file(self) -> Path:
        return self.folder / "private" / "scenarios.parquet"

    def embed(self, texts: list[str]) -> np.ndarray:
        return embed_with(self.design.encoder, texts, self.store)

    @cached_property
    def _stage(self) -> Stage:
        def run(study: Study, campaign: Campaign, store: StoreLike) -> pd.DataFrame:
            chain = [replace(each, file=None) for each in (campaign.follows, campaign) if each]
            return frames.turns(self.run, fuzz(self.setup, chain, store).campaigns[-1])

        setup, first = self.setup, self.design.judges[:1]
        stage = Stage("fuzz", run, self.labels_notebook, lambda _, cells: sizes.campaign_calls(setup, cells))
        if not self.design.sharded:
            return stage
        judges = [key for key in setup.models["judges"] if key]
        return replace(
            stage,
            notebook=CAMPAIGN_NOTEBOOK,
            asks_judges=any(self.run.judge_loads_weights(key) for key in setup.judge_keys if key in first),
            judging_models=[*judges, *filter(None, setup.tagger_keys)],
            labels_itself=True,
        )

    @cached_property
    def _retrieval(self) -> Preparation | None:
        """One job embeds the corpus of seeds into the store, or every campaign's job would."""
        if not (self.design.seeds and self.design.encoder):
            return None
        return Preparation(
            folder=self.folder, notebook=CAMPAIGN_NOTEBOOK, name="seeds", params=self.fingerprint
        )

    def _sequels(self, factors: dict[str, Any], searched: Campaign) -> Iterator[Campaign]:
        """A baseline has none, unless there is a planted cell for it to confirm."""
        confirm, guided = searched.design.confirm, factors["search"] == "guided"
        if (size := confirm.cells * confirm.conversations) and (
            guided or self.setup.is_planted(factors["role"])
        ):
            yield self._campaign(factors, "confirmation", size, searched)
        for name, replay in self.design.replays.items():
            if guided and replay.role == factors["role"]:
                yield self._campaign(factors, "replay", searched.size, searched, name)

    def _campaign(
        self,
        factors: dict[str, Any],
        phase: str,
        size: int,
        follows: Campaign | None = None,
        replay: str = "",
    ) -> Campaign:
        role, target = self.setup.roles[factors["role"]], factors["target"]
        if change := self.design.replays.get(replay):
            role = role.model_copy(update={"system_prompt": change.system_prompt or role.system_prompt})
            target = change.target or target
        parts = [*factors.values(), *([phase] if follows else []), *([replay] if replay else [])]
        design, training = self.design.of(factors["role"]), self.setup.trainings.get(target)
        campaign = Campaign(
            name="-".join(map(str, parts)),
            stage=self._stage,
            factors={**factors, "target": target, "phase": phase, "replay": replay or UNCHANGED},
            planned=size * self.setup.replies(role, design),
            needs=[training] if training else [],
            design=design,
            params=self.fingerprint,
            role=role,
            target=target,
            size=size,
            follows=follows,
        )
        return self._as_shard(campaign) if self.design.sharded else campaign

    def _as_shard(self, campaign: Campaign) -> Campaign:
        """A search shares its job with the campaigns that follow it on the same model."""
        searched = campaign.follows or campaign
        return replace(
            campaign,
            models=self.setup.called_by(campaign.target),
            needs=[*campaign.needs, *filter(None, [self._retrieval, campaign.follows])],
            group=searched.name if searched.target == campaign.target else "",
            file=self.folder / "private" / "campaigns" / f"{self.turns_file(campaign).stem}.json",
        )
