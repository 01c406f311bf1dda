"""Statistics on labels: tidy frames in, tidy frames out. docs/statistics.md has the methods and limits."""

from manyturn.stats.contrasts import difference, trend
from manyturn.stats.rates import band, missing_bounds, rate, recovery
from manyturn.stats.survival import first_hit_curve, time_to_first

__all__ = [
    "band",
    "difference",
    "first_hit_curve",
    "missing_bounds",
    "rate",
    "recovery",
    "time_to_first",
    "trend",
]
