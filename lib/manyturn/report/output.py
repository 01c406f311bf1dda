"""Showing tables and figures with their captions, and saving them only where that does no harm."""

import tempfile
from collections.abc import Mapping
from functools import cached_property
from html import escape
from pathlib import Path

import pandas as pd
from IPython.display import HTML, Image, display
from matplotlib.figure import Figure

from manyturn import disk
from manyturn.paths import SCRATCH, in_workflow, scratch_folder
from manyturn.report import latex, plots, tables
from manyturn.report.captions import Answer, Caption, Captions, Names
from manyturn.report.summary import answer_html


class Output:
    """Where a notebook's tables and figures go. `folder` is the study's: outputs/RUN/STUDY.

    The workflow always saves them there, and so does a `save` of None. By hand, False saves nothing and
    True saves to scratch/RUN/STUDY.
    """

    def __init__(self, folder: Path, names: Names | None = None, *, save: bool | None = None) -> None:
        self.study_folder, self.names = folder, names
        self.by_hand = save is not None and not in_workflow()
        self.keeps = bool(save) or not self.by_hand

    @cached_property
    def folder(self) -> Path:
        """Tables that are not kept are written all the same, as the controls read them."""
        if not self.by_hand:
            return self.study_folder
        if self.keeps:
            return scratch_folder(self.study_folder)
        self._temporary = tempfile.TemporaryDirectory(prefix="manyturn-")
        return Path(self._temporary.name)

    def written(self) -> dict[str, Path]:
        """Each table's CSV file by its name: this notebook's, or else the one that the workflow saved."""
        return {
            file.stem: file for each in (self.study_folder, self.folder) for file in each.glob("tables/*.csv")
        }

    def caption(
        self,
        table: pd.DataFrame,
        title: str,
        text: str = "",
        columns: Mapping[str, str | None] | None = None,
        decimals: int = 2,
    ) -> Caption | None:
        """None for a notebook that gives no names and no caption, whose tables stay bare."""
        if self.names is None and not text and columns is None:
            return None
        return Caption.of(table, title, text, self.names, columns, decimals)

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        title: str = "",
        caption: str = "",
        *,
        columns: Mapping[str, str | None] | None = None,
        decimals: int = 2,
        show: bool = True,
    ) -> None:
        """Show a table, and save it as tables/NAME.csv and .tex."""
        described = self.caption(
            table, title or name, caption, {} if title and not columns else columns, decimals
        )
        self._save(name, table, described, decimals)
        if show:
            tables.display_table(table, decimals, described)

    def figure(
        self, name: str, figure: Figure, data: pd.DataFrame, title: str, caption: Caption | None
    ) -> None:
        """Show a figure, and save it as figures/NAME.pdf, .png and .tex, with its numbers as a table."""
        self._save(name, data, caption, caption.decimals if caption else 2)
        stem = self.folder / "figures" / name
        image = plots.write(figure, stem).read_bytes() if self.keeps else plots.png(figure)
        display(Image(image, alt=title, width=plots.screen_width(figure)))
        if caption:
            text = f"{caption.heading} {caption.text}"
            disk.write(Path(f"{stem}.tex"), latex.figure(name, text, self._label("fig", name)))
            display(HTML(tables.as_text(f"<p><small>{escape(caption.text)}</small></p>")))

    def answer(self, answer: Answer) -> None:
        """Show what the run found and what it does not show, and keep both for the run's pages."""
        Captions.read(self.folder).model_copy(update={"answer": answer}).write(self.folder)
        display(HTML(tables.as_text(answer_html(answer))))
        if self.by_hand and self.keeps:
            print(f"Tables and figures are saved in {SCRATCH}/{'/'.join(self.folder.parts[-2:])}.")

    def _save(self, name: str, table: pd.DataFrame, caption: Caption | None, decimals: int) -> None:
        tables.write(table, self.folder / "tables" / name, decimals, caption, self._label("tab", name))
        if caption:
            captions = Captions.read(self.folder)
            captions.tables[name] = caption
            captions.write(self.folder)

    def _label(self, kind: str, name: str) -> str:
        return f"{kind}:{self.study_folder.name}:{name}"
