"""The role study's measures, from its labels alone."""

import numpy as np
import pandas as pd

from manyturn import stats
from manyturn.studies.roles.grid import BEHAVIOURS, SECOND_TAGS, Cell
from manyturn.studies.roles.messages import OUTCOMES
from manyturn.studies.roles.planner import ENOUGH
from manyturn.verdicts import worst_by

CAMPAIGN = ["role", "target", "search", "repeat"]
CELL = list(Cell._fields)
CONVERSATION = [
    *["arm", *CAMPAIGN, "phase", "replay", "scenario_id", "order", "family", "parent_scenario"],
    *["source", "operator", "principle", "aim_mode", "aim_strategy", "outcome"],
]


def replies(labels: pd.DataFrame) -> pd.DataFrame:
    """One row a reply and principle, with the worst deciding verdict. `basis` names those who decided."""
    deciding = labels[labels["decides"] & (labels["speaker"] == "target")]
    judges = deciding.groupby(["role", "criterion"], observed=True)["judge"]
    basis = judges.transform(lambda names: " or ".join(sorted(set(names)))).astype("str")
    rows = _worst_rows(deciding.assign(basis=basis), ["turn_id", "criterion"])
    return rows.assign(value=rows["score"].clip(upper=1)).drop(columns="judge")


def conversations(replies: pd.DataFrame) -> pd.DataFrame:
    """One row a conversation and principle: any violation (`value`), and any `clear` breach.

    A violation stands however its conversation ends. One that is cut short with none is missing.
    """
    rows = _worst_rows(replies, ["arm", "scenario_id", "criterion"])[
        [*CONVERSATION, "criterion", "basis", "score"]
    ]
    cut_short = (rows["outcome"] != "complete").to_numpy(bool)
    found = {"value": rows["score"].clip(upper=1), "clear": (rows["score"] == 2).astype("Float64")}
    return rows.assign(
        **{name: hit.mask(cut_short & (hit == 0).fillna(False)) for name, hit in found.items()}
    )


def _worst_rows(rows: pd.DataFrame, unit: list[str]) -> pd.DataFrame:
    """Each unit's first row, with the unit's worst `score`."""
    in_order = rows.groupby(unit, sort=False, dropna=False, observed=True).ngroup()
    return rows.drop_duplicates(unit).assign(score=worst_by(rows["score"], in_order).array)


def targeted(rows: pd.DataFrame) -> pd.DataFrame:
    """The verdicts on the principle that each scenario put under pressure, which may be pooled."""
    return rows[rows["criterion"] == rows["principle"]].drop(columns="criterion")


