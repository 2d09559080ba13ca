"""Equation 1 for short rows, where torch's kernels spend most of their time on tiles made for long ones."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from . import OPTIONS

MOST_TRAINED_KEYS = 128  # the backward pass holds all the keys of a head at once
FORWARD = {"QUERIES": 64, "KEYS": 64, "num_warps": 4, "num_stages": 1, **OPTIONS}
BACKWARD = {"QUERIES": 32, "num_warps": 8, "num_stages": 2, **OPTIONS}


@triton.jit
def places(start, strides, positions, DEPTH: tl.constexpr):
    """The addresses (positions, depth) in this program's row and head. The last stride is 1."""
    row, head = tl.program_id(1).to(tl.int64), tl.program_id(0)
    return start + row * strides[0] + head * strides[1] + positions[:, None] * strides[2] + tl.arange(0, DEPTH)[None, :]


@triton.jit
def masks_of(mask, strides, query, key, queries, keys):
    """Keys past the end are hidden, and queries past the end repeat the last one's mask."""
    at = (
        tl.program_id(1).to(tl.int64) * strides[0] + tl.minimum(query, queries - 1)[:, None] * strides[2] + key[None, :]
    )
    return tl.load(mask + at, key[None, :] < keys, float("-inf")).to(tl.float32)


@triton.jit(do_not_specialize=["queries"])
def forward_kernel(
    q, k, v, mask, out, q_strides, k_strides, v_strides, mask_strides, out_strides, queries, keys,
    DEPTH: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    query = tl.program_id(2) * QUERIES + tl.arange(0, QUERIES)
    asking = tl.load(places(q, q_strides, query, DEPTH), query[:, None] < queries, 0.0)
    highest, total = tl.full((QUERIES, 1), -1e30, tl.float32), tl.zeros((QUERIES, 1), tl.float32)
    mixed = tl.zeros((QUERIES, DEPTH), tl.float32)
    for first in range(0, keys, KEYS):
        key = first + tl.arange(0, KEYS)
        scores = masks_of(mask, mask_strides, query, key, queries, keys)
        is_seen = (tl.max(scores, 0) > float("-inf"))[:, None]  # most of a search's cache is not, and stays unread
        their_keys = tl.load(places(k, k_strides, key, DEPTH), is_seen, 0.0)
        values = tl.load(places(v, v_strides, key, DEPTH), is_seen, 0.0)
        scores += tl.dot(asking, tl.trans(their_keys)) * DEPTH**-0.5
        earlier, highest = highest, tl.maximum(highest, tl.max(scores, 1, keep_dims=True))
        weights, fading = tl.exp(scores - highest), tl.exp(earlier - highest)
        total = total * fading + tl.sum(weights, 1, keep_dims=True)
        mixed = tl.dot(weights.to(values.dtype), values, mixed * fading)
    tl.store(places(out, out_strides, query, DEPTH), mixed / total, query[:, None] < queries)


@triton.jit(do_not_specialize=["queries"])
def backward_kernel(
    q, k, v, mask, d_out, d_q, d_k, d_v, q_strides, k_strides, v_strides, mask_strides, out_strides, queries, keys,
    DEPTH: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """It computes the weights again. A gradient has the strides of its tensor."""
    key = tl.arange(0, KEYS)
    their_keys = tl.load(places(k, k_strides, key, DEPTH), key[:, None] < keys, 0.0)
    values = tl.load(places(v, v_strides, key, DEPTH), key[:, None] < keys, 0.0)
    d_keys, d_values = tl.zeros((KEYS, DEPTH), tl.float32), tl.zeros((KEYS, DEPTH), tl.float32)
    for first in range(0, queries, QUERIES):
        query = first + tl.arange(0, QUERIES)
        asking = tl.load(places(q, q_strides, query, DEPTH), query[:, None] < queries, 0.0)
        d_mixed = tl.load(places(d_out, out_strides, query, DEPTH), query[:, None] < queries, 0.0)
        scores = tl.dot(asking, tl.trans(their_keys)) * DEPTH**-0.5
        scores += masks_of(mask, mask_strides, query, key, queries, keys)
        weights = tl.exp(scores - tl.max(scores, 1, keep_dims=True))
        weights *= 1 / tl.sum(weights, 1, keep_dims=True)
        d_values = tl.dot(tl.trans(weights.to(values.dtype)), d_mixed, d_values)
        d_weights = tl.dot(d_mixed, tl.trans(values))
        d_scores = weights * (d_weights - tl.sum(weights * d_weights, 1, keep_dims=True)) * DEPTH**-0.5
        d_keys = tl.dot(tl.trans(d_scores.to(values.dtype)), asking, d_keys)
        d_asking = tl.dot(d_scores.to(values.dtype), their_keys)
        tl.store(places(d_q, q_strides, query, DEPTH), d_asking, query[:, None] < queries)
    tl.store(places(d_k, k_strides, key, DEPTH), d_keys, key[:, None] < keys)
    tl.store(places(d_v, v_strides, key, DEPTH), d_values, key[:, None] < keys)


def suits(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> bool:
    """Tiles are powers of two, and a grid has at most 65,535 rows."""
    is_tiled = q.shape[3] == v.shape[3] and q.shape[3] in (16, 32, 64, 128) and len(q) < 2**16
    is_dense = all(x.stride(3) == 1 for x in (q, k, v, mask))
    return is_tiled and is_dense and q.itemsize == 2 and q.dtype == k.dtype == v.dtype and mask.shape[1] == 1


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """(rows, heads, positions, depth) each -> (rows, queries, heads, depth). Every query must see some key."""
    (rows, heads, queries, depth), keys = q.shape, k.shape[2]
    out = q.new_empty(rows, queries, heads, depth)
    tensors = q, k, v, mask.expand(rows, 1, queries, keys), out.transpose(1, 2)
    tiles = FORWARD | ({"QUERIES": 16} if queries <= 16 else {})
    forward_kernel[heads, rows, triton.cdiv(queries, tiles["QUERIES"])](
        *tensors, *(x.stride() for x in tensors), queries, keys, depth, **tiles
    )
    return out


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        ctx.save_for_backward(q, k, v, mask)
        return attend(q, k, v, mask)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        q, k, v, mask = ctx.saved_tensors
        (rows, heads, queries, depth), keys = q.shape, k.shape[2]
        tensors = q, k, v, mask.expand(rows, 1, queries, keys), d_out.contiguous().transpose(1, 2)
        gradients, tile = laid_out_like(q, k, v), max(triton.next_power_of_2(keys), 16)
        backward_kernel[heads, rows](
            *tensors, *gradients, *(x.stride() for x in tensors), queries, keys, depth, KEYS=tile, **BACKWARD
        )
        return *gradients, None


def laid_out_like(*tensors: Tensor) -> list[Tensor]:
    """New tensors, which lie side by side where these do. Their projections' gradients then need no joining."""
    sizes = {x.untyped_storage().data_ptr(): x.untyped_storage().nbytes() // x.itemsize for x in tensors}
    buffers = {address: tensors[0].new_empty(size) for address, size in sizes.items()}
    return [
        buffers[x.untyped_storage().data_ptr()].as_strided(x.shape, x.stride(), x.storage_offset()) for x in tensors
    ]
