"""Whether a study found the effects that are known to be there, and none where there is none."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from manyturn.errors import InputError
from manyturn.expectations import AGREES, FAILED, Control, compare, rows_of
from manyturn.params import suggest, validate

COLUMNS = ["control", "kind", "expected", "estimate", "low", "high", "passed", "table", "row", FAILED]
_NO_ROW = {"low": math.nan, "high": math.nan, "row": "", FAILED: ""}


def assess(stated: Mapping[str, Any], folder: Path, written: Mapping[str, Path]) -> pd.DataFrame:
    """A row for each row that a control names in the `written` tables. One that names none has not passed.

    A row passes if its whole interval lies in the expected range, and it rests on no failed check.
    """
    found = []
    for name, values in stated.items():
        place = f"controls.{name}"
        control = validate(values, Control, str(folder / "manifest.json"), place)
        if not (file := written.get(control.table)):
            fix = suggest(control.table, sorted(written))
            raise InputError(f"{place}.table: there is no {control.table}.csv. {fix}")
        # A spreadsheet would take a cell that opens with a minus sign for a formula.
        expected = f"from {control.expects}" if " to " in control.expects else control.expects
        about = {"control": name, "kind": control.kind, "expected": expected, "table": control.table}
        for row in rows_of(control, file, place).to_dict("records") or [_NO_ROW]:
            inside = compare(row["low"], row["high"], *control.range) == AGREES
            found.append({**row, **about, "passed": inside and not row[FAILED]})
    table = pd.DataFrame(found, columns=COLUMNS)
    return table if table[FAILED].any() else table.drop(columns=FAILED)
