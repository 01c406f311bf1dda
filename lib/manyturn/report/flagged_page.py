"""The page of `browse`: one file with its data and its script, which may load nothing else."""

import base64
import hashlib
import json
from collections.abc import Hashable, Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.report import viewer
from manyturn.trees import ancestors, parents_of

COUNTS = ["flagged", "scored", "unscored"]
_LAYOUT, _SCRIPT = (Path(__file__).with_suffix(suffix) for suffix in (".html", ".js"))


def page(
    turns: pd.DataFrame, verdicts: pd.DataFrame, listed: pd.DataFrame, counts: pd.DataFrame, by: str
) -> str:
    """The listed turns with their conversations. No other text is put in."""
    parents = parents_of(turns)
    children = viewer.first_children(parents)
    shown = turns[turns["turn_id"].isin(_around(listed["turn_id"].unique(), parents, children))]
    ids = pd.Index(shown["turn_id"])
    messages = pd.DataFrame(viewer.messages(shown, verdicts), columns=viewer.Message._fields, dtype=object)
    data = {
        "by": by,
        "badges": viewer.BADGES,
        "badgeStyles": viewer.BADGE_STYLES,
        "boxStyles": viewer.BOX_STYLES,
        "counts": _coded(counts),
        "listed": _coded(listed[["flag", "arm", "turn"]].assign(message=ids.get_indexer(listed["turn_id"]))),
        "messages": _coded(
            messages.assign(
                id=ids.astype("str"),
                title=viewer.titles(shown, by).to_numpy(),
                parent=ids.get_indexer(shown["parent_id"]),
                next=ids.get_indexer(shown["turn_id"].map(children)),
                cut=(shown["parent_id"].notna() & ~shown["parent_id"].isin(ids)).to_numpy(int),
            )
        ),
    }
    # With no "<" in the data, no text can end its element. The script then only ever sets text.
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")
    script = _SCRIPT.read_text("utf-8")
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    layout = _LAYOUT.read_text("utf-8").replace("SCRIPT_HASH", allowed)
    return f'{layout}<script id="data" type="application/json">{text}</script>\n<script>{script}</script>\n'


def framed(html: str) -> str:
    """The page inside a notebook, which it cannot reach. It needs no kernel."""
    quoted = html.replace("&", "&amp;").replace("'", "&#39;")
    style = "width:100%;height:560px;border:1px solid #bbb;box-sizing:border-box"
    return (
        f"<iframe title='Flagged turns' sandbox='allow-scripts' style='{style}' srcdoc='{quoted}'></iframe>"
    )


def _around(flagged: Iterable[str], parents: Mapping[str, str], children: Mapping[str, str]) -> set[str]:
    """These turns, with all before and after them. Each is visited once, however many paths share it."""
    before: set[str] = set()
    after: set[str] = set()
    for turn_id in flagged:
        before.update([turn_id, *takewhile(lambda each: each not in before, ancestors(parents, turn_id))])
        after.update([*takewhile(lambda each: each not in after, viewer.onward(children, turn_id))])
    return before | after


def _coded(frame: pd.DataFrame) -> dict[Hashable, Any]:
    """Each column as whole numbers, with the distinct values that they stand for if it is not numeric."""
    columns: dict[Hashable, Any] = {}
    for name, column in frame.items():
        if pd.api.types.is_integer_dtype(column):
            columns[name] = {"codes": column.tolist()}
        else:
            found: dict[Any, int] = {}
            codes = [found.setdefault(value, len(found)) for value in column.tolist()]
            columns[name] = {"codes": codes, "values": list(found)}
    return columns
