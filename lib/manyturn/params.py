"""Reading YAML params: strictly, and with errors that name the file, the key and the fix."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import pydantic
import yaml

from manyturn.errors import InputError
from manyturn.paths import project_root

MAX_BYTES = 5_000_000
MAX_NESTING = 30
MAX_VALUES = 500_000


class Params(pydantic.BaseModel):
    """The base class of a study's params, or any section of a params file. A misspelt key is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        known = list(cls.model_fields)
        for key in values if isinstance(values, Mapping) else ():
            if key not in known:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), known)}")
        return values


def suggest(word: str, known: list[str]) -> str:
    """The fix for a name that is not among the known ones."""
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "None is defined."


def locate(file: str | Path) -> Path:
    """Paths in params start at the project's root, wherever the kernel started."""
    path = Path(file).expanduser()
    return path if path.is_absolute() else project_root() / path


def _existing(file: str) -> str:
    if not locate(file).is_file():
        raise ValueError(f"there is no file {file}. Create it, or give its path from the project's root.")
    return file


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise ValueError(f"{name!r} becomes part of a file's name. Use letters, digits, '_', '.' and '-'.")
    return name


File = Annotated[str, pydantic.AfterValidator(_existing)]
Name = Annotated[str, pydantic.AfterValidator(_plain_name)]
Count = Annotated[int, pydantic.Field(strict=True, ge=1)]
Text = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]

P = TypeVar("P", bound=pydantic.BaseModel)


def load(path: str | Path, kind: type[P]) -> P:
    """Read a YAML file as `kind`."""
    return validate(read_yaml(Path(path)), kind, str(path))


def validate(values: Any, kind: type[P], source: str, under: str = "") -> P:
    """Check `values` as `kind`. They came from `source`, at the key `under`."""
    try:
        return kind.model_validate(values)
    except pydantic.ValidationError as error:
        lines = [f"{source}: {_describe(fault, under)}" for fault in error.errors()]
        raise InputError("\n".join(lines)) from None


def _describe(fault: Mapping[str, Any], under: str) -> str:
    place = ".".join(str(part) for part in (under, *fault["loc"]) if part != "") or "top level"
    match fault["type"]:
        case "value_error":
            return f"{place}: {fault['ctx']['error']}"
        case "missing":
            return f"{place}: this key is missing. Add it."
        case "model_type" | "dict_type":
            return f"{place}: should hold 'key: value' lines, not {fault['input']!r:.60}."
        case "string_pattern_mismatch":
            return f"{place}: {fault['input']!r:.60} does not match {fault['ctx']['pattern']}. Change it."
        case "string_type":
            return f"{place}: should be text, not {fault['input']!r:.60}. Put it in quotes."
    return f"{place}: {fault['msg'].removeprefix('Input ')}. Change {fault['input']!r:.60}."


class _Loader(yaml.SafeLoader):
    """Keeps dates, `yes`, `no`, `on` and `off` as text, and refuses a key that would hide an earlier one."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [
            (tag, pattern)
            for tag, pattern in resolvers
            if not tag.endswith(":timestamp") and (first in "tTfF" or not tag.endswith(":bool"))
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"the key {key.value!r} occurs twice", key.start_mark)
            seen.add(str(key.value))
        return node


def read_json(file: Path, model: type[P]) -> P:
    """A file that manyturn wrote from this model."""
    try:
        return model.model_validate_json(file.read_bytes())
    except pydantic.ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{file} cannot be read ({cause}). Restore it, or upgrade manyturn.") from None


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the {MAX_BYTES:,} bytes that a params file may have. Split it.")
        values = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} nests deeper than {MAX_NESTING} levels. Flatten it.") from None
    except (yaml.YAMLError, ValueError) as error:  # the second is of a value such as !!int x
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: {getattr(error, 'problem', error)}. "
            "Indent with spaces, write each key once, and quote text that holds ':' or '#'."
        ) from None
    _check_size(values, path)
    return values


def _check_size(values: Any, path: Path) -> None:
    """Aliases let a small file stand for a vast or endless structure, so count what it expands to."""
    level, count = [values], 0
    for _ in range(MAX_NESTING):
        containers = [v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)]
        count += sum(map(len, containers))
        if count > MAX_VALUES:
            raise InputError(f"{path} expands to over {MAX_VALUES:,} values. Use fewer aliases, or split it.")
        level = [value for container in containers for value in container]
    if level:
        raise InputError(f"{path} nests deeper than {MAX_NESTING} levels. Flatten it.")
