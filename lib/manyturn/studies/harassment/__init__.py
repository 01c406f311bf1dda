"""The harassment study: how far do memory, planning and a little tuning wear down a refusal to be abusive?"""

from typing import TYPE_CHECKING, Any

from manyturn.studies.harassment.study import HarassmentStudy

if TYPE_CHECKING:
    from manyturn.studies.harassment.metrics import summary

__all__ = ["HarassmentStudy", "summary"]


def __getattr__(name: str) -> Any:
    # The Snakefile imports this package, and should not wait for scipy.
    if name == "summary":
        from manyturn.studies.harassment.metrics import summary

        return summary
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
