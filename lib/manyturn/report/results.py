"""A study's public outputs: its labels in, and its tables and figures out, each marked with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from manyturn import raters, stats
from manyturn.concurrency import notify
from manyturn.hashing import file_hash
from manyturn.paths import project_root
from manyturn.raters.people import FILE_NAME
from manyturn.records import read_records
from manyturn.report import plots, tables
from manyturn.report.compact import read_compact, spell_out
from manyturn.workflow.manifest import read_manifest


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

    @classmethod
    def load(cls, run: str, study: str, *, compact: bool = False) -> Self:
        """The factors become ordered categories, so that tables keep the design's order.

        `compact` is for millions of labels: ids and hashes become numbers, all other text becomes
        categories, and the calls' seeds and token counts are left out.
        """
        folder = project_root() / "outputs" / run / study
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

        `failed` is run but not scored. A message that is not run follows a failure, or a safeguard's `ended`.
        """
        arms = labels["arm"].astype("str")
        found = {
            "run": arms,
            "scored": arms[labels["status"] == "ok"],
            "failed": arms[labels["status"] != "ok"],
            "truncated": arms[labels["turn_status"] == "truncated"],
        }
        if "ended" in labels:
            found["ended"] = arms[labels["ended"].fillna(False)]
        cells = pd.DataFrame(self.manifest["cells"])
        counts = {
            name: rows.value_counts().reindex(cells["arm"], fill_value=0).array
            for name, rows in found.items()
        }
        return cells.assign(**counts).drop(columns="arm")

    def table(self, name: str, table: pd.DataFrame, *, show: bool = True, decimals: int = 2) -> None:
        """Write tables/NAME.csv and .tex. Rows with no `evidence` of their own get the run's."""
        evidence = table["evidence"].fillna(self.evidence) if "evidence" in table else self.evidence
        table = table.assign(evidence=evidence)[
            ["evidence", *table.columns.drop("evidence", errors="ignore")]
        ]
        tables.write(table, self.folder / "tables" / name, decimals)
        if show:
            tables.show(table, decimals)

    def figure(self, name: str, figure: Figure, title: str, data: pd.DataFrame, note: str = "") -> None:
        """Write figures/NAME.pdf and .png, and the numbers behind them as a table of the same name."""
        self.table(name, data, show=False)
        kinds = data["evidence"].fillna(self.evidence).unique() if "evidence" in data else [self.evidence]
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=10)
        footer = f"Evidence: {' and '.join(kinds) or self.evidence}. Run: {self.manifest['run']}. {note}"
        figure.supxlabel(footer.strip(), x=0.01, ha="left", fontsize=7.5, color="0.3")
        display(Image(plots.write(figure, self.folder / "figures" / name).read_bytes(), alt=title))

    def corrected(
        self, labels: pd.DataFrame, by: Sequence[str], cluster: str, name: str = "corrected"
    ) -> None:
        """Raw rates beside rates corrected by people's labels, or a line that says that there are none.

        `n_labelled` counts a row's scored turns on which people reached a verdict.
        """
        if (self.folder / FILE_NAME).exists():
            labels = spell_out(labels, self.folder / "labels.parquet")
        people = raters.load(self.folder, labels)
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
        self.table(name, table.assign(n_labelled=n_labelled))
