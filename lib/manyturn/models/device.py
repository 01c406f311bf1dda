"""Where an encoder or a classifier runs: on a GPU that no language model has filled, or else on the CPU."""

from typing import Any

from manyturn.models.serving import pool

LEAST_FREE = 0.2  # of a GPU's memory; vLLM leaves about half of this


def spare_device() -> str:
    """The last GPU with room, as servers take the first ones unless they are told otherwise."""
    import torch

    # A server that is still loading has not taken its memory yet.
    served = pool.gpus_in_use()
    gpus = [gpu for gpu in reversed(range(torch.cuda.device_count())) if gpu not in served]
    return next((f"cuda:{gpu}" for gpu in gpus if _has_room(gpu)), "cpu")


def move(network: Any, device: str | None = None) -> Any:
    """Put it on `device`, or on a spare one. Call this before each use, as a server may have started."""
    import torch

    was = network.device
    device = device or (spare_device() if torch.cuda.is_available() else str(was))
    if network.to(device).device != was:
        torch.cuda.empty_cache()  # or the memory that it left would stay this process's
    return network


def _has_room(gpu: int) -> bool:
    """Another job's server, or the user's own, is known only by the memory that it holds."""
    import torch

    try:
        free, total = torch.cuda.mem_get_info(gpu)
    except RuntimeError:  # too full even to be asked, or held in exclusive mode
        return False
    return free >= LEAST_FREE * total
