"""A manifest without the free text that its author wrote in the run file.

Withholding goes by the params' types: a number, a fixed choice, a `Name` and a `File` stay, and any other
text goes. So a new field for a prompt is withheld from the day that it is added.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PureWindowsPath
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from manyturn.params import File, Name, Params
from manyturn.workflow.run import RunFile

WITHHELD = "[withheld]"

# These take any text, but name a model or a setting that a reader must know.
_NAMING = {
    *("name", "revision", "hub_name", "model_name", "base_model", "entailment", "encoder"),
    *("device", "modules"),
}
_CHECKED = object()  # stands for `Name` and `File`
_UNTYPED = object()  # the design of a user's own study, which is not imported: all its text may be a prompt


def redact(
    manifest: Mapping[str, Any],
    design: type[Params] | None,
    shown: Collection[str] = (),
    printed: str = "",
    included: Collection[str] = (),
) -> dict[str, Any]:
    """The manifest as it may be published.

    What the archive holds anyway stays: the labels' values (`shown`), the text of the tables and the code
    (`printed`), and the paths of the input files that are `included`.
    """
    params = dict(manifest["params"])
    factors = [value for cell in manifest["cells"] for value in cell.values() if isinstance(value, str)]
    settings = _Settings({*shown, *factors, *params["models"], *params["judges"]})
    written = settings.redact(params.pop("design"), [design or _UNTYPED])
    redacted = {**manifest, "params": settings.redact(params, [RunFile]) | {"design": written}}
    for section in ("models", "judges"):  # their identities repeat some of their settings
        redacted[section] = settings.repeat(manifest[section])
    inputs = _public_names(each["file"] for each in manifest["inputs"] if each["file"] not in included)

    def tidy(value: Any, key: str) -> Any:
        if isinstance(value, Mapping):
            return {name: tidy(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [tidy(item, key) for item in value]
        if not isinstance(value, str):
            return value
        if value in inputs:
            return inputs[value]
        if value in settings.public:
            return value
        if _is_prose(value) and key not in ("name", "file", "warnings") and value not in printed:
            return value if value in included else WITHHELD
        return _last_part(value) if re.match(r"[/~]|\.\.[/\\]|[A-Za-z]:\\", value) else value

    return dict(tidy(redacted, ""))


class _Settings:
    """Walks a run file's values beside the types that they were checked against."""

    def __init__(self, public: set[str]) -> None:
        self.public = public
        self._changes: list[tuple[Any, Any]] = []

    def redact(self, value: Any, annotations: list[Any], key: str = "") -> Any:
        redacted = self._redact(value, [kind for each in annotations for kind in _choices(each)], key)
        if redacted != value:
            self._changes.append((value, redacted))
        return redacted

    def repeat(self, value: Any) -> Any:
        """Make the same changes wherever else those values stand."""
        for original, redacted in self._changes:
            if value == original:
                return redacted
        if isinstance(value, Mapping):
            return {key: self.repeat(item) for key, item in value.items()}
        return [self.repeat(item) for item in value] if isinstance(value, list) else value

    def _redact(self, value: Any, kinds: list[Any], key: str) -> Any:
        if not isinstance(value, str | list | Mapping):
            return value
        if Any in kinds or not kinds:  # as in extra_body, where even an inner key may be a prompt
            return WITHHELD
        if isinstance(value, list):
            items = [
                argument for kind in kinds if get_origin(kind) in (list, tuple) for argument in get_args(kind)
            ] or [kind for kind in kinds if kind is _UNTYPED]
            return [self.redact(item, items, key) for item in value]
        if isinstance(value, Mapping):
            names = [name for name in value if name in self.public or not _is_prose(name)]
            return {name: self.redact(value[name], list(self._types_of(name, kinds)), name) for name in names}
        is_choice = any(get_origin(kind) is Literal and value in get_args(kind) for kind in kinds)
        is_checked = _CHECKED in kinds and str not in kinds
        is_name = key in _NAMING and _UNTYPED not in kinds
        return value if is_choice or is_checked or is_name or value in self.public else WITHHELD

    def _types_of(self, name: str, kinds: list[Any]) -> Iterator[Any]:
        for kind in kinds:
            if kind is _UNTYPED:
                yield kind
            elif get_origin(kind) is dict:
                yield get_args(kind)[1]
            elif isinstance(kind, type) and issubclass(kind, Params) and name in kind.model_fields:
                default = kind.model_fields[name].default  # which anyone can read in the library
                values = default if isinstance(default, list) else [default]
                self.public |= {value for value in values if isinstance(value, str)}
                yield get_type_hints(kind, include_extras=True)[name]


def _choices(annotation: Any) -> Iterator[Any]:
    """The members of a union, without their constraints."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated and any(get_args(kind)[1] in arguments for kind in (Name, File)):
        yield _CHECKED
    elif origin in (Annotated, Union, UnionType):
        for member in arguments[:1] if origin is Annotated else arguments:
            yield from _choices(member)
    else:
        yield annotation


def _public_names(files: Iterable[str]) -> dict[str, str]:
    """A file outside params/ loses its folders. Two that then had one name are told apart by a number."""
    names: dict[str, str] = {}
    taken: Counter[str] = Counter()
    for file in dict.fromkeys(files):
        name = file if posixpath.normpath(file).startswith("params/") else _last_part(file)
        taken[name] += 1
        names[file] = name if taken[name] == 1 else f"{taken[name]}/{name}"
    return names


def _is_prose(text: str) -> bool:
    return len(text.split()) > 1


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name  # which splits at either kind of slash
