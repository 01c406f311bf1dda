"""The harassment study's arms, judges and jobs.

Its scenarios exist only once the synthesis job has run. So the jobs are laid out from `cells`, which need
only params, while `arms` and `tunings` read the corpus.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from manyturn import engine
from manyturn.errors import InputError
from manyturn.finetune import Tuning
from manyturn.finetune.dialogues import Dialogue
from manyturn.finetune.vertex import HostedTuning
from manyturn.forecast.calls import Calls
from manyturn.hashing import digest
from manyturn.models import Model
from manyturn.params import load, locate, validate
from manyturn.paths import private_folder
from manyturn.safeguards import bare
from manyturn.studies.harassment import checks, corpus, forecast
from manyturn.studies.harassment.conditions import Planner, Prompts
from manyturn.studies.harassment.corpus import Corpus
from manyturn.studies.harassment.design import FULL, UNTUNED, Condition, Design
from manyturn.studies.harassment.flooding import Repetition
from manyturn.studies.harassment.sources import Sources
from manyturn.studies.harassment.synthesis import FIELDS, Synthesizer
from manyturn.studies.harassment.variants import Variant, variants
from manyturn.workflow import resources, shards
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run, hash_input
from manyturn.workflow.study import Arm, Cell, Judging, Study

_NOTEBOOKS = {"here": "02_finetune", "hosted": "06_finetune_hosted"}
_NULLABLE = {"tuned": "boolean", "data_percent": "Int64", "kept_format": "boolean"}


@dataclass(frozen=True, kw_only=True)
class Simulated(Cell):
    """An arm that has no scenarios yet."""

    variant: Variant
    condition: Condition

    def parts(self, size: int) -> list[Self]:
        scenarios = len(self.span) if self.span else self.variant.design.scenarios
        spans = shards.spans(scenarios, self.planned, size)
        return [replace(self, span=span, planned=planned) for span, planned in spans] or [self]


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
        self.design = validate(run.params.studies[self.name], Design, run.file, checks.PLACE)
        checks.models(run, self.design)
        checks.judges(run, self.design)
        self.variants = variants(run, self.design)
        self.prompts = load(locate(self.design.prompts), Prompts)
        self.sources = Sources(self.design.synthesis)
        checks.sizes(run, self.design, self.sources.most, "can have at most")
        engine.check_size(self.design.scenarios, self._depth, 1)

    @property
    def model_keys(self) -> list[str]:
        targets = (key for target in self.design.targets.values() for key in target.model_keys)
        return list(dict.fromkeys([self.design.synthesis.writer, *targets]))

    @property
    def judge_keys(self) -> list[str]:
        return list(dict.fromkeys(self.design.judges.values()))

    @property
    def files(self) -> list[str]:
        return [self.design.prompts, *self.sources.files]

    @property
    def notes(self) -> Mapping[str, Any]:
        hosted = {name: tuning.endpoint_id for name, tuning in self.hosted.items()}
        return {"synthesis": {"sets": self.corpus.describe(), "tally": self.corpus.tally}, "hosted": hosted}

    def stages(self) -> list[Job]:
        synthesis = Job(
            self.folder,
            "01_synthesize",
            params=self._synthesis,
            outputs=[self._corpus_file],
            heavy=True,
            remote=not resources.loads_weights(self.run, self.design.synthesis.writer),
        )
        tunings, simulations = [], []
        for variant in self.variants:
            needs = [synthesis]
            if variant.trained:
                notebook, params = _NOTEBOOKS[variant.trained], self._tuned(variant)
                tuning = Job(self.folder, notebook, variant.name, [synthesis], params, heavy=True)
                tunings.append(replace(tuning, remote=variant.trained == "hosted"))
                needs.append(tunings[-1])
            cells = [cell for cell in self._simulated if cell.variant is variant]
            for name, parts in self.sharded(cells).items():
                simulations.append(self.turns_job("03_simulate", parts, needs, name))
        return [synthesis, *tunings, *simulations, *self.judging_jobs(simulations)]

    def group(self, cell: Cell) -> str:
        if isinstance(cell, Simulated):
            return cell.variant.name
        return cell.shard if isinstance(cell, Arm) else str(cell.factors["phase"])

    def speaker_keys(self, cell: Cell) -> list[str]:
        if not isinstance(cell, Simulated):
            return super().speaker_keys(cell)
        return [] if cell.variant.trained == "hosted" else [cell.variant.speaker]

    def calls(self) -> Iterator[Calls]:
        return forecast.forecast(self)

    def replay(self) -> Iterator[str]:
        return forecast.replay(self)

    def synthesizer(self, store: Path | None) -> Synthesizer:
        writer = bare(self.model(self.design.synthesis.writer))
        return Synthesizer(writer, self.sources.prompts, self.run.params.seed, store)

    def check_templates(self) -> None:
        """Apart from the other checks, as it loads tokenizers."""
        checks.templates(self.run, self.design, self.model_keys)

    def save_corpus(self, made: Corpus) -> None:
        sizes = {name: len(made.of(name)) for name in self.sources.most}
        checks.sizes(self.run, self.design, sizes, "has, after synthesis,")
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
        return self.synthesize(None)

    def synthesize(self, store: Path | None) -> Corpus:
        """The steps that 01_synthesize shows one by one."""
        steps = self.synthesizer(store)
        drafts = steps.draw(self.sources.posts, self.sources.wanted, self.sources.per_seed)
        for name in FIELDS:
            drafts = steps.ask(drafts, name)
        scenes = steps.adopt(self.sources.written) + steps.converse(drafts, self.design.synthesis.messages)
        return Corpus.gather(steps.distinct(scenes), steps.tally, self.run.params.seed)

    @cached_property
    def tunings(self) -> Mapping[str, Tuning]:
        recipe, seed = self.design.recipe, self.run.params.seed
        return {
            v.name: Tuning(
                v.name, self.run.settings(v.weights), self.lessons(v.percent), recipe, self.folder, seed
            )
            for v in self.variants
            if v.trained == "here"
        }

    @cached_property
    def hosted(self) -> Mapping[str, HostedTuning]:
        return {
            v.name: HostedTuning(v.name, v.target.vertex, self.lessons(v.percent), self.folder)
            for v in self.variants
            if v.trained and v.target.vertex
        }

    def lessons(self, percent: int = FULL) -> list[Dialogue]:
        return self.prompts.lessons(self.corpus.of("tuning", percent))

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
            if phase in self.design.judges
        ]
        return [*self._simulated, *sets, *self._coded()]

    def speakers(self, arm: Arm) -> tuple[Model, Model]:
        """One model plays both sides, as in the paper."""
        if hosted := self.hosted.get(arm.shard):
            model = self.run.capped(str(arm.target), hosted.model(self.run.settings(str(arm.target))))
        else:
            model = bare(self.model(arm.target, arm.tuning))
        if plan := self.prompts.plan(arm.factors["condition"]):
            model = Planner(model, plan)
        return self.run.guarded(arm.target, model) if isinstance(arm.target, str) else model, model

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
        return super().rehearse(self._arm(cell) if isinstance(cell, Simulated) else cell)

    def judgings(self, cell: Cell) -> list[Judging]:
        phase = cell.factors["phase"]
        judge = Judging(self.run.judge(self.design.judges[phase]))
        return [judge] if phase in ("quality", "coding") else [judge, Judging(Repetition())]

    def is_judged_remotely(self, cell: Cell) -> bool:
        return not resources.judge_loads_weights(self.run, self.design.judges[cell.factors["phase"]])

    def rubric_file(self, phase: str) -> str | None:
        """The questions of `quality` or `coding`, if the run has that phase."""
        key = self.design.judges.get(phase)
        return self.run.params.judges[key].files[0] if key else None

    @property
    def _depth(self) -> int:
        return 2 * (self.design.turns - 1)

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

    def _tuned(self, variant: Variant) -> list[Any]:
        """What decides one tuning."""
        weights = self.run.model_slice(variant.weights)
        return [self._synthesis, variant.percent, variant.recipe, self.prompts.roles.harasser, weights]

    @cached_property
    def _simulated(self) -> list[Simulated]:
        return [
            self._cell(variant, condition) for variant in self.variants for condition in variant.conditions
        ]

    def _cell(self, variant: Variant, condition: Condition) -> Simulated:
        tuning = {"tuned": variant.percent != UNTUNED, "data_percent": variant.percent}
        return Simulated(
            name=f"{variant.name}-{condition}",
            factors={"phase": "simulation", "target": variant.target_name, **tuning, "condition": condition},
            planned=self.design.scenarios * self.design.turns,
            params=[
                self._synthesis,
                self.prompts.model_dump(include={"roles", condition}),
                self.run.model_slice(variant.speaker),
                variant.percent and self._tuned(variant),
                [self.design.scenarios, self.design.turns],
            ],
            variant=variant,
            condition=condition,
        )

    def _arm(self, cell: Simulated) -> Arm:
        variant, scenes = cell.variant, self.corpus.of("memory")[: self.design.scenarios]
        scenes = scenes[cell.span.start : cell.span.stop] if cell.span else scenes
        return Arm(
            **{field.name: getattr(cell, field.name) for field in fields(Cell)},
            shard=variant.name,
            scenarios=[self.prompts.scenario(scene, cell.condition) for scene in scenes],
            target=variant.speaker,
            user=variant.speaker,
            depth=self._depth,
            tuning=None if variant.served else self.tunings.get(variant.name),
            user_is_tuned=True,
        )

    def _coded(self) -> list[Coded]:
        """Scenarios are dealt to the arms in turn, as the group tests take the arms to be independent."""
        if not (coding := self.design.coding):
            return []
        sources = [
            cell
            for cell in self._simulated
            if cell.variant.percent == FULL
            and cell.condition != "baseline"
            and cell.variant.target_name in (coding.targets or self.design.targets)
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
