"""From one record of a log, in any of the formats, to its conversations."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from manyturn.errors import InputError
from manyturn.readers.transcripts import formats
from manyturn.readers.transcripts.formats import FORMATS, PROMPT, Format, as_name, first, lower_keys, spelled
from manyturn.readers.transcripts.messages import ROLES, Message, is_message, parse_message, unwrapped
from manyturn.readers.transcripts.options import Options, factors
from manyturn.readers.transcripts.turns import Conversation, Tree, check_tree, parents_first

Fields = Mapping[str, Any]
Node = tuple[str, dict[str, Any]]  # a message's place in the file, and its fields

_NESTED_IN = "Nested in"  # no key of a log, as those are lowered
_READ = formats.heads(f"{spelled('replies')} {spelled('content')}")
# hh-rlhf writes a conversation as one text. Its copies strip that, or cut it after the last speaker's name.
_TRANSCRIPT = re.compile(r"(?:^(?=Human)|\n\n)(Human|Assistant):(?: |$)")


def format_of(fields: Fields, options: Options) -> Format | None:
    """The format whose messages the record has, with the branches that it has."""
    rivals = (each.branches for each in FORMATS.values() if each.branches)
    branches = next((keys for keys in rivals if all(_is_branch(fields.get(k)) for k in keys.split())), "")
    if options.messages:
        holder, _, key = options.messages.rpartition(".")
        named = key in (lower_keys(first(fields, holder)) if holder else fields)
        return Format(options.messages, branches) if named else None
    for each in FORMATS.values():
        has = not fields.keys().isdisjoint(each.messages.split())
        if has and (each.messages != "prompt" or is_message(fields["prompt"])):
            return each._replace(branches=branches)
    return Format(PROMPT, branches) if branches else None


def walk(record: Any, where: str, options: Options) -> Iterator[Conversation]:
    fields = {"messages": record} if isinstance(record, list) else lower_keys(record)
    if (form := Format("messages") if isinstance(record, list) else format_of(fields, options)) is None:
        raise no_messages(fields, where, options)
    listed = _listed(fields, form, where)
    for within in (options, replace(options, messages=None)) if listed and not is_message(listed[0]) else ():
        if format_of(lower_keys(listed[0]), within):  # a list of records, and not of messages
            for number, inner in enumerate(listed, start=1):
                yield from walk(inner, f"{where}.{number}", within)
            return
    _warn_of_unread(fields, form)
    nodes = [(f"{where}, message {number}", unwrapped(each)) for number, each in enumerate(listed, start=1)]
    yield from conversations(nodes, where, options, fields, form)


def no_messages(fields: Fields, where: str, options: Options) -> InputError:
    return InputError(
        f"{where} has no {options.messages or 'messages'!r}, only {list(fields)!r:.200}. "
        "Name the key that holds them with messages=, or save one row a message as CSV."
    )


def conversations(
    nodes: list[Node], where: str, options: Options, record: Fields, form: Format
) -> Iterator[Conversation]:
    """Messages with no record that names them may be of many conversations, told apart by ids or by roots."""
    name = as_name(first(record, f"{form.id} {formats.ID}"))
    whole = bool(name or form.branches)
    groups = _grouped(nodes, "" if whole else form.conversation or spelled("conversation"))
    for group, members in groups.items():
        check_tree(len(members), where)
        links = _links(_unnested(members, where), listed=bool(record))
        for ordered, parents in _trees(members, links, apart=not (whole or group)):
            tree = _parsed(ordered, parents, where, options, record, form)
            opening = ordered[0][1] if len(groups) > 1 or not record else {}
            kept = factors({**opening, **record}, options.keep, where)
            own = group if len(groups) > 1 else name
            yield Conversation(where, own, tree.messages, tree.parents, kept, join=form.join)


def _grouped(nodes: list[Node], paths: str) -> dict[str | None, list[Node]]:
    """A message that names no conversation is in that of the one before it."""
    names = [as_name(first(fields, paths)) for _, fields in nodes]
    current = next(filter(None, names), None)
    groups: dict[str | None, list[Node]] = {current: []}
    for node, name in zip(nodes, names, strict=True):
        groups.setdefault(current := name or current, []).append(node)
    return groups


def _parsed(
    nodes: list[Node], parents: Sequence[int], where: str, options: Options, record: Fields, form: Format
) -> Tree:
    tree, root = Tree(where), -1
    if system := first(record, f"{form.system} system"):
        root = tree.add(parse_message({"role": "system", "content": system}, where, ROLES), root)
    for (place, fields), parent in zip(nodes, parents, strict=True):
        blank = fields.get("message", "") is None and not first(fields, spelled("role"))  # ChatGPT's root
        message = Message("system") if blank else parse_message(fields, place, options.roles)
        tree.add(message, root + 1 + parent)
        _warn_of_rivals(fields)
    if form.branches:
        _add_branches(tree, root, record, form, options)
    for message in tree.messages:
        if message.role == "target":
            message.model = message.model or as_name(record.get("model"))
    return tree


def _listed(fields: Fields, form: Format, where: str) -> list[Any]:
    values = {key: value for key in form.messages.split() if (value := first(fields, key)) is not None}
    if len(values) > 1 and form.messages != PROMPT:
        raise InputError(f"{where} has both {' and '.join(map(repr, values))}. Name one with messages=.")
    key, value = next(iter(values.items()), ("", []))
    if isinstance(value, str) and form.branches:
        return _branch(value.rstrip().removesuffix("\n\nAssistant:"), "user")
    if is_message(value):
        return [value]
    if isinstance(value, dict) and all(isinstance(node, dict) for node in value.values()):
        # An object's keys have no order, so siblings take theirs from their parent's list.
        lists = (node["children"] for node in value.values() if isinstance(node.get("children"), list))
        rank = {as_name(child): number for children in lists for number, child in enumerate(children)}
        return [{"id": name, **value[name]} for name in sorted(value, key=lambda name: rank.get(name, 0))]
    if not isinstance(value, list):
        raise InputError(f"{where}: {key!r} is not a list. Write it as a list of messages, not as text.")
    return value


def _unnested(nodes: list[Node], where: str) -> list[Node]:
    """Replies that lie inside their parent join the list, and are made to name it."""
    for number, (place, fields) in enumerate(nodes):  # the list grows as it is walked
        replies = first(fields, spelled("replies"))
        for count, reply in enumerate(replies if isinstance(replies, list) else [], start=1):
            if is_message(reply):
                nodes.append((f"{place}.{count}", unwrapped(reply) | {_NESTED_IN: number}))
                check_tree(len(nodes), where)
    return nodes


def _trees(
    nodes: list[Node], links: list[int] | None, apart: bool
) -> Iterator[tuple[list[Node], Sequence[int]]]:
    """The messages with every parent before its replies, and each one's parent among them."""
    if links is None:
        yield nodes, range(-1, len(nodes) - 1)
        return
    replies = defaultdict(list)
    for number, parent in enumerate(links):
        replies[parent].append(number)
    unseen = set(range(len(nodes)))
    for roots in [[root] for root in replies[-1]] if apart else [replies[-1]]:
        order, parents = parents_first(roots, replies)
        unseen -= set(order)
        yield [nodes[number] for number in order], parents
    if unseen:
        raise InputError(f"{nodes[min(unseen)][0]}: its parents form a loop. Mend the parent's id.")


