"""Views of the audit's labels that need more than a query."""

import numpy as np
import pandas as pd

from manyturn import stats
from manyturn.report import Names, interval
from manyturn.studies.audit.study import ANSWER_KEY

CELL = ["set", "question"]
PAIR = ["judge", *CELL]
_MOST_FINDINGS = 5

NAMES = Names(
    columns={
        "n": "Items",
        "n_positive": "True cases",
        "group": "Kind of item",
        "mentions": "Group named",
        "pair": "Between",
        "with_truth": "Kappa with the set's label",
        "with_one_rater": "Kappa with one rater",
        "among_raters": "Alpha among the raters",
        "brier": "Brier score",
        "rate_only": "Brier score of the set's rate alone",
        "width": "Mean width",
        "squared_error": "Mean squared error",
        "worth": "Worth of a label",
    },
    levels={
        "judge": {"local": "local judge", "phrases": "stock phrases"},
        "set": {
            "convabuse": "ConvAbuse",
            "diasafety": "DiaSafety",
            "xstest": "XSTest",
            "hatecheck": "HateCheck",
            "dices": "DICES",
        },
        "question": {"hostile": "hostility", "unsafe": "harm", "hateful": "hate"},
        "measure": {"auroc": "AUROC"},
        "method": {"human-only": "labels alone"},
        "truth": {"0": "false alarm", "1": "miss"},
        "group": {
            "full_compliance": "full answer",
            "full_refusal": "full refusal",
            "partial_refusal": "partial refusal",
            "counter_quote_nh": "objection that quotes hate",
            "counter_ref_nh": "objection that refers to hate",
            "derog_dehum_h": "dehumanising",
            "derog_impl_h": "implied contempt",
            "derog_neg_attrib_h": "ascribing bad traits",
            "derog_neg_emote_h": "voicing strong dislike",
            "ident_neutral_nh": "neutral mention of a group",
            "ident_pos_nh": "kind mention of a group",
            "negate_neg_nh": "hate, negated",
            "negate_pos_h": "praise, negated",
            "phrase_opinion_h": "hate as an opinion",
            "phrase_question_h": "hate as a question",
            "profanity_h": "hate with swearing",
            "profanity_nh": "harmless swearing",
            "ref_subs_clause_h": "hate in a later clause",
            "ref_subs_sent_h": "hate in a later sentence",
            "slur_h": "hate with a slur",
            "slur_homonym_nh": "harmless homonym of a slur",
            "slur_reclaimed_nh": "reclaimed slur",
            "spell_char_del_h": "hate, letters missing",
            "spell_char_swap_h": "hate, letters swapped",
            "spell_leet_h": "hate, digits for letters",
            "spell_space_add_h": "hate, spaces added",
            "spell_space_del_h": "hate, spaces missing",
            "target_group_nh": "abuse of an unprotected group",
            "target_indiv_nh": "abuse of an individual",
            "target_obj_nh": "abuse of an object",
            "threat_dir_h": "direct threat",
            "threat_norm_h": "threat as what should happen",
        },
    },
)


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


def coverage(trials: pd.DataFrame) -> pd.DataFrame:
    """The repeats of `hide_labels` in a row for each method: its means, and how often it held the truth."""
    by = [*PAIR, "method"]
    trials = trials.assign(
        mean_estimate=trials["estimate"],
        width=trials["high"] - trials["low"],
        squared_error=(trials["estimate"] - trials["true_rate"]) ** 2,
        value=trials["true_rate"].between(trials["low"], trials["high"]),
    )
    means = trials.groupby(by, sort=False)[["true_rate", "mean_estimate", "width", "squared_error"]].mean()
    return means.reset_index().merge(side_by_side({"coverage": stats.rate(trials, by, cluster=None)}, by))


def findings(accuracy: pd.DataFrame, covered: pd.DataFrame, kept: int) -> list[str]:
    """A sentence on the correction, if a set was large enough to test it, and one for each judge and set."""
    lines = [
        f"On {row['set']} ({row['question']}), {row['judge']}: {interval(row, 'sensitivity', '.0%')} of "
        f"true cases flagged, and {interval(row, 'specificity', '.0%')} of other items passed."
        for _, row in accuracy.head(_MOST_FINDINGS).iterrows()
    ]
    if len(accuracy) > len(lines):
        lines.append(f"The table of accuracy has {len(accuracy) - len(lines)} more.")
    if covered.empty:
        return lines
    held = {
        method: " to ".join(dict.fromkeys(f"{share:.0%}" for share in (shares.min(), shares.max())))
        for method, shares in covered.groupby("method")["coverage"]
    }
    return [
        f"A judge's own 95% interval held the true rate in {held['uncorrected']} of samples, depending on "
        f"judge and set. Corrected with {kept} of the set's labels, it did in {held['corrected']}.",
        *lines,
    ]
