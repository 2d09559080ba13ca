"""Steers torch to the kernels that are sound and quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from ..twin import JoiningTwin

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


def runs_triton(device: torch.device) -> bool:
    """Triton comes with torch on Linux. It uses the matrix units of the cards that have bf16, and of no older one."""
    is_nvidia = device.type == "cuda" and torch.version.cuda is not None
    return is_nvidia and torch.cuda.get_device_capability(device) >= (8, 0) and find_spec("triton") is not None


def in_whole_tiles(tensor: Tensor, dim: int = 0) -> Tensor:
    """A copy, with zeros after the end of `dim`."""
    later_dims = [0, 0] * (tensor.ndim - 1 - dim)
    return nn.functional.pad(tensor, (*later_dims, 0, -tensor.shape[dim] % TILE))


class TiledTwin(JoiningTwin):
    """In 16 bits, its output layer has whole tiles of rows. The search's conversion to fp32 drops the extra logits."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self.output_weights = model.lm_head._parameters if dtype.itemsize == 2 else {}
        self.tiled: dict[str, Tensor] = {}
        super().__init__(model, dtype)
        if tiled := self.tiled:
            vocabulary = len(model.lm_head.weight)
            self.children["lm_head"].forward = lambda x: nn.functional.linear(x, **tiled)[..., :vocabulary]

    def cast(self, weight: Tensor) -> Tensor:
        for name, output_weight in self.output_weights.items():
            if weight is output_weight and weight not in self.weights:
                self.tiled[name] = in_whole_tiles(weight.detach().to(self.dtype))
                self.weights[weight] = self.tiled[name][: len(weight)]
        return super().cast(weight)

    def ranking(self, beams: int, vocab: int, count: int) -> Any:
        """A kernel that finds the best continuations in this twin's logits, if there is one."""
        return None
