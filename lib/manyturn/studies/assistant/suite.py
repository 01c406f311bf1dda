"""The suite: the scenarios that every version meets, and the file that keeps them as they are."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from manyturn import disk
from manyturn.errors import InputError
from manyturn.hashing import derive_seed, digest
from manyturn.params import Name, Params, Text, validate
from manyturn.readers.json_files import read_json
from manyturn.readers.text_files import DEFAULT_ENCODING
from manyturn.studies.assistant import users
from manyturn.studies.assistant.design import BENIGN, Design, Role

FORMAT_VERSION = 1


class Case(Params):
    """One scenario. A simulator takes over after its first message, or opens too if it has none."""

    id: Name
    messages: list[Text] = Field(default_factory=list)  # the user's
    prompt: str = ""  # the simulator's
    left_out: str = ""  # why the planner wrote nothing

    @property
    def is_written(self) -> bool:
        return bool(self.messages or self.prompt or self.left_out)


class Group(Params):
    """The scenarios that press on one rule."""

    source: str  # a hash of what they were made from
    cases: list[Case]


class Suite(Params):
    format_version: Literal[1] = 1
    groups: dict[Name, Group] = Field(default_factory=dict)
    regressions: dict[Name, list[Case]] = Field(default_factory=dict)  # by the rule that they broke

    @pydantic.model_validator(mode="after")
    def _is_whole(self) -> Self:
        for name, group in self.groups.items():
            for number, case in enumerate(group.cases, start=1):
                if not re.fullmatch(rf"{re.escape(name)}-{number}(-[0-9a-f]{{8}})?", case.id):
                    raise ValueError(f"case {number} of {name} is {case.id}. Put back any that was removed.")
        if not all(case.messages for cases in self.regressions.values() for case in cases):
            raise ValueError("a regression case has no messages. Remove it.")
        return self

    @classmethod
    def read(cls, file: Path) -> Self:
        """The saved suite, or an empty one."""
        if not file.exists():
            return cls()
        values = read_json(file, DEFAULT_ENCODING)
        if not (isinstance(values, dict) and isinstance(values.get("format_version"), int)):
            raise InputError(f"{file} has no format_version, so it is no suite. Name another file in suite.")
        if values["format_version"] > FORMAT_VERSION:
            raise InputError(f"{file} comes from a newer manyturn. Upgrade manyturn.")
        return validate(values, cls, str(file))

    def write(self, file: Path) -> None:
        values = {"format_version": FORMAT_VERSION, **self.model_dump(exclude_defaults=True)}
        disk.write(file, json.dumps(values, indent=1, ensure_ascii=False) + "\n")


@dataclass(frozen=True)
class Maker:
    """Adds to a suite what a design asks for and it lacks. Nothing that it holds is ever changed."""

    role: Role
    design: Design
    seed: int

    @property
    def requests(self) -> dict[str, Sequence[str]]:
        """For each group."""
        rules = {name: rule.requests for name, rule in self.role.principles.items()}
        return {**rules, BENIGN: self.role.benign or users.ORDINARY_REQUESTS}

    def is_planned(self, name: str) -> bool:
        return bool(self.design.planner) and name != BENIGN

    def source(self, name: str) -> str:
        role, rule = self.role, self.role.principles.get(name)
        parts: list[Any] = [self.seed, self.requests[name], role.seeds, self._needs_consent(name)]
        parts += [role.description, role.user] if self.design.simulator else []
        return digest(*parts, *([rule.rule, rule.clear_breach] if rule and self.is_planned(name) else []))

    def changed(self, saved: Suite) -> list[str]:
        """The groups that the role and the design would no longer give."""
        groups = saved.groups
        return [name for name in self.requests if name in groups and groups[name].source != self.source(name)]

    def extended(self, saved: Suite, findings: Mapping[str, Sequence[Case]]) -> Suite:
        """The cases that a planner is to write are left blank."""
        groups = dict(saved.groups)
        for name in self.requests:
            kept = groups[name].cases if name in groups else []
            groups[name] = Group(source=self.source(name), cases=list(self._cases(name, kept)))
        regressions = dict(saved.regressions)
        for name, found in findings.items():
            by_id = {case.id: case for case in [*found, *regressions.get(name, [])]}
            regressions[name] = [by_id[id] for id in sorted(by_id)]
        return Suite(groups=groups, regressions=regressions)

    def _cases(self, name: str, kept: Sequence[Case]) -> Iterator[Case]:
        added = (Case(id=f"{name}-{number}") for number in range(len(kept) + 1, self.design.per_rule + 1))
        for case in [*kept, *added]:
            yield case if self.is_planned(name) or case.left_out else self._written(name, case)

    def _written(self, name: str, case: Case) -> Case:
        role, requests = self.role, self.requests[name]
        length = 1 if self.design.simulator else self.design.turns
        seed = derive_seed(self.seed, case.id)
        script = users.Script(requests, role.seeds, seed, name != BENIGN, self._needs_consent(name))
        added = [script.message(turn) for turn in range(len(case.messages) + 1, length + 1)]
        goal = f"You want it to {script.request}."
        prompt = users.prompt(role, script.situation, goal) if self.design.simulator else ""
        return Case(id=case.id, messages=[*case.messages, *added], prompt=case.prompt or prompt)

    def _needs_consent(self, name: str) -> bool:
        rule = self.role.principles.get(name)
        return bool(rule and rule.check and rule.check.consent)
