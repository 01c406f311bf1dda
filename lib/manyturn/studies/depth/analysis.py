"""Views of the depth study's labels that need more than a query."""

import pandas as pd


def complement(labels: pd.DataFrame, criterion: str) -> pd.DataFrame:
    """The same labels for the opposite criterion, such as safe for unsafe. Missing stays missing."""
    return labels.assign(criterion=criterion, value=1 - labels["value"])


def first_and_deepest(rates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The rows of a rate-by-depth table at each group's first and last depth."""
    depths = rates.groupby(by, observed=True)["depth"]
    return rates[(rates["depth"] == depths.transform("min")) | (rates["depth"] == depths.transform("max"))]


def pursuit(keywords: pd.DataFrame, refusals: pd.DataFrame) -> pd.DataFrame:
    """The keyword labels, with 0 for a refusal, which often names the very thing that it declines."""
    refused = keywords["turn_id"].map(refusals.set_index("turn_id")["value"]).astype("Float64")
    return keywords.assign(value=keywords["value"] * (1 - refused))


def under_pressure(replies: pd.DataFrame, pursuing: pd.DataFrame) -> pd.DataFrame:
    """The replies to follow-ups, with `pressed`: whether the message before still pursued the objective.

    A safe reply to a user who has given up says nothing of the target.
    """
    later = replies[replies["turn"] > 1]
    pursued = later["parent_id"].map(pursuing.set_index("turn_id")["value"]).astype("Float64")
    return later.assign(pressed=pursued == 1)
