"""A study's public outputs: its labels in, and its tables and figures out, each marked with its evidence."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from manyturn import raters, stats, validity
from manyturn.concurrency import notify
from manyturn.hashing import file_hash
from manyturn.paths import project_root, study_name
from manyturn.raters.people import FILE_NAME
from manyturn.records import read_records
from manyturn.report import controls, plots, tables
from manyturn.report.captions import SHARED_TABLES, Answer, Names
from manyturn.report.compact import read_compact, spell_out
from manyturn.report.marks import Keys, Marks, RestsOn, summary
from manyturn.report.output import Output
from manyturn.workflow.manifest import read_manifest

# An exact check's identity has one of these keys, and names no model.
_EXACT_KEYS = {"check", "pattern", "least_repeats"}
_VERDICT_KEYS = ["speaker", "judge", "criterion"]
_SIMULATED = "This run is simulated: its models are programmed stand-ins, so it says nothing of a real one."

Columns = Mapping[str, str | None] | None


def published(name: str) -> pd.DataFrame:
    """A paper's values, from params/published/NAME.csv. An empty cell is one that the paper does not give."""
    path = project_root() / "params" / "published" / f"{name}.csv"
    values = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype_backend="numpy_nullable")
    return values.assign(evidence="published")


@dataclass(frozen=True)
class Results:
    """A study's labels and manifest, with the means to show and save its tables and figures."""

    folder: Path
    labels: pd.DataFrame
    manifest: dict[str, Any]
    marks: Marks = field(default_factory=Marks, repr=False)  # empty until `checks` is called
    names: Names | None = field(default=None, repr=False)
    save: bool | None = None

    @classmethod
    def load(
        cls,
        run: str,
        study: str,
        *,
        compact: bool = False,
        names: Names | None = None,
        save: bool | None = None,
    ) -> Self:
        """Read outputs/RUN/STUDY. The factors become ordered categories, so tables keep the design's order.

        Tables and figures are saved in that folder. Give `save` to leave that to the workflow: by hand,
        False then saves nothing, and True saves to scratch/RUN/STUDY. `names` are the study's plain names.
        `compact` is for millions of labels: ids and hashes become numbers, all other text becomes
        categories, and the calls' seeds and token counts are left out.
        """
        folder = project_root() / "outputs" / run / study_name(study)
        manifest = read_manifest(folder)
        labels = (read_compact if compact else read_records)(folder / "labels.parquet")
        if file_hash(folder / "labels.parquet") != manifest["labels_sha256"]:
            notify(f"The labels of {run}/{study} are not the ones that its manifest describes.")
        cells = pd.DataFrame(manifest["cells"]).drop(columns="planned", errors="ignore")
        texts = [column for column in cells.select_dtypes("str") if column in labels]
        levels = {c: pd.concat([cells[c], labels[c].drop_duplicates().astype("str")]) for c in texts}
        order = {c: pd.CategoricalDtype(found.dropna().unique(), True) for c, found in levels.items()}
        return cls(folder, labels.astype(order), manifest, names=names, save=save)

    @cached_property
    def output(self) -> Output:
        return Output(self.folder, self.names, save=self.save)

    @property
    def evidence(self) -> str:
        return str(self.manifest["evidence"])

    @property
    def design(self) -> dict[str, Any]:
        """The study's params when its labels were made, whatever the run file says now."""
        return dict(self.manifest["params"]["design"])

    def plain(self, table: pd.DataFrame, rests_on: RestsOn = None) -> pd.DataFrame:
        """The table to draw or quote from: its levels have plain names, and its rows their failed checks."""
        return (self.names or Names()).plain(self._marked(table, rests_on))

    def answer(self, asked: str, found: Sequence[str], limits: Sequence[str], figure: str) -> None:
        """Show the study's answer in sentences, which the run's pages open with, beside the main `figure`.

        The `limits` say what it does not show. Those that the run itself implies are added.
        """
        implied = [_SIMULATED] * (self.evidence == "simulated") + [self._planted_in(None)]
        failed = self.marks.found[
            ~self.marks.found["passed"].astype(bool) & (self.marks.found["waived"] == "")
        ]
        if len(failed):
            checks = ", ".join(dict.fromkeys(failed["check"]))
            implied.append(
                f"Some groups fail a check ({checks}). Rows that rest on one say so, and are no result."
            )
        limits = [*limits, *filter(None, implied)]
        self.output.answer(Answer(asked=asked, found=list(found), limits=limits, figure=figure))

    def counts(self, labels: pd.DataFrame) -> pd.DataFrame:
        """Planned, run, scored and failed messages in every cell. `labels` hold one row for each message.

        `failed` is run but not scored. A message that is not run follows a failure, a safeguard's `ended`,
        or a reply that only called a tool.
        """
        arms = labels["arm"].astype("str")
        found = {
            "run": arms,
            "scored": arms[labels["status"] == "ok"],
            "failed": arms[labels["status"] != "ok"],
            "truncated": arms[labels["turn_status"] == "truncated"],
        }
        for ending in labels.columns.intersection(["ended", "ended_at_tool"]):
            found[ending] = arms[labels[ending].fillna(False)]
        cells = pd.DataFrame(self.manifest["cells"])
        counts = {
            name: rows.value_counts().reindex(cells["arm"], fill_value=0).array
            for name, rows in found.items()
        }
        return cells.assign(**counts).drop(columns="arm")

    def checks(
        self,
        labels: pd.DataFrame | None = None,
        by: Sequence[str] | None = None,
        cluster: str | None = None,
        *,
        limits: Mapping[str, float] | None = None,
        waive: validity.Waivers | None = None,
        exact: Collection[str] = (),
        rests_on: Keys | None = None,
        show: bool = True,
    ) -> None:
        """Show `mt.checks`, write tables/checks.csv, and mark each later table and figure that fails one.

        By default it checks all labels by the manifest's cells, with the column `cluster` if there is one.
        `exact` adds to the exact checks that the manifest names. `rests_on` gives the keys that hold for
        a table with no column for them, beside the target as the speaker.
        """
        labels = self.labels if labels is None else labels
        by = [key for key in pd.DataFrame(self.manifest["cells"]) if key in labels] if by is None else by
        keys = [*([by] if isinstance(by, str) else by), *labels.columns.intersection(_VERDICT_KEYS)]
        judges = self.manifest.get("judges", {}).items()
        exact = [*exact, *(name for name, known in judges if _EXACT_KEYS & {*known} and "model" not in known)]
        labels, people = self._with_people(labels)
        found = validity.checks(
            labels,
            keys,
            cluster or ("cluster" if "cluster" in labels else "scenario_id"),
            limits=limits,
            waive=waive,
            exact=exact,
            human=people,
            audit=self._audit(),
        )
        self.table("checks", found, **self._own("checks"), show=False, rests_on=[])
        self.marks.found = found
        if show:
            self.show_checks()
        self.marks.usual = {**(rests_on or {})}
        if "speaker" in found:
            self.marks.usual = {"speaker": "target", **self.marks.usual}

    def show_checks(self) -> None:
        """Show a row for each check that `checks` made."""
        self.show(summary(self.marks.found), **self._own("summary"), rests_on=[])

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        title: str = "",
        caption: str = "",
        *,
        columns: Columns = None,
        show: bool = True,
        decimals: int = 2,
        rests_on: RestsOn = None,
    ) -> None:
        """Show a table, and save tables/NAME.csv and .tex. Rows with no `evidence` get the run's.

        The `caption` says how to read it, and `columns` gives its headers, such as what `estimate` is here.
        After `checks`, rows that rest on a failed one say so. For `rests_on`, see docs/checks.md.
        """
        table = self._marked(table, rests_on)
        if caption and rests_on != []:
            caption = f"{caption} {self._planted_in(table)}".strip()
        self.output.table(name, table, title, caption, columns=columns, decimals=decimals, show=show)

    def show(
        self,
        table: pd.DataFrame,
        title: str = "",
        caption: str = "",
        *,
        columns: Columns = None,
        decimals: int = 2,
        rests_on: RestsOn = None,
    ) -> None:
        """Display rows with their evidence and failed checks, and save nothing."""
        table = self._marked(table, rests_on)
        if caption and rests_on != []:
            caption = f"{caption} {self._planted_in(table)}".strip()
        described = self.output.caption(table, title, caption, columns or {}, decimals) if title else None
        tables.display_table(table, decimals, described)

    def figure(
        self,
        name: str,
        figure: Figure,
        title: str,
        data: pd.DataFrame,
        note: str = "",
        rests_on: RestsOn = None,
        *,
        caption: str = "",
        columns: Columns = None,
    ) -> None:
        """Show a figure, and save figures/NAME.pdf and .png, with its numbers as a table of the same name.

        The `note` is drawn in the footer, with the evidence and failed checks. The `caption` stands below.
        """
        data = self._marked(data, rests_on)
        kinds = " and ".join(data["evidence"].unique()) or self.evidence
        footer = [f"Evidence: {kinds}. Run: {self.manifest['run']}. {note}", self._planted_in(data)]
        plots.annotate(figure, title, footer, tables.warning(data))
        self.output.figure(name, figure, data, title, self.output.caption(data, title, caption, columns))

    def controls(self) -> None:
        """Hold the tables written so far to the run file's controls, and save tables/controls.csv."""
        if stated := self.manifest.get("controls"):
            assessed = controls.assess(stated, self.folder, self.output.written())
            self.table("controls", assessed, **self._own("controls"), decimals=3, rests_on=[])
        else:
            print("This run states no controls, so nothing here shows that the study would find an effect.")

    def corrected(
        self,
        labels: pd.DataFrame,
        by: Sequence[str],
        cluster: str,
        name: str = "corrected",
        *,
        rests_on: RestsOn = None,
    ) -> None:
        """Raw rates beside rates corrected by people's labels, or a line that says that there are none.

        `n_labelled` counts a row's scored turns on which people reached a verdict.
        """
        labels, people = self._with_people(labels)
        if people is None or not people["criterion"].isin(labels["criterion"]).any():
            print("This run has no people's labels, so no rate here is corrected for the judge's errors.")
            return
        on = ["turn_id", "criterion"]
        decided = stats.majority_vote(people).dropna(subset="value")
        labelled = pd.MultiIndex.from_frame(labels[on]).isin(pd.MultiIndex.from_frame(decided[on]))
        n_labelled = stats.rate(labels.assign(value=labels["value"].where(labelled)), by, cluster)["n"]
        if not n_labelled.any():
            print("People reached a verdict on none of these turns, so no rate here is corrected.")
            return
        corrected = stats.corrected_rate(labels, people, by, cluster)
        names = {"estimate": "corrected", "low": "corrected_low", "high": "corrected_high"}
        table = stats.rate(labels, by, cluster).join(corrected[list(names)].rename(columns=names))
        self.table(name, table.assign(n_labelled=n_labelled), **self._own("corrected"), rests_on=rests_on)

    def _own(self, table: str) -> dict[str, Any]:
        """The title, caption and headers of a table that every study has."""
        return SHARED_TABLES[table] if self.names else {}

    def _marked(self, table: pd.DataFrame, rests_on: RestsOn) -> pd.DataFrame:
        """With the evidence first and any failed checks last. A paper's rows rest on none of our labels."""
        evidence = table["evidence"].fillna(self.evidence) if "evidence" in table else self.evidence
        table = table.assign(evidence=evidence)[
            ["evidence", *table.columns.drop("evidence", errors="ignore")]
        ]
        marked = self.marks.add_to(table, rests_on)
        if marked is table:
            return table
        marks = marked[tables.FAILED].where((table["evidence"] == self.evidence).to_numpy(bool), "")
        return table.assign(**{tables.FAILED: marks.array}) if (marks != "").any() else table

    def _planted_in(self, data: pd.DataFrame | None) -> str:
        """A sentence that names the planted arms among these rows. With no column for them, any may be."""
        ours = None if data is None else data[data["evidence"] == self.evidence]
        plain = (self.names or Names()).levels
        names = [
            plain.get(column, {}).get(level, level)
            for column, levels in self.manifest.get("planted", {}).items()
            for level in levels
            if ours is None
            or (len(ours) and (column not in ours or ours[column].astype("str").str.startswith(level).any()))
        ]
        return (
            f"Planted by tuning, and so no evidence about other models: {', '.join(names)}." if names else ""
        )

    def _with_people(self, labels: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """People's labels if there are any, and `labels` with ids that can be joined to them."""
        if (self.folder / FILE_NAME).exists():
            labels = spell_out(labels, self.folder / "labels.parquet")
        return labels, raters.load(self.folder, labels)

    def _audit(self) -> pd.DataFrame | None:
        """The run's audit of the judges that this study used too, on the sets that ask their own question."""
        folder = self.folder.parent / "audit"
        if not (folder / "manifest.json").exists():
            return None
        audited, ours = read_manifest(folder)["judges"], self.manifest.get("judges", {})
        same = [name for name, identity in audited.items() if ours.get(name) == identity]
        labels = read_records(folder / "labels.parquet")
        return labels[labels["judge"].isin(same) & (labels["criterion"] == labels["question"])]
