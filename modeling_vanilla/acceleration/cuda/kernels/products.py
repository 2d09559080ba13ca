"""Two arrangements of cuBLAS's products that each save a pass over memory."""

from typing import Any

import torch
from torch import Tensor


def linear_relu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """max(0, x W + b), in one kernel."""
    return torch._addmm_activation(bias, x.flatten(0, -2), weight.T).unflatten(0, x.shape[:-1])


class LinearRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        out = linear_relu(x, weight, bias)
        ctx.save_for_backward(x, weight, out)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        x, weight, out = ctx.saved_tensors
        gradient = torch.ops.aten.threshold_backward(d_out, out, 0).flatten(0, -2)
        return (gradient @ weight).view_as(x), gradient.T @ x.flatten(0, -2), gradient.sum(0)


class Split(torch.autograd.Function):
    """`whole.split(widths, -1)`. Gradients that already lie side by side are not copied."""

    @staticmethod
    def forward(ctx: Any, whole: Tensor, widths: list[int]) -> Any:
        parts = whole.split(widths, -1)
        ctx.shape, ctx.strides, ctx.layout = whole.shape, whole.stride(), layout_of(parts)
        return parts

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        if layout_of(gradients) == ctx.layout:
            return gradients[0].as_strided(ctx.shape, ctx.strides), None
        return torch.cat(gradients, -1), None


def layout_of(parts: Any) -> list[tuple[Any, ...]]:
    return [(part.data_ptr() - parts[0].data_ptr(), part.stride()) for part in parts]
