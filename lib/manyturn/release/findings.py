"""What an audit found."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    passed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was not checked, or is worth knowing
    problems: list[str] = field(default_factory=list)  # any one of these fails the audit

    def __str__(self) -> str:
        marked = {"ok": self.passed, "note": self.notes, "FAIL": self.problems}
        return "\n".join(f"{mark:<5} {line}" for mark, lines in marked.items() for line in lines)
