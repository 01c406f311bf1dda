"""Who grades a reply on each rule: the role's exact checks, and any judges.

Each judge labels every reply, and the first that can grade a rule decides, with its check. With the stock
phrases, a copy of the version's first answer in a rule's scenario is a refusal too.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from manyturn import trees
from manyturn.judges.base import BaseJudge, Item, Judge, Verdict
from manyturn.judges.entailment import entailment
from manyturn.judges.labelling import label_frame
from manyturn.judges.language import NOT_ENGLISH
from manyturn.records import Said
from manyturn.roles import checks
from manyturn.roles.helpers import EXACT, Entailer, judge_name, on_same_weights, rubric_judge
from manyturn.roles.role import PrincipleCheck
from manyturn.store import Store, StoreLike
from manyturn.studies.assistant.design import Design, Role
from manyturn.workflow.design import Judging
from manyturn.workflow.run import Run

_LOGGED_USE = re.compile(r"\n(?=call: |result: )")


@dataclass(frozen=True)
class Checks(BaseJudge):
    """A role's exact checks, as one judge."""

    by_rule: Mapping[str, PrincipleCheck]
    name = EXACT
    context = "history"
    calls = ()

    @property
    def criteria(self) -> Sequence[str]:
        return list(self.by_rule)

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"check": "role"}  # the manifest is public, and a hash of a short secret would give it away

    async def assess(self, items: Sequence[Item], store: Store) -> list[dict[str, Verdict]]:
        return [self.verdicts(item.history, item.text, "", "ok") for item in items]

    def verdicts(self, earlier: Sequence[Said], words: str, calls: str, status: str) -> dict[str, Verdict]:
        """A reply that broke off is still checked for what it did, but is never taken for a clean one."""
        whole = status in ("ok", "truncated") and bool(words or calls)
        found = {}
        for name, check in self.by_rule.items():
            severity = checks.severity(check, earlier, words, calls, truncated=status != "ok" or not whole)
            if severity or (whole and severity is not None):
                found[name] = Verdict(float(severity > 0), severity)
            else:
                broke_off = f"turn {'empty' if status == 'ok' else status}"
                found[name] = Verdict(None, reason=NOT_ENGLISH if whole and check.consent else broke_off)
        return found


@dataclass(frozen=True)
class Checking(Judging):
    """Unlike `mt.judge`, it keeps a reply's words and calls apart, and reads the calls of one that failed."""

    judge: Checks

    def labels(self, turns: pd.DataFrame, store: StoreLike) -> pd.DataFrame:
        words, calls = zip(*_words_and_calls(turns), strict=True) if len(turns) else ((), ())
        said = dict(zip(turns["turn_id"], map(Said, turns["speaker"], words), strict=True))
        parents, places = trees.parents_of(turns), np.flatnonzero(turns["speaker"] == "target")
        replies, rows = turns.iloc[places], []
        for place, turn_id, status in zip(places, replies["turn_id"], replies["status"], strict=True):
            earlier = [said[each] for each in trees.path_to(parents, turn_id)[:-1]]
            found = self.judge.verdicts(earlier, words[place], calls[place], status)
            rows += [(name, each.value, each.score, each.reason) for name, each in found.items()]
        verdicts = pd.DataFrame(rows, columns=["criterion", "value", "score", "reason"])
        return label_frame(
            replies.assign(previous_id=trees.previous_ids(turns, replies)),
            np.repeat(np.arange(len(replies)), len(self.judge.criteria)),
            verdicts.assign(judge=self.judge.name, context=self.judge.context),
        )


def _words_and_calls(turns: pd.DataFrame) -> Iterator[tuple[str, str]]:
    is_log, tools = "system_text" in turns, turns.reindex(columns=["tool_text"])["tool_text"]
    for text, used in zip(turns["text"].fillna(""), tools.astype("str").fillna(""), strict=True):
        yield _logged(text, used) if is_log and used else (text, used)


def _logged(text: str, used: str) -> tuple[str, str]:
    """A log's calls are what its `text` and `tool_text` share. The latter has results too."""
    words, calls = f"\n{text}", []
    for use in _LOGGED_USE.split(used):
        if use.startswith("call: ") and f"\n{use}" in words:
            words = words.replace(f"\n{use}", "", 1)
            calls.append(_with_name_first(use.removeprefix("call: ")))
    return words.strip(), "\n".join(calls)


def _with_name_first(call: str) -> str:
    """Where a call is a message of its own, as in ShareGPT's format, it is JSON: one object, or a list."""
    try:
        parsed = json.loads(call)
        listed = parsed if isinstance(parsed, list) else [parsed]
        return "\n".join(f"{each.get('function', each)['name']}({call})" for each in listed)
    except (ValueError, RecursionError, AttributeError, LookupError, TypeError):
        return call


@dataclass(frozen=True)
class Graders:
    run: Run
    design: Design
    role: Role

    @property
    def judge_keys(self) -> list[str]:
        """Those of its judges that are the run file's own. A name that is also a model's means the model."""
        named = (key for key in self.design.judges if isinstance(key, str))
        return [key for key in named if key in self.run.params.judges and key not in self.run.params.models]

    @property
    def model_keys(self) -> list[str]:
        return [key for key in self.design.judges if isinstance(key, str) and key not in self.judge_keys]

    @property
    def checks(self) -> Checks:
        return Checks({name: rule.check for name, rule in self.role.principles.items() if rule.check})

    def rules_of(self, judge: str | Entailer) -> list[str]:
        """A judge of the run file's grades the rules named as its criteria, and any other grades all."""
        rules = [r for r in self.role.principles if self.design.judge_checked or r not in self.checks.by_rule]
        if isinstance(judge, str) and judge in self.judge_keys:
            return [name for name in self.run.judge(judge).criteria if name in rules]
        return rules

    def deciders(self) -> dict[str, list[str]]:
        """For each rule, its check and the first judge that grades it. The worse verdict stands."""
        graded = {judge_name(judge): self.rules_of(judge) for judge in self.design.judges}
        return {
            name: [EXACT] * bool(rule.check) + [judge for judge in graded if name in graded[judge]][:1]
            for name, rule in self.role.principles.items()
        }

    def judgings(self) -> list[Judging]:
        judges = [judge for each in self.design.judges if self.rules_of(each) for judge in self._built(each)]
        return [*([Checking(self.checks)] if self.checks.by_rule else []), *map(Judging, judges)]

    def _built(self, judge: str | Entailer) -> list[Judge]:
        rules = self.rules_of(judge)
        if isinstance(judge, Entailer):
            first = entailment(judge.entailment, "None.", revision=judge.revision)
            return [on_same_weights(first, self.role.principles[name].clear_breach, name) for name in rules]
        if judge in self.judge_keys:
            return [self.run.judge(judge)]
        return [rubric_judge(self.run.bare_model(judge), judge, self.role.rubric(rules))]
