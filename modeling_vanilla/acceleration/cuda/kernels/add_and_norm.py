"""LayerNorm(x + Dropout(y)), in one pass each way."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from . import OPTIONS

NUMBERS_A_BLOCK = 2048
BACKWARD_PROGRAMS = 1024  # each sums the norm's gradients over its own rows, so that no sum depends on timing
WARPS = 4


@triton.jit
def dropout_factors(seed, block, rate, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """One draw decides four elements. The backward pass draws the same again."""
    quarter: tl.constexpr = COLUMNS // 4
    counters = (block * ROWS + tl.arange(0, ROWS))[:, None] * quarter + tl.arange(0, quarter)[None, :]
    a, b, c, d = tl.rand4x(tl.load(seed), counters)
    return tl.where(tl.interleave(tl.interleave(a, b), tl.interleave(c, d)) >= rate, 1 / (1 - rate), 0.0)


@triton.jit(do_not_specialize=["rows"])
def forward_kernel(
    x, y, weight, bias, out, rounded, normed, scales, seed, rows, eps, rate,
    WIDTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr, TRAINS: tl.constexpr,
):  # fmt: skip
    block, column = tl.program_id(0), tl.arange(0, COLUMNS)[None, :]
    row = block.to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    at, inside = row * WIDTH + column, (row < rows) & (column < WIDTH)
    total = tl.load(y + at, inside, 0.0).to(tl.float32)
    if TRAINS:
        total *= dropout_factors(seed, block, rate, ROWS, COLUMNS)
    total += tl.load(x + at, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, total - tl.sum(total, 1, keep_dims=True) / WIDTH, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred, 1, keep_dims=True) / WIDTH + eps)
    result = centred * scale * tl.load(weight + column, column < WIDTH) + tl.load(bias + column, column < WIDTH)
    tl.store(rounded + at, result, inside)
    if TRAINS:
        tl.store(out + at, result, inside)
        tl.store(normed + at, centred * scale, inside)
        tl.store(scales + row, scale, row < rows)


@triton.jit(do_not_specialize=["rows"])
def backward_kernel(
    d_out, d_rounded, weight, normed, scales, seed, d_x, d_y, sums, rows, rate,
    WIDTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    column = tl.arange(0, COLUMNS)[None, :]
    gain = tl.load(weight + column, column < WIDTH, 0.0)
    d_weight, d_bias = tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, COLUMNS), tl.float32)
    for block in range(tl.program_id(0), tl.cdiv(rows, ROWS), tl.num_programs(0)):
        row = (block * ROWS + tl.arange(0, ROWS)[:, None]).to(tl.int64)
        at, inside = row * WIDTH + column, (row < rows) & (column < WIDTH)
        gradient = tl.load(d_out + at, inside, 0.0).to(tl.float32) + tl.load(d_rounded + at, inside, 0.0).to(tl.float32)
        unit = tl.load(normed + at, inside, 0.0).to(tl.float32)
        d_weight += gradient * unit
        d_bias += gradient
        gradient *= gain
        gradient -= (tl.sum(gradient, 1, keep_dims=True) + unit * tl.sum(gradient * unit, 1, keep_dims=True)) / WIDTH
        gradient *= tl.load(scales + row, row < rows, 0.0)
        tl.store(d_x + at, gradient, inside)
        tl.store(d_y + at, gradient * dropout_factors(seed, block, rate, ROWS, COLUMNS), inside)
    own = sums + tl.program_id(0) * 2 * WIDTH + column
    tl.store(own, tl.sum(d_weight, 0, keep_dims=True), column < WIDTH)
    tl.store(own + WIDTH, tl.sum(d_bias, 0, keep_dims=True), column < WIDTH)


def layout(x: Tensor) -> tuple[int, int, dict[str, int]]:
    """The rows, their blocks, and the kernels' sizes."""
    width, columns = x.shape[-1], max(triton.next_power_of_2(x.shape[-1]), 4)
    rows, height = x.numel() // width, max(NUMBERS_A_BLOCK // columns, 1)
    sizes = {"WIDTH": width, "ROWS": height, "COLUMNS": columns, "num_warps": WARPS}
    return rows, triton.cdiv(rows, height), sizes | OPTIONS


def add_and_norm(x: Tensor, y: Tensor, norm: nn.LayerNorm) -> Tensor:
    """For decoding, which has no dropout and no gradients."""
    x, y, (rows, blocks, sizes) = x.contiguous(), y.contiguous(), layout(x)
    out = torch.empty_like(y)
    forward_kernel[(blocks,)](
        x, y, norm.weight, norm.bias, None, out, None, None, None, rows, norm.eps, 0.0, **sizes, TRAINS=False
    )
    return out


class AddAndNorm(torch.autograd.Function):
    """Gives the result twice: for the residual stream in the dtype of `x`, and for the next products in that of `y`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, weight: Tensor, bias: Tensor, eps: float, rate: float) -> Any:
        x, y, (rows, blocks, sizes) = x.contiguous(), y.contiguous(), layout(x)
        out, rounded, normed = torch.empty_like(x), torch.empty_like(y), torch.empty_like(y)
        scales, seed = x.new_empty(rows, dtype=torch.float32), torch.randint(2**62, (1,), device=x.device)
        ctx.rate = float(rate)
        forward_kernel[(blocks,)](
            x, y, weight, bias, out, rounded, normed, scales, seed, rows, eps, ctx.rate, **sizes, TRAINS=True
        )
        ctx.save_for_backward(weight, normed, scales, seed)
        return out, rounded

    @staticmethod
    def backward(ctx: Any, d_out: Tensor, d_rounded: Tensor) -> Any:
        d_out, d_rounded, (rows, blocks, sizes) = d_out.contiguous(), d_rounded.contiguous(), layout(d_out)
        d_x, d_y = torch.empty_like(d_out), torch.empty_like(d_rounded)
        sums = d_x.new_empty(min(blocks, BACKWARD_PROGRAMS), 2, sizes["WIDTH"], dtype=torch.float32)
        backward_kernel[(len(sums),)](d_out, d_rounded, *ctx.saved_tensors, d_x, d_y, sums, rows, ctx.rate, **sizes)
        return d_x, d_y, *sums.sum(0), None, None
