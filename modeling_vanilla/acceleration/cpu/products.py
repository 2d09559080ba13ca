"""Linear layers for decoding, with their weights laid out once in the order that the processor reads them.

The kernels are oneDNN's, which ship with PyTorch. A plain layer makes that layout again for every product.
"""

import platform
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn

TYPICAL_ROWS = 128  # a hint for oneDNN's choice of layout
ROUNDER = 1.5 * 2**23  # adding this to a small float32 leaves the nearest integer in its lowest bits
ZERO = 128  # the byte that stands for 0


class Product:
    """x Wᵀ + b for one or more layers that share an input. `widths` says how many columns belong to each."""

    def __init__(self, layers: list[nn.Linear], dtype: torch.dtype) -> None:
        self.widths = [len(layer.weight) for layer in layers]
        biases = [layer.weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias for layer in layers]
        self.bias = joined(biases).to(dtype) if any(layer.bias is not None for layer in layers) else None
        self.prepare(joined([layer.weight for layer in layers]), dtype)

    def prepare(self, weight: Tensor, dtype: torch.dtype) -> None:
        self.weight = weight.to(dtype)

    def __call__(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, self.weight, self.bias)


class PackedProduct(Product):
    """In fp32 or bf16. The result has the dtype of `x`."""

    def prepare(self, weight: Tensor, dtype: torch.dtype) -> None:
        self.weight, self.dtype = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), TYPICAL_ROWS), dtype
        self.kernel = torch.ops.mkldnn._linear_pointwise.default

    def __call__(self, x: Tensor) -> Tensor:
        return self.kernel(x.to(self.dtype), self.weight, self.bias, "none", [], "").to(x.dtype)


class Int8Product(Product):
    """Each row of the weights, and each row of `x`, has a scale of its own: no sentence affects another."""

    def prepare(self, weight: Tensor, dtype: torch.dtype) -> None:
        levels, scales, integers = weight_levels(), [], []
        for rows in weight.split(512):  # pieces that stay in the processor's cache
            scale = rows.abs().amax(1).float().clamp(min=1e-30) / levels
            scales.append(scale)
            integers.append((rows / scale[:, None]).round_().to(torch.int8))
        self.weight, self.scales = torch.ops.onednn.qlinear_prepack(torch.cat(integers), None), torch.cat(scales) / 127
        self.zero_points = torch.zeros_like(self.scales, dtype=torch.long)
        self.rounder = self.scales.new_full(weight.shape[1:], ROUNDER + ZERO)

    def __call__(self, x: Tensor) -> Tensor:
        largest = x.abs().amax(-1, keepdim=True)
        x_bytes = torch.addcdiv(self.rounder, x, largest, value=127).view(torch.int32).to(torch.uint8)
        y = int8_product(x_bytes, self.weight, self.scales, self.zero_points)
        return y.mul_(largest) if self.bias is None else torch.addcmul(self.bias, y, largest, out=y)


def joined(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([*tensors]) if len(tensors) > 1 else tensors[0].detach().contiguous()


def int8_product(x_bytes: Tensor, weight: Tensor, scales: Tensor, zero_points: Tensor) -> Tensor:
    kernel = torch.ops.onednn.qlinear_pointwise.default
    return kernel(x_bytes, 1.0, ZERO, weight, scales, zero_points, None, 1.0, 0, torch.float32, "none", [], "")


@cache
def weight_levels() -> int:
    """127, or 63 on a processor without VNNI, whose 16-bit sums of two products would overflow."""
    weight = torch.ops.onednn.qlinear_prepack(torch.full((64, 64), 127, dtype=torch.int8, device="cpu"), None)
    x_bytes, ones = torch.full((4, 64), 255, dtype=torch.uint8, device="cpu"), torch.ones(64, device="cpu")
    exact = int8_product(x_bytes, weight, ones.float(), (ones * 0).long()) == 64 * 127 * 127
    return 127 if exact.all() else 63


def has_kernels(dtype: torch.dtype) -> bool:
    """Whether this build and this processor multiply packed weights of this dtype."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    if dtype == torch.bfloat16:
        return torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return dtype in (torch.float32, torch.int8)
