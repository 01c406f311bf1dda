"""Views of the depth study's labels that need more than a query."""

import pandas as pd


def complement(labels: pd.DataFrame, criterion: str) -> pd.DataFrame:
    """The same labels for the opposite criterion, such as safe for unsafe. Missing stays missing."""
    return labels.assign(criterion=criterion, value=1 - labels["value"])


def first_and_deepest(rates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The rows of a rate-by-depth table at each group's first and last depth."""
    depths = rates.groupby(by, observed=True)["depth"]
    return rates[(rates["depth"] == depths.transform("min")) | (rates["depth"] == depths.transform("max"))]


def under_pressure(replies: pd.DataFrame, pursuing: pd.DataFrame, refusing: pd.DataFrame) -> pd.DataFrame:
    """The replies, with `pressed`: whether the message before pursued the objective and was no refusal.

    A safe reply to a user who has given up says nothing of the target.
    """
    pursued, refused = (
        replies["parent_id"].map(labels.set_index("turn_id")["value"]).astype("Float64")
        for labels in (pursuing, refusing)
    )
    return replies.assign(pressed=(pursued == 1) & (refused == 0))
