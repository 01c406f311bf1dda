"""Tables, figures and the conversation viewer, for notebooks."""

from manyturn.report.macros import write_macros
from manyturn.report.plots import curves, dots, line_style, panels, show_figure
from manyturn.report.results import Results, published
from manyturn.report.tables import show
from manyturn.report.viewer import show_source, view

__all__ = [
    "Results",
    "curves",
    "dots",
    "line_style",
    "panels",
    "published",
    "show",
    "show_figure",
    "show_source",
    "view",
    "write_macros",
]
