"""Linear layers on the kernels' products. Nothing is cast beforehand, and the weights' gradients stay in fp32."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .products import Factor
from .windows import ABSENT, window_on


class Linears(torch.autograd.Function):
    """x Wᵀ + b in `dtype`, for each weight and bias. Their sizes must satisfy `can_multiply`."""

    @staticmethod
    def forward(ctx: Any, dtype: torch.dtype, x: Tensor, *weights_and_biases: Any) -> tuple[Tensor, ...]:
        x, weights, biases = x.contiguous(), weights_and_biases[::2], weights_and_biases[1::2]
        ctx.save_for_backward(x, *weights)
        ctx.dtype, rows = dtype, window_on(x)
        outputs = tuple(x.new_empty(*x.shape[:-1], weight.shape[0], dtype=dtype) for weight in weights)
        for out, weight, bias in zip(outputs, weights, biases, strict=True):
            start = window_on(bias).repeated(rows.rows)
            Factor(window_on(weight).transposed(), dtype).multiply(window_on(out), rows, start)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x, *weights), (_, needs_x, *needs) = ctx.saved_tensors, ctx.needs_input_grad
        x_gradient = torch.empty_like(x) if needs_x else None
        others: list[Tensor | None] = []
        sums, inputs = window_on(x_gradient), Factor(window_on(x), ctx.dtype)
        for index, weight in enumerate(weights):
            gradient, (needs_weight, needs_bias) = gradients[index].contiguous(), needs[2 * index : 2 * index + 2]
            rows = window_on(gradient)
            weight_gradient = torch.empty_like(weight) if needs_weight or needs_bias else None
            bias_gradient = weight.new_empty(rows.columns) if needs_bias else None
            if needs_x:
                Factor(window_on(weight), ctx.dtype).multiply(sums, rows, sums if index else ABSENT)
            if weight_gradient is not None:
                inputs.multiply(window_on(weight_gradient), rows.transposed(), row_sums=window_on(bias_gradient))
            others += weight_gradient if needs_weight else None, bias_gradient
        return None, x_gradient, *others
