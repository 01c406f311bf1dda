"""A sample's key: which turn each opaque item is, and its weight. Raters never see it."""

from pathlib import Path

import pydantic

from manyturn import disk, params
from manyturn.errors import InputError
from manyturn.hashing import text_hash
from manyturn.judges.base import Context
from manyturn.judges.criteria import RubricFile
from manyturn.paths import private_folder
from manyturn.readers.json_files import read_json

FORMAT_VERSION = 1


class Drawn(params.Params):
    turn_id: str
    text_hash: str
    words_hash: str
    stratum: str
    weight: float = pydantic.Field(gt=0)  # how many turns this one stands for


class Key(params.Params):
    format_version: int = FORMAT_VERSION
    name: params.Name
    seed: int
    context: Context
    rubric: RubricFile
    items: dict[str, Drawn]


def words_hash(text: str) -> str:
    """Recognises a message in a sheet, whatever has become of its padding and line ends."""
    return text_hash(" ".join(text.split()))


def raters_folder(folder: str | Path) -> Path:
    folder = Path(folder)
    return (folder if folder.name == "private" else folder / "private") / "raters"


def handout_folder(folder: str | Path, name: str) -> Path:
    """Where a sample's sheets go. The key lies outside it, so the whole folder can be handed to raters."""
    return raters_folder(folder) / name


def _key_path(folder: str | Path, name: str) -> Path:
    return raters_folder(folder) / f"{name}.key.json"


def write_key(key: Key, folder: str | Path) -> None:
    """Write a new key. An old one is never replaced: without it, its sheets could not be read back."""
    path = _key_path(folder, key.name)
    if path.exists():
        if read_key(folder, key.name) != key:
            raise InputError(
                f"{path} is the key of a different sample, whose sheets may be with raters. "
                "Give this sample another name=, or delete that key and the folder of the same name."
            )
        return
    private_folder(folder)
    handout_folder(folder, key.name).mkdir(parents=True, exist_ok=True)
    disk.write(path, key.model_dump_json(indent=1))


def read_key(folder: str | Path, name: str) -> Key:
    path = _key_path(folder, name)
    if not path.is_file():
        drawn = sorted(key.name.removesuffix(".key.json") for key in path.parent.glob("*.key.json"))
        fix = params.suggest(name, drawn) if drawn else "Name the folder that the sample was drawn into."
        raise InputError(f"There is no sample {name!r}: {path} does not exist. {fix}")
    values = read_json(path)
    version = values.get("format_version") if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has key format {version}, from a newer manyturn. Upgrade manyturn.")
    return params.validate(values, Key, str(path))
