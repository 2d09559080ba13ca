"""A twin whose linear layers are kernels, for the calls that need torch's modules: sampling, for one."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...twin import Twin
from ..kernels import interpreter as machine
from ..kernels.matrices import aligned, entry, padded_size
from ..kernels.products import TILE_ROWS
from ..kernels.sharing import shared_among
from ..threads import thread_count
from .weight_layouts import LinearLayout, lay_out_linear, padded_rows

X, WORDS, SCALES, WEIGHTS, COLUMNS, OUT = range(6)
INSTRUCTIONS = np.array(
    [(machine.ROUND, WORDS, X, SCALES, 0, 0, 0, 0), (machine.PRODUCT, OUT, WORDS, SCALES, WEIGHTS, COLUMNS, 0, 0)],
    machine.INSTRUCTION,
)
WORTH_A_THREAD = 2**24  # products of words


def linear(x: Tensor, layout: LinearLayout, outputs: int, format: int) -> Tensor:
    rows = padded_rows(x.reshape(-1, x.shape[-1]))
    whole_tiles = padded_size(len(rows), TILE_ROWS)
    out = torch.empty(whole_tiles, layout.columns.shape[1], dtype=torch.float32)
    words, scales = aligned(whole_tiles, rows.shape[1] // format), np.zeros((whole_tiles, 1), np.float32)
    table = np.array([entry(matrix) for matrix in (rows, words, scales, *layout, out.numpy())])
    with shared_among(thread_count() if whole_tiles * layout.weights.size >= WORTH_A_THREAD else 1) as job:
        machine.run(INSTRUCTIONS, table, job, format, 0, len(rows), 0)
    return out[: len(rows), :outputs].contiguous().view(*x.shape[:-1], outputs)


class KernelTwin(Twin):
    def __init__(self, model: Any, format: int) -> None:
        self.format = format
        super().__init__(model, torch.float32)

    def twin_of(self, module: nn.Module) -> Any:
        twin = super().twin_of(module)
        if type(module) is nn.Linear:
            layout, outputs, format = (
                lay_out_linear(module.weight, module.bias, self.format),
                len(module.weight),
                self.format,
            )
            twin.forward = lambda x: linear(x, layout, outputs, format)
        return twin
