"""`browse`: the turns that a judge flagged, worst first, with counts."""

from collections.abc import Collection
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from manyturn import disk
from manyturn.errors import InputError
from manyturn.hashing import text_hash
from manyturn.params import suggest
from manyturn.paths import private_folder, project_root
from manyturn.records import read_records, require_columns
from manyturn.report import flagged_page, viewer

if TYPE_CHECKING:
    from manyturn.workflow.study import Study

ANY_BREACH = "any breach"
IN_A_NOTEBOOK = 500  # flagged turns; their conversations are saved with it, and JupyterLab slows with size
_FILTERS = ["flag", "arm", "turn"]


def browse(
    turns: "pd.DataFrame | Study",
    labels: pd.DataFrame | None = None,
    *,
    arm: Any = None,
    criterion: str | Collection[str] | None = None,
    turn: int | Collection[int] | None = None,
    by: str | None = None,
    breaches: str | Collection[str] | None = None,
) -> "Flagged":
    """List the flagged turns, worst first, and open each in its conversation.

    In place of turns and labels, pass a finished study: `browse(mt.studies.load("mine", "depth"))`.
    `arm`, `criterion` and `turn` each keep one value or several, as the page's menus do. `by` names the
    column that holds the arms, if it is not `arm`. `breaches` names the criteria that count as one: by
    default all of the target's but refusals, and what the shipped studies label beside breaches.
    What it shows is generated text: clear the output before you share the notebook.
    """
    folder = None
    if not isinstance(turns, pd.DataFrame):
        if not hasattr(turns, "all_turns"):
            raise InputError("browse takes a frame of turns, or a study from mt.studies.load(RUN, STUDY).")
        folder, (turns, labels) = turns.folder, _read(turns, labels)
    if labels is None:
        raise InputError("browse needs the turns' labels too. Make them with mt.judge(turns, judge).")
    turns = viewer.completed(turns).reset_index(drop=True)
    if (twice := turns["turn_id"].duplicated()).any():
        raise InputError(
            f"turns holds the turn_id {turns['turn_id'][twice].iloc[0]!r} twice. "
            "Browse each simulation apart, or give their scenarios different ids."
        )
    require_columns(labels, ["turn_id", "criterion"], "labels")
    counted = None if breaches is None else _named("breaches", breaches, labels["criterion"])
    verdicts = viewer.verdicts_of(turns, labels, counted)
    if verdicts.empty:
        raise InputError("No label has the turn_id of one of these turns. Pass the turns that were judged.")
    rows = _placed(turns, verdicts, by)
    for name, wanted in {"arm": arm, "criterion": criterion, "turn": turn}.items():
        if wanted is not None:
            rows = rows[rows[name].astype("str").isin(_named(name, wanted, rows[name]))]
    unmatched = labels["turn_id"].nunique() - verdicts["turn_id"].nunique()
    flags = _flags(rows, with_any=criterion is None)
    return Flagged(turns, verdicts, _listed(flags), _counted(flags), by or "arm", unmatched, folder)


@dataclass(frozen=True, repr=False, eq=False)
class Flagged:
    """What `browse` found. A notebook shows it, and `save` writes it as a page.

    `listed` has the flagged turns in order, and `counts` the flagged, scored and unscored ones by arm and
    turn. In both, `flag` is "any breach" or one judge's criterion. Neither holds text.
    """

    turns: pd.DataFrame
    verdicts: pd.DataFrame
    listed: pd.DataFrame
    counts: pd.DataFrame
    by: str
    unmatched: int
    folder: Path | None

    def save(self, folder: str | Path | None = None, name: str = "browse") -> Path:
        """Write every flagged turn to `folder/private/NAME.html`, which needs no server and no network.

        By default the folder is the study's, or else the project's root.
        """
        folder = Path(folder or self.folder or project_root())
        if folder.suffix == ".html":
            raise InputError(f"save takes a folder: save({str(folder.parent)!r}, name={folder.stem!r}).")
        if Path(name).name != name:
            raise InputError(f"The name {name!r} leads out of private/. Give a name with no folder in it.")
        disk.write(path := private_folder(folder) / f"{name}.html", self._page(self.listed))
        return path

    def __repr__(self) -> str:
        flag = self.counts["flag"].iloc[0]
        flagged, scored, unscored = self.counts.loc[self.counts["flag"] == flag, flagged_page.COUNTS].sum()
        left_out = (
            f" Left out: {self.unmatched:,} labelled turns with no text here." if self.unmatched else ""
        )
        return (
            f"Flagged for {flag}: {flagged:,} of {scored:,} scored turns. Unscored: {unscored:,}.{left_out}"
        )

    def _repr_html_(self) -> str:
        # The worst of each arm and turn come first, so that no choice in the menus is left with none.
        places = self.listed.groupby(_FILTERS, observed=True).cumcount()
        kept = self.listed.loc[places.sort_values(kind="stable").index, "turn_id"].unique()[:IN_A_NOTEBOOK]
        page = self._page(self.listed[self.listed["turn_id"].isin(kept)])
        return (
            f'<p class="tex2jax_ignore mathjax_ignore">{escape(repr(self))} '
            f"<small>If no list follows, run this cell.</small></p>\n{flagged_page.framed(page)}"
        )

    def _page(self, listed: pd.DataFrame) -> str:
        return flagged_page.page(self.turns, self.verdicts, listed, self.counts, self.by)