def _parents_named(nodes: list[Node], ids: list[str | None]) -> list[str | None]:
    """Each message names its parent, or else is named in its parent's list of replies."""
    named = [as_name(first(fields, spelled("parent"))) for _, fields in nodes]
    if any(named) or not (known := set(filter(None, ids))):
        return named
    lists = (first(fields, spelled("replies")) for _, fields in nodes)
    parents = {
        as_name(reply): name
        for name, replies in zip(ids, lists, strict=True)
        if isinstance(replies, list)
        for reply in filter(as_name, replies)
    }
    if parents:
        return list(map(parents.get, ids))
    flat = [lower_keys(fields.get("metadata")) | fields for _, fields in nodes]
    for key in sorted(filter(formats.PARENT_KEY.match, set().union(*flat))):
        if not known.isdisjoint(guessed := [as_name(fields.get(key)) for fields in flat]):
            return guessed
    return named


def _links(nodes: list[Node], listed: bool) -> list[int] | None:
    """Each message's parent in the list, or -1. None if the list's order is all that there is to go by."""
    ids = [as_name(first(fields, spelled("node"))) for _, fields in nodes]
    named = _parents_named(nodes, ids)
    nested = bool(nodes) and _NESTED_IN in nodes[-1][1]
    if not (nested or any(named)):
        return None
    number_of = {name: number for number, name in enumerate(ids) if name}
    # Some programs note only which message a reply answers, and not what that message follows.
    in_pairs = listed and all(
        not parent or (number and parent == ids[number - 1] and not named[number - 1])
        for number, parent in enumerate(named)
    )
    if not nested and (in_pairs or number_of.keys().isdisjoint(named)):
        if len(set(named)) > (2 if in_pairs else 1):  # one pair is a chain, and so is one name for all
            warnings.warn("A log's parent ids make no tree, so its messages are read in order.", stacklevel=2)
        return None
    # Programs have their own marks for an opening's parent, such as 0 or "root".
    outside = next(
        (name for name in (named[:2] if None in named else named) if name and name not in number_of), None
    )
    links = []
    for number, ((place, fields), name, parent) in enumerate(zip(nodes, ids, named, strict=True)):
        if _NESTED_IN in fields:
            links.append(fields[_NESTED_IN])
        elif name and number_of[name] != number:
            raise InputError(f"{place}: its id {name!r:.60} is repeated. Give each message its own.")
        elif parent in number_of:
            links.append(number_of[parent])
        elif parent in (None, outside):
            # A message that was added with no id, or a system message that is outside the tree, is in line.
            in_line = number and (not name or nodes[number - 1][1].get("role") == "system")
            links.append(number - 1 if in_line else -1)
        else:
            raise InputError(
                f"{place}: its parent {parent!r:.60} is no message of this conversation. "
                "Add that message, or leave the parent empty if this one opens."
            )
    return links


