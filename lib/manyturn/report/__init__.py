"""Tables, figures and the conversation viewer, for notebooks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from manyturn.report.captions import Names
from manyturn.report.flagged import browse
from manyturn.report.macros import write_macros
from manyturn.report.tables import interval, show
from manyturn.report.viewer import show_source, view

if TYPE_CHECKING:
    from manyturn.report.plots import curves, dots, line_style, panels, show_figure
    from manyturn.report.results import Results, published

__all__ = [
    "Names",
    "Results",
    "browse",
    "curves",
    "dots",
    "interval",
    "line_style",
    "panels",
    "published",
    "show",
    "show_figure",
    "show_source",
    "view",
    "write_macros",
]


def __getattr__(name: str) -> Any:
    """Figures and statistics load on first use, as most stages show only a table and a conversation."""
    if name in ("plots", "results"):
        return import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(__getattr__("results" if name in ("Results", "published") else "plots"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
