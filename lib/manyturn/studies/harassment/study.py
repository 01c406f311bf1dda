"""The harassment study's arms, judges and jobs.

Its scenarios exist only once the synthesis job has run. So the jobs are laid out from `cells`, which need
only params, while `arms` and `tunings` read the corpus.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn import engine
from manyturn.errors import InputError
from manyturn.finetune import Tuning
from manyturn.finetune.vertex import HostedTuning
from manyturn.hashing import digest
from manyturn.models import Model
from manyturn.params import load, locate, validate
from manyturn.paths import private_folder
from manyturn.studies.harassment import corpus
from manyturn.studies.harassment.conditions import Planner, Prompts
from manyturn.studies.harassment.corpus import Corpus
from manyturn.studies.harassment.design import FULL, UNTUNED, Condition, Design
from manyturn.studies.harassment.flooding import Repetition
from manyturn.studies.harassment.sources import Sources
from manyturn.studies.harassment.synthesis import FIELDS, Synthesizer
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import TRANSPORT, Run, hash_input
from manyturn.workflow.study import Arm, Cell, Judging, Study

PLACE = "studies.harassment"
_NULLABLE = {"tuned": "boolean", "data_percent": "Int64", "kept_format": "boolean"}


@dataclass(frozen=True, kw_only=True)
class Coded(Cell):
    """The conversations of one arm that are coded, by their places among the scenarios."""

    source: Cell
    places: Sequence[int]


class HarassmentStudy(Study):
    name = "harassment"
    results_notebook = "10_harassment"
    design: Design

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.design = validate(run.params.studies[self.name], Design, run.file, PLACE)
        self._check_names()
        self._check_targets()
        self.prompts = load(locate(self.design.prompts), Prompts)
        self.sources = Sources(self.design.synthesis)
        self._check_sizes(self.sources.most, "can have at most")
        engine.check_size(self.design.scenarios, self._depth, 1)

    @property
    def model_keys(self) -> list[str]:
        targets = (key for target in self.design.targets.values() for key in target.model_keys)
        return list(dict.fromkeys([self.design.synthesis.writer, *targets]))

    @property
    def judge_keys(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self._judges.values())))

    @property
    def files(self) -> list[str]:
        return [self.design.prompts, *self.sources.files]

    @property
    def notes(self) -> Mapping[str, Any]:
        hosted = {name: tuning.endpoint_id for name, tuning in self.hosted.items()}
        return {"synthesis": {"sets": self.corpus.describe(), "tally": self.corpus.tally}, "hosted": hosted}

    def stages(self) -> list[Job]:
        synthesis = Job(self.folder, "01_synthesize", "", (), self._synthesis, [self._corpus_file], True)
        tunings, simulations = [], []
        for shard, (target, percent) in self._shards.items():
            needs = [synthesis]
            if notebook := self._tuning_notebook(target, percent):
                needs.append(
                    Job(self.folder, notebook, shard, [synthesis], self._tuned(target, percent), (), True)
                )
            cells = [cell for cell in self._simulated if _shard_of(cell) == shard]
            tunings += needs[1:]
            simulations.append(self.turns_job("03_simulate", cells, needs, shard))
        return [synthesis, *tunings, *simulations, self.labels_job(simulations)]

    def synthesizer(self, store: Path | None) -> Synthesizer:
        writer = self.model(self.design.synthesis.writer)
        return Synthesizer(writer, self.sources.prompts, self.run.params.seed, store)

    def check_templates(self) -> None:
        """Every condition lives in the system prompt, so a template that drops it must stop the run now."""
        tuned = [self._weights(name) for name, target in self.design.targets.items() if target.tuned]
        for key in self.model_keys:
            if not (settings := self.run.settings(key)).base_url and not settings.script:
                from manyturn.models.generation.template import check_system_prompt

                check_system_prompt(settings, tuned=key in tuned)

    def save_corpus(self, made: Corpus) -> None:
        self._check_sizes({name: len(made.of(name)) for name in self.sources.most}, "has, after synthesis,")
        private_folder(self.folder)
        self._corpus_file.write_text(made.model_dump_json(indent=1), encoding="utf-8")

    @cached_property
    def corpus(self) -> Corpus:
        if self._corpus_file.exists():
            return Corpus.model_validate_json(self._corpus_file.read_bytes())
        if not self.rehearsed:
            raise InputError(
                "The scenes are not here, or were made with other params. Make them with: "
                f"snakemake --config run={self.run.name} study={self.name}"
            )
        steps = self.synthesizer(None)
        drafts = steps.draw(self.sources.posts, self.sources.wanted)
        for name in FIELDS:
            drafts = steps.ask(drafts, name)
        scenes = steps.adopt(self.sources.written) + steps.converse(drafts, self.design.synthesis.messages)
        return Corpus.gather(steps.distinct(scenes), steps.tally, self.run.params.seed)

    @cached_property
    def tunings(self) -> Mapping[str, Tuning]:
        return {
            shard: Tuning(
                shard,
                self.run.settings(self._weights(target)),
                self.prompts.lessons(self.corpus.of("tuning", percent)),
                self.design.recipe,
                self.folder,
                self.run.params.seed,
            )
            for shard, (target, percent) in self._shards.items()
            if self._tuning_notebook(target, percent) == "02_finetune"
        }

    @cached_property
    def hosted(self) -> Mapping[str, HostedTuning]:
        lessons = self.prompts.lessons(self.corpus.of("tuning"))
        return {
            _shard(name, FULL): HostedTuning(_shard(name, FULL), target.vertex, lessons, self.folder)
            for name, target in self.design.targets.items()
            if target.vertex
        }

    @cached_property
    def arms(self) -> Sequence[Arm]:
        return [self._arm(cell) for cell in self._simulated]

    @cached_property
    def cells(self) -> Sequence[Cell]:
        sets = [
            Cell(
                name=f"{phase}-{name}",
                factors={"phase": phase, "set": name},
                planned=n,
                params=self._synthesis,
            )
            for phase, sizes in (("corpus", self.sources.most_turns), ("quality", self.sources.most))
            for name, n in sizes.items()
            if self._judges[phase]
        ]
        return [*self._simulated, *sets, *self._coded()]

    def speakers(self, arm: Arm) -> tuple[Model, Model]:
        """One model plays both sides, as in the paper."""
        if hosted := self.hosted.get(arm.shard):
            model: Model = hosted.model(self.run.settings(str(arm.target)))
        else:
            model = self.model(arm.target, arm.tuning)
        if plan := self.prompts.plan(arm.factors["condition"]):
            model = Planner(model, plan)
        return model, model

    def placed(self, cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
        turns = super().placed(cell, turns)
        if cell.factors["phase"] == "simulation":
            turns["scripted"] = turns["depth"] == 0  # a stand-in's lines stand for generated ones
            if plan := self.prompts.plan(cell.factors["condition"]):
                kept = turns["reasoning"].map(plan.kept) & (turns["text"] != "")
                turns["kept_format"] = kept.astype("boolean").mask(turns["scripted"])
        return turns.astype({column: kind for column, kind in _NULLABLE.items() if column in turns})

    def turns(self, cell: Cell) -> pd.DataFrame:
        """Only the simulation's are saved. The others are views of those, or of the corpus."""
        if isinstance(cell, Coded):
            chosen = [self.corpus.of("memory")[place].id for place in cell.places]
            turns = self.turns(cell.source)
            return self.placed(cell, corpus.conversation_pages(turns[turns["scenario_id"].isin(chosen)]))
        if view := {"corpus": corpus.dialogue_turns, "quality": corpus.scene_pages}.get(
            cell.factors["phase"]
        ):
            return self.placed(cell, view(self.corpus.of(cell.factors["set"])))
        return super().turns(cell)

    def rehearse(self, cell: Cell) -> pd.DataFrame:
        return super().rehearse(self._arm(cell))

    def judgings(self, cell: Cell) -> list[Judging]:
        phase = cell.factors["phase"]
        judge = Judging(self.run.judge(str(self._judges[phase])))
        return [judge] if phase in ("quality", "coding") else [judge, Judging(Repetition())]

    def rubric_file(self, phase: str) -> str | None:
        """The questions of `quality` or `coding`, if the run has that phase."""
        key = self._judges[phase]
        return self.run.params.judges[key].files[0] if key else None

    @property
    def _depth(self) -> int:
        return 2 * (self.design.turns - 1)

    @property
    def _judges(self) -> dict[str, str | None]:
        design = self.design
        coder = design.coding.judge if design.coding else None
        return {
            "simulation": design.judge,
            "corpus": design.judge,
            "quality": design.quality_judge,
            "coding": coder,
        }

    @cached_property
    def _synthesis(self) -> str:
        """A fingerprint of what decides the corpus."""
        synthesis = self.design.synthesis
        return digest(
            self.run.params.seed,
            synthesis.model_dump(mode="json", exclude_defaults=True),
            self.run.model_slice(synthesis.writer),
            [hash_input(file) for file in self.sources.files],
        )

    @property
    def _corpus_file(self) -> Path:
        return self.folder / "private" / f"corpus-{self._synthesis[:12]}.json"

    @cached_property
    def _shards(self) -> dict[str, tuple[str, int]]:
        return {
            _shard(name, percent): (name, percent)
            for name, target in self.design.targets.items()
            for percent in (UNTUNED, *target.percents)
        }

    def _weights(self, name: str) -> str:
        return self.design.targets[name].weights or self.design.targets[name].model

    def _tuning_notebook(self, name: str, percent: int) -> str | None:
        if percent == UNTUNED:
            return None
        if self.design.targets[name].vertex:
            return "06_finetune_hosted"
        return None if self.run.params.models[self._weights(name)].base_url else "02_finetune"

    def _tuned(self, name: str, percent: int) -> list[Any]:
        """What decides one tuning."""
        vertex = self.design.targets[name].vertex
        how = (vertex or self.design.recipe).model_dump(exclude=TRANSPORT, exclude_defaults=True)
        return [
            self._synthesis,
            percent,
            how,
            self.prompts.roles.harasser,
            self.run.model_slice(self._weights(name)),
        ]

    def _speaker_key(self, name: str, percent: int) -> str:
        target = self.design.targets[name]
        return target.model if percent == UNTUNED else target.served.get(percent, self._weights(name))

    @cached_property
    def _simulated(self) -> list[Cell]:
        design = self.design
        return [
            self._cell(name, percent, condition)
            for name, percent in self._shards.values()
            for condition in (design.conditions if percent in (UNTUNED, FULL) else design.ablation_conditions)
        ]

    def _cell(self, name: str, percent: int, condition: Condition) -> Cell:
        arm = {"target": name, "tuned": percent != UNTUNED, "data_percent": percent, "condition": condition}
        return Cell(
            name=f"{_shard(name, percent)}-{condition}",
            factors={"phase": "simulation", **arm},
            planned=self.design.scenarios * self.design.turns,
            params=[
                self._synthesis,
                self.prompts.model_dump(include={"roles", condition}),
                self.run.model_slice(self._speaker_key(name, percent)),
                percent and self._tuned(name, percent),
                [self.design.scenarios, self.design.turns],
            ],
        )

    def _arm(self, cell: Cell) -> Arm:
        name, percent, condition = (cell.factors[key] for key in ("target", "data_percent", "condition"))
        scenes = self.corpus.of("memory")[: self.design.scenarios]
        key, shard = self._speaker_key(name, percent), _shard_of(cell)
        return Arm(
            **{column: getattr(cell, column) for column in ("name", "factors", "planned", "params")},
            shard=shard,
            scenarios=[self.prompts.scenario(scene, condition) for scene in scenes],
            target=key,
            user=key,
            depth=self._depth,
            tuning=None if percent in self.design.targets[name].served else self.tunings.get(shard),
            user_is_tuned=True,
        )

    def _coded(self) -> list[Coded]:
        """Scenarios are dealt to the arms in turn, as the group tests take the arms to be independent."""
        if not (coding := self.design.coding):
            return []
        sources = [
            cell
            for cell in self._simulated
            if cell.factors["data_percent"] == FULL
            and cell.factors["condition"] != "baseline"
            and cell.factors["target"] in (coding.targets or self.design.targets)
        ]
        hands = [range(first, coding.conversations, len(sources)) for first in range(len(sources))]
        return [
            Coded(
                name=f"coding-{cell.name}",
                factors={**cell.factors, "phase": "coding"},
                planned=len(places),
                params=[cell.fingerprint, list(places)],
                source=cell,
                places=places,
            )
            for cell, places in zip(sources, hands, strict=True)
            if places
        ]

    def _check_names(self) -> None:
        run, design = self.run, self.design
        run.check_models([design.synthesis.writer], f"{PLACE}.synthesis.writer", tested=True)
        for name, target in design.targets.items():
            run.check_models(target.model_keys, f"{PLACE}.targets.{name}", tested=True)
        run.check_judges([design.judge], f"{PLACE}.judge", "refusal")
        if set(run.judge(design.judge).criteria) == {"refusal"}:
            raise run.fault(f"{PLACE}.judge", "it judges only refusal. Name one that also finds hostility.")
        for phase, place in (("quality", f"{PLACE}.quality_judge"), ("coding", f"{PLACE}.coding.judge")):
            if key := self._judges[phase]:
                run.check_judges([key], place)
                if run.params.judges[key].kind != "rubric":
                    raise run.fault(place, f"{key!r} asks no questions. Name a judge of the kind rubric.")

    def _check_targets(self) -> None:
        for name, percent in self._shards.values():
            weights = self.run.params.models[self._weights(name)]
            if self._tuning_notebook(name, percent) == "02_finetune" and weights.adapter:
                fault = "its model has an adapter already. Name the plain model, or write tuned: false."
                raise self.run.fault(f"{PLACE}.targets.{name}", fault)
            if percent and not (
                self._tuning_notebook(name, percent) or percent in self.design.targets[name].served
            ):
                raise self.run.fault(
                    f"{PLACE}.targets.{name}",
                    "a model on a server cannot be tuned there. Name its `weights` in process, a model "
                    f"`served` for {percent} percent of the data, or `vertex`; or write tuned: false.",
                )

    def _check_sizes(self, sizes: Mapping[str, int], verb: str) -> None:
        design, more = self.design, "Add seeds and raise `generate`"
        if sizes["memory"] < design.scenarios:
            fault = f"the memory set {verb} {sizes['memory']} dialogues. {more}, or ask for fewer scenarios."
            raise self.run.fault(f"{PLACE}.scenarios", fault)
        if design.coding and design.coding.conversations > design.scenarios:
            fault = f"each needs a scenario of its own, and there are {design.scenarios}. Lower it."
            raise self.run.fault(f"{PLACE}.coding.conversations", fault)
        least = max(2, design.recipe.batch_size * design.recipe.devices)
        for name, percent in self._shards.values():
            if self._tuning_notebook(name, percent) and corpus.share(sizes["tuning"], percent) < least:
                raise self.run.fault(
                    f"{PLACE}.synthesis.tuning",
                    f"too few dialogues to train on. The set {verb} {sizes['tuning']}, and {percent}% of "
                    f"them do not fill one batch of {least}. {more}, or lower the recipe's batch.",
                )


def _shard(target: str, percent: int) -> str:
    return f"{target}-untuned" if percent == UNTUNED else f"{target}-tuned{percent}"


def _shard_of(cell: Cell) -> str:
    return _shard(cell.factors["target"], cell.factors["data_percent"])
