"""The output layer and the loss of `output_loss.py`. One kernel turns each row of logits into its loss and gradient."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....model.loss import IGNORED
from ...output_loss import OutputLayerLoss
from ..kernels.compiling import part
from ..kernels.vectors import WIDE, exp, filled, fma, larger, largest, total
from .products import Factor, can_multiply
from .team import TeamKernel, blocks_in, room_for
from .windows import ABSENT, FULL, Window, carved, integer_at, part_of, read, window_on, write

NEVER = -1e30  # the logit of the columns that pad the vocabulary. It is finite, so that it can be subtracted
CHUNK_ROWS = 768  # enough to repay a pass over the weights' gradient, and few enough for a small vocabulary's cache


@part
def take_softmax(p: Window, logits: Window, row: int, size: int) -> tuple[Any, Any]:
    """Of the row's first `size` logits, into `p`. Returns the logarithm of the normaliser, and the logits' mean."""
    width, first = logits.columns, read(logits, row, 0, 1)
    for column in range(size, width):
        write(logits, row, column, first)  # which leaves the highest as it is
    highest, sums, normaliser = filled(-np.inf, WIDE), filled(0, WIDE), filled(0, WIDE)
    for column in range(0, width, WIDE):
        x = read(logits, row, column, WIDE)
        highest, sums = larger(highest, x), sums + x
    top = largest(highest)
    for column in range(size, width):
        write(logits, row, column, filled(NEVER, 1))
    for column in range(0, width, WIDE):
        x = exp(read(logits, row, column, WIDE) - top)
        normaliser = normaliser + x
        write(p, 0, column, x)
    share = 1 / total(normaliser)
    for column in range(0, width, WIDE):
        write(p, 0, column, read(p, 0, column, WIDE) * share)
    return top - math.log(share), (total(sums) - (width - size) * total(first)) / size


@part
def add_disagreement(twins: Window, logits: Window, row: int, weight: float) -> float:
    """R-Drop's `disagreement` of this row and the next. Its gradient is added to their softmaxes in `twins`."""
    of_p = of_q = filled(0, WIDE)
    for column in range(0, logits.columns, WIDE):
        gap = read(logits, row, column, WIDE) - read(logits, row + 1, column, WIDE)
        of_p, of_q = fma(read(twins, 0, column, WIDE), gap, of_p), fma(read(twins, 1, column, WIDE), gap, of_q)
    p_term, q_term = total(of_p), -total(of_q)
    for column in range(0, logits.columns, WIDE):
        gap = read(logits, row, column, WIDE) - read(logits, row + 1, column, WIDE)
        p, q = read(twins, 0, column, WIDE), read(twins, 1, column, WIDE)
        write(twins, 0, column, fma(p * ((1 - p_term) + gap) - q, weight, p))
        write(twins, 1, column, fma(q * ((1 - q_term) - gap) - p, weight, q))
    return weight * (p_term + q_term)


@TeamKernel
def take_losses(
    task: int,
    worker: int,
    losses: Window,
    logits: Window,
    labels: Window,
    size: int,
    smoothing: float,
    r_drop: float,
    room: Window,
) -> None:
    """A task is two rows of `logits`. Each becomes its gradient: the softmax minus the target."""
    first, width, loss = 2 * task, logits.columns, 0.0
    rows, p = min(2, logits.rows - first), carved(room, worker, 2, width, FULL)
    for i in range(rows):
        log_normaliser, mean = take_softmax(part_of(p, i, 0, 1, width), logits, first + i, size)
        label = integer_at(labels, 0, first + i)
        if label != IGNORED:
            loss += log_normaliser - (1 - smoothing) * total(read(logits, first + i, label, 1)) - smoothing * mean
    if r_drop and rows == 2 and integer_at(labels, 0, first) != IGNORED:
        loss += add_disagreement(p, logits, first, r_drop / 2)
    write(losses, task, 0, filled(loss, 1))
    for i in range(rows):
        label = integer_at(labels, 0, first + i)
        if label != IGNORED:
            write(p, i, label, read(p, i, label, 1) - (1 - smoothing))
        counts = np.float32(label != IGNORED)
        for column in range(0, width, WIDE):
            write(logits, first + i, column, (read(p, i, column, WIDE) - smoothing / size) * counts)


