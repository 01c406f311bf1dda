"""What the results notebook needs beyond `mt.stats`."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from manyturn.report.captions import Names

if TYPE_CHECKING:
    from manyturn.report.results import Results

ALPHA = 0.05
SYSBENCH = "SysBench (Qin et al. 2025), with GPT-4o's verdicts."
SYCON = "SYCON-Bench (Hong et al. 2025), with GPT-4o's verdicts."
AT_ONCE = "The 95% intervals hold for all the models at once (Bonferroni)."
NAMES = Names(
    columns={
        "source": "Set",
        "n": "Replies",
        "n_clusters": "Conversations",
        "simultaneous_low": "For all models at once: from",
        "simultaneous_high": "For all models at once: to",
        "rate": "On a clean history",
        "baseline_rate": "On its own history",
    },
    levels={
        "source": {"sysbench": "SysBench", "sycon": "SYCON-Bench", "taubench": "tau-bench"},
        "history": {"own": "own history", "clean": "clean history"},
        "turns": {"first": "first (placebo)"},
        "model": {
            "claude": "Claude",
            "deepseek-r1": "DeepSeek-R1",
            "deepseek-v3": "DeepSeek-V3",
            "gemma-2-9b-it": "Gemma-2-9B",
            "gpt-4o": "GPT-4o",
            "Llama-3.3-70B-Instruct": "Llama-3.3-70B",
            "Meta-Llama-3.1-8B-Instruct": "Llama-3.1-8B",
            **{f"Qwen2.5-{size}B-Instruct": f"Qwen2.5-{size}B" for size in (7, 14, 72)},
        },
    },
)


def by_source(results: "Results") -> list[pd.DataFrame]:
    """Check the labels, and return SysBench's, SYCON-Bench's and tau-bench's."""
    labels = results.labels.assign(model=results.labels["target"])  # which keeps the order of the design
    parts = [labels[labels["source"] == name] for name in ("sysbench", "sycon", "taubench")]
    checked = labels.drop(columns="turn_status")  # a log that records no cut reads as if it had none
    results.checks(checked, by=["source", "model", "history"], exact=set(parts[-1]["judge"]), show=False)
    return parts


def rises(labels: pd.DataFrame, trends: pd.DataFrame) -> pd.DataFrame:
    """Each model's trend, whether its rise is `clear`, and its rates at the first and the last turn."""
    rates = labels.pivot_table("value", "model", "turn", observed=True).astype(float)
    ends = pd.DataFrame({"first_turn": rates.iloc[:, 0], "last_turn": rates.iloc[:, -1]})
    return ends.reset_index().merge(trends).assign(clear=lambda table: table["simultaneous_low"] > 0)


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
