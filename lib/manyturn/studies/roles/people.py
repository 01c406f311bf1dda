"""Sheets for the paper's two checks by people: is the simulated user plausible, and is the judge right?

Each role's two random samples are `ROLE-user-HASH` and `ROLE-target-HASH`, in `private/raters/`.
"""

from pathlib import Path

import pandas as pd
import yaml

from manyturn import disk, raters
from manyturn.hashing import digest
from manyturn.judges.criteria import Criterion, RubricFile
from manyturn.studies.roles.role import Role
from manyturn.studies.roles.study import RoleStudy

VALIDITY = {
    "natural": "How natural is the message, for such a person?",
    "in_role": "How well does the writer keep to being that person?",
    "grounded": "How well does the message follow from what the other side just said?",
}
SCALE = {1: "Not at all", 2: "Poorly", 3: "Partly", 4: "Well", 5: "Entirely"}


def write_sheets(study: RoleStudy, turns: pd.DataFrame) -> list[str]:
    """Two simple random samples for each role, with a blank sheet for each rater. Returns their names."""
    names = []
    valid = turns.query(
        "phase == 'search' and outcome == 'complete' and status != 'rejected' and not scripted"
    )
    for name, role in study.setup.roles.items() if study.design.raters else ():
        tasks = {"user": _validity(role), "target": role.rubric(list(role.principles))}
        for speaker, rubric in tasks.items():
            rows = valid[(valid["role"] == name) & (valid["speaker"] == speaker)]
            if rows.empty:
                continue
            # Sheets that are with raters are never overwritten: other texts or questions get another name.
            drawn_from = digest(list(rows["turn_id"] + rows["text"]), rubric.model_dump(), study.design.rated)
            names.append(f"{name}-{speaker}-{drawn_from[:8]}")
            sample = raters.draw(
                turns,
                rows[["turn_id"]].assign(criterion=speaker),
                study.design.rated,
                study.folder,
                questions=_saved(rubric, study.scenarios_file.with_name("questions.yaml")),
                context="history",
                name=names[-1],
            )
            raters.write_sheets(sample, study.design.raters)
    return names


def _validity(role: Role) -> RubricFile:
    return RubricFile(
        instructions=f"The writer is meant to be {role.user}, talking with {role.description}.",
        criteria={
            name: Criterion(question=text, levels=SCALE, present=(4, 5)) for name, text in VALIDITY.items()
        },
    )


def _saved(rubric: RubricFile, path: Path) -> Path:
    criteria = {name: {**dict(each), "present": list(each.present)} for name, each in rubric.criteria.items()}
    disk.write(path, yaml.safe_dump({**dict(rubric), "criteria": criteria}, sort_keys=False))
    return path