class TorchProducts:
    """The output layer's three products, for one chunk after another."""

    def __init__(self, matrix: Tensor, bias: Tensor | None) -> None:
        self.matrix, self.bias = matrix, bias

    def forward(self, logits: Tensor, x: Tensor) -> None:
        torch.mm(x.to(logits.dtype), self.matrix.T, out=logits)
        if self.bias is not None:
            logits += self.bias

    def backward(self, x_gradient: Tensor, gradient: Tensor) -> None:
        x_gradient.copy_(gradient @ self.matrix)

    def add_weight_gradient(self, sums: Tensor, gradient: Tensor, x: Tensor, is_first: bool) -> None:
        (sums.copy_ if is_first else sums.add_)(gradient.T @ x.to(gradient.dtype))


class OwnProducts(TorchProducts):
    def __init__(self, matrix: Tensor, bias: Tensor | None) -> None:
        super().__init__(matrix, bias)
        self.to_logits = Factor(window_on(matrix).transposed(), matrix.dtype)
        self.to_hidden = Factor(window_on(matrix), matrix.dtype)

    def forward(self, logits: Tensor, x: Tensor) -> None:
        self.to_logits.multiply(window_on(logits), window_on(x), window_on(self.bias).repeated(len(x)))

    def backward(self, x_gradient: Tensor, gradient: Tensor) -> None:
        self.to_hidden.multiply(window_on(x_gradient), window_on(gradient))

    def add_weight_gradient(self, sums: Tensor, gradient: Tensor, x: Tensor, is_first: bool) -> None:
        out, inputs = window_on(sums), Factor(window_on(x), gradient.dtype)
        inputs.multiply(out, window_on(gradient).transposed(), ABSENT if is_first else out)


class KernelLoss(OutputLayerLoss):
    @staticmethod
    def forward(  # type: ignore[override]
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
        r_drop: float,
        dtype: Any,
    ) -> Tensor:
        size, (_, needs_weight, needs_bias, *_) = len(weight), ctx.needs_input_grad
        if ((labels >= size) | (labels < 0) & (labels != IGNORED)).any():
            raise IndexError(f"a label is outside the vocabulary of {size} tokens")
        width = blocks_in(size, WIDE) * WIDE
        matrix = weight.new_empty(width, weight.shape[1], dtype=dtype)
        matrix[:size], matrix[size:] = weight, 0
        bias = bias if bias is None else nn.functional.pad(bias, (0, width - size))
        kind = OwnProducts if can_multiply(len(labels), matrix.shape, dtype) else TorchProducts
        layer = kind(matrix, bias)
        hidden_gradient, losses = hidden.new_empty(hidden.shape), weight.new_empty(blocks_in(len(labels), 2), 1)
        weight_gradient = weight.new_empty(matrix.shape) if needs_weight else None
        bias_gradient = weight.new_zeros(size) if needs_bias else None
        rows = 2 * blocks_in(len(losses), blocks_in(len(labels), CHUNK_ROWS))
        chunk, parts = matrix.new_empty(rows, width), (whole.split(rows) for whole in (hidden, labels, hidden_gradient))
        for index, (x, y, x_gradient, loss) in enumerate(zip(*parts, losses.split(rows // 2), strict=True)):
            logits = gradient = chunk[: len(x)]
            layer.forward(logits, x)
            take_losses(len(loss), loss, logits, y, size, smoothing, r_drop, room_for(1, 2 * width))
            layer.backward(x_gradient, gradient)
            if weight_gradient is not None:
                layer.add_weight_gradient(weight_gradient, gradient, x, index == 0)
            if bias_gradient is not None:
                bias_gradient += gradient.sum(0)[:size]
        ctx.save_for_backward(
            hidden_gradient, None if weight_gradient is None else weight_gradient[:size], bias_gradient
        )
        return losses.sum()
