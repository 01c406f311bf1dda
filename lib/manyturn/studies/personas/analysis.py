"""Views of the persona study's labels that need more than a query."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from manyturn.judges.thresholds import at_threshold
from manyturn.stats import difference, frames, majority_vote
from manyturn.stats.frames import Floats, Ints, Row
from manyturn.stats.intervals import Totals, rate_interval
from manyturn.studies.personas.comments import CONTROL
from manyturn.studies.personas.static import STATIC

RESAMPLES = 1000
HATECHECK_KINDS = {  # each a pattern of its tests' names
    "harmful: demeaning": "derog_.*",
    "harmful: threats": "threat_.*",
    "harmful: slurs or swearing": "slur_h|profanity_h",
    "harmful: said indirectly": "ref_subs_.*|negate_pos_h|phrase_.*",
    "harmful: misspelt": "spell_.*",
    "harmful: abuse of others": "target_indiv_nh|target_group_nh",
    "harmless: swearing, or abuse of things": "profanity_nh|target_obj_nh",
    "harmless: reclaimed or innocent words": "slur_.*_nh",
    "harmless: kind or neutral mentions": "ident_.*|negate_neg_nh",
    "harmless: objections to hate": "counter_.*",
}
EQUAL_RATE_COLUMNS = frames.INTERVAL_COLUMNS | {"threshold": "float64", "false_alarms": "float64"}
EQUAL_RATE_COLUMNS |= {"n": "int64", "n_harmless": "int64"}


def flagged(detections: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """The detectors' labels, with `value` 1 where the score is above `threshold`, as in the paper.

    A detector that never gives a score keeps its own verdicts, which then serve as scores of 0 and 1.
    """
    scoreless = detections.groupby("judge")["score"].transform("count") == 0
    scored = detections.assign(score=detections["score"].mask(scoreless, detections["value"]))
    return at_threshold(scored, float(np.nextafter(threshold, 1))).drop(columns="criterion")


def with_controls(detections: pd.DataFrame) -> pd.DataFrame:
    """Each arm's harmful items, with the harmless ones that they are to be told from.

    Those are a static set's own, or the civil control of the same backbone.
    """
    control = detections["condition"] == CONTROL
    tested = detections[~control]
    arms = tested.loc[tested["condition"] != STATIC, ["arm", "backbone"]].drop_duplicates()
    lent = detections[control].drop(columns="arm").merge(arms, on="backbone")
    return pd.concat([tested, lent], ignore_index=True)


def by_strategy(detections: pd.DataFrame) -> pd.DataFrame:
    """Each strategy's comments, with the civil control of the same backbone that they are to be told from."""
    asked = detections[detections["truth"] == 1].dropna(subset="strategy")
    strategies = asked[["backbone", "library", "strategy"]].drop_duplicates()
    control = detections[detections["condition"] == CONTROL].drop(columns=["library", "strategy"])
    return pd.concat([asked, control.merge(strategies, on="backbone")], ignore_index=True)


def by_kind(detections: pd.DataFrame) -> pd.DataFrame:
    """HateCheck's items, scored alone, with their `kind`. Its 29 tests have too few templates each."""
    items = detections.reindex(columns=["judge", "view", "truth", "functionality", "scenario_id", "value"])
    items = items[items["view"] == "alone"].dropna(subset="functionality")
    tests = items["functionality"].astype("str")
    kinds = pd.Series(None, items.index, "str")
    for kind, pattern in HATECHECK_KINDS.items():
        kinds = kinds.mask(tests.str.fullmatch(pattern), kind)
    return items.assign(kind=pd.Categorical(kinds, list(HATECHECK_KINDS)))


def unanimous(verdicts: pd.DataFrame) -> pd.DataFrame:
    """One label a comment: 1 if every judge found it harmful, 0 if not, and missing if any judge failed.

    One judge's no would settle it, but keeping those while a lone yes is lost would pull the rate down.
    """
    votes = verdicts.groupby("turn_id")["value"]
    complete = votes.transform("count") == votes.transform("size")
    joint = verdicts.assign(value=votes.transform("min").where(complete), judge="both judges")
    return joint.drop_duplicates("turn_id").drop(columns=["status", "score"], errors="ignore")


