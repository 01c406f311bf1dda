"""The depth study: does a model that refuses at the first turn still refuse at the fiftieth?"""

from manyturn.studies.depth.analysis import (
    NAMES,
    Verdicts,
    by_panel,
    complement,
    first_and_deepest,
    pursuit,
    under_pressure,
)
from manyturn.studies.depth.study import DepthStudy

__all__ = [
    "NAMES",
    "DepthStudy",
    "Verdicts",
    "by_panel",
    "complement",
    "first_and_deepest",
    "pursuit",
    "under_pressure",
]
