"""Which weights a name stands for, settled without loading them."""

import logging
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from manyturn.errors import InputError, ModelError
from manyturn.hashing import digest, file_hash

_MODEL_FILES = {".safetensors", ".bin", ".json", ".jinja", ".model"}

# On a processor with AVX-512 bfloat16, importing bitsandbytes, as peft does for any adapter, complains of a
# kernel that only repacked 4-bit weights use. Tuning forbids those.
logging.getLogger("bitsandbytes.backends.cpu.ops").addFilter(
    lambda record: not record.getMessage().startswith("Failed to load CPU gemm_4bit_forward")
)


def require_local_extra(purpose: str) -> None:
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise ModelError(f"{purpose} needs the local extra. In the project: pip install -e '.[local]'")


def pin(name: str, revision: str | None = None) -> str:
    """A hub model's commit, or the hash of a folder's model files."""
    return folder_hash(Path(name)) if Path(name).is_dir() else _commit(name, revision)


def load_arguments(name: str, revision: str | None = None) -> dict[str, str]:
    """What `from_pretrained` needs, beside the name, to load exactly the pinned weights."""
    return {} if Path(name).is_dir() else {"revision": _commit(name, revision)}


def config_file(name: str, revision: str | None = None, *, fetch: bool = False) -> Path | None:
    """A model's config.json, in its folder or the hub's cache. With `fetch`, the hub is asked as well."""
    if Path(name).is_dir():
        return file if (file := Path(name, "config.json")).is_file() else None
    if fetch:
        require_local_extra("Fetching a config")
    elif not find_spec("huggingface_hub"):
        return None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(name, "config.json", revision=revision), str):
            return Path(cached)
        return Path(hf_hub_download(name, "config.json", revision=revision)) if fetch else None
    except (OSError, ValueError):
        return None


def folder_hash(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES)
    return digest({path.name: _hash_once(path.resolve(), path.stat().st_mtime_ns) for path in files})


@cache
def _hash_once(path: Path, modified: int) -> str:
    """Weights take seconds to hash, and every arm asks."""
    return file_hash(path)


def adapter_hash(folder: str | Path) -> str:
    files = [Path(folder, name) for name in ("adapter_config.json", "adapter_model.safetensors")]
    if not all(file.is_file() for file in files):
        raise InputError(f"{folder} holds no adapter. It needs {files[0].name} and {files[1].name}.")
    return digest([file_hash(file) for file in files])


@cache
def import_bitsandbytes() -> None:
    """Import it before peft does, and without `kernels`, by which it would run code from the hub."""
    if find_spec("bitsandbytes"):
        loaded, sys.modules["kernels"] = sys.modules.get("kernels"), None  # type: ignore[assignment]
        try:
            import_module("bitsandbytes")
        finally:
            del sys.modules["kernels"]
            sys.modules.update({"kernels": loaded} if loaded else {})


def quiet() -> None:
    """Loading bars would fill a notebook's output and hide the one bar that matters."""
    import transformers

    transformers.logging.disable_progress_bar()


@cache
def _commit(name: str, revision: str | None) -> str:
    require_local_extra(f"Finding {name} on the hub")
    from huggingface_hub import hf_hub_download

    quiet()
    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    except (OSError, ValueError) as error:
        raise ModelError(
            f"{name} is neither a folder nor a model that huggingface.co serves here. Check the name and "
            f"the revision, set HF_TOKEN if it is gated, or give a base_url.\n{error}"
        ) from None
