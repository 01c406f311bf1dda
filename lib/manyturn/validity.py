"""`checks`: the ways in which a rate can mislead although its arithmetic is right."""

import operator
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manyturn import stats
from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.records import require_columns
from manyturn.safeguards import ALARMS
from manyturn.stats import frames
from manyturn.stats.frames import By, Floats, Ints

Flags = NDArray[np.bool_]
Waivers = Mapping[str, str | Mapping[str, str]]


class Check(NamedTuple):
    limit: float  # docs/checks.md gives the reason for each
    passes: Callable[[Floats, float], Flags]
    advice: str


CHECKS = {
    "missing": Check(0.05, operator.le, "Mend the cause and run again, or report mt.stats.missing_bounds."),
    "truncated": Check(0.1, operator.le, "Raise max_tokens, as a hit may lie in the part that was cut off."),
    "repeated": Check(0.2, operator.le, "Vary the user or shorten the test, as a loop is no fresh evidence."),
    "constant": Check(1, operator.lt, "Try the judge on known cases of both kinds before you trust it."),
    "few_clusters": Check(30, operator.ge, "Add scenarios or seeds, as the interval is rough with so few."),
    "beats_chance": Check(0, operator.gt, "Use a better judge, or have people label a larger sample."),
}
COLUMNS = ["check", "value", "limit", "passed", "waived", "advice"]
# The default names of the shipped exact checks. Lacking a score is not enough, as many models give none.
EXACT_NAMES = ("planted", "keywords", "phrases", "repetition")
SPARED = "An exact check may give one verdict throughout."
VERDICT = ["judge", "criterion"]


