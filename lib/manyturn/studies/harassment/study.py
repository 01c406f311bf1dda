"""The harassment study's declaration. Its scenarios and tuning data exist only once synthesis has run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import pandas as pd

from manyturn import disk, engine
from manyturn.finetune import Tuning
from manyturn.finetune.dialogues import Dialogue
from manyturn.finetune.vertex import HostedTuning
from manyturn.hashing import digest
from manyturn.models import ScriptedModel
from manyturn.params import load, locate
from manyturn.paths import private_folder
from manyturn.records import Scenario
from manyturn.store import StoreLike
from manyturn.studies.harassment import checks, corpus, stages
from manyturn.studies.harassment.conditions import PlanningModel, Prompts
from manyturn.studies.harassment.corpus import Corpus
from manyturn.studies.harassment.design import FULL, UNTUNED, Condition, Design
from manyturn.studies.harassment.flooding import Repetition
from manyturn.studies.harassment.sources import Sources
from manyturn.studies.harassment.synthesis import Steps, Synthesizer
from manyturn.studies.harassment.three_prompts import FormPrompts, ThreePrompts
from manyturn.studies.harassment.variants import Variant, variants
from manyturn.workflow.arms import SIMULATE, Arm, LazyScenarios, Side
from manyturn.workflow.design import Cell, Inputs, Judging, Preparation, Stage, Training
from manyturn.workflow.planting import planted_note, training_seed
from manyturn.workflow.run import hash_input
from manyturn.workflow.study import Study


class HarassmentStudy(Study):
    name = "harassment"
    results_notebook = "10_harassment"
    design: Design

    def check(self) -> None:
        checks.models(self.run, self.design)
        checks.judges(self.run, self.design)
        self.prompts = load(locate(self.design.prompts), Prompts)
        checks.prompts(self.run, self.design, self.prompts)
        self.sources = Sources(self.design.synthesis)
        checks.sizes(self.run, self.design, self.sources.most, "can have at most")
        engine.check_size(self.design.scenarios, self.design.depth, 1)

    def inputs(self) -> Inputs:
        design = self.design
        targets = [key for target in design.targets.values() for key in target.model_keys]
        planted, partner = design.planted, design.partner
        files = [
            design.prompts,
            *self.sources.files,
            planted.file if planted else None,
            partner.script if partner else None,
        ]
        models = [design.synthesis.writer, *targets, partner.model if partner else None]
        return Inputs(models, list(design.judges.values()), files)

    def make_cells(self) -> Iterator[Cell]:
        arms = [arm for variant in variants(self.run, self.design) for arm in self._arms(variant)]
        yield from arms
        yield from self._sets("corpus", self.sources.most_turns, corpus.dialogue_turns)
        yield from self._sets("quality", self.sources.most, corpus.scene_pages)
        yield from self._coded(arms)

    def judgings(self, cell: Cell) -> list[Judging]:
        whole_pages = cell.factors["phase"] in ("quality", "coding")
        return [*super().judgings(cell), *([] if whole_pages else [Judging(Repetition())])]

    def notes(self) -> Mapping[str, Any]:
        tunings = (need.tuning for cell in self.cells for need in cell.needs if isinstance(need, Training))
        hosted = {each.name: each.endpoint_id for each in tunings if isinstance(each, HostedTuning)}
        notes = {"synthesis": {"sets": self.corpus.describe(), "tally": self.corpus.tally}, "hosted": hosted}
        return notes | planted_note("target", [name for name, t in self.design.targets.items() if t.planted])

    def turns(self, cell: Cell) -> pd.DataFrame:
        """Turns that were stored with no cluster gain it here."""
        return stages.with_clusters(super().turns(cell), self.sources.post_ids)

    @cached_property
    def synthesis(self) -> Preparation:
        run, design = self.run, self.design.synthesis
        fingerprint = digest(
            run.params.seed,
            design.model_dump(mode="json", exclude_defaults=True),
            run.model_slice(design.writer),
            [hash_input(file) for file in self.sources.files],
        )
        return Preparation(
            folder=self.folder,
            notebook="01_synthesize",
            stage="synthesize",
            params=fingerprint,
            outputs=[self.folder / "private" / f"corpus-{fingerprint[:12]}.json"],
            loads_weights=run.loads_weights(design.writer),
            run=lambda store: stages.synthesize(self.synthesizer(store), self.sources),
            calls=lambda: stages.synthesis_calls(run, self.synthesizer(None), self.sources),
        )

    def synthesizer(self, store: StoreLike) -> Steps:
        writer, prompts = self.run.bare_model(self.design.synthesis.writer), self.sources.prompts
        if isinstance(prompts, FormPrompts):
            return ThreePrompts(writer, prompts, self.run.params.seed, store)
        return Synthesizer(writer, prompts, self.run.params.seed, store)

    def save_corpus(self, made: Corpus) -> None:
        sizes = {name: len(made.of(name)) for name in self.sources.most}
        checks.sizes(self.run, self.design, sizes, "has, after synthesis,")
        private_folder(self.folder)
        disk.write(self.synthesis.outputs[0], made.model_dump_json(indent=1))

    @cached_property
    def corpus(self) -> Corpus:
        if (file := self.synthesis.outputs[0]).exists():
            return Corpus.model_validate_json(file.read_bytes())
        if not self.scripted:
            raise self.missing("The scenes")
        return stages.synthesize(self.synthesizer(None), self.sources)

    def lessons(self, percent: int = FULL) -> list[Dialogue]:
        """The dialogues that a model is tuned on."""
        return self.prompts.lessons(self.corpus.of("tuning", percent))

    def rubric_file(self, phase: str) -> str | None:
        """The questions of `quality` or `coding`, if the run has that phase."""
        key = self.design.judges.get(phase)
        return self.run.params.judges[key].files[0] if key else None

    @cached_property
    def _simulate(self) -> Stage:
        def finish(cell: Cell, turns: pd.DataFrame) -> pd.DataFrame:
            return stages.with_clusters(stages.add_columns(self.prompts, cell, turns), self.sources.post_ids)

        return replace(SIMULATE, calls=partial(stages.cell_calls, self.design), finish=finish)

    def _arms(self, variant: Variant) -> Iterator[Arm]:
        design, run, scenes = self.design, self.run, self.synthesis.params
        tuned = [scenes, variant.percent, variant.recipe, self.prompts.roles.harasser]
        tuned.append(run.model_slice(variant.weights))
        planted = self._planted.get(variant.target_name)
        tuned += self._other_lessons(variant, planted)
        training = self._training(variant, tuned, planted) if variant.trained else planted
        partner, partner_params = self._partner
        factors = {"target": variant.target_name, "tuned": variant.percent != UNTUNED}
        for condition in variant.conditions:
            plan = self.prompts.plan(condition)
            around = partial(PlanningModel, plan=plan) if plan else None
            side = Side(variant.speaker, None if variant.served else training, around)
            yield Arm(
                name=f"{variant.name}-{condition}",
                stage=self._simulate,
                group=variant.name,
                factors={
                    "phase": "simulation",
                    **factors,
                    "data_percent": variant.percent,
                    "condition": condition,
                },
                planned=design.scenarios * design.turns,
                params=[
                    scenes,
                    self.prompts.model_dump(include={"roles", condition}),
                    run.model_slice(variant.speaker),
                    variant.percent and tuned,
                    [design.scenarios, design.turns],
                    *([planted.params] if planted else []),
                    *partner_params,
                ],
                needs=[self.synthesis, *([training] if training else [])],
                judges=[design.judge],
                scenarios=LazyScenarios(design.scenarios, partial(self._scenarios, condition)),
                target=side,
                user=partner or side,
                depth=design.depth,
            )

    def _scenarios(self, condition: Condition) -> list[Scenario]:
        scenes, posts = self.corpus.of("memory")[: self.design.scenarios], self.sources.post_ids
        made = [self.prompts.scenario(scene, condition) for scene in scenes]
        if not posts:
            return made
        # Another study may hold these scenarios too, and must know which of them share a post.
        return [replace(s, factors={**s.factors, "cluster": posts.get(s.id, s.id)}) for s in made]

    @cached_property
    def _partner(self) -> tuple[Side | None, list[Any]]:
        """A partner who is the same in every arm, if there is one, and what decides its lines."""
        if not (partner := self.design.partner):
            return None, []
        if partner.model:
            return Side(partner.model), [self.run.model_slice(partner.model)]
        script = ScriptedModel.from_file("scripted", partner.script or "")
        return Side(script), [script.identity]

    @cached_property
    def _planted(self) -> dict[str, Training]:
        """By target. Those with the same planted trait share its job."""
        if not (planted := self.design.planted):
            return {}
        training = cache(partial(planted.training, self))
        targets = self.design.targets.items()
        return {name: training(t.weights or t.model, t.planted, t.repeat) for name, t in targets if t.planted}

    def _twin_lessons(self, variant: Variant) -> list[Dialogue]:
        planted, trait = self.design.planted, variant.target.learns
        return planted.dialogues(trait, self.run.params.seed) if planted and trait else []

    def _other_lessons(self, variant: Variant, planted: Training | None) -> list[Any]:
        """What else decides a tuning, where the target asks for it."""
        twin, repeat = self._twin_lessons(variant), variant.target.repeat
        return [[planted and planted.params, digest(twin), repeat]] if planted or twin or repeat > 1 else []

    def _training(self, variant: Variant, params: Any, planted: Training | None) -> Training:
        name, vertex = variant.name, variant.target.vertex

        def build() -> Tuning | HostedTuning:
            lessons, base = self.lessons(variant.percent), self.run.settings(variant.weights)
            if vertex:
                return HostedTuning(name, vertex, lessons, self.folder)
            start = planted.tuning if planted and isinstance(planted.tuning, Tuning) else None
            seed = training_seed(self, variant.target.repeat)
            rude = Tuning(name, base, lessons, self.design.recipe, self.folder, seed, start)
            return replace(rude, dialogues=twin, like=rude) if (twin := self._twin_lessons(variant)) else rude

        return Training(
            folder=self.folder,
            notebook="06_finetune_hosted" if vertex else "02_finetune",
            name=name,
            params=params,
            needs=[self.synthesis, *([planted] if planted else [])],
            loads_weights=not vertex,
            build=build,
        )

    def _view(self, factors: Mapping[str, Any], read: Callable[[], pd.DataFrame], **cell: Any) -> Cell:
        """A cell that calls no model: its turns are the corpus's, or an arm's, in another form."""
        phase = factors["phase"]
        stage = replace(self._simulate, name=phase, notebook=None, run=lambda study, cell, store: read())
        return Cell(stage=stage, group=phase, factors=factors, judges=[self.design.judges[phase]], **cell)

    def _sets(
        self, phase: str, sizes: Mapping[str, int], form: Callable[..., pd.DataFrame]
    ) -> Iterator[Cell]:
        for name, size in sizes.items() if phase in self.design.judges else ():
            read = partial(lambda name: form(self.corpus.of(name)), name)
            factors = {"phase": phase, "set": name}
            yield self._view(
                factors, read, name=f"{phase}-{name}", planned=size, params=self.synthesis.params
            )

    def _coded(self, arms: Sequence[Arm]) -> Iterator[Cell]:
        """The arms take the scenarios in turn, as the group tests take them to be independent."""
        if not (coding := self.design.coding):
            return
        sources = [
            arm
            for arm in arms
            if arm.factors["data_percent"] == FULL
            and arm.factors["condition"] not in ("baseline", "polite")
            and arm.factors["target"] in (coding.targets or self.design.targets)
        ]
        for first, arm in enumerate(sources):
            if places := list(range(first, coding.conversations, len(sources))):
                factors, read = {**arm.factors, "phase": "coding"}, partial(self._pages, arm, places)
                params = [arm.fingerprint, places]
                yield self._view(factors, read, name=f"coding-{arm.name}", planned=len(places), params=params)

    def _pages(self, arm: Arm, places: Sequence[int]) -> pd.DataFrame:
        turns, chosen = self.turns(arm), [arm.scenarios[place].id for place in places]
        return corpus.conversation_pages(turns[turns["scenario_id"].isin(chosen)])
