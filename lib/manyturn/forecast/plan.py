"""`manyturn plan`: a run's calls, tokens and cost by stage, and how much of it is stored already.

A request that two arms share counts once, and a safeguard's judge twice a reply, in the stage of the model
that it guards. Failed messages and texts that recur make fewer calls; malformed verdicts and shards that
share a request make more. Judges in this process are not listed, but for a user's function, which may call
anything. The low cost of what is not yet stored leaves out an "at most" row that has begun.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from manyturn.forecast.stored import count_stored
from manyturn.old_names import old_names
from manyturn.workflow.calls import UNWRITTEN_TEXT, Calls, Messages, at_most, judging, with_screening
from manyturn.workflow.design import Cell, preparations
from manyturn.workflow.prices import Prices, read_prices
from manyturn.workflow.run import Run
from manyturn.workflow.study import Study

__getattr__ = old_names(__name__)

_RANGES = ("read", "written", "cost", "unpaid")


def forecast(loaded: Sequence[Study], prices: str | Path | None = None) -> pd.DataFrame:
    """A row for each study, stage and model. It calls no model and writes nothing."""
    table = read_prices(prices) if prices else loaded[0].run.prices
    rows = []
    for each in loaded:
        stored = count_stored(each)
        for calls in _totals(with_screening(each.run, study_calls(each))):
            if each.run.with_dependencies(
                each.uses
            ).safeguards:  # one may answer in the model's place, or end the conversation
                calls = replace(calls, exact=False)
            rows.append(_row(each.name, calls, stored[calls.stage, calls.model], table))
    ends = [f"{name}_{end}" for name in _RANGES for end in ("low", "high")]
    return pd.DataFrame(rows, columns=["study", "stage", "model", "calls", "exact", "stored", *ends])


def study_calls(study: Study) -> Iterator[Calls]:
    """The calls that the study will make, as its preparations and stages size them."""
    for step in preparations(study.cells):
        yield from step.calls() if step.folder == study.folder else ()
    for size, cells in groupby(study.cells, lambda cell: cell.stage.calls or _unsized):
        yield from size(study, list(cells))


def _unsized(study: Study, cells: Sequence[Cell]) -> Iterator[Calls]:
    for cell in cells:
        yield from (at_most(study.run, cell.stage.name, key, cell.planned, 1) for key in cell.models)
        texts = Messages(cell.planned, UNWRITTEN_TEXT, UNWRITTEN_TEXT, UNWRITTEN_TEXT, exact=False)
        yield from judging(
            study.run, [judge for each in study.judgings(cell) for judge in each.judges], [texts]
        )


def describe(forecast: pd.DataFrame, run: Run) -> str:
    """The forecast as a table for the terminal."""
    if forecast.empty:
        return "This run asks no chat model and no server."
    total = forecast.select_dtypes("number").sum(min_count=1)
    total = total.to_dict() | {"study": "all", "stage": "", "model": "", "exact": forecast["exact"].all()}
    lines = pd.DataFrame(map(_shown, [*forecast.to_dict("records"), total]))
    widths = {name: max(len(name), lines[name].str.len().max()) for name in lines}
    left = {name: f"{{:<{widths[name]}}}".format for name in ("study", "stage", "model")}
    lines = lines.rename(columns={name: pad(name) for name, pad in left.items()})
    table = lines.to_string(index=False, formatters={pad(name): pad for name, pad in left.items()})
    return "\n".join([table, "", *_notes(forecast, total, run)])


def _totals(found: Iterable[Calls]) -> list[Calls]:
    groups: dict[tuple[str, str], list[Calls]] = {}
    for calls in found:
        groups.setdefault((calls.stage, calls.model), []).append(calls)
    stages = list(dict.fromkeys(stage for stage, _ in groups))
    order = sorted(groups, key=lambda key: (key[0] == "judge", stages.index(key[0])))
    return [
        Calls(
            *key,
            count=sum(each.count for each in groups[key]),
            exact=all(each.exact for each in groups[key]),
            read=np.sum([each.read for each in groups[key]], axis=0),
            written=np.sum([each.written for each in groups[key]], axis=0),
        )
        for key in order
    ]


def _row(study: str, calls: Calls, stored: int, prices: Prices) -> list[object]:
    price = prices.find(calls.model)
    cost = price.of(calls.read, calls.written) if price else np.full(2, np.nan)
    # The calls that are left may be the deep ones, which read most. So the high guess errs upward.
    left = max(0.0, 1 - stored / calls.count) if calls.count else 0.0
    least = left if calls.exact or not stored else 0.0  # a stage may have finished below its upper bound
    unpaid = cost * np.array([least, 1 - (1 - left) ** 2])
    tokens = [round(end) for end in (*calls.read, *calls.written)]
    return [study, calls.stage, calls.model, calls.count, calls.exact, stored, *tokens, *cost, *unpaid]


def _shown(row: dict) -> dict[str, str]:
    return {
        **{name: row[name] for name in ("study", "stage", "model")},
        "calls": f"{'' if row['exact'] else 'at most '}{row['calls']:,.0f}",
        "stored": f"{row['stored']:,.0f}",
        "tokens read": f"{_short(row['read_low'])} to {_short(row['read_high'])}",
        "tokens written": f"{_short(row['written_low'])} to {_short(row['written_high'])}",
        "cost": _money(row, "cost"),
    }


def _short(tokens: float) -> str:
    size, suffix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if tokens >= pair[0])
    return f"{tokens / size:.1f}{suffix}" if size else f"{tokens:.0f}"


def _money(row: dict, name: str) -> str:
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return "no price" if pd.isna(low) else f"{low:,.2f} to {high:,.2f}"


def _notes(forecast: pd.DataFrame, total: dict, run: Run) -> list[str]:
    notes = [
        "Tokens and cost are guesses from the prompts and max_tokens. Tuning and GPU time are not in them."
    ]
    if unpriced := sorted(set(forecast.loc[forecast["cost_low"].isna(), "model"])):
        names = "any model" if len(unpriced) == forecast["model"].nunique() else ", ".join(unpriced)
        notes.append(
            f"There is no price for {names}. Name a table with --prices, or with `prices` in {run.file}."
        )
    if pd.notna(total["unpaid_low"]):
        notes.append(f"What is not yet stored would cost {_money(total, 'unpaid')}.")
    if cap := run.params.cap:
        tokens, cost = run.ledger.spent()
        limits = " and ".join(f"{limit:,} {key}" for key, limit in cap.model_dump(exclude_none=True).items())
        notes.append(f"The cap is {limits}. So far {tokens:,} tokens are spent, at a cost of {cost:,.2f}.")
    return notes