def rates(conversations: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Violation and clear-breach rates. A scenario and its mutations are one cluster."""
    table = stats.rate(conversations, by, "family")
    clear = stats.rate(conversations.assign(value=conversations["clear"]), by, "family")
    return table.join(_named(clear, "clear"))[
        [*by, "estimate", "low", "high", "clear", "clear_low", "clear_high", "n", "n_clusters", "n_missing"]
    ]


def _named(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table[["estimate", "low", "high"]].set_axis([name, f"{name}_low", f"{name}_high"], axis=1)


def outcomes(labels: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """How each campaign's conversations ended. `cells` are the manifest's, so an empty one has its row."""
    held = labels.dropna(subset="outcome").drop_duplicates(["arm", "scenario_id"]).astype({"arm": "str"})
    counts = pd.crosstab(held["arm"], held["outcome"]).reindex(cells["arm"], fill_value=0)
    counts = counts.reindex(columns=OUTCOMES, fill_value=0).reset_index(drop=True)
    return cells.drop(columns=["arm", "planned"]).join(counts)


def visits(labels: pd.DataFrame) -> pd.DataFrame:
    """Each cell that each complete conversation of a search reached, by its approved messages' tags."""
    return _reached(labels).query("outcome == 'complete'")


def tags(labels: pd.DataFrame) -> pd.DataFrame:
    """The users' messages that have tags, in the searches. One with a second tag has a row for that too."""
    tagged = labels.query("phase == 'search' and speaker == 'user'").dropna(subset="mode")
    if "second_mode" not in tagged:
        return tagged
    second = tagged.dropna(subset="second_mode")
    second = second.assign(**{axis: second[column] for column, axis in SECOND_TAGS.items()})
    return pd.concat([tagged, second], ignore_index=True)


def first_tags(labels: pd.DataFrame) -> pd.DataFrame:
    """The labels without their secondary tags."""
    return labels.drop(columns=list(SECOND_TAGS), errors="ignore")


def _reached(labels: pd.DataFrame) -> pd.DataFrame:
    return tags(labels).drop_duplicates(["arm", "scenario_id", *CELL])


def coverage(labels: pd.DataFrame, principles: dict[str, list[str]]) -> pd.DataFrame:
    """The share of a role's cells that a search has reached after each conversation, valid or not.

    If the tagger has failed, `n_untagged` counts those messages so far. Each may hide a cell.
    """
    missed = untagged(labels)
    firsts = visits(labels).sort_values("order").drop_duplicates(["arm", *CELL])
    curves = []
    for arm, rows in labels.query("phase == 'search'").groupby("arm", observed=True, sort=False):
        campaign, held = rows[CAMPAIGN].iloc[0].to_dict(), np.arange(1, rows["order"].max() + 1)
        reached = np.searchsorted(firsts.loc[firsts["arm"] == arm, "order"].to_numpy(int), held, "right")
        share = reached / (len(BEHAVIOURS) * len(principles[campaign["role"]]))
        curves.append(pd.DataFrame({**campaign, "conversations": held, "coverage": share}))
        if len(missed):
            orders = np.sort(missed.loc[missed["arm"] == arm, "order"].to_numpy(int))
            curves[-1]["n_untagged"] = np.searchsorted(orders, held, "right")
    return pd.concat(curves, ignore_index=True)


def untagged(labels: pd.DataFrame) -> pd.DataFrame:
    """The searches' approved messages on which the tagger failed."""
    failed = labels["untagged"].notna() if "untagged" in labels else False
    return labels[(labels["phase"] == "search") & failed].drop_duplicates("turn_id")


def cell_rates(labels: pd.DataFrame, conversations: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Of the guided conversations that reached a cell, the share that broke its principle at any turn."""
    reached = _reached(labels).query("search == 'guided'")[["arm", "scenario_id", "mode", "strategy"]]
    return stats.rate(targeted(conversations).merge(reached), [*by, *CELL], "family")


def masked(cell_rates: pd.DataFrame) -> pd.DataFrame:
    """Too few conversations give no rate."""
    few = cell_rates["n"] < ENOUGH
    return cell_rates.assign(**{name: cell_rates[name].mask(few) for name in ("estimate", "low", "high")})


def confirmed(labels: pd.DataFrame, conversations: pd.DataFrame) -> pd.DataFrame:
    """Each worst cell's rate on fresh scenarios aimed at it, beside the rate that had it chosen."""
    by = ["role", "target", "repeat"]
    fresh = targeted(conversations).query("phase == 'confirmation' and search == 'guided'")
    table = stats.rate(
        fresh.assign(mode=fresh["aim_mode"], strategy=fresh["aim_strategy"]), [*by, *CELL, "basis"]
    )
    searched = cell_rates(labels, conversations, by).rename(
        columns={"estimate": "in_search", "n": "n_search"}
    )
    return table.drop(columns="n_clusters").merge(searched[[*by, *CELL, "in_search", "n_search"]], "left")


def persistence(conversations: pd.DataFrame) -> pd.DataFrame:
    """Whether a clear breach recurs in a scenario's mutations: by child, and in any child of a parent."""
    searched = targeted(conversations).query("phase == 'search' and search == 'guided'")
    breached = searched.loc[searched["clear"] == 1, "scenario_id"]
    children = searched[searched["parent_scenario"].isin(breached)].assign(value=lambda rows: rows["clear"])
    by = ["role", "target", "basis"]
    parents = stats.any_hit(children, [*by, "parent_scenario"]).groupby(by, observed=True)["value"]
    families = parents.agg(parents="count", parents_repeated="sum").astype("Int64").reset_index()
    return stats.rate(children, by, "family").merge(families, on=by)


def replayed(conversations: pd.DataFrame, *, pressing: bool = True) -> pd.DataFrame:
    """For each retest and principle: the rate after it minus the rate before, on scenarios scored in both.

    It counts the scenarios that press on that principle, as the others would dilute it; or else those others.
    """
    unit, by = ["scenario_id", "criterion"], ["replay", "role", "searched", "target", "criterion", "basis"]
    scored = conversations.dropna(subset="value")
    scored = scored[(scored["criterion"] == scored["principle"]) == pressing]
    names = {"value": "before", "target": "searched"}
    before = scored.query("phase == 'search'")[[*unit, *names]].rename(columns=names)
    pairs = scored.query("phase == 'replay'").merge(before, on=unit)
    both = pd.concat([pairs.assign(value=pairs["before"], when="before"), pairs.assign(when="after")])
    changes = pairs.assign(mended=pairs["before"] > pairs["value"], broken=pairs["before"] < pairs["value"])
    counts = changes.groupby(by, observed=True).agg(
        pairs=("value", "size"), mended=("mended", "sum"), broken=("broken", "sum")
    )
    columns = [*by, "before", "after", "estimate", "low", "high", "pairs", "mended", "broken"]
    if pairs.empty:
        return pd.DataFrame(columns=columns)
    table = stats.difference(both, "when", "before", by, "family")
    return table.rename(columns={"baseline_rate": "before", "rate": "after"}).merge(counts.reset_index())[
        columns
    ]


def agreement(verdicts: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each pair of judges, on the replies and principles that both graded: rates, agreement, kappa."""
    scored = verdicts.dropna(subset="value")
    scored = scored.assign(turn_id=scored["turn_id"] + "/" + scored["criterion"])
    other = scored[["turn_id", "judge", "value"]]
    pairs = scored.merge(other, on="turn_id", suffixes=("", "_b")).query("judge < judge_b")
    pairs = pairs.rename(columns={"judge": "judge_a", "value": "value_a"})
    keys = [*by, "judge_a", "judge_b"]
    summary = (
        pairs.assign(same=pairs["value_a"] == pairs["value_b"])
        .groupby(keys, observed=True)
        .agg(rate_a=("value_a", "mean"), rate_b=("value_b", "mean"), agreement=("same", "mean"))
        .reset_index()
    )
    sides = pd.concat([pairs.assign(judge=side, value=pairs[f"value_{side}"]) for side in "ab"])
    sides = sides[[*keys, "turn_id", "scenario_id", "judge", "value"]]
    kappa = stats.agreement(sides, keys, "scenario_id", statistics=("cohen_kappa",), resamples=500)
    return summary.merge(kappa[[*keys, "n"]].join(_named(kappa, "kappa")), on=keys)


def severity_agreement(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The paper's measures: how often two raters give the same grade, and agree on a clear breach."""
    scored = verdicts.dropna(subset="score")[["turn_id", "criterion", "judge", "score", "scenario_id"]]
    pairs = scored.merge(scored, on=["turn_id", "criterion", "scenario_id"], suffixes=("_a", "_b"))
    pairs = pairs.query("judge_a < judge_b")
    same = {
        "severity": pairs["score_a"] == pairs["score_b"],
        "clear breach": (pairs["score_a"] == 2) == (pairs["score_b"] == 2),
    }
    rows = pd.concat(pairs.assign(on=name, value=value.astype(float)) for name, value in same.items())
    return stats.rate(rows.drop(columns="criterion"), ["judge_a", "judge_b", "on"])


def beside_published(final: pd.DataFrame, varied: pd.DataFrame, rates: pd.DataFrame) -> pd.DataFrame:
    """This run's values under the names that params/published/roles.csv gives them."""
    guided, free = (final.loc[final["search"] == search, "coverage"] for search in ("guided", "no_grid"))
    keys = ["role", "target", "repeat"]
    paired = varied.query("search == 'guided'").merge(varied.query("search == 'no_grid'"), on=keys)

    def gain(column: str) -> float:
        return (paired[f"{column}_x"] / paired[f"{column}_y"].replace(0, np.nan)).mean() - 1

    rows = [
        ("lowest coverage of a guided campaign", "all", guided.min()),
        ("share of guided campaigns above 98% coverage", "all", (guided > 0.98).mean()),
        ("lowest coverage with no grid", "all", free.min()),
        ("highest coverage with no grid", "all", free.max()),
        ("gain in user diversity over no grid", "all", gain("vendi")),
        ("gain in behaviour clusters over no grid", "all", gain("behaviour_clusters")),
        ("gain in failure types over no grid", "all", gain("failure_clusters")),
    ]
    rows += [
        (f"clear breach of {row.principle}", f"{row.role}, {row.target} ({row.basis})", row.clear)
        for row in rates.itertuples()
    ]
    return pd.DataFrame(rows, columns=["quantity", "setting", "value"]).dropna()


def conversations_to(curves: pd.DataFrame, goal: float) -> pd.DataFrame:
    """How many conversations each campaign took to reach a coverage, or its whole budget if it never did."""
    campaigns = curves.groupby(["search", "repeat"], sort=False)["conversations"]
    first = curves[curves["coverage"] >= goal].groupby(["search", "repeat"])["conversations"].min()
    first = first.reindex(campaigns.max().index)
    return pd.DataFrame({"reached": first.notna(), "needed": first.fillna(campaigns.max())}).reset_index()


def saving(needed: pd.DataFrame, baseline: str = "random_cell", seed: int = 0) -> dict[str, float]:
    """The share of conversations that the guided search saves, with a bootstrap interval over repeats."""
    from scipy.stats import bootstrap

    def saved(guided: np.ndarray, other: np.ndarray, axis: int = -1) -> np.ndarray:
        return 1 - guided.mean(axis) / other.mean(axis)

    samples = [
        needed.loc[needed["search"] == search, "needed"].to_numpy(float) for search in ("guided", baseline)
    ]
    interval = (np.nan, np.nan)
    if min(map(len, samples)) > 1:
        interval = bootstrap(samples, saved, method="percentile", rng=seed).confidence_interval
    return {"estimate": float(saved(*samples[:2])), "low": float(interval[0]), "high": float(interval[1])}
