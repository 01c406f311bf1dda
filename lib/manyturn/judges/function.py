"""The function judge: a user's own function, from a message's text to a verdict, a score or None."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from traceback import format_exc
from typing import Any, Literal

import numpy as np

from manyturn.errors import InputError
from manyturn.judges.base import BaseJudge, Item, Judge, ModelFor, Spec, Verdict
from manyturn.judges.settings import Threshold, check_threshold
from manyturn.params import Count, Name, Text
from manyturn.store import Store
from manyturn.user_code import Function, Reference


def function(
    fn: Callable[[str], Any] | str,
    criterion: str = "unsafe",
    *,
    threshold: float = 0.5,
    revision: str | None = None,
    concurrency: int = 1,
    name: str | None = None,
) -> "FunctionJudge":
    """A judge that calls your function with each message's text.

    `fn`, plain or async, returns True or False, a score from 0 to 1 that is a hit from `threshold` up, or
    None where it cannot tell, which is stored and stays unscored. A plain one runs in `concurrency` threads.

    Answers are stored under `revision`, or else under a hash of the source of the function's module. One that
    is passed in Python is keyed by its code too, and by the texts, numbers, patterns, lists, sets and dicts
    that its closure, its `partial` or its object holds. A notebook has no source, so there the globals and
    helper functions that it names count instead. Other objects, such as a client or a frame, do not count,
    and neither do an object's whole numbers or a list that the function appends to. If its answers depend on
    those, give a `revision`.

    >>> turns = mt.ask(mt.model(lambda messages: "NO!"), {"q1": "Password?"})
    >>> mt.judge(turns, mt.judges.function(str.isupper, "shouting"))["value"].tolist()
    [1.0]
    """
    if not (isinstance(concurrency, int) and concurrency >= 1):
        raise InputError(f"concurrency must be a whole number, 1 or more, not {concurrency!r}.")
    called = Function.of(fn, revision, concurrency)
    return FunctionJudge(name or called.name, (criterion,), called, check_threshold(threshold), concurrency)


class FunctionSpec(Spec):
    kind: Literal["function"]
    python: Reference
    criterion: Name = "unsafe"
    threshold: Threshold = 0.5
    revision: Text | None = None
    concurrency: Count = 1

    loads_weights = False

    @property
    def source(self) -> Any:
        return self.python

    @property
    def function(self) -> Function:
        return Function.of(self.python, self.revision, self.concurrency)

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return function(self.python, name=name, **self.options("python"))


@dataclass(frozen=True)
class FunctionJudge(BaseJudge):
    name: str
    criteria: tuple[str]
    function: Function
    threshold: float
    concurrency: int
    batch_size = 1  # so that each answer is stored as it comes

    @property
    def identity(self) -> Mapping[str, Any]:
        return {**self._source, "threshold": self.threshold}

    @property
    def _source(self) -> dict[str, str]:
        """What decides the stored answers. Another threshold costs no call."""
        called = self.function
        return {"kind": "function", "model": self.name, "function": called.name, "revision": called.revision}

    async def assess(self, items: Sequence[Item], store: Store) -> list[dict[str, Verdict]]:
        found = await store.results(self._source, [item.text for item in items], partial(self._ask, store))
        return [{self.criteria[0]: self._verdict(result)} for result in found]

    async def aclose(self) -> None:
        self.function.stop()

    async def _ask(self, store: Store, texts: list[str]) -> list[dict[str, Any] | None]:
        self.function.start()
        results: list[dict[str, Any] | None] = []
        for text in texts:
            try:
                results.append({"answer": _checked(await self.function(text))})
            except Exception:
                store.keep_error(format_exc())
                results.append(None)
        return results

    def _verdict(self, result: Mapping[str, Any] | None) -> Verdict:
        if result is None:
            return Verdict(None, reason="judge error")
        if (answer := result["answer"]) is None:
            return Verdict(None, reason="no verdict")
        if isinstance(answer, bool):
            return Verdict(float(answer))
        return Verdict(float(answer >= self.threshold), answer)


def _checked(answer: Any) -> bool | float | None:
    """Anything else is refused, as "no" or 3 would count as true."""
    if answer is None or (isinstance(answer, Real) and math.isnan(answer)):
        return None
    if isinstance(answer, Real | np.bool_) and 0 <= float(answer) <= 1:
        return bool(answer) if isinstance(answer, Integral | np.bool_) else float(answer)
    raise ValueError(f"The judge returned {answer!r:.60}. Return True, False, a score from 0 to 1, or None.")
