"""Logs of one record a conversation: OpenAI's chat format, ShareGPT and WildChat, in JSON or Parquet."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from manyturn.errors import InputError
from manyturn.hashing import digest
from manyturn.readers.json_files import read_json_lines
from manyturn.readers.tables import fold
from manyturn.readers.text_files import check_size
from manyturn.readers.transcripts import limits
from manyturn.readers.transcripts.messages import KEYS, ROLE_KEYS, as_name, first, lower_keys, parse_message
from manyturn.readers.transcripts.options import Options
from manyturn.readers.transcripts.turns import Conversation, check_tree

MESSAGES_KEYS = ("messages", "conversations", "conversation")
TRAJECTORY_KEY = "traj"  # tau-bench's, read only where a record has none of the others
ID_KEYS = ("conversation_id", "id", "custom_id")
RECORD_KEYS = (*ID_KEYS, "conversation_hash", "model", "system")
# WildChat's fields that say who wrote, from where or when, or that lead to the row that does.
IDENTIFYING = {"hashedip", "header", "state", "country", "timestamp", "conversationhash", "conversationid"}
# Every release of WildChat has one of these columns.
WILDCHAT_KEYS = ("conversation_hash", "hashed_ip", "detoxify_moderation")
ROWS_AT_ONCE = 64


def from_lines(path: Path, options: Options) -> Iterator[Conversation]:
    for line, record in read_json_lines(path, options.encoding):
        yield _conversation(record, f"{path}, line {line}", options)


def from_document(document: Any, path: Path, options: Options) -> Iterator[Conversation]:
    """A list of conversations, or one alone."""
    alone = not isinstance(document, list) or (document and first(lower_keys(document[0]), ROLE_KEYS))
    for number, record in enumerate([document] if alone else document, start=1):
        yield _conversation(record, f"{path}, conversation {number}", options)


def from_parquet(path: Path, options: Options) -> Iterator[Conversation]:
    for number, record in enumerate(_parquet_records(path, options.keep), start=1):
        yield _conversation(record, f"{path}, row {number}", options)


def factors(fields: Mapping[str, Any], keep: Sequence[str], where: str) -> dict[str, Any]:
    """The fields that `keep` names, from a record or its metadata."""
    if not keep:
        return {}
    folded = {fold(key): value for key, value in (lower_keys(fields.get("metadata")) | dict(fields)).items()}
    found = {name: folded.get(fold(name)) for name in keep}
    for name, value in found.items():
        if isinstance(value, dict | list):
            raise InputError(
                f"{where}: {name!r} holds several values, so it is no factor. Take it out of keep=."
            )
        if isinstance(value, int) and abs(value) >= 2**53:  # a column with a gap would round it
            found[name] = str(value)
    return found


def _conversation(record: Any, where: str, options: Options) -> Conversation:
    fields = {"messages": record} if isinstance(record, list) else lower_keys(record)
    listed = _messages(fields, where)
    check_tree(len(listed), where)
    messages = [
        parse_message(values, f"{where}, message {number}", options.roles)
        for number, values in enumerate(listed, start=1)
    ]
    model = as_name(fields.get("model"))
    for message in messages:
        if message.role == "target":
            message.model = message.model or model
    if system := first(fields, ("system",)):
        messages.insert(0, parse_message({"role": "system", "content": system}, where, {"system": "system"}))
    name = as_name(first(fields, ID_KEYS))
    if not fields.keys().isdisjoint(WILDCHAT_KEYS):
        name = _anonymous_id(fields, listed, where, options.keep)
    return Conversation(where, name, messages, factors=factors(fields, options.keep, where))


def _messages(fields: Mapping[str, Any], where: str) -> list[Any]:
    keys = [key for key in MESSAGES_KEYS if key in fields] or list(fields.keys() & {TRAJECTORY_KEY})
    if not keys:
        raise InputError(
            f"{where} has no 'messages', 'conversations' or 'conversation', only {list(fields)!r:.200}. "
            "Write one conversation a record, or save one row a message as CSV."
        )
    lists = [fields[key] for key in keys if fields[key] is not None]
    if not all(isinstance(listed, list) for listed in lists):
        raise InputError(f"{where}: {keys[0]!r} is not a list. Write it as a list of messages, not as text.")
    if len(filled := [listed for listed in lists if listed]) > 1:
        raise InputError(f"{where} has both {keys[0]!r} and {keys[1]!r}. Remove one.")
    return filled[0] if filled else []


def _anonymous_id(fields: Mapping[str, Any], listed: list[Any], where: str, keep: Sequence[str]) -> str:
    """WildChat's hash of the text repeats, so the first turn's identifier is hashed in with it."""
    if barred := [name for name in keep if fold(name) in IDENTIFYING]:
        raise InputError(f"{where}: {barred[0]!r} could identify who wrote. Take it out of keep=.")
    opening = lower_keys(listed[0]) if listed else {}
    parts = (first(fields, ("conversation_hash", *ID_KEYS)), opening.get("turn_identifier"))
    return "w" + digest("wildchat", *map(as_name, parts))[:16]


def _parquet_records(path: Path, keep: Sequence[str]) -> Iterator[dict[str, Any]]:
    check_size(path, limits.MAX_UNPACKED)
    try:
        with pq.ParquetFile(path) as file:
            columns = _wanted_columns(file, path, keep)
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


def _wanted_columns(file: pq.ParquetFile, path: Path, keep: Sequence[str]) -> list[str]:
    """The leaves of the schema that are used. Addresses, places and headers never leave the file."""
    _messages(dict.fromkeys(name.strip().lower() for name in file.schema_arrow.names), str(path))
    whole = {fold(name) for name in (*RECORD_KEYS, *keep, *(["metadata"] if keep else []))}
    wanted = {}
    for index in range(file.metadata.num_columns):
        top, *inner = (leaf := file.schema.column(index).path).lower().split(".")
        in_message = len(inner) < 3 or inner[2] in (*KEYS, "turn_identifier")  # after "list.element"
        if fold(top) in whole or (top.strip() in (*MESSAGES_KEYS, TRAJECTORY_KEY) and in_message):
            wanted[index] = leaf
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    chunks = [[group.column(index) for group in groups] for index in wanted]
    if sum(chunk.total_uncompressed_size for column in chunks for chunk in column) > limits.MAX_UNPACKED:
        raise InputError(f"{path} unpacks to over {limits.MAX_UNPACKED:,} bytes. Split it.")
    if any(sum(chunk.num_values for chunk in column) > limits.MAX_MESSAGES for column in chunks):
        raise InputError(f"{path} has over {limits.MAX_MESSAGES:,} messages. Split it.")
    return list(wanted.values())
