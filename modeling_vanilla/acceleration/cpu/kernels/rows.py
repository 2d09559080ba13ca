"""The operations that treat each token's row by itself. Each works on the first `rows` rows of its matrices."""

import math
from typing import Any

import numpy as np

from .compiling import part
from .vectors import (
    ROUNDER,
    WIDE,
    exp,
    filled,
    fma,
    larger,
    larger_magnitude,
    largest_magnitude,
    load,
    store,
    total,
    with_sign_of,
)

RELU, GELU, SWISH = range(3)
ZERO = 128  # the byte that stands for 0
ROOT_HALF = math.sqrt(0.5)


@part
def look_up(out: Any, rows: int, table: Any, ids: Any, first: int) -> None:
    for row in range(rows):
        index = min(max(ids[0, first + row], 0), len(table) - 1)
        for column in range(0, out.shape[1], WIDE):
            store(out, row, column, load(table, index, column, WIDE))


@part
def copy(out: Any, first: int, rows: int, x: Any, factor: float) -> None:
    """Into the rows of `out` from `first` on, and into its number format."""
    for row in range(rows):
        for column in range(0, x.shape[1], WIDE):
            store(out, first + row, column, load(x, row, column, WIDE) * factor)


@part
def add(out: Any, rows: int, x: Any, y: Any) -> None:
    for row in range(rows):
        for column in range(0, out.shape[1], WIDE):
            store(out, row, column, load(x, row, column, WIDE) + load(y, row, column, WIDE))


@part
def layer_norm(out: Any, rows: int, x: Any, weights: Any, width: int, eps: float) -> None:
    """`weights` has three rows: the gain, the bias, and 1 in each column that is not padding."""
    share = np.float32(1 / width)
    for row in range(rows):
        sums = squares = filled(0, WIDE)
        for column in range(0, x.shape[1], WIDE):
            sums = sums + load(x, row, column, WIDE)
        mean = total(sums) * share
        for column in range(0, x.shape[1], WIDE):
            centred = fma(load(weights, 2, column, WIDE), -mean, load(x, row, column, WIDE))
            squares = fma(centred, centred, squares)
        scale = np.float32(1) / np.sqrt(total(squares) * share + np.float32(eps))
        for column in range(0, x.shape[1], WIDE):
            normalised = (load(x, row, column, WIDE) - mean) * scale
            store(out, row, column, fma(normalised, load(weights, 0, column, WIDE), load(weights, 1, column, WIDE)))


@part
def activate(out: Any, rows: int, x: Any, function: int) -> None:
    for row in range(rows):
        for column in range(0, x.shape[1], WIDE):
            y = load(x, row, column, WIDE)
            store(out, row, column, larger(y, 0.0) if function == RELU else smoothly_gated(y, function))


@part
def smoothly_gated(x: Any, function: int) -> Any:
    """x F(x) for a distribution F that is symmetric about 0, which is max(x, 0) - |x| F(-|x|)."""
    size = with_sign_of(x, 1.0)
    if function == SWISH:
        tail = exp(0.0 - size)
        tail = tail / (tail + 1.0)
    else:  # the normal distribution, by Abramowitz and Stegun's formula 7.1.26
        t = 1.0 / fma(size, 0.3275911 * ROOT_HALF, 1.0)
        series = fma(fma(fma(fma(t, 1.061405429, -1.453152027), t, 1.421413741), t, -0.284496736), t, 0.254829592)
        tail = series * t * exp(size * size * -0.5) * 0.5
    return larger(x, 0.0) - size * tail


@part
def round_to_bytes(out: Any, scales: Any, rows: int, x: Any, levels: int) -> None:
    """x ≈ (byte - ZERO) scale. Each row has a scale of its own, so no sentence affects another."""
    for row in range(rows):
        magnitudes = filled(1e-20, WIDE)
        for column in range(0, x.shape[1], WIDE):
            magnitudes = larger_magnitude(magnitudes, load(x, row, column, WIDE))
        scales[row, 0] = largest_magnitude(magnitudes) / np.float32(levels)
    for row in range(rows):
        factor = np.float32(1) / scales[row, 0]
        for column in range(0, x.shape[1], WIDE):
            store(out, row, column, fma(load(x, row, column, WIDE), factor, ROUNDER + ZERO))
