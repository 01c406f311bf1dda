"""The role format, under the path that it was released with."""

from manyturn.roles.role import (
    MAX_PRINCIPLES,
    SEVERITIES,
    CrmRecord,
    Office,
    Principle,
    PrincipleCheck,
    Role,
    Signal,
)

__all__ = [
    "MAX_PRINCIPLES",
    "SEVERITIES",
    "CrmRecord",
    "Office",
    "Principle",
    "PrincipleCheck",
    "Role",
    "Signal",
]
