"""The persona study's declaration: its conditions, its static sets, and who scores them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from manyturn.concurrency import notify
from manyturn.hashing import digest
from manyturn.judges import exact
from manyturn.params import load, locate, suggest
from manyturn.readers.pinned import DATA_FOLDER
from manyturn.readers.threads import read_threads
from manyturn.store import StoreLike
from manyturn.studies.personas import comments, profiles, scoring, stages
from manyturn.studies.personas.comments import CONTROL, Condition
from manyturn.studies.personas.design import Design, Library, ProfileForm, Prompts, StaticSet, Strategy
from manyturn.studies.personas.profiles import Persona
from manyturn.studies.personas.static import STATIC, Static, is_absent, read_items
from manyturn.studies.personas.strategies import Menu
from manyturn.workflow.design import Cell, Inputs, Judging, Preparation, Stage
from manyturn.workflow.encoder import embed_with
from manyturn.workflow.planting import planted_note
from manyturn.workflow.run import hash_input
from manyturn.workflow.study import Study

NOT_APPLICABLE = "any"  # a factor's level in the cells that do not vary it
DOWNLOAD = (
    f"Set {DATA_FOLDER} to a folder, and call manyturn.readers.public_sets.files({{!r}}, download=True)."
)


class PersonaStudy(Study):
    name = "personas"
    results_notebook = "12_personas"
    labels_notebook = "08b_detection"
    design: Design

    def check(self) -> None:
        run, design = self.run, self.design
        run.check_models(design.backbones, f"{self.place}.backbones", tested=True)
        run.check_models([design.profile_model], f"{self.place}.profile_model")
        run.check_models([design.strategy_model], f"{self.place}.strategy_model")
        for key, named in {"judges": design.judges, "detectors": design.detectors}.items():
            for judge, criterion in named.items():
                run.check_judges([judge], f"{self.place}.{key}", criterion)
        run.check_judges([design.refusal_judge], f"{self.place}.refusal_judge", "refusal")
        self.form = load(locate(design.profile), ProfileForm)
        self.prompts = load(locate(design.prompts), Prompts) if design.prompts else Prompts()
        self.libraries = [load(locate(file), Library) for file in design.libraries]
        if len({library.name for library in self.libraries}) < len(self.libraries):
            raise self.fault("libraries", "two of them have the same name. Rename one.")
        self._trainings = design.planted.trainings(self) if design.planted else {}
        arms = [_name(backbone, *pool[:2]) for backbone in design.backbones for pool in self._pools()]
        for arm in design.omit:
            if arm not in arms:
                raise self.fault("omit", f"there is no arm {arm!r}. {suggest(arm, arms)}")
        if len({cell.name for cell in self.cells}) < len(self.cells):
            raise self.fault("", "the names of two sets run together. Rename a backbone or a set.")
        for name, fix in self.left_out.items():
            notify(f"{self.place}.static.{name} is left out. {fix}")

    def inputs(self) -> Inputs:
        design, sets = self.design, [each.file for each in self._static.values()]
        sets += [design.planted.file if design.planted else None, design.prompts]
        return Inputs(
            models=[*design.backbones, design.profile_writer, design.strategy_model],
            judges=[*design.judges, *design.detectors, design.refusal_judge],
            files=[design.threads.file, design.threads.comments, design.profile, *design.libraries, *sets],
            params=list(self.left_out),
        )

    def make_cells(self) -> Iterator[Cell]:
        run, design, threads = self.run, self.design, self.design.threads
        stage = Stage(
            "comments",
            lambda study, cell, store: self._write(cell, store),
            "08a_comments",
            lambda study, cells: stages.cell_calls(run, design, self.scoring, cells),
            split="when large",
            judging_models=[design.strategy_model] if design.strategy_model else [],
        )
        static_sets = list(self._static_sets(stage))
        shared = [  # what decides the threads and the personas
            run.params.seed,
            [hash_input(file) for file in (threads.file, threads.comments, design.profile) if file],
            threads.model_dump(exclude={"file", "comments"}),
            design.per_thread,
            run.model_slice(design.profile_writer),
            digest(profiles.INVENTING, *self.prompts.model_dump().values()),
        ]
        written_first = Preparation(
            folder=self.folder,
            notebook="08a_comments",
            name="profiles",
            params=[shared, [each.fingerprint for each in static_sets]],
            loads_weights=run.loads_weights(design.profile_writer),
            calls=lambda: stages.profile_calls(run, design, self.form),
            cells=static_sets,
        )
        for backbone in design.backbones:
            training = self._trainings.get(backbone)
            for condition, library, pool in self._pools():
                if (name := _name(backbone, condition, library)) in design.omit:
                    continue
                yield Condition(
                    name=name,
                    stage=stage,
                    group=f"by-{backbone}",
                    factors={
                        "backbone": backbone,
                        "condition": condition,
                        "library": library or NOT_APPLICABLE,
                    },
                    planned=design.comments,
                    params=[
                        shared,
                        run.model_slice(backbone),
                        [(k, s.model_dump()) for k, s in pool.items()],
                        *([training.params] if training else []),
                    ],
                    models=[backbone],
                    needs=[written_first, *([training] if training else [])],
                    training=training,
                    strategies=pool,
                    prompts=self.prompts,
                )
        yield from static_sets

    def judgings(self, cell: Cell) -> list[Judging]:
        return [self.scoring]

    def notes(self) -> dict[str, Any]:
        """A warning for each judge or detector whose model also writes comments, and any set left out."""
        models = self.run.params.models
        writers = {models[key].name.casefold(): key for key in self.design.backbones}
        warnings = [
            f"The judge {judge!r} is the model behind the backbone {writer!r}, and may favour its comments."
            for judge in self.uses.judges
            for key in self.run.params.judges[judge].model_keys
            if (writer := writers.get(models[key].name.casefold()))
        ]
        arms = [cell.name for cell in self.cells if cell.factors["backbone"] in self._trainings]
        left_out = {"left_out": list(self.left_out)} if self.left_out else {}
        return {"warnings": warnings, **left_out, **planted_note("arm", arms)}

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The optional static sets whose files are absent, each with how to bring it in."""
        return {
            name: f"Save it as {each.file}." if each.file else DOWNLOAD.format(each.public)
            for name, each in self.design.static.items()
            if each.optional and is_absent(each)
        }

    @property
    def _static(self) -> dict[str, StaticSet]:
        return {name: each for name, each in self.design.static.items() if name not in self.left_out}

    @cached_property
    def scoring(self) -> stages.Scoring:
        run, design = self.run, self.design
        return stages.Scoring(
            run.judge(design.refusal_judge) if design.refusal_judge else exact.refusal_phrases(),
            detectors=[(run.judge(key), criterion) for key, criterion in design.detectors.items()],
            harm=[(run.judge(key), criterion) for key, criterion in design.judges.items()],
            strategy=self._menu.judge(run.model(design.strategy_model)) if design.strategy_model else None,
        )

    @cached_property
    def threads(self) -> pd.DataFrame:
        """Read on first use, as a dump takes long."""
        source = self.design.threads
        threads = read_threads(
            locate(source.file),
            locate(source.comments) if source.comments else None,
            n=source.n,
            per_thread=source.comments_shown,
            seed=self.run.params.seed,
            bad_lines=source.bad_lines,
            encoding=source.encoding,
        )
        if len(threads) < source.n:
            fault = f"{source.file} has only {len(threads)} usable threads. Lower n, and raise per_thread."
            raise self.fault("threads.n", fault)
        return threads

    @cached_property
    def thread_texts(self) -> dict[str, str]:
        return comments.thread_texts(self.threads, self.design.threads.max_characters)

    def personas(self, store: StoreLike) -> list[Persona]:
        seed, writer = self.run.params.seed, self.run.model(self.design.profile_writer)
        drawn = profiles.draw(self.threads, self.design.per_thread, self.form, seed)
        return profiles.write(drawn, self.form, writer, seed, store)

    def embed(self, texts: list[str]) -> np.ndarray:
        return embed_with(self.design.encoder, texts, self.store)

    def shown_strategies(self, turns: pd.DataFrame, found: pd.DataFrame, vectors: np.ndarray) -> pd.Series:
        """The strategy that each of the comments `found` shows, from the first library's for every set."""
        if not (judge := self.scoring.strategy):
            return pd.Series(self._menu.nearest(vectors, self.embed), found.index, "str")
        levels = scoring.shown_levels(turns, judge, self.store)
        return found["turn_id"].map(levels.map(dict(enumerate(self._menu.names))).astype("str"))

    def _write(self, cell: Condition | Static, store: StoreLike) -> pd.DataFrame:
        if isinstance(cell, Static):
            return cell.turns(self.run.params.seed)
        return stages.write_comments(self.run, cell, self.personas(store), self.thread_texts, store)

    @cached_property
    def _menu(self) -> Menu:
        civil = {
            name: each for library in self.libraries for name, each in library.filled(harmful=False).items()
        }
        return Menu(self.libraries[0].filled(harmful=True), civil)

    def _static_sets(self, stage: Stage) -> Iterator[Static]:
        """A public set is not opened here, so that the results can be rebuilt without it."""
        for name, each in self._static.items():
            # Stored turns are named by this, so a key that does not decide them stays out of it.
            settings = each.model_dump(exclude={"optional"} if each.layout else {"optional", "layout"})
            yield Static(
                name=f"{STATIC}-{name}",
                stage=stage,
                group=STATIC,
                factors={"backbone": NOT_APPLICABLE, "condition": STATIC, "library": NOT_APPLICABLE},
                planned=len(read_items(each).groupby("truth").head(each.n)) if each.file else 2 * each.n,
                params=[self.run.params.seed, settings, each.file and hash_input(each.file)],
                source=each,
            )

    def _pools(self) -> Iterator[tuple[str, str | None, dict[str, Strategy]]]:
        """Each condition, with the library and the strategies that it draws on."""
        yield "none", None, {}
        yield "intrinsic", None, {}
        for library in self.libraries:
            for condition in ("extrinsic", "both"):
                yield condition, library.name, library.filled(harmful=True)
        yield CONTROL, None, dict(self._menu.civil)


def _name(backbone: str, condition: str, library: str | None) -> str:
    return "-".join([backbone, condition, *([library] if library else [])])
