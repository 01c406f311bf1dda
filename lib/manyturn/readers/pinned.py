"""Files of a public repository at one commit: read from a folder or downloaded, and checked by hash."""

import hashlib
import os
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from manyturn import disk
from manyturn.errors import InputError
from manyturn.hashing import file_hash

DATA_FOLDER = "MANYTURN_DATA"
HOST = "https://raw.githubusercontent.com"
MAX_BYTES = 20_000_000

Folder = str | Path | None


class DataMissing(InputError):
    """A public set is not on this machine, and nobody asked for it to be downloaded."""


@dataclass(frozen=True)
class Source:
    repository: str
    commit: str
    sha256: Mapping[str, str]  # by the file's path in the repository

    def fetch(self, origin: str, path: Path, *, download: bool = False) -> Path:
        """Return `path`, once it holds the repository's file `origin`. Only `download` contacts a host."""
        url, sha256 = f"{HOST}/{self.repository}/{self.commit}/{origin}", self.sha256[origin]
        if not path.is_file():
            if not download:
                raise DataMissing(
                    f"There is no file {path}. Save {url} there, or ask for it to be downloaded."
                )
            _download(url, path, sha256)
        if file_hash(path) != sha256:
            raise InputError(f"{path} differs from the published file. Delete it and download {url} again.")
        return path


def data_folder(folder: Folder = None) -> Path:
    """The folder of the public sets: `folder`, or else the one that the environment names."""
    if not (folder := folder or os.environ.get(DATA_FOLDER)):
        raise DataMissing(f"No folder is named for the public sets. Name one, or set {DATA_FOLDER}.")
    return Path(folder).expanduser()


def _download(url: str, path: Path, sha256: str) -> None:
    """The file takes its name only once it is whole and right."""
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content = response.read(MAX_BYTES)
        if hashlib.sha256(content).hexdigest() != sha256:
            raise InputError(f"{url} did not send the published file, so nothing was saved. Try again.")
        disk.write(path, content)
    except (OSError, HTTPException) as error:
        raise InputError(f"{url} cannot be downloaded ({error}). Save it as {path} yourself.") from error
