"""Marking the rows of a table that rest on a failed check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from manyturn.errors import InputError
from manyturn.params import suggest
from manyturn.report.tables import FAILED
from manyturn.validity import CHECKS, COLUMNS, SPARED, Flags

# Values of the checked groups' keys: each one value, a series with one for each row, or None for any.
Keys = Mapping[str, Any]
RestsOn = Keys | Sequence[Keys] | None


@dataclass
class Marks:
    """What `mt.checks` found, and the keys that hold for a table that has no column for them."""

    found: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    usual: Keys = field(default_factory=dict)

    def add_to(self, table: pd.DataFrame, rests_on: RestsOn = None) -> pd.DataFrame:
        """The table with a last column of each row's failed checks, or as it was if no row has any.

        A row rests on the groups that agree with its cells. `rests_on` gives keys that the table does not
        show. In a list of them, a row rests on each: `[{}, {"arm": "control"}]` suits differences from a
        control, and `[]` a table that estimates nothing.
        """
        choices = [rests_on or {}] if rests_on is None or isinstance(rests_on, Mapping) else rests_on
        if self.found.empty or table.empty or not choices:
            return table
        wanted = [self._keys(table, given) for given in choices]
        rows = list(zip(*(keys.itertuples(index=False, name=None) for keys in wanted), strict=True))
        has = cache(lambda key, value: self.found[key].isin([value]).to_numpy(bool))
        groups = {
            row: np.any([self._matching(*pair, has) for pair in zip(wanted, row, strict=True)], axis=0)
            for row in set(rows)
        }
        sizes = table.reindex(columns=["n_clusters", "n"]).apply(pd.to_numeric, errors="coerce")
        cases = list(zip(rows, *sizes.astype(float).fillna(np.inf).to_numpy().T, strict=True))
        columns = {name: self.found[name].to_numpy() for name in ("check", "limit", "passed", "waived")}
        failed = {case: self._failed(columns, groups[case[0]], *case[1:]) for case in set(cases)}
        marks = [failed[case] for case in cases]
        return table.assign(**{FAILED: marks}) if any(marks) else table

    def _keys(self, table: pd.DataFrame, given: Keys) -> pd.DataFrame:
        """Each row's keys, with those that the caller gave first and the usual ones last."""
        known = list(self.found.columns.drop(COLUMNS))
        for key in (*given, *self.usual):
            if key not in known:
                raise InputError(
                    f"rests_on names {key!r}, which is no key of the checks. {suggest(key, known)}"
                )
        keys = dict(given)
        for key, value in [*((key, table[key]) for key in known if key in table), *self.usual.items()]:
            keys.setdefault(key, value)
        columns = {key: value.array if isinstance(value, pd.Series) else value for key, value in keys.items()}
        found = pd.DataFrame(columns or {"check": None}, index=range(len(table))).astype(object)
        return found.where(found.notna(), None)

    def _matching(self, keys: pd.DataFrame, row: tuple[Any, ...], has: Callable[[Any, Any], Flags]) -> Flags:
        """A value that no group has, such as a pooled row's, narrows nothing, so no row escapes."""
        chosen = np.ones(len(self.found), bool)
        for key, value in zip(keys, row, strict=True):
            narrower = chosen & has(key, value)
            if value is not None and narrower.any():
                chosen = narrower
        return chosen

    @staticmethod
    def _failed(found: Mapping[str, Any], chosen: Flags, n_clusters: float, n: float) -> str:
        """A row may pool several groups or hold a part of one, so its own counts decide `few_clusters`."""
        failed, counts = ~found["passed"].astype(bool), found["check"] == "few_clusters"
        if np.isfinite(n_clusters):
            failed &= ~counts
        failed |= counts & (min(n_clusters, n) < found["limit"].astype(float))
        names = set(found["check"][chosen & failed & (found["waived"] == "")])
        return ", ".join(name for name in CHECKS if name in names)


def summary(found: pd.DataFrame) -> pd.DataFrame:
    """A row a check: its values' range, how many groups fail it or are let off, and what to do or why not."""
    rows = []
    for name, check in CHECKS.items():
        groups = found[found["check"] == name]
        failed, values = groups[~groups["passed"].astype(bool)], groups["value"]
        reasons = failed.loc[failed["waived"] != "", "waived"]
        notes = [check.advice] * (len(failed) > len(reasons)) + [f"Waived: {why}" for why in reasons.unique()]
        notes += [SPARED] * bool((groups["advice"] == SPARED).any())
        note = " ".join(notes) if len(groups) else "Not applicable to these labels."
        counts = len(groups), len(failed) - len(reasons), len(reasons)
        rows.append((name, groups["limit"].max(), values.min(), values.max(), *counts, note))
    return pd.DataFrame(
        rows, columns=["check", "limit", "least", "most", "groups", "failed", "waived", "advice"]
    )
