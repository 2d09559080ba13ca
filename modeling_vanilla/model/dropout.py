"""Dropout with cheaper random numbers on a CPU, where torch's cost as much as a small model's matrix products."""

import numpy as np
import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        if not x.is_cpu or torch.compiler.is_compiling():
            return super().forward(x)
        # torch's generator gives the seed, so seeding, resuming and gradient checkpointing work as usual.
        generator = np.random.SFC64(int(torch.randint(2**62, ())))
        # One 64-bit draw decides four elements, which keeps the rate within 1e-5 of p.
        draws = generator.random_raw((x.numel() + 3) // 4).view(np.uint16)[: x.numel()]
        keep = torch.from_numpy((draws >= round(self.p * 2**16)).view(np.uint8)).view(x.shape)
        return x * keep.to(x.dtype).div_(1 - self.p)
