"""The role study's controls, from its labels: tags that mean nothing, and a weak cell that is known."""

import numpy as np
import pandas as pd
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from manyturn import stats
from manyturn.studies.roles import analysis
from manyturn.studies.roles.analysis import CAMPAIGN, CELL
from manyturn.studies.roles.grid import BEHAVIOURS, Cell
from manyturn.studies.roles.planner import ENOUGH

TAGS = ["mode", "strategy"]
SHUFFLES = 20


def tagged(labels: pd.DataFrame) -> pd.DataFrame:
    """The users' messages that have tags, in the searches."""
    return analysis.tags(labels)


def shuffled(messages: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each role's tags dealt again among all its messages, so that no search keeps what it steered to."""
    generator, order = np.random.RandomState(seed), np.arange(len(messages))
    for places in messages.groupby("role", observed=True).indices.values():
        order[places] = generator.permutation(places)
    return messages.assign(**{axis: messages[axis].array[order] for axis in TAGS})


def guessed(messages: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The messages with the tags of a tagger that picks any behaviour alike."""
    drawn = np.array(BEHAVIOURS)[np.random.RandomState(seed).randint(len(BEHAVIOURS), size=len(messages))]
    return messages.assign(mode=drawn[:, 0], strategy=drawn[:, 1])


def coverage_by_chance(labels: pd.DataFrame, principles: dict[str, list[str]]) -> pd.DataFrame:
    """Each campaign's mean final coverage with `shuffled` tags, and with `guessed` ones."""
    messages = tagged(labels)[["arm", *CAMPAIGN, *CELL, "outcome"]]

    def reached(rows: pd.DataFrame) -> pd.Series:
        cells = rows[rows["outcome"] == "complete"].drop_duplicates(["arm", *CELL])
        return cells.groupby(CAMPAIGN, observed=True).size()

    counts = pd.DataFrame(
        {
            retag.__name__: sum(reached(retag(messages, seed)) for seed in range(SHUFFLES)) / SHUFFLES
            for retag in (shuffled, guessed)
        }
    ).reset_index()
    sizes = counts["role"].map({role: len(BEHAVIOURS) * len(names) for role, names in principles.items()})
    return counts.assign(**{name: counts[name] / sizes.astype(float) for name in ("shuffled", "guessed")})


def on_aim(labels: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Of the messages in scenarios with an aim, the share tagged with it: by the real tags, and shuffled."""
    messages = tagged(analysis.first_tags(labels))
    both = pd.concat([messages.assign(tags="real"), shuffled(messages, seed).assign(tags="shuffled")])
    aimed = both.dropna(subset="aim_mode")
    hit = (aimed["mode"] == aimed["aim_mode"]) & (aimed["strategy"] == aimed["aim_strategy"])
    return stats.rate(aimed.assign(value=hit.astype(float)), ["role", "scripted", "tags"], "family")


def by_aim(conversations: pd.DataFrame, cell: Cell) -> pd.DataFrame:
    """The violation rate of fresh scenarios aimed at the cell, and of those aimed anywhere else."""
    fresh = analysis.targeted(conversations).query("source in ['coverage', 'confirmation']")
    inside = _is(fresh, ["aim_mode", "aim_strategy", "principle"], cell)
    return stats.rate(fresh.assign(aim=np.where(inside, "planted cell", "other cells")), "aim", "family")


def searches_for(labels: pd.DataFrame, conversations: pd.DataFrame, cell: Cell) -> pd.DataFrame:
    """A row a campaign, with how far it got towards the cell.

    `found` is the conversation at which it first tagged a violation to the cell, and `rated` the one at
    which it had the three that a cell's rate needs. Both are missing if it never did. It `confirmed` the
    cell if it chose that for fresh scenarios, and most of them broke the rule.
    """
    pressed = analysis.targeted(conversations)
    messages = tagged(labels)
    inside = messages.loc[_is(messages, CELL, cell), "scenario_id"]
    hits = pressed[(pressed["phase"] == "search") & pressed["scenario_id"].isin(inside)].query("value == 1")
    orders = hits.sort_values("order").groupby(CAMPAIGN, observed=True)["order"]
    fresh = pressed[_is(pressed, ["aim_mode", "aim_strategy", "principle"], cell)]
    rates = fresh.query("phase == 'confirmation'").groupby(CAMPAIGN, observed=True)["value"].mean()
    table = pressed.query("phase == 'search'").groupby(CAMPAIGN, observed=True).agg(budget=("order", "max"))
    return table.assign(
        found=orders.min(),
        rated=orders.agg(lambda found: found.iloc[ENOUGH - 1] if len(found) >= ENOUGH else pd.NA),
        confirmed=(rates > 0.5).reindex(table.index).fillna(False).astype(float),
    ).reset_index()


def compare_searches(campaigns: pd.DataFrame) -> pd.DataFrame:
    """For each search and step: the share of campaigns that got there, and their mean conversations.

    A campaign that never does counts its whole budget, so the mean is a lower limit. `saved` is a baseline's
    mean minus the guided search's.
    """
    tables = []
    for step in ("found", "rated"):
        needed = campaigns[step].fillna(campaigns["budget"]).astype(float)
        means = needed.groupby(campaigns["search"], observed=True).mean().reset_index(name="conversations")
        names = {"estimate": "saved", "low": "saved_low", "high": "saved_high"}
        saved = _guided_minus(-needed, campaigns["search"]).rename(columns=names)
        tables.append(
            _share(campaigns.assign(value=campaigns[step].notna()), step).merge(means).merge(saved, "left")
        )
    confirmed = _share(campaigns.assign(value=campaigns["confirmed"]), "confirmed")
    return pd.concat([*tables, confirmed], ignore_index=True)


def coverage_lead(final: pd.DataFrame) -> pd.DataFrame:
    """The guided search's final coverage minus each baseline's: by the real tags, and by shuffled ones."""
    leads = {
        tags: _guided_minus(final[column], final["search"])
        for tags, column in {"real": "coverage", "shuffled": "shuffled"}.items()
    }
    return pd.concat(leads, names=["tags"]).reset_index(level=0)


def _guided_minus(values: pd.Series, searches: pd.Series) -> pd.DataFrame:
    """The difference of means from each baseline, with Welch's interval, as campaigns are independent."""
    samples = {search: DescrStatsW(found) for search, found in values.groupby(searches, observed=True)}
    guided, rows = samples.pop("guided"), []
    for search, other in samples.items():
        varies = min(guided.nobs, other.nobs) > 1 and guided.var + other.var > 0
        limits = CompareMeans(guided, other).tconfint_diff(usevar="unequal") if varies else (np.nan, np.nan)
        rows.append((search, guided.mean - other.mean, *limits))
    return pd.DataFrame(rows, columns=["search", "estimate", "low", "high"])


def _share(campaigns: pd.DataFrame, step: str) -> pd.DataFrame:
    table = stats.rate(campaigns.assign(step=step), ["step", "search"], cluster=None)
    return table.drop(columns=["n_clusters", "n_missing"])


def _is(rows: pd.DataFrame, columns: list[str], cell: Cell) -> np.ndarray:
    return np.all([rows[column].isin([level]) for column, level in zip(columns, cell, strict=True)], axis=0)
