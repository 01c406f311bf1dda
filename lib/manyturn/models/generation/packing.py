"""Linear layers whose weights are laid out once for the CPU's kernels, and not again at every step."""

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
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def cpu_precisions() -> list[torch.dtype]:
    """Those in which oneDNN multiplies on this processor."""
    if not torch.backends.mkldnn.is_available():
        return []
    return [torch.float32, *([torch.bfloat16] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else [])]


def _fits_in_half(weight: torch.Tensor) -> bool:
    """Float16 holds bfloat16 exactly, but for weights so near 0 that it loses less than float32's sums do."""
    if weight.dtype != torch.float32 or torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return False
    return all(rows.half().float().sub_(rows).abs_().max() <= 2**-25 for rows in weight.split(256))
