"""Equation 1 for each row by itself, over a list of the keys that it may see. Nothing is padded or masked.

The heads lie across the lanes of a vector: the columns of Q, K and V are reordered so that lane i belongs to head
i mod h. One vector then holds a key's scores for all the heads, and the softmax runs down the keys, lane by lane.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .compiling import part
from .matrices import CACHE_LINE, padded_size
from .vectors import LANES, WIDE, exp, filled, fma, larger, load, narrowed, prefetch, rotated, store, widened


def heads_in_a_vector(heads: int) -> int:
    return math.gcd(heads, LANES)


def column_order(heads: int, size: int) -> Tensor:
    """For each column here, the model's column, or -1 for padding. Heads that do not fill the lanes go in groups."""
    together = heads_in_a_vector(heads)
    groups = torch.arange(heads * size).view(-1, together, size).mT.flatten(1)
    return torch.nn.functional.pad(
        groups, (0, padded_size(together * size, WIDE) - together * size), value=-1
    ).flatten()


@part
def attend(
    out: Any, rows: int, q: Any, k: Any, v: Any, spans: Any, seen: Any, scores: Any, heads: int, scale: float
) -> None:
    """Row r sees the keys that are listed in `seen`, from `spans[r, 0]` up to `spans[r, 1]`."""
    together = min(heads & -heads, LANES)
    groups = heads // together
    key_width, value_width = q.shape[1] // groups, out.shape[1] // groups
    for row in range(rows):
        first, count = spans[row, 0], spans[row, 1] - spans[row, 0]
        # The next row's keys are scattered, and those that this row does not share are far from the processor.
        if row + 1 < rows:
            following = spans[row + 1, 0]
            for j in range(spans[row + 1, 1] - following if following != first else 0):
                key = seen[0, following + j]
                if j >= count or key != seen[0, first + j]:
                    fetch_row(k, key)
                    fetch_row(v, key)
        for group in range(groups):
            highest = filled(-np.inf, LANES)
            for j in range(count):
                key, products = seen[0, first + j], filled(0, WIDE)
                for column in range(group * key_width, (group + 1) * key_width, WIDE):
                    products = fma(load(q, row, column, WIDE), load(k, key, column, WIDE), products)
                score = summed_by_head(narrowed(products), together) * scale
                highest = larger(highest, score)
                store(scores, j, 0, score)

            normaliser = filled(0, LANES)
            for j in range(count):
                weight = exp(load(scores, j, 0, LANES) - highest)
                normaliser = normaliser + weight
                store(scores, j, 0, weight)

            share = widened(1.0 / normaliser)
            for column in range(group * value_width, (group + 1) * value_width, WIDE):
                mixed = filled(0, WIDE)
                for j in range(count):
                    mixed = fma(widened(load(scores, j, 0, LANES)), load(v, seen[0, first + j], column, WIDE), mixed)
                store(out, row, column, mixed * share)


@part
def fetch_row(matrix: Any, row: int) -> None:
    start = np.int64(matrix.ctypes.data) + row * matrix.strides[0]
    for address in range(start, start + matrix.strides[0], CACHE_LINE):
        prefetch(address)


@part
def summed_by_head(x: Any, heads: int) -> Any:
    """Each lane gets the sum of all the lanes of its head."""
    if heads <= 8:
        x = x + rotated(x, 8)
    if heads <= 4:
        x = x + rotated(x, 4)
    if heads <= 2:
        x = x + rotated(x, 2)
    if heads == 1:
        x = x + rotated(x, 1)
    return x
