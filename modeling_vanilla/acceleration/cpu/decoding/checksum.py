"""Whether any weight has changed. Version counters are not enough: a write to `.data` goes around them."""

import torch
import xxhash
from torch import Tensor

from ..threads import in_threads, thread_count

WORTH_A_THREAD = 2**23  # bytes


class Checksum:
    """A 128-bit hash of every byte. It takes as long as reading the weights once."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.pieces = [memory_of(weight) for weight in weights]
        self.size = sum(map(len, self.pieces))
        self.digests = self.current()

    def current(self) -> list[bytes]:
        threads = max(1, min(thread_count(), self.size // WORTH_A_THREAD))
        return in_threads(xxhash.xxh3_128_digest, self.pieces, threads)

    def holds(self) -> bool:
        return self.current() == self.digests


def memory_of(weight: Tensor) -> memoryview:
    """The bytes from a weight's first number to its last."""
    span = 1 + sum((size - 1) * step for size, step in zip(weight.shape, weight.stride(), strict=True))
    return weight.detach().as_strided([span], [1]).view(torch.uint8).numpy().data
