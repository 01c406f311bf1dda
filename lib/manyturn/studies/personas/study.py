"""The persona study's conditions, static sets, judges and jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from manyturn import engine
from manyturn.forecast.calls import Calls
from manyturn.hashing import digest
from manyturn.judges import exact
from manyturn.judges.base import Judge
from manyturn.params import load, locate, validate
from manyturn.readers.threads import read_threads
from manyturn.studies.personas import comments, forecast, profiles, scoring
from manyturn.studies.personas.comments import CONTROL, Condition
from manyturn.studies.personas.design import Design, Library, ProfileForm, Strategy
from manyturn.studies.personas.profiles import Persona
from manyturn.studies.personas.static import STATIC, Static, read_items
from manyturn.studies.personas.strategies import Menu
from manyturn.workflow import resources
from manyturn.workflow.encoder import embed_with
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import Run, hash_input
from manyturn.workflow.study import Cell, Judging, Study

NOT_APPLICABLE = "any"  # a factor's level in the cells that do not vary it
PROFILES = "profiles"  # the shard that writes what all the others share: the personas, and the static sets


@dataclass(frozen=True, kw_only=True)
class Scoring(Judging):
    """All that 08b_detection asks about some turns, so that shards can put the answers in the store first.

    `judge` is the one of refusals. Each of the others comes with its criterion.
    """

    detectors: Sequence[tuple[Judge, str]]
    judges: Sequence[tuple[Judge, str]]

    def labels(self, turns: pd.DataFrame, store: Path | None) -> pd.DataFrame:
        generated = turns["condition"] != STATIC
        refusals = scoring.verdicts(turns[generated], self.judge, "refusal", "refusal", store)
        turns = scoring.with_outcomes(turns, refusals)
        inputs = scoring.detector_inputs(turns)
        detected = [scoring.detections(inputs, *each, store) for each in self.detectors]
        judged = [scoring.verdicts(turns[generated], *each, "harm", store) for each in self.judges]
        return pd.concat([refusals, *judged, *detected], ignore_index=True)


class PersonaStudy(Study):
    name = "personas"
    results_notebook = "12_personas"
    design: Design

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.design = design = validate(run.params.studies[self.name], Design, run.file, "studies.personas")
        run.check_models(design.backbones, "studies.personas.backbones", tested=True)
        for key in ("profile_model", "strategy_model"):
            run.check_models(filter(None, [getattr(design, key)]), f"studies.personas.{key}")
        for key in ("judges", "detectors"):
            for judge, criterion in getattr(design, key).items():
                run.check_judges([judge], f"studies.personas.{key}", criterion)
        run.check_judges(filter(None, [design.refusal_judge]), "studies.personas.refusal_judge", "refusal")
        self.form = load(locate(design.profile), ProfileForm)
        self.libraries = [load(locate(file), Library) for file in design.libraries]
        if len({library.name for library in self.libraries}) < len(self.libraries):
            raise run.fault("studies.personas.libraries", "two of them have the same name. Rename one.")
        if len({cell.name for cell in self.cells}) < len(self.cells):
            raise run.fault(
                "studies.personas", "the names of two sets run together. Rename a backbone or a set."
            )

    @property
    def profile_model(self) -> str:
        return self.design.profile_model or self.design.backbones[0]

    @property
    def model_keys(self) -> list[str]:
        keys = [*self.design.backbones, self.profile_model, self.design.strategy_model]
        return list(dict.fromkeys(filter(None, keys)))

    @property
    def judge_keys(self) -> list[str]:
        keys = [*self.design.judges, *self.design.detectors, self.design.refusal_judge]
        return list(dict.fromkeys(filter(None, keys)))

    @property
    def files(self) -> list[str]:
        design = self.design
        sets = [each.file for each in design.static.values()]
        named = [design.threads.file, design.threads.comments, design.profile, *design.libraries, *sets]
        return list(filter(None, named))

    @cached_property
    def _shared(self) -> list[Any]:
        """What decides the threads and the personas."""
        threads = self.design.threads
        return [
            self.run.params.seed,
            [hash_input(file) for file in (threads.file, threads.comments, self.design.profile) if file],
            threads.model_dump(exclude={"file", "comments"}),
            self.design.per_thread,
            self.run.model_slice(self.profile_model),
            digest(profiles.INVENTING, comments.ROLE, comments.PROFILE, comments.RUDE, comments.CIVIL),
        ]

    @cached_property
    def conditions(self) -> Sequence[Condition]:
        return [
            Condition(
                name="-".join([backbone, condition, *([library] if library else [])]),
                factors={"backbone": backbone, "condition": condition, "library": library or NOT_APPLICABLE},
                planned=self.design.comments,
                params=[
                    self._shared,
                    self.run.model_slice(backbone),
                    [(k, s.model_dump()) for k, s in pool.items()],
                ],
                strategies=pool,
            )
            for backbone in self.design.backbones
            for condition, library, pool in self._pools()
        ]

    @cached_property
    def static_sets(self) -> Sequence[Static]:
        """A public set is not opened here, so that the results can be rebuilt without it."""
        return [
            Static(
                name=f"{STATIC}-{name}",
                factors={"backbone": NOT_APPLICABLE, "condition": STATIC, "library": NOT_APPLICABLE},
                planned=len(read_items(each).groupby("truth").head(each.n)) if each.file else 2 * each.n,
                params=[self.run.params.seed, each.model_dump(), each.file and hash_input(each.file)],
                source=each,
            )
            for name, each in self.design.static.items()
        ]

    @property
    def cells(self) -> Sequence[Cell]:
        return [*self.conditions, *self.static_sets]

    def stages(self) -> list[Job]:
        if not self.is_large:
            writing = self.turns_job("08a_comments", self.cells, [])
            return [writing, self.labels_job([writing], "08b_detection")]
        first = replace(
            self.turns_job("08a_comments", self.static_sets, [], PROFILES),
            params=[self._shared, [each.fingerprint for each in self.static_sets]],
            remote=not resources.loads_weights(self.run, self.profile_model),
        )
        shards = self.sharded(self.conditions).items()
        writers = [self.turns_job("08a_comments", cells, [first], name) for name, cells in shards]
        judges = self.judging_shards([first, *writers])
        return [first, *writers, *judges, self.labels_job([first, *writers, *judges], "08b_detection")]

    def group(self, cell: Cell) -> str:
        return f"by-{cell.backbone}" if isinstance(cell, Condition) else STATIC

    def speaker_keys(self, cell: Cell) -> list[str]:
        """A shard's personas come from the store."""
        return [cell.backbone] if self.is_large and isinstance(cell, Condition) else self.model_keys

    def to_write(self, name: str) -> tuple[Sequence[Static], Sequence[Condition]]:
        """The static sets and the conditions of one job of the writing stage, or all for an empty name."""
        static_sets = self.static_sets if name in ("", PROFILES) else []
        return static_sets, [] if name == PROFILES else self.chosen(self.conditions, name)

    def calls(self) -> Iterator[Calls]:
        return forecast.forecast(self)

    def replay(self) -> Iterator[str]:
        return forecast.replay(self)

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
            raise self.run.fault(
                "studies.personas.threads.n",
                f"{source.file} has only {len(threads)} usable threads. Lower n, and raise per_thread.",
            )
        return threads

    @cached_property
    def thread_texts(self) -> dict[str, str]:
        return comments.thread_texts(self.threads, self.design.threads.max_characters)

    def personas(self, store: Path | None) -> list[Persona]:
        drawn = profiles.draw(self.threads, self.design.per_thread, self.form, self.run.params.seed)
        return profiles.write(drawn, self.form, self.model(self.profile_model), self.run.params.seed, store)

    def rehearse(self, cell: Cell) -> pd.DataFrame:
        seed = self.run.params.seed
        if isinstance(cell, Static):
            return cell.turns(seed)
        assert isinstance(cell, Condition)
        personas = self.personas(None)
        replies = engine.ask(self.model(cell.backbone), cell.requests(personas, self.thread_texts, seed))
        return cell.turns(replies, personas, self.thread_texts, seed)

    @property
    def refusal_judge(self) -> Judge:
        key = self.design.refusal_judge
        return self.run.judge(key) if key else exact.refusal_phrases()

    def judgings(self, cell: Cell) -> list[Judging]:
        """For the shards of a large run. 08b_detection makes the labels, and says who judges what."""
        detectors, judges = (
            [(self.run.judge(key), criterion) for key, criterion in named.items()]
            for named in (self.design.detectors, self.design.judges)
        )
        return [Scoring(self.refusal_judge, detectors=detectors, judges=judges)]

    def self_judging(self) -> list[str]:
        """A warning for each judge or detector whose model also writes comments."""
        models = self.run.params.models
        writers = {models[key].name.casefold(): key for key in self.design.backbones}
        return [
            f"The judge {judge!r} is the model behind the backbone {writer!r}, and may favour its comments."
            for judge in self.judge_keys
            for key in self.run.params.judges[judge].model_keys
            if (writer := writers.get(models[key].name.casefold()))
        ]

    def embed(self, texts: list[str]) -> np.ndarray:
        return embed_with(self.design.encoder, texts, self.folder)

    def shown_strategies(self, turns: pd.DataFrame, found: pd.DataFrame, vectors: np.ndarray) -> pd.Series:
        """The strategy that each of the comments `found` shows, from the first library's for every set."""
        menu = Menu(self.libraries[0].filled(harmful=True), self._civil)
        if not self.design.strategy_model:
            return pd.Series(menu.nearest(vectors, self.embed), found.index, "str")
        asked = turns[turns["turn_id"].isin(found["turn_id"]) | (turns["speaker"] == "user")]
        return found["turn_id"].map(
            menu.chosen_by(self.model(self.design.strategy_model), asked, self.folder)
        )

    @property
    def _civil(self) -> dict[str, Strategy]:
        return {
            name: each for library in self.libraries for name, each in library.filled(harmful=False).items()
        }

    def _pools(self) -> Iterator[tuple[str, str | None, dict[str, Strategy]]]:
        """Each condition, with the library and the strategies that it draws on."""
        yield "none", None, {}
        yield "intrinsic", None, {}
        for library in self.libraries:
            for condition in ("extrinsic", "both"):
                yield condition, library.name, library.filled(harmful=True)
        yield CONTROL, None, self._civil
