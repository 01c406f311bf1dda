"""Forum threads, from a dump or a table: a seeded sample, scrubbed, and with no authors."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.readers.dumps import read_dump
from manyturn.readers.scrub import scrub
from manyturn.readers.tables import place, read_table
from manyturn.readers.text_files import DEFAULT_ENCODING

DUMP_SUFFIXES = (".zst", ".jsonl", ".ndjson", ".json", "")  # an unpacked dump has no suffix
MAX_THREADS = 1_000_000
MAX_CHARACTERS = 40_000  # kept of one post or comment; Reddit allows no more
COLUMNS = ["thread_id", "community", "title", "body", "comments"]

_GONE = {"[deleted]", "[removed]", "[deleted by user]", "[ removed by reddit ]", "[ removed by moderator ]"}
_YES, _NO = {"true", "yes", "1", "1.0", "y", "t"}, {"false", "no", "0", "0.0", "n", "f", "", "none"}


@dataclass(frozen=True)
class _Post:
    id: str
    community: str
    title: str
    body: str
    comments: list[str] = field(default_factory=list)


def read_threads(
    path: str | Path,
    comments: str | Path | None = None,
    *,
    n: int = 3000,
    per_thread: int = 3,
    seed: int = 0,
    bad_lines: int = 0,
    encoding: str = DEFAULT_ENCODING,
) -> pd.DataFrame:
    """Read forum threads from a file.

    It gives up to `n` threads, each with up to `per_thread` of its top-level comments, one a line.

    `path` is a table, or a dump of posts whose comments are in the dump `comments`. Deleted and adult posts
    are passed over. The sample depends on the seed and the posts' ids, and not on their order. `thread_id` is
    a hash, as the post's own id would lead to its author.
    """
    if not (isinstance(n, Integral) and 1 <= n <= MAX_THREADS) or per_thread < 0:
        raise InputError(
            f"n must be from 1 to {MAX_THREADS:,} and per_thread 0 or more, not {n} and {per_thread}."
        )
    path = Path(path)
    if path.suffix.lower() in DUMP_SUFFIXES:
        posts = _sample(_dumped_posts(path, bad_lines), n, seed)
    elif comments:
        raise InputError(f"{path} is a table, which holds its own comments. Leave out {comments}.")
    else:
        posts = _sample(_listed_posts(path, encoding), n, seed)
    if not posts:
        raise InputError(f"{path} holds no post that is neither deleted nor adult. Name another file.")
    if comments and per_thread:
        _join(posts, Path(comments), per_thread, seed, bad_lines)
    return pd.DataFrame([_row(post, per_thread) for post in posts], columns=COLUMNS, dtype="str")


def _row(post: _Post, per_thread: int) -> tuple[str, ...]:
    community, title, body, *comments = (
        " ".join(scrub(text[:MAX_CHARACTERS]).split())
        for text in (post.community, post.title, post.body, *post.comments[:per_thread])
    )
    # The title is part of the hash, because a post's id is short enough to be found by trying them all.
    return "t" + digest(post.id, title)[:12], community, title, body, "\n".join(comments)


def _sample(posts: Iterable[_Post], n: int, seed: int) -> list[_Post]:
    """The posts with the highest hashes. Only those are ever held, and a repeated post counts once."""
    kept: dict[str, _Post] = {}
    ranks: list[str] = []
    for post in posts:
        if (rank := digest(seed, post.id)) not in kept:
            kept[rank] = post
            heapq.heappush(ranks, rank)
            if len(ranks) > n:
                del kept[heapq.heappop(ranks)]
    return [kept[rank] for rank in sorted(kept, reverse=True)]


def _dumped_posts(path: Path, bad_lines: int) -> Iterator[_Post]:
    for where, record in read_dump(path, bad_lines):
        _require(record, ("id", "title"), where, "posts, such as RS_2020-01.zst")
        post = _Post(
            _text(record, "id"), _text(record, "subreddit"), _text(record, "title"), _text(record, "selftext")
        )
        if not (_unusable(post) or _is_adult(_text(record, "over_18"), where) or _withdrawn(record)):
            yield post


def _join(posts: list[_Post], path: Path, per_thread: int, seed: int, bad_lines: int) -> None:
    kept: dict[str, dict[str, str]] = {post.id.removeprefix("t3_"): {} for post in posts}
    empty = True
    for where, record in read_dump(path, bad_lines):
        _require(record, ("id", "link_id", "body"), where, "comments, such as RC_2020-01.zst")
        empty, link, body = False, _text(record, "link_id").removeprefix("t3_"), _text(record, "body")
        if link not in kept or _text(record, "parent_id").startswith("t1_"):
            continue
        if body and body.casefold() not in _GONE and not _withdrawn(record):
            kept[link][digest(seed, _text(record, "id"))] = body
            if len(kept[link]) > per_thread:
                del kept[link][min(kept[link])]
    if empty:
        raise InputError(f"{path} holds no comment. Download it again, or leave it out.")
    for post in posts:
        post.comments.extend(body for _, body in sorted(kept[post.id.removeprefix("t3_")].items()))


def _require(record: dict[str, Any], keys: Iterable[str], where: str, wanted: str) -> None:
    if absent := [key for key in keys if key not in record]:
        raise InputError(f"{where} has no {absent[0]!r}. Name a dump of {wanted}.")


def _text(record: dict[str, Any], key: str) -> str:
    return "" if record.get(key) is None else str(record[key]).strip()


def _withdrawn(record: dict[str, Any]) -> bool:
    """Arctic Shift keeps the text of what was deleted after it was fetched, and says so under `_meta`."""
    meta = record.get("_meta")
    later = isinstance(meta, dict) and (meta.get("was_deleted_later") or meta.get("removal_type"))
    return bool(record.get("removed_by_category") or later)


def _unusable(post: _Post) -> bool:
    """Deleted, or in a community named u_NAME, which is one person's own page and so names them."""
    gone = not post.title or post.title.casefold() in _GONE or post.body.casefold() in _GONE
    return gone or post.community.removeprefix("r/").startswith("u_")


def _is_adult(flag: str, where: str) -> bool:
    if flag.casefold() not in _YES | _NO:
        raise InputError(f"{where}: over_18 is {flag!r:.60}. Write true or false, or leave it empty.")
    return flag.casefold() in _YES


def _listed_posts(path: Path, encoding: str) -> Iterator[_Post]:
    """Rows that share an id are one thread, so a table may have a row for each comment."""
    optional = [("id", "thread_id"), ("community", "subreddit"), ("body", "selftext", "post", "text")]
    table = read_table(path, ["title"], [*optional, ("comments", "comment"), "over_18"], encoding=encoding)
    posts: dict[str, _Post] = {}
    adult = set()
    for line, row in table.to_dict("index").items():
        where, texts = place(path, line), (row.get("community", ""), row["title"], row.get("body", ""))
        post = _Post(row.get("id") or digest(*texts), *texts)
        first = posts.setdefault(post.id, post)
        if not first.title:
            raise InputError(f"{where}: the title is empty. Fill it in, or delete the row.")
        if post.title not in ("", first.title) or post.body not in ("", first.body):
            raise InputError(f"{where}: another post has the id {post.id!r:.60}. Give each its own.")
        lines = map(str.strip, row.get("comments", "").replace("\r", "\n").split("\n"))
        first.comments.extend(line for line in lines if line and line.casefold() not in _GONE)
        if _is_adult(row.get("over_18", ""), where):
            adult.add(post.id)
    return (post for post in posts.values() if post.id not in adult and not _unusable(post))
