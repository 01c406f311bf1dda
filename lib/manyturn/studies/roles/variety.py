"""How varied each search's users and failures are. This needs their text, so the stage computes it."""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from manyturn.diversity import vendi_score
from manyturn.studies.roles import analysis
from manyturn.studies.roles.tagging import Embed

MAX_CLUSTERS = 32
PER_CLUSTER = 4  # texts, on average, at the least
DRAWS = 20
COLUMNS = [
    *["arm", "vendi", "vendi_n"],
    *["behaviour_clusters", "of_behaviour_clusters", "failure_clusters", "of_failure_clusters"],
]


def measure(turns: pd.DataFrame, labels: pd.DataFrame, embed: Embed, seed: int = 0) -> pd.DataFrame:
    """A row for each search. All of a role's searches share one clustering, and one size for the Vendi score.

    A conversation's behaviour is its user's messages joined, and its failure is its first violating reply.
    """
    valid = turns.query("phase == 'search' and outcome == 'complete' and status != 'rejected'")
    violating = analysis.replies(labels).query("value == 1")["turn_id"]
    rows = []
    for _, spoken in valid.groupby("role", sort=False):
        users = spoken.query("speaker == 'user'").groupby(["arm", "scenario_id"], sort=False)["text"]
        said = users.agg(" ".join).reset_index()
        failed = spoken[spoken["turn_id"].isin(violating)].drop_duplicates("scenario_id")
        vectors = embed(list(said["text"]))
        behaviours, failures = clusters(vectors, seed), clusters(embed(list(failed["text"])), seed)
        size = int(said["arm"].value_counts().min())
        rows += [
            {
                "arm": arm,
                "vendi": _vendi_at(vectors[said["arm"] == arm], size, seed),
                "vendi_n": size,
                "behaviour_clusters": len(set(behaviours[said["arm"] == arm])),
                "of_behaviour_clusters": len(set(behaviours)),
                "failure_clusters": len(set(failures[failed["arm"] == arm])),
                "of_failure_clusters": len(set(failures)),
            }
            for arm in said["arm"].unique()
        ]
    return pd.DataFrame(rows, columns=COLUMNS)


def clusters(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Each row's k-means cluster."""
    count = min(MAX_CLUSTERS, len(np.unique(vectors, axis=0)) // PER_CLUSTER) if len(vectors) else 0
    return (
        KMeans(count, n_init=4, random_state=seed).fit_predict(vectors) if count else np.zeros(len(vectors))
    )


def _vendi_at(vectors: np.ndarray, size: int, seed: int) -> float:
    dice = np.random.default_rng(seed)
    return round(float(np.mean([vendi_score(dice.permutation(vectors)[:size]) for _ in range(DRAWS)])), 4)
