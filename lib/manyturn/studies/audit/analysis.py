"""Views of the audit's labels that need more than a query."""

import numpy as np
import pandas as pd

from manyturn import stats
from manyturn.studies.audit.study import ANSWER_KEY

CELL = ["set", "question"]
PAIR = ["judge", *CELL]


def key_and_verdicts(labels: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sets' own labels, and the judges'. A judge's name for a criterion gives way to the set's."""
    labels = labels.drop(columns="criterion")
    is_key = labels["judge"] == ANSWER_KEY
    return labels[is_key].reset_index(drop=True), labels[~is_key].reset_index(drop=True)


def votes(items: pd.DataFrame) -> pd.DataFrame:
    """A row for each rater's answer on each row of `items`, as `vote`.

    Only the counts are published, so `position` tells an item's answers apart and is not a person.
    """
    rated = items[items["n_raters"].fillna(0) > 0].reset_index(drop=True)
    rows = rated.loc[rated.index.repeat(rated["n_raters"].astype(int))]
    position = rows.groupby(level=0).cumcount().to_numpy()
    vote = position < rows["n_present"].to_numpy(int)
    return rows.assign(position=position, vote=vote.astype(float)).reset_index(drop=True)


def among_raters(key: pd.DataFrame) -> pd.DataFrame:
    """Krippendorff's alpha, which is kappa for raters who differ from item to item."""
    answers = votes(key[[*CELL, "turn_id", "cluster", "n_raters", "n_present"]])
    ratings = answers.rename(columns={"position": "judge", "vote": "value"})
    return stats.krippendorff_alpha(ratings, CELL, "cluster").drop(columns=["n_raters", "reason"])


def kappa(verdicts: pd.DataFrame, against: str = "truth") -> pd.DataFrame:
    """Cohen's kappa between `value` and another column, in each judge's rows of each set."""
    rows = verdicts[[*PAIR, "cluster"]].rename(columns={"judge": "audited"})
    rows = rows.assign(turn_id=np.arange(len(rows)))
    sides = [rows.assign(judge=side, value=verdicts[side].astype("Float64")) for side in ("value", against)]
    found = stats.agreement(pd.concat(sides), ["audited", *CELL], "cluster", statistics=("cohen_kappa",))
    return found.rename(columns={"audited": "judge"}).drop(columns=["statistic", "n_raters", "reason"])


def probabilities(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The rows of the judges whose scores can be read as probabilities, and so not as grades."""
    scores = verdicts["score"].astype(float).groupby([verdicts["judge"], verdicts["question"]], observed=True)
    return verdicts[(scores.transform("min") >= 0) & (scores.transform("max") <= 1)]


def side_by_side(tables: dict[str, pd.DataFrame], on: list[str]) -> pd.DataFrame:
    """Several tables' estimates and limits, each under its name."""
    columns = [
        table.set_index(on)[["estimate", "low", "high"]].set_axis(
            [name, f"{name}_low", f"{name}_high"], axis=1
        )
        for name, table in tables.items()
    ]
    return pd.concat(columns, axis="columns").reset_index()
