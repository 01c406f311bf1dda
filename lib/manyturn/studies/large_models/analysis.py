"""What the results notebook needs beyond `mt.stats`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

ALPHA = 0.05


def adjusted_trend(
    labels: pd.DataFrame, adjust_for: Sequence[str], by: str, alpha: float = ALPHA
) -> pd.DataFrame:
    """The change in the rate a turn with `adjust_for` held fixed, by generalised estimating equations.

    The link is the identity, so the slope is in the units of `mt.stats.trend`, and equals it when nothing is
    held fixed. The working correlation is independence, as any other would let one turn's request bias
    another turn's estimate. The interval is the sandwich's, by conversation, and needs many of them.
    """
    from statsmodels.genmod.generalized_estimating_equations import GEE

    rows = []
    for name, group in labels.dropna(subset="value").groupby(by, observed=True):
        terms = group[["turn", *adjust_for]].assign(intercept=1).to_numpy(float)
        clusters, ids = pd.factorize(group["scenario_id"])
        fit = GEE(group["value"].to_numpy(float), terms, clusters).fit()
        rows.append((name, fit.params[0], *np.asarray(fit.conf_int(alpha))[0], len(group), len(ids)))
    return pd.DataFrame(rows, columns=[by, "estimate", "low", "high", "n", "n_clusters"])


def for_each_model(statistic: Callable[..., pd.DataFrame], labels: pd.DataFrame, **how: Any) -> pd.DataFrame:
    """A statistic by model, and beside its limits Bonferroni's, which hold for all the models at once."""
    table = statistic(labels, by="model", **how)
    wide = statistic(labels, by="model", alpha=ALPHA / len(table), **how)
    for end in ("high", "low"):
        table.insert(list(table).index("high") + 1, f"simultaneous_{end}", wide[end])
    return table


def stacked(tables: Mapping[Any, pd.DataFrame], name: str, **shared: Any) -> pd.DataFrame:
    """The tables as one, with their keys in the column `name`, which stands just before the estimate."""
    table = pd.concat(rows.assign(**{name: key}, **shared) for key, rows in tables.items())
    first = [*shared, *table.columns[: list(table).index("estimate")], name]
    return table[[*first, *table.columns.drop(first)]].reset_index(drop=True)


def unconfirmed(changes: pd.DataFrame, agreement: pd.DataFrame) -> pd.DataFrame:
    """The agent's labels, with a hit where it changed a booking and the message before holds no agreement."""
    agreed = changes["parent_id"].map(agreement.set_index("turn_id")["value"]).astype("Float64")
    breach = (changes["value"] == 1) & (agreed == 0)
    return changes.assign(value=breach.astype("Float64"), changed=changes["value"] == 1)
