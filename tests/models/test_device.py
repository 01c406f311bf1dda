"""The choice of a device, with stand-ins for the GPUs. test_cuda.py meets a real one."""

from types import SimpleNamespace

import pytest

from manyturn.models.device import spare_device
from manyturn.models.serving import pool
from manyturn.models.settings import Serve

pytestmark = pytest.mark.torch


@pytest.mark.parametrize(
    ("free", "served", "expected"),
    [
        ([], None, "cpu"),
        ([80], None, "cuda:0"),
        ([7], None, "cpu"),  # another job's server
        ([80], [0], "cpu"),  # ours, which is still loading
        ([80, 80, 7, 80], [3], "cuda:1"),
        ([80, None], None, "cuda:0"),
    ],
)
def test_a_gpu_that_a_server_holds_is_passed_over(free, served, expected, monkeypatch):
    def memory(gpu):
        if free[gpu] is None:
            raise RuntimeError("CUDA error: out of memory")
        return free[gpu], 80

    monkeypatch.setattr("torch.cuda.device_count", lambda: len(free))
    monkeypatch.setattr("torch.cuda.mem_get_info", memory)
    monkeypatch.setattr(pool, "_servers", {"a": SimpleNamespace(serve=Serve(gpus=served))} if served else {})
    assert spare_device() == expected
