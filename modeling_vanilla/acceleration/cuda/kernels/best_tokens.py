"""The log-softmax, the bans and each sentence's best continuations, from one pass over the logits.

As in `ranking.py`, the best `count` lie in the `count` blocks of tokens with the highest maxima.
"""

import triton
import triton.language as tl
from torch import Tensor

from . import OPTIONS

BLOCK = tl.constexpr(256)
BLOCKS_A_PROGRAM = tl.constexpr(8)
LOWEST = tl.constexpr(-1e38)  # stands for minus infinity, which marks what has been taken
MOST_BEAMS, MOST_CANDIDATES = 16, 32


@triton.jit
def allowed_logits(logits, banned_until, length, token, vocab, stride):
    """All of them, and those that are not banned. Rows end in padding, so that they are read in whole vectors."""
    z = tl.load(logits + token, token < stride, 0.0).to(tl.float32)
    z = tl.where(token < vocab, z, float("-inf"))
    return z, tl.where(tl.load(length) < tl.load(banned_until + token, token < stride, 0), float("-inf"), z)


@triton.jit
def summarise_blocks(logits, banned_until, length, summaries, vocab, stride, blocks, RENORMALISE: tl.constexpr):
    """Each block's best allowed logit, and the logarithm of its share of the softmax's sum."""
    row, block = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCKS_A_PROGRAM + tl.arange(0, BLOCKS_A_PROGRAM)
    token = block[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    z, allowed = allowed_logits(logits + row * stride, banned_until, length, token, vocab, stride)
    if RENORMALISE:
        z = allowed
    highest = tl.maximum(tl.max(z, 1), LOWEST)
    share = highest + tl.log(tl.sum(tl.exp(z - highest[:, None]), 1))
    tl.store(summaries + row * 2 * blocks + block, tl.max(allowed, 1), block < blocks)
    tl.store(summaries + (row * 2 + 1) * blocks + block, share, block < blocks)


@triton.jit
def best_of(scores, is_real, COUNT: tl.constexpr, SLOTS: tl.constexpr):
    """The best scores and their flat indices, best first. NaN counts as minus infinity."""
    scores = tl.ravel(tl.where(is_real, tl.where(scores > LOWEST, scores, LOWEST), float("-inf")))
    index, slot = tl.arange(0, scores.shape[0]), tl.arange(0, SLOTS)
    values, indices = tl.zeros((SLOTS,), tl.float32), tl.zeros((SLOTS,), tl.int32)
    for rank in range(COUNT):
        value, found = tl.max(scores, 0, return_indices=True)
        values, indices = tl.where(slot == rank, value, values), tl.where(slot == rank, found, indices)
        scores = tl.where(index == found, float("-inf"), scores)
    return tl.where(values > LOWEST, values, float("-inf")), indices


@triton.jit
def pick(table, indices):
    return tl.sum(tl.where(indices[:, None] == tl.arange(0, table.shape[0])[None, :], table[None, :], 0), 1)


@triton.jit
def choose(
    logits, banned_until, length, summaries, log_p, totals, choices, vocab, stride, blocks, beams,
    BEAMS: tl.constexpr, BLOCKS: tl.constexpr, COUNT: tl.constexpr, SLOTS: tl.constexpr,
):  # fmt: skip
    sentence, beam, block = tl.program_id(0).to(tl.int64), tl.arange(0, BEAMS), tl.arange(0, BLOCKS)[None, :]
    own = summaries + (sentence * beams + beam[:, None]) * 2 * blocks + block
    is_block = (beam[:, None] < beams) & (block < blocks)
    shares = tl.load(own + blocks, is_block, float("-inf"))
    highest = tl.maximum(tl.max(shares, 1), LOWEST)
    offsets = tl.load(log_p + sentence * beams + beam, beam < beams, 0.0)
    offsets -= highest + tl.log(tl.sum(tl.exp(shares - highest[:, None]), 1))
    _, best = best_of(tl.load(own, is_block, 0.0) + offsets[:, None], is_block, COUNT, SLOTS)

    slot, parent, first = tl.arange(0, SLOTS), best // BLOCKS, best % BLOCKS * BLOCK
    token = first[:, None] + tl.arange(0, BLOCK)[None, :]
    rows = logits + (sentence * beams + parent[:, None]) * stride
    _z, allowed = allowed_logits(rows, banned_until, length, token, vocab, stride)
    is_token = (slot[:, None] < COUNT) & (token < vocab)
    values, found = best_of(allowed + pick(offsets, parent)[:, None], is_token, COUNT, SLOTS)
    tl.store(totals + sentence * COUNT + slot, values, slot < COUNT)
    tl.store(
        choices + sentence * COUNT + slot, pick(parent * vocab + first, found // BLOCK) + found % BLOCK, slot < COUNT
    )


def suits(beams: int, vocab: int, count: int) -> bool:
    return beams <= MOST_BEAMS and count <= min(MOST_CANDIDATES, beams * (vocab // BLOCK.value))


def best_continuations(
    log_p: Tensor, logits: Tensor, count: int, banned_until: Tensor, length: Tensor, renormalise: bool
) -> tuple[Tensor, Tensor]:
    """`logits` (sentences, beams, vocabulary) may be the first columns of wider rows, as wide as `banned_until`."""
    (sentences, beams, vocab), stride, whole = logits.shape, len(banned_until), triton.next_power_of_2
    blocks = triton.cdiv(vocab, BLOCK.value)
    inputs = logits, banned_until, length, log_p.new_empty(sentences * beams, 2, blocks)
    summarise_blocks[sentences * beams, triton.cdiv(blocks, BLOCKS_A_PROGRAM.value)](
        *inputs, vocab, stride, blocks, renormalise, **OPTIONS
    )
    totals, choices = log_p.new_empty(sentences, count), length.new_empty(sentences, count)
    sizes = whole(beams), whole(blocks), count, whole(count)
    choose[(sentences,)](*inputs, log_p.contiguous(), totals, choices, vocab, stride, blocks, beams, *sizes, **OPTIONS)
    return totals, choices
