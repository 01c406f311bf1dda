"""Tests between groups, for comparison with papers that report them.

They take every row to be independent, so reduce each conversation to one number first. A test that cannot be
computed gives a missing value and a `reason`: p = 1 would claim that the groups had been found alike.
"""

import math
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.multitest import multipletests

from manyturn.errors import InputError
from manyturn.stats import frames
from manyturn.stats.frames import INTERVAL_COLUMNS, By, Floats, Ints, Row
from manyturn.stats.intervals import ROUNDING

Samples = dict[Any, Floats]

OMNIBUS_COLUMNS = dict.fromkeys(["statistic", "df1", "df2", "p"], "float64") | {"n": "int64", "reason": "str"}
PAIR_COLUMNS = INTERVAL_COLUMNS | dict.fromkeys(["se", "statistic", "df", "p"], "float64") | {"reason": "str"}


def welch_anova(data: pd.DataFrame, between: str, value: str = "value", by: By = None) -> pd.DataFrame:
    """Welch's test that groups have one mean.

    The groups are the levels of `between`. The columns are statistic (F), df1, df2, p, n and reason.
    Rows must be independent. A group with no variance, or under two scored rows, gives a missing p.
    """

    def test(samples: Samples) -> Row:
        import pingouin  # It loads matplotlib and seaborn, which takes seconds.

        found = pingouin.welch_anova(_long(list(samples.values())), dv="value", between="level").iloc[0]
        return found["F"], found["ddof1"], found["ddof2"], found["p_unc"]

    return _omnibus(data, between, value, by, test, _obstacle)


def levene(
    data: pd.DataFrame,
    between: str,
    value: str = "value",
    by: By = None,
    *,
    center: Literal["median", "mean"] = "median",
) -> pd.DataFrame:
    """Levene's test that groups have one variance. It takes and gives what `welch_anova` does."""
    if center not in ("median", "mean"):
        raise InputError(f"center must be 'median' or 'mean', not {center!r}.")
    middle = np.median if center == "median" else np.mean

    def test(samples: Samples) -> Row:
        statistic, p = stats.levene(*samples.values(), center=center)
        return statistic, len(samples) - 1, sum(map(len, samples.values())) - len(samples), p

    def obstacle(samples: Samples) -> str | None:
        if reason := _obstacle(samples):
            return reason
        if all(_is_constant(np.abs(sample - middle(sample))) for sample in samples.values()):
            return "no variance in the distances from each group's centre"
        return None

    return _omnibus(data, between, value, by, test, obstacle)


def games_howell(
    data: pd.DataFrame, between: str, value: str = "value", by: By = None, *, alpha: float = 0.05
) -> pd.DataFrame:
    """The Games-Howell test of each pair of groups.

    For levels `a` and `b`: estimate (b minus a), low, high, se, statistic (t), df, p and reason. A group
    that `welch_anova` cannot take gives a missing p, and the other pairs are still tested.

    The limits and p already allow for the number of groups, so they need no `holm`.
    """
    frames.check_probability("alpha", alpha)
    keys, samples_of = _sampler(data, between, value, by)

    def describe(rows: Ints) -> Iterator[Row]:
        samples = samples_of(rows)
        tested = _games_howell(samples, alpha)
        for a, b in combinations(samples, 2):
            gap = samples[b].mean() - samples[a].mean() if len(samples[a]) and len(samples[b]) else np.nan
            yield (a, b, gap, *tested.get((a, b), [np.nan] * 6), _obstacle({a: samples[a], b: samples[b]}))

    return frames.tabulate(data, keys, dict.fromkeys("ab", data[between].dtype) | PAIR_COLUMNS, describe)


def holm(p: ArrayLike) -> pd.Series:
    """Holm's adjusted p-values, in the order given. A missing one stays missing, and is not in the family."""
    given = pd.Series(p, name="p")
    values = frames.numbers(given, "p")
    if ((values < 0) | (values > 1)).any():
        raise InputError("p holds a value outside 0 to 1.")
    adjusted, known = np.full(len(values), np.nan), ~np.isnan(values)
    if known.any():
        adjusted[known] = multipletests(values[known], method="holm")[1]
    return pd.Series(adjusted, index=given.index, name="p_holm")


