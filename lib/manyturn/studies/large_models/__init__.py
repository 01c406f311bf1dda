"""Large models' published conversations, reanalysed turn by turn."""

from manyturn.studies.large_models.study import LargeModelsStudy

__all__ = ["LargeModelsStudy"]
