"""Inspect AI's logs, `.eval` or `.json`, read without Inspect.

Epochs become the factor `epoch`, attachments are resolved, and `prompt_tokens` includes cached tokens.
`max_tokens` is truncated, `model_length` an overflow and `content_filter` blocked; the text of the last two
moves to `error`. A sample that fails while a reply is due ends in an error. With `target`, calls that begin
alike form a tree, and a reply that no call gave is `scripted`.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from manyturn.errors import InputError
from manyturn.readers.transcripts import inspect_schema as schema
from manyturn.readers.transcripts.formats import STATUSES, lower_keys
from manyturn.readers.transcripts.inspect_archive import read_archive
from manyturn.readers.transcripts.messages import Message, check_message, parse_message
from manyturn.readers.transcripts.options import Options, factors
from manyturn.readers.transcripts.turns import Conversation, Exported, Row, Tally, Tree, check_tree

Shape = TypeVar("Shape", bound=pydantic.BaseModel)


def from_archive(path: Path, options: Options) -> Iterator[Conversation | Exported]:
    members = read_archive(path)
    return _read(next(members), members, path, options)


def from_document(
    document: dict[str, Any], path: Path, options: Options
) -> Iterator[Conversation | Exported]:
    samples = document.get("samples")
    return _read(document, samples if isinstance(samples, list) else [], path, options)


def _read(
    head: Any, values: Iterable[Any], path: Path, options: Options
) -> Iterator[Conversation | Exported]:
    header = _validated(head, schema.Header, str(path))
    if header.version > schema.NEWEST_VERSION:
        raise InputError(f"{path} has Inspect's log format {header.version}, which is new. Upgrade manyturn.")
    if header.status != "success":
        message = f"{path.name} has the status {header.status!r}, so it may lack some of its samples."
        warnings.warn(message, stacklevel=5)
    samples = (_validated(each, schema.Sample, f"{path}, sample {n}") for n, each in enumerate(values, 1))
    if ours := lower_keys((header.eval.metadata or {}).get("manyturn")):
        if ours.get("format_version") != schema.FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer manyturn. Upgrade manyturn.")
        yield _exported(samples, path)
        return
    # Where one model tests another, `messages` may be the tester's view, so the target's calls are read.
    target = options.target or ("target" if "target" in (header.eval.model_roles or {}) else None)
    tally, callees = Tally(), set()
    found = []
    for sample in samples:
        reader = _SampleReader(sample, _place(path, sample), options, tally)
        callees |= {name for call in reader.calls for name in (call.role, call.model) if name}
        # Samples are written as they finish. Sorted, the same evaluation always gives the same ids.
        order = (isinstance(sample.id, str), sample.id, sample.epoch)
        found.append(
            (order, reader.from_calls(target) if target else reader.from_messages(header.eval.model))
        )
    if target and target not in callees:
        raise InputError(f"{path} records no call to {target!r}. Set target= to one of {sorted(callees)}.")
    yield from (conversation for _, conversation in sorted(found, key=lambda pair: pair[0]))


def _place(path: Path, sample: schema.Sample) -> str:
    return f"{path}, sample {sample.id!r:.60}, epoch {sample.epoch}"


def _validated(values: Any, shape: type[Shape], where: str) -> Shape:
    try:
        return shape.model_validate(values)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"])) or "it"
        raise InputError(
            f"{where}: {name:.100} is not as expected ({fault['msg']}). Read the log as it was written."
        ) from None


class _SampleReader:
    def __init__(self, sample: schema.Sample, where: str, options: Options, tally: Tally) -> None:
        self._sample, self._where, self._options, self._tally = sample, where, options, tally
        self._visits = Tally()  # of pooled messages: each call names all that came before it
        self._resolve = partial(sample.resolve, where=where)
        events = (event for event in sample.events if event.get("event") == "model")
        self.calls = [_validated(event, schema.ModelEvent, f"{where}, a model event") for event in events]

    def from_messages(self, model: str) -> Conversation:
        """The sample's one linear view, with each reply's outcome from the call that gave it."""
        sample = self._sample
        given = [{"role": "user", "content": sample.input}] if isinstance(sample.input, str) else sample.input
        listed = sample.messages or given
        check_tree(len(listed), self._where)
        outcomes = {
            _identity(choice.message): (choice, output)
            for output in (sample.output, *(call.output for call in self.calls))
            for choice in output.choices
        }
        messages = [self._message(values, f"message {number}") for number, values in enumerate(listed, 1)]
        for values, message in zip(listed, messages, strict=True):
            if message.role == "target" and not message.scripted:
                message.model = message.model or model or None
                if outcome := outcomes.get(_identity(values)):
                    _record_outcome(message, *outcome)
        if sample.error and messages and messages[-1].role != "target":
            messages.append(
                Message("target", status="error", error=sample.error.message, model=model or None)
            )
        return self._conversation(messages, None)

    def from_calls(self, target: str) -> Conversation:
        """Every call to one model or role. Calls that begin alike share messages, and so form a tree."""
        calls = [call for call in self.calls if target in (call.role, call.model)]
        pooled = self._sample.events_data.messages if self._sample.events_data else self._sample.message_pool
        pool = [self._message(values, f"pooled message {number}") for number, values in enumerate(pooled, 1)]
        tree = Tree(self._where)
        for call in calls:
            if call.error and call is not calls[-1]:  # Inspect records each attempt of a call that it retries
                continue
            parent = -1
            for message in self._input(call, pool):
                known, parent = len(tree.messages), tree.find(message, parent)
                if parent == known and message.role == "target":  # no call gave it, so someone else wrote it
                    tree.messages[parent] = replace(message, scripted=True)
            if call.error:
                tree.add(Message("target", status="error", error=call.error, model=call.model), parent)
                continue
            for choice in call.output.choices:
                reply = self._message(choice.message, "a reply")
                tree.add(reply, parent)
                _record_outcome(reply, choice, call.output)
        return self._conversation(tree.messages, tree.parents)

    def _input(self, call: schema.ModelEvent, pool: list[Message]) -> Iterator[Message]:
        yield from (self._message(values, "a call's input") for values in call.input)
        for start, end in [] if call.input else call.input_refs or []:
            if end > len(pool):
                raise InputError(f"{self._where} lacks a call's messages. Read the log as Inspect wrote it.")
            self._visits.add(len(messages := pool[start:end]), 0, self._where)
            yield from messages

    def _message(self, values: dict[str, Any], name: str) -> Message:
        message = parse_message(
            lower_keys(values), f"{self._where}, {name}", self._options.roles, self._resolve
        )
        message.scripted = values.get("source") == "input"
        self._tally.add(1, message.size, self._where)
        return message

    def _conversation(self, messages: list[Message], parents: list[int] | None) -> Conversation:
        sample = self._sample
        kept = factors({"metadata": sample.metadata}, self._options.keep, self._where)
        kept["epoch"] = sample.epoch
        return Conversation(self._where, str(sample.id), messages, parents, kept, replicate=True)


def _identity(message: dict[str, Any]) -> str:
    """Early logs give their messages no ids."""
    return str(message.get("id") or message.get("content"))


def _record_outcome(reply: Message, choice: schema.Choice, output: schema.Output) -> None:
    reply.status = STATUSES.get(choice.stop_reason, reply.status)
    if reply.status in ("overflow", "blocked"):  # Inspect puts the provider's complaint in the reply's place
        reply.text, reply.error = "", reply.text
    if output.usage:
        reply.prompt_tokens, reply.completion_tokens = output.usage.prompt_tokens, output.usage.output_tokens


def _exported(samples: Iterable[schema.Sample], path: Path) -> Exported:
    """A log that manyturn wrote has a sample for each path through a tree, so turns repeat in it."""
    found: dict[str, tuple[int, Row]] = {}
    tally = Tally()
    for sample in samples:
        for number, row in _exported_path(sample, _place(path, sample), tally):
            found.setdefault(row["turn_id"], (number, row))
    return Exported([row for _, row in sorted(found.values(), key=lambda pair: pair[0])])


def _exported_path(sample: schema.Sample, where: str, tally: Tally) -> Iterator[tuple[int, Row]]:
    check_tree(len(sample.messages), where)
    parent, system = None, ""
    for values in sample.messages:
        message = _validated(values, schema.ExportedMessage, where)
        parts = [schema.Part(text=message.content)] if isinstance(message.content, str) else message.content
        texts = [sample.resolve(part.text, where) for part in parts]
        thoughts = [sample.resolve(part.reasoning, where) for part in parts]
        check_message(size := sum(map(len, texts + thoughts)), f"{where}: a message")
        tally.add(1, size, where)
        if message.role == "system":
            system = "".join(texts)
            continue
        about = _validated(message.metadata, schema.MessageMetadata, f"{where}, a message").manyturn
        place = {"turn_id": about.turn_id, "parent_id": parent, "turn": about.turn}
        said = {"text": "".join(texts), "reasoning": "".join(thoughts), "system_text": system}
        speaker = "user" if message.role == "user" else "target"
        yield about.row, {"system_text": "", **about.record.model_dump(), **place, **said, "speaker": speaker}
        parent, system = about.turn_id, ""
