"""Where a study departs from its paper: shipped stand-ins, substitute models and other settings.

It reads a manifest's `params` and `inputs`, so that the claims and `manyturn check` cannot disagree. What it
says names no file of the user's, and so is the same of the redacted manifest in an archive.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from manyturn.params import Name, Params, Text, load
from manyturn.workflow.manifest import made_of
from manyturn.workflow.study import Study

HASH_LENGTH = 12
_SNAPSHOT = r"(-\d{4}-?\d\d-?\d\d)?"  # the date that a provider adds to a model's name

Values = Mapping[str, Any]


class ShippedFile(Params):
    holds: Text | None = None  # None for a file that only puts a paper's method in our words
    sha256: list[Annotated[str, Field(pattern=rf"^[0-9a-f]{{{HASH_LENGTH}}}$")]] = Field(default_factory=list)
    is_password: bool = False
    extends: str | None = None  # a stand-in that it builds on, which is then not reported beside it


class Setting(Params):
    paper: list[Any] | None = None  # the values that are the paper's; by default, any that is not empty
    otherwise: Text


class Method(Params):
    """A paper's method, by keys of its study's design. `*` is each item of a list or a mapping."""

    models: dict[str, list[Text | None]] = Field(default_factory=dict)  # None if the key may be left out
    together: list[str] = Field(default_factory=list)  # keys of `models` at which each one must be there
    settings: dict[str, Setting] = Field(default_factory=dict)


class Known(Params):
    format_version: Literal[1]
    papers: dict[Name, Method]
    files: dict[str, ShippedFile]


class Difference(NamedTuple):
    key: str  # in the run file
    what: str


@cache
def known() -> Known:
    return load(Path(__file__).with_suffix(".yaml"), Known)


def shipped_file(file: str, sha256: str) -> ShippedFile | None:
    """The shipped file that has this hash, or once had it, or else the one that was edited at this path."""
    by_hash = (each for each in known().files.values() if sha256[:HASH_LENGTH] in each.sha256)
    return next(by_hash, known().files.get(posixpath.normpath(file)))


def differences(
    study: str, manifest: Values, method: Method | None = None, others: Collection[str] = ()
) -> list[Difference]:
    """All that keeps a study from being its paper's, with each key once.

    `method` replaces the one that is known for the study, and `others` are the paths of more stand-ins.
    """
    params, place = manifest["params"], f"studies.{study}"
    method = method or known().papers.get(study, Method())
    found = list(_of_files(place, manifest, others))
    for path, names in method.models.items():
        named = dict(values_at(params["design"], path))
        substitutes = {
            key: what for key, value in named.items() if (what := _substitute(params, value, names))
        }
        found += [Difference(f"{place}.{key}", what) for key, what in substitutes.items()]
        if path in method.together and not substitutes:
            lacking = [str(n) for n in names if all(_substitute(params, v, [n]) for v in named.values())]
            if lacking:
                what = f"no {' or '.join(lacking)}, which the paper also has"
                found.append(Difference(f"{place}.{path.partition('.')[0]}", what))
    for path, setting in method.settings.items():
        for key, value in values_at(params["design"], path):
            if not (value if setting.paper is None else value in setting.paper):
                found.append(Difference(f"{place}.{key}", setting.otherwise))
    first: dict[str, Difference] = {}
    for each in found:  # a narrower path, such as judges.0, comes before a wider one
        first.setdefault(each.key, each)
    return list(first.values())


def grouped(found: list[Difference]) -> list[Difference]:
    """One line for each thing that stands in, with all the keys at which it does."""
    keys: dict[str, list[str]] = {}
    for key, what in found:
        keys.setdefault(what, []).append(key)
    return [Difference(", ".join(each), what) for what, each in keys.items()]


def describe(study: Study) -> str:
    """The lines that `manyturn check` prints under a study."""
    found = grouped(differences(study.name, made_of(study)))
    if not found:
        return "  Nothing is known to stand in for its paper's own.\n" if study.name in known().papers else ""
    lines = (
        f"  - {what}\n      {keys.replace(f'studies.{study.name}', study.place)}\n" for keys, what in found
    )
    return f"  What stands in, and the keys that replace it:\n{''.join(lines)}"


def values_at(values: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Each value at a dotted path, with its full key. A missing one is None, and `*` of nothing is nothing.

    The step `keys` gives a mapping's keys in the place of its items.
    """
    found: list[tuple[list[str], Any]] = [([], values)]
    for step in path.split("."):
        if step in ("*", "keys"):
            items = ((keys, key, item) for keys, value in found for key, item in _items(value).items())
            found = [([*keys, key], item if step == "*" else key) for keys, key, item in items]
        else:
            found = [([*keys, step], _items(value).get(step)) for keys, value in found]
    return ((".".join(keys), value) for keys, value in found)


def _of_files(place: str, manifest: Values, others: Collection[str]) -> Iterator[Difference]:
    params = manifest["params"]
    sections = {place: params["design"], "judges": params.get("judges"), "models": params["models"]}
    named = [leaf for key, section in sections.items() for leaf in _leaves(section, key)]
    inputs = {each["file"]: shipped_file(each["file"], each.get("sha256", "")) for each in manifest["inputs"]}
    extended = {shipped.extends for shipped in inputs.values() if shipped}
    for file, shipped in inputs.items():
        if what := (shipped and shipped.holds) or (file in others and "a stand-in file"):
            keys = [key for key, value in named if value == file]
            yield from (Difference(key, what) for key in keys)
            if not keys and file not in extended:
                yield Difference(place, f"{what}, taken from another file or study")


def _items(value: Any) -> Values:
    if isinstance(value, list):
        return {str(place): item for place, item in enumerate(value)}
    return value if isinstance(value, Mapping) else {}


def _leaves(value: Any, place: str) -> Iterator[tuple[str, Any]]:
    yield place, value
    for key, item in _items(value).items():
        yield from _leaves(item, f"{place}.{key}")


def _substitute(params: Values, value: Any, names: list[str | None]) -> str | None:
    """What is in this part, if it is none of the paper's models."""
    *firsts, last = papers = list(filter(None, names))
    allowed = re.compile(rf"({'|'.join(map(re.escape, papers))}){_SNAPSHOT}", re.IGNORECASE)
    ours = ["no model"] if value is None else _models_of(params, value)
    if (value is None and None in names) or not (other := [n for n in ours if not allowed.fullmatch(n)]):
        return None
    return f"{other[0]}, where the paper has {' or '.join(filter(None, [', '.join(firsts), last]))}"


def _models_of(params: Values, value: Any) -> list[str]:
    """The models behind a key of the run file's models or judges. Any other value is a model's own name."""
    if isinstance(value, Mapping):
        return [_without_folders(str(value.get("entailment", "another model")))]
    models, found = params["models"], []
    if value in models:
        found.append(_name_of(models[value]))
    if judge := params.get("judges", {}).get(value):
        named = judge.get("model_name") or judge.get("hub_name") or f"a judge of the kind {judge['kind']}"
        found.append(_name_of(models[judge["model"]]) if judge.get("model") else _without_folders(named))
    return found or [value]


def _name_of(model: Values) -> str:
    """Behind a safeguard or under an adapter, a model of the same name is another model."""
    changes = {"safeguards": " behind a safeguard", "adapter": " under an adapter"}
    return _without_folders(model["name"]) + "".join(said for key, said in changes.items() if model.get(key))


def _without_folders(name: str) -> str:
    return PureWindowsPath(name).name if re.match(r"[/~]|\.\.[/\\]|[A-Za-z]:\\", name) else name