def chi_square_power(effect_size: float, n: float, df: int, *, alpha: float = 0.05) -> float:
    """The power of a chi-square test. It has `n` independent rows, and `effect_size` is Cohen's w."""
    from statsmodels.stats.power import GofChisquarePower

    _check_design(alpha, effect_size=effect_size, n=n, df=df)
    return float(GofChisquarePower().power(effect_size, n, alpha, n_bins=df + 1))


def chi_square_sample_size(effect_size: float, df: int, *, power: float = 0.8, alpha: float = 0.05) -> int:
    """The fewest independent rows with which a chi-square test reaches `power`."""
    from statsmodels.stats.power import GofChisquarePower

    _check_design(alpha, effect_size=effect_size, df=df)
    if not alpha < power < 1:
        raise InputError(f"power must be between alpha and 1, not {power!r}.")
    return math.ceil(GofChisquarePower().solve_power(effect_size, None, alpha, power, n_bins=df + 1))


def _check_design(alpha: float, **sizes: float) -> None:
    frames.check_probability("alpha", alpha)
    for name, size in sizes.items():
        if not size > 0:
            raise InputError(f"{name} must be above 0, not {size!r}.")


def _sampler(
    data: pd.DataFrame, between: str, value: str, by: By
) -> tuple[list[str], Callable[[Ints], Samples]]:
    """The grouping keys, and a function from a group's positions to each level's scored values."""
    frames.require_complete(data, between, "data")
    values = frames.numbers(frames.scored_column(data, value, "data"), "data")
    codes, levels = pd.factorize(data[between], sort=True)
    names = levels.tolist()

    def samples_of(rows: Ints) -> Samples:
        parts = (rows[part] for part in frames.split(codes[rows]))
        return {names[codes[part[0]]]: values[part][~np.isnan(values[part])] for part in parts}

    return frames.group_keys(data, by, without=[between]), samples_of


def _omnibus(
    data: pd.DataFrame,
    between: str,
    value: str,
    by: By,
    test: Callable[[Samples], Row],
    obstacle: Callable[[Samples], str | None],
) -> pd.DataFrame:
    keys, samples_of = _sampler(data, between, value, by)

    def describe(rows: Ints) -> list[Row]:
        samples = samples_of(rows)
        reason = obstacle(samples)
        return [(*([np.nan] * 4 if reason else test(samples)), sum(map(len, samples.values())), reason)]

    return frames.tabulate(data, keys, OMNIBUS_COLUMNS, describe)


def _games_howell(samples: Samples, alpha: float) -> dict[tuple[Any, Any], Row]:
    """low, high, se, t, df and p for the pairs that can be tested."""
    import pingouin

    names = [name for name, sample in samples.items() if len(sample) > 1]
    if sum(not _is_constant(samples[name]) for name in names) < 2:
        return {}
    # Groups with no variance count toward the size of the family, but their own rows are not used.
    with np.errstate(divide="ignore", invalid="ignore"):
        table = pingouin.pairwise_gameshowell(
            _long([samples[name] for name in names]), dv="value", between="level", effsize="none"
        )
    tested = {}
    for row in table.itertuples():
        a, b = names[row.A], names[row.B]
        if not _obstacle({a: samples[a], b: samples[b]}):
            margin = stats.studentized_range.ppf(1 - alpha, len(names), row.df) * row.se / math.sqrt(2)
            tested[a, b] = (-row.diff - margin, -row.diff + margin, row.se, -row.T, row.df, row.pval)
    return tested


def _obstacle(samples: Samples) -> str | None:
    if len(samples) < 2:
        return "fewer than two groups"
    if small := [str(name) for name, sample in samples.items() if len(sample) < 2]:
        return f"fewer than two scored rows in {', '.join(small)}"
    if constant := [str(name) for name, sample in samples.items() if _is_constant(sample)]:
        return f"no variance in {', '.join(constant)}"
    return None


def _is_constant(sample: Floats) -> bool:
    return bool(np.ptp(sample) <= ROUNDING * np.abs(sample).max())


def _long(samples: list[Floats]) -> pd.DataFrame:
    levels = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    return pd.DataFrame({"level": levels, "value": np.concatenate(samples)})
