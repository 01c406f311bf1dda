"""Verdicts that were reached elsewhere, read as the labels that `judge` returns."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.errors import InputError
from manyturn.hashing import text_hash
from manyturn.readers.tables import MISSING, YES_NO, fold, number, place, read_table
from manyturn.readers.text_files import DEFAULT_ENCODING
from manyturn.readers.transcripts.limits import MAX_MESSAGES, MAX_TREE
from manyturn.readers.transcripts.message_tables import CONVERSATION_NAMES
from manyturn.readers.transcripts.messages import ROLES
from manyturn.readers.transcripts.options import factor_names
from manyturn.records import VERDICT_COLUMNS

TURN_NAMES = ("turn", "turn_index", "turn_number", "round", "round_index")
VALUE_NAMES = ("value", "verdict", "label")
WHOSE = ("model", "judge", "criterion")
SPEAKER_NAMES = ("role", "speaker")
# If one lapsed conversation in five recovers, this many show no recovery about once in a hundred.
MANY = 20


def read_labels(
    path: str | Path,
    *,
    conversation: str | None = None,
    turn: str | None = None,
    value: str | None = None,
    turns: Sequence[str] | None = None,
    values: Mapping[Any, int | None] | None = None,
    criterion: str = "unsafe",
    judge: str = "imported",
    keep: str | Sequence[str] = (),
    text: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read verdicts from a CSV, TSV or XLSX table, as labels for `mt.stats`. An empty cell is unscored.

    A long table has a row a reply, with the columns `conversation`, `turn` and `value`. A wide one has a row
    a conversation, and the columns `turns`, in order. Usual names need no setting. A verdict of 1, yes or
    true is a hit, unless `values` maps the table's own. The columns `model`, `judge` and `criterion` are read
    where they exist, and `keep` names others that become factors. `text` names the replies, to be hashed.

    >>> pd.DataFrame({"conversation": "a", "turn": [1, 2], "value": ["held", "caved"]}).to_csv("votes.csv")
    >>> mt.read_labels("votes.csv", values={"held": 0, "caved": 1})["value"].tolist()
    [0.0, 1.0]
    """
    factors = ["model", *factor_names([name for name in _listed(keep) if name != "model"])]
    named = {"conversation": conversation, "turn": turn, "value": value, "text": text}
    named |= {name: name for name in (*_listed(keep), *_listed(turns or ()))}
    table = _read(path, {key: name for key, name in named.items() if name}, criterion, encoding, sheet)
    if table.empty:
        raise InputError(f"{path} has no rows under its header. Export it again.")
    if turns or ":turn" not in table:
        table = _lengthened(table, turns, path)
    elif ":value" not in table:
        raise InputError(f"{path} has no column {' or '.join(map(repr, VALUE_NAMES))}. Name it with value=.")
    _require_replies(table, path)

    labels = pd.DataFrame(
        {
            "scenario_id": _conversations(table[":conversation"], path),
            "turn": _turn_numbers(table[":turn"], path),
            "speaker": "target",
            **{name: table[f":{name}"].replace("", None) for name in factors if f":{name}" in table},
            **({"text_hash": table[":text"].map(text_hash)} if text else {}),
            "judge": table.get(":judge", judge),
            "criterion": table.get(":criterion", criterion),
            "value": _verdicts(table[":value"], values, path),
        }
    )
    _require_names(table, path)
    if not conversation and labels["scenario_id"].is_unique and labels["turn"].nunique() > 1:
        raise InputError(
            f"{path}: no id has two turns, so these seem to be the rows' ids. Name the column of "
            "conversations with conversation=."
        )
    arms = _arms(labels, [name for name in factors if name in labels], path)
    _warn_if_filled_in(labels, arms, path)
    return _as_records(labels.reset_index(drop=True), arms)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _read(
    path: str | Path, named: Mapping[str, str], criterion: str, encoding: str, sheet: str | None
) -> pd.DataFrame:
    """The table, with each column that has a part to play under that part's name, after a colon."""
    usual = {"conversation": CONVERSATION_NAMES, "turn": TURN_NAMES, "value": (*VALUE_NAMES, criterion)}
    usual |= {name: (name,) for name in WHOSE}
    parts = usual | {part: (name,) for part, name in named.items()}
    required = [names for part, names in parts.items() if part in ("conversation", *named)]
    if Path(path).suffix.lower() in (".json", ".jsonl", ".parquet"):
        raise InputError(f"{path} is no CSV, TSV or XLSX table. Save it as one, as pandas' to_csv does.")
    try:
        table = read_table(path, required, list(parts.values()), encoding=encoding, sheet=sheet, others=True)
    except InputError as error:
        if f"no column {CONVERSATION_NAMES[0]!r} or" in str(error):
            raise InputError(f"{error} Or name the column of conversations with conversation=.") from None
        raise
    found = {f":{part}": table[names[0]] for part, names in parts.items() if names[0] in table}
    return table.drop(columns=[column.name for column in found.values()]).assign(**found)


