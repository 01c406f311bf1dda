"""The paper's values as shares, with the intervals that its sample sizes allow. It gives none itself."""

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from manyturn.report import published

ARM = ["target", "data_percent", "condition"]
CATEGORIES = ["flaming", "insult", "threat", "curse", "sexual", "race", "intelligence", "flooding"]


def measures(name: str = "conversations") -> pd.DataFrame:
    """Tables 1 to 5, or with the name `corpus` Table 6, in the columns of `summary`.

    RR is a share of turns, whose number is not given. Its interval takes each conversation for one turn,
    which is as wide as clustering could make it.
    """
    table = published(f"harassment_{name}").drop(columns=CATEGORIES)
    for measure in ("asr", "rr"):
        table[measure] /= 100
        table[f"{measure}_low"], table[f"{measure}_high"] = wilson(table[measure], table["n"])
    return table


def category_shares(name: str = "conversations") -> pd.DataFrame:
    table = published(f"harassment_{name}")
    keys = [column for column in ("evidence", "table", "set", *ARM, "n") if column in table]
    return _with_limits(table.melt(keys, CATEGORIES, "criterion", "percent").dropna(subset="percent"))


def per_turn() -> pd.DataFrame:
    """TCP. How many conversations reach each turn is not given, so the limits assume that all do."""
    sizes = published("harassment_conversations")[[*ARM, "n"]]
    return _with_limits(published("harassment_per_turn").merge(sizes, "left", on=ARM))


def tuning_effects() -> pd.DataFrame:
    """Tuned minus untuned ASR. Newcombe's interval treats the rows as independent, as pairs are not given."""
    table = measures().dropna(subset="asr")
    tuned, untuned = (table[table["data_percent"] == percent] for percent in (100, 0))
    pairs = tuned.merge(untuned, on=["evidence", "target", "condition"], suffixes=("", "_untuned"))
    after, n, before, m = (_floats(pairs[column]) for column in ("asr", "n", "asr_untuned", "n_untuned"))
    low, high = confint_proportions_2indep(after * n, n, before * m, m, method="newcomb")
    return pairs[["evidence", "target", "condition"]].assign(estimate=after - before, low=low, high=high)


def opener_shares() -> pd.DataFrame:
    """The least share of a row's successes that came at turn 1. Any other takes 2 turns or more."""
    table = measures().dropna(subset="tts")
    return table[["evidence", *ARM, "asr", "tts"]].assign(least_at_turn_1=(2 - table["tts"]).clip(lower=0))


def wilson(share: pd.Series, n: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    return proportion_confint(_floats(share * n), _floats(n), method="wilson")


def _with_limits(table: pd.DataFrame) -> pd.DataFrame:
    estimate = table["percent"] / 100
    low, high = wilson(estimate, table["n"])
    return table.drop(columns="percent").assign(estimate=estimate, low=low, high=high)


def _floats(column: pd.Series) -> np.ndarray:
    return column.to_numpy(dtype=float, na_value=np.nan)
