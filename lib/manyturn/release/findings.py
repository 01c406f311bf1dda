"""What an audit found."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    passed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is worth knowing
    unchecked: list[str] = field(default_factory=list)  # results that could not be checked here
    problems: list[str] = field(default_factory=list)  # any one of these fails the audit

    def __str__(self) -> str:
        notes = [*self.notes, *(f"Could not check {what}" for what in self.unchecked)]
        marked = {"ok": self.passed, "note": notes, "FAIL": self.problems}
        return "\n".join(f"{mark:<5} {line}" for mark, lines in marked.items() for line in lines)
