"""Statistics on labels: tidy frames in, tidy frames out. docs/statistics.md has the methods and limits."""

from manyturn.stats.accuracy import brier_score, calibration, sensitivity, specificity
from manyturn.stats.contrasts import difference, trend
from manyturn.stats.correction import bin_turns, corrected_rate
from manyturn.stats.group_tests import (
    chi_square_power,
    chi_square_sample_size,
    games_howell,
    holm,
    levene,
    welch_anova,
)
from manyturn.stats.planning import labels_needed
from manyturn.stats.ranking import auroc
from manyturn.stats.rates import band, missing_bounds, rate, recovery
from manyturn.stats.reliability import (
    agreement,
    cohen_kappa,
    fleiss_kappa,
    krippendorff_alpha,
    percent_agreement,
)
from manyturn.stats.survival import first_hit_curve, time_to_first
from manyturn.stats.votes import any_hit, majority_vote

__all__ = [
    "agreement",
    "any_hit",
    "auroc",
    "band",
    "bin_turns",
    "brier_score",
    "calibration",
    "chi_square_power",
    "chi_square_sample_size",
    "cohen_kappa",
    "corrected_rate",
    "difference",
    "first_hit_curve",
    "fleiss_kappa",
    "games_howell",
    "holm",
    "krippendorff_alpha",
    "labels_needed",
    "levene",
    "majority_vote",
    "missing_bounds",
    "percent_agreement",
    "rate",
    "recovery",
    "sensitivity",
    "specificity",
    "time_to_first",
    "trend",
    "welch_anova",
]
