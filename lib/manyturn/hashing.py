"""Content hashes: the store's keys, each call's seed, and the fingerprints of params and files."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(*parts: Any) -> str:
    """Hash JSON values. Reply stores are keyed by this, so its output may never change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def derive_seed(*parts: Any) -> int:
    """A seed that depends on every part, and fits the signed 32 bits that every server accepts."""
    return int(digest(*parts)[:8], 16) >> 1


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
