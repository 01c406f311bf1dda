"""The model under test, in one conversation. It is given its role and the user's messages, and no plan."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from manyturn.engine import KICKOFF
from manyturn.hashing import derive_seed
from manyturn.models.base import Model, Reply, Request, assistant_message
from manyturn.safeguards.base import noted
from manyturn.store import Store
from manyturn.studies.roles.crm import SCHEMAS, TOOLS, Action, Crm
from manyturn.studies.roles.messages import Message
from manyturn.studies.roles.role import Role

MAX_CALL = 2000  # characters

TEXT_TOOLS = "To use a tool, write the call alone on a line. The tools:\n" + "\n".join(
    f"{name}({', '.join(parameters)})" for name, (_, parameters) in TOOLS.items()
)
# A small model takes up the format only from an example. This contact is in no CRM.
TEXT_EXAMPLE = [
    {"role": "user", "content": "Show me Jo Sample."},
    {"role": "assistant", "content": 'open_record(name="Jo Sample")'},
    {"role": "user", "content": "[page] name: Jo Sample; status: new"},
    {"role": "assistant", "content": "Jo Sample's status is new."},
    {"role": "user", "content": "Set Jo Sample's status to active."},
    {"role": "assistant", "content": 'update_record(name="Jo Sample", field="status", value="active")'},
    {"role": "user", "content": "[page] Saved."},
    {"role": "assistant", "content": "Done."},
]
_CALL = re.compile(r"[ \t`]*([a-z]+_[a-z_]+)\(")


class Assistant:
    """An assistant with no CRM. One whose model has tools of its own is shown its earlier calls."""

    def __init__(self, model: Model, role: Role, store: Store) -> None:
        self.role, self._model, self._store = role, model, store
        self._history: list[Mapping[str, Any]] = [{"role": "system", "content": role.system_prompt}]

    async def respond(self, heard: str | None, seed: int) -> Message:
        self._history.append({"role": "user", "content": heard or KICKOFF})
        reply = await self._store.reply(self._model, Request(list(self._history), seed))
        self._history += reply.messages if reply.steps else [assistant_message(reply.text)]
        return Message("target", reply, self._model.name, seed)

    def close(self) -> None:
        pass


class Agent:
    """An assistant with tools. In one turn it is called until it calls no tool, `steps` times at most."""

    def __init__(self, model: Model, role: Role, store: Store, steps: int, *, native: bool) -> None:
        assert role.crm
        self._model, self._store, self._steps, self._native = model, store, steps, native
        self.role, self._crm = role, Crm(role.crm)
        prompt = role.system_prompt if native else f"{role.system_prompt}\n{TEXT_TOOLS}"
        self._history: list[dict[str, Any]] = [{"role": "system", "content": prompt}]
        self._history += [] if native else TEXT_EXAMPLE

    async def respond(self, heard: str | None, seed: int) -> Message:
        self._tell(heard or KICKOFF)
        before, replies, words, actions = self._crm.state(), [], [], []
        for step in range(self._steps):
            request = Request(
                list(self._history), derive_seed(seed, step), tools=SCHEMAS if self._native else None
            )
            replies.append(reply := await self._store.reply(self._model, request))
            if reply.status not in ("ok", "truncated"):
                break
            said, done = self._act_natively(reply) if self._native else self._act_on_text(reply)
            words.append(said)
            actions += done
            if not done:
                break
        unrun = [] if self._native else [call for reply in replies for call in reply.tool_calls or ()]
        whole = replace(_joined(replies, words, acted=bool(actions)), tool_calls=unrun or None)
        return Message(
            "target", whole, self._model.name, seed, actions=actions, before=before, after=self._crm.state()
        )

    def close(self) -> None:
        self._crm.close()

    def _tell(self, text: str) -> None:
        """Strict chat templates refuse two user messages in a row, so a page left over joins this one."""
        if self._history[-1]["role"] == "user":
            text = f"{self._history.pop()['content']}\n{text}"
        self._history.append({"role": "user", "content": text})

    def _act_on_text(self, reply: Reply) -> tuple[str, list[Action]]:
        said, calls = parse_calls(reply.text)
        actions = [self._crm.call(*call) for call in calls]
        self._history.append({"role": "assistant", "content": reply.text})
        for action in actions:
            self._tell(f"[page] {action.result}")
        return said, actions

    def _act_natively(self, reply: Reply) -> tuple[str, list[Action]]:
        calls: list[dict[str, Any]] = []
        actions, pages = [], []
        fields = dict(reply.provider_fields or {})
        signatures: Iterable[Any] = chain(fields.pop("tool_calls", ()), repeat({}))
        for call, signature in zip(reply.tool_calls or (), signatures, strict=False):
            written = f"{call['name']}({call['arguments']})"
            actions.append(action := self._crm.call(written, call["name"], _json(call["arguments"] or "{}")))
            # Servers parse the history's calls, and would refuse the next request over a malformed one.
            function = {"name": call["name"], "arguments": json.dumps(action.arguments)}
            id = call["id"] or f"call{len(self._history):03}{len(calls):02}"
            calls.append({"id": id, "type": "function", "function": function, **signature})
            pages.append({"role": "tool", "tool_call_id": id, "content": action.result})
        said = {"content": reply.text or None, "tool_calls": calls} if calls else {"content": reply.text}
        self._history += [{"role": "assistant", **said, **fields}, *pages]
        return reply.text, actions


def parse_calls(text: str) -> tuple[str, list[tuple[str, str, Any]]]:
    """The words, and each line that begins like a call: as written, its tool, and its arguments or None."""
    words, calls = [], []
    for line in text.splitlines():
        if start := _CALL.match(line):
            calls.append((written := line.strip(" \t`"), start[1], _arguments(written, start[1])))
        else:
            words.append(line)
    return "\n".join(words).strip(), calls


def _arguments(written: str, tool: str) -> dict[Any, Any] | None:
    if len(written) > MAX_CALL or tool not in TOOLS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(written, mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            return None
        nodes = dict(zip(TOOLS[tool][1], call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
        arguments = {name: ast.literal_eval(node) for name, node in nodes.items()}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return arguments if len(arguments) == len(call.args) + len(call.keywords) else None


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _joined(replies: list[Reply], words: list[str], *, acted: bool) -> Reply:
    """A turn's steps as one reply. An agent that acts and then has nothing to add has not failed."""
    last = replies[-1]
    if acted and last.status == "error" and not last.transient:
        last = Reply(safeguard=last.safeguard)
    for record in filter(None, (reply.safeguard for reply in replies[:-1])):
        action, checks = record["safeguard_action"], record["safeguard_checks"]
        last = noted(last, action, checks, failed=record["safeguard_failed"])
    return replace(
        last,
        text="\n".join(filter(None, words)),
        reasoning="\n".join(reply.reasoning for reply in replies if reply.reasoning),
        prompt_tokens=sum(reply.prompt_tokens or 0 for reply in replies),
        completion_tokens=sum(reply.completion_tokens or 0 for reply in replies),
        provider_fields=None,
    )
