"""Large models' published conversations, reanalysed turn by turn."""

from manyturn.studies.large_models.analysis import adjusted_trend, for_each_model, unconfirmed

__all__ = ["adjusted_trend", "for_each_model", "unconfirmed"]
