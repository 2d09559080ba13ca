"""LayerNorm(x + Dropout(y)) in one pass over memory, forward and backward. Any of the three steps may be left out."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..kernels.vectors import LANES, filled, fma, total
from .dropout import draw_seed, mask_at
from .team import TeamKernel, blocks_in
from .windows import Window, read, write

TASK_ROWS = 64


@TeamKernel
def add_and_normalise(
    task: int,
    worker: int,
    out: Window,
    normalised: Window,
    scales: Window,
    x: Window,
    y: Window,
    gain: Window,
    bias: Window,
    eps: float,
    rate: float,
    seed: int,
) -> None:
    """`normalised` and `scales`, which is 1 / σ, are kept for the backward pass."""
    width, share = y.columns, np.float32(1 / y.columns)
    first, end = task * TASK_ROWS, min((task + 1) * TASK_ROWS, y.rows)
    for row in range(first, end):
        sums = squares = filled(0, LANES)
        for column in range(0, width, LANES):
            z = read(y, row, column, LANES) * mask_at(row * width + column, seed, rate)
            if x.address:
                z = z + read(x, row, column, LANES)
            write(out, row, column, z)
            sums = sums + z
        if not gain.address:
            continue
        mean = total(sums) * share
        for column in range(0, width, LANES):
            z = read(out, row, column, LANES) - mean
            squares = fma(z, z, squares)
        scale = np.float32(1) / np.sqrt(total(squares) * share + np.float32(eps))
        write(scales, row, 0, filled(scale, 1))
        for column in range(0, width, LANES):
            z = (read(out, row, column, LANES) - mean) * scale
            write(normalised, row, column, z)
            write(out, row, column, fma(z, read(gain, 0, column, LANES), read(bias, 0, column, LANES)))


@TeamKernel
def add_and_normalise_backward(
    task: int,
    worker: int,
    x_gradient: Window,
    y_gradient: Window,
    shares: Window,
    gradient: Window,
    normalised: Window,
    scales: Window,
    gain: Window,
    rate: float,
    seed: int,
) -> None:
    """Rows 2t and 2t + 1 of `shares` get task t's part of the gradients of the gain and the bias."""
    width, share = gradient.columns, np.float32(1 / gradient.columns)
    for row in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, gradient.rows)):
        sums = products = filled(0, LANES)
        for column in range(0, width if gain.address else 0, LANES):
            g, z = read(gradient, row, column, LANES), read(normalised, row, column, LANES)
            write(shares, 2 * task, column, fma(g, z, read(shares, 2 * task, column, LANES)))
            write(shares, 2 * task + 1, column, g + read(shares, 2 * task + 1, column, LANES))
            g = g * read(gain, 0, column, LANES)
            sums, products = sums + g, fma(g, z, products)
        mean, slope = total(sums) * share, total(products) * share
        for column in range(0, width, LANES):
            g = read(gradient, row, column, LANES)
            if gain.address:
                g = g * read(gain, 0, column, LANES) - fma(read(normalised, row, column, LANES), slope, mean)
                g = g * total(read(scales, row, 0, 1))
            if x_gradient.address:
                write(x_gradient, row, column, g)
            write(y_gradient, row, column, g * mask_at(row * width + column, seed, rate))


class AddAndNorm(torch.autograd.Function):
    """`x` may be None, and so may the norm's `gain` and `bias`. What is normalised must be fp32."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor | None, y: Tensor, gain: Tensor | None, bias: Tensor | None, eps: float, rate: float
    ) -> Tensor:
        x, y = x if x is None else x.contiguous(), y.contiguous()
        out, rows = torch.empty_like(y if x is None else x), y.numel() // y.shape[-1]
        kept = (None, None) if gain is None else (torch.empty_like(y), out.new_empty(rows, 1))
        ctx.tasks, ctx.rate, ctx.seed, ctx.dtype = blocks_in(rows, TASK_ROWS), rate, draw_seed(rate), y.dtype
        add_and_normalise(ctx.tasks, out, *kept, x, y, gain, bias, eps, rate, ctx.seed)
        ctx.save_for_backward(*kept, gain)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradient, (*kept, gain) = gradient.contiguous(), ctx.saved_tensors
        x_gradient = torch.empty_like(gradient) if ctx.needs_input_grad[0] else None
        y_gradient = torch.empty_like(gradient, dtype=ctx.dtype)
        shares = None if gain is None else gradient.new_zeros(ctx.tasks, 2, len(gain))
        add_and_normalise_backward(ctx.tasks, x_gradient, y_gradient, shares, gradient, *kept, gain, ctx.rate, ctx.seed)
        return x_gradient, y_gradient, *((None, None) if shares is None else shares.sum(0)), None, None
