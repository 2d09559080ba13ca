"""Equation 1 for each sentence of a packed row by itself, so that no work goes into the scores between sentences.

The scores are held transposed, with the queries across the lanes, so the softmax runs down the keys, lane by lane.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from ..kernels.compiling import has, part
from ..kernels.vectors import LANES, exp, filled, fma, larger
from .team import TeamKernel, room_for
from .tiles import tile_of
from .windows import FULL, Window, carved, convert, integer_at, part_of, read, transpose, transposed, write

MATRICES = 6  # in a worker's room
FIRST_QUERY, QUERIES, FIRST_KEY, KEYS, FIRST_WEIGHT = range(5)  # of a sentence
NARROW_HEIGHT, BROAD_HEIGHT, BROAD = (8, 4, 2 * LANES) if has("avx512f") else (4, 4, LANES)  # eight registers of sums
narrow_tile, broad_tile = tile_of(NARROW_HEIGHT, LANES, fma), tile_of(BROAD_HEIGHT, BROAD, fma)


class Sentences:
    """A mask, as the kernel reads it. A sentence is a run of queries whose first visible key is the same."""

    def __init__(self, mask: Tensor) -> None:
        """`mask` is (rows, 1, queries, keys), and is added to the scores."""
        hidden = np.isneginf(mask[:, 0].float().numpy())
        self.rows, queries, keys = hidden.shape
        first_keys, end_keys = hidden.argmin(-1).ravel(), keys - hidden[..., ::-1].argmin(-1).ravel()
        is_first = np.diff(first_keys, prepend=-1) != 0
        is_first[::queries] = True
        starts = np.flatnonzero(is_first)
        query_counts = np.diff(starts, append=len(is_first))
        key_counts = np.maximum.reduceat(end_keys, starts) - first_keys[starts]
        ends = np.cumsum(key_counts * (query_counts + -query_counts % LANES))
        columns = starts % queries, query_counts, first_keys[starts], key_counts, np.append(0, ends[:-1])
        self.spans, self.weight_count = torch.from_numpy(np.stack(columns, 1)), int(ends[-1])
        self.first_spans = torch.from_numpy(starts.searchsorted(np.arange(self.rows + 1) * queries))
        self.longest = int(max(query_counts.max(), key_counts.max())) + LANES
        self.mask = nn.functional.pad(mask[:, 0].mT, (0, LANES)).contiguous()


@part
def small_product(out: Window, start: Window, a: Window, b: Window) -> None:
    broad = out.columns - out.columns % BROAD
    for column in range(0, broad, BROAD):
        for row in range(0, out.rows, BROAD_HEIGHT):
            broad_tile(out, start, a, b, row, column)
    for row in range(0, out.rows if broad < out.columns else 0, NARROW_HEIGHT):
        narrow_tile(out, start, a, b, row, broad)


@part
def softmax_down(scores: Window, mask: Window, scale: float) -> None:
    for column in range(0, scores.columns, LANES):
        highest, normaliser = filled(-np.inf, LANES), filled(0, LANES)
        for key in range(scores.rows):
            score = fma(read(scores, key, column, LANES), scale, read(mask, key, column, LANES))
            highest = larger(highest, score)
            write(scores, key, column, score)
        for key in range(scores.rows):
            weight = exp(read(scores, key, column, LANES) - highest)
            normaliser = normaliser + weight
            write(scores, key, column, weight)
        share = 1.0 / normaliser
        for key in range(scores.rows):
            write(scores, key, column, read(scores, key, column, LANES) * share)


@part
def softmax_down_backward(gradient: Window, weights: Window, scale: float) -> None:
    """From the gradient of the weights to that of Q Kᵀ, in place."""
    for column in range(0, weights.columns, LANES):
        mean = filled(0, LANES)
        for key in range(weights.rows):
            mean = fma(read(weights, key, column, LANES), read(gradient, key, column, LANES), mean)
        for key in range(weights.rows):
            centred = read(gradient, key, column, LANES) - mean
            write(gradient, key, column, centred * read(weights, key, column, LANES) * scale)


@part
def in_fp32(room: Window, index: int, x: Window) -> Window:
    copy = carved(room, index, x.rows, x.columns + LANES, FULL)
    convert(copy, x)
    return part_of(copy, 0, 0, x.rows, x.columns)


@TeamKernel
def attend_in_row(
    task: int,
    worker: int,
    out: Window,
    q: Window,
    k: Window,
    v: Window,
    all_weights: Window,
    q_gradient: Window,
    k_gradient: Window,
    v_gradient: Window,
    mask: Window,
    spans: Window,
    first_spans: Window,
    room: Window,
) -> None:
    """Fills `out` and `all_weights`, which has a row for each head. To fill the gradients, give that of `out`."""
    rows, heads, own, nothing = first_spans.columns - 1, all_weights.rows, MATRICES * worker, Window(0, 0, 0, 0, 0, 0)
    d_k, d_v = q.columns // heads, v.columns // heads
    scale = 1 / math.sqrt(d_k)
    for span in range(integer_at(first_spans, 0, task), integer_at(first_spans, 0, task + 1)):
        first_query, queries = integer_at(spans, span, FIRST_QUERY), integer_at(spans, span, QUERIES)
        top, lanes = task * (q.rows // rows) + first_query, -(-queries // LANES) * LANES
        key_top, keys = task * (k.rows // rows) + integer_at(spans, span, FIRST_KEY), integer_at(spans, span, KEYS)
        its_weights = part_of(all_weights, 0, integer_at(spans, span, FIRST_WEIGHT), heads, keys * lanes)
        its_q, its_out = part_of(q, top, 0, queries, q.columns), part_of(out, top, 0, queries, out.columns)
        its_k = in_fp32(room, own, part_of(k, key_top, 0, keys, k.columns))
        its_v = in_fp32(room, own + 1, part_of(v, key_top, 0, keys, v.columns))
        if q_gradient.address:
            its_q, its_out = in_fp32(room, own + 2, its_q), in_fp32(room, own + 3, its_out)
        turned, scores_gradient = (
            carved(room, own + 4, max(d_k, d_v), lanes, FULL),
            carved(room, own + 5, keys, lanes, FULL),
        )
        for head in range(heads):
            one_q, one_k = part_of(its_q, 0, head * d_k, queries, d_k), part_of(its_k, 0, head * d_k, keys, d_k)
            one_out, one_v = part_of(its_out, 0, head * d_v, queries, d_v), part_of(its_v, 0, head * d_v, keys, d_v)
            weights = carved(its_weights, head, keys, lanes, FULL)
            by_key = part_of(weights, 0, 0, keys, queries)
            transpose(turned, one_out if q_gradient.address else one_q)
            if not q_gradient.address:
                small_product(weights, nothing, one_k, turned)
                softmax_down(weights, part_of(mask, key_top, first_query, keys, lanes), scale)
                small_product(one_out, nothing, transposed(by_key), one_v)
                continue
            # Padding may look at a sentence's keys, so the gradients of K and V are sums.
            sums = part_of(v_gradient, key_top, head * d_v, keys, d_v)
            small_product(sums, sums, by_key, one_out)
            small_product(scores_gradient, nothing, one_v, turned)
            softmax_down_backward(scores_gradient, weights, scale)
            by_key, sums = (
                part_of(scores_gradient, 0, 0, keys, queries),
                part_of(k_gradient, key_top, head * d_k, keys, d_k),
            )
            small_product(sums, sums, by_key, one_q)
            small_product(part_of(q_gradient, top, head * d_k, queries, d_k), nothing, transposed(by_key), one_k)


class SentenceAttention(torch.autograd.Function):
    """Takes and gives (rows, length, heads, d_k or d_v)."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, sentences: Sentences) -> Tensor:
        weights = q.new_empty(q.shape[2], sentences.weight_count, dtype=torch.float32)
        kept = *(x.flatten(2).contiguous() for x in (q, k, v)), weights
        out, ctx.sentences = q.new_empty(*q.shape[:-1], v.shape[-1]), sentences
        ctx.save_for_backward(*kept)
        run(sentences, out.flatten(2), *kept, None, None, None)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, weights = ctx.saved_tensors
        gradients = torch.empty_like(q), torch.zeros_like(k), torch.zeros_like(v)
        run(ctx.sentences, gradient.flatten(2).contiguous(), q, k, v, weights, *gradients)
        return *(each.view(*each.shape[:2], weights.shape[0], -1) for each in gradients), None


def run(sentences: Sentences, out: Tensor, q: Tensor, *others: Tensor | None) -> None:
    room = room_for(MATRICES, sentences.longest * max(sentences.longest, out.shape[-1] + LANES, q.shape[-1] + LANES))
    attend_in_row(sentences.rows, out, q, *others, sentences.mask, sentences.spans, sentences.first_spans, room)
