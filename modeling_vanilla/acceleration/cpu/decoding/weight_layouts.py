"""torch's weights, in the layouts that the kernels read."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..kernels.matrices import aligned, entry, padded_size
from ..kernels.products import BIAS, PANEL, pack
from ..kernels.vectors import WIDE


class LinearLayout(NamedTuple):
    weights: np.ndarray
    columns: np.ndarray


def padded_rows(matrix: Tensor) -> np.ndarray:
    """In fp32, with zeros up to a multiple of WIDE columns. It shares the tensor's memory where that has this form."""
    matrix, missing = matrix.detach().float(), -matrix.shape[1] % WIDE
    return (nn.functional.pad(matrix, (0, missing)) if missing else matrix).contiguous().numpy()


def reordered(tensor: Tensor, order: Tensor | None, dim: int) -> Tensor:
    """An index of -1 gives zeros."""
    return tensor if order is None else tensor.index_select(dim, order.clamp(min=0)).index_fill_(dim, holes(order), 0)


def holes(order: Tensor) -> Tensor:
    return (order < 0).nonzero()[:, 0]


def layout_shape(outputs: int, inputs: int, format: int) -> tuple[int, int]:
    return padded_size(outputs, WIDE) // PANEL * padded_size(inputs, WIDE) // format, PANEL


def lay_out_linear(weight: Tensor, bias: Tensor | None, format: int, room: Any = None) -> LinearLayout:
    """`room` takes the weights, and has their `layout_shape`."""
    source = padded_rows(weight)
    room = aligned(*layout_shape(*weight.shape, format)) if room is None else room  # type: ignore[call-arg]
    columns = aligned(3, padded_size(len(weight), WIDE))
    if bias is not None:
        columns[BIAS, : len(bias)] = bias.detach().float().numpy()
    matrices = aligned(PANEL, source.shape[1] // format), aligned(PANEL, 1), room, columns, source
    pack(np.array([entry(matrix) for matrix in matrices]), format)
    return LinearLayout(room, columns)


def lay_out_norm(width: int, gain: Tensor | None, bias: Tensor | None) -> np.ndarray:
    ones = torch.ones(width)
    return padded_rows(torch.stack([ones if gain is None else gain, 0 * ones if bias is None else bias, ones]))
