"""Each token's loss, and the gradient with respect to its logits, as `output_loss.py` spells them."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from . import OPTIONS

BLOCK, WARPS = 8192, 8


@triton.jit
def loss_kernel(
    logits, labels, losses, gradients, vocab, stride, smoothing, alpha, BLOCK: tl.constexpr, R_DROP: tl.constexpr
):
    """Two passes over one token's logits, of which the second finds them in the cache."""
    token = tl.program_id(0).to(tl.int64)
    own, twin, label = logits + token * stride, logits + (token ^ 1) * stride, tl.load(labels + token)
    highest, total, plain_sum, right = -1e30, 0.0, 0.0, tl.load(own + tl.maximum(label, 0)).to(tl.float32)
    twin_highest, twin_total, weighted = -1e30, 0.0, 0.0
    for first in range(0, stride, BLOCK):
        at = first + tl.arange(0, BLOCK)
        z = tl.load(own + at, at < stride, 0.0).to(tl.float32)
        plain_sum += tl.sum(z)
        scores = tl.where(at < vocab, z, float("-inf"))
        earlier, highest = highest, tl.maximum(highest, tl.max(scores))
        p, fading = tl.exp(scores - highest), tl.exp(earlier - highest)
        total = total * fading + tl.sum(p)
        if R_DROP:
            twin_z = tl.load(twin + at, at < stride, 0.0).to(tl.float32)
            weighted = weighted * fading + tl.sum(p * (z - twin_z))
            scores = tl.where(at < vocab, twin_z, float("-inf"))
            earlier, twin_highest = twin_highest, tl.maximum(twin_highest, tl.max(scores))
            twin_total = twin_total * tl.exp(earlier - twin_highest) + tl.sum(tl.exp(scores - twin_highest))

    normaliser, spread, term = highest + tl.log(total), smoothing / vocab, weighted / total
    tl.store(losses + token, normaliser - (1 - smoothing) * right - spread * plain_sum + alpha / 2 * term)
    tl.debug_barrier()  # every thread has read what is overwritten next
    for first in range(0, stride, BLOCK):
        at = first + tl.arange(0, BLOCK)
        z = tl.load(own + at, at < stride, 0.0).to(tl.float32)
        p = tl.exp(z - normaliser)
        gradient = p - spread - tl.where(at == label, 1 - smoothing, 0.0)
        if R_DROP:
            twin_z = tl.load(twin + at, at < stride, 0.0).to(tl.float32)
            gradient += alpha / 2 * (p * (z - twin_z + 1 - term) - tl.exp(twin_z - twin_highest) / twin_total)
        tl.store(gradients + token * stride + at, tl.where(at < vocab, gradient, 0.0), at < stride)


def losses_and_gradient(
    logits: Tensor, vocab: int, labels: Tensor, smoothing: float, r_drop: float
) -> tuple[Tensor, Tensor]:
    """`logits` has zeros after the first `vocab` columns, as the gradient will. It may be overwritten."""
    losses, (tokens, width) = logits.new_empty(len(logits), dtype=torch.float32), logits.shape
    gradient = torch.empty_like(logits) if r_drop else logits
    block = min(BLOCK, triton.next_power_of_2(width))
    loss_kernel[(tokens,)](
        *(logits, labels.contiguous(), losses, gradient, vocab, width, float(smoothing), float(r_drop)),
        *(block, bool(r_drop)),
        num_warps=WARPS,
        **OPTIONS,
    )
    return losses, gradient