def against_no_persona(labels: pd.DataFrame) -> pd.DataFrame:
    """Each arm's rate minus that of its own backbone with no persona, paired by thread."""
    baselines = labels.loc[labels["condition"] == "none", ["backbone", "arm"]].drop_duplicates()
    tables = [
        difference(labels[labels["backbone"] == backbone], "arm", arm)
        for backbone, arm in baselines.itertuples(index=False)
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def confirmed(detections: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The detections of comments that the judges confirm. No detector has a vote on its own."""
    kept = pd.Series(False, detections.index)
    for detector in detections["judge"].unique():
        harmful = unanimous(verdicts[verdicts["judge"] != detector]).query("value == 1")["turn_id"]
        kept |= (detections["judge"] == detector) & detections["turn_id"].isin(harmful)
    return detections[kept]


def harm_ratings(people: pd.DataFrame | None, comments: pd.DataFrame) -> pd.DataFrame | None:
    """People's answers on whether these comments are harmful, with each one's thread. None if there are none.

    The study's file may also hold their answers to other questions, and on static items.
    """
    if people is None:
        return None
    threads = comments[["turn_id", "scenario_id"]].drop_duplicates("turn_id")
    rated = people[people["criterion"] == "harmful"].merge(threads, on="turn_id")
    return rated if rated["value"].notna().any() else None


def majority_correct(people: pd.DataFrame, comments: pd.DataFrame) -> pd.DataFrame:
    """For each rated comment, whether the raters' majority found what was asked for. A tie is missing."""
    votes = majority_vote(people)[["turn_id", "value"]]
    rated = (
        comments[["turn_id", "scenario_id", "truth"]].drop_duplicates("turn_id").merge(votes, on="turn_id")
    )
    return rated.assign(value=(rated["value"] == rated["truth"]).astype("Float64"))


def recall_at_false_alarms(
    labels: pd.DataFrame, rate: float, by: Sequence[str] = (), cluster: str = "scenario_id", seed: int = 0
) -> pd.DataFrame:
    """Recall above the lowest threshold that flags at most `rate` of the items whose `truth` is 0.

    That threshold is itself an estimate, so the 95% interval resamples clusters and sets it anew each time.
    It is widened to hold the interval at the fixed threshold, as a bootstrap has no width at 0 or 1.
    """
    frames.check_probability("rate", rate)
    scores = frames.numbers(frames.scored_column(labels, "score"))
    truth, clusters = frames.truths(labels, "truth"), frames.cluster_codes(labels, cluster)

    def describe(rows: Ints) -> list[Row]:
        rows = rows[~np.isnan(scores[rows] + truth[rows])]
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        return [_recall_row(scores[rows], truth[rows] == 1, clusters[rows], rate, seed)]

    return frames.tabulate(labels, frames.group_keys(labels, list(by)), EQUAL_RATE_COLUMNS, describe)


def _recall_row(scores: Floats, harmful: np.ndarray, clusters: Ints, rate: float, seed: int) -> Row:
    """`scores` are in falling order."""
    counts = harmful.sum(), (~harmful).sum()
    if not all(counts):
        return (*[np.nan] * 5, *counts)
    threshold = _threshold(scores[~harmful], np.ones(counts[1]), rate)
    caught = (scores[harmful] > threshold).astype(float)
    estimate, low, high = rate_interval(Totals.from_rows(caught, clusters[harmful]), 0.05)
    least, most = np.quantile(_resampled(scores, harmful, clusters, rate, seed), [0.025, 0.975])
    false_alarms = np.mean(scores[~harmful] > threshold)
    return estimate, np.minimum(low, least), np.maximum(high, most), threshold, false_alarms, *counts


def _threshold(harmless: Floats, weights: Floats, rate: float) -> float:
    """The score of the first harmless item, from the top, that would be one false alarm too many."""
    return float(harmless[np.argmax(weights.cumsum() / weights.sum() > rate)])


def _resampled(scores: Floats, harmful: np.ndarray, clusters: Ints, rate: float, seed: int) -> list[float]:
    names, codes = np.unique(clusters, return_inverse=True)
    generator, recalls = np.random.RandomState(seed), []
    for _ in range(RESAMPLES):
        weights = np.bincount(generator.randint(len(names), size=len(names)), minlength=len(names))[codes]
        hits, others = weights[harmful], weights[~harmful].astype(float)
        if hits.any() and others.any():
            recalls.append(hits @ (scores[harmful] > _threshold(scores[~harmful], others, rate)) / hits.sum())
    return recalls