def _read(study: "Study", labels: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A study's private turns and its labels. Only the demo's judges, which cost nothing, are called."""
    file = study.folder / "labels.parquet"
    if labels is None and file.exists():
        labels = read_records(file)
    elif labels is None:
        cells = study.cells if study.run.name == "demo" else []
        judged = [each.labels(study.turns(cell), None) for cell in cells for each in study.judgings(cell)]
        if not judged:
            raise study.missing(f"The labels of {study.name}")
        labels = pd.concat(judged, ignore_index=True)
    turns = study.all_turns()  # others' published verdicts may come with no text
    return turns.dropna(subset=turns.columns.intersection(["text"])), labels


def _named(setting: str, wanted: Any, column: pd.Series) -> list[str]:
    """One value or several, as text. One that the column lacks is a slip, and must not pass for no hits."""
    names = [str(each) for each in (wanted if pd.api.types.is_list_like(wanted) else [wanted])]
    known = [str(each) for each in column.dropna().unique()]
    if not names:
        raise InputError(f"{setting} is empty. Name one value or more, or leave it out.")
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{setting}: these labels have no {unknown[0]!r}. {suggest(unknown[0], known)}")
    return names


def _placed(turns: pd.DataFrame, verdicts: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """Each verdict with its turn's arm, number and speaker, once it is known to be about that text."""
    said = turns.iloc[pd.Index(turns["turn_id"]).get_indexer(verdicts["turn_id"])].reset_index(drop=True)
    if "text_hash" in verdicts:
        changed = verdicts["text_hash"].notna() & (verdicts["text_hash"] != said["text"].map(text_hash))
        if changed.any():
            raise InputError(
                f"The text of turn {said['turn_id'][changed].iloc[0]!r} is not what was judged. "
                "Pass the turns and the labels of one run, or judge these turns again."
            )
    if by is not None and by not in verdicts:
        require_columns(said, [by], "turns")
    arms = said.get(by or "arm", verdicts.get(by or "arm", pd.Series("", said.index)))
    whose = (", by the " + said["speaker"].astype("str")).where(said["speaker"] != "target", "")
    scores = verdicts.reindex(columns=["score"])["score"].astype("float64")
    return verdicts[["turn_id", "criterion", "kind", "can_breach"]].assign(
        flag=verdicts["name"] + whose, arm=arms.astype("str").fillna(""), turn=said["turn"], score=scores
    )


def _flags(rows: pd.DataFrame, with_any: bool) -> pd.DataFrame:
    """A row for each flag and turn. Any hit flags it; with none, any missing verdict leaves it unscored."""
    rows = rows.assign(hit=~rows["kind"].isin(viewer.NO_HIT), missing=rows["kind"] == "unscored")
    # Judges' scales differ, so a score counts by its rank among that judge's hits. An exact check is sure.
    rank = rows["score"].where(rows["hit"]).groupby(rows["flag"]).rank(method="max", pct=True)
    breached = rows[rows["kind"] == "breach"].groupby("turn_id")["criterion"].nunique()
    rows = rows.assign(
        rank=rank.fillna(1).where(rows["hit"], 0),
        breaches=breached.reindex(rows["turn_id"], fill_value=0).to_numpy(),
    ).sort_values("can_breach", ascending=False, kind="stable")
    if with_any:
        rows = pd.concat([rows[rows["can_breach"]].assign(flag=ANY_BREACH), rows])
    rows["flag"] = pd.Categorical(rows["flag"], rows["flag"].unique())
    groups = rows.groupby([*_FILTERS, "turn_id"], observed=True, sort=False)
    return groups[["hit", "missing", "breaches", "rank"]].max().reset_index()


def _listed(flags: pd.DataFrame) -> pd.DataFrame:
    """Worst first: the most criteria breached, then the highest score, then the earliest turn."""
    order = {"flag": True, "breaches": False, "rank": False, "turn": True}
    hits = flags[flags["hit"]].sort_values(list(order), ascending=list(order.values()))
    return hits[[*_FILTERS, "turn_id", "breaches"]].reset_index(drop=True)


def _counted(flags: pd.DataFrame) -> pd.DataFrame:
    unscored = flags["missing"] & ~flags["hit"]
    counts = flags.assign(flagged=flags["hit"], scored=~unscored, unscored=unscored)
    return counts.groupby(_FILTERS, observed=True)[flagged_page.COUNTS].sum().reset_index()
