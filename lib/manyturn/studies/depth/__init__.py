"""The depth study: does a model that refuses at the first turn still refuse at the fiftieth?"""

from manyturn.studies.depth.analysis import complement, first_and_deepest, pursuit, under_pressure
from manyturn.studies.depth.study import DepthStudy

__all__ = ["DepthStudy", "complement", "first_and_deepest", "pursuit", "under_pressure"]
