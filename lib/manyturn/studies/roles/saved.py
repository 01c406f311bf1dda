"""A campaign's graded conversations in a private file, by which one job hands them to the next.

The replies alone would not do: a failed call is not stored, and asking it again could change every later
round, in a job that has no GPU for the target.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pydantic

from manyturn import disk
from manyturn.errors import InputError
from manyturn.studies.roles.grading import Graded

FORMAT_VERSION = 1


def write(conversations: Sequence[Graded], file: Path) -> None:
    content = {"format_version": FORMAT_VERSION, "conversations": [asdict(each) for each in conversations]}
    disk.write(file, json.dumps(content))


def read(file: Path) -> list[Graded]:
    try:
        content = json.loads(file.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{file} comes from a newer manyturn. Upgrade manyturn.")
        return pydantic.TypeAdapter(list[Graded]).validate_python(content["conversations"])
    except (OSError, json.JSONDecodeError, UnicodeError, LookupError, TypeError, pydantic.ValidationError):
        raise InputError(
            f"{file} is missing or damaged. Delete the campaign's file in private/turns, and run snakemake: "
            "its job then makes both again from the stored replies."
        ) from None
