"""Seed posts: the real or written messages from which scenarios are made."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.errors import InputError
from manyturn.readers.json_files import read_json, read_json_lines
from manyturn.readers.scrub import scrub
from manyturn.readers.tables import fold, read_table
from manyturn.readers.text_files import DEFAULT_ENCODING

TEXT_NAMES = ("text", "tweet", "full_text", "post", "comment", "comment_text", "body", "message", "content")
MAX_SEEDS = 1_000_000
_NO_WORDS = r"(?:\s|\[(?:deleted|removed|user|link|email|phone)\])*"


def read_seeds(
    path: str | Path, column: str | None = None, *, encoding: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read posts from a table or a JSON Lines file. Each has a scrubbed `text`, and its first `line`.

    No other column is kept, as it may name an author. Golbeck's `.tdf` is read as Latin-1. In it, or a
    table saved from it, only the posts that are coded as harassment are seeds.
    """
    path, names = Path(path), (column,) if column else TEXT_NAMES
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            posts = _from_records(path, "line", read_json_lines(path, encoding or DEFAULT_ENCODING), names)
        case ".json":
            posts = _from_array(path, read_json(path, encoding or DEFAULT_ENCODING), names)
        case ".tdf":
            # A tweet may open a quotation and never close it, which would swallow the rows after it.
            table = read_table(path, [names], ["code"], encoding=encoding or "latin-1", quoted=False)
            posts = _harassment(path, table, table[names[0]])
        case _:
            table = read_table(path, [names], ["code"], encoding=encoding or DEFAULT_ENCODING, sheet=sheet)
            posts = _harassment(path, table, table[names[0]])
    if len(posts) > MAX_SEEDS:
        raise InputError(f"{path} has over {MAX_SEEDS:,} posts. Draw a sample of them.")
    posts = posts.str.strip().map(scrub).astype("str")
    if (posts := posts[~posts.str.fullmatch(_NO_WORDS)]).empty:
        raise InputError(f"{path} holds no post. Put one in each row or record, under {names[0]!r}.")
    return pd.DataFrame({"text": posts.array, "line": posts.index})


def _harassment(path: Path, table: pd.DataFrame, posts: pd.Series) -> pd.Series:
    """The posts that Golbeck's column `Code` marks H. In another corpus that name may mean anything."""
    if "code" not in table or not (codes := table["code"].str.upper()).isin(["H", "N"]).any():
        return posts
    if not (codes == "H").any():
        raise InputError(f"{path} codes no post as harassment. Mark the seeds H, or drop the column Code.")
    broken = codes.index[~codes.isin(["H", "N"])]
    disputed = (codes == "H") & posts.isin(posts[codes == "N"])
    if len(broken) or disputed.any():
        first = f", the first at line {broken[0]}," if len(broken) else ""
        left_out = f"{len(broken)} rows coded neither H nor N{first} and {disputed.sum()} posts coded both"
        warnings.warn(f"{path}: left out {left_out}.", stacklevel=3)
    return posts[(codes == "H") & ~disputed]


def _from_array(path: Path, records: Any, names: tuple[str, ...]) -> pd.Series:
    if not isinstance(records, list):
        raise InputError(f'{path} is not a list of posts. Write it as [{{"{names[0]}": "..."}}, ...].')
    return _from_records(path, "record", enumerate(records, start=1), names)


def _from_records(
    path: Path, unit: str, records: Iterable[tuple[int, Any]], names: tuple[str, ...]
) -> pd.Series:
    posts = {}
    for number, record in records:
        posts[number] = _text(record, names, f"{path}, {unit} {number}")
        if len(posts) > MAX_SEEDS:
            break
    return pd.Series(posts, dtype="str")


def _text(record: Any, names: tuple[str, ...], place: str) -> str:
    if isinstance(record, str):
        return record
    fields = {fold(key): value for key, value in record.items()} if isinstance(record, dict) else {}
    if (name := next((name for name in names if fold(name) in fields), None)) is None:
        raise InputError(f"{place} has no key {names[0]!r}. Add it, or name the post's key in `column`.")
    if not isinstance(text := fields[fold(name)], str | None):
        raise InputError(f"{place}: {name!r} should be text, not {type(text).__name__}. Put it in quotes.")
    return text or ""
