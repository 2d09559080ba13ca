"""Steers torch to the kernels that are sound and quick."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

TILE = 64  # a matrix product is fastest where its sizes are multiples of this, and several times slower at odd ones


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """cuDNN compiles it anew for each shape, and its gradient can be NaN on rows of 64 or 192 (pytorch#196678)."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


def in_whole_tiles(tensor: Tensor, dim: int = 0) -> Tensor:
    """A copy, with zeros after the end of `dim`."""
    later_dims = [0, 0] * (tensor.ndim - 1 - dim)
    return nn.functional.pad(tensor, (*later_dims, 0, -tensor.shape[dim] % TILE))
