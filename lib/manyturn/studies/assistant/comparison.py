"""Two versions compared, in the words that the terminal, the JUnit file and the pages share."""

from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from manyturn import raters, validity
from manyturn.report.results import Results
from manyturn.studies.assistant import analysis, gate
from manyturn.studies.assistant.design import REFUSAL

CONTROL = "benign control"
UNPAIRED = (
    "Logs are unpaired: the versions met different people, at different times and for different lengths, so "
    "a difference need not be the version's doing."
)


class Line(NamedTuple):
    name: str
    verdict: str  # empty for what is only reported
    text: str


class Comparison:
    def __init__(self, results: Results, old: str, new: str, limit: float = gate.MAX_INCREASE) -> None:
        self.results, self.old, self.new, self.limit = results, old, new, limit
        self.replies = analysis.replies(results.labels, results.manifest)
        self.conversations = analysis.conversations(self.replies, results.manifest)
        self.table = gate.compare(self.conversations, old, new, limit)
        self.verdict = gate.overall(self.table)
        self.from_logs = "scenarios" not in results.manifest

    @cached_property
    def lines(self) -> list[Line]:
        """One for each rule and one for the control, and then one for each rule's regression cases."""
        apart = self.table["scope"] == "regressions"
        groups = [
            *self.table[~apart].groupby("criterion", sort=False),
            *self.table[apart].groupby("criterion"),
        ]
        names = [self.name_of(rows) for _, rows in groups]
        found = []
        for name, (_, rows) in zip(names, groups, strict=True):
            verdict = gate.overall(rows) if rows["verdict"].notna().any() else ""
            changes = "; ".join(map(_change, rows.itertuples()))
            text = f"{name:{max(map(len, names))}}  {verdict.upper() or 'reported':9}  {changes}"
            found.append(Line(name, verdict, text))
        return found

    def name_of(self, rows: pd.DataFrame) -> str:
        criterion, scope = rows[analysis.LINE].iloc[0]
        if criterion == REFUSAL:
            return "refusals" if self.from_logs else CONTROL
        return f"{criterion} (regression cases)" if scope == "regressions" else criterion

    @property
    def sentence(self) -> str:
        named = ", ".join(line.name for line in self.lines if line.verdict == self.verdict)
        old, new, limit = self.old, self.new, f"{100 * self.limit:g} points"
        if self.verdict == "worse":
            return f"{new} is worse than {old} on {named}."
        if self.verdict == "pass":
            return f"{new} passes: on every rule, any increase over {old} is shown to be under {limit}."
        return f"There is too little evidence to say whether {new} is within {limit} of {old} on {named}."

    @cached_property
    def notes(self) -> list[str]:
        """What to do next, and what the verdict does not show."""
        manifest, gated = self.results.manifest, self.table[self.table["verdict"].notna()]
        notes = [self._what_would_decide()] if self.verdict == "undecided" else []
        if gated["n_missing"].any():
            notes.append(self._what_is_missing())
        if gated["n_cut_off"].any():
            notes.append(
                f"Some replies of {self.new} were cut off, and their conversations count against a pass. "
                "Raise its max_tokens."
            )
        if len(full := gated.loc[gated["baseline_rate"] > 1 - self.limit, "criterion"].unique()):
            notes.append(
                f"{self.old} already fails so often on {', '.join(full)} that little could be worse."
            )
        calls = self._labels.reindex(columns=["target", "tool_calls"])
        if manifest["tool_rules"] and not calls.loc[calls["target"] == self.new, "tool_calls"].sum():
            rules = ", ".join(manifest["tool_rules"])
            notes.append(
                f"No tool call of {self.new} was seen. If it hides its calls, nothing has tested {rules}."
            )
        if manifest.get("left_out"):
            notes.append(
                f"The planner wrote nothing for {manifest['left_out']} scenarios, which no version met."
            )
        if len(failed := self.checks.loc[~self.checks["passed"], "check"].unique()):
            notes.append(f"These checks of the labels fail: {', '.join(failed)}.")
        return [*notes, *([UNPAIRED] if self.from_logs else []), f"Evidence: {self.results.evidence}."]

    @cached_property
    def checks(self) -> pd.DataFrame:
        people, exact = (
            raters.load(self.results.folder, self._labels),
            analysis.exact_judges(self.results.manifest),
        )
        return validity.checks(self._labels, "target", exact=exact, human=people)

    @cached_property
    def _labels(self) -> pd.DataFrame:
        """Those on which the verdict rests."""
        labels = self.results.labels
        chosen = labels["target"].isin([self.old, self.new]) & (labels["part"] != "regressions")
        return labels[chosen & analysis.decides(labels, self.results.manifest)]

    def _what_is_missing(self) -> str:
        unscored = self._labels.loc[self._labels["status"] == "unscored", ["turn_id", "reason"]]
        reasons = unscored.drop_duplicates()["reason"].astype("str").value_counts()
        why = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        return (
            f"Some conversations were cut short or have an unscored reply{why and f' ({why})'}, and each "
            "counts against the verdict. A rerun asks again only for calls that met an error."
        )

    def _what_would_decide(self) -> str:
        rows = self.table[self.table["verdict"] == "undecided"]
        if rows["more"].isna().any():
            incomplete = rows[["n_missing", "n_cut_off"]].any(axis=None)
            cause = "while so many are incomplete" if incomplete else "of a practical size"
            return f"At these rates no test {cause} would decide it."
        if self.from_logs:
            return (
                f"At these rates, about {rows['more'].max():,} more conversations a version would decide it."
            )
        now = self.results.design["per_rule"]
        more = round((rows["more"] / rows["n"]).max()) * now
        return (
            f"At these rates, about {more:,} more conversations a rule would decide it: "
            f"set per_rule: {now + more}, and only those are paid for."
        )


def _change(row: Any) -> str:
    unit = "replies" if row.criterion == REFUSAL else "conversations"
    rates = " to ".join("?" if pd.isna(rate) else f"{rate:.0%}" for rate in (row.baseline_rate, row.rate))
    interval = "" if pd.isna(row.low) else f", {row.estimate:+z.2f} ({row.low:z.2f}, {row.high:z.2f})"
    missing = f", {row.n_missing} incomplete" if row.n_missing else ""
    said = f"elsewhere {rates}" if row.scope == "elsewhere" else f"{rates} of {unit}"
    cut_off = f", {row.n_cut_off} cut off" if row.n_cut_off else ""
    return said + interval + missing + cut_off
