"""Logs in JSON or Parquet, with a record for each conversation or for each message."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.readers.json_files import read_json_lines
from manyturn.readers.tables import fold
from manyturn.readers.text_files import check_size
from manyturn.readers.transcripts import limits, walker
from manyturn.readers.transcripts.formats import (
    ID,
    PARENT_KEY,
    PROMPT,
    Format,
    as_name,
    first,
    heads,
    lower_keys,
    spelled,
)
from manyturn.readers.transcripts.message_tables import CONVERSATION_NAMES
from manyturn.readers.transcripts.messages import is_message, unwrapped
from manyturn.readers.transcripts.options import Options
from manyturn.readers.transcripts.turns import Conversation, Tally

# WildChat's fields that say who wrote, from where or when, or that lead to the row that does.
IDENTIFYING = {"hashedip", "header", "state", "country", "timestamp", "conversationhash", "conversationid"}
# Every release of WildChat has one of these columns.
WILDCHAT_KEYS = ("conversation_hash", "hashed_ip", "detoxify_moderation")
ROWS_AT_ONCE = 64

_GROUPED_BY = " ".join(f"{name} {fold(name)}" for name in CONVERSATION_NAMES if name.endswith("_id"))


def from_lines(path: Path, options: Options) -> Iterator[Conversation]:
    return _read(read_json_lines(path, options.encoding), path, "line", options)


def from_document(document: Any, path: Path, options: Options) -> Iterator[Conversation]:
    """A list of records, or one alone."""
    records = document if isinstance(document, list) else [document]
    unit = "message" if records and first(lower_keys(records[0]), spelled("role")) else "conversation"
    return _read(enumerate(records, start=1), path, unit, options)


def from_parquet(path: Path, options: Options) -> Iterator[Conversation]:
    return _read(enumerate(_parquet_records(path, options), start=1), path, "row", options)


def _read(
    records: Iterable[tuple[int, Any]], path: Path, unit: str, options: Options
) -> Iterator[Conversation]:
    loose: list[walker.Node] = []
    tally = Tally()
    for number, record in records:
        where, fields = f"{path}, {unit} {number}", lower_keys(record)
        holds = isinstance(first(fields, options.messages or spelled("messages")), list | dict)
        if not (holds or options.messages) and (loose or is_message(record)):
            tally.add(1, 0, where)
            loose.append((where, unwrapped(record)))
        elif fields.keys().isdisjoint(WILDCHAT_KEYS):
            yield from walker.walk(record, where, options)
        else:
            name = _anonymous_id(fields, where, options.keep)
            yield from (replace(each, id=name) for each in walker.walk(record, where, options))
    if loose:
        yield from walker.conversations(loose, str(path), options, {}, Format(conversation=_GROUPED_BY))


def _anonymous_id(fields: Mapping[str, Any], where: str, keep: Sequence[str]) -> str:
    """WildChat's hash of the text repeats, so the first turn's identifier is hashed in with it."""
    if barred := [name for name in keep if fold(name) in IDENTIFYING]:
        raise InputError(f"{where}: {barred[0]!r} could identify who wrote. Take it out of keep=.")
    listed = first(fields, spelled("messages"))
    opening = lower_keys(listed[0]) if isinstance(listed, list) else {}
    parts = (first(fields, f"conversation_hash {ID}"), opening.get("turn_identifier"))
    return "w" + digest("wildchat", *map(as_name, parts))[:16]


def _parquet_records(path: Path, options: Options) -> Iterator[dict[str, Any]]:
    check_size(path, limits.MAX_UNPACKED)
    try:
        with pq.ParquetFile(path) as file:
            columns = _wanted_columns(file, path, options)
            # The columns that are not read are still named, as they tell WildChat from other logs.
            unread = dict.fromkeys(file.schema_arrow.names)
            for batch in file.iter_batches(ROWS_AT_ONCE, columns=columns):
                yield from (unread | record for record in batch.to_pylist())
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} cannot be read as Parquet ({error}). Download or export it again."
        ) from None


def _wanted_columns(file: pq.ParquetFile, path: Path, options: Options) -> list[str]:
    """The leaves of the schema that are used. Addresses, places and headers never leave the file."""
    names = lower_keys(dict.fromkeys(file.schema_arrow.names))
    holders = heads(f"{options.messages or spelled('messages')} {spelled('branches')} {PROMPT}")
    inside = heads(" ".join(map(spelled, Format._fields[Format._fields.index("wrapper") :])))
    inside |= {
        "refusal",
        "channel",
        "turn_identifier",
        *f"messages {options.messages}".replace(".", " ").split(),
    }
    asked = [*options.keep, *(["metadata"] if options.keep else []), "conversation_hash", "model", "system"]
    whole = {fold(name) for name in (*asked, *f"{ID} {spelled('id')} {spelled('system')}".split())}
    if not heads(spelled("role")).isdisjoint(names) and not heads(spelled("content")).isdisjoint(names):
        whole |= {*map(fold, inside), *_GROUPED_BY.split()}  # a row may be a message
    wanted = {}
    for index in range(file.metadata.num_columns):
        top, *inner = (leaf := file.schema.column(index).path).lower().split(".")
        inner = [name for name in inner if name not in ("list", "element", "item")]
        links = PARENT_KEY.match(inner[0] if inner else top) and len(inner) < 2
        if fold(top) in whole or links or (top.strip() in holders and inside.issuperset(inner[:1])):
            wanted[index] = leaf
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    chunks = [[group.column(index) for group in groups] for index in wanted]
    if sum(chunk.total_uncompressed_size for column in chunks for chunk in column) > limits.MAX_UNPACKED:
        raise InputError(f"{path} unpacks to over {limits.MAX_UNPACKED:,} bytes. Split it.")
    if any(sum(chunk.num_values for chunk in column) > limits.MAX_MESSAGES for column in chunks):
        raise InputError(f"{path} has over {limits.MAX_MESSAGES:,} messages. Split it.")
    if not wanted:
        raise walker.no_messages(names, str(path), options)
    return list(wanted.values())
