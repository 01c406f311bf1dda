"""Linear layers on the CPU's faster kernels: packed once for generation, or left in place for tuning."""

from functools import partial
from typing import Any

import torch


class PackedLinear(torch.nn.Module):
    """The same product as `linear`, in the same precision.

    A step with few rows waits for the weights to come from memory. Most float32 weights were published in 16
    bits, so FBGEMM can hold them in half the bytes, and widen them as it multiplies.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        weight, self.bias = linear.weight.detach(), linear.bias
        self.halved = _fits_in_half(weight)
        if self.halved:
            self.packed = torch.ops.quantized.linear_prepack_fp16(weight, self.bias)
        else:
            self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, 32)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.halved:
            return torch.ops.quantized.linear_dynamic_fp16(inputs, self.packed)
        return _product(inputs, self.packed, self.bias)


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
        context.weight = weight
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[None, None, torch.Tensor]:
        return None, None, _product(gradients[0], context.weight.T)


def speed_up_frozen_layers(network: torch.nn.Module) -> None:
    """Multiply by oneDNN. torch's default for float32 is MKL, which is half as fast on AMD's processors."""
    if torch.float32 not in cpu_precisions() or "AVX" not in torch.backends.cpu.get_cpu_capability():
        return
    for layer in network.modules():
        if type(layer) is torch.nn.Linear and all(map(_is_frozen_on_cpu, layer.parameters())):
            layer.forward = partial(_FrozenProduct.apply, layer.weight, layer.bias)


def cpu_precisions() -> list[torch.dtype]:
    """Those in which oneDNN multiplies on this processor."""
    if not torch.backends.mkldnn.is_available():
        return []
    return [torch.float32, *([torch.bfloat16] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else [])]


def fastest_dtype(device: str | None) -> str | None:
    """bfloat16 on a CPU that has instructions for it. None, the default, is fastest anywhere else."""
    on_cpu = device == "cpu" or (device is None and not torch.cuda.is_available())
    # oneDNN also takes bfloat16 on older AVX-512 processors, where it emulates it.
    native = torch.bfloat16 in cpu_precisions() and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if on_cpu and native else None


def _product(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _is_frozen_on_cpu(weights: torch.Tensor) -> bool:
    return weights.is_cpu and weights.dtype == torch.float32 and not weights.requires_grad


def _fits_in_half(weight: torch.Tensor) -> bool:
    """Float16 holds bfloat16 exactly, but for weights so near 0 that it loses less than float32's sums do."""
    if weight.dtype != torch.float32 or torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return False
    return all(rows.half().float().sub_(rows).abs_().max() <= 2**-25 for rows in weight.split(256))
