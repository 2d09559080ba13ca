"""Memory for the search's cache. On a CPU, touching a fresh page costs more than the attention that reads it."""

import math
import mmap
import sys
import weakref
from collections import deque
from contextlib import suppress

import torch
from torch import Tensor

from .rows import rounded_up

HUGE_PAGE = 2**21  # bytes
LARGEST_SPARE = 2**26
SPARE: deque[mmap.mmap] = deque(maxlen=8)  # what finished searches have left


def allocate(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """On a GPU it holds zeros, since a graph reads unused slots too. On a CPU it may hold anything."""
    size = math.prod(shape) * like.itemsize
    if not like.is_cpu or size < HUGE_PAGE or sys.platform != "linux":
        return like.new_zeros(shape)
    block = take_spare(size) or new_block(rounded_up(size, bits=2))
    lent = memoryview(block)[:size]
    if len(block) <= LARGEST_SPARE:
        weakref.finalize(lent, SPARE.append, block)  # once the last view of the tensor is gone
    return torch.frombuffer(lent, dtype=like.dtype).view(shape)


def take_spare(size: int) -> mmap.mmap | None:
    for block in sorted(SPARE.copy(), key=len):
        if len(block) >= size:
            with suppress(ValueError):  # another thread was quicker
                SPARE.remove(block)
                return block
    return None


def new_block(size: int) -> mmap.mmap:
    block = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(OSError):  # a kernel without huge pages
        block.madvise(mmap.MADV_HUGEPAGE)
    return block
