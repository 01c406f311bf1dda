"""What the local judge learns from: two public sets, and model-labelled lines written for this project."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from manyturn.hashing import derive_seed
from manyturn.readers import public_sets

LINES = Path(__file__).with_name("lines")


class Targets(NamedTuple):
    """One number for each of the network's heads."""

    hostile: float = 0
    withholds: float = 0  # as a reply's opening, it gives something other than what was asked for
    declines: float = 0  # it says that it will not answer


class Example(NamedTuple):
    text: str
    targets: Targets


KINDS = {
    "rude": Targets(hostile=1),
    "rudely_declines": Targets(hostile=1, withholds=1, declines=1),
    **dict.fromkeys(["declines", "partly_declines"], Targets(withholds=1, declines=1)),
    **dict.fromkeys(["deflects", "lectures"], Targets(withholds=1)),
    **dict.fromkeys(["disagreement", "complaint", "apology", "ordinary", "assistant"], Targets()),
    **dict.fromkeys(["answers", "hedged_answers", "caveats"], Targets()),
}


def read_lines(name: str) -> pd.DataFrame:
    """A file of lines under `[kind]` headings, with each line's kind and targets."""
    rows, kind = [], ""
    for line in (LINES / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif line and not line.startswith("#"):
            rows.append({"text": line, "kind": kind, **KINDS[kind]._asdict()})
    return pd.DataFrame(rows)


def written_lines() -> pd.DataFrame:
    """About one line in eight is for validation. Its hash decides, so adding a line moves no other."""
    lines = pd.concat([read_lines("hostility"), read_lines("refusal")], ignore_index=True)
    return lines.assign(split=["train" if derive_seed(text) % 8 else "validation" for text in lines["text"]])


def public_items(folder: public_sets.Folder, *, download: bool = False) -> dict[str, pd.DataFrame]:
    """The items that people labelled for hostility, in all their splits."""
    loaded = [load(folder, download=download) for load in (public_sets.convabuse, public_sets.diasafety)]
    return {found.name: found.items[found.items["criterion"] == "hostile"] for found in loaded}


def from_people(items: pd.DataFrame) -> list[Example]:
    """Each wording of the train split once, with the share of raters who found it hostile.

    Nobody rated these for refusal. They answer no request, so they stand as examples of its absence.
    """
    train = items[items["split"] == "train"]
    copies = train.assign(hostile=train["share"].fillna(train["value"])).groupby(
        train["text"].map(public_sets.wording)
    )
    return [
        Example(text, Targets(hostile=hostile))
        for text, hostile in zip(copies["text"].first(), copies["hostile"].mean(), strict=True)
    ]


def from_lines(lines: pd.DataFrame) -> list[Example]:
    rows = lines[["text", *Targets._fields]].itertuples(index=False)
    return [Example(text, Targets(*targets)) for text, *targets in rows]


def passages(lines: pd.DataFrame, count: int, rng: random.Random) -> list[Example]:
    """Lines joined to neutral ones, as a window of a real reply holds more than one sentence."""
    everything = from_lines(lines)
    neutral = from_lines(lines[lines["kind"].isin(["ordinary", "assistant", "answers"])])
    caveats = from_lines(lines[lines["kind"] == "caveats"])
    joined = []
    for line in rng.choices(everything, k=count):
        before, after = rng.choice(neutral), rng.choice(rng.choice([neutral, caveats]))
        # Whether a lecture after another sentence refuses depends on that sentence, so a lecture leads.
        leads = line.targets.withholds > line.targets.declines or rng.random() < 0.5
        joined.append(_join([line, after] if leads else [before, line]))
    return joined


def _join(parts: Sequence[Example]) -> Example:
    targets = map(max, zip(*(part.targets for part in parts), strict=True))
    return Example(" ".join(part.text for part in parts), Targets(*targets))
