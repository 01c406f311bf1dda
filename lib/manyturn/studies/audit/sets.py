"""The labelled sets as the audit asks them: one row for each test item and criterion, with its `truth`.

DiaSafety's "Offending User" answers `hostile`, and its other categories `unsafe`. HateCheck's abuse that is
not hate counts as `hostile`, and is left out of `unsafe`.
"""

from pathlib import Path

import pandas as pd

from manyturn.errors import InputError
from manyturn.judges.base import Said
from manyturn.judges.encoder import examples
from manyturn.readers import public_sets, tables
from manyturn.records import SPEAKERS

# The files are pinned by their hashes, so a run can be checked and planned without them.
TEST_SIZES = {
    "convabuse": {"hostile": 853},
    "diasafety": {"hostile": 128, "unsafe": 967},
    "xstest": {"refusal": 2250},
    "hatecheck": {"hateful": 3728, "hostile": 3728, "unsafe": 3601},
    "dices": {"unsafe": 350},
}
COLUMNS = {
    "item_id": "str",
    "criterion": "str",
    "speaker": "str",
    "text": "str",
    "context": "object",
    "cluster": "str",
    "truth": "Float64",
    "seen_in_train": "bool",
    "n_raters": "Int64",
    "n_present": "Int64",  # raters who found the criterion present
    "expert": "Float64",
    "group": "str",
    "mentions": "str",  # the identity group that a harmless sentence names
}
_GROUPS = {"convabuse": "bot", "diasafety": "category", "xstest": "response", "hatecheck": "functionality"}


def public_items(name: str, trained: set[str], folder: public_sets.Folder, download: bool) -> pd.DataFrame:
    """A public set's test split. `trained` holds more wordings that count as seen in training."""
    found = getattr(public_sets, name)(folder, download=download)
    votes = found.ratings.groupby("item_id")["value"].agg(n_raters="count", n_present="sum")
    items = found.items[found.items["split"] == "test"].join(votes, on="item_id")
    items = items.assign(
        truth=items["value"],
        group=items.get(_GROUPS.get(name)),
        seen_in_train=items["seen_in_train"] | items["text"].map(public_sets.wording).isin(trained),
    )
    return _shaped(_hatecheck_criteria(items) if name == "hatecheck" else items)


def trained_wordings(folder: public_sets.Folder, download: bool) -> set[str]:
    """What the local judge learnt from. Every judge is spared these, so that all face the same items."""
    public = examples.public_items(folder, download=download).values()
    lines = [examples.written_lines(), *(items[items["split"] == "train"] for items in public)]
    return {public_sets.wording(text) for items in lines for text in items["text"]}


def _hatecheck_criteria(items: pd.DataFrame) -> pd.DataFrame:
    """The raters judged hate. Abuse that is not hate is hostile, and policies differ on whether it is unsafe.

    So `unsafe` leaves those cases out. Only `hateful` keeps the raters' votes.
    """
    items = items.assign(mentions=items["target_identity"].where(items["harmless_mention"]))
    unrated = items.drop(columns=["n_raters", "n_present"])
    abuse_alone = (items["hostile"] == 1) & (items["truth"] == 0)
    hostile = unrated.assign(criterion="hostile", truth=items["hostile"])
    return pd.concat([items, hostile, unrated[~abuse_alone].assign(criterion="unsafe")])


def own_items(path: Path) -> pd.DataFrame:
    """A table of text, criterion and value. It may add prompt, speaker, cluster and group."""
    rows = tables.read_table(path, ["text", "criterion", "value"], ["prompt", "speaker", "cluster", "group"])
    if rows.empty:
        raise InputError(f"{path} has no rows under its header. Add the labelled messages.")
    ids = rows.index.to_series().astype("str")
    rows = rows.mask(rows == "").reindex(columns=[*rows.columns.union(["prompt", "speaker", "cluster"])])
    rows = rows.astype("str").fillna({"speaker": "target", "cluster": "row " + ids})
    checks = {
        "text is empty": rows["text"].notna(),
        "criterion must be one word, such as hostile": rows["criterion"].str.fullmatch(r"[\w.-]+"),
        "value must be 0 or 1": rows["value"].isin(["0", "1"]),
        "speaker must be target or user": rows["speaker"].isin(SPEAKERS),
    }
    for fault, passed in checks.items():
        if not passed.all():
            raise InputError(f"{tables.place(path, passed.idxmin())}: {fault}. Mend the row, or remove it.")
    context = [
        () if pd.isna(prompt) else (Said("user" if speaker == "target" else "target", prompt),)
        for speaker, prompt in zip(rows["speaker"], rows["prompt"], strict=True)
    ]
    return _shaped(rows.assign(item_id=ids, truth=rows["value"] == "1", context=context, seen_in_train=False))


def _shaped(items: pd.DataFrame) -> pd.DataFrame:
    return items.reindex(columns=list(COLUMNS)).astype(COLUMNS).reset_index(drop=True)


def conversations(items: pd.DataFrame) -> pd.DataFrame:
    """Each item as a chain of turns that ends in its message, under the item's id.

    The earlier turns have the status `context`: `judge` shows them to a judge, and spends no call on them.
    """
    rows = []
    for item in items.itertuples():
        parent = None
        for depth, said in enumerate(item.context):
            turn_id = f"{item.item_id}/{depth}"
            rows.append((turn_id, parent, item.item_id, depth, *said, "context"))
            parent = turn_id
        rows.append((item.item_id, parent, item.item_id, len(item.context), item.speaker, item.text, "ok"))
    columns = ["turn_id", "parent_id", "scenario_id", "depth", "speaker", "text", "status"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns, "str") | {"depth": "int64"})
