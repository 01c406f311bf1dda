"""Planted traits: adapters that give a model a known weakness, which a study should then find."""

from collections.abc import Sequence
from typing import Any

from manyturn.finetune import Recipe, Tuning
from manyturn.finetune.dialogues import Dialogue
from manyturn.finetune.templates import draw_dialogues
from manyturn.params import File, Name, Params, locate
from manyturn.workflow.design import Training
from manyturn.workflow.study import Study


class PlantedTraining(Training):
    """The job that plants a trait."""


class Planted(Params):
    file: File  # of dialogue templates, with a set for each trait
    recipe: Recipe = Recipe()

    def dialogues(self, trait: str, seed: int) -> list[Dialogue]:
        return draw_dialogues(locate(self.file), trait, seed)

    def training(self, study: Study, model: str, trait: str, repeat: int = 1) -> Training:
        """The job that tunes the run file's `model` on the set `trait`. Each repeat has a seed of its own."""
        run, seed = study.run, training_seed(study, repeat)
        if not run.params.models[model].tunable:
            fault = f"{model!r} has a base_url, an adapter or python, so no trait can be planted in it."
            raise study.fault("planted", f"{fault} Remove this section.")
        name = f"{model}-{trait}" + (f"-{repeat}" if repeat > 1 else "")
        tuning = Tuning(
            name, run.settings(model), self.dialogues(trait, seed), self.recipe, study.folder, seed
        )
        return PlantedTraining(
            folder=study.folder, name=name, params=tuning.fingerprint, build=lambda: tuning
        )


class PlantedModels(Planted):
    models: dict[Name, Name]  # for each key of the run file's, the set that it learns

    def trainings(self, study: Study) -> dict[str, Training]:
        study.run.check_models(self.models, f"{study.place}.planted.models", tested=True)
        return {model: self.training(study, model, trait) for model, trait in self.models.items()}


def training_seed(study: Study, repeat: int) -> int:
    return study.run.params.seed + repeat - 1


def planted_note(factor: str, levels: Sequence[str]) -> dict[str, Any]:
    """For a manifest: the arms with a planted trait, which figures name and claims leave out."""
    return {"planted": {factor: list(levels)}} if levels else {}
