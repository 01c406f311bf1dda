"""Logs of conversations that were held elsewhere, read as the turns that `simulate` returns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from manyturn.errors import InputError
from manyturn.readers.json_files import read_json
from manyturn.readers.text_files import DEFAULT_ENCODING
from manyturn.readers.transcripts import chats, inspect_logs, message_tables
from manyturn.readers.transcripts.options import Options
from manyturn.readers.transcripts.turns import Conversation, Exported, to_turns

# read_table refuses the last four itself, and says what to save them as.
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers")


def read_transcripts(
    path: str | Path | Iterable[str | Path],
    *,
    keep: str | Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    messages: str | None = None,
    join: bool = False,
    show_calls: bool = False,
    target: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a log of conversations as turns.

    It takes chats in JSON or Parquet, an Inspect AI log, or a table of one row a message.

    The assistant is the `target`. System messages and tool use are no turns: they are in the private columns
    `system_text` and `tool_text`. `keep` names the log's fields that become factors, and so reach the labels.
    `roles` maps the log's own names for speakers to 'target', 'user', 'system' or 'tool'. `join` makes one
    turn of a speaker's consecutive messages. `show_calls` also writes each tool call into its reply's `text`,
    where judges see it. `target` names the model or role whose calls are read from an Inspect log. `messages`
    names the key that holds a record's messages. Several paths give one frame, with the factor `file`.

    >>> pd.DataFrame({"conversation_id": 1, "role": ["user", "assistant"], "content": "Hi"}).to_csv("log.csv")
    >>> mt.read_transcripts("log.csv")["speaker"].tolist()
    ['user', 'target']
    """
    options = Options.checked(keep, roles, target, encoding, sheet, messages and messages.strip().lower())
    several = not isinstance(path, str | Path)
    paths = [Path(path)] if isinstance(path, str | Path) else [Path(each) for each in path]
    names = [each.name for each in paths]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Name one or more files, each with a name of its own, not {names!r:.200}.")
    logs = ((each, _conversations(each, options)) for each in paths)
    return to_turns(logs, options.keep, join=join, show_calls=show_calls, name_files=several)


def _conversations(path: Path, options: Options) -> Iterator[Conversation | Exported]:
    suffix = path.suffix.lower()
    if options.messages and suffix in (".eval", *TABLE_SUFFIXES):
        raise InputError(f"{path} is no log in JSON or Parquet, so messages= does not apply. Leave it out.")
    if suffix == ".eval":
        return inspect_logs.from_archive(path, options)
    document = read_json(path, options.encoding) if suffix == ".json" else None
    if isinstance(document, dict) and "eval" in document and not options.messages:
        return inspect_logs.from_document(document, path, options)
    if options.target is not None:
        raise InputError(f"{path} is no Inspect log, so target= does not apply. Name speakers with roles=.")
    if suffix == ".json":
        return chats.from_document(document, path, options)
    if suffix in (".jsonl", ".ndjson"):
        return chats.from_lines(path, options)
    if suffix == ".parquet":
        return chats.from_parquet(path, options)
    if suffix in TABLE_SUFFIXES:
        return message_tables.from_table(path, options)
    raise InputError(
        f"{path} is not a .jsonl, .json, .parquet, .csv, .tsv, .xlsx or .eval file. "
        "Unpack it if it is compressed, and for a folder pass a list of its files."
    )