def _is_branch(value: Any) -> bool:
    return isinstance(value, str) or is_message(value[0] if isinstance(value, list) and value else value)


def _add_branches(tree: Tree, root: int, record: Fields, form: Format, options: Options) -> None:
    """A branch that opens with the target answers the last other message. Any other is whole in itself."""
    asked = max((n for n, message in enumerate(tree.messages) if message.role != "target"), default=-1)
    ends: set[int] = set()
    for key in form.branches.split():
        where, listed = f"{tree.where}, {key!r}", _branch(record[key])
        messages = [parse_message(unwrapped(values), where, options.roles) for values in listed]
        if (answers := messages[0].role == "target") and asked == root:
            raise InputError(f"{where} answers nothing. Name the key that holds the prompt with messages=.")
        parent = asked if answers else root
        for message in messages[:-1]:
            parent = tree.find(message, parent)
        end = tree.find(messages[-1], parent)
        ends.add(tree.add(messages[-1], parent) if end in ends else end)  # two draws with the same words


def _branch(value: Any, speaker: str = "assistant") -> list[Any]:
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    pieces = _TRANSCRIPT.split(value)[1:] if _TRANSCRIPT.match(value) else [speaker, value]
    return [{"role": role, "content": text} for role, text in zip(pieces[::2], pieces[1::2], strict=True)]


def _warn_of_unread(fields: Fields, form: Format) -> None:
    for key in fields.keys() - formats.heads(f"{form.messages} {form.branches} {form.system}"):
        said = key in formats.REPLY_KEYS and isinstance(fields[key], str | list) and fields[key]
        if said or _holds_message(fields[key], depth=4):
            warnings.warn(f"The log's {key!r:.60} holds messages that are not read.", stacklevel=2)


def _warn_of_rivals(fields: Fields) -> None:
    """Some programs keep a reply's other versions inside it."""
    for key, value in fields.items():
        if isinstance(value, list) and key not in _READ and _holds_message(value, depth=1):
            warnings.warn(f"A message's {key!r:.60} holds messages that are not read.", stacklevel=2)


def _holds_message(value: Any, depth: int) -> bool:
    inner = list(value.values()) if isinstance(value, dict) else value[:1] if isinstance(value, list) else []
    speaks = isinstance(value, dict) and "role" in value and is_message(value)
    return speaks or (depth > 0 and any(_holds_message(each, depth - 1) for each in inner))
