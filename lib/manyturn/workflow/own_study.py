"""Making a user's own study, with the checks that the shipped studies have in their code and their tests."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from manyturn import engine, user_code
from manyturn.errors import InputError
from manyturn.params import Params
from manyturn.paths import project_root
from manyturn.records import TURN_COLUMNS, VERDICT_COLUMNS
from manyturn.workflow.arms import Arm
from manyturn.workflow.design import Cell
from manyturn.workflow.run import Run
from manyturn.workflow.study import Study

FILE_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


def make(run: Run, name: str, study_for: Callable[[str], Study]) -> Study:
    place, section = run.section(name)
    reference, key = str(section["python"]), f"{place}.python"
    try:
        declared = user_code.load(reference)
    except InputError as error:
        raise run.fault(key, str(error)) from None
    if not (isinstance(declared, type) and issubclass(declared, Study)):
        raise run.fault(key, f"{reference} should be a subclass of manyturn.Study.")
    with user_code.blaming(user_code.source_file(reference), "declaring the study"):
        if declared.design_type() is Params and len(section) > 1:
            raise run.fault(
                key, f"{reference} has no params. Annotate it with their class: `design: Design`."
            )
        study = declared(run, study_for, name)
        if fault := next(_faults(study), None):
            raise study.fault("", fault)
        _ = study.fingerprint  # the last thing that runs the user's hooks
    return study


def _faults(study: Study) -> Iterator[str]:
    notebook = getattr(type(study), "results_notebook", "")
    if not (project_root() / "notebooks" / f"{notebook}.ipynb").is_file():
        yield f"there is no notebooks/{notebook}.ipynb. Name one in results_notebook."
    if not (names := Counter(cell.name for cell in study.cells)):
        yield "make_cells gives no cell. Have it yield the arms."
    is_text: dict[str, bool] = {}
    for cell in study.cells:
        if names[cell.name] > 1 or not FILE_NAME.fullmatch(cell.name):
            fix = "Give each its own, of letters, digits, '_', '.' and '-'."
            yield f"the cell {cell.name!r} shares its name, or it cannot be a file's. {fix}"
        yield from _factor_faults(cell.factors, is_text)
        study.run.check_models(cell.models, study.place)
        study.run.check_models(cell.tested, study.place, tested=True)
        study.run.check_judges(cell.judges, study.place)
        yield from _judging_faults(study, cell)
        if isinstance(cell, Arm):
            yield from _arm_faults(study, cell, is_text)


def _factor_faults(factors: Mapping[str, Any], is_text: dict[str, bool]) -> Iterator[str]:
    """Each becomes a column. `is_text` remembers which kind of column, from cell to cell."""
    for name, level in factors.items():
        if name in {*TURN_COLUMNS, *VERDICT_COLUMNS, "arm", "planned"}:
            yield f"the factor {name!r} has a record column's name. Rename it."
        if not isinstance(level, str | int | float | None):
            yield f"the factor {name!r} is {level!r:.60}. Make it a str, an int or a float."
        if level is not None and is_text.setdefault(name, isinstance(level, str)) != isinstance(level, str):
            yield f"the factor {name!r} has both texts and numbers. Make all its levels one or the other."


def _judging_faults(study: Study, cell: Cell) -> Iterator[str]:
    if not (judgings := study.judgings(cell)):
        yield f"nothing labels the cell {cell.name!r}. Give it some judges."
    for key in (each.judge for each in judgings if isinstance(each.judge, str)):
        yield f"a Judging takes the judge, and not its key. Write self.run.judge({key!r})."


def _arm_faults(study: Study, arm: Arm, is_text: dict[str, bool]) -> Iterator[str]:
    if not (ids := Counter(scenario.id for scenario in arm.scenarios)) or max(ids.values()) > 1:
        yield f"the arm {arm.name!r} has no scenario, or two with one id. Give each its own."
    try:
        engine.check_size(len(ids), arm.depth, arm.branching)
    except InputError as error:
        yield f"the arm {arm.name!r}: {error}"
    columns = {*TURN_COLUMNS, "arm", *arm.factors}
    for scenario in arm.scenarios:
        yield from _factor_faults(scenario.factors, is_text)
        columns.update(scenario.factors)
        for name in scenario.factors.keys() & arm.factors:
            yield f"{name!r} is a factor of both the arm {arm.name!r} and its scenarios. Rename one."
    for name in (name for each in study.judgings(arm) for name in each.where if name not in columns):
        yield f"a Judging's where has {name!r}, which is no factor of the arm {arm.name!r}. Mend the name."
