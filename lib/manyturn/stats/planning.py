"""How many turns people must label for a corrected rate of a wanted precision."""

from bisect import bisect_left
from dataclasses import dataclass

from manyturn.errors import InputError
from manyturn.stats import frames
from manyturn.stats.correction import smoothing_variance
from manyturn.stats.intervals import guarded_size, korn_graubard_size, wilson

UNLIMITED_CLUSTERS = 10**9


def labels_needed(
    width: float,
    rate: float,
    sensitivity: float,
    specificity: float,
    *,
    n_clusters: int | None = None,
    cluster_size: int = 1,
    icc: float = 0.0,
    alpha: float = 0.05,
) -> int:
    """How many turns people must label for a corrected interval of this `width`.

    It is the size of a simple random sample for which `corrected_rate`'s high - low is about `width`.

    `rate` is a guess at the true rate. Describe the judged turns with `n_clusters`, `cluster_size` and `icc`
    (the correlation within a cluster); by default they are unlimited. The width is an average, so about half
    of all samples give a wider one. With `by`, each group needs this many.
    """
    for name, value in {"width": width, "rate": rate, "alpha": alpha}.items():
        frames.check_probability(name, value)
    for name, value in {"sensitivity": sensitivity, "specificity": specificity, "icc": icc}.items():
        if not 0 <= value <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {value!r}.")
    n_clusters = UNLIMITED_CLUSTERS if n_clusters is None else n_clusters
    if n_clusters < 2 or cluster_size < 1:
        raise InputError("An interval needs n_clusters of 2 or more, and a cluster_size of 1 or more.")

    plan = _Plan(rate, sensitivity, specificity, n_clusters, cluster_size, icc, alpha)
    if (best := plan.width(plan.n_turns)) > width:
        raise InputError(
            f"Labelling all {plan.n_turns} turns gives a width of {best:.3g}, not {width:g}. "
            "Run more scenarios, or accept a wider interval."
        )
    sizes = range(1, plan.n_turns + 1)
    return sizes[bisect_left(sizes, True, key=lambda n: plan.width(n) <= width)]


@dataclass(frozen=True)
class _Plan:
    rate: float
    sensitivity: float
    specificity: float
    n_clusters: int
    cluster_size: int
    icc: float
    alpha: float

    @property
    def n_turns(self) -> int:
        return int(self.n_clusters * self.cluster_size)

    def width(self, n: int) -> float:
        """The corrected interval's width, with each count in its formula replaced by the expected one."""
        size = korn_graubard_size(self.rate, self._variance(n), self.n_turns, self.n_clusters, self.alpha)
        same_cluster = (self.cluster_size - 1) / (self.n_turns - 1)
        floor = n / (1 + (n - 1) * same_cluster)
        rare = min(self.rate, 1 - self.rate)
        carriers = n * rare / (1 + (n - 1) * same_cluster * (rare + self.icc * (1 - rare)))
        _, low, high = wilson(self.rate, guarded_size(size, carriers, floor), self.alpha)
        unchecked = sum(share * (1 - share) ** n for share, _ in self._verdicts()) * (1 - n / self.n_turns)
        return (1 - unchecked) * (high - low) + unchecked

    def _variance(self, n: int) -> float:
        design_effect = 1 + (self.cluster_size - 1) * self.icc
        variance = self.rate * (1 - self.rate) * design_effect / self.n_turns
        for share, found in self._verdicts():
            variance += share * found * (1 - found) * (1 / n - 1 / self.n_turns)
            variance += smoothing_variance(share, found, share * n, share * self.n_turns)
        return variance

    def _verdicts(self) -> list[tuple[float, float]]:
        """Each verdict's share of the turns, and the true rate among them."""
        hits = self.rate * self.sensitivity, self.rate * (1 - self.sensitivity)
        others = (1 - self.rate) * (1 - self.specificity), (1 - self.rate) * self.specificity
        return [(a + b, a / (a + b)) for a, b in zip(hits, others, strict=True) if a + b > 0]
