"""A model's settings as the command and environment of `vllm serve`. The flags are those of vLLM 0.35."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from manyturn.errors import InputError, ModelError
from manyturn.models import hub
from manyturn.models.serving.process import HOST
from manyturn.models.settings import Serve, Settings
from manyturn.params import locate

BASE = "base"  # the server's name for the model with no adapter
LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # --max-lora-rank takes no other


def find_program(serve: Serve) -> str:
    if found := shutil.which(locate(serve.program) if "/" in serve.program else serve.program):
        return found
    raise ModelError(
        f"There is no program {serve.program}. Install vLLM from environment-vllm.yml, and give the path of "
        "its bin/vllm as serve.program (docs/servers.md)."
    )


def command(settings: Settings, adapters: Mapping[str, str], port: int) -> list[str]:
    """`adapters` are folders, under the names by which requests will ask for them."""
    serve = settings.serve
    assert serve
    options = {
        "--host": HOST,
        "--port": port,
        "--served-model-name": BASE,
        "--revision": hub.load_arguments(settings.name, settings.revision).get("revision"),
        "--generation-config": "vllm",  # or the model's own file would set decoding that no manifest shows
        "--dtype": settings.dtype,
        "--max-model-len": settings.context_window,
        "--tensor-parallel-size": len(serve.gpus) // serve.replicas,
        "--data-parallel-size": serve.replicas if serve.replicas > 1 else None,
        "--gpu-memory-utilization": serve.memory,
        "--reasoning-parser": serve.reasoning_parser,
        "--tool-call-parser": serve.tool_parser,
    }
    flags = [str(part) for option in options.items() if option[1] is not None for part in option]
    if serve.tool_parser:
        flags.append("--enable-auto-tool-choice")
    flags += [*_lora_flags(adapters), "--disable-uvicorn-access-log", *serve.arguments]
    return [find_program(serve), "serve", settings.name, *flags]


def environment(serve: Serve, key: str) -> dict[str, str]:
    return {
        "CUDA_VISIBLE_DEVICES": ",".join(_devices(serve)),
        # It compiles kernels with the tools of its own environment, which nobody has activated.
        "PATH": os.pathsep.join([str(Path(find_program(serve)).parent), *os.get_exec_path()]),
        "VLLM_API_KEY": key,
        "VLLM_HOST_IP": HOST,  # where its workers meet
        "VLLM_NO_USAGE_STATS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }


def _lora_flags(adapters: Mapping[str, str]) -> list[str]:
    if not adapters:
        return []
    # The plain form, name=path, cannot hold a path with a comma.
    modules = [json.dumps({"name": name, "path": folder}) for name, folder in adapters.items()]
    rank = max(map(_rank, adapters.values()))
    limits = ["--max-loras", str(len(adapters)), "--max-lora-rank", str(rank)]
    return ["--enable-lora", *limits, "--lora-modules", *modules]


def _rank(folder: str) -> int:
    file = Path(folder, "adapter_config.json")
    try:
        config = json.loads(file.read_bytes())
        rank = max([config["r"], *(config.get("rank_pattern") or {}).values()])
        return min(allowed for allowed in LORA_RANKS if allowed >= rank)
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{file} gives no rank `r` that vLLM takes: {LORA_RANKS[-1]} at most.") from None


def _devices(serve: Serve) -> list[str]:
    """`gpus` counts within those that the job was given."""
    if (given := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return list(map(str, serve.gpus))
    visible = given.replace(",", " ").split()
    if max(serve.gpus) >= len(visible):
        raise ModelError(
            f"serve.gpus is {serve.gpus}, but CUDA_VISIBLE_DEVICES gives this job {len(visible)}. "
            "Ask for more GPUs, or name fewer."
        )
    return [visible[gpu] for gpu in serve.gpus]