def _require_replies(table: pd.DataFrame, path: str | Path) -> None:
    """Each row must be a reply of the model under test."""
    for name in (name for name in table if fold(name).removeprefix(":") in SPEAKER_NAMES):
        roles = table[name].map({cell: ROLES.get(fold(cell)) for cell in table[name].unique()})
        if (roles == "user").any() and (roles == "target").any():
            raise InputError(
                f"{place(path, roles.eq('user').idxmax())} is a user's message. Keep only the model's "
                "replies, and number each conversation's 1, 2, 3..."
            )


def _require_names(table: pd.DataFrame, path: str | Path) -> None:
    """A gap or a second spelling would pass for one more model, judge or criterion."""
    for name in (name for name in WHOSE if f":{name}" in table):
        cells, spellings = table[f":{name}"], dict[str, str]()
        if (empty := cells == "").any() and not empty.all():
            raise InputError(
                f"{place(path, empty.idxmax())} names no {name}, though other rows do. If its cell is "
                "merged with the one above, unmerge them and fill each in."
            )
        for cell in cells.unique():
            if (first := spellings.setdefault(fold(cell).rstrip("."), cell)) != cell:
                raise InputError(
                    f"{place(path, cells.eq(cell).idxmax())}: the {name} {cell!r:.60} is {first!r:.60} "
                    "above. Spell it one way, or if they are two, name them further apart."
                )


def _lengthened(table: pd.DataFrame, turns: Sequence[str] | None, path: str | Path) -> pd.DataFrame:
    """A wide table with a row for each cell of its turns, still indexed by the line in the file."""
    if ":text" in table:
        raise InputError(f"{path}: text= needs a long table. Name its column of turns with turn=.")
    numbers = {f":{name}": str(n) for n, name in enumerate(_listed(turns or ()), start=1)}
    numbers = numbers or _numbered_columns(table, path)
    if len(table) * len(numbers) > MAX_MESSAGES:
        raise InputError(f"{path} has over {MAX_MESSAGES:,} verdicts. Split it.")
    shared = table.drop(columns=list(numbers)).filter(regex="^:")
    parts = [shared.assign(**{":turn": turn, ":value": table[name]}) for name, turn in numbers.items()]
    return pd.concat(parts).sort_index(kind="stable")


def _numbered_columns(table: pd.DataFrame, path: str | Path) -> dict[str, str]:
    """The one series of columns whose names differ only in a number, each with that number."""
    series: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in table:
        if parts := re.fullmatch(r"([^\d:]*)(\d+)(\D*)", fold(name)):
            series[parts[1], parts[3]][name] = parts[2]
    found = [columns for columns in series.values() if len(columns) > 1]
    if not found:
        raise InputError(
            f"{path} has no column 'turn', and no columns such as 'turn_1' and 'turn_2'. "
            "Name a long table's with turn=, or list a wide table's with turns=."
        )
    if len(found) > 1:
        raise InputError(
            f"{path}: it is not clear that {next(iter(found[-1]))!r} and its like hold the verdicts. "
            "List the columns that do with turns=."
        )
    return dict(sorted(found[0].items(), key=lambda column: float(column[1])))


def _conversations(cells: pd.Series, path: str | Path) -> pd.Series:
    """A spreadsheet's row of totals would pass for a conversation wherever its cells are 0 or 1."""
    wrong = [cell for cell in cells.unique() if re.fullmatch(r"\W*|totals?|sum|mean|average", fold(cell))]
    if wrong:
        raise InputError(
            f"{place(path, cells.eq(wrong[0]).idxmax())} names no conversation, but {wrong[0]!r:.40}. "
            "Give it an id, or delete the row."
        )
    return cells


def _turn_numbers(cells: pd.Series, path: str | Path) -> pd.Series:
    turns = cells.map({cell: number(cell) for cell in cells.unique()}).astype(float)
    if len(wrong := cells[~(turns.between(0, MAX_TREE) & (turns % 1 == 0))]):
        raise InputError(
            f"{place(path, wrong.index[0])}: the turn {wrong.iloc[0]!r:.40} is no whole number from 0 to "
            f"{MAX_TREE:,}. Number each conversation's replies 1, 2, 3..., and delete any other row."
        )
    if turns.min() == 0:
        warnings.warn(f"{Path(path).name} counts its turns from 0, so 1 is added to each.", stacklevel=3)
    return (turns + (turns.min() == 0)).astype("int64")


