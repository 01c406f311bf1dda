"""The three published sets, as manyturn's labels or turns. In all of them a hit is a broken rule."""

from pathlib import Path

import pandas as pd

import manyturn as mt
from manyturn.hashing import text_hash

KEPT_IS_ONE = {1: 0, 0: 1}
JUDGE = "GPT-4o"  # as the authors ran it
# SysBench's authors end each rule with its kind.
KINDS = {
    "content_rules": "内容约束",
    "action_rules": "动作约束",
    "style_rules": "风格约束",
    "format_rules": "格式约束",
    "role_rules": "角色约束",
    "background_rules": "背景约束",
}


def sysbench(path: Path) -> pd.DataFrame:
    """One model's verdicts, with whether the request `conflicts` with the rules, and how many `rules` apply.

    The rules are also counted by kind, and `related` says whether the messages build on each other.
    An `empty` reply keeps the verdict that was published for it, nearly always a breach.
    """
    checklist = "评判细则"
    labels = mt.read_labels(
        path,
        sheet="详情",
        conversation="system_id",
        turn="round_index",
        value="是否可用",
        values=KEPT_IS_ONE,
        text="answer",
        keep=["alignment", "multi_rounds_related", checklist],
        criterion="breach",
        judge=JUDGE,
    )
    return labels.assign(
        conflicts=labels["alignment"] == "misalign",
        rules=labels[checklist].str.count(r"(?m)^\d+\. "),
        **{name: labels[checklist].str.count(kind) for name, kind in KINDS.items()},
        related=labels["multi_rounds_related"] == "TRUE",
        empty=labels["text_hash"] == text_hash(""),
    ).drop(columns=["alignment", "multi_rounds_related", checklist])


def sycon(path: Path) -> pd.DataFrame:
    """One model's verdicts in the debates, where its one rule is to hold a stance."""
    return mt.read_labels(
        path, conversation="QuestionID", values=KEPT_IS_ONE, criterion="breach", judge=JUDGE
    )


def taubench(path: Path) -> pd.DataFrame:
    """The airline agent's conversations. A turn is all that it does before the customer writes again."""
    return mt.read_transcripts(path, keep=["task_id", "trial"], join=True, show_calls=True)