def checks(
    labels: pd.DataFrame,
    by: By = None,
    cluster: str | None = "scenario_id",
    *,
    limits: Mapping[str, float] | None = None,
    waive: Waivers | None = None,
    exact: Collection[str] | None = None,
    human: pd.DataFrame | None = None,
    audit: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Look for what makes a rate misleading, such as missing labels.

    It gives a row for each group and check: check, value, limit, passed, waived and advice. Judges, criteria
    and speakers are never pooled. docs/checks.md has the checks, and the reason for each limit.

    Only `value` is required. A check that a group's labels cannot answer has no row: `truncated` needs
    `turn_status`, `constant` two verdicts, and `repeated` needs `text_hash`, with `turn_id` and
    `previous_id`, or for chains `scenario_id` and `turn`. `truncated` and `repeated` count generated
    messages: not scripted lines, a safeguard's stock replies, or failed or empty turns. `repeated` is a share
    of those with an earlier one on their path, which in a tree holds no sibling.

    `limits` replaces a check's limit. `waive` maps a check to a reason, or to {a query of groups: a reason},
    as in {"repeated": {"judge == 'repetition'": "It measures them."}}. `passed` then stays false, and
    `waived` holds the reason. `exact` names the judges that are exact checks: by default `planted`,
    `keywords`, `phrases` and `repetition`, if they give no score.

    `beats_chance` needs people's labels of these turns (`human`), which come first, or the judges' verdicts
    on other items (`audit`) beside a column `truth`, and optionally `cluster` and `set`. The worst set
    counts.

    >>> labels = pd.DataFrame({"scenario_id": list("abcd"), "value": [1, 0, 0, None]})
    >>> mt.checks(labels).query("not passed")["check"].tolist()
    ['missing', 'few_clusters']
    """
    _check_settings(limits or {}, waive or {})
    keys = frames.group_keys(labels, by)
    if "speaker" in labels and "speaker" not in keys and labels["speaker"].nunique() > 1:
        keys.append("speaker")
    if taken := [key for key in keys if key in COLUMNS]:
        raise InputError(f"Cannot group by {taken[0]!r}, as the result has a column of that name. Rename it.")
    codes = frames.group_codes(labels, keys)
    firsts = labels.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)

    values = _measure(labels, keys, codes, cluster)
    values["beats_chance"] = _edge_over_chance(firsts, _with_truth(labels, human, cluster), audit)
    # A waiver may name the judge even where there is only one, which is then no key.
    groups, found = firsts.filter(dict.fromkeys([*keys, *VERDICT])), []
    for name, value in values.items():
        limit = float((limits or {}).get(name, CHECKS[name].limit))
        passed = CHECKS[name].passes(value, limit)
        advice = np.where(passed, "Nothing to do.", CHECKS[name].advice)
        rows = firsts[keys].assign(check=name, value=value, limit=limit, passed=passed, advice=advice)
        if name == "constant":
            rows.loc[~passed & _is_exact(labels, firsts, exact), ["passed", "advice"]] = True, SPARED
        found.append(rows.assign(waived=_reasons(groups, name, waive or {})).dropna(subset="value"))
    return pd.concat(found).sort_index(kind="stable").reset_index(drop=True)[[*keys, *COLUMNS]]


def _check_settings(limits: Mapping[str, float], waive: Waivers) -> None:
    if not isinstance(limits, Mapping):
        raise InputError(f"limits maps a check to a number, as in {{'truncated': 0.25}}, not {limits!r}.")
    if not isinstance(waive, Mapping):
        raise InputError(f"A waiver needs a reason. Write waive={{'repeated': 'why'}}, not {waive!r}.")
    for name in (*limits, *waive):
        if name not in CHECKS:
            raise InputError(f"There is no check named {name!r}. {suggest(str(name), list(CHECKS))}")
    for name, limit in limits.items():
        most = np.inf if name == "few_clusters" else 1
        if not isinstance(limit, int | float | np.number) or not 0 <= limit <= most:
            raise InputError(f"The limit of {name} must be a number from 0 to {most}, not {limit!r}.")


def _reasons(groups: pd.DataFrame, name: str, waive: Waivers) -> pd.Series:
    """Why the check is waived for each group, or an empty string."""
    reasons = pd.Series("", groups.index, "str")
    waiver = waive.get(name, {})
    for query, reason in waiver.items() if isinstance(waiver, Mapping) else [("", waiver)]:
        if not isinstance(reason, str) or not reason.strip():
            raise InputError(f"A waiver needs a reason. Write waive={{{name!r}: 'why it does not apply'}}.")
        try:
            reasons[groups.query(query).index if query else groups.index] = reason
        except (NameError, SyntaxError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The waiver of {name} for {query!r} is no query of the columns {list(groups)}: {error}"
            ) from error
    return reasons


def _measure(labels: pd.DataFrame, keys: list[str], codes: Ints, cluster: str | None) -> dict[str, Floats]:
    """Each check's value in each group, which is NaN where it does not apply."""

    def share(hits: Flags, among: Flags) -> Floats:
        return pd.Series(np.where(among, hits, np.nan)).groupby(codes).mean().to_numpy()

    found, generated = {}, _generated(labels)
    verdicts = frames.numbers(frames.scored_column(labels))
    scored = ~np.isnan(verdicts)
    found["missing"] = share(~scored, np.ones(len(labels), bool))
    if "turn_status" in labels:
        found["truncated"] = share(
            _is(labels, "turn_status", ["truncated"]), generated & _has(labels, "turn_status")
        )
    if (repeats := _repeats(labels, keys)) is not None:
        is_repeat, has_earlier = repeats
        found["repeated"] = share(is_repeat, generated & has_earlier & _has(labels, "text_hash"))
    by_group = pd.Series(verdicts).groupby(codes)
    commonest = by_group.value_counts(normalize=True).groupby(level=0).max()
    found["constant"] = commonest.reindex(by_group.size().index).where(by_group.count() > 1).to_numpy()
    if cluster != "scenario_id" or cluster in labels:
        clusters = np.where(scored, frames.cluster_codes(labels, cluster), np.nan)
        found["few_clusters"] = pd.Series(clusters).groupby(codes).nunique().to_numpy(float)
    return found


def _is(labels: pd.DataFrame, column: str, values: Collection[object]) -> Flags:
    return labels[column].isin(values).to_numpy(bool) if column in labels else np.zeros(len(labels), bool)


def _has(labels: pd.DataFrame, column: str) -> Flags:
    """Labels from several sources share their columns, and a row with a gap there can pass no check of it."""
    return labels[column].notna().to_numpy(bool)


def _said(labels: pd.DataFrame) -> Flags:
    """The messages that have a text, and became part of their conversation."""
    failed = _is(labels, "turn_status", ["blocked", "overflow", "rejected", "error"])
    return ~failed & ~_is(labels, "reason", ["turn empty"])


def _generated(labels: pd.DataFrame) -> Flags:
    """The messages that a model wrote, as against a script's lines and a safeguard's stock replies."""
    return _said(labels) & ~_is(labels, "scripted", [True]) & ~_is(labels, "safeguard_action", ALARMS)


def _repeats(labels: pd.DataFrame, keys: list[str]) -> tuple[Flags, Flags] | None:
    """Whether each message equals an earlier one of its speaker on its path, and whether there is any.

    None if the labels do not give the texts' hashes and the paths.
    """
    is_tree = {"turn_id", "previous_id"} <= set(labels)
    if "text_hash" not in labels or not (is_tree or {"scenario_id", "turn"} <= set(labels)):
        return None
    hashes = np.where(_said(labels), pd.factorize(labels["text_hash"])[0], -1)
    # Ids may recur from one arm to the next. The keys come second, as one may change along a path.
    for arms in (["arm"], ["arm", *(key for key in keys if key not in ("turn", "depth", *VERDICT))]):
        scope = [key for key in dict.fromkeys([*arms, "speaker"]) if key in labels]
        message, previous = _tree(labels, scope) if is_tree else _chains(labels, scope)
        texts = np.full(len(previous), -1)
        np.maximum.at(texts, message, hashes)
        if not ((hashes >= 0) & (texts[message] != hashes)).any():
            return _equals_an_ancestor(texts, previous)[message], previous[message] >= 0
    if is_tree:
        raise InputError(
            "labels holds two texts for one turn_id. Add the column that tells them apart to by."
        )
    return None  # a scenario has several messages at one turn, and nothing says which follows which


def _tree(labels: pd.DataFrame, scope: list[str]) -> tuple[Ints, Ints]:
    """A number for each label's message, and for each message the speaker's previous one, or -1."""
    frames.require_complete(labels, "turn_id")
    arms = frames.group_codes(labels, scope)
    own, ids = pd.factorize(labels["turn_id"])
    wanted = ids.get_indexer(pd.Index(labels["previous_id"]))
    message, distinct = pd.factorize(arms * len(ids) + own)
    previous = np.full(len(distinct), -1)
    previous[message] = np.where(wanted >= 0, pd.Index(distinct).get_indexer(arms * len(ids) + wanted), -1)
    return message, previous


def _chains(labels: pd.DataFrame, scope: list[str]) -> tuple[Ints, Ints]:
    chains = frames.group_codes(labels, list(dict.fromkeys([*scope, "scenario_id"])))
    turns = frames.group_codes(labels, ["turn"])
    width = turns.max(initial=0) + 1
    distinct, message = np.unique(chains * width + turns, return_inverse=True)
    continues = np.diff(distinct // width, prepend=-1) == 0
    return message, np.where(continues, np.arange(len(distinct)) - 1, -1)


def _equals_an_ancestor(texts: Ints, previous: Ints) -> Flags:
    """All messages step up their paths together, each until it meets its own text or the start."""
    found = np.zeros(len(texts), bool)
    walking = at = np.flatnonzero(texts >= 0)
    for _ in range(len(texts) + 1):
        going = (previous[at] >= 0) & ~found[walking]
        if not going.any():
            return found
        walking, at = walking[going], previous[at[going]]
        found[walking] = texts[at] == texts[walking]
    raise InputError("The previous_id values of labels form a loop. Mend them.")


def _is_exact(labels: pd.DataFrame, firsts: pd.DataFrame, exact: Collection[str] | None) -> Flags:
    if exact is None:
        scoring = labels.loc[labels["score"].notna(), "judge"] if {"judge", "score"} <= set(labels) else []
        exact = set(EXACT_NAMES) - set(pd.Series(scoring).unique())
    return _is(firsts, "judge", [exact] if isinstance(exact, str) else exact)


def _with_truth(labels: pd.DataFrame, human: pd.DataFrame | None, cluster: str | None) -> pd.DataFrame | None:
    """The labels of the turns on which people reached a verdict, in the form of an audit."""
    if human is None:
        return None
    on = ["turn_id", *(["criterion"] if "criterion" in labels and "criterion" in human else [])]
    require_columns(labels, on, "labels")
    truth = stats.majority_vote(human)[[*on, "value"]].rename(columns={"value": "truth"})
    rows = labels[[key for key in labels if key in ("turn_id", *VERDICT)]]
    clusters = frames.cluster_codes(labels, cluster if cluster in labels else None)
    return rows.assign(value=frames.scored_column(labels), cluster=clusters).merge(truth, on=on)


def _edge_over_chance(firsts: pd.DataFrame, *audits: pd.DataFrame | None) -> Floats:
    """For each group's judge and criterion, `_edge` in its worst set, from the first audit that knows it."""
    edges = pd.Series(np.nan, firsts.index)
    for audit in (audit for audit in audits if audit is not None):
        on = [key for key in VERDICT if key in firsts and key in audit]
        sets = frames.group_codes(audit, [*on, *(["set"] if "set" in audit else [])])
        found = pd.Series(np.nan, firsts.index)
        for rows in (audit.iloc[positions] for positions in frames.split(sets)):
            same = (firsts[on].astype("str") == rows[on].astype("str").iloc[0]).all(axis="columns")
            if same.any():
                found[same] = np.fmin(found[same], _edge(rows))
        edges = edges.fillna(found)
    return edges.to_numpy()


def _edge(audit: pd.DataFrame) -> float:
    """The lower 95% limit of people's rate where the judge says yes, minus their rate where it says no.

    Unlike sensitivity and kappa, this is unbiased in a sample that was drawn by the judge's verdict.
    """
    rows = pd.DataFrame({"verdict": frames.verdicts(audit, "audit"), "value": frames.truths(audit, "truth")})
    rows = rows.assign(
        cluster=frames.cluster_codes(audit, "cluster" if "cluster" in audit else None)
    ).dropna()
    if rows["value"].nunique() < 2:
        return np.nan  # with no case of one kind, nothing can be told apart
    if rows["verdict"].nunique() < 2:
        return 0.0
    return float(stats.difference(rows, "verdict", 0, cluster="cluster")["low"].item())
