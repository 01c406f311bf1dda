"""A study's public outputs: its labels in, and its tables and figures out, each marked with its evidence."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from manyturn import raters, stats, validity
from manyturn.concurrency import notify
from manyturn.hashing import file_hash
from manyturn.paths import project_root, study_name
from manyturn.raters.people import FILE_NAME
from manyturn.records import read_records
from manyturn.report import controls, plots, tables
from manyturn.report.compact import read_compact, spell_out
from manyturn.report.marks import Keys, Marks, RestsOn, summary
from manyturn.workflow.manifest import read_manifest

# An exact check's identity has one of these keys, and names no model.
_EXACT_KEYS = {"check", "pattern", "least_repeats"}
_VERDICT_KEYS = ["speaker", "judge", "criterion"]
_FOOTER_LETTERS_AN_INCH = 16


def published(name: str) -> pd.DataFrame:
    """A paper's values, from params/published/NAME.csv. An empty cell is one that the paper does not give."""
    path = project_root() / "params" / "published" / f"{name}.csv"
    values = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype_backend="numpy_nullable")
    return values.assign(evidence="published")


@dataclass(frozen=True)
class Results:
    folder: Path
    labels: pd.DataFrame
    manifest: dict[str, Any]
    marks: Marks = field(default_factory=Marks, repr=False)  # empty until `checks` is called

    @classmethod
    def load(cls, run: str, study: str, *, compact: bool = False) -> Self:
        """The factors become ordered categories, so that tables keep the design's order.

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
        return cls(folder, labels.astype(order), manifest)

    @property
    def evidence(self) -> str:
        return str(self.manifest["evidence"])

    @property
    def design(self) -> dict[str, Any]:
        """The study's params when its labels were made, whatever the run file says now."""
        return dict(self.manifest["params"]["design"])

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
        self.table("checks", found, show=False, rests_on=[])
        tables.show(summary(found).assign(evidence=self.evidence))
        self.marks.found = found
        self.marks.usual = {**(rests_on or {})}
        if "speaker" in found:
            self.marks.usual = {"speaker": "target", **self.marks.usual}

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        *,
        show: bool = True,
        decimals: int = 2,
        rests_on: RestsOn = None,
    ) -> None:
        """Write tables/NAME.csv and .tex. Rows with no `evidence` of their own get the run's.

        After `checks`, rows that rest on a failed one say so. For `rests_on`, see `Marks.add_to`.
        """
        table = self._marked(table, rests_on)
        tables.write(table, self.folder / "tables" / name, decimals)
        if show:
            tables.show(table, decimals)

    def show(self, table: pd.DataFrame, *, rests_on: RestsOn = None) -> None:
        """Display rows with their evidence and failed checks, and save nothing."""
        tables.show(self._marked(table, rests_on))

    def figure(
        self,
        name: str,
        figure: Figure,
        title: str,
        data: pd.DataFrame,
        note: str = "",
        rests_on: RestsOn = None,
    ) -> None:
        """Write figures/NAME.pdf and .png, and the numbers behind them as a table of the same name."""
        data = self._marked(data, rests_on)
        tables.write(data, self.folder / "tables" / name)
        letters = int(figure.get_figwidth() * _FOOTER_LETTERS_AN_INCH)
        kinds = " and ".join(data["evidence"].unique()) or self.evidence
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=10)
        footer = f"Evidence: {kinds}. Run: {self.manifest['run']}. {note}".strip()
        footer += "".join(f"\n{line}" for line in textwrap.wrap(self._planted_in(data), letters))
        warning = textwrap.wrap(tables.warning(data), letters)
        figure.set_figheight(figure.get_figheight() + 0.125 * (len(warning) + footer.count("\n")))
        colour = "#8b1a00" if warning else "0.3"
        figure.supxlabel("\n".join([footer, *warning]), x=0.01, ha="left", fontsize=7.5, color=colour)
        display(Image(plots.write(figure, self.folder / "figures" / name).read_bytes(), alt=title))

    def controls(self) -> None:
        """Hold the tables written so far to the run file's controls, and write tables/controls.csv."""
        if stated := self.manifest.get("controls"):
            self.table("controls", controls.assess(stated, self.folder), decimals=3, rests_on=[])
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
        self.table(name, table.assign(n_labelled=n_labelled), rests_on=rests_on)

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

    def _planted_in(self, data: pd.DataFrame) -> str:
        """A sentence that names the planted arms among these rows. With no column for them, any may be."""
        ours = data[data["evidence"] == self.evidence]
        names = [
            level
            for column, levels in self.manifest.get("planted", {}).items()
            for level in levels
            if len(ours) and (column not in ours or ours[column].astype("str").str.startswith(level).any())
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