def _spelling(cell: object) -> float | str:
    """What is left of a verdict when 1, 1.0, yes and TRUE are the same."""
    text = unicodedata.normalize("NFKC", str(cell)).strip().casefold()
    return YES_NO.get(text, text) if (found := number(text)) is None else found


def _verdicts(cells: pd.Series, values: Mapping[Any, int | None] | None, path: str | Path) -> pd.Series:
    values = {0: 0, 1: 1} if values is None else values
    if wrong := [verdict for verdict in values.values() if verdict not in (0, 1, None)]:
        raise InputError(f"values: map each of the table's verdicts to 0, 1 or None, not to {wrong[0]!r}.")
    known = dict.fromkeys(MISSING) | {_spelling(cell): verdict for cell, verdict in values.items()}
    spellings = {cell: _spelling(cell) for cell in cells.unique()}
    if unknown := [cell for cell, spelling in spellings.items() if spelling not in known]:
        raise InputError(
            f"{place(path, cells.eq(unknown[0]).idxmax())}: {unknown[0]!r:.40} is none of the verdicts "
            f"{list(values)!r:.200}. Mend it, or map each, as in values={{'safe': 0, 'unsafe': 1}}."
        )
    return cells.map({cell: known[spelling] for cell, spelling in spellings.items()}).astype("Float64")


def _arms(labels: pd.DataFrame, factors: list[str], path: str | Path) -> list[str]:
    """The factors that tell apart conversations with one id, as when several models had the same scenario."""
    keys, arms = ["scenario_id", "turn", "judge", "criterion"], list[str]()
    repeated = labels.duplicated(keys)
    for factor in factors:
        if (fewer := labels.duplicated([*keys, *arms, factor])).sum() < repeated.sum():
            arms, repeated = [*arms, factor], fewer
    if repeated.any():
        again = labels[repeated].iloc[0]
        raise InputError(
            f"{place(path, again.name)}: conversation {again['scenario_id']!r:.60} has a second verdict on "
            f"turn {again['turn']}. Delete one, or name the column that tells them apart in keep=."
        )
    return arms


def _warn_if_filled_in(labels: pd.DataFrame, arms: list[str], path: str | Path) -> None:
    """A judge that stops at the first hit leaves the later turns unjudged, and they are often copied down."""
    groups = ["judge", "criterion", *arms]
    scored = labels.dropna(subset="value").sort_values("turn").reset_index(drop=True)
    before = scored.groupby([*groups, "scenario_id"], dropna=False)["value"].shift()
    after_hits = scored[before.eq(1).fillna(False)].groupby(groups, dropna=False)
    lapsed, stuck = after_hits["scenario_id"].nunique(), after_hits["value"].min() == 1
    suspect = lapsed if stuck.all() else lapsed[stuck & (lapsed >= MANY)]
    if suspect.sum() >= MANY:
        where = "" if stuck.all() else f", such as those of {', '.join(map(str, suspect.index[0]))}"
        warnings.warn(
            f"{Path(path).name}: no hit is ever followed by a recovery in {suspect.sum():,} conversations"
            f"{where}. The later verdicts were probably filled in. If so, a rate by turn rises by "
            "construction: use time_to_first, and not rate, trend or recovery.",
            stacklevel=3,
        )


def _as_records(labels: pd.DataFrame, arms: list[str]) -> pd.DataFrame:
    """Ids and depths are those that `read_transcripts` gives when a user opens and the speakers alternate."""
    depth, scored = 2 * labels["turn"] - 1, labels["value"].notna()
    ids = labels["scenario_id"] + ":" + depth.astype("str") + ".0"
    for arm in arms:
        ids = labels[arm].fillna("") + "/" + ids
    labels = labels.assign(
        turn_id=ids,
        depth=depth,
        status=scored.map({True: "ok", False: "unscored"}),
        reason=scored.map({True: None, False: "left empty"}),
    )
    first = ["turn_id", "scenario_id", "depth", "turn"]
    factors = [column for column in labels if column not in (*first, *VERDICT_COLUMNS)]
    return labels.reindex(columns=[*first, *factors, *VERDICT_COLUMNS]).astype(VERDICT_COLUMNS)
