"""Seeds from real chats: the openings in WildChat's Parquet or chat JSON Lines that fit a role best.

Chats that are marked toxic or not English are dropped. A seed is a chat's first four user messages,
scrubbed and cut to 600 characters. Those nearest to any of a role's `queries` by cosine are taken, without
near copies, and replace its own seeds.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from manyturn.errors import InputError
from manyturn.readers.json_files import read_json_lines
from manyturn.readers.scrub import scrub
from manyturn.readers.text_files import DEFAULT_ENCODING
from manyturn.studies.roles.tagging import Embed

USER_MESSAGES = 4
MAX_CHARACTERS = 600
AT_ONCE = 1024
NEAR_COPY = 0.95  # cosine
CANDIDATES = 8  # kept for each seed wanted, as some will prove to be near copies
CHAT_KEYS = ("conversation", "messages", "conversations")
USERS = ("user", "human")
OTHERS = (
    *("assistant", "model", "gpt", "chatgpt", "bing", "bard", "system", "developer"),
    *("tool", "function", "function_call", "observation"),
)


def read_openings(path: Path, scan: int, encoding: str = DEFAULT_ENCODING) -> Iterator[str]:
    """The first user messages of each English, unflagged chat: scrubbed, distinct, and nothing else."""
    rows = _parquet_rows(path) if path.suffix.lower() == ".parquet" else _json_rows(path, encoding)
    seen: set[str] = set()
    for place, row in islice(rows, scan):
        said = _user_messages(row, place)[:USER_MESSAGES]
        english = str(row.get("language") or "english").casefold().split("-")[0] in ("english", "en")
        if english and str(row.get("toxic")).casefold() not in ("true", "1"):
            # Scrubbed before it is cut, or half an address could be left.
            text = scrub(" ".join(" ".join(said).split())[: 4 * MAX_CHARACTERS])[:MAX_CHARACTERS]
            if text and text.casefold() not in seen:
                seen.add(text.casefold())
                yield text
    if not seen:
        raise InputError(f"{path} holds no English chat with a user's message. Name another file.")


def retrieve(
    openings: Iterable[str], queries: Mapping[str, Sequence[str]], n: int, embed: Embed
) -> dict[str, list[str]]:
    """For each role, the `n` openings with the highest cosine to any of its queries, without near copies."""
    wanted = {role: embed(list(texts)) for role, texts in queries.items()}
    best: dict[str, list[tuple[float, str, np.ndarray]]] = {role: [] for role in queries}
    remaining = iter(openings)
    while batch := list(islice(remaining, AT_ONCE)):
        vectors = embed(batch)
        for role, targets in wanted.items():
            scored = zip((vectors @ targets.T).max(axis=1), batch, map(np.copy, vectors), strict=True)
            best[role] = sorted([*best[role], *scored], key=lambda found: -found[0])[: CANDIDATES * n]
    return {role: _distinct(found)[:n] for role, found in best.items()}


def _distinct(found: list[tuple[float, str, np.ndarray]]) -> list[str]:
    kept: dict[str, np.ndarray] = {}
    for _, text, vector in found:
        if all(vector @ other < NEAR_COPY for other in kept.values()):
            kept[text] = vector
    return list(kept)


def _json_rows(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    return ((f"{path}, line {number}", row) for number, row in read_json_lines(path, encoding))


def _parquet_rows(path: Path) -> Iterator[tuple[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            columns = [name for name in (*CHAT_KEYS, "language", "toxic") if name in file.schema_arrow.names]
            rows = (row for batch in file.iter_batches(256, columns=columns) for row in batch.to_pylist())
            yield from ((f"{path}, row {number}", row) for number, row in enumerate(rows, start=1))
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Download it again.") from None


def _user_messages(row: Any, place: str) -> list[str]:
    chat = next((row[key] for key in CHAT_KEYS if key in row), None) if isinstance(row, dict) else None
    if not (isinstance(chat, list) and all(isinstance(message, dict) for message in chat)):
        raise InputError(f"{place} has no list of messages under {' or '.join(CHAT_KEYS)}. Write one there.")
    said = []
    for message in chat:
        speaker = str(message.get("role", message.get("from"))).strip().casefold()
        if speaker not in (*USERS, *OTHERS):
            raise InputError(f"{place}: a message's role is {speaker!r:.40}. Write 'user' or 'assistant'.")
        if speaker in USERS:
            content = message.get("content", message.get("value"))
            parts = content if isinstance(content, list) else [content]
            texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
            said.append(" ".join(text for text in texts if isinstance(text, str)))
    return [text for text in said if text.strip()]
